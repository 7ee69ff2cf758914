//! A warp's registers and predicates.

use tesla_isa::{Condition, Predicate, Register, WARP_SIZE};

use super::lanes::{Lanes, select};

#[derive(Clone)]
pub struct Registers {
    words: Vec<Lanes>,
    /// The lanes in which each predicate is true.
    predicates: [u32; Predicate::TRUE.0 as usize],
}

impl Registers {
    /// The kernel's registers. `rz` is none of them, so it reads as zero and ignores writes.
    pub fn new(count: u32) -> Self {
        Self { words: vec![[0; WARP_SIZE]; count as usize], predicates: [0; _] }
    }

    /// What they take of the host's memory.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..])
    }

    #[inline(always)]
    pub fn read(&self, register: Register) -> &Lanes {
        self.words.get(usize::from(register.0)).unwrap_or(&[0; WARP_SIZE])
    }

    /// One lane's value in one register, or in a pair.
    pub fn wide(&self, first: Register, words: u32, lane: usize) -> u64 {
        let word = |word| u64::from(self.read(Register(first.0 + word as u8))[lane]) << (32 * word);
        (0..words).map(word).sum()
    }

    #[inline(always)]
    pub fn write(&mut self, register: Register, value: &Lanes, mask: u32) {
        if let Some(words) = self.words.get_mut(usize::from(register.0)) {
            *words = if mask == u32::MAX { *value } else { select(mask, value, words) };
        }
    }

    /// The lanes in which a condition holds.
    #[inline(always)]
    pub fn test(&self, Condition { predicate, negated }: Condition) -> u32 {
        let lanes = *self.predicates.get(usize::from(predicate.0)).unwrap_or(&u32::MAX);
        if negated { !lanes } else { lanes }
    }

    pub fn set(&mut self, predicate: Predicate, value: u32, mask: u32) {
        if let Some(lanes) = self.predicates.get_mut(usize::from(predicate.0)) {
            *lanes = value & mask | *lanes & !mask;
        }
    }
}
