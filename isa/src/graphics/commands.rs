//! Command buffers.
//!
//! A command is a header and then its words. The header has the kind in bits 31 to 28, the number of
//! words in bits 27 to 16, and for `set` the first register in the rest. Each command takes effect
//! after those before it, and the buffer ends with a `sync` that need not be written.
//!
//! The fault `bad_command` names the header of a command whose kind, length, registers or topology
//! do not exist, that the buffer cuts short, or that draws with a [`Linkage`](super::Linkage) out
//! of its range.

use super::{STATE_REGISTERS, State, Topology};
use crate::choices::named;

named! {
    /// The kinds of command.
    CommandKind {
        #[default] Set "set" "Writes its words to neighbouring state registers.",
        Draw "draw" "Draws. Its words are the topology, the first element, the number of elements and the bias.",
        Clear "clear" "Fills a rectangle through the ROPs. Its words are the base, the pitch, two corners with x in the low half, the value and the mask.",
        Sync "sync" "Has the ROPs write back what they hold, and empties the texture caches.",
        Report "report" "Stores the number of pixels that have passed all tests in this buffer, modulo 2^32, in the word at the address that is its word.",
    }
}

impl CommandKind {
    /// The words after its header; none for `set`, which may have any number.
    pub const fn words(self) -> Option<u32> {
        match self {
            Self::Set => None,
            Self::Draw => Some(4),
            Self::Clear => Some(6),
            Self::Sync => Some(0),
            Self::Report => Some(1),
        }
    }
}

/// A draw. An element's vertex is its index, or with no indices its own number, plus the bias.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Draw {
    /// How the vertices make primitives.
    pub topology: Topology,
    /// The first element.
    pub first: u32,
    /// The number of elements.
    pub count: u32,
    /// What is added to each index, modulo 2^32.
    pub bias: u32,
}

/// A fill of a rectangle of any [surface](super::surface). It uses no state register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clear {
    /// The surface's address. Its low 8 bits count as 0.
    pub base: u32,
    /// Its pitch, in pieces. Only the low 10 bits count.
    pub pitch: u32,
    /// The least x and y. Of a coordinate, only the low 14 bits count.
    pub from: [u32; 2],
    /// The first x and y past the rectangle.
    pub to: [u32; 2],
    /// The word for each pixel.
    pub value: u32,
    /// The bits of it that are written.
    pub mask: u32,
}

/// A command, decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command<'a> {
    /// See [`CommandKind::Set`]: the first register, and the values.
    Set(u32, &'a [u32]),
    /// See [`CommandKind::Draw`].
    Draw(Draw),
    /// See [`CommandKind::Clear`].
    Clear(Clear),
    /// See [`CommandKind::Sync`].
    Sync,
    /// See [`CommandKind::Report`]: the address, whose low 2 bits count as 0.
    Report(u32),
}

impl<'a> Command<'a> {
    /// The first command of `words` and the words after it, unless it is bad.
    pub fn decode(words: &'a [u32]) -> Option<(Self, &'a [u32])> {
        let (&header, rest) = words.split_first()?;
        let (count, first) = (header >> 16 & 0xfff, header & 0xffff);
        let (body, rest) = rest.split_at_checked(count as usize)?;
        let corner = |word: u32| [word & 0x3fff, word >> 16 & 0x3fff];
        let command = match (CommandKind::ALL.get(header as usize >> 28)?, body) {
            (CommandKind::Set, _) if first + count <= STATE_REGISTERS => Self::Set(first, body),
            (CommandKind::Draw, &[topology, first, count, bias]) => {
                let topology = *Topology::ALL.get(topology as usize)?;
                Self::Draw(Draw { topology, first, count, bias })
            }
            (CommandKind::Clear, &[base, pitch, from, to, value, mask]) => {
                let (base, pitch) = (base & !0xff, pitch & 0x3ff);
                Self::Clear(Clear { base, pitch, from: corner(from), to: corner(to), value, mask })
            }
            (CommandKind::Sync, []) => Self::Sync,
            (CommandKind::Report, &[address]) => Self::Report(address & !3),
            _ => return None,
        };
        Some((command, rest))
    }
}

/// A command buffer in the making.
#[derive(Clone, Debug, Default)]
pub struct Commands {
    words: Vec<u32>,
    /// What the commands so far have left in each state register.
    known: Vec<Option<u32>>,
    local_bytes: u32,
}

impl Commands {
    /// Draws in this state. Only the registers that change are written.
    pub fn draw(&mut self, state: &State, draw: Draw) {
        self.known.resize(STATE_REGISTERS as usize, None);
        let mut changes = state.registers();
        changes.retain(|&(index, value)| self.known[index as usize].replace(value) != Some(value));
        for run in changes.chunk_by(|a, b| a.0 + 1 == b.0) {
            let values: Vec<_> = run.iter().map(|&(_, value)| value).collect();
            self.push(CommandKind::Set, run[0].0, &values);
        }
        self.local_bytes = self.local_bytes.max(state.program.local_bytes);
        self.push(CommandKind::Draw, 0, &[draw.topology as u32, draw.first, draw.count, draw.bias]);
    }

    /// Fills a rectangle.
    pub fn clear(&mut self, Clear { base, pitch, from, to, value, mask }: Clear) {
        let [from, to] = [from, to].map(|[x, y]| x | y << 16);
        self.push(CommandKind::Clear, 0, &[base, pitch, from, to, value, mask]);
    }

    /// Lets later draws sample what earlier commands have drawn.
    pub fn sync(&mut self) {
        self.push(CommandKind::Sync, 0, &[]);
    }

    /// Stores the number of pixels that have passed since the buffer began.
    pub fn report(&mut self, address: u32) {
        self.push(CommandKind::Report, 0, &[address]);
    }

    /// Adds words as they are.
    pub fn extend(&mut self, words: &[u32]) {
        self.words.extend(words);
        self.known.clear();
    }

    /// The buffer.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The most local memory that a thread of its draws needs.
    pub fn local_bytes(&self) -> u32 {
        self.local_bytes
    }

    fn push(&mut self, kind: CommandKind, register: u32, words: &[u32]) {
        self.words.push((kind as u32) << 28 | (words.len() as u32) << 16 | register);
        self.words.extend(words);
    }
}
