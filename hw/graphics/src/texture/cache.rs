//! The texture L1.

use tesla_hdl::prelude::*;

use super::records::{CORNERS, Fill, Miss, Quad, Step, TextureEvents};
use super::set::CacheSet;
use super::taps::{Taps, Turn};

/// The lookups that can wait behind the oldest.
pub const QUEUE: usize = 63;
/// The clocks from the `room` that lets a lookup be read to its step's leaving.
pub const READ_LATENCY: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Lookup {
    step: Step,
    /// No corner of the step is left.
    last: bool,
}

/// A prefetching cache: tags are looked up long before the data are read.
///
/// In a clock each set looks up one sector, for all corners that lie in it, so a step takes as many
/// clocks as its fullest set has sectors. A miss sends its read at once and holds nothing up. The
/// lookups wait in one queue, and leave it in order as their lines arrive. Latency 5 on a hit.
#[derive(LogicBlock, Part)]
pub struct TextureCache {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Empties the cache.
    pub invalidate: Signal<In, bool>,
    /// Steps.
    pub steps: Receiver<Step>,
    /// The addresses that each lane reads in the step on offer.
    pub addresses: Vec<Signal<In, Quad<Maybe<Word>>>>,
    /// Each set's reads of memory.
    pub misses: Vec<Sender<Miss>>,
    /// The answers to all the unit's reads.
    pub fill: Signal<In, Maybe<Fill>>,
    /// A step may set out.
    pub room: Signal<In, bool>,
    /// A step whose texels are all here.
    pub step: Signal<Out, Maybe<Step>>,
    /// Each lane's texels for it.
    pub texels: Vec<Signal<Out, Quad<Word>>>,
    /// The last clock's lookups.
    pub events: Signal<Out, TextureEvents>,

    look: Signal<Local, Maybe<Turn>>,
    read: Signal<Local, Maybe<Turn>>,
    last: Signal<Local, bool>,
    served: Signal<Local, Bits<CORNERS>>,
    entering: Signal<Local, Maybe<Quad<Maybe<Word>>>>,
    border: Signal<Local, Maybe<Word>>,
    current: Stage<Core, Step>,
    taps: Vec<Taps>,
    sets: Vec<CacheSet>,
    lookups: Fifo<Core, Lookup>,
    looked: Reg<Core, Turn>,
    finished: Reg<Core, Turn>,
    reading: Delay<Core, Lookup>,
    gathering: Delay<Core, Step>,
}

impl TextureCache {
    /// An empty cache for `lanes` filter units.
    pub fn new(sets: usize, ways: usize, lanes: usize) -> Self {
        Self {
            addresses: repeat(lanes, Signal::default),
            misses: repeat(sets, Sender::default),
            texels: repeat(lanes, Signal::default),
            taps: repeat(lanes, || Taps::new(sets)),
            sets: repeat(sets, || CacheSet::new(sets, ways, lanes)),
            lookups: Fifo::new(QUEUE),
            reading: Delay::new(1),
            gathering: Delay::new(1),
            ..Self::default()
        }
    }
}

impl Logic for TextureCache {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.steps, &mut self.current.push);

        self.look.next.valid = self.current.pop.valid.val() && self.lookups.push.ready.val();
        self.look.next.data = self.looked.q.val();
        self.read.next.valid = self.lookups.pop.valid.val() && self.room.val();
        self.read.next.data = self.finished.q.val();
        for set in 0..self.sets.len() {
            self.look.next.valid = self.look.val().valid && self.sets[set].able.val();
            self.read.next.valid = self.read.val().valid && self.sets[set].present.val();
        }
        if self.look.val().valid {
            self.looked.d.next = self.looked.q.val() + 1;
        }
        if self.read.val().valid {
            self.finished.d.next = self.finished.q.val() + 1;
        }

        self.events.next.hits = 0.into();
        self.events.next.misses = 0.into();
        for set in 0..self.sets.len() {
            self.sets[set].index.next = set.to_bits::<4>();
            self.sets[set].invalidate.next = self.invalidate.val();
            self.sets[set].look.next = self.look.val().valid;
            self.sets[set].read.next = self.read.val().valid;
            self.sets[set].fill.next = self.fill.val();
            connect(&mut self.sets[set].misses, &mut self.misses[set]);
            self.events.next.hits = self.events.val().hits + self.sets[set].hit.val();
            self.events.next.misses = self.events.val().misses + self.sets[set].miss.val();
        }

        self.last.next = true;
        self.entering.next.valid = self.steps.valid.val() && self.current.push.ready.val();
        self.border.next.valid = self.reading.q.val().valid;
        self.border.next.data = self.reading.q.val().data.step.border;
        for lane in 0..self.taps.len() {
            self.served.next = 0.into();
            for set in 0..self.sets.len() {
                self.sets[set].wishes[lane].next = self.taps[lane].wishes.val();
                self.served.next = self.served.val() | self.sets[set].serves[lane].val();
                self.taps[lane].lines[set].next = self.sets[set].line.val();
            }
            self.entering.next.data = self.addresses[lane].val();
            self.taps[lane].addresses.next = self.entering.val();
            self.taps[lane].served.next = self.served.val();
            self.taps[lane].look.next = self.look.val();
            self.taps[lane].read.next = self.read.val();
            self.taps[lane].border.next = self.border.val();
            self.texels[lane].next = self.taps[lane].texels.val();
            self.last.next = self.last.val() && self.taps[lane].satisfied.val();
        }

        self.current.pop.ready.next = self.look.val().valid && self.last.val();
        self.lookups.push.valid.next = self.look.val().valid;
        self.lookups.push.data.next.step = self.current.pop.data.val();
        self.lookups.push.data.next.last = self.last.val();
        self.lookups.pop.ready.next = self.read.val().valid;
        self.reading.d.next.valid = self.read.val().valid;
        self.reading.d.next.data = self.lookups.pop.data.val();
        self.gathering.d.next.valid = self.reading.q.val().valid && self.reading.q.val().data.last;
        self.gathering.d.next.data = self.reading.q.val().data.step;
        self.step.next = self.gathering.q.val();
    }
}
