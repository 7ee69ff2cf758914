//! Finds clang, and makes sure that it compiles barriers correctly.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Error, find_program};

/// What makes clang a CUDA compiler without NVIDIA's SDK. It has no target as old as Tesla.
pub const CUDA: &[&str] = &[
    "-x",
    "cuda",
    "-nocudainc",
    "-nocudalib",
    "--cuda-path=/nonexistent",
    "--cuda-gpu-arch=sm_35",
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
    "-Xclang",
    "-target-feature",
    "-Xclang",
    "+ptx63",
    // The chip reads denormals as zeros, so comparisons must not become tests of bits that do not.
    // Saying that it also writes zeros would turn every multiply-add into the slow fused one.
    "-Xclang",
    "-fdenormal-fp-math-f32=ieee,preserve-sign",
];
/// What makes it stop before it optimises.
pub const UNOPTIMISED_IR: &[&str] = &["-emit-llvm", "-Xclang", "-disable-llvm-passes"];
/// What makes it go on from there, as it would have for CUDA.
pub const IR: &[&str] = &[
    "-x",
    "ir",
    "--target=nvptx64-nvidia-cuda",
    "-march=sm_35",
    "--cuda-path=/nonexistent",
    "-mllvm",
    "-enable-memcpyopt-without-libcalls",
];
/// What lets it then join a product and a sum.
pub const FUSE: &[&str] = &["-mllvm", "-nvptx-fma-level=2"];

/// clang 14 reads `flag` before the barrier.
const PROBE: &str = "__attribute__((global)) void probe(int *out, int value) {
    __attribute__((shared)) static int flag;
    int thread = __nvvm_read_ptx_sreg_tid_x();
    if (thread == 0) flag = value;
    __syncthreads();
    out[thread] = flag;
}";

/// The clang that `TESLA_CLANG` names; else 19, which our tests use, or a later one, or any.
pub fn find() -> Result<PathBuf, Error> {
    if let Some(named) = std::env::var_os("TESLA_CLANG").filter(|it| !it.is_empty()) {
        let named = PathBuf::from(named);
        let on_path = named.to_str().filter(|it| !it.contains('/')).and_then(find_program);
        let missing =
            || Error::Clang(format!("TESLA_CLANG is `{}`, which does not exist", named.display()));
        return on_path.or(Some(named.clone()).filter(|it| it.is_file())).ok_or_else(missing);
    }
    let numbered = |version| format!("clang++-{version}");
    let names =
        (19..40).map(numbered).chain(["clang++".into()]).chain((10..19).rev().map(numbered));
    let mut found = names.filter_map(|name| find_program(&name));
    found.next().ok_or_else(|| Error::Clang("there is no clang++ on PATH".into()))
}

pub fn check(clang: &Path) -> Result<(), Error> {
    let refuse = |why: &str| Error::Clang(format!("{} {why}", clang.display()));
    let mut command = Command::new(clang);
    command.args(CUDA).args(DEVICE).args(["-", "-o", "-"]);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = piped.spawn().and_then(|mut child| {
        // One that does not read its input shows that in its output.
        let _ = child.stdin.take().expect("it is piped").write_all(PROBE.as_bytes());
        child.wait_with_output()
    });
    let output = output.map_err(|error| refuse(&format!("cannot be run ({error})")))?;
    let ptx = String::from_utf8_lossy(&output.stdout);
    let barrier = ptx.find("bar.sync").or_else(|| ptx.find("barrier."));
    match barrier.zip(ptx.find("ld.shared")) {
        Some((barrier, load)) if barrier < load => Ok(()),
        _ if barrier.is_some() => {
            Err(refuse("miscompiles barriers: it moves loads above __syncthreads()"))
        }
        _ => {
            let complaint = String::from_utf8_lossy(&output.stderr);
            let first = complaint.lines().next().unwrap_or("it wrote no PTX");
            Err(refuse(&format!("cannot compile CUDA ({first})")))
        }
    }
}
