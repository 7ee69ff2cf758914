//! A part of a file that reads as if it were the whole.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

pub trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

/// Some bytes of our own, and then a range of a file.
pub struct Excerpt {
    head: Vec<u8>,
    source: Box<dyn Source>,
    range: Range<u64>,
    position: u64,
}

impl Excerpt {
    pub fn new(head: Vec<u8>, source: Box<dyn Source>, range: Range<u64>) -> Self {
        Self { head, source, range, position: 0 }
    }

    fn length(&self) -> u64 {
        self.head.len() as u64 + self.range.end - self.range.start
    }
}

impl Read for Excerpt {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.position.checked_sub(self.head.len() as u64) {
            None => (&self.head[self.position as usize..]).read(buffer)?,
            Some(offset) => {
                let left = self.length().saturating_sub(self.position);
                self.source.seek(SeekFrom::Start(self.range.start.saturating_add(offset)))?;
                self.source.by_ref().take(left).read(buffer)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Excerpt {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.length().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
