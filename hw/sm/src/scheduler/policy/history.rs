//! What a policy can know of each warp.

use tesla_hdl::prelude::*;

use crate::types::{BlockIndex, Pc, SlotIndex};

/// What a policy knows of one warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct WarpFacts {
    /// Its block's slot.
    pub block: BlockIndex,
    /// The instruction that it last fetched. Unless it fetches ahead, that is the one that it would issue.
    pub pc: Pc,
    /// Its misses since it started, up to 255: fetches that missed in a cache, and instructions that
    /// read global or local memory, of which an SM has no cache.
    pub misses: Bits<8>,
}

/// What changes those facts in one clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct HistoryEvents {
    /// This warp starts,
    pub start: Maybe<SlotIndex>,
    /// in this block.
    pub block: BlockIndex,
    /// This warp fetches,
    pub fetch: Maybe<SlotIndex>,
    /// from here.
    pub pc: Pc,
    /// This warp's fetch missed.
    pub fetch_miss: Maybe<SlotIndex>,
    /// This warp issues an instruction that reads memory.
    pub load: Maybe<SlotIndex>,
}

/// Keeps one warp's facts in registers, since a policy looks at all warps at once.
#[derive(LogicBlock, Part)]
pub struct WarpHistory {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Which slot this is.
    pub index: Signal<In, SlotIndex>,
    /// What happens in this clock.
    pub events: Signal<In, HistoryEvents>,
    /// The facts.
    pub facts: Signal<Out, WarpFacts>,

    known: Reg<Shader, WarpFacts>,
}

impl Logic for WarpHistory {
    #[hdl_gen]
    fn update(&mut self) {
        let (events, index, known) = (self.events.val(), self.index.val(), self.known.q());
        self.facts.next = known;
        let misses = events.fetch_miss.is(index) || events.load.is(index);
        if events.fetch.is(index) {
            self.known.d.next.pc = events.pc;
        }
        if misses && !known.misses.all() {
            self.known.d.next.misses = known.misses + 1;
        }
        if events.start.is(index) {
            self.known.set(WarpFacts { block: events.block, ..WarpFacts::default() });
        }
    }
}
