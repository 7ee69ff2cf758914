//! Files that people write, and errors that point into them.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use crate::spelling::{distance, hint, offer};

/// How many characters of a line an error shows on each side of the fault.
const CONTEXT: usize = 60;

/// What is wrong with an input, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputError {
    /// The file, or the option, that it came from.
    pub file: String,
    /// The line, from 1; 0 if the fault is in no one line.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
    /// The cause.
    pub message: String,
    /// The line, and a mark under the fault.
    excerpt: String,
}

impl InputError {
    /// A fault of the whole input.
    pub fn new(file: impl fmt::Display, message: impl fmt::Display) -> Self {
        let (file, message) = (file.to_string(), printable(&message.to_string()));
        Self { file, line: 0, column: 0, message, excerpt: String::new() }
    }

    /// A fault at a byte offset in `text`.
    pub fn at(
        file: impl fmt::Display,
        text: &str,
        offset: usize,
        message: impl fmt::Display,
    ) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let line = before.matches('\n').count() + 1;
        let before = before.rsplit('\n').next().unwrap_or_default();
        let column = before.chars().count() + 1;
        let before: String = before.chars().skip(column.saturating_sub(CONTEXT)).collect();
        let after: String = after.lines().next().unwrap_or("").chars().take(CONTEXT).collect();
        let (before, after) = (printable(&before), printable(&after));
        let (margin, indent) = (line.to_string().len(), before.chars().count());
        let excerpt = format!(" {line} | {before}{after}\n {:margin$} | {:indent$}^", "", "");
        Self { line, column, excerpt, ..Self::new(file, message) }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, column, message, excerpt } = self;
        match line {
            0 => write!(formatter, "{file}: {message}"),
            _ => write!(formatter, "{file}:{line}:{column}: {message}\n{excerpt}"),
        }
    }
}

impl std::error::Error for InputError {}

/// Text that cannot upset a terminal or fill its screen.
fn printable(text: &str) -> String {
    let shown = |c: char| match c {
        '\t' => ' ',
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().take(10 * CONTEXT).map(shown).collect()
}

/// Reads a file, or refuses it without reading more than `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, InputError> {
    let failed = |error| InputError::new(path.display(), format!("cannot read it: {error}"));
    let file = File::open(path).map_err(failed)?;
    let (size, mut bytes) = (file.metadata().map_err(failed)?.len(), vec![]);
    if size <= limit {
        file.take(limit + 1).read_to_end(&mut bytes).map_err(failed)?;
    }
    if size.max(bytes.len() as u64) > limit {
        return Err(InputError::new(
            path.display(),
            format!("it is over the limit of {limit} bytes"),
        ));
    }
    Ok(bytes)
}

/// A file's text, with `\n` line ends. It may be UTF-8, or UTF-16 with a byte-order mark. Other
/// bytes become U+FFFD, which does no harm in a comment and is an error anywhere else.
pub fn text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// The same encodings as UTF-8, for a file that is too large to hold. Line ends stay as they are.
pub fn stream(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytes::new(bytes)
}

/// Whether a file's name ends in `.extension`, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
