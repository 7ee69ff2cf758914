//! Reads a kernel from a file of assembly or an image.

use std::path::Path;

use tesla_isa::input::{self, InputError};
use tesla_isa::{Kernel, assemble};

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
    let text = input::text(&bytes);
    if text.contains('\0') {
        return Err(InputError::new(path.display(), "this is neither assembly nor a kernel image"));
    }
    assemble(&path.display().to_string(), &text)
}

/// The text of a PTX file. NVRTC's ends in a zero byte.
pub fn read_ptx(path: &Path) -> Result<String, InputError> {
    Ok(input::text(&input::read(path, MAX_FILE_BYTES)?).trim_end_matches('\0').to_owned())
}

/// Whether the file's name ends in `.extension`, in either letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
