//! `tesla debug`, and the instruction log that is made of the same records.

mod dap;
mod log;
mod scripts;
mod terminal;

use std::path::Path;

use crate::sandbox::{ROOT, Sandbox};

const ENGINES: [&str; 2] = ["model", "fast"];
/// Threads that diverge in loops and in nested calls.
const COLLATZ: &str = "asm/collatz.s --gpu mini --grid 2 --block 16 \
                       --arg x=u32x26:range=1 --arg steps=u32x26 --arg n=u32:26";
/// Shared memory and barriers, in more blocks than the chip has room for.
const REDUCTION: &str = "asm/reduction.s --gpu mini --set blocks=1 --grid 3 --block 64 \
                         --arg x=u32x190:range --arg sums=u32x3 --arg n=u32:190";

/// A folder with `mirror.cu`, and with the examples in assembly as `asm`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples/asm"), sandbox.path("asm")).unwrap();
    sandbox.write("mirror.cu", include_str!("mirror.cu"));
    sandbox
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert_eq!(parts.iter().find(|part| !text.contains(*part)), None, "in:\n{text}");
}
