//! A bit for each byte of a memory.

use std::ops::Range;

/// All are clear at first. The host's pages of a large one cost nothing until a bit in them is set.
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    /// A range of up to so many bytes is quicker to test as a whole than in a warp's pieces.
    pub const NEAR: u32 = 512;

    pub fn new(bytes: u64) -> Self {
        Self(vec![0; bytes.div_ceil(64) as usize])
    }

    /// The bits of at most 16 bytes, which are aligned to their size.
    #[inline(always)]
    pub fn get(&self, address: u32, bytes: u32) -> u32 {
        (self.0[address as usize / 64] >> (address % 64)) as u32 & ((1 << bytes) - 1)
    }

    /// Sets the same.
    #[inline(always)]
    pub fn set_aligned(&mut self, address: u32, bytes: u32) {
        self.0[address as usize / 64] |= ((1 << bytes) - 1) << (address % 64);
    }

    #[inline(always)]
    pub fn has_all(&self, address: u32, bytes: u32) -> bool {
        self.words(address, bytes).all(|(word, mask)| self.0[word] & mask == mask)
    }

    pub fn set(&mut self, address: u32, bytes: u32) {
        self.words(address, bytes).for_each(|(word, mask)| self.0[word] |= mask);
    }

    pub fn clear(&mut self, address: u32, bytes: u32) {
        for (word, mask) in self.words(address, bytes) {
            if self.0[word] & mask != 0 {
                self.0[word] &= !mask;
            }
        }
    }

    /// The runs of clear bits in a range, counted from its start.
    pub fn gaps(&self, address: u32, bytes: u32) -> Vec<Range<u32>> {
        let mut gaps: Vec<Range<u32>> = Vec::new();
        for (word, mask) in self.words(address, bytes) {
            let mut clear = !self.0[word] & mask;
            while clear != 0 {
                let first = clear.trailing_zeros();
                let length = (clear >> first).trailing_ones();
                clear &= u64::MAX.unbounded_shl(first + length);
                let start = word as u32 * 64 + first - address;
                match gaps.last_mut() {
                    Some(last) if last.end == start => last.end += length,
                    _ => gaps.push(start..start + length),
                }
            }
        }
        gaps
    }

    /// Each word that has bits of a range, and those bits.
    fn words(&self, address: u32, bytes: u32) -> impl Iterator<Item = (usize, u64)> + use<> {
        let start = u64::from(address);
        let end = (start + u64::from(bytes)).min(64 * self.0.len() as u64);
        (start / 64..end.div_ceil(64)).map(move |word| {
            let from =
                |bound: u64| u64::MAX.unbounded_shl(bound.saturating_sub(64 * word).min(64) as u32);
            (word as usize, from(start) & !from(end))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_may_start_and_end_anywhere() {
        let mut bits = Bits::new(512);
        bits.set(3, 300);
        bits.clear(60, 70);
        bits.set_aligned(496, 16);
        assert_eq!(bits.gaps(1, 511), [0..2, 59..129, 302..495]);
        assert_eq!([0, 56, 128].map(|at| bits.get(at, 8)), [0xf8, 0x0f, 0xfc]);
    }
}
