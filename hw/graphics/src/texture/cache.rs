//! The texture L1.

use tesla_hdl::prelude::*;

use super::records::{CORNERS, Fill, Miss, Quad, Step, TextureEvents};
use super::set::CacheSet;
use super::taps::{QueueIndex, Taps};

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

    current: Stage<Core, Step>,
    taps: Vec<Taps>,
    sets: Vec<CacheSet>,
    lookups: Fifo<Core, Lookup>,
    looked: Reg<Core, QueueIndex>,
    finished: Reg<Core, QueueIndex>,
    reading: Delay<Core, Lookup>,
    gathering: Delay<Core, Step>,
}

impl TextureCache {
    /// An empty cache for `lanes` filter units. With `graphics` it decodes the texels of samples.
    pub fn new(sets: usize, ways: usize, lanes: usize, graphics: bool) -> Self {
        Self {
            addresses: repeat(lanes, Signal::default),
            misses: repeat(sets, Sender::default),
            texels: repeat(lanes, Signal::default),
            taps: repeat(lanes, || Taps::new(sets, graphics)),
            sets: repeat(sets, || CacheSet::new(sets, ways, lanes)),
            lookups: Fifo::new(QUEUE),
            ..Self::default()
        }
    }
}

impl Logic for TextureCache {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.steps, &mut self.current.push);

        // All sets look up their tags together.
        let able = self.sets.iter().all(|set| set.able.val());
        let look = self.current.pop.valid.val() && self.lookups.push.ready.val() && able;
        let last = self.taps.iter().all(|taps| taps.satisfied.val());
        self.current.pop.accept(look && last);
        self.lookups.push.offer(look, Lookup { step: self.current.pop.data.val(), last });
        if look {
            self.looked.set(self.looked.q() + 1);
        }

        // They read their lines together, once all are here.
        let present = self.sets.iter().all(|set| set.present.val());
        let read = self.lookups.pop.valid.val() && self.room.val() && present;
        self.lookups.pop.accept(read);
        if read {
            self.finished.set(self.finished.q() + 1);
        }
        let reading = self.reading.delay(Maybe::new(read, self.lookups.pop.data.val()));
        self.step.next = self.gathering.delay(reading.map(|it| it.step).when(reading.data.last));

        for (i, set) in self.sets.iter_mut().enumerate() {
            set.index.next = i.to_bits();
            set.invalidate.next = self.invalidate.val();
            set.look.next = look;
            set.read.next = read;
            set.fill.next = self.fill.val();
            connect(&mut set.misses, &mut self.misses[i]);
        }
        self.events.next = TextureEvents {
            hits: self.sets.iter().fold(bits::<5>(0), |count, set| count + set.hit.val()),
            misses: self.sets.iter().fold(bits::<5>(0), |count, set| count + set.miss.val()),
        };

        for (lane, taps) in self.taps.iter_mut().enumerate() {
            let mut served = bits::<CORNERS>(0);
            for (i, set) in self.sets.iter_mut().enumerate() {
                set.pending[lane].next = taps.pending.val();
                served = served | set.serves[lane].val();
                taps.lines[i].next = set.line.val();
            }
            taps.addresses.next = Maybe::new(self.current.push.fire(), self.addresses[lane].val());
            taps.served.next = served;
            taps.look.next = Maybe::new(look, self.looked.q());
            taps.read.next = Maybe::new(read, self.finished.q());
            taps.border.next = reading.map(|it| it.step.border);
            if let Some(decoding) = &mut taps.decoding {
                let step = reading.data.step;
                decoding.next = Maybe::new(step.filtering.sampled, step.decoding);
            }
            self.texels[lane].next = taps.texels.val();
        }
    }
}
