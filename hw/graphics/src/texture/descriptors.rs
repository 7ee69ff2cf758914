//! The descriptor cache.

use tesla_hdl::prelude::*;
use tesla_memory::link::SectorAddress;

use super::records::{Descriptor, Fill, Miss, MissTag};

const ENTRIES: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Entry {
    valid: bool,
    address: SectorAddress,
    descriptor: Descriptor,
}

/// The four descriptors that were read last. A hit answers in the same clock; a miss holds up every
/// fetch behind it.
#[derive(LogicBlock, Part)]
pub struct DescriptorCache {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Empties the cache.
    pub invalidate: Signal<In, bool>,
    /// The descriptor wanted. It holds still until it is found.
    pub wanted: Signal<In, Maybe<SectorAddress>>,
    /// That descriptor, once it is here.
    pub found: Signal<Out, Maybe<Descriptor>>,
    /// Reads of memory.
    pub misses: Sender<Miss>,
    /// The answers to all the unit's reads.
    pub fill: Signal<In, Maybe<Fill>>,

    /// The newest first.
    entries: [Reg<Core, Entry>; ENTRIES],
    asked: Reg<Core, bool>,
}

impl Logic for DescriptorCache {
    #[hdl_gen]
    fn update(&mut self) {
        let (wanted, fill) = (self.wanted.val(), self.fill.val());
        let arrives = fill.valid && fill.data.tag.descriptor;

        let mut found = Maybe::new(false, self.entries[0].q().descriptor);
        /// What an entry takes over when all move down by one.
        let mut newer =
            Entry { valid: true, address: wanted.data, descriptor: fill.data.data.cast() };
        for entry in &mut self.entries {
            let held = entry.q();
            if held.valid && held.address == wanted.data {
                found = Maybe::new(wanted.valid, held.descriptor);
            }
            let next = if arrives { newer } else { held };
            entry.set(Entry { valid: next.valid && !self.invalidate.val(), ..next });
            newer = held;
        }
        self.found.next = found;

        let tag = MissTag { descriptor: true, ..MissTag::default() };
        let asks = wanted.valid && !found.valid && !self.asked.q();
        self.misses.offer(asks, Miss { address: wanted.data, tag });
        // The merge is ready only for what is valid.
        self.asked.set((self.asked.q() || self.misses.ready.val()) && !arrives);
    }
}
