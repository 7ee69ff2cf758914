//! The engines: their interface, and their agreement with one another.

mod agreement;
mod assertions;
mod chip;
mod interface;
mod lets;
mod random_block;
mod random_expression;

/// A small seeded generator: xorshift64*.
struct Dice(u64);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1)
    }

    fn next(&mut self) -> u64 {
        self.0 ^= self.0 >> 12;
        self.0 ^= self.0 << 25;
        self.0 ^= self.0 >> 27;
        self.0.wrapping_mul(0x2545_f491_4f6c_dd1d)
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.next() >> 16) as usize % bound
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Often runs of zeros or ones, since carries and comparisons turn on those.
    fn word(&mut self) -> u64 {
        (0..4).fold(0, |word, _| {
            let any = self.next() >> 48;
            word << 16 | self.pick(&[0, 0, 0xffff, 0x8000, any % 40, any, any, any])
        })
    }
}
