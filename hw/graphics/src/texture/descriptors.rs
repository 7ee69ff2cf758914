//! The descriptor cache.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Sector, SectorAddress};

use super::records::{Descriptor, Fill, Miss, Ticket};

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

    ticket: Constant<Ticket>,
    arrives: Signal<Local, bool>,
    /// What an entry takes over when all move down by one.
    newer: Signal<Local, Entry>,
    fields: Cast<Sector, Descriptor>,
    /// The newest first.
    entries: Vec<Reg<Core, Entry>>,
    asked: Reg<Core, bool>,
}

impl DescriptorCache {
    /// An empty cache.
    pub fn new() -> Self {
        Self {
            ticket: Constant::new(Ticket { descriptor: true, ..Ticket::default() }),
            entries: repeat(ENTRIES, Reg::default),
            ..Self::default()
        }
    }
}

impl Logic for DescriptorCache {
    #[hdl_gen]
    fn update(&mut self) {
        self.arrives.next = self.fill.val().valid && self.fill.val().data.ticket.descriptor;
        self.fields.from.next = self.fill.val().data.data;
        self.newer.next.valid = true;
        self.newer.next.address = self.wanted.val().data;
        self.newer.next.descriptor = self.fields.to.val();

        self.found.next.valid = false;
        self.found.next.data = (self.entries[0].q.val()).descriptor;
        for i in 0..self.entries.len() {
            if (self.entries[i].q.val()).valid
                && (self.entries[i].q.val()).address == self.wanted.val().data
            {
                self.found.next.valid = self.wanted.val().valid;
                self.found.next.data = (self.entries[i].q.val()).descriptor;
            }
            if !self.arrives.val() {
                self.newer.next = self.entries[i].q.val();
            }
            self.newer.next.valid = self.newer.val().valid && !self.invalidate.val();
            self.entries[i].d.next = self.newer.val();
            self.newer.next = self.entries[i].q.val();
        }

        self.misses.valid.next =
            self.wanted.val().valid && !self.found.val().valid && !self.asked.q.val();
        self.misses.data.next.address = self.wanted.val().data;
        self.misses.data.next.ticket = self.ticket.val();
        // The merge is ready only for what is valid.
        self.asked.d.next = (self.asked.q.val() || self.misses.ready.val()) && !self.arrives.val();
    }
}
