//! Reads the numbers in a file.

use std::path::Path;

use tesla_support::input::{self, InputError, has_extension};

use super::element::Element;

const MAX_FILE_BYTES: u64 = 1 << 30;

/// Raw bytes; or numbers between white space, commas or semicolons, with comments. Commas that
/// could as well be inside numbers divide them only if that gives the `count` that is expected.
pub fn read(element: Element, count: Option<u64>, path: &Path) -> Result<Vec<u8>, InputError> {
    let (mut bytes, name) = (input::read(path, MAX_FILE_BYTES)?, path.display().to_string());
    if !has_extension(path, "bin") {
        let text = input::text(&bytes);
        bytes = numbers(element, &name, &text)?;
        let divided = bytes.len() / element.bytes;
        if count != Some(divided as u64)
            && let Some((word, joined)) = ambiguity(element, &text)
        {
            let (whole, at) = (words(&text).count(), word.as_ptr().addr() - text.as_ptr().addr());
            let cause = format!(
                "the commas are ambiguous: this could be {} or {}. For {}, write `{word:.40}` as \
                 `{joined:.40}`; for {}, write `{:.40}`, or give the count, as in {element}x{divided}",
                amount(whole) + if whole == 1 { " number" } else { " numbers" },
                amount(divided),
                amount(whole),
                amount(divided),
                word.replace(',', ", "),
            );
            return Err(InputError::at(name, &text, at, cause));
        }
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
        // A spreadsheet's empty row is only dividers.
        let has_numbers = numbers.split(divider).any(|field| !field.trim().is_empty());
        for field in numbers.split(divider) {
            if field.trim().is_empty() && has_numbers {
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

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| without_comment(line).split_whitespace())
}

/// If every comma could be a decimal point, or every one a mark between thousands: the first word
/// that has one, and the plain number that it would be.
fn ambiguity(element: Element, text: &str) -> Option<(&str, String)> {
    let suits = |number: &String| match element.range() {
        None => number.parse::<f64>().is_ok(),
        Some(range) => {
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            fraction.bytes().all(|it| it == b'0')
                && whole.parse().is_ok_and(|it| range.contains(&it))
        }
    };
    [(',', '.'), ('.', ',')].into_iter().find_map(|(point, mark)| {
        let with_commas = words(text).filter(|word| word.contains(','));
        let mut readings =
            with_commas.map(|word| Some((word, joined(word, point, mark).filter(suits)?)));
        let first = readings.next()??;
        readings.all(|reading| reading.is_some()).then_some(first)
    })
}

/// A word as a plain number, if it could be one with this decimal point and this mark of thousands.
fn joined(word: &str, point: char, mark: char) -> Option<String> {
    let (whole, fraction) = word.split_once(point).map_or((word, None), |(a, b)| (a, Some(b)));
    let mut groups = whole.trim_start_matches(['+', '-']).split(mark);
    let first = groups.next()?;
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    let is_grouped = groups.all(|group| leads && group.len() == 3);
    let is_fraction = |it: &str| it.starts_with(|it: char| it.is_ascii_digit());
    (!first.is_empty() && is_grouped && fraction.is_none_or(is_fraction))
        .then(|| whole.replace(mark, "") + &fraction.map_or(String::new(), |it| format!(".{it}")))
}

/// A small count in words, which cannot be taken for one of the file's numbers.
fn amount(count: usize) -> String {
    let names = "no one two three four five six seven eight nine ten";
    names.split(' ').nth(count).map_or(count.to_string(), str::to_owned)
}

fn unquoted(word: &str) -> &str {
    word.strip_prefix('"').and_then(|word| word.strip_suffix('"')).unwrap_or(word)
}

/// A comment's `#` stands apart from its text, unlike that of a spreadsheet's `#DIV/0!`.
fn without_comment(line: &str) -> &str {
    let comment = |(_, text): &(&str, &str)| !text.starts_with(char::is_alphanumeric);
    line.split_once('#').filter(comment).map_or(line, |(numbers, _)| numbers)
}
