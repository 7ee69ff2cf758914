//! Mesa's vtest protocol, which its `virpipe` driver speaks. Nothing outside this module knows its
//! numbers; they are those of the headers in Mesa's `src/virtio`.
//!
//! A message is a length, a kind and a body of little-endian words. Each resource has a file in
//! memory that both sides see, through which its contents travel.

mod caps;
mod commands;
mod connection;
mod formats;
mod mesa;
mod objects;
mod server;

use crate::gallium::{Format, Message, Region, Target, Template};
use crate::{Result, damaged, unsupported};

pub use mesa::why_nobody_came;
pub use server::Server;

/// The kinds of message.
mod kind {
    /// Ours: the client has hung up.
    pub const CLOSE: u32 = 0;
    pub const OLD_CAPS: u32 = 1;
    pub const FREE: u32 = 3;
    pub const SUBMIT: u32 = 6;
    pub const WAIT: u32 = 7;
    pub const NAME: u32 = 8;
    pub const CAPS: u32 = 9;
    pub const PING: u32 = 10;
    pub const VERSION: u32 = 11;
    pub const CREATE: u32 = 12;
    pub const DOWNLOAD: u32 = 13;
    pub const UPLOAD: u32 = 14;
}

/// The words of an upload or a download.
const TRANSFER_WORDS: usize = 10;

/// A message that bears on what is drawn, with all that is needed to draw it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    /// Which connection it came by, counted from 0.
    pub(crate) client: u32,
    pub(crate) kind: u32,
    /// As Mesa sent it. An upload's is followed by its texels, row after row with no gaps.
    pub(crate) body: Vec<u8>,
}

impl Packet {
    pub(crate) fn decode(&self) -> Result<Message<'_>> {
        let mut words = Words(&self.body);
        Ok(match self.kind {
            kind::CLOSE => Message::Close,
            kind::FREE => Message::Free(words.one()?),
            kind::SUBMIT => Message::Submit(commands::decode(words)?),
            kind::CREATE => Message::Create(words.one()?, template(words.take()?)?),
            kind::DOWNLOAD => Message::Download(transfer(words.take()?)),
            kind::UPLOAD => Message::Upload(transfer(words.take()?), words.0),
            other => return Err(damaged(format!("there is no message of kind {other}"))),
        })
    }
}

fn template(words: [u32; 9]) -> Result<Template> {
    const DISPLAY_TARGET: u32 = 1 << 7;
    const SCANOUT: u32 = 1 << 18;
    let [target, format, bind, width, height, depth, _layers, last_level, samples] = words;
    let (target, size) = match target {
        0 => (Target::Buffer, [width, 1, 1]),
        1 | 2 => (Target::Flat, [width, height, 1]),
        3 => (Target::Volume, [width, height, depth]),
        4 => (Target::Cube, [width, height, 6]),
        5 => (Target::Rectangle, [width, height, 1]),
        6..=8 => return Err(unsupported("arrays of textures")),
        _ => return Err(damaged(format!("there is no texture target {target}"))),
    };
    if samples > 1 {
        return Err(unsupported("with multisampling"));
    }
    let format = if target == Target::Buffer { Format::Byte } else { formats::texel(format)? };
    let levels = last_level.saturating_add(1);
    let is_window = bind & (DISPLAY_TARGET | SCANOUT) != 0;
    Template { target, format, size, levels, is_window }.checked()
}

/// The last two words place the region in the file, which follows from the others.
fn transfer(words: [u32; TRANSFER_WORDS]) -> Region {
    let [resource, level, x, y, z, width, height, depth, ..] = words;
    Region { resource, level, origin: [x, y, z], size: [width, height, depth] }
}

/// What is left of a body.
struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    /// Takes the next `count`, for a reader of their own.
    fn split(&mut self, count: usize) -> Result<Self> {
        let parts = self.0.split_at_checked(4 * count);
        let (taken, rest) = parts.ok_or_else(|| damaged("a message or a command ends early"))?;
        self.0 = rest;
        Ok(Self(taken))
    }

    fn take<const N: usize>(&mut self) -> Result<[u32; N]> {
        let (words, _) = self.split(N)?.0.as_chunks();
        Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index])))
    }

    fn one(&mut self) -> Result<u32> {
        self.take().map(|[word]| word)
    }

    fn floats<const N: usize>(&mut self) -> Result<[f32; N]> {
        Ok(self.take()?.map(f32::from_bits))
    }

    /// All that are left, in groups of `N`.
    fn groups<const N: usize>(mut self) -> impl Iterator<Item = [u32; N]> + 'a {
        std::iter::from_fn(move || self.take().ok())
    }

    fn rest(self) -> Vec<u32> {
        self.groups().map(|[word]| word).collect()
    }
}

/// So many bits of a word, from the one given.
fn bits(word: u32, first: u32, count: u32) -> u32 {
    word >> first & ((1 << count) - 1)
}

fn bit(word: u32, index: u32) -> bool {
    bits(word, index, 1) == 1
}

/// The choice with this code.
fn choose<T: Copy>(choices: &[T], code: u32, what: &str) -> Result<T> {
    choices.get(code as usize).copied().ok_or_else(|| damaged(format!("there is no {what} {code}")))
}
