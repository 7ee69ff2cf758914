//! Moves words between a warp's lanes and a memory.
//!
//! Mostly the threads of a half-warp use neighbouring words, or all the same one. Either is one
//! access of the host's.

use std::hint::black_box;

use crate::lanes::{self, HALF, Lanes, holds, mask_where};

/// The halves of a warp: each one's first lane, and its mask.
const HALVES: [(usize, u32); 2] = [(0, 0xffff), (HALF, 0xffff << HALF)];

/// The lanes whose address is `step` bytes for each lane after that of their half-warp's first.
#[inline(always)]
fn in_step(addresses: &Lanes, step: u32) -> u32 {
    let (numbers, firsts) = (lanes::numbers(), black_box(addresses));
    let (low, high) = (firsts[0], firsts[HALF]);
    mask_where!(|lane| {
        let first = if numbers[lane] < HALF as u32 { low } else { high };
        addresses[lane].wrapping_sub(first) == step * (numbers[lane] % HALF as u32)
    })
}

/// Loads the words at the addresses of `mask`. `read` fills some words from an address up.
#[inline(always)]
pub fn gather(
    addresses: &Lanes,
    mask: u32,
    loaded: &mut Lanes,
    mut read: impl FnMut(u32, &mut [u32]),
) {
    let in_row = mask & in_step(addresses, 4);
    let alike = if in_row == u32::MAX { 0 } else { in_step(addresses, 0) };
    for (words, (first, half)) in loaded.as_chunks_mut::<HALF>().0.iter_mut().zip(HALVES) {
        if in_row & half == half {
            read(addresses[first], words);
        } else if holds(mask, first) && mask & half & !alike == 0 {
            let mut word = [0];
            read(addresses[first], &mut word);
            *words = [word[0]; HALF];
        } else if mask & half == half {
            for (word, &address) in words.iter_mut().zip(&addresses[first..]) {
                read(address, std::slice::from_mut(word));
            }
        } else {
            for lane in lanes::of(mask & half) {
                read(addresses[lane], std::slice::from_mut(&mut words[lane % HALF]));
            }
        }
    }
}

/// Stores the words of `mask`, the highest lane last. `write` puts some from an address up.
#[inline(always)]
pub fn scatter(addresses: &Lanes, mask: u32, data: &Lanes, mut write: impl FnMut(u32, &[u32])) {
    let in_row = mask & in_step(addresses, 4);
    for (words, (first, half)) in data.as_chunks::<HALF>().0.iter().zip(HALVES) {
        if in_row & half == half {
            write(addresses[first], words);
        } else {
            for lane in lanes::of(mask & half) {
                write(addresses[lane], &[data[lane]]);
            }
        }
    }
}

/// The word `old`, with the low byte or half of `new` stored at `address`.
#[inline(always)]
pub fn with_part(old: u32, address: u32, bytes: u32, new: u32) -> u32 {
    let (shift, field) = (8 * (address % 4), u32::MAX >> (32 - 8 * bytes));
    old & !(field << shift) | (new & field) << shift
}
