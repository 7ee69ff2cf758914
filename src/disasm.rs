//! `tesla disasm`

use std::path::PathBuf;

use tesla_cuda::runtime::Program;
use tesla_isa::{Kernel, disassemble};
use tesla_sim::driver::{Launch, Memory};

use crate::failure::Result;
use crate::gpu::GpuOptions;
use crate::{console, kernel_file};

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
        if !kernel_file::has_extension(&self.file, "ptx") {
            return self.print(kernel_file::read(&self.file)?);
        }
        let config = self.gpu.config()?;
        let mut program = Program::new(&config, false);
        let text = kernel_file::read_ptx(&self.file)?;
        program.load(&mut Memory::new(&config), &[(&self.file.display().to_string(), &text)])?;
        program.kernels(0).into_iter().try_for_each(|(id, _)| {
            self.print(Kernel::clone(&*program.compile(id, &Launch::default())?))
        })
    }

    fn print(&self, mut kernel: Kernel) -> Result {
        if self.no_lines {
            (kernel.files, kernel.lines) = (vec![], vec![]);
        }
        console::say(disassemble(&kernel).trim_end())
    }
}
