//! A plain memory, which does one thing at a time.

use std::collections::BTreeMap;

use tesla_hw::lanes::fp64::Fp64Operation;
use tesla_hw::memory::link::{Purpose, Request, Response, SECTOR_BYTES, Sector};
use tesla_hw::prelude::ToBits;
use tesla_hw::vocabulary::{Atomic, Op};
use tesla_isa::Config;

use super::float::atomic_add;
use super::fp64;
use crate::random::Random;

/// A word that looks random, and is always the same for one key.
pub fn noise(key: u64) -> u32 {
    let mixed = (key ^ key >> 29).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
}

/// One thread's atomic.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// What it does.
    pub operation: Atomic,
    /// Its size: 4 or 8.
    pub bytes: u32,
    /// Its operand.
    pub operand: u64,
    /// What a compare-and-swap stores.
    pub replacement: u64,
}

impl Update {
    /// Every operation on integers. The first three also have 64 bits.
    pub const OPERATIONS: [Atomic; 13] = {
        use Atomic::*;
        [
            Add,
            Exchange,
            CompareAndSwap,
            Subtract,
            UnsignedMin,
            UnsignedMax,
            SignedMin,
            SignedMax,
            Increment,
            Decrement,
            And,
            Or,
            Xor,
        ]
    };

    /// Every operation that the chip has.
    pub fn operations(config: &Config) -> Vec<Atomic> {
        let float = config.float_atomics.then_some(Atomic::FloatAdd);
        Self::OPERATIONS.into_iter().chain(float).collect()
    }

    /// Every operation of 64 bits that the chip's global memory has.
    pub fn wide_operations(config: &Config) -> Vec<Atomic> {
        let double = (config.float_atomics && config.double_atomics).then_some(Atomic::FloatAdd);
        Self::OPERATIONS[..3].iter().copied().chain(double).collect()
    }

    /// An atomic whose operand is aimed at the corners for a memory that holds `old`: equal, one bit
    /// or a unit off, or about to carry. A float nearly cancels it, is of its size, or is denormal.
    pub fn near(old: u64, operation: Atomic, bytes: u32, random: &mut Random) -> Self {
        let bit = 1 << random.below(8 * bytes as usize);
        let (sign, extra_bits) = (1 << (8 * bytes - 1), if bytes == 8 { 29 } else { 0 });
        let operand = match random.below(10) {
            choice if operation == Atomic::FloatAdd => match choice {
                0..3 => old ^ sign ^ bit,
                3..7 => old ^ random.bits() & (sign | ((1 << (26 + extra_bits)) - 1)),
                7 => old ^ sign,
                _ => random.bits() & (sign | ((1 << (24 + extra_bits)) - 1)),
            },
            0 | 1 => old,
            2..=4 => old ^ bit,
            5 => [old.wrapping_add(1), old.wrapping_sub(1), !old][random.below(3)],
            6 => (!old).wrapping_add(bit),
            7 => [0, bit, bit - 1, old.wrapping_neg()][random.below(4)],
            _ => random.bits(),
        };
        let [operand, replacement] = [operand, random.bits()].map(|it| it & ones(bytes));
        Self { operation, bytes, operand, replacement }
    }

    fn of(self, old: u64, flushes: bool) -> u64 {
        let Self { operand, .. } = self;
        let signed = [old as i32, operand as i32];
        match self.operation {
            Atomic::Add => old.wrapping_add(operand),
            Atomic::Subtract => old.wrapping_sub(operand),
            Atomic::Exchange => operand,
            Atomic::CompareAndSwap => [old, self.replacement][usize::from(old == operand)],
            Atomic::UnsignedMin => old.min(operand),
            Atomic::UnsignedMax => old.max(operand),
            Atomic::SignedMin => signed[0].min(signed[1]) as u64,
            Atomic::SignedMax => signed[0].max(signed[1]) as u64,
            Atomic::Increment => (old + 1) * u64::from(old < operand),
            Atomic::Decrement => old.wrapping_sub(1).min(operand),
            Atomic::And => old & operand,
            Atomic::Or => old | operand,
            Atomic::Xor => old ^ operand,
            Atomic::FloatAdd if self.bytes == 8 => double_sum(old, operand),
            Atomic::FloatAdd => atomic_add(old as u32, operand as u32, flushes).into(),
        }
    }
}

/// What an atomic addition of doubles leaves: the same as `dadd` gives.
pub fn double_sum(old: u64, operand: u64) -> u64 {
    let sum =
        Fp64Operation { op: Op::Dadd, a: old.into(), b: operand.into(), ..Default::default() };
    fp64::value(&sum).expect("it is an operation on doubles")
}

fn ones(bytes: u32) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}

/// Four gigabytes of little-endian memory, which begins full of [`noise`].
#[derive(Clone, Debug, Default)]
pub struct PlainMemory(BTreeMap<u32, u32>);

impl PlainMemory {
    fn word(&self, index: u32) -> u32 {
        self.0.get(&index).copied().unwrap_or_else(|| noise(index.into()))
    }

    /// The 1 to 8 bytes at an aligned address.
    pub fn load(&self, address: u32, bytes: u32) -> u64 {
        let [low, high] = [0, 1].map(|word| u64::from(self.word(address / 4 + word)));
        (high << 32 | low) >> (address % 4 * 8) & ones(bytes)
    }

    /// Replaces them with the low bytes of `value`.
    pub fn store(&mut self, address: u32, bytes: u32, value: u64) {
        if bytes == 8 {
            self.store(address + 4, 4, value >> 32);
        }
        let shift = address % 4 * 8;
        let field = (ones(bytes) as u32) << shift;
        let word = self.word(address / 4) & !field | (value as u32) << shift & field;
        self.0.insert(address / 4, word);
    }

    /// Performs an atomic as global memory does, and gives what was there.
    pub fn update(&mut self, address: u32, update: Update) -> u64 {
        self.update_flushing(address, update, true)
    }

    /// The same, in a memory that `flushes` denormal floats, or keeps them.
    pub fn update_flushing(&mut self, address: u32, update: Update, flushes: bool) -> u64 {
        let old = self.load(address, update.bytes);
        self.store(address, update.bytes, update.of(old, flushes));
        old
    }

    /// Whether any of these bytes has been stored to.
    pub fn has_changed(&self, address: u32, bytes: u32) -> bool {
        self.0.range(address / 4..address / 4 + bytes / 4).next().is_some()
    }

    /// The address of a word in which the two differ.
    pub fn difference(&self, other: &Self) -> Option<u32> {
        let mut touched = self.0.keys().chain(other.0.keys());
        touched.find(|&&index| self.word(index) != other.word(index)).map(|index| 4 * index)
    }

    /// Performs a read, a write or an atomic, and gives its responses. A write's has junk for data.
    pub fn serve(&mut self, request: &Request) -> Vec<Response> {
        let Request { write, tag, data, byte_mask, .. } = *request;
        let (first, extra) = (request.address.to_u32(), request.extra_sectors.index());
        let respond = |sector: usize| {
            let start = (first + sector as u32) * 8;
            let data = Sector::from_fn(|word| self.word(start + word as u32).to_bits());
            Response { write, tag, sector: sector.to_bits(), last: sector == extra, data }
        };
        let responses = (0..=extra).map(respond).collect();

        let picked = (0..SECTOR_BYTES).filter(|&byte| byte_mask.get_bit(byte));
        let word = |index: usize| data[index % 8].to_u64();
        let address = |byte: usize| first * SECTOR_BYTES as u32 + byte as u32;
        if write {
            picked.for_each(|byte| self.store(address(byte), 1, word(byte / 4) >> (byte % 4 * 8)));
        } else if request.purpose == Purpose::Atomic {
            let (operation, bytes) =
                (request.change.operation, 4 << u32::from(request.change.wide));
            for byte in picked.filter(|byte| byte % bytes as usize == 0) {
                let [operand, replacement] = [byte / 4, byte / 4 + 4]
                    .map(|index| (word(index + 1) << 32 | word(index)) & ones(bytes));
                self.update(address(byte), Update { operation, bytes, operand, replacement });
            }
        }
        responses
    }
}

/// Puts the low `bytes` of `value`, up to 8, at an aligned place in a sector.
pub fn place(sector: &mut Sector, address: u32, bytes: u32, value: u64) {
    for byte in 0..bytes {
        let at = (address + byte) as usize % SECTOR_BYTES;
        let mut word = sector[at / 4].to_u32().to_le_bytes();
        word[at % 4] = (value >> (8 * byte)) as u8;
        sector[at / 4] = u32::from_le_bytes(word).to_bits();
    }
}

/// Adds one thread's atomic to the request for its sector.
pub fn enclose(request: &mut Request, address: u32, update: Update) {
    let Update { operation, bytes, operand, replacement } = update;
    (request.purpose, request.address) = (Purpose::Atomic, (address / 32).to_bits());
    (request.change.operation, request.change.wide) = (operation, bytes == 8);
    request.byte_mask = request.byte_mask | ((1 << bytes) - 1) << (address % 32);
    place(&mut request.data, address, bytes, operand);
    if operation == Atomic::CompareAndSwap {
        place(&mut request.data, address ^ 16, bytes, replacement);
    }
}
