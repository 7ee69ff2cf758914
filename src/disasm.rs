//! `tesla disasm`

use std::path::{Path, PathBuf};

use tesla_isa::{Kernel, disassemble};
use tesla_sim::driver::Launch;
use tesla_support::console;
use tesla_support::failure::Result;
use tesla_support::input::{self, has_extension};

use crate::gpu::GpuOptions;
use crate::kernel_file::KernelOptions;

const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// Print a kernel as assembly, with its join points and instruction words
#[derive(clap::Args)]
pub struct Command {
    /// A kernel image, assembly, or PTX or a .cu file, whose kernels are compiled
    file: PathBuf,
    /// Leave out the source lines
    #[arg(long)]
    no_lines: bool,
    #[command(flatten)]
    gpu: GpuOptions,
    #[command(flatten)]
    kernels: KernelOptions,
}

impl Command {
    pub fn run(self) -> Result {
        let (config, launch) = (self.gpu.config()?, Launch::default());
        self.kernels.for_each(&self.file, &config, &launch, |kernel| self.print(kernel))
    }

    fn print(&self, mut kernel: Kernel) -> Result {
        if self.no_lines {
            (kernel.files, kernel.lines) = (vec![], vec![]);
        }
        let listing = disassemble(&kernel);
        let is_cuda = has_extension(&self.file, "cu");
        console::say(if is_cuda { with_source(&listing, &kernel) } else { listing }.trim_end())
    }
}

/// Adds the text of its line to each `.loc`, as a comment, so that the listing still assembles.
fn with_source(listing: &str, kernel: &Kernel) -> String {
    let read = |file| input::read(Path::new(file), MAX_SOURCE_BYTES).unwrap_or_default();
    let texts: Vec<_> = kernel.files.iter().map(|it| input::text(&read(it)).to_string()).collect();
    let files: Vec<Vec<_>> = texts.iter().map(|it| it.lines().collect()).collect();
    let source = |statement: &str| {
        let (file, line) = statement.strip_prefix(".loc ")?.split_once(", ")?;
        files.get(file.parse::<usize>().ok()?)?.get(line.parse::<usize>().ok()?.checked_sub(1)?)
    };
    let annotated = |statement| match source(statement) {
        Some(text) => {
            format!("{statement:<15} // {}\n", text.trim().replace(char::is_control, " "))
        }
        None => format!("{statement}\n"),
    };
    listing.lines().map(annotated).collect()
}
