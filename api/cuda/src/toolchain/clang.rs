//! Finds clang, and says how it is run.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Error, find_program};

/// What makes clang a CUDA compiler without NVIDIA's SDK.
pub const CUDA: &[&str] = &[
    "-x",
    "cuda",
    "-nocudainc",
    "-nocudalib",
    "--cuda-path=/nonexistent",
    // This picks the calls that <<< >>> becomes.
    "-Xclang",
    "-target-sdk-version=11.0",
];
/// What device code is compiled with. Jump tables would become indirect branches, which the chip lacks.
pub const DEVICE: &[&str] = &[
    "--cuda-device-only",
    "-S",
    "-O2",
    "-w",
    "-gline-tables-only",
    "-fdebug-compilation-dir=.",
    "-fno-jump-tables",
    // clang 18 passes on the host's macros for a type that the device lacks.
    "-U__FLOAT128__",
    "-U__SIZEOF_FLOAT128__",
];
/// What `-G` adds. Without the second, clang writes no DWARF for code that it may optimise.
pub const DEBUG: &[&str] = &["-g", "--cuda-noopt-device-debug", "-fstandalone-debug"];
/// For a chip that reads denormals as zeros, comparisons must not become tests of bits that do not.
/// Saying that it also writes zeros would turn every multiply-add into the slow fused one.
pub const FLUSH: &[&str] = &["-Xclang", "-fdenormal-fp-math-f32=ieee,preserve-sign"];
/// What makes it stop before it optimises. A marker at the end of a variable's life would lead a
/// `return` through the same code as the threads that stay, and so hide that it is one.
pub const UNOPTIMISED_IR: &[&str] =
    &["-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers"];
/// What makes it list every file that it includes, in the file that is named next.
pub const LIST_HEADERS: &[&str] =
    &["-Xclang", "-sys-header-deps", "-Xclang", "-header-include-file", "-Xclang"];
/// What makes it go on from there, as it would have for CUDA.
pub const IR: &[&str] = &[
    "-x",
    "ir",
    "--target=nvptx64-nvidia-cuda",
    "--cuda-path=/nonexistent",
    "-mllvm",
    "-enable-memcpyopt-without-libcalls",
];
/// What lets it then join a product and a sum.
pub const FUSE: &[&str] = &["-mllvm", "-nvptx-fma-level=2"];

/// Earlier ones move loads across barriers, or cannot read our headers.
const OLDEST: u32 = 18;

/// The clang that `TESLA_CLANG` names; else 19, which our tests use, or another that is fit, or any.
pub fn find() -> Result<PathBuf, Error> {
    if let Some(named) = std::env::var_os("TESLA_CLANG").filter(|it| !it.is_empty()) {
        let named = PathBuf::from(named);
        let on_path = named.to_str().filter(|it| !it.contains('/')).and_then(find_program);
        let missing =
            || Error::Clang(format!("TESLA_CLANG is `{}`, which does not exist", named.display()));
        return on_path.or(Some(named.clone()).filter(|it| it.is_file())).ok_or_else(missing);
    }
    let numbered = |version| format!("clang++-{version}");
    let fit = (19..40).chain([OLDEST]).map(numbered);
    let names = fit.chain(["clang++".into()]).chain((10..OLDEST).rev().map(numbered));
    let mut found = names.filter_map(|name| find_program(&name));
    found.next().ok_or_else(|| Error::Clang("there is no clang++ on PATH".into()))
}

/// Refuses a clang that is too old.
pub fn check(clang: &Path) -> Result<(), Error> {
    let refuse = |why: String| Error::Clang(format!("{} {why}", clang.display()));
    let output = Command::new(clang).arg("-dumpversion").output();
    let output = output.map_err(|error| refuse(format!("cannot be run ({error})")))?;
    let version = String::from_utf8_lossy(&output.stdout);
    match version.trim().split('.').next().and_then(|it| it.parse::<u32>().ok()) {
        Some(OLDEST..) => Ok(()),
        Some(major) => Err(refuse(format!("is version {major}, which is too old"))),
        None => Err(refuse("does not tell its version".into())),
    }
}
