//! Shuffles, which use the unit's stages but none of its memories.
//!
//! The address unit works out each thread's source. The splitter groups the threads whose sources
//! can be looked up together, and in the stepper each lane picks its word from those rows.

use tesla_hdl::prelude::*;
use tesla_isa::WARP_SIZE;
use tesla_vocabulary::{Modifiers, Shuffle};

use super::records::{BankAddress, Rows};
use crate::types::{LANES, Mask, Row};

/// How the threads of a shuffle find their sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Pattern {
    mode: Shuffle,
    /// The bits of a thread's number that count within its segment.
    within: Bits<5>,
}

#[hdl_fn]
impl Pattern {
    /// That of an instruction.
    pub fn new(modifiers: Modifiers) -> Self {
        Self { mode: modifiers.shuffle(), within: bits::<5>(31) >> modifiers.segment() }
    }

    /// The thread that `thread` reads if its operand is `n`. That is itself, if the other is beyond
    /// its segment or not among the `members`.
    pub fn source(self, thread: Bits<5>, n: Bits<5>, members: Mask) -> Bits<5> {
        let within = self.within;
        let (other, is_inside) = match self.mode {
            Shuffle::Index => (thread & !within | n & within, true),
            Shuffle::Up => (thread - n, n <= thread & within),
            Shuffle::Down => (thread + n, n <= !thread & within),
            Shuffle::Butterfly => (thread ^ n, thread ^ n <= thread | within),
        };
        if is_inside && members.get_bit(other.index()) { other } else { thread }
    }
}

/// The crossbar: each lane's word, out of the first `count` of the `rows` that were looked up.
#[hdl_fn]
pub fn pick(rows: Rows, count: usize, sources: Array<BankAddress, LANES>) -> Row {
    let words: Array<Word, WARP_SIZE> = rows.cast();
    sources.map(|source| words[(source.get_bits::<5>(2) & (LANES * count - 1) as u64).index()])
}
