//! `tesla disasm`

use std::path::PathBuf;

use tesla_isa::{Kernel, disassemble};
use tesla_sim::driver::Launch;
use tesla_support::console;
use tesla_support::failure::Result;

use crate::gpu::GpuOptions;
use crate::kernel_file;

/// Print a kernel as assembly, with its join points and instruction words
#[derive(clap::Args)]
pub struct Command {
    /// A kernel image, assembly, or PTX, whose kernels are compiled
    file: PathBuf,
    /// Leave out the table of source lines
    #[arg(long)]
    no_lines: bool,
    #[command(flatten)]
    gpu: GpuOptions,
}

impl Command {
    pub fn run(self) -> Result {
        let (config, launch) = (self.gpu.config()?, Launch::default());
        kernel_file::for_each(&self.file, &config, &launch, |kernel| self.print(kernel))
    }

    fn print(&self, mut kernel: Kernel) -> Result {
        if self.no_lines {
            (kernel.files, kernel.lines) = (vec![], vec![]);
        }
        console::say(disassemble(&kernel).trim_end())
    }
}
