//! A cache's data.

use tesla_hdl::prelude::*;

use super::{CachePlan, LINE_BITS, StoreAddress};
use crate::link::{Response, SECTOR_BYTES, Sector, Tag};
use crate::packet::Packet;

/// A read whose sectors have a place in the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct StoreRead {
    /// Whom to answer.
    pub reader: Packet<Tag>,
    /// The first sector's address: a multiple of their number.
    pub first: StoreAddress,
    /// The number of sectors less one.
    pub extra_sectors: Bits<2>,
}

/// What goes out with a sector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Label {
    reader: Packet<Tag>,
    sector: Bits<2>,
    last: bool,
}

#[hdl_fn]
fn labelled(label: Label, data: Sector) -> Packet<Response> {
    let Label { reader, sector, last } = label;
    reader.carrying(Response { write: false, tag: reader.message, sector, last, data })
}

/// Holds a cache's sectors, and answers reads from them. One that has waited goes before a hit.
///
/// Core domain. Latency 1; one sector a clock in, and one out. A read is taken with its last sector.
#[derive(LogicBlock, Part)]
pub(super) struct Store {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Where to write in this clock.
    pub write: Signal<In, Maybe<StoreAddress>>,
    /// What to write.
    pub sector: Signal<In, Sector>,
    /// Reads that hit.
    pub hits: Receiver<StoreRead>,
    /// Reads whose line has come.
    pub waiters: Receiver<StoreRead>,
    /// The answers to both.
    pub responses: Sender<Packet<Response>>,

    sectors: Ram<Core, Sector, LINE_BITS>,
    label: Stage<Core, Label>,
    /// The sectors of the present read that have gone.
    done: Reg<Core, Bits<2>>,
    /// They were a waiter's.
    served_waiter: Reg<Core, bool>,
}

impl Store {
    pub fn new(plan: &CachePlan) -> Self {
        Self { sectors: Ram::new(plan.bytes / SECTOR_BYTES), ..Self::default() }
    }
}

impl Logic for Store {
    #[hdl_gen]
    fn update(&mut self) {
        self.sectors.write(self.write.val().valid, self.write.val().data, self.sector.val());

        let sector = self.done.q();
        let serves_waiter =
            if sector.any() { self.served_waiter.q() } else { self.waiters.valid.val() };
        self.served_waiter.set(serves_waiter);
        let StoreRead { reader, first, extra_sectors } =
            if serves_waiter { self.waiters.data.val() } else { self.hits.data.val() };
        let last = sector == extra_sectors;

        let is_wanted = self.hits.valid.val() || self.waiters.valid.val();
        self.label.push.offer(is_wanted, Label { reader, sector, last });
        let reads = self.label.push.fire();
        self.sectors.read(reads, first | sector.resize::<LINE_BITS>());
        if reads {
            self.done.set((sector + 1) & extra_sectors);
        }
        self.hits.accept(reads && last && !serves_waiter);
        self.waiters.accept(reads && last && serves_waiter);

        let response = labelled(self.label.pop.data.val(), self.sectors.data());
        self.responses.offer(self.label.pop.valid.val(), response);
        self.label.pop.accept(self.responses.ready.val());
    }
}
