//! One set of the texture cache, which is also one bank.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Sector, SectorAddress};

use super::cache::QUEUE;
use super::records::{CORNERS, Fill, Miss, Wishes};

/// The misses that a set can have between lookup and read.
const MISSES: usize = 8;

/// A line's place in the ring.
type Slot = Bits<5>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Access {
    wanted: bool,
    missed: bool,
    slot: Slot,
}

/// Looks up one sector a clock, and reads it when its turn comes.
///
/// The lines lie in a ring, and each miss takes the next place. Only the newest have tags, one for
/// each way. The ring has eight places more, so the line that a fill overwrites lost its tag at
/// least eight misses ago, and whoever hit it has read it.
#[derive(LogicBlock, Part)]
pub struct CacheSet {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Which set this is.
    pub index: Signal<In, Bits<4>>,
    /// Drops the tags.
    pub invalidate: Signal<In, bool>,

    /// The sectors that each lane waits for. The set picks the last of its own.
    pub wishes: Vec<Signal<In, Wishes>>,
    /// The corners that lie in that sector.
    pub serves: Vec<Signal<Out, Bits<CORNERS>>>,
    /// The set could look it up in this clock.
    pub able: Signal<Out, bool>,
    /// All sets do so.
    pub look: Signal<In, bool>,
    /// The last clock's lookup hit.
    pub hit: Signal<Out, bool>,
    /// It missed.
    pub miss: Signal<Out, bool>,

    /// Reads of memory.
    pub misses: Sender<Miss>,
    /// The answers to all the unit's reads.
    pub fill: Signal<In, Maybe<Fill>>,

    /// The oldest lookup's line is here.
    pub present: Signal<Out, bool>,
    /// All sets finish their oldest lookup.
    pub read: Signal<In, bool>,
    /// The line last read.
    pub line: Signal<Out, Sector>,

    set_mask: Constant<Bits<4>>,
    wish: Signal<Local, Maybe<SectorAddress>>,
    chosen: Signal<Local, Maybe<SectorAddress>>,
    corners: Signal<Local, Bits<CORNERS>>,
    way: Signal<Local, Maybe<Slot>>,
    access: Signal<Local, Access>,
    allocate: Signal<Local, bool>,
    /// What a tag takes over when all move down by one.
    newer: Signal<Local, Maybe<SectorAddress>>,
    /// The newest first.
    tags: Vec<Reg<Core, Maybe<SectorAddress>>>,
    /// The place for the next miss, and that of the oldest one not yet read.
    head: Reg<Core, Slot>,
    tail: Reg<Core, Slot>,
    has_hit: Reg<Core, bool>,
    has_missed: Reg<Core, bool>,
    request: Stage<Core, Miss>,
    accesses: Fifo<Core, Access>,
    /// Which misses have been answered, by their turn.
    arrived: Reg<Core, Bits<MISSES>>,
    answered: Signal<Local, Bits<MISSES>>,
    oldest: Signal<Local, Bits<MISSES>>,
    lines: Ram<Core, Sector, 5>,
}

impl CacheSet {
    /// One of `sets` empty sets, for `lanes` filter units.
    pub fn new(sets: usize, ways: usize, lanes: usize) -> Self {
        Self {
            wishes: repeat(lanes, Signal::default),
            serves: repeat(lanes, Signal::default),
            set_mask: constant(sets - 1),
            tags: repeat(ways, Reg::default),
            accesses: Fifo::new(QUEUE),
            lines: Ram::new(ways + MISSES),
            ..Self::default()
        }
    }
}

impl Logic for CacheSet {
    #[hdl_gen]
    fn update(&mut self) {
        self.chosen.next.valid = false;
        self.chosen.next.data = 0.into();
        for lane in 0..self.wishes.len() {
            for corner in 0..CORNERS {
                self.wish.next = (self.wishes[lane].val())[corner];
                if self.wish.val().valid
                    && (self.wish.val().data.get_bits::<4>(0) & self.set_mask.val())
                        == self.index.val()
                {
                    self.chosen.next.valid = true;
                    self.chosen.next.data = self.wish.val().data;
                }
            }
        }
        for lane in 0..self.wishes.len() {
            self.corners.next = 0.into();
            for corner in 0..CORNERS {
                self.wish.next = (self.wishes[lane].val())[corner];
                self.corners.next = self.corners.val().replace_bit(
                    corner,
                    self.chosen.val().valid && self.wish.val().data == self.chosen.val().data,
                );
            }
            self.serves[lane].next = self.corners.val();
        }

        self.way.next.valid = false;
        self.way.next.data = 0.into();
        for way in 0..self.tags.len() {
            if (self.tags[way].q.val()).valid
                && (self.tags[way].q.val()).data == self.chosen.val().data
            {
                self.way.next.valid = true;
                self.way.next.data = (way + 1).to_bits::<5>();
            }
        }
        self.access.next.wanted = self.chosen.val().valid;
        self.access.next.missed = self.chosen.val().valid && !self.way.val().valid;
        self.access.next.slot = self.head.q.val() - self.way.val().data;
        // Waiting until the last read has left keeps memory's `ready` out of the lookup's path.
        self.able.next = !self.access.val().missed
            || (!self.request.pop.valid.val()
                && !(self.head.q.val() - self.tail.q.val()).get_bit(3));
        self.has_hit.d.next = self.look.val() && self.chosen.val().valid && self.way.val().valid;
        self.allocate.next = self.look.val() && self.access.val().missed;
        self.has_missed.d.next = self.allocate.val();
        self.hit.next = self.has_hit.q.val();
        self.miss.next = self.has_missed.q.val();
        self.accesses.push.valid.next = self.look.val();
        self.accesses.push.data.next = self.access.val();

        self.request.push.valid.next = self.allocate.val();
        self.request.push.data.next.address = self.chosen.val().data;
        self.request.push.data.next.ticket.turn = self.head.q.val().get_bits::<3>(0);
        self.request.push.data.next.ticket.set = self.index.val();
        self.request.push.data.next.ticket.descriptor = false;
        connect(&mut self.request.pop, &mut self.misses);
        if self.allocate.val() {
            self.head.d.next = self.head.q.val() + 1;
        }
        self.newer.next.valid = true;
        self.newer.next.data = self.chosen.val().data;
        for way in 0..self.tags.len() {
            if !self.allocate.val() {
                self.newer.next = self.tags[way].q.val();
            }
            self.newer.next.valid = self.newer.val().valid && !self.invalidate.val();
            self.tags[way].d.next = self.newer.val();
            self.newer.next = self.tags[way].q.val();
        }

        self.lines.write.next = self.fill.val().valid
            && !self.fill.val().data.ticket.descriptor
            && self.fill.val().data.ticket.set == self.index.val();
        self.lines.write_address.next = self.tail.q.val()
            + bit_cast::<5, 3>(
                self.fill.val().data.ticket.turn - self.tail.q.val().get_bits::<3>(0),
            );
        self.lines.write_data.next = self.fill.val().data.data;
        self.answered.next = self.arrived.q.val();
        if self.lines.write.val() {
            self.answered.next =
                self.arrived.q.val() | (bits::<8>(1) << self.fill.val().data.ticket.turn);
        }

        self.oldest.next = bits::<8>(1) << self.tail.q.val().get_bits::<3>(0);
        self.present.next = !self.accesses.pop.data.val().missed
            || (self.arrived.q.val() & self.oldest.val()).any();
        self.accesses.pop.ready.next = self.read.val();
        self.lines.read.next = self.read.val() && self.accesses.pop.data.val().wanted;
        self.lines.read_address.next = self.accesses.pop.data.val().slot;
        self.line.next = self.lines.read_data.val();
        self.arrived.d.next = self.answered.val();
        if self.read.val() && self.accesses.pop.data.val().missed {
            self.tail.d.next = self.tail.q.val() + 1;
            self.arrived.d.next = self.answered.val() & !self.oldest.val();
        }
    }
}
