//! Encodes the few AVX2 instructions that a tape needs. `rdi` points at the slots.

use super::vector::{LaneSet, Opcode, Vector, each_lane};

/// One of `ymm0` to `ymm15`.
pub type Ymm = u8;

/// An operand that may be in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Register(Ymm),
    Slot(u32),
}

/// The VEX prefix's opcode maps: `0F`, `0F 38` and `0F 3A`.
const MAP_1: u8 = 1;
const MAP_2: u8 = 2;
const MAP_3: u8 = 3;
const RDI: u8 = 7;

/// The general registers that point into the near slots; those with shorter encodings first.
const BASES: [u8; 12] = [1, 2, 3, 5, 6, 8, 9, 10, 11, 13, 14, 15];
/// Those of them that belong to the caller.
const SAVED: [u8; 5] = [3, 5, 13, 14, 15];
/// How many slots a one-byte displacement reaches.
const WINDOW: usize = 256 / size_of::<Vector>();
/// How many slots are reached so: for copies of the constants that are read most, and for results.
/// Fetching code is what limits a long tape, so size is speed.
pub const NEAR_CONSTANTS: usize = 4 * WINDOW;
pub const NEAR_RESULTS: usize = BASES.len() * WINDOW - NEAR_CONSTANTS;

pub struct Assembler {
    code: Vec<u8>,
    /// The first slot of each base's window.
    windows: Vec<usize>,
}

fn offset(slot: usize) -> [u8; 4] {
    ((slot * size_of::<Vector>()) as u32).to_le_bytes()
}

impl Assembler {
    /// Starts a function in which the near slots, from these two on, are cheap to address.
    pub fn new(results: u32, constants: u32) -> Self {
        let windows = |first: u32, count| (first as usize..).take(count).step_by(WINDOW);
        let windows = windows(results, NEAR_RESULTS).chain(windows(constants, NEAR_CONSTANTS));
        let mut assembler = Self { code: vec![], windows: windows.collect() };
        SAVED.into_iter().for_each(|register| assembler.push_or_pop(0x50, register));
        for (window, base) in BASES.into_iter().enumerate() {
            // lea base, [rdi + the middle of its window]
            assembler.code.extend([0x48 | base >> 3 << 2, 0x8d, 0b10 << 6 | (base & 7) << 3 | RDI]);
            assembler.code.extend(offset(assembler.windows[window] + WINDOW / 2));
        }
        assembler
    }

    fn push_or_pop(&mut self, opcode: u8, register: u8) {
        self.code.extend([0x40 | register >> 3, opcode | register & 7]);
    }

    /// The mode and register of an operand, its displacement, and the bytes that this takes.
    fn address(&self, source: Source) -> (u8, u8, [u8; 4], usize) {
        let slot = match source {
            Source::Register(register) => return (0b11, register, [0; 4], 0),
            Source::Slot(slot) => slot as usize,
        };
        match self.windows.iter().zip(BASES).find(|it| (*it.0..it.0 + WINDOW).contains(&slot)) {
            Some((first, base)) => (0b01, base, offset(slot - first + WINDOW / 2), 1),
            None => (0b10, RDI, offset(slot), 4),
        }
    }

    /// A 256-bit instruction with the `66` prefix.
    fn vex(&mut self, (map, opcode): (u8, u8), reg: u8, vvvv: u8, source: Source) {
        let (mode, rm, displacement, bytes) = self.address(source);
        let (not_r, not_b, last) = (!reg >> 3 & 1, !rm >> 3 & 1, (!vvvv & 15) << 3 | 0b101);
        if map == MAP_1 && not_b == 1 {
            self.code.extend([0xc5, not_r << 7 | last]);
        } else {
            self.code.extend([0xc4, not_r << 7 | 1 << 6 | not_b << 5 | map, last]);
        }
        self.code.extend([opcode, mode << 6 | (reg & 7) << 3 | rm & 7]);
        self.code.extend(&displacement[..bytes]);
    }

    pub fn load(&mut self, to: Ymm, from: Source) {
        self.vex((MAP_1, 0x6f), to, 0, from);
    }

    pub fn store(&mut self, slot: u32, from: Ymm) {
        self.vex((MAP_1, 0x7f), from, 0, Source::Slot(slot));
    }

    /// An operation of one operand. A shift's must be a register.
    pub fn unary(&mut self, opcode: Opcode, to: Ymm, a: Source) {
        let (encoding, reg, vvvv, immediate) = match opcode {
            Opcode::Shl(by) => ((MAP_1, 0x71), 6, to, by),
            Opcode::Shr(by) => ((MAP_1, 0x71), 2, to, by),
            Opcode::Sar(by) => ((MAP_1, 0x71), 4, to, by),
            // vperm2i128, with both halves from its second source.
            Opcode::Half(half) => ((MAP_3, 0x46), to, to, 0x22 + 0x11 * half),
            _ if a == Source::Register(to) => return,
            _ => return self.load(to, a),
        };
        self.vex(encoding, reg, vvvv, a);
        self.code.push(immediate);
    }

    pub fn binary(&mut self, opcode: Opcode, to: Ymm, a: Ymm, b: Source) {
        let encoding = match opcode {
            Opcode::And => (MAP_1, 0xdb),
            Opcode::AndNot => (MAP_1, 0xdf),
            Opcode::Or => (MAP_1, 0xeb),
            Opcode::Xor => (MAP_1, 0xef),
            Opcode::Add => (MAP_1, 0xfd),
            Opcode::Sub => (MAP_1, 0xf9),
            Opcode::MulLow => (MAP_1, 0xd5),
            Opcode::MulHigh => (MAP_1, 0xe4),
            Opcode::Max => (MAP_2, 0x3e),
            Opcode::Equal => (MAP_1, 0x75),
            Opcode::Greater => (MAP_1, 0x65),
            Opcode::Lookup | Opcode::Shuffle => (MAP_2, 0x00),
            _ => unreachable!("{opcode:?} does not have two operands"),
        };
        self.vex(encoding, to, a, b);
    }

    /// `vpblendvb`.
    pub fn mux(&mut self, to: Ymm, select: Ymm, then: Source, otherwise: Ymm) {
        self.vex((MAP_3, 0x4c), to, otherwise, then);
        self.code.push(select << 4);
    }

    /// Jumps to the matching [`Self::land`] unless one of the mask's `lanes` is `set`.
    pub fn skip_unless(&mut self, mask: Ymm, set: bool, lanes: LaneSet) -> usize {
        // vpmovmskb eax, mask; not eax; test eax, bytes; jz
        self.vex((MAP_1, 0xd7), 0, 0, Source::Register(mask));
        if !set {
            self.code.extend([0xf7, 0xd0]);
        }
        self.code.push(0xa9);
        self.code
            .extend(each_lane(lanes).fold(0u32, |all, lane| all | 3 << (2 * lane)).to_le_bytes());
        self.code.extend([0x0f, 0x84, 0, 0, 0, 0]);
        self.code.len()
    }

    pub fn land(&mut self, jump: usize) {
        let distance = (self.code.len() - jump) as u32;
        self.code[jump - 4..jump].copy_from_slice(&distance.to_le_bytes());
    }

    pub fn finish(mut self) -> Vec<u8> {
        SAVED.into_iter().rev().for_each(|register| self.push_or_pop(0x58, register));
        // vzeroupper; ret
        self.code.extend([0xc5, 0xf8, 0x77, 0xc3]);
        self.code
    }
}
