//! What a host and a board's bridge agree on: frames, requests and the board's addresses.

use std::ops::Range;

use crate::{CONSTANT_BANK_BYTES, Config};

/// The line's bits in a microsecond. A byte has a start bit, 8 data bits and a stop bit.
pub const MEGABAUD: usize = 3;
/// What [`BoardRegister::Identity`] holds: "TSLB" in ASCII, from the highest byte down.
pub const IDENTITY: u32 = u32::from_be_bytes(*b"TSLB");
/// What [`BoardRegister::Version`] holds. It goes up with any change to this module's meaning.
pub const VERSION: u32 = 1;

/// The byte before and after each frame.
pub const FLAG: u8 = 0x7e;
/// Within a frame, this byte stands before a [`FLAG`] or itself, which then has [`FLIP`] inverted.
pub const ESCAPE: u8 = 0x7d;
/// The bit that an escaped byte has inverted.
pub const FLIP: u8 = 0x20;
/// The most words that a request reads or writes. A fill may have any number.
pub const MAX_WORDS: usize = 256;

/// The address of the chip's register 0.
pub const CHIP_BASE: u32 = 0x8000_0000;
/// The address of the board's register 0.
pub const BOARD_BASE: u32 = 0xc000_0000;

/// What a request does to its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The reply has them.
    Read = 1,
    /// The request has their values.
    Write = 2,
    /// The request has one value for all.
    Fill = 3,
}

/// How a request went: the last word of its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every access was made.
    Done = 0,
    /// At least one was refused.
    Refused = 1,
    /// The operation is unknown, or the count does not suit it. Nothing was done.
    Malformed = 2,
}

/// The board's own registers, a word each from [`BOARD_BASE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoardRegister {
    /// [`IDENTITY`].
    Identity,
    /// [`VERSION`].
    Version,
    /// The [`fingerprint`] of the chip's configuration.
    Fingerprint,
    /// The size of the RAM.
    RamBytes,
    /// While bit 0 is clear, the chip is in reset, and it and the RAM refuse every access.
    Run,
    /// A bit for each of [`RamMap::PIECES`] pieces of the RAM that the chip has written to. Any
    /// write clears them.
    Written,
}

impl BoardRegister {
    /// Its address in a request.
    pub const fn address(self) -> u32 {
        BOARD_BASE + 4 * self as u32
    }
}

/// The CRC-32 of all fields of a configuration, by which a host knows the chip that it talks to.
pub fn fingerprint(config: &Config) -> u32 {
    crc32fast::hash(&serde_json::to_vec(config).expect("every key is a string"))
}

/// The addresses that a small RAM answers to: a heap, and the start of each constant bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RamMap {
    bytes: u32,
}

impl RamMap {
    /// The address of constant bank 0.
    pub const CONSTANT_BASE: u32 = 0x1_0000;
    /// The first address of the heap, which is the RAM's first byte.
    pub const HEAP_BASE: u32 = 0x4_0000;
    /// The equal pieces in which [`BoardRegister::Written`] sees the RAM.
    pub const PIECES: u32 = 32;

    /// The map of a RAM whose size is a power of two from 128 KB to 1 MB.
    pub const fn new(bytes: u32) -> Option<Self> {
        let is_sound = bytes.is_power_of_two() && 128 << 10 <= bytes && bytes <= 1 << 20;
        if is_sound { Some(Self { bytes }) } else { None }
    }

    /// The size of the RAM.
    pub const fn bytes(self) -> u32 {
        self.bytes
    }

    /// How much of each constant bank it has.
    pub const fn bank_bytes(self) -> u32 {
        self.bytes / 16
    }

    /// Where allocations, code and local memory lie.
    pub const fn heap(self) -> Range<u32> {
        Self::HEAP_BASE..Self::HEAP_BASE + self.bytes - 2 * self.bank_bytes()
    }

    /// The heap and the two banks, in the order in which they fill the RAM.
    pub fn windows(self) -> [Range<u32>; 3] {
        let bank = |start| start..start + self.bank_bytes();
        [self.heap(), bank(Self::CONSTANT_BASE), bank(Self::CONSTANT_BASE + CONSTANT_BANK_BYTES)]
    }
}
