//! The read-only caches between the SMs and DRAM.

mod fetcher;
mod fills;
mod level;
mod plan;
mod store;
mod tags;

use tesla_hdl::prelude::*;

pub use level::CacheLevel;
pub use plan::CachePlan;

use super::{CounterIndex, Lag, Meter};
use crate::link::{Purpose, Request, Response, SectorAddress, Tag};
use crate::packet::Packet;
use fetcher::Fetcher;
use fills::Fills;
use store::{Job, Store};
use tags::Tags;

/// The largest cache has this many bits of sectors, and so of lines.
const LINE_BITS: usize = 12;
const FILL_BITS: usize = 3;
/// A line of textures is read in up to eight pieces.
const WAITERS_PER_FILL: usize = 8;

/// A line's set times the ways, plus its way.
type Line = Bits<LINE_BITS>;
/// A line times the sectors in one, plus a sector's place there.
type Place = Bits<LINE_BITS>;
/// One of the records of [`Fills`].
type Fill = Bits<FILL_BITS>;

/// What a cache needs of a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Read {
    /// Whom to answer.
    reader: Packet<Tag>,
    /// Why they read.
    purpose: Purpose,
    /// The first sector.
    address: SectorAddress,
    /// The number of sectors less one.
    extra_sectors: Bits<2>,
}

/// A read whose line is on its way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Waiter {
    /// The read.
    job: Job,
    /// The record that follows the line.
    fill: Fill,
}

/// A set-associative, read-only cache that does not block.
///
/// A miss takes its line at once, and waits in a queue until the whole line has come, as do later
/// reads of that line. Hits pass them. Lookups stop only if that queue is full, or if a miss finds
/// no free record or a victim that reads still wait for.
///
/// Core domain. A hit takes 4 clocks plus the plan's `delay`; one sector a clock.
#[derive(LogicBlock, Part)]
struct ReadCache {
    /// The core clock.
    clock: Signal<In, Clk<Core>>,
    /// Empties the cache and clears its counters. Only while it has no read.
    invalidate: Signal<In, bool>,
    /// The reads to serve.
    reads: Receiver<Read>,
    /// Their data.
    responses: Sender<Packet<Response>>,
    /// The cache's own reads.
    fetches: Sender<Packet<Request>>,
    /// Their data.
    fetched: Signal<In, Maybe<Response>>,
    /// A counter.
    counter: Signal<In, CounterIndex>,
    /// Its value if it is one of this cache's, or else 0.
    count: Signal<Out, Word>,

    line_shift: Constant<Bits<2>>,
    /// The bits of an address that pick a sector of a line.
    within_line: Constant<SectorAddress>,
    read: Signal<Local, Read>,
    job: Signal<Local, Job>,
    misses: Signal<Local, bool>,
    waits: Signal<Local, bool>,
    lag: Lag<Read>,
    inbox: Fifo<Core, Read>,
    /// The read whose tags are being compared.
    current: Stage<Core, Read>,
    tags: Tags,
    fills: Fills,
    fetcher: Fetcher,
    waiting: Fifo<Core, Waiter>,
    store: Store,
    meter: Meter<1>,
}

impl ReadCache {
    fn new(plan: &CachePlan) -> Self {
        let fills = plan.fills.min(plan.bytes / plan.line);
        Self {
            line_shift: constant(plan.sectors().ilog2() as usize),
            within_line: constant(plan.sectors() - 1),
            lag: Lag::new(plan.delay),
            inbox: Fifo::new(2),
            tags: Tags::new(plan),
            fills: Fills::new(plan, fills),
            fetcher: Fetcher::new(plan),
            waiting: Fifo::new(WAITERS_PER_FILL * fills),
            store: Store::new(plan),
            meter: Meter::new(plan.hits),
            ..Self::default()
        }
    }
}

impl Logic for ReadCache {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.reads, &mut self.lag.push);
        connect(&mut self.lag.pop, &mut self.inbox.push);
        self.current.push.valid.next = self.inbox.pop.valid.val() && self.tags.ready.val();
        self.current.push.data.next = self.inbox.pop.data.val();
        self.inbox.pop.ready.next = self.current.push.ready.val() && self.tags.ready.val();
        self.tags.invalidate.next = self.invalidate.val();
        self.tags.lookup.next.valid = self.inbox.pop.valid.val() && self.inbox.pop.ready.val();
        self.tags.lookup.next.data = self.inbox.pop.data.val().address;

        self.read.next = self.current.pop.data.val();
        self.tags.sector.next = self.read.val().address;
        self.fills.line.next = self.tags.line.val();
        self.job.next.reader = self.read.val().reader;
        self.job.next.extra_sectors = self.read.val().extra_sectors;
        self.job.next.place = (self.tags.line.val() << self.line_shift.val())
            | bit_cast::<LINE_BITS, 27>(self.read.val().address & self.within_line.val());

        self.store.hits.valid.next =
            self.current.pop.valid.val() && self.tags.present.val() && !self.fills.followed.val();
        self.store.hits.data.next = self.job.val();
        connect(&mut self.store.responses, &mut self.responses);

        self.waits.next = self.current.pop.valid.val() && self.waiting.push.ready.val();
        self.misses.next = self.waits.val()
            && !self.tags.present.val()
            && !self.fills.followed.val()
            && self.fills.fill.val().valid
            && self.fetcher.misses.ready.val();
        self.waits.next = self.misses.val()
            || (self.waits.val() && self.tags.present.val() && self.fills.followed.val());
        self.current.pop.ready.next = self.waits.val() || self.store.hits.ready.val();

        self.tags.replace.next = self.misses.val();
        self.fetcher.misses.valid.next = self.misses.val();
        self.fetcher.misses.data.next.sm = self.read.val().reader.sm;
        self.fetcher.misses.data.next.purpose = self.read.val().purpose;
        self.fetcher.misses.data.next.address = self.read.val().address & !self.within_line.val();
        self.fetcher.misses.data.next.fill = self.fills.fill.val().data;
        connect(&mut self.fetcher.requests, &mut self.fetches);

        self.fills.arrival.next.valid = self.fetched.val().valid;
        self.fills.arrival.next.data = self.fetched.val().data.tag.get_bits::<FILL_BITS>(1);
        self.store.write.next.valid = self.fetched.val().valid;
        self.store.write.next.data = (self.fills.arrival_line.val() << self.line_shift.val())
            | ((self.fetched.val().data.tag.get_bits::<LINE_BITS>(0) & 1) << 2)
            | self.fetched.val().data.sector.get_bits::<LINE_BITS>(0);
        self.store.sector.next = self.fetched.val().data.data;

        self.fills.wait.next = self.waits.val();
        self.waiting.push.valid.next = self.waits.val();
        self.waiting.push.data.next.job = self.job.val();
        self.waiting.push.data.next.fill = self.fills.fill.val().data;
        self.fills.oldest.next = self.waiting.pop.data.val().fill;
        self.store.waiters.valid.next = self.waiting.pop.valid.val() && self.fills.complete.val();
        self.store.waiters.data.next = self.waiting.pop.data.val().job;
        self.waiting.pop.ready.next = self.store.waiters.ready.val();
        self.fills.answered.next = self.store.waiters.ready.val();

        self.meter.clear.next = self.invalidate.val();
        self.meter.hits.next = (self.current.pop.ready.val() && self.tags.present.val()).into();
        self.meter.misses.next = self.misses.val().into();
        self.meter.counter.next = self.counter.val();
        self.count.next = self.meter.count.val();
    }
}
