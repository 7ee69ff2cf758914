//! The accesses of a warp on the model. Words are at multiples of four.

use super::{Memory, split};
use crate::lanes::{Lanes, mask_where};

impl Memory {
    /// The lanes at whose addresses the running kernel may store, if the chip lets it.
    #[inline(always)]
    pub(crate) fn writable_lanes(&self, addresses: &Lanes) -> u32 {
        let Some(ranges) = &self.writable else { return u32::MAX };
        let mut lanes = 0;
        for range in ranges {
            let length = range.end.saturating_sub(range.start);
            lanes |= mask_where!(|lane| addresses[lane].wrapping_sub(range.start) < length);
        }
        lanes
    }

    /// The bytes of so many words, if they lie in one page that has been written.
    #[inline(always)]
    fn row(&self, address: u32, words: usize) -> Option<&[[u8; 4]]> {
        let (page, at) = split(address);
        self.pages[page].bytes()?.as_chunks().0.get(at / 4..at / 4 + words)
    }

    #[inline(always)]
    pub(crate) fn load_words(&self, address: u32, words: &mut [u32]) {
        let row = self.row(address, words.len());
        match row {
            Some(row) => {
                words.iter_mut().zip(row).for_each(|(it, own)| *it = u32::from_le_bytes(*own))
            }
            None => {
                words.iter_mut().zip(from(address)).for_each(|(it, at)| *it = self.load_word(at))
            }
        }
    }

    /// Whether a load would find these words.
    #[inline(always)]
    pub(crate) fn holds(&self, address: u32, words: &[u32]) -> bool {
        match self.row(address, words.len()) {
            Some(row) => {
                words.iter().zip(row).fold(0, |all, (it, own)| all | it ^ u32::from_le_bytes(*own))
                    == 0
            }
            None => words.iter().zip(from(address)).all(|(&it, at)| it == self.load_word(at)),
        }
    }

    #[inline(always)]
    pub(crate) fn store_words(&mut self, address: u32, words: &[u32]) {
        let (page, at) = split(address);
        match self.pages[page].bytes_mut().as_chunks_mut().0.get_mut(at / 4..at / 4 + words.len()) {
            Some(row) => row.iter_mut().zip(words).for_each(|(own, it)| *own = it.to_le_bytes()),
            None => words.iter().zip(from(address)).for_each(|(&it, at)| self.store_word(at, it)),
        }
    }

    /// Stores the low byte or half of `word`, and no other: a host thread may be writing the rest.
    #[inline(always)]
    pub(crate) fn store_part(&mut self, address: u32, bytes: u32, word: u32) {
        let (page, at) = split(address);
        match (self.pages[page].bytes_mut(), bytes) {
            (page, 1) => page[at] = word as u8,
            (page, _) => page.as_chunks_mut().0[at / 2] = (word as u16).to_le_bytes(),
        }
    }

    /// One word, or two.
    pub(crate) fn load_wide(&self, address: u32, words: u32) -> u64 {
        (0..words).map(|word| u64::from(self.load_word(address + 4 * word)) << (32 * word)).sum()
    }

    pub(crate) fn store_wide(&mut self, address: u32, words: u32, value: u64) {
        (0..words).for_each(|it| self.store_word(address + 4 * it, (value >> (32 * it)) as u32));
    }
}

/// The addresses of the words from this one up.
fn from(address: u32) -> impl Iterator<Item = u32> {
    (0..).map(move |word: u32| address.wrapping_add(4 * word))
}
