//! The recent accesses to each word of a memory, as far as a later access could race with them.
//!
//! A word keeps two reads, two writes and two atomics: the latest, and one that is as far from it as
//! any, in another block or else another warp or lane. A thread cannot be near both.

use rustc_hash::FxHashMap;
use tesla_isa::{NO_JOIN, WARP_SIZE};

use super::order::BlockOrder;
use super::report::Site;
use crate::lanes::{self, Lanes};

/// The bytes of a memory whose history is kept together.
pub const PAGE_BYTES: u32 = 1024;

/// Two accesses conflict unless both are reads or both are atomics.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Read,
    Write,
    Atomic,
}

/// One thread's access. The default is none.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Record {
    /// The time, the pc, and whether it changed the memory.
    stamp: u64,
    pub thread: u32,
}

impl Record {
    const TIME: u32 = NO_JOIN.count_ones() + 1;

    #[inline(always)]
    pub fn new(time: u64, Site { thread, pc }: Site, changes: bool) -> Self {
        Self { stamp: time << Self::TIME | u64::from(pc << 1 | u32::from(changes)), thread }
    }

    #[inline(always)]
    pub fn time(self) -> u64 {
        self.stamp >> Self::TIME
    }

    pub fn site(self) -> Site {
        Site { thread: self.thread, pc: self.stamp as u32 >> 1 & NO_JOIN }
    }

    pub fn changes(self) -> bool {
        self.stamp & 1 == 1
    }
}

/// The later first.
pub type Pair = [Record; 2];

/// Adds an access to a pair. What was before `floor` is before everything.
#[inline(always)]
pub fn remember(pair: &mut Pair, new: Record, block: &BlockOrder, floor: u64) {
    if pair[0].time() >= floor {
        let distance = |old: Record| match old.time() >= floor {
            true => block.distance(new.thread, old.thread, old.time()),
            false => 0,
        };
        // Of equals the newer is kept, unless only the older changed the memory.
        if (distance(pair[0]), pair[0].changes()) >= (distance(pair[1]), pair[1].changes()) {
            pair[1] = pair[0];
        }
    }
    pair[0] = new;
}

pub struct Page {
    /// The logarithm of a cell's bytes. A cell is a word until a narrower access comes.
    pub shift: u32,
    /// For each class, a pair for each cell, or nothing before its first access.
    pub classes: [Vec<Pair>; 3],
}

impl Page {
    /// Makes room for accesses of this class and width.
    pub fn prepare(&mut self, class: Class, bytes: u32) {
        let shift = self.shift.min(bytes.ilog2());
        if shift < self.shift {
            let parts = 1 << (std::mem::replace(&mut self.shift, shift) - shift);
            for cells in &mut self.classes {
                *cells = cells.iter().flat_map(|&it| std::iter::repeat_n(it, parts)).collect();
            }
        }
        self.classes[class as usize].resize((PAGE_BYTES >> shift) as usize, Pair::default());
    }
}

/// Global memory's history in a launch, or that of a block's shared memory.
#[derive(Default)]
pub struct History(FxHashMap<u32, Page>);

impl History {
    pub fn page(&mut self, address: u32) -> &mut Page {
        self.0
            .entry(address / PAGE_BYTES)
            .or_insert_with(|| Page { shift: 2, classes: Default::default() })
    }

    /// Looks at the pairs that scattered lanes are about to use, so that the host's cache misses overlap.
    pub fn prefetch(&self, addresses: &Lanes, mask: u32, class: Class) {
        let pages: [_; WARP_SIZE] =
            std::array::from_fn(|lane| self.0.get(&(addresses[lane] / PAGE_BYTES)));
        let pair = |lane: usize| {
            let Page { shift, classes } = pages[lane]?;
            classes[class as usize].get(((addresses[lane] % PAGE_BYTES) >> shift) as usize)
        };
        std::hint::black_box(
            lanes::of(mask).filter_map(pair).fold(0, |all, it| all ^ it[0].thread ^ it[1].thread),
        );
    }

    /// Forgets the accesses to a range, which has a new owner.
    pub fn forget(&mut self, address: u32, bytes: u32) {
        let end = address + bytes;
        for start in (address / PAGE_BYTES..end.div_ceil(PAGE_BYTES)).map(|it| it * PAGE_BYTES) {
            let Some(Page { shift, classes }) = self.0.get_mut(&(start / PAGE_BYTES)) else {
                continue;
            };
            let cell = |at: u32| {
                (at.clamp(start, start + PAGE_BYTES) - start).div_ceil(1 << *shift) as usize
            };
            let ranges = classes.iter_mut().filter_map(|it| it.get_mut(cell(address)..cell(end)));
            ranges.for_each(|it| it.fill(Pair::default()));
        }
    }
}
