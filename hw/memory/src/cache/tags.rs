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

    line_shift: Constant<Bits<2>>,
    tag_shift: Constant<Bits<4>>,
    way_shift: Constant<Bits<3>>,
    last_set: Constant<Bits<SET_BITS>>,
    last_way: Constant<Bits<WAY_BITS>>,
    read_set: Signal<Local, Bits<SET_BITS>>,
    set: Signal<Local, Bits<SET_BITS>>,
    way: Signal<Local, Bits<WAY_BITS>>,
    tag: Signal<Local, Maybe<SectorAddress>>,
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
            line_shift: constant(plan.sectors().ilog2() as usize),
            tag_shift: constant((plan.sectors() * sets).ilog2() as usize),
            way_shift: constant(plan.ways.ilog2() as usize),
            last_set: constant(sets - 1),
            last_way: constant(plan.ways - 1),
            ways: repeat(plan.ways, || Ram::new(sets)),
            oldest: Ram::new(sets),
            clearing: Reg::reset_to(Maybe { valid: true, data: (sets - 1).to_bits() }),
            ..Self::default()
        }
    }
}

impl Logic for Tags {
    #[hdl_gen]
    fn update(&mut self) {
        // A lookup beside a replacement would read the old tag.
        self.ready.next = !self.clearing.q.val().valid && !self.replace.val();
        self.read_set.next =
            bit_cast::<SET_BITS, 27>(self.lookup.val().data >> self.line_shift.val())
                & self.last_set.val();
        self.set.next = bit_cast::<SET_BITS, 27>(self.sector.val() >> self.line_shift.val())
            & self.last_set.val();
        self.tag.next.valid = !self.clearing.q.val().valid;
        self.tag.next.data = self.sector.val() >> self.tag_shift.val();

        self.present.next = false;
        self.way.next = self.oldest.read_data.val();
        for w in 0..self.ways.len() {
            if self.ways[w].read_data.val() == self.tag.val() {
                self.present.next = true;
                self.way.next = w.to_bits::<WAY_BITS>();
            }
        }
        self.line.next = (self.set.val().get_bits::<LINE_BITS>(0) << self.way_shift.val())
            | self.way.val().get_bits::<LINE_BITS>(0);

        self.oldest.read.next = self.lookup.val().valid;
        self.oldest.read_address.next = self.read_set.val();
        self.oldest.write.next = self.replace.val() || self.clearing.q.val().valid;
        self.oldest.write_data.next = (self.oldest.read_data.val() + 1) & self.last_way.val();
        if self.clearing.q.val().valid {
            self.set.next = self.clearing.q.val().data;
            self.oldest.write_data.next = 0.into();
            self.clearing.d.next.valid = self.clearing.q.val().data.any();
            self.clearing.d.next.data = self.clearing.q.val().data - 1;
        }
        self.oldest.write_address.next = self.set.val();
        for w in 0..self.ways.len() {
            self.ways[w].read.next = self.lookup.val().valid;
            self.ways[w].read_address.next = self.read_set.val();
            self.ways[w].write.next = self.clearing.q.val().valid
                || (self.replace.val() && self.oldest.read_data.val() == w.to_bits::<WAY_BITS>());
            self.ways[w].write_address.next = self.set.val();
            self.ways[w].write_data.next = self.tag.val();
        }
        if self.invalidate.val() {
            self.clearing.d.next.valid = true;
            self.clearing.d.next.data = self.last_set.val();
        }
    }
}
