//! What a TLB holds.

use tesla_hdl::prelude::*;

use super::{Frames, Region};

const ENTRY_BITS: usize = 6;

/// A fully associative map from regions to their frames, which replaces its oldest entry.
///
/// Core domain. `present` answers in the same clock, `frames` from the clock after a read.
#[derive(LogicBlock, Part)]
pub(super) struct Entries {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Forget every entry.
    pub invalidate: Signal<In, bool>,
    /// The region to look up.
    pub region: Signal<In, Region>,
    /// An entry has it.
    pub present: Signal<Out, bool>,
    /// Read that entry.
    pub read: Signal<In, bool>,
    /// The entry last read.
    pub frames: Signal<Out, Frames>,
    /// The frames of that region, for a new entry.
    pub enter: Signal<In, Maybe<Frames>>,

    last: Constant<Bits<ENTRY_BITS>>,
    tag: Signal<Local, Maybe<Region>>,
    found: Signal<Local, Bits<ENTRY_BITS>>,
    regions: Vec<Reg<Core, Maybe<Region>>>,
    contents: Ram<Core, Frames, ENTRY_BITS>,
    oldest: Reg<Core, Bits<ENTRY_BITS>>,
}

impl Entries {
    pub fn new(entries: usize) -> Self {
        Self {
            last: constant(entries - 1),
            regions: repeat(entries, Reg::default),
            contents: Ram::new(entries),
            ..Self::default()
        }
    }
}

impl Logic for Entries {
    #[hdl_gen]
    fn update(&mut self) {
        self.present.next = false;
        self.found.next = 0.into();
        for i in 0..self.regions.len() {
            self.tag.next = self.regions[i].q.val();
            if self.tag.val().valid && self.tag.val().data == self.region.val() {
                self.present.next = true;
                self.found.next = i.to_bits::<ENTRY_BITS>();
            }
            if self.invalidate.val() {
                self.tag.next.valid = false;
            } else if self.enter.val().valid && self.oldest.q.val() == i.to_bits::<ENTRY_BITS>() {
                self.tag.next.valid = true;
                self.tag.next.data = self.region.val();
            }
            self.regions[i].d.next = self.tag.val();
        }
        self.contents.read.next = self.read.val();
        self.contents.read_address.next = self.found.val();
        self.frames.next = self.contents.read_data.val();

        self.contents.write.next = self.enter.val().valid;
        self.contents.write_address.next = self.oldest.q.val();
        self.contents.write_data.next = self.enter.val().data;
        if self.enter.val().valid {
            self.oldest.d.next = (self.oldest.q.val() + 1) & self.last.val();
        }
    }
}
