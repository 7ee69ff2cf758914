//! Lists the labs and the examples, for `tesla new` to embed: `cargo install` ships only a binary.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// What is embedded. A program's outputs and an editor's backups are not.
const EXTENSIONS: [&str; 9] = ["cu", "h", "s", "v", "toml", "obj", "mtl", "md", "svg"];

fn files(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files(&path, found)?;
        } else if path.is_file()
            && EXTENSIONS.iter().any(|it| path.extension() == Some(it.as_ref()))
        {
            found.push(path);
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let mut found = vec![];
    for folder in
        ["docs/labs", "examples/asm", "examples/cuda", "examples/labs", "examples/tutorials"]
    {
        println!("cargo::rerun-if-changed={folder}");
        files(Path::new(folder), &mut found)?;
    }
    found.sort();
    let entry = |path: &PathBuf| {
        format!("({path:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), '/', {path:?}))),\n")
    };
    let list = format!("&[{}]", found.iter().map(entry).collect::<String>());
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("files.rs"), list)
}
