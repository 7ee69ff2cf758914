//! Lists the tables in `stimuli/`, which `tesla sim --example` prints.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=stimuli");
    let mut items = vec![];
    for entry in fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("stimuli"))? {
        let path = entry?.path();
        if let Some(block) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".txt")) {
            items.push(format!("({block:?}, {:?}),\n", fs::read_to_string(&path)?));
        }
    }
    items.sort();
    let list = format!("&[\n{}]", items.concat());
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("examples.rs"), list)?)
}
