//! What an access costs. Each half of a warp is served on its own.

use tesla_isa::WARP_SIZE;

use super::lanes::{self, Lanes, mask_where};

const HALF: usize = WARP_SIZE / 2;

/// The lanes of `mask` in each half-warp that has any, with the lowest of them.
fn halves(mask: u32) -> impl Iterator<Item = (u32, usize)> {
    let halves = [mask & 0xffff, mask & !0xffff].into_iter();
    halves.filter_map(|half| Some((half, lanes::of(half).next()?)))
}

/// The memory transactions of a load or a store, by one of the two published rules.
pub fn transactions(addresses: &Lanes, mask: u32, bytes: u32, by_segment: bool) -> u32 {
    if by_segment { segments(addresses, mask, bytes) } else { in_order(addresses, mask, bytes) }
}

/// Compute capability 1.2: one for each segment that a half-warp touches. A segment has 32 bytes
/// for bytes, 64 for halves, and otherwise 128.
fn segments(addresses: &Lanes, mask: u32, bytes: u32) -> u32 {
    let size = 32 * bytes.min(4);
    let segments = lanes::each(|lane| addresses[lane] & !(size - 1));
    halves(mask).map(|(half, _)| alike(&segments, half).count() as u32).sum()
}

/// The lanes of `mask`, in groups that have the same key.
pub fn alike(keys: &Lanes, mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let first = lanes::of(mask).next()?;
        let group = mask & mask_where(|lane| keys[lane] == keys[first]);
        mask ^= group;
        Some(group)
    })
}

/// The requests of a texture fetch: one for each descriptor in each quarter of the warp.
pub fn texture_requests(descriptors: &Lanes, mask: u32) -> u32 {
    (0..4).map(|quarter| alike(descriptors, mask & 0xff << (8 * quarter)).count() as u32).sum()
}

/// The memory transactions of an atomic. Each stays within a sector, or half of one if it compares,
/// and changes no word twice: so a sector takes as many as its most wanted word has threads.
pub fn atomic_transactions(addresses: &Lanes, mask: u32, compares: bool) -> u32 {
    let reach = if compares { 16 } else { 32 };
    let places = lanes::each(|lane| addresses[lane] / reach);
    let groups = halves(mask).flat_map(|(half, _)| alike(&places, half));
    groups.filter_map(|group| alike(addresses, group).map(u32::count_ones).max()).sum()
}

/// Compute capability 1.0: a half-warp coalesces if thread k uses item k of an aligned segment.
/// Otherwise each thread has a transaction of its own.
fn in_order(addresses: &Lanes, mask: u32, bytes: u32) -> u32 {
    let segments = lanes::each(|lane| addresses[lane].wrapping_sub(bytes * (lane % HALF) as u32));
    let cost = |(half, first): (u32, usize)| {
        let segment_bytes = HALF as u32 * bytes;
        let coalesced = bytes >= 4
            && segments[first] & (segment_bytes - 1) == 0
            && mask_where(|lane| segments[lane] != segments[first]) & half == 0;
        // Sixteen 16-byte items are two transactions, but one with no thread is not sent.
        let quarters = half.to_le_bytes().into_iter().filter(|&quarter| quarter != 0).count();
        match (coalesced, bytes) {
            (false, _) => half.count_ones(),
            (true, 16) => quarters as u32,
            (true, _) => 1,
        }
    };
    halves(mask).map(cost).sum()
}

/// Passes over shared memory after each half-warp's first. A pass serves the lowest waiting thread
/// of every bank, and if it is a load's, all others on the first thread's word.
pub fn bank_replays(addresses: &Lanes, mask: u32, banks: u32, storing: bool) -> u32 {
    let words = lanes::each(|lane| addresses[lane] / 4);
    let bank_bit = |lane: usize| 1u32 << (words[lane] & (banks - 1));
    let mut replays = 0;
    for (mut waiting, mut first) in halves(mask) {
        loop {
            waiting &=
                mask_where(
                    |lane| if storing { lane != first } else { words[lane] != words[first] },
                );
            let (mut busy, mut left) = (bank_bit(first), 0);
            for lane in lanes::of(waiting) {
                left |= u32::from(busy & bank_bit(lane) != 0) << lane;
                busy |= bank_bit(lane);
            }
            let Some(next) = lanes::of(left).next() else { break };
            (waiting, first, replays) = (left, next, replays + 1);
        }
    }
    replays
}
