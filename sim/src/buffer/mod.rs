//! A kernel's argument in device memory, and the data that fill it.

mod data;
mod data_file;
mod element;

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};

use crate::driver::Memory;
pub use data::{Data, HELP};
pub use element::Element;

/// How a buffer's text starts, by which an earlier output is known.
pub const MARK: &str = "# tesla buffer";
/// The numbers that a preview shows.
const PREVIEW: usize = 8;
const PIECE_BYTES: u64 = 1 << 16;

/// An array of numbers in device memory.
pub struct Buffer {
    /// The name of its parameter.
    pub name: String,
    /// The place of its parameter, from 0.
    pub position: usize,
    /// Where it starts.
    pub address: u32,
    element: Element,
    bytes: u64,
}

impl Buffer {
    /// Allocates a buffer, and fills it.
    pub fn new(
        name: &str,
        position: usize,
        data: &Data,
        memory: &mut Memory,
    ) -> Result<Self, String> {
        let address = memory.allocate(data.bytes()).map_err(|error| error.to_string())?;
        memory.name(address, || format!("the buffer `{name}`"));
        data.generate(|offset, piece| memory.store(address + offset, piece))?;
        Ok(Self {
            name: name.into(),
            position,
            address,
            element: data.element,
            bytes: data.bytes(),
        })
    }

    fn pieces(&self, memory: &Memory) -> impl Iterator<Item = Vec<u8>> {
        (0..self.bytes).step_by(PIECE_BYTES as usize).map(|offset| {
            let mut piece = vec![0; PIECE_BYTES.min(self.bytes - offset) as usize];
            memory.load(self.address + offset as u32, &mut piece);
            piece
        })
    }

    fn count(&self) -> u64 {
        self.bytes / self.element.bytes as u64
    }

    /// Changes if the contents do.
    pub fn fingerprint(&self, memory: &Memory) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.pieces(memory).for_each(|piece| hasher.write(&piece));
        hasher.finish()
    }

    /// Its bytes.
    pub fn write_raw(&self, memory: &Memory, out: &mut dyn Write) -> io::Result<()> {
        self.pieces(memory).try_for_each(|piece| out.write_all(&piece))
    }

    /// A comment that names the buffer, then one number a line.
    pub fn write_text(&self, memory: &Memory, out: &mut dyn Write) -> io::Result<()> {
        let Self { name, element, .. } = self;
        writeln!(out, "{MARK} {}: {element}x{}", name.escape_debug(), self.count())?;
        self.pieces(memory).try_for_each(|piece| {
            piece.chunks(element.bytes).try_for_each(|it| writeln!(out, "{}", element.text(it)))
        })
    }

    /// The first few numbers, on one line.
    pub fn preview(&self, memory: &Memory) -> String {
        let (first, name) =
            (self.pieces(memory).next().unwrap_or_default(), self.name.escape_debug());
        let numbers =
            first.chunks(self.element.bytes).take(PREVIEW).map(|it| self.element.text(it));
        let text = format!("{name} = {}", numbers.collect::<Vec<_>>().join(" "));
        match self.count() {
            count if count > PREVIEW as u64 => {
                format!("{text} ... (--print {name} shows all {count})")
            }
            _ => text,
        }
    }
}
