//! Gathers Verilator's many files into a few, to parse its headers less often.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// A batch is about as large as its model's headers, or this if that is more.
const BATCH_BYTES: u64 = 4 << 20;
/// A model with less generated code than this is not worth optimising.
const TINY_BYTES: u64 = 256 << 10;

/// A file that includes generated ones.
pub struct Batch {
    pub file: String,
    /// Its code runs at every edge.
    pub is_hot: bool,
}

/// Writes the batches of the top model, which is in `obj`, and of each hierarchy block below that.
pub fn write_batches(folder: &Path) -> io::Result<Vec<Batch>> {
    let (mut models, mut batches) = (vec![PathBuf::from("obj")], vec![]);
    let mut harness = String::from("#include \"harness.cpp\"\n");
    while let Some(model) = models.pop() {
        let (mut files, mut header_bytes) = (vec![], 0);
        for entry in fs::read_dir(folder.join(&model))? {
            let entry = entry?;
            let (path, metadata) = (model.join(entry.file_name()), entry.metadata()?);
            match path.extension().and_then(|it| it.to_str()) {
                _ if metadata.is_dir() => models.push(path),
                Some("h") => header_bytes += metadata.len(),
                Some("cpp") => files.push((path.display().to_string(), metadata.len())),
                _ => {}
            }
        }
        files.sort();
        let is_tiny = files.iter().map(|file| file.1).sum::<u64>() < TINY_BYTES;
        let is_cold = |name: &str| is_tiny || name.contains("__Slow") || name.contains("__Syms");
        for is_hot in [true, false] {
            let mut texts = vec![if is_hot { String::new() } else { std::mem::take(&mut harness) }];
            let mut bytes = 0;
            for (name, size) in files.iter().filter(|file| is_cold(&file.0) != is_hot) {
                let last = (bytes / header_bytes.max(BATCH_BYTES)) as usize;
                texts.resize(last + 1, String::new());
                texts[last] += &format!("#include \"{name}\"\n");
                bytes += size;
            }
            for text in texts.into_iter().filter(|text| !text.is_empty()) {
                let file = format!("batch{}.cpp", batches.len());
                fs::write(folder.join(&file), text)?;
                batches.push(Batch { file, is_hot });
            }
        }
    }
    // Of the copies of an inline function, the linker keeps the first.
    batches.sort_by_key(|batch| !batch.is_hot);
    Ok(batches)
}
