//! What an access costs. Without `warp_coalescing`, each half of a warp is served on its own.

use tesla_isa::{Op, WARP_SIZE};

use super::lanes::{self, Lanes, mask_where};
use super::program::Program;

const HALF: usize = WARP_SIZE / 2;

/// The lanes of `mask` in each part of the warp that has any, with the lowest of them.
fn subwarps(mask: u32, whole: bool) -> impl Iterator<Item = (u32, usize)> {
    let first = if whole { mask } else { mask & 0xffff };
    [first, mask ^ first].into_iter().filter_map(|part| Some((part, lanes::of(part).next()?)))
}

/// The memory transactions of a load or a store, by one of the three published rules.
///
/// Compute capability 2.0 has one for each line of 128 bytes that the warp touches. 1.2 has one for
/// each segment that a half-warp touches, which has 32 bytes for bytes, 64 for halves, and otherwise 128.
pub fn transactions(addresses: &Lanes, mask: u32, bytes: u32, program: &Program) -> u32 {
    let whole = program.warp_coalescing;
    if !whole && !program.segment_coalescing {
        return in_order(addresses, mask, bytes);
    }
    let size = if whole { 128 } else { 32 * bytes.min(4) };
    let segments = lanes::each(|lane| addresses[lane] & !(size - 1));
    subwarps(mask, whole).map(|(part, _)| alike(&segments, part).count() as u32).sum()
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
pub fn atomic_transactions(addresses: &Lanes, mask: u32, compares: bool, program: &Program) -> u32 {
    let reach = if compares { 16 } else { 32 };
    let places = lanes::each(|lane| addresses[lane] / reach);
    let groups = subwarps(mask, program.warp_coalescing).flat_map(|(part, _)| alike(&places, part));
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
    subwarps(mask, false).map(cost).sum()
}

/// Passes over shared memory after each subwarp's first.
///
/// A pass serves the lowest waiting thread of every bank. A whole warp's load or store also serves
/// all others on those words, and a half-warp's load all others on the first thread's.
pub fn bank_replays(addresses: &Lanes, mask: u32, op: Op, program: &Program) -> u32 {
    let (words, whole) = (lanes::each(|lane| addresses[lane] / 4), program.warp_coalescing);
    let mut replays = 0;
    for (mut waiting, mut first) in subwarps(mask, whole) {
        loop {
            let (mut busy, mut served, mut left) = (0_u32, [0; WARP_SIZE], 0);
            for lane in lanes::of(waiting) {
                let word = words[lane];
                let bank = (word & (program.shared_banks - 1)) as usize % WARP_SIZE;
                if busy >> bank & 1 == 0 {
                    (busy, served[bank]) = (busy | 1 << bank, word);
                } else {
                    let shares =
                        if whole { op != Op::Atom } else { op == Op::Ld && word == words[first] };
                    left |= u32::from(!(shares && word == served[bank])) << lane;
                }
            }
            let Some(next) = lanes::of(left).next() else { break };
            (waiting, first, replays) = (left, next, replays + 1);
        }
    }
    replays
}

/// The replays of a wide access on a unit of 32 lanes. It goes in phases, each of as many threads as
/// want 128 bytes, and only those of one phase conflict.
pub fn phase_replays(addresses: &Lanes, mask: u32, bytes: u32, program: &Program) -> u32 {
    let threads = 128 / bytes;
    let phase = |first| mask & u32::MAX >> (32 - threads) << first;
    let replays = |first| bank_replays(addresses, phase(first), Op::Ld, program);
    (0..32).step_by(threads as usize).map(replays).sum()
}
