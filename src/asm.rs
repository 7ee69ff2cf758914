//! `tesla asm`

use std::path::PathBuf;

use tesla_isa::Kernel;
use tesla_support::console;
use tesla_support::failure::{Failure, Result};
use tesla_support::output::Output;

use crate::files::{Files, Format};
use crate::kernel_file;

/// Assemble a kernel into an image
#[derive(clap::Args)]
pub struct Command {
    /// The assembly source
    file: PathBuf,
    /// The image to write; `-` is standard output [default: FILE with the extension .tki]
    #[arg(short, long, value_name = "FILE.tki")]
    out: Option<PathBuf>,
}

impl Command {
    pub fn run(self) -> Result {
        let kernel = kernel_file::read(&self.file)?;
        let out = self.out.unwrap_or(self.file.with_extension(kernel_file::IMAGE_EXTENSION));
        Files::default().reads([&self.file]).writes(Some(&out), Format::IMAGE).check()?;
        let output = Output::create(&out, Kernel::IMAGE_MAGIC)?;
        output.finish_with(&kernel.to_image()).map_err(Failure::failed)?;
        let Kernel { code, registers, shared_bytes, local_bytes, .. } = &kernel;
        console::note(format_args!(
            "{}: {} instructions, {registers} registers, {shared_bytes} shared and {local_bytes} \
             local bytes",
            out.display(),
            code.len(),
        ));
        Ok(())
    }
}
