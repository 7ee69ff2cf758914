//! A kernel, ready to launch.

/// A kernel's code and what it needs of the chip.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// Its name.
    pub name: String,
    /// The instruction words. Threads start at the first.
    pub code: Vec<u64>,
    /// Registers for each thread.
    pub registers: u32,
    /// Static shared memory for each block. A launch's dynamic shared memory follows it.
    pub shared_bytes: u32,
    /// Local memory for each thread.
    pub local_bytes: u32,
    /// The parameters, which lie at the start of constant bank 0.
    pub parameters: Vec<Parameter>,
    /// Words for constant bank 0, from [`crate::PARAMETER_BYTES`] up.
    pub literals: Vec<u32>,
    /// The source files that `lines` refers to.
    pub files: Vec<String>,
    /// For each instruction, where it came from; empty if that is unknown.
    pub lines: Vec<SourceLine>,
    /// What the sanitizer needs to know, if it was compiled for that. An image does not hold these.
    pub marks: Option<crate::marks::Marks>,
}

/// One of a kernel's parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its byte address in constant bank 0.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
}

/// A place in a source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLine {
    /// An index into [`Kernel::files`].
    pub file: u32,
    /// The line, from 1; 0 if unknown.
    pub line: u32,
}

impl Kernel {
    /// The file and line that the instruction at `pc` came from.
    pub fn source(&self, pc: u32) -> Option<(&str, u32)> {
        let at = self.lines.get(pc as usize).filter(|at| at.line != 0)?;
        Some((self.files.get(at.file as usize)?, at.line))
    }
}
