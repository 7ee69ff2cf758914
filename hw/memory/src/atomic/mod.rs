//! A partition's atomic unit.

mod alu;
mod locks;

use tesla_hdl::prelude::*;
use tesla_isa::Config;

pub use alu::{AtomicAlu, SectorAlu};
use locks::{LockIndex, Locks};

use crate::link::{
    Change, Purpose, Request, Response, SECTOR_BYTES, SECTOR_WORDS, Sector, SectorAddress, SmIndex,
    Tag,
};
use crate::packet::{Client, Packet};

/// The depth of both queues. With their heads and the stage between, they hold under 64 atomics.
const QUEUE_DEPTH: usize = 30;

/// Performs atomics on the memory behind it, in the order in which they come.
///
/// The first atomic on a sector locks it and reads it. Those that follow while it is locked work on
/// the unit's copy, so they wait for no read. Each writes its result through, and is answered when
/// memory has that. Any other request for a locked sector waits, with all behind it, until the last
/// of them is answered.
///
/// Memory must take the requests for one sector in order, and answer writes in order.
///
/// Core domain. An atomic every second clock, whether or not they contend, on up to
/// `atomic_sectors` sectors at once. Other requests pass at one a clock with latency 1, and their
/// responses with none.
#[derive(LogicBlock, Part)]
pub struct AtomicUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Requests of all kinds.
    pub requests: Receiver<Packet<Request>>,
    /// Their responses.
    pub responses: Sender<Packet<Response>>,
    /// Reads and writes of memory.
    pub to_memory: Sender<Packet<Request>>,
    /// Their responses.
    pub from_memory: Receiver<Packet<Response>>,

    locks: Locks,
    /// The atomics that wait for their sectors, or for their turn.
    waiting: Fifo<Core, PendingAtomic>,
    /// Each lock's sector, as it is now.
    copies: Ram<Core, Sector, 5>,
    /// The atomic whose sector has just been read from there.
    working: Stage<Core, PendingAtomic>,
    alu: SectorAlu,
    /// The atomics whose results are on their way to memory.
    writing: Fifo<Core, Answer>,
    outgoing: Merge<Core, Packet<Request>>,
}

/// An atomic that has its lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct PendingAtomic {
    sm: SmIndex,
    tag: Tag,
    address: SectorAddress,
    lock: LockIndex,
    change: Change,
    words: Bits<SECTOR_WORDS>,
    operands: Sector,
}

#[hdl_fn]
impl PendingAtomic {
    fn new(packet: Packet<Request>, lock: LockIndex) -> Self {
        let Request { tag, address, change, byte_mask, data: operands, .. } = packet.message;
        let words = (0..SECTOR_WORDS).mask(|word| byte_mask.get_bit(4 * word));
        Self { sm: packet.sm, tag, address, lock, change, words, operands }
    }

    /// The write of its words. The rest of the sector is not written, as a host may share it.
    fn write_through(self, data: Sector) -> Packet<Request> {
        let Self { sm, tag, address, words, .. } = self;
        let byte_mask = (0..SECTOR_BYTES).mask(|byte| words.get_bit(byte / 4));
        let message = Request { write: true, tag, address, byte_mask, data, ..Request::default() };
        Packet { sm, client: Client::Atomics, message }
    }
}

/// What an atomic's response needs, beside the SM and the tag that its write carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Answer {
    lock: LockIndex,
    old: Sector,
}

impl AtomicUnit {
    /// A unit with `atomic_sectors` locks, and 64-bit operations if the configuration has them.
    pub fn new(config: &Config) -> Self {
        Self {
            locks: Locks::new(config.atomic_sectors),
            waiting: Fifo::new(QUEUE_DEPTH),
            copies: Ram::new(config.atomic_sectors),
            alu: SectorAlu::new(config),
            writing: Fifo::new(QUEUE_DEPTH),
            outgoing: Merge::new(2),
            ..Self::default()
        }
    }

    /// What an atomic leaves in a sector.
    #[hdl_fn]
    fn perform(&mut self, atomic: PendingAtomic, old: Sector) -> Sector {
        let PendingAtomic { change, words, operands, .. } = atomic;
        self.alu.change.next = change;
        self.alu.old.next = old;
        self.alu.operands.next = operands;
        Array::from_fn(|i| if words.get_bit(i) { self.alu.new.val()[i] } else { old[i] })
    }
}

impl Logic for AtomicUnit {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.outgoing.pop, &mut self.to_memory);

        // A request passes. An atomic joins the queue, and passes as a read if it takes a new lock.
        let Maybe { valid, data: packet } = self.requests.offered();
        let request = packet.message;
        let is_atomic = request.purpose == Purpose::Atomic;
        self.locks.address.next = request.address;
        self.locks.extra_sectors.next = request.extra_sectors;
        let (lock, locked) = (self.locks.lock.val(), self.locks.locked.val());
        let has_room = !is_atomic || (lock.valid && self.waiting.push.ready.val());
        let message = Request { tag: lock.data.resize(), ..request };
        let read = Packet { client: Client::Atomics, message, ..packet };
        self.outgoing.push[0]
            .offer(valid && has_room && !locked, if is_atomic { read } else { packet });
        self.requests.accept(if is_atomic && locked {
            self.waiting.push.ready.val()
        } else {
            self.outgoing.push[0].ready.val()
        });
        let joins = self.requests.fire() && is_atomic;
        self.locks.take.next = joins;
        self.waiting.push.offer(joins, PendingAtomic::new(packet, lock.data));

        // The oldest reads its sector's copy, once the one before it has written its own.
        let oldest = self.waiting.pop.offered();
        self.locks.query.next = oldest.data.lock;
        let starts = oldest.valid && self.locks.filled.val() && !self.working.pop.valid.val();
        self.waiting.pop.accept(starts);
        self.working.push.offer(starts, oldest.data);
        self.copies.read(starts, oldest.data.lock);

        // Its result goes to the copy and to memory, unless a sector that has come needs the RAM.
        let Maybe { valid: responds, data: returned } = self.from_memory.offered();
        let response = returned.message;
        let is_ours = responds && returned.client == Client::Atomics;
        let is_fill = is_ours && !response.write;
        let (atomic, old) = (self.working.pop.data.val(), self.copies.data());
        let new = self.perform(atomic, old);
        let may_end = self.working.pop.valid.val() && self.writing.push.ready.val() && !is_fill;
        self.outgoing.push[1].offer(may_end, atomic.write_through(new));
        let ends = self.outgoing.push[1].ready.val();
        self.working.pop.accept(ends);
        self.writing.push.offer(ends, Answer { lock: atomic.lock, old });

        self.locks.fill.next = Maybe::new(is_fill, response.tag.resize());
        if is_fill {
            self.copies.write(true, response.tag.resize(), response.data);
        } else {
            self.copies.write(ends, atomic.lock, new);
        }

        // Memory's answer to that write becomes the atomic's.
        let answer = self.writing.pop.data.val();
        let found = Response { write: false, data: answer.old, ..response };
        let ours = Packet { client: Client::Sm, message: found, ..returned };
        self.responses.offer(responds && !is_fill, if is_ours { ours } else { returned });
        self.from_memory.accept(self.responses.ready.val() || is_fill);
        let answered = is_ours && response.write && self.responses.ready.val();
        self.writing.pop.accept(answered);
        self.locks.leave.next = Maybe::new(answered, answer.lock);
    }
}
