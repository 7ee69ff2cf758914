//! A cache's data.

use tesla_hdl::prelude::*;

use super::{CachePlan, LINE_BITS, Place};
use crate::link::{Response, SECTOR_BYTES, Sector, Tag};
use crate::packet::Packet;

/// A read whose sectors have a place in the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Job {
    /// Whom to answer.
    pub reader: Packet<Tag>,
    /// The first sector's place: a multiple of their number.
    pub place: Place,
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

/// Holds a cache's sectors, and answers reads from them. One that has waited goes before a hit.
///
/// Core domain. Latency 1; one sector a clock in, and one out. A read is taken with its last sector.
#[derive(LogicBlock, Part)]
pub(super) struct Store {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Where to write in this clock.
    pub write: Signal<In, Maybe<Place>>,
    /// What to write.
    pub sector: Signal<In, Sector>,
    /// Reads that hit.
    pub hits: Receiver<Job>,
    /// Reads whose line has come.
    pub waiters: Receiver<Job>,
    /// The answers to both.
    pub responses: Sender<Packet<Response>>,

    serves_waiter: Signal<Local, bool>,
    job: Signal<Local, Job>,
    last: Signal<Local, bool>,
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
        self.sectors.write.next = self.write.val().valid;
        self.sectors.write_address.next = self.write.val().data;
        self.sectors.write_data.next = self.sector.val();

        self.serves_waiter.next = self.waiters.valid.val();
        if self.done.q.val().any() {
            self.serves_waiter.next = self.served_waiter.q.val();
        }
        self.served_waiter.d.next = self.serves_waiter.val();
        self.job.next = self.hits.data.val();
        if self.serves_waiter.val() {
            self.job.next = self.waiters.data.val();
        }
        self.last.next = self.done.q.val() == self.job.val().extra_sectors;

        self.label.push.valid.next = self.hits.valid.val() || self.waiters.valid.val();
        self.label.push.data.next.reader = self.job.val().reader;
        self.label.push.data.next.sector = self.done.q.val();
        self.label.push.data.next.last = self.last.val();
        self.sectors.read.next = self.label.push.valid.val() && self.label.push.ready.val();
        self.sectors.read_address.next =
            self.job.val().place | self.done.q.val().get_bits::<LINE_BITS>(0);
        if self.sectors.read.val() {
            self.done.d.next = (self.done.q.val() + 1) & self.job.val().extra_sectors;
        }
        self.hits.ready.next =
            self.sectors.read.val() && self.last.val() && !self.serves_waiter.val();
        self.waiters.ready.next =
            self.sectors.read.val() && self.last.val() && self.serves_waiter.val();

        self.responses.valid.next = self.label.pop.valid.val();
        self.responses.data.next.sm = self.label.pop.data.val().reader.sm;
        self.responses.data.next.client = self.label.pop.data.val().reader.client;
        self.responses.data.next.message.write = false;
        self.responses.data.next.message.tag = self.label.pop.data.val().reader.message;
        self.responses.data.next.message.sector = self.label.pop.data.val().sector;
        self.responses.data.next.message.last = self.label.pop.data.val().last;
        self.responses.data.next.message.data = self.sectors.read_data.val();
        self.label.pop.ready.next = self.responses.ready.val();
    }
}
