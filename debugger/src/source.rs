//! The program's source files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tesla_support::input;

use crate::Result;

const MOST_BYTES: u64 = 128 << 20;

/// Each file as it was when it was first wanted.
#[derive(Default)]
pub struct Sources {
    pub main_file: String,
    texts: RefCell<HashMap<String, Result<Rc<[String]>>>>,
}

impl Sources {
    pub fn new(main_file: PathBuf) -> Self {
        Self { main_file: main_file.display().to_string(), ..Self::default() }
    }

    pub fn lines(&self, file: &str) -> Result<Rc<[String]>> {
        let read = || {
            // Opening a pipe would wait for its writer.
            let path = Some(Path::new(file)).filter(|it| it.is_file());
            let path = path.ok_or_else(|| format!("there is no file {file}"))?;
            let bytes = input::read(path, MOST_BYTES).map_err(|it| it.to_string())?;
            let is_unprintable = |it: char| it.is_control() && it != '\t';
            Ok(input::text(&bytes).lines().map(|it| it.replace(is_unprintable, " ")).collect())
        };
        self.texts.borrow_mut().entry(file.into()).or_insert_with(read).clone()
    }

    /// A line with its number.
    pub fn show(&self, file: &str, line: u32) -> String {
        let lines = self.lines(file).unwrap_or_default();
        match lines.get((line as usize).wrapping_sub(1)) {
            Some(text) => format!("{line:<7} {text}").trim_end().into(),
            None => format!("{line:<7} (in {}, which cannot be read)", short(file)),
        }
    }
}

/// Whether the user means `file` by `name`: another path to it, or the end of its path.
pub fn is_named(file: &str, name: &str) -> bool {
    let (file, name) = (Path::new(file), Path::new(name));
    file.ends_with(name) || file.canonicalize().is_ok_and(|it| name.canonicalize().ok() == Some(it))
}

/// A file's name without its folders.
pub fn short(file: &str) -> &str {
    file.rsplit('/').next().unwrap_or(file)
}
