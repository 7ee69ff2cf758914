//! A partition's atomic unit.

mod alu;
mod locks;

use tesla_hdl::prelude::*;
use tesla_isa::Config;

pub use alu::AtomicAlu;
use alu::SectorAlu;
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
    waiting: Fifo<Core, Job>,
    /// Each lock's sector, as it is now.
    copies: Ram<Core, Sector, 5>,
    /// The atomic whose sector has just been read from there.
    working: Stage<Core, Job>,
    alu: SectorAlu,
    /// The atomics whose results are on their way to memory.
    writing: Fifo<Core, Answer>,
    outgoing: Merge<Core, Packet<Request>>,

    own_write: Constant<Packet<Request>>,
    request: Signal<Local, Request>,
    is_atomic: Signal<Local, bool>,
    has_room: Signal<Local, bool>,
    picked: Signal<Local, Bits<SECTOR_WORDS>>,
    joins: Signal<Local, bool>,
    job: Signal<Local, Job>,
    /// The bytes of the job's words. The rest of the sector is not written, as a host may share it.
    written: Signal<Local, Bits<SECTOR_BYTES>>,
    starts: Signal<Local, bool>,
    ends: Signal<Local, bool>,
    response: Signal<Local, Response>,
    is_ours: Signal<Local, bool>,
    is_fill: Signal<Local, bool>,
    answered: Signal<Local, bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Job {
    sm: SmIndex,
    tag: Tag,
    address: SectorAddress,
    lock: LockIndex,
    change: Change,
    words: Bits<SECTOR_WORDS>,
    operands: Sector,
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
        let message = Request { write: true, ..Request::default() };
        Self {
            locks: Locks::new(config.atomic_sectors),
            waiting: Fifo::new(QUEUE_DEPTH),
            copies: Ram::new(config.atomic_sectors),
            alu: SectorAlu::new(config.wide_atomics),
            writing: Fifo::new(QUEUE_DEPTH),
            outgoing: Merge::new(2),
            own_write: Constant::new(Packet {
                client: Client::Atomics,
                message,
                ..Packet::default()
            }),
            ..Self::default()
        }
    }
}

impl Logic for AtomicUnit {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.outgoing.pop, &mut self.to_memory);

        // A request passes. An atomic joins the queue, and passes as a read if it takes a new lock.
        self.request.next = self.requests.data.val().message;
        self.is_atomic.next = self.request.val().purpose == Purpose::Atomic;
        self.locks.address.next = self.request.val().address;
        self.locks.extra_sectors.next = self.request.val().extra_sectors;
        self.has_room.next =
            !self.is_atomic.val() || (self.locks.lock.val().valid && self.waiting.push.ready.val());
        self.outgoing.push[0].valid.next =
            self.requests.valid.val() && self.has_room.val() && !self.locks.locked.val();
        self.outgoing.push[0].data.next = self.requests.data.val();
        self.requests.ready.next = self.outgoing.push[0].ready.val();
        if self.is_atomic.val() {
            self.outgoing.push[0].data.next.client = Client::Atomics;
            self.outgoing.push[0].data.next.message.tag =
                bit_cast::<8, 5>(self.locks.lock.val().data);
            if self.locks.locked.val() {
                self.requests.ready.next = self.waiting.push.ready.val();
            }
        }
        self.joins.next =
            self.requests.valid.val() && self.requests.ready.val() && self.is_atomic.val();
        self.locks.take.next = self.joins.val();
        self.waiting.push.valid.next = self.joins.val();
        self.waiting.push.data.next.sm = self.requests.data.val().sm;
        self.waiting.push.data.next.tag = self.request.val().tag;
        self.waiting.push.data.next.address = self.request.val().address;
        self.waiting.push.data.next.lock = self.locks.lock.val().data;
        self.waiting.push.data.next.change = self.request.val().change;
        self.waiting.push.data.next.operands = self.request.val().data;
        self.picked.next = 0.into();
        for word in 0..SECTOR_WORDS {
            self.picked.next =
                self.picked.val().replace_bit(word, self.request.val().byte_mask.get_bit(4 * word));
        }
        self.waiting.push.data.next.words = self.picked.val();

        // The oldest reads its sector's copy, once the one before it has written its own.
        self.locks.query.next = self.waiting.pop.data.val().lock;
        self.starts.next = self.waiting.pop.valid.val()
            && self.locks.filled.val()
            && !self.working.pop.valid.val();
        self.waiting.pop.ready.next = self.starts.val();
        self.working.push.valid.next = self.starts.val();
        self.working.push.data.next = self.waiting.pop.data.val();
        self.copies.read.next = self.starts.val();
        self.copies.read_address.next = self.waiting.pop.data.val().lock;

        // Its result goes to the copy and to memory, unless a sector that has come needs the RAM.
        self.response.next = self.from_memory.data.val().message;
        self.is_ours.next =
            self.from_memory.valid.val() && self.from_memory.data.val().client == Client::Atomics;
        self.is_fill.next = self.is_ours.val() && !self.response.val().write;
        self.job.next = self.working.pop.data.val();
        self.alu.change.next = self.job.val().change;
        self.alu.words.next = self.job.val().words;
        self.alu.operands.next = self.job.val().operands;
        self.alu.old.next = self.copies.read_data.val();
        self.outgoing.push[1].valid.next =
            self.working.pop.valid.val() && self.writing.push.ready.val() && !self.is_fill.val();
        self.outgoing.push[1].data.next = self.own_write.val();
        self.outgoing.push[1].data.next.sm = self.job.val().sm;
        self.outgoing.push[1].data.next.message.tag = self.job.val().tag;
        self.outgoing.push[1].data.next.message.address = self.job.val().address;
        self.outgoing.push[1].data.next.message.data = self.alu.new.val();
        self.written.next = 0.into();
        for word in 0..SECTOR_WORDS {
            for byte in 0..4 {
                self.written.next = self
                    .written
                    .val()
                    .replace_bit(4 * word + byte, self.job.val().words.get_bit(word));
            }
        }
        self.outgoing.push[1].data.next.message.byte_mask = self.written.val();
        self.ends.next = self.outgoing.push[1].ready.val();
        self.working.pop.ready.next = self.ends.val();
        self.writing.push.valid.next = self.ends.val();
        self.writing.push.data.next.lock = self.job.val().lock;
        self.writing.push.data.next.old = self.copies.read_data.val();

        self.locks.fill.next.valid = self.is_fill.val();
        self.locks.fill.next.data = self.response.val().tag.get_bits::<5>(0);
        self.copies.write.next = self.ends.val() || self.is_fill.val();
        self.copies.write_address.next = self.job.val().lock;
        self.copies.write_data.next = self.alu.new.val();
        if self.is_fill.val() {
            self.copies.write_address.next = self.response.val().tag.get_bits::<5>(0);
            self.copies.write_data.next = self.response.val().data;
        }

        // Memory's answer to that write becomes the atomic's.
        self.responses.valid.next = self.from_memory.valid.val() && !self.is_fill.val();
        self.responses.data.next = self.from_memory.data.val();
        if self.is_ours.val() {
            self.responses.data.next.client = Client::Sm;
            self.responses.data.next.message.write = false;
            self.responses.data.next.message.data = self.writing.pop.data.val().old;
        }
        self.from_memory.ready.next = self.responses.ready.val() || self.is_fill.val();
        self.answered.next =
            self.is_ours.val() && self.response.val().write && self.responses.ready.val();
        self.writing.pop.ready.next = self.answered.val();
        self.locks.leave.next.valid = self.answered.val();
        self.locks.leave.next.data = self.writing.pop.data.val().lock;
    }
}
