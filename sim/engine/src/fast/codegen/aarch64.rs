//! The part of AArch64 code that is no arithmetic: the frame of a function, addresses and jumps.
//!
//! `x0` points at the slots. One instruction loads or stores a vector, but only within a *window* of 64
//! slots around a general register. So those registers are a cache of the windows that were used last.
//! The code leaves alone all from `x18` up, which belong to the platform and to the caller.

use super::super::vector::Vector;

const WINDOW: u32 = 64;
/// So many registers from `x0` up point at windows. The first two stay at the first two.
const BASES: usize = 16;
/// The register that a jump tests, and one for constants.
pub const TESTED: u32 = 17;
const CONSTANT: u32 = 16;
const SP: u32 = 31;

/// `stp` of the lower halves of two vector registers, and of two whole ones.
pub const STP_D: u32 = 0x6d00_0000;
const STP_Q: u32 = 0xad00_0000;
/// The bit that makes an `ldp` of it.
pub const LOADS: u32 = 1 << 22;
/// `add` and `sub` of a constant of 12 bits, and the bit that multiplies that by 4096.
const ADD: u32 = 0x9100_0000;
const SUB: u32 = 0xd100_0000;
const PAGES: u32 = 1 << 22;
const AND: u32 = 0x8a00_0000;
const MVN: u32 = 0xaa20_03e0;
const UBFX: u32 = 0xd340_0000;
const MOVZ: u32 = 0xd280_0000;
const MOVK: u32 = 0xf280_0000;
const CBZ: u32 = 0xb400_0000;
/// The bit that makes a `cbnz` of it, which reaches so many instructions.
const NOT_ZERO: u32 = 1 << 24;
const REACH: u32 = 1 << 18;
const B: u32 = 0x1400_0000;
const RET: u32 = 0xd65f_03c0;

/// The bytes for the lower halves of `v8` to `v15`, which belong to the caller.
const FRAME: u32 = 64;

/// An `ldp` or an `stp` of a register and the next. The offset counts in their size.
pub fn pair(instruction: u32, first: u32, base: u32, offset: u32) -> u32 {
    instruction | (offset & 0x7f) << 15 | (first + 1) << 10 | base << 5 | first
}

#[derive(Default)]
pub struct Code {
    words: Vec<u32>,
    /// The window at which each base points.
    windows: [Option<u32>; BASES],
    /// The same, at each jump that has not landed.
    at_jumps: Vec<[Option<u32>; BASES]>,
    /// Where in the code each base was last used.
    last_uses: [usize; BASES],
}

impl Code {
    /// Starts a function.
    pub fn new() -> Self {
        let mut code = Self::default();
        code.emit(SUB | FRAME << 10, SP, SP, 0);
        code.for_saved(STP_D);
        code.emit(ADD | (WINDOW * size_of::<Vector>() as u32) << 10, 1, 0, 0);
        code.windows[..2].copy_from_slice(&[Some(0), Some(1)]);
        code
    }

    /// An instruction with a destination and two sources. One that it does not have is 0.
    pub fn emit(&mut self, instruction: u32, to: u32, a: u32, b: u32) {
        self.words.push(instruction | b << 16 | a << 5 | to);
    }

    fn for_saved(&mut self, instruction: u32) {
        self.words.extend([0, 2, 4, 6].map(|index| pair(instruction, 8 + index, SP, index)));
    }

    /// Moves the base that was used longest ago. Two windows are 4096 bytes, so one `add` to `x0` or
    /// `x1` reaches any in the first 16 MB.
    fn point_at(&mut self, window: u32) -> usize {
        let last_use = |&base: &usize| self.windows[base].map(|_| self.last_uses[base]);
        let base = (2..BASES).min_by_key(last_use).expect("some bases can move");
        let (mut from, mut pages) = (window % 2, window / 2);
        while pages > 0 {
            let step = pages.min(0xfff);
            self.emit(ADD | PAGES | step << 10, base as u32, from, 0);
            (from, pages) = (base as u32, pages - step);
        }
        self.windows[base] = Some(window);
        base
    }

    fn access(&mut self, instruction: u32, first: u32, slot: u32) {
        let window = (slot + WINDOW / 2) / WINDOW;
        let found = self.windows.iter().position(|&it| it == Some(window));
        let base = found.unwrap_or_else(|| self.point_at(window));
        self.last_uses[base] = self.words.len();
        let offset = (2 * slot).wrapping_sub(2 * WINDOW * window);
        self.words.push(pair(instruction, first, base as u32, offset));
    }

    /// Loads a vector register and the next.
    pub fn load(&mut self, first: u32, slot: u32) {
        self.access(STP_Q | LOADS, first, slot);
    }

    pub fn store(&mut self, first: u32, slot: u32) {
        self.access(STP_Q, first, slot);
    }

    /// Jumps unless one of some bits of [`TESTED`] is `set`.
    pub fn skip_unless(&mut self, bits: u64, set: bool) -> usize {
        if !set {
            self.emit(MVN, TESTED, 0, TESTED);
        }
        let (lowest, count) = (bits.trailing_zeros(), bits.count_ones());
        let is_run = lowest + count + bits.leading_zeros() == u64::BITS;
        if !is_run {
            let piece = |index: u32| u32::from((bits >> (16 * index)) as u16);
            self.emit(MOVZ | piece(0) << 5, CONSTANT, 0, 0);
            for index in (1..4).filter(|&index| piece(index) != 0) {
                self.emit(MOVK | index << 21 | piece(index) << 5, CONSTANT, 0, 0);
            }
            self.emit(AND, TESTED, TESTED, CONSTANT);
        } else if count < u64::BITS {
            self.emit(UBFX | lowest << 16 | (lowest + count - 1) << 10, TESTED, TESTED, 0);
        }
        self.skip_if_zero(true)
    }

    /// Jumps if [`TESTED`] is zero, or else if it is not.
    pub fn skip_if_zero(&mut self, zero: bool) -> usize {
        self.emit(if zero { CBZ } else { CBZ | NOT_ZERO }, TESTED, 0, 0);
        self.at_jumps.push(self.windows);
        self.words.len() - 1
    }

    /// Jumps land in the reverse of their order, so the code between can be moved as a whole.
    pub fn land(&mut self, jump: usize) {
        let distance = (self.words.len() - jump) as u32;
        if distance < REACH {
            self.words[jump] |= distance << 5;
        } else {
            // The opposite test passes over a `b`, which reaches 128 MB.
            assert!(distance < REACH << 7, "a guard skips less than 128 MB");
            self.words[jump] ^= NOT_ZERO | 2 << 5;
            self.words.insert(jump + 1, B | distance);
        }
        // A base that has moved meanwhile may be at either window.
        let at_jump = self.at_jumps.pop().expect("each jump lands once");
        for (window, before) in self.windows.iter_mut().zip(at_jump) {
            window.take_if(|&mut window| before != Some(window));
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.for_saved(STP_D | LOADS);
        self.emit(ADD | FRAME << 10, SP, SP, 0);
        self.words.push(RET);
        self.words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}
