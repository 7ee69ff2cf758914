//! The Value Change Dump format of IEEE 1364.

use std::io;
use std::path::{Path, PathBuf};

use tesla_isa::output::{Output, OutputError};
use vcd::{IdCode, ReferenceIndex, TimescaleUnit, VarType, Writer};

use crate::{TraceWriter, Variable};

/// The file's `$version`, by which we know our own traces. There is no `$date`, so that equal runs
/// give equal bytes.
const MARK: &str = "tesla-rtl trace 1";

/// Text is handed to the file in pieces of about this many bytes.
const CHUNK: usize = 1 << 16;

pub(crate) struct VcdWriter {
    text: Writer<Vec<u8>>,
    output: Output,
    path: PathBuf,
    /// Each variable's code and width.
    variables: Vec<(IdCode, usize)>,
    time: Option<u64>,
}

impl VcdWriter {
    pub(crate) fn create(
        path: &Path,
        top: &str,
        variables: &[Variable],
    ) -> Result<Self, OutputError> {
        let output = Output::create(path, MARK.as_bytes())?;
        let text = Writer::new(vec![]);
        let mut writer = Self { text, output, path: path.into(), variables: vec![], time: None };
        writer.declare(top, variables).map_err(|error| writer.failure(error))?;
        Ok(writer)
    }

    fn declare(&mut self, top: &str, variables: &[Variable]) -> io::Result<()> {
        self.text.version(MARK)?;
        self.text.timescale(1, TimescaleUnit::PS)?;
        self.text.add_module(top)?;
        let mut open: Vec<&str> = vec![];
        for Variable { name, width } in variables {
            let mut scopes: Vec<&str> = name.split('.').collect();
            let own_name = scopes.pop().unwrap_or(name);
            let shared = open.iter().zip(&scopes).take_while(|(a, b)| a == b).count();
            open[shared..].iter().try_for_each(|_| self.text.upscope())?;
            scopes[shared..].iter().try_for_each(|scope| self.text.add_module(scope))?;
            open = scopes;
            let range = (*width > 1).then(|| ReferenceIndex::Range(*width as i32 - 1, 0));
            let code = self.text.add_var(VarType::Wire, *width as u32, own_name, range)?;
            self.variables.push((code, *width));
        }
        (0..=open.len()).try_for_each(|_| self.text.upscope())?;
        self.text.enddefinitions()
    }

    fn move_to(&mut self, time: u64) -> io::Result<()> {
        if self.time.replace(time) != Some(time) {
            self.text.timestamp(time)?;
        }
        Ok(())
    }

    fn record(&mut self, time: u64, variable: usize, words: &[u64]) -> io::Result<()> {
        self.move_to(time)?;
        let (code, width) = self.variables[variable];
        let bit = |index: usize| words[index / 64] >> (index % 64) & 1 == 1;
        if width == 1 {
            self.text.change_scalar(code, bit(0))?;
        } else {
            // Readers extend a value with zeros.
            let highest = (0..width).rfind(|&index| bit(index)).unwrap_or(0);
            self.text.change_vector(code, (0..=highest).rev().map(|index| bit(index).into()))?;
        }
        if self.text.writer().len() >= CHUNK { self.drain() } else { Ok(()) }
    }

    fn drain(&mut self) -> io::Result<()> {
        io::Write::write_all(&mut self.output, self.text.writer())?;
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

    fn finish(mut self: Box<Self>, time: u64) -> Result<(), OutputError> {
        self.move_to(time).and_then(|()| self.drain()).map_err(|error| self.failure(error))?;
        self.output.finish()
    }
}
