//! `tesla run`

mod buffer;
mod data;
mod element;
mod kernel;

use std::path::PathBuf;

use crate::failure::Result;
use crate::gpu::GpuOptions;
use crate::kernel_file;
use crate::session::RunOptions;

pub use kernel::parse_shape;

/// Run a kernel
#[derive(clap::Args)]
#[command(after_help = data::HELP)]
pub struct Command {
    /// The kernel, as assembly or an image
    file: PathBuf,
    #[command(flatten)]
    kernel: kernel::KernelOptions,
    #[command(flatten)]
    gpu: GpuOptions,
    #[command(flatten)]
    simulation: RunOptions,
}

impl Command {
    pub fn run(self) -> Result {
        let config = self.gpu.config()?;
        let kernel = kernel_file::read(&self.file)?;
        self.kernel.run(&kernel, &config, &self.simulation)
    }
}
