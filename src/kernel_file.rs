//! Reads kernels from a file of assembly, an image or PTX.

use std::path::Path;

use tesla_compiler::MAX_PTX_BYTES;
use tesla_cuda::runtime::Program;
use tesla_cuda::toolchain::is_source;
use tesla_isa::{Config, Kernel, assemble};
use tesla_sim::driver::{Launch, Memory};
use tesla_support::failure;
use tesla_support::input::{self, InputError, has_extension};

/// The extension that `tesla asm` gives to an image.
pub const IMAGE_EXTENSION: &str = "tki";
/// Room for the listing of the longest kernel.
const MAX_FILE_BYTES: u64 = 128 << 20;

/// The contents tell an image from assembly, whatever the file is called.
pub fn read(path: &Path) -> Result<Kernel, InputError> {
    let bytes = input::read(path, MAX_FILE_BYTES)?;
    if bytes.starts_with(Kernel::IMAGE_MAGIC) || has_extension(path, IMAGE_EXTENSION) {
        return Kernel::from_image(&bytes).map_err(|error| InputError::new(path.display(), error));
    }
    if is_source(path) {
        let cause = "this is a program, not a kernel: `tesla cc -ptx` gives its kernels as PTX";
        return Err(InputError::new(path.display(), cause));
    } else if has_extension(path, "ptx") {
        let cause = "this is PTX, not assembly: `tesla disasm` compiles it to that";
        return Err(InputError::new(path.display(), cause));
    }
    let text = input::text(&bytes);
    if text.contains('\0') {
        return Err(InputError::new(path.display(), "this is neither assembly nor a kernel image"));
    }
    assemble(&path.display().to_string(), &text)
}

/// Hands on the kernel of any such file, or each of PTX, compiled for this chip and `launch`.
pub fn for_each(
    path: &Path,
    config: &Config,
    launch: &Launch,
    mut take: impl FnMut(Kernel) -> failure::Result,
) -> failure::Result {
    if !has_extension(path, "ptx") {
        return take(read(path)?);
    }
    let mut program = Program::new(config, false);
    program.load(&mut Memory::new(config), &[(&path.display().to_string(), &read_ptx(path)?)])?;
    let kernels = program.kernels(0);
    if kernels.is_empty() {
        return Err(InputError::new(path.display(), "it has no kernel").into());
    }
    kernels.into_iter().try_for_each(|(id, _)| take(Kernel::clone(&*program.compile(id, launch)?)))
}

/// The text of a PTX file. NVRTC's ends in a zero byte.
pub fn read_ptx(path: &Path) -> Result<String, InputError> {
    Ok(input::text(&input::read(path, MAX_PTX_BYTES as u64)?).trim_end_matches('\0').to_owned())
}
