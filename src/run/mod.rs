//! `tesla run`

mod kernel;
mod program;
mod ptx;
mod texture;

use std::path::PathBuf;

use tesla_cuda::toolchain::is_source;
use tesla_support::failure::{Failure, Result};
use tesla_support::input::has_extension;

use crate::files::Files;
use crate::kernel_file;
use crate::serve::DeviceOptions;

pub use kernel::{parse_coordinates, parse_shape};

/// Run a CUDA program, or a single kernel
#[derive(clap::Args)]
#[command(after_help = tesla_sim::buffer::HELP)]
pub struct Command {
    /// A program's .cu, .c and .cpp files; or a kernel, as PTX, assembly or an image
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    program: program::ProgramOptions,
    #[command(flatten)]
    kernel: kernel::KernelOptions,
    #[command(flatten)]
    ptx: ptx::PtxOptions,
    #[command(flatten)]
    pub device: DeviceOptions,
}

impl Command {
    /// What the run reads, and the files that it writes.
    pub fn files(&self) -> Files {
        let files = self.device.files().and(self.kernel.files());
        files.reads(&self.files).reads_gpus([&self.device.gpu.gpu])
    }

    pub fn run(self) -> Result {
        self.files().prints(!self.kernel.print.is_empty()).check()?;
        let config = self.device.simulation.config(&self.device.gpu)?;
        if self.files.iter().any(|file| is_source(file)) {
            if self.kernel.are_used() || self.ptx.are_used() {
                return Err(Failure::usage(
                    "a program launches its own kernels: --grid, --arg and the like are for a \
                     single kernel. A program's arguments go after `--`",
                ));
            }
            return self.program.run(&self.files, &config, &self.device);
        }
        let ([file], false) = (&self.files[..], self.program.are_used()) else {
            return Err(Failure::usage(
                "several files, -D, -I, -l, --cc and arguments after `--` are for a program, whose \
                 files end in .cu, .c or .cpp",
            ));
        };
        if self.device.simulation.fast_forward > Some(0) {
            return Err(Failure::usage(
                "a single kernel is one launch, so --fast-forward would leave nothing for the RTL: \
                 use --engine model",
            ));
        }
        if has_extension(file, "ptx") {
            return self.ptx.run(file, &self.kernel, &config, &self.device);
        }
        if self.ptx.are_used() || self.device.exact_fma {
            return Err(Failure::usage(
                "--kernel, --texture and --exact-fma are for code that is compiled from PTX",
            ));
        }
        let kernel = kernel_file::read(file)?;
        let memory = self.device.simulation.empty_memory(&config)?;
        self.kernel.run(&kernel, memory, &config, &self.device, |_| Ok(()))
    }
}
