//! One set of the texture cache, which is also one bank.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Sector, SectorAddress};

use super::cache::QUEUE;
use super::records::{CORNERS, Fill, Miss, MissTag, PendingSectors};

/// The misses that a set can have between lookup and read.
const MISSES: usize = 8;

/// A line's place in the ring.
type Slot = Bits<5>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct LineAccess {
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
    pub pending: Vec<Signal<In, PendingSectors>>,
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

    sets: usize,
    /// The newest first.
    tags: Vec<Reg<Core, Maybe<SectorAddress>>>,
    /// The place for the next miss, and that of the oldest one not yet read.
    head: Reg<Core, Slot>,
    tail: Reg<Core, Slot>,
    has_hit: Reg<Core, bool>,
    has_missed: Reg<Core, bool>,
    request: Stage<Core, Miss>,
    accesses: Fifo<Core, LineAccess>,
    /// Which misses have been answered, by the low bits of their slots.
    arrived: Reg<Core, Bits<MISSES>>,
    lines: Ram<Core, Sector, 5>,
}

impl CacheSet {
    /// One of `sets` empty sets, for `lanes` filter units.
    pub fn new(sets: usize, ways: usize, lanes: usize) -> Self {
        Self {
            pending: repeat(lanes, Signal::default),
            serves: repeat(lanes, Signal::default),
            sets,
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
        let (index, look, head, tail) =
            (self.index.val(), self.look.val(), self.head.q(), self.tail.q());

        // Choose a sector, and tell the corners that lie in it.
        let mut chosen = Maybe::new(false, bits::<27>(0));
        for lane in &self.pending {
            for sector in lane.val() {
                if sector.valid && (sector.data.resize::<4>() & (self.sets as u64 - 1)) == index {
                    chosen = Maybe::new(true, sector.data);
                }
            }
        }
        for (lane, serves) in self.serves.iter_mut().enumerate() {
            serves.next =
                self.pending[lane].val().into_iter().mask(|sector| chosen.is(sector.data));
        }

        /// On a hit, how far the line lies behind the head.
        let mut age = Maybe::new(false, bits::<5>(0));
        for (way, tag) in self.tags.iter().enumerate() {
            if tag.q().is(chosen.data) {
                age = Maybe::new(true, (way + 1).to_bits::<5>());
            }
        }
        let missed = chosen.valid && !age.valid;
        let allocate = look && missed;
        // Waiting until the last read has left keeps memory's `ready` out of the lookup's path.
        self.able.next = !missed || (!self.request.pop.valid.val() && !(head - tail).get_bit(3));
        self.accesses
            .push
            .offer(look, LineAccess { wanted: chosen.valid, missed, slot: head - age.data });
        assert!(!look || self.accesses.push.ready.val(), "the queue has room for every lookup");
        self.has_hit.set(look && chosen.valid && age.valid);
        self.has_missed.set(allocate);
        self.hit.next = self.has_hit.q();
        self.miss.next = self.has_missed.q();

        // A miss takes the next slot and the newest tag, and sends its read.
        let tag = MissTag { slot: head.resize(), set: index, descriptor: false };
        self.request.push.offer(allocate, Miss { address: chosen.data, tag });
        connect(&mut self.request.pop, &mut self.misses);
        if allocate {
            self.head.set(head + 1);
        }
        /// What a tag takes over when all move down by one.
        let mut newer = Maybe::new(true, chosen.data);
        for tag in &mut self.tags {
            let next = if allocate { newer } else { tag.q() };
            tag.set(next.when(!self.invalidate.val()));
            newer = tag.q();
        }

        let Maybe { valid, data: fill } = self.fill.val();
        let fills = valid && !fill.tag.descriptor && fill.tag.set == index;
        let slot = tail + (fill.tag.slot - tail.resize::<3>()).resize::<5>();
        self.lines.write(fills, slot, fill.data);
        let arriving: Bits<MISSES> = if fills { one_hot(fill.tag.slot) } else { 0.into() };

        // The oldest lookup reads its line.
        let (read, access) = (self.read.val(), self.accesses.pop.data.val());
        let oldest: Bits<MISSES> = one_hot(tail.resize::<3>());
        self.present.next = !access.missed || (self.arrived.q() & oldest).any();
        self.accesses.pop.accept(read);
        self.lines.read(read && access.wanted, access.slot);
        self.line.next = self.lines.data();
        self.arrived.set(self.arrived.q() | arriving);
        if read && access.missed {
            self.tail.set(tail + 1);
            self.arrived.set((self.arrived.q() | arriving) & !oldest);
        }
    }
}
