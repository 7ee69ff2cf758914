//! The directory that caches are built on, and the read-only caches between the SMs and DRAM.

pub(crate) mod directory;
mod level;
mod mshrs;
mod plan;
mod store;

use tesla_hdl::prelude::*;

pub use directory::{CacheAccess, Directory, DirectoryPlan, Set, Way};
pub use level::CacheLevel;
pub use plan::CachePlan;

use super::{CounterIndex, DelayLine, Meter};
use crate::link::{Purpose, Request, Response, SectorAddress, SmIndex, Tag};
use crate::packet::{Client, Packet};
use mshrs::Mshrs;
use store::{Store, StoreRead};

/// The largest cache has this many bits of sectors, and so of lines.
pub(crate) const LINE_BITS: usize = 14;
const MSHR_BITS: usize = 3;
/// A line of textures is read in up to eight pieces.
const WAITERS_PER_MSHR: usize = 8;
/// The most sectors in one request.
const BURST: usize = 4;

/// A line's set times the ways, plus its way.
pub(crate) type Line = Bits<LINE_BITS>;
/// A line times the sectors in one, plus a sector's place there.
type StoreAddress = Bits<LINE_BITS>;
/// One of the [`Mshrs`].
type MshrIndex = Bits<MSHR_BITS>;

/// The line at a way of a set, in a cache whose `ways` are a power of two.
#[hdl_fn]
pub(crate) fn line_of(set: Set, way: Way, ways: usize) -> Line {
    (set.resize::<LINE_BITS>() << ways.ilog2() as u64) | way.resize::<LINE_BITS>()
}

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
    read: StoreRead,
    /// The MSHR that follows the line.
    mshr: MshrIndex,
}

/// A line to fetch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Miss {
    /// The SM whose read missed.
    sm: SmIndex,
    /// That read's purpose.
    purpose: Purpose,
    /// The line's first sector.
    address: SectorAddress,
    /// The MSHR that follows it.
    mshr: MshrIndex,
}

/// A set-associative, read-only cache that does not block.
///
/// A miss takes its line at once, and waits in a queue until the whole line has come, as do later
/// reads of that line. Hits pass them. Lookups stop only if that queue is full, or if a miss finds
/// no free MSHR or a victim that reads still wait for. They also pause for a clock after a miss.
///
/// Core domain. A hit takes 4 clocks plus the plan's `delay`; one sector a clock.
#[derive(LogicBlock, Part)]
struct ReadCache {
    /// The core clock.
    clock: Signal<In, Clk<Core>>,
    /// Empties the cache and clears its counters. Only while it has no read.
    invalidate: Signal<In, bool>,
    /// The same, but it keeps the counters.
    sync: Option<Signal<In, bool>>,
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

    /// The sectors in a line.
    sectors: usize,
    ways: usize,
    /// The name on its own reads.
    _client: Client,
    delay: DelayLine<Read>,
    inbox: Fifo<Core, Read>,
    /// The read whose tags are being compared.
    current: Stage<Core, Read>,
    directory: Directory<Core>,
    mshrs: Mshrs,
    fill_delay: DelayLine<Miss>,
    fetching: Stage<Core, Miss>,
    second_half: Reg<Core, bool>,
    waiting: Fifo<Core, Waiter>,
    store: Store,
    meter: Meter<1>,
}

impl ReadCache {
    fn new(plan: &CachePlan) -> Self {
        let mshrs = plan.mshrs.min(plan.bytes / plan.line);
        Self {
            sync: plan.syncs.then(Signal::default),
            sectors: plan.sectors(),
            ways: plan.ways,
            _client: plan.client,
            delay: DelayLine::new(plan.delay),
            inbox: Fifo::new(2),
            directory: Directory::new(plan.directory()),
            mshrs: Mshrs::new(plan, mshrs),
            fill_delay: DelayLine::new(plan.fill_delay),
            waiting: Fifo::new(WAITERS_PER_MSHR * mshrs),
            store: Store::new(plan),
            meter: Meter::new(plan.hits),
            ..Self::default()
        }
    }

    /// Asks memory for a line, in two halves if it has 256 bytes. A request's tag is twice its MSHR,
    /// plus the half. Latency 1, plus the plan's `fill_delay`; a request in every clock.
    #[hdl_fn]
    fn fetch_line(&mut self) {
        connect(&mut self.fill_delay.pop, &mut self.fetching.push);
        let Maybe { valid, data: Miss { sm, purpose, address, mshr } } =
            self.fetching.pop.offered();
        let (has_halves, is_second) = (self.sectors > BURST, self.second_half.q());
        let message = Request {
            purpose,
            address: if is_second { address | BURST as u64 } else { address },
            extra_sectors: (self.sectors.min(BURST) - 1).to_bits(),
            tag: (mshr.resize::<8>() << 1).replace_bit(0, is_second),
            ..Request::default()
        };
        self.fetches.offer(valid, Packet { sm, client: self._client, message });
        self.fetching.pop.accept(self.fetches.ready.val() && is_second == has_halves);
        if self.fetches.fire() {
            self.second_half.set(has_halves && !is_second);
        }
    }
}

impl Logic for ReadCache {
    #[hdl_gen]
    fn update(&mut self) {
        let line_shift = self.sectors.ilog2() as u64;
        /// The bits of an address that pick a sector of a line.
        let within_line: SectorAddress = (self.sectors - 1).to_bits();

        connect(&mut self.reads, &mut self.delay.push);
        connect(&mut self.delay.pop, &mut self.inbox.push);
        self.directory.invalidate.next = self.invalidate.val();
        if let Some(sync) = &self.sync {
            self.directory.invalidate.next = self.invalidate.val() || sync.val();
        }

        // A read's tags are compared. A hit goes to the store, if its line has come.
        let Maybe { valid, data: read } = self.current.pop.offered();
        let Read { reader, purpose, address, extra_sectors } = read;
        let present = self.directory.hit.val();
        let line = line_of(self.directory.set.val(), self.directory.way.val(), self.ways);
        self.mshrs.line.next = line;
        let (followed, mshr) = (self.mshrs.followed.val(), self.mshrs.mshr.val());
        let first = (line << line_shift) | (address & within_line).resize::<LINE_BITS>();
        let located = StoreRead { reader, first, extra_sectors };
        self.store.hits.offer(valid && present && !followed, located);
        connect(&mut self.store.responses, &mut self.responses);

        // Any other read waits on an MSHR. A miss takes a free one, and has its line fetched.
        let may_wait = valid && self.waiting.push.ready.val();
        let may_fetch = mshr.valid && self.fill_delay.push.ready.val();
        let misses = may_wait && !present && !followed && may_fetch;
        let waits = misses || (may_wait && present && followed);
        self.current.pop.accept(waits || self.store.hits.ready.val());
        self.mshrs.wait.next = waits;
        self.waiting.push.offer(waits, Waiter { read: located, mshr: mshr.data });
        let miss =
            Miss { sm: reader.sm, purpose, address: address & !within_line, mshr: mshr.data };
        self.fill_delay.push.offer(misses, miss);
        self.fetch_line();
        self.directory.access.next =
            if self.current.pop.fire() { CacheAccess::Read } else { CacheAccess::None };

        // The next read is looked up as it leaves the inbox.
        let next = self.inbox.pop.offered();
        self.current.push.offer(next.valid && !misses, next.data);
        self.inbox.pop.accept(self.current.push.ready.val() && !misses);
        self.directory.lookup.next = Maybe::new(self.inbox.pop.fire(), next.data.address);

        // A fetched sector goes into the store. Its tag has the MSHR and the half of the line.
        let Maybe { valid: arrives, data: fill } = self.fetched.val();
        self.mshrs.arrival.next = Maybe::new(arrives, fill.tag.get_bits(1));
        let offset: StoreAddress = concat(fill.tag.resize::<1>(), fill.sector);
        self.store.write.next =
            Maybe::new(arrives, (self.mshrs.arrival_line.val() << line_shift) | offset);
        self.store.sector.next = fill.data;

        // The oldest waiter is answered once its line is whole.
        let oldest = self.waiting.pop.offered();
        self.mshrs.oldest.next = oldest.data.mshr;
        self.store.waiters.offer(oldest.valid && self.mshrs.complete.val(), oldest.data.read);
        self.waiting.pop.accept(self.store.waiters.ready.val());
        self.mshrs.answered.next = self.store.waiters.ready.val();

        self.meter.clear.next = self.invalidate.val();
        self.meter.hits.next = (self.current.pop.ready.val() && present).into();
        self.meter.misses.next = misses.into();
        self.meter.counter.next = self.counter.val();
        self.count.next = self.meter.count.val();

        let is_busy = next.valid || valid || oldest.valid;
        assert!(
            !(self.directory.invalidate.val() && is_busy),
            "a cache is emptied only while it has no read"
        );
        assert!(!valid || extra_sectors.resize::<27>() <= within_line, "a read fits in a line");
    }
}
