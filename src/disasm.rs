//! `tesla disasm`

use std::path::PathBuf;

use tesla_isa::disassemble;

use crate::failure::Result;
use crate::{console, kernel_file};

/// Print a kernel as assembly, with its join points and instruction words
#[derive(clap::Args)]
pub struct Command {
    /// A kernel image, or assembly
    file: PathBuf,
    /// Leave out the table of source lines
    #[arg(long)]
    no_lines: bool,
}

impl Command {
    pub fn run(self) -> Result {
        let mut kernel = kernel_file::read(&self.file)?;
        if self.no_lines {
            (kernel.files, kernel.lines) = (vec![], vec![]);
        }
        console::say(disassemble(&kernel).trim_end())
    }
}
