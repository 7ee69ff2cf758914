//! Reads of memory that come back in order.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Purpose, Request, Response, Sector, SectorAddress, Tag};

const MAX_SECTORS: usize = 128;
const QUEUE: usize = 256;

/// Something that needs a byte of memory and its neighbours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Read<T: Wire> {
    /// The byte's address. If it is not valid, nothing is read.
    pub address: Maybe<Word>,
    /// What travels with it.
    pub payload: T,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Queued<T: Wire> {
    read: Read<T>,
    /// It has a sector of its own, and does not use the one before.
    is_new: bool,
}

/// What a [`Reader`] is made of.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReaderPlan {
    /// The purpose of its requests.
    pub purpose: Purpose,
    /// The sectors that it can have in flight: a power of two, up to 128.
    pub sectors: u64,
    /// Its first tag: a multiple of that.
    pub first_tag: u64,
}

/// Gives each read its sector, in order, though memory answers in any order. Reads in a row of one
/// sector share a request.
///
/// Core domain; one read a clock.
#[derive(LogicBlock, Part)]
pub struct Reader<T: Wire> {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Memory may have changed: the next read has a request of its own. Only while it is idle.
    pub forget: Signal<In, bool>,
    /// Reads in.
    pub push: Receiver<Read<T>>,
    /// The same reads out.
    pub pop: Sender<Read<T>>,
    /// The sector of the one on offer.
    pub sector: Signal<Out, Sector>,
    /// Requests to memory.
    pub requests: Sender<Request>,
    /// Responses, its own among others.
    pub response: Signal<In, Maybe<Response>>,
    /// It holds no read.
    pub idle: Signal<Out, bool>,

    _plan: ReaderPlan,
    last: Reg<Core, Maybe<SectorAddress>>,
    asking: Stage<Core, Request>,
    queue: Fifo<Core, Queued<T>>,
    /// The reorder buffer: a ring of sectors, and which of them have come.
    sectors: Ram<Core, Sector, 7>,
    arrived: Reg<Core, Bits<MAX_SECTORS>>,
    head: Reg<Core, Tag>,
    tail: Reg<Core, Tag>,
    leaving: Stage<Core, Read<T>>,
}

impl<T: Wire> Reader<T> {
    pub fn new(plan: ReaderPlan) -> Self {
        let sectors = Ram::new(plan.sectors as usize);
        Self { _plan: plan, queue: Fifo::new(QUEUE), sectors, ..Self::default() }
    }
}

impl<T: Wire> Logic for Reader<T> {
    #[hdl_gen]
    fn update(&mut self) {
        let (head, tail) = (self.head.q(), self.tail.q());

        // A read that needs a new sector takes the ring's next place, whose number is its tag.
        let Maybe { valid, data: read } = self.push.offered();
        let address: SectorAddress = read.address.data.get_bits(5);
        let is_new = read.address.valid && !self.last.q().is(address);
        let can_ask = self.asking.push.ready.val() && tail - head != self._plan.sectors;
        self.queue.push.offer(valid && (can_ask || !is_new), Queued { read, is_new });
        self.push.accept(self.queue.push.fire());
        let asks = self.queue.push.fire() && is_new;
        let tag = (tail & (self._plan.sectors - 1)) | self._plan.first_tag;
        let request = Request { purpose: self._plan.purpose, address, tag, ..Request::default() };
        self.asking.push.offer(asks, request);
        connect(&mut self.asking.pop, &mut self.requests);
        if asks {
            self.tail.set(tail + 1);
        }
        if asks || self.forget.val() {
            self.last.set(Maybe::new(asks, address));
        }

        let response = self.response.val();
        let is_mine = (response.data.tag ^ self._plan.first_tag) < self._plan.sectors;
        let arrives = response.valid && !response.data.write && is_mine;
        let place: Bits<7> = (response.data.tag & (self._plan.sectors - 1)).resize();
        assert!(!arrives || !self.arrived.q().get_bit(place.index()), "a sector comes once");
        self.sectors.write(arrives, place, response.data.data);

        // The oldest read leaves when its sector has come. The RAM's register holds that for later ones.
        let oldest: Bits<7> = (head & (self._plan.sectors - 1)).resize();
        let next = self.queue.pop.data.val();
        let is_complete = !next.is_new || self.arrived.q().get_bit(oldest.index());
        self.leaving.push.offer(self.queue.pop.valid.val() && is_complete, next.read);
        self.queue.pop.accept(self.leaving.push.fire());
        let frees = self.leaving.push.fire() && next.is_new;
        self.sectors.read(frees, oldest);
        let mut arrived = self.arrived.q();
        if frees {
            self.head.set(head + 1);
            arrived = arrived & !one_hot(oldest);
        }
        self.arrived.set(if arrives { arrived | one_hot(place) } else { arrived });
        connect(&mut self.leaving.pop, &mut self.pop);
        self.sector.next = self.sectors.data();
        self.idle.next =
            !self.queue.level.val().any() && !self.queue.pop.valid.val() && !self.pop.valid.val();
    }
}

/// The bytes of a sector from an address up to the end of its word, in the low bits.
#[hdl_fn]
pub fn bytes_at(sector: Sector, address: Bits<5>) -> Word {
    sector[address.get_bits::<3>(2).index()] >> (address.resize::<5>() << 3)
}
