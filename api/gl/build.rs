//! Builds the library that is preloaded into programs, for the crate to embed: `cargo install`
//! ships only a binary. The C compiler is the one that Rust links with.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=redirect.c");
    let library = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("redirect.so");
    let compiler = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    let mut command = Command::new(&compiler);
    command.args(["-O1", "-shared", "-fPIC", "redirect.c", "-ldl", "-o"]).arg(library);
    let is_built = command.status().is_ok_and(|status| status.success());
    assert!(is_built, "{} cannot build redirect.c", compiler.display());
}
