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

    regions: Vec<Reg<Core, Maybe<Region>>>,
    contents: Ram<Core, Frames, ENTRY_BITS>,
    oldest: Reg<Core, Bits<ENTRY_BITS>>,
}

impl Entries {
    pub fn new(entries: usize) -> Self {
        Self {
            regions: repeat(entries, Reg::default),
            contents: Ram::new(entries),
            ..Self::default()
        }
    }
}

impl Logic for Entries {
    #[hdl_gen]
    fn update(&mut self) {
        let (region, enter, victim) = (self.region.val(), self.enter.val(), self.oldest.q());
        let mut found: Maybe<Bits<ENTRY_BITS>> = Maybe::default();
        for (i, tag) in self.regions.iter_mut().enumerate() {
            if tag.q().is(region) {
                found = Maybe::new(true, i.to_bits());
            }
            if self.invalidate.val() {
                tag.d.next.valid = false;
            } else if enter.valid && victim == i as u64 {
                tag.set(Maybe::new(true, region));
            }
        }
        self.present.next = found.valid;
        self.contents.read(self.read.val(), found.data);
        self.frames.next = self.contents.data();

        self.contents.write(enter.valid, victim, enter.data);
        if enter.valid {
            self.oldest.set((victim + 1) & (self.regions.len() as u64 - 1));
        }
    }
}
