//! A part of a file that reads as if it were the whole.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

pub trait Source: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> Source for T {}

pub struct Excerpt {
    source: Box<dyn Source>,
    range: Range<u64>,
    position: u64,
    /// For a VCD, where its definitions end. The format takes any white space anywhere, but wellen
    /// wants spaces before that place and line ends after it.
    definitions_end: Option<u64>,
}

impl Excerpt {
    pub fn new(source: Box<dyn Source>, range: Range<u64>, definitions_end: Option<u64>) -> Self {
        Self { source, position: range.start, range, definitions_end }
    }
}

impl Read for Excerpt {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.range.end.saturating_sub(self.position);
        self.source.seek(SeekFrom::Start(self.position))?;
        let count = self.source.by_ref().take(left).read(buffer)?;
        if let Some(end) = self.definitions_end {
            for (place, byte) in (self.position..).zip(&mut buffer[..count]) {
                if byte.is_ascii_whitespace() {
                    *byte = if place < end { b' ' } else { b'\n' };
                }
            }
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Excerpt {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => self.range.start.checked_add(offset),
            SeekFrom::End(offset) => self.range.end.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        let position = position.filter(|position| *position >= self.range.start);
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position - self.range.start)
    }
}
