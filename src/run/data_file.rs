//! Reads the numbers in a file.

use std::path::Path;

use tesla_isa::input::{self, InputError};

use super::element::Element;
use crate::kernel_file::has_extension;

const MAX_FILE_BYTES: u64 = 1 << 30;

/// Raw bytes; or numbers between white space, commas or semicolons, with comments.
pub fn read(element: Element, path: &Path) -> Result<Vec<u8>, InputError> {
    let (mut bytes, name) = (input::read(path, MAX_FILE_BYTES)?, path.display().to_string());
    if !has_extension(path, "bin") {
        bytes = numbers(element, &name, &input::text(&bytes))?;
    }
    match bytes.len() {
        0 => Err(InputError::new(name, "it holds no numbers")),
        size if size.is_multiple_of(element.bytes) => Ok(bytes),
        size => {
            Err(InputError::new(name, format!("its {size} bytes are no whole number of {element}")))
        }
    }
}

fn numbers(element: Element, name: &str, text: &str) -> Result<Vec<u8>, InputError> {
    let (mut bytes, mut line_start) = (vec![], 0);
    // Where semicolons divide, a comma is a decimal point, and so is refused.
    let has_semicolons = text.lines().any(|line| without_comment(line).contains(';'));
    let divider = if has_semicolons { ';' } else { ',' };
    for line in text.split('\n') {
        let mut at = line_start;
        let numbers = without_comment(line);
        for field in numbers.split(divider) {
            if field.trim().is_empty() && numbers.contains(divider) {
                return Err(InputError::at(name, text, at, "a number is missing"));
            }
            for word in field.split_inclusive(char::is_whitespace) {
                if !word.trim().is_empty() {
                    let pushed = element
                        .number(unquoted(word.trim()))
                        .and_then(|it| element.push(it, &mut bytes));
                    pushed.map_err(|cause| InputError::at(name, text, at, cause))?;
                }
                at += word.len();
            }
            at += 1;
        }
        line_start += line.len() + 1;
    }
    Ok(bytes)
}

fn unquoted(word: &str) -> &str {
    word.strip_prefix('"').and_then(|word| word.strip_suffix('"')).unwrap_or(word)
}

/// A comment's `#` stands apart from its text, unlike that of a spreadsheet's `#DIV/0!`.
fn without_comment(line: &str) -> &str {
    let comment = |(_, text): &(&str, &str)| !text.starts_with(char::is_alphanumeric);
    line.split_once('#').filter(comment).map_or(line, |(numbers, _)| numbers)
}
