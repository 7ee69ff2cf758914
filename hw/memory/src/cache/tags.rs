//! Which lines a cache holds.

use tesla_hdl::prelude::*;

use super::{CachePlan, LINE_BITS, Line};
use crate::link::SectorAddress;

const SET_BITS: usize = 8;
const WAY_BITS: usize = 4;

/// The tags of a set-associative cache, in a RAM for each way. It replaces a set's oldest line.
///
/// Core domain; one lookup a clock, answered from the next clock until the next lookup. After a
/// reset or `invalidate` it clears one set a clock.
#[derive(LogicBlock, Part)]
pub(super) struct Tags {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Forget every line.
    pub invalidate: Signal<In, bool>,
    /// A lookup can be made in this clock.
    pub ready: Signal<Out, bool>,
    /// A sector to look up.
    pub lookup: Signal<In, Maybe<SectorAddress>>,
    /// The sector last looked up.
    pub sector: Signal<In, SectorAddress>,
    /// A line has it.
    pub present: Signal<Out, bool>,
    /// That line, or else the one to replace.
    pub line: Signal<Out, Line>,
    /// Give the line to that sector.
    pub replace: Signal<In, bool>,

    /// The sectors in a line.
    sectors: usize,
    sets: usize,
    ways: Vec<Ram<Core, Maybe<SectorAddress>, SET_BITS>>,
    /// For each set, the way to replace next.
    oldest: Ram<Core, Bits<WAY_BITS>, SET_BITS>,
    /// The set to clear, counting down.
    clearing: Reg<Core, Maybe<Bits<SET_BITS>>>,
}

impl Tags {
    pub fn new(plan: &CachePlan) -> Self {
        let sets = plan.sets();
        Self {
            sectors: plan.sectors(),
            sets,
            ways: repeat(plan.ways, || Ram::new(sets)),
            oldest: Ram::new(sets),
            clearing: Reg::reset_to(Maybe::new(true, (sets - 1).to_bits())),
            ..Self::default()
        }
    }

    #[hdl_fn]
    fn set_of(&self, sector: SectorAddress) -> Bits<SET_BITS> {
        sector.get_bits::<SET_BITS>(self.sectors.ilog2() as usize) & (self.sets as u64 - 1)
    }
}

impl Logic for Tags {
    #[hdl_gen]
    fn update(&mut self) {
        let (lookup, replace) = (self.lookup.val(), self.replace.val());
        let Maybe { valid: clears, data: cleared_set } = self.clearing.q();
        // A lookup beside a replacement would read the old tag.
        self.ready.next = !clears && !replace;
        assert!(!lookup.valid || self.ready.val(), "a lookup is made only if the tags are ready");

        let set = self.set_of(self.sector.val());
        let tag =
            Maybe::new(!clears, self.sector.val() >> (self.sectors * self.sets).ilog2() as u64);
        let victim = self.oldest.data();
        let mut way = victim;
        for (w, ram) in self.ways.iter().enumerate() {
            if ram.data() == tag {
                way = w.to_bits();
            }
        }
        self.present.next = self.ways.iter().any(|ram| ram.data() == tag);
        self.line.next = (set.resize::<LINE_BITS>() << self.ways.len().ilog2() as u64)
            | way.resize::<LINE_BITS>();

        let read_set = self.set_of(lookup.data);
        let written_set = if clears { cleared_set } else { set };
        let next_victim =
            if clears { 0.into() } else { (victim + 1) & (self.ways.len() as u64 - 1) };
        self.oldest.read(lookup.valid, read_set);
        self.oldest.write(clears || replace, written_set, next_victim);
        for (w, ram) in self.ways.iter_mut().enumerate() {
            ram.read(lookup.valid, read_set);
            ram.write(clears || (replace && victim == w as u64), written_set, tag);
        }
        if self.invalidate.val() {
            self.clearing.set(Maybe::new(true, (self.sets - 1).to_bits()));
        } else if clears {
            self.clearing.set(Maybe::new(cleared_set.any(), cleared_set - 1));
        }
    }
}
