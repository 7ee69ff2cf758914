//! Instructions and their operands.

use super::cursor::{Cursor, Parsed, unknown};
use super::{FILES, Parser};
use crate::MAX_NESTING;
use crate::tgsi::MAX_STATEMENTS;
use crate::tgsi::opcode::{Action, Flow, Opcode};
use crate::tgsi::shader::{
    Destination, File, Index, Register, Shape, Source, Stage, Statement, Target,
};

const TARGETS: [(&str, (Shape, bool)); 8] = [
    ("1D", (Shape::Line, false)),
    ("2D", (Shape::Plane, false)),
    ("RECT", (Shape::Rectangle, false)),
    ("3D", (Shape::Volume, false)),
    ("CUBE", (Shape::Cube, false)),
    ("SHADOW1D", (Shape::Line, true)),
    ("SHADOW2D", (Shape::Plane, true)),
    ("SHADOWRECT", (Shape::Rectangle, true)),
];

impl Parser {
    pub(super) fn statement(&mut self, line: &mut Cursor) -> Parsed {
        if self.shader.statements.len() == MAX_STATEMENTS {
            return Err(format!("a shader may have {MAX_STATEMENTS} instructions"));
        }
        if !line.at_letter() {
            line.number()?;
            line.expect(":")?;
        }
        let word = line.word("an opcode")?;
        let name = word.strip_suffix("_PRECISE").unwrap_or(word);
        let (name, saturate) = name.strip_suffix("_SAT").map_or((name, false), |it| (it, true));
        let opcode = Opcode::named(name).ok_or_else(|| unknown("opcode", word))?;
        let needs_pixel = matches!(opcode.action, Action::Derivative(_) | Action::Flow(Flow::Kill));
        if needs_pixel && self.shader.stage != Stage::Pixel {
            return Err(format!("only a pixel shader may have `{name}`"));
        }
        let destination = match opcode.action {
            Action::Flow(flow) => self.nest(flow, name).map(|()| None)?,
            _ => Some(self.destination(line)?),
        };
        let mut sources = Vec::new();
        for _ in opcode.sources.chars() {
            if destination.is_some() {
                line.expect(",")?;
            }
            sources.push(self.source(line)?);
        }
        let samples = matches!(opcode.action, Action::Sample(_));
        let target = samples.then(|| self.target(line)).transpose()?;
        // The nesting says where a branch goes, so its label is not needed.
        if line.take(":") {
            line.number()?;
        }
        let line = self.line;
        self.shader.statements.push(Statement {
            opcode,
            saturate,
            destination,
            sources,
            target,
            line,
        });
        Ok(())
    }

    fn nest(&mut self, flow: Flow, name: &str) -> Parsed {
        let fits = match flow {
            Flow::Else => self.open.pop() == Some(Flow::If),
            Flow::EndIf => matches!(self.open.pop(), Some(Flow::If | Flow::Else)),
            Flow::EndLoop => self.open.pop() == Some(Flow::Loop),
            Flow::Break | Flow::Continue => self.open.contains(&Flow::Loop),
            Flow::End => self.open.is_empty(),
            Flow::If | Flow::Loop | Flow::Kill | Flow::Nothing => true,
        };
        self.open.extend(matches!(flow, Flow::If | Flow::Else | Flow::Loop).then_some(flow));
        self.has_ended = flow == Flow::End;
        if self.open.len() > MAX_NESTING {
            return Err(format!("branches and loops may nest {MAX_NESTING} deep"));
        }
        if fits {
            Ok(())
        } else {
            Err(format!("`{name}` does not match the `IF` or `BGNLOOP` before it"))
        }
    }

    fn destination(&self, line: &mut Cursor) -> Parsed<Destination> {
        let register = self.register(line)?;
        if !matches!(register.file, File::Output | File::Temporary | File::Address) {
            return Err(format!("`{}` cannot be written", register.file.name()));
        }
        let components = line.components()?;
        Ok(Destination { register, mask: [0, 1, 2, 3].map(|it| components.contains(&it)) })
    }

    fn source(&self, line: &mut Cursor) -> Parsed<Source> {
        let (negate, absolute) = (line.take("-"), line.take("|"));
        let register = self.register(line)?;
        if register.file == File::Sampler {
            return Err("a sampler has no value".into());
        }
        let swizzle = match line.components()?[..] {
            [only] => [only; 4],
            [x, y, z, w] => [x, y, z, w],
            _ => return Err("a swizzle has one component or four".into()),
        };
        if absolute {
            line.expect("|")?;
        }
        Ok(Source { register, swizzle, absolute, negate })
    }

    fn target(&self, line: &mut Cursor) -> Parsed<Target> {
        line.expect(",")?;
        if !line.at("SAMP") {
            return line.expected("a sampler");
        }
        let sampler = self.register(line)?;
        line.expect(",")?;
        let (shape, shadow) = line.choice("texture target", &TARGETS)?;
        Ok(Target { sampler, shape, shadow })
    }

    fn register(&self, line: &mut Cursor) -> Parsed<Register> {
        let file = line.choice("register file", &FILES)?;
        line.expect("[")?;
        if file == File::Constant {
            line.take("0][");
        }
        if !line.at_letter() {
            let number = self.declared(file, line.number()?)?;
            line.expect("]")?;
            return Ok(Register { file, among: number..number + 1, index: None });
        }
        let mut index = self.index(line)?;
        line.expect("]")?;
        self.declared(file, 0)?;
        let array = line.enclosed("(", ")")?.and_then(|it| self.arrays.get(&(file, it)));
        let among = array.cloned().unwrap_or(0..self.size(file));
        index.offset -= among.start as i32;
        Ok(Register { file, among, index: Some(index) })
    }

    /// As in `ADDR[0].x+3`.
    fn index(&self, line: &mut Cursor) -> Parsed<Index> {
        let file = line.choice("index", &[("ADDR", File::Address), ("TEMP", File::Temporary)])?;
        let Some(number) = line.enclosed("[", "]")? else { return line.expected("`[`") };
        let (number, component) = (self.declared(file, number)?, line.components()?[0]);
        let sign = i32::from(line.take("+")) - i32::from(line.take("-"));
        let offset = if sign == 0 { 0 } else { sign * line.number()? as i32 };
        Ok(Index { file, number, component, offset })
    }

    fn declared(&self, file: File, number: u32) -> Parsed<u32> {
        match number < self.size(file) {
            true => Ok(number),
            false => Err(format!("`{}[{number}]` is not declared", file.name())),
        }
    }
}
