//! Seeded choices, for generators that are easier to write as code than as strategies.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tesla_hw::reflect::Wire;

/// A source of choices. The same seed always gives the same ones.
pub struct Random(TestRng);

impl Random {
    /// The source with this seed.
    pub fn new(seed: u64) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)))
    }

    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number from 0 up to, but not including, `end`.
    pub fn below(&mut self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    /// True once in `times`, on average.
    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    /// A payload with every bit at random.
    pub fn wire<T: Wire>(&mut self) -> T {
        T::load(&Vec::from_iter((0..T::BITS.div_ceil(64)).map(|_| self.bits())), 0)
    }

    /// One of `items`.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }
}
