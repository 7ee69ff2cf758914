//! A warp's registers and predicates.

use std::hint::black_box;

use tesla_isa::{Condition, Predicate, Register, WARP_SIZE};

use super::lanes::{Aligned, Lanes, select};

const ZEROS: Aligned = Aligned([0; WARP_SIZE]);

#[derive(Clone)]
pub struct Registers {
    words: Vec<Aligned>,
    /// The lanes in which each predicate is true.
    predicates: [u32; Predicate::TRUE.0 as usize],
}

impl Registers {
    /// The kernel's registers. `rz` is none of them, so it reads as zero and ignores writes.
    pub fn new(count: u32) -> Self {
        Self { words: vec![ZEROS; count as usize], predicates: [0; _] }
    }

    /// What they take of the host's memory.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..])
    }

    /// Touches them all, so that the host's cache misses overlap. Other warps have run since their last use.
    #[inline(always)]
    pub fn prefetch(&self) {
        black_box(self.words.iter().fold(0, |all, it| all ^ it.0[0] ^ it.0[WARP_SIZE / 2]));
    }

    #[inline(always)]
    pub fn read(&self, register: Register) -> &Lanes {
        &self.words.get(usize::from(register.0)).unwrap_or(&ZEROS).0
    }

    /// One lane's value in one register, or in a pair.
    #[inline(always)]
    pub fn wide(&self, first: Register, words: u32, lane: usize) -> u64 {
        let high = if words == 2 { self.read(Register(first.0 + 1))[lane] } else { 0 };
        u64::from(high) << 32 | u64::from(self.read(first)[lane])
    }

    #[inline(always)]
    pub fn write(&mut self, register: Register, value: &Lanes, mask: u32) {
        match self.words.get_mut(usize::from(register.0)) {
            Some(Aligned(words)) if mask == u32::MAX => *words = *value,
            Some(Aligned(words)) => *words = select(mask, black_box(value), black_box(words)),
            None => {}
        }
    }

    /// The lanes in which a condition holds.
    #[inline(always)]
    pub fn test(&self, Condition { predicate, negated }: Condition) -> u32 {
        let lanes = *self.predicates.get(usize::from(predicate.0)).unwrap_or(&u32::MAX);
        if negated { !lanes } else { lanes }
    }

    #[inline(always)]
    pub fn set(&mut self, predicate: Predicate, value: u32, mask: u32) {
        if let Some(lanes) = self.predicates.get_mut(usize::from(predicate.0)) {
            *lanes = value & mask | *lanes & !mask;
        }
    }
}
