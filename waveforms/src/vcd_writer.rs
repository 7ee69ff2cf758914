//! The Value Change Dump format of IEEE 1364.

use std::io;
use std::path::{Path, PathBuf};

use tesla_support::output::{Output, OutputError};

use vcd::{ReferenceIndex, TimescaleUnit, VarType, Writer};

use crate::writer::{Declaration, MARK, declarations};
use crate::{TraceWriter, Variable};

/// Text is handed to the file in pieces of about this many bytes.
const CHUNK: usize = 1 << 16;

pub(crate) struct VcdWriter {
    text: Writer<Vec<u8>>,
    output: Output,
    path: PathBuf,
    /// Each variable's code and width.
    variables: Vec<(String, usize)>,
    time: Option<u64>,
    drained: u64,
}

impl VcdWriter {
    pub(crate) fn create(
        path: &Path,
        top: &str,
        variables: &[Variable],
    ) -> Result<Self, OutputError> {
        let output = Output::create(path, MARK.as_bytes())?;
        let text = Writer::new(vec![]);
        let mut writer =
            Self { text, output, path: path.into(), variables: vec![], time: None, drained: 0 };
        writer.declare(top, variables).map_err(|error| writer.failure(error))?;
        Ok(writer)
    }

    fn declare(&mut self, top: &str, variables: &[Variable]) -> io::Result<()> {
        self.text.version(MARK)?;
        self.text.timescale(1, TimescaleUnit::PS)?;
        for declaration in declarations(top, variables) {
            match declaration {
                Declaration::Enter(scope) => self.text.add_module(scope)?,
                Declaration::Leave => self.text.upscope()?,
                Declaration::Variable(name, width) => {
                    let kind = if width == 0 { VarType::String } else { VarType::Wire };
                    let range = (width > 1).then(|| ReferenceIndex::Range(width as i32 - 1, 0));
                    let code = self.text.add_var(kind, width as u32, name, range)?;
                    self.variables.push((code.to_string(), width));
                }
            }
        }
        self.text.enddefinitions()
    }

    fn move_to(&mut self, time: u64) -> io::Result<()> {
        if self.time.replace(time) != Some(time) {
            self.text.timestamp(time)?;
        }
        Ok(())
    }

    /// Changes are most of a trace, and the crate formats a vector one digit at a time, so their
    /// lines are put together here.
    fn record(&mut self, time: u64, variable: usize, words: &[u64]) -> io::Result<()> {
        self.move_to(time)?;
        let (code, width) = &self.variables[variable];
        let digit = |index: usize| b'0' + (words[index / 64] >> (index % 64) & 1) as u8;
        let line = self.text.writer();
        if *width == 1 {
            line.push(digit(0));
        } else {
            // Readers extend a value with zeros.
            let top = words.iter().rposition(|&word| word != 0);
            let highest = top.map_or(0, |top| 64 * top + words[top].ilog2() as usize);
            line.push(b'b');
            line.extend((0..highest + 1).rev().map(digit));
            line.push(b' ');
        }
        line.extend_from_slice(code.as_bytes());
        line.push(b'\n');
        self.drain_if_full()
    }

    fn record_text(&mut self, time: u64, variable: usize, text: &str) -> io::Result<()> {
        self.move_to(time)?;
        for part in ["s", text, " ", &self.variables[variable].0, "\n"] {
            self.text.writer().extend_from_slice(part.as_bytes());
        }
        self.drain_if_full()
    }

    fn drain_if_full(&mut self) -> io::Result<()> {
        if self.text.writer().len() >= CHUNK { self.drain() } else { Ok(()) }
    }

    fn drain(&mut self) -> io::Result<()> {
        io::Write::write_all(&mut self.output, self.text.writer())?;
        self.drained += self.text.writer().len() as u64;
        self.text.writer().clear();
        Ok(())
    }

    fn failure(&self, error: io::Error) -> OutputError {
        OutputError::Io(self.path.clone(), error)
    }
}

impl TraceWriter for VcdWriter {
    fn change(&mut self, time: u64, variable: usize, words: &[u64]) -> Result<(), OutputError> {
        self.record(time, variable, words).map_err(|error| self.failure(error))
    }

    fn text(&mut self, time: u64, variable: usize, text: &str) -> Result<(), OutputError> {
        self.record_text(time, variable, text).map_err(|error| self.failure(error))
    }

    fn bytes(&self) -> u64 {
        self.drained
    }

    fn finish(mut self: Box<Self>, time: u64) -> Result<(), OutputError> {
        self.move_to(time).and_then(|()| self.drain()).map_err(|error| self.failure(error))?;
        self.output.finish()
    }
}
