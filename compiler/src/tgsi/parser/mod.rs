//! Reads TGSI as Mesa prints it: a line for the stage, and one for each property, declaration,
//! immediate and instruction.

mod cursor;
mod declaration;
mod statement;

use std::collections::HashMap;
use std::ops::Range;

use super::opcode::Flow;
use super::shader::{File, Shader, Stage};
use super::{FILE_NAME, MAX_TGSI_BYTES};
use crate::error::{Cause, Result};
use cursor::{Cursor, Parsed};

const FILES: [(&str, File); 8] = [
    ("IN", File::Input),
    ("OUT", File::Output),
    ("TEMP", File::Temporary),
    ("ADDR", File::Address),
    ("CONST", File::Constant),
    ("IMM", File::Immediate),
    ("SAMP", File::Sampler),
    ("SV", File::SystemValue),
];

#[derive(Default)]
struct Parser {
    shader: Shader,
    /// The registers of each array, by its file and number.
    arrays: HashMap<(File, u32), Range<u32>>,
    /// The `IF`, `ELSE` and `BGNLOOP` that have yet to be closed.
    open: Vec<Flow>,
    has_stage: bool,
    has_ended: bool,
    line: u32,
}

impl Shader {
    /// Reads a shader's text, up to a NUL if it has one.
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_TGSI_BYTES {
            return Err(Cause::Limit(format!("a shader may have {MAX_TGSI_BYTES} bytes")).into());
        }
        let mut parser = Parser::default();
        let blame = |why, line: u32| Cause::Invalid(why).at(FILE_NAME, line.max(1));
        for line in text.split('\0').take(1).flat_map(str::lines) {
            parser.line += 1;
            parser.read(&mut Cursor::new(line)).map_err(|why| blame(why, parser.line))?;
        }
        match parser.has_ended {
            true => Ok(parser.shader),
            false => Err(blame("the shader has no `END`".into(), parser.line)),
        }
    }
}

impl Parser {
    fn read(&mut self, line: &mut Cursor) -> Parsed {
        if line.is_empty() {
            return Ok(());
        } else if self.has_ended {
            return line.expected("nothing after `END`");
        } else if !std::mem::replace(&mut self.has_stage, true) {
            let stages = [("VERT", Stage::Vertex), ("FRAG", Stage::Pixel)];
            self.shader.stage = line.choice("stage", &stages)?;
        } else if line.take("PROPERTY") {
            self.property(line)?;
        } else if line.take("DCL") {
            self.declaration(line)?;
        } else if line.take("IMM") {
            self.immediate(line)?;
        } else {
            self.statement(line)?;
        }
        line.finish()
    }

    /// One more than the highest register of the file that is declared.
    fn size(&self, file: File) -> u32 {
        let shader = &self.shader;
        match file {
            File::Input => shader.inputs.len() as u32,
            File::Output => shader.outputs.len() as u32,
            File::Temporary => shader.temporaries,
            File::Address => shader.addresses,
            File::SystemValue => shader.system_values,
            File::Constant => shader.constants,
            File::Immediate => shader.immediates.len() as u32,
            File::Sampler => u32::BITS - shader.samplers.leading_zeros(),
        }
    }
}

impl File {
    fn name(self) -> &'static str {
        FILES[self as usize].0
    }
}
