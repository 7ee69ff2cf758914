//! What an access costs. Without `warp_coalescing`, each half of a warp is served on its own.

use std::hint::black_box;

use tesla_isa::{Op, WARP_SIZE};

use super::lanes::{self, Aligned, HALF, Lanes, mask_where, select, union};
use super::program::Program;

/// The lanes of `mask` in each part of the warp that has any, with the lowest of them.
#[inline(always)]
fn subwarps(mut mask: u32, whole: bool) -> impl Iterator<Item = (u32, usize)> {
    std::iter::from_fn(move || {
        let first = lanes::of(mask).next()?;
        let part = if whole || first >= HALF { mask } else { mask & 0xffff };
        mask ^= part;
        Some((part, first))
    })
}

/// The memory transactions of a load or a store, by one of the three published rules.
///
/// Compute capability 2.0 has one for each line of 128 bytes that the warp touches. 1.2 has one for
/// each segment that a half-warp touches, which has 32 bytes for bytes, 64 for halves, and otherwise 128.
#[inline(always)]
pub fn transactions(addresses: &Lanes, mask: u32, bytes: u32, program: &Program) -> u32 {
    let whole = program.warp_coalescing;
    if !whole && !program.segment_coalescing {
        return in_order(addresses, mask, bytes);
    }
    let size = if whole { 128 } else { 32 * bytes.min(4) };
    let segments = Aligned(lanes::each!(|lane| addresses[lane] & !(size - 1)));
    let mut count = 0;
    for (part, _) in subwarps(mask, whole) {
        for _ in alike(&black_box(&segments).0, part) {
            count += 1;
        }
    }
    count
}

/// The lanes of `mask`, in groups that have the same key.
#[inline(always)]
pub fn alike(keys: &Lanes, mask: u32) -> impl Iterator<Item = u32> {
    struct Groups<'a>(&'a Lanes, u32);

    impl Iterator for Groups<'_> {
        type Item = u32;

        #[inline(always)]
        fn next(&mut self) -> Option<u32> {
            let Self(keys, left) = self;
            let key = keys[lanes::of(*left).next()?];
            let group = *left & mask_where!(|lane| keys[lane] == key);
            *left ^= group;
            Some(group)
        }
    }
    Groups(keys, mask)
}

/// The requests of a texture fetch: one for each descriptor in each quarter of the warp.
pub fn texture_requests(descriptors: &Lanes, mask: u32) -> u32 {
    (0..4).map(|quarter| alike(descriptors, mask & 0xff << (8 * quarter)).count() as u32).sum()
}

/// The memory transactions of an atomic. Each stays within a sector, or half of one if it compares,
/// and changes no word twice: so a sector takes as many as its most wanted word has threads.
#[inline(always)]
pub fn atomic_transactions(addresses: &Lanes, mask: u32, compares: bool, program: &Program) -> u32 {
    let reach = if compares { 16 } else { 32 };
    let places = lanes::each!(|lane| addresses[lane] / reach);
    let mut count = 0;
    for (part, _) in subwarps(mask, program.warp_coalescing) {
        for group in alike(&places, part) {
            let mut most = 0;
            for threads in alike(addresses, group) {
                most = most.max(threads.count_ones());
            }
            count += most;
        }
    }
    count
}

/// Compute capability 1.0: a half-warp coalesces if thread k uses item k of an aligned segment.
/// Otherwise each thread has a transaction of its own.
#[inline(always)]
fn in_order(addresses: &Lanes, mask: u32, bytes: u32) -> u32 {
    let numbers = lanes::numbers();
    let segments =
        Aligned(lanes::each!(|l| addresses[l].wrapping_sub(bytes * (numbers[l] % HALF as u32))));
    let segments = &black_box(&segments).0;
    let mut count = 0;
    for (half, first) in subwarps(mask, false) {
        let segment_bytes = HALF as u32 * bytes;
        let coalesced = bytes >= 4
            && segments[first] & (segment_bytes - 1) == 0
            && mask_where!(|lane| segments[lane] != segments[first]) & half == 0;
        // Sixteen 16-byte items are two transactions, but one with no thread is not sent.
        let quarters = half.to_le_bytes().into_iter().filter(|&quarter| quarter != 0).count();
        count += match (coalesced, bytes) {
            (false, _) => half.count_ones(),
            (true, 16) => quarters as u32,
            (true, _) => 1,
        };
    }
    count
}

/// Passes over shared memory after each subwarp's first.
///
/// A pass serves the lowest waiting thread of every bank. A whole warp's load or store also serves
/// all others on those words, and a half-warp's load all others on the first thread's.
#[inline(always)]
pub fn bank_replays(addresses: &Lanes, mask: u32, op: Op, program: &Program) -> u32 {
    let (words, whole) =
        (Aligned(lanes::each!(|lane| addresses[lane] / 4)), program.warp_coalescing);
    let words = &black_box(&words).0;
    let (banks, shares) = (program.shared_banks, if whole { op != Op::Atom } else { op == Op::Ld });
    let mut replays = 0;
    for (part, first) in subwarps(mask, whole) {
        // Two usual cases need one pass: all share the words of one row of the banks, or all that
        // do not share the first thread's word have banks to themselves.
        let reach = if whole { banks } else { 1 };
        let near = mask_where!(|lane| words[lane].wrapping_sub(words[first]) < reach);
        if shares && part & !near == 0 {
            continue;
        }
        let same = if shares { mask_where!(|lane| words[lane] == words[first]) } else { 0 };
        let apart = part & !same | 1 << first;
        let bank_bits = lanes::each!(|lane| 1 << ((words[lane] & (banks - 1)) % WARP_SIZE as u32));
        let busy = union(&select(apart, &bank_bits, &[0; _]));
        if busy.count_ones() != apart.count_ones() {
            replays += passes(words, part, banks, shares, whole) - 1;
        }
    }
    replays
}

/// The passes for the `waiting` lanes of one subwarp.
fn passes(words: &Lanes, mut waiting: u32, banks: u32, shares: bool, whole: bool) -> u32 {
    let mut passes = 0;
    while let Some(first) = lanes::of(waiting).next() {
        let (mut busy, mut served, mut left) = (0_u32, [0; WARP_SIZE], 0);
        for lane in lanes::of(waiting) {
            let word = words[lane];
            let bank = (word & (banks - 1)) as usize % WARP_SIZE;
            if busy >> bank & 1 == 0 {
                (busy, served[bank]) = (busy | 1 << bank, word);
            } else {
                let is_served = shares && (whole || word == words[first]) && word == served[bank];
                left |= u32::from(!is_served) << lane;
            }
        }
        (waiting, passes) = (left, passes + 1);
    }
    passes
}

/// The replays of a wide access on a unit of 32 lanes. It goes in phases, each of as many threads as
/// want 128 bytes, and only those of one phase conflict.
#[inline(always)]
pub fn phase_replays(addresses: &Lanes, mask: u32, bytes: u32, program: &Program) -> u32 {
    let threads = 128 / bytes;
    let phase = |first| mask & u32::MAX >> (32 - threads) << first;
    let mut replays = 0;
    for first in (0..32).step_by(threads as usize) {
        replays += bank_replays(addresses, phase(first), Op::Ld, program);
    }
    replays
}
