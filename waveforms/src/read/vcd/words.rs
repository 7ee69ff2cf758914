//! The words of a VCD file. Any white space divides them, anywhere.

use std::io::{BufRead, BufReader, Read};

use crate::read::{MAX_WIDTH, printable, unreadable};

pub struct Words {
    input: BufReader<Box<dyn Read>>,
    /// The word that was read last.
    pub word: Vec<u8>,
    pub line: u64,
    /// The white space that follows it. With none it may not be whole.
    pub follower: Option<u8>,
}

impl Words {
    pub fn new(input: impl Read + 'static) -> Self {
        let input = BufReader::with_capacity(1 << 16, Box::new(input) as _);
        Self { input, word: vec![], line: 1, follower: None }
    }

    /// Reads a word. False at the end of the file.
    pub fn next(&mut self) -> Result<bool, String> {
        self.word.clear();
        let mut line = self.line;
        loop {
            let buffer = self.input.fill_buf().map_err(unreadable)?;
            let rest = if self.word.is_empty() { buffer.trim_ascii_start() } else { buffer };
            let skipped = buffer.len() - rest.len();
            line += buffer[..skipped].iter().filter(|byte| **byte == b'\n').count() as u64;
            let length = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
            let (follower, at_end) = (rest.get(length).copied(), buffer.is_empty());
            self.word.extend_from_slice(&rest[..length]);
            self.input.consume(skipped + length);
            if !self.word.is_empty() {
                (self.line, self.follower) = (line, follower);
            }
            if self.word.len() > 2 * MAX_WIDTH {
                return Err("a word is too long for any value".into());
            } else if follower.is_some() || at_end {
                return Ok(!self.word.is_empty());
            }
        }
    }

    pub fn expect(&mut self, within: &str) -> Result<(), String> {
        if self.next()? { Ok(()) } else { Err(format!("the file ends within {within}")) }
    }

    /// Whether more may follow on the word's line.
    pub fn line_goes_on(&self) -> bool {
        matches!(self.follower, Some(b' ' | b'\t'))
    }

    pub fn locate(&self, cause: &str) -> String {
        format!("line {}: {cause}", self.line)
    }

    pub fn unexpected(&self, what: &str) -> String {
        format!("`{}` is {what}", quote(&self.word))
    }
}

/// A word for a message.
pub fn quote(word: &[u8]) -> String {
    format!("{:.40}", printable(&String::from_utf8_lossy(word)))
}
