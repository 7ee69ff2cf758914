//! The caches' counters, and how the host reads them.

use tesla_hdl::prelude::*;
use tesla_isa::host::CacheCounter;

/// The code of a [`CacheCounter`].
pub type CounterIndex = Bits<4>;
/// The sum of 256 words fits.
const SUM_BITS: usize = 40;

/// A host's read of a counter. It visits every TPC and partition in turn, and each adds its count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Reading {
    /// The counter.
    pub counter: CounterIndex,
    /// The sum so far.
    pub sum: Bits<SUM_BITS>,
}

/// Counts one cache's hits and misses, up to `2^N - 1` of each in a core clock.
#[derive(LogicBlock, Part)]
pub struct Meter<const N: usize> {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Start again from zero.
    pub clear: Signal<In, bool>,
    /// The hits of this clock.
    pub hits: Signal<In, Bits<N>>,
    /// The misses of this clock.
    pub misses: Signal<In, Bits<N>>,
    /// A counter.
    pub counter: Signal<In, CounterIndex>,
    /// Its value if it is one of these two, or else 0.
    pub count: Signal<Out, Word>,

    first: usize,
    all_hits: Counter<Core, N>,
    all_misses: Counter<Core, N>,
}

impl<const N: usize> Meter<N> {
    /// The meter that holds the counter `hits` and the one after it.
    pub fn new(hits: CacheCounter) -> Self {
        Self { first: hits as usize, ..Self::default() }
    }
}

impl<const N: usize> Logic for Meter<N> {
    #[hdl_gen]
    fn update(&mut self) {
        self.all_hits.clear.next = self.clear.val();
        self.all_hits.amount.next = self.hits.val();
        self.all_misses.clear.next = self.clear.val();
        self.all_misses.amount.next = self.misses.val();
        self.count.next = if self.counter.val() == self.first as u64 {
            self.all_hits.total.val()
        } else if self.counter.val() == self.first as u64 + 1 {
            self.all_misses.total.val()
        } else {
            0.into()
        };
    }
}

/// A stage of the counter chain: adds a TPC's or a partition's count to a reading. A register follows,
/// unless there is no meter behind the stage.
#[hdl_fn]
pub fn add_count(reading: Maybe<Reading>, count: Word) -> Maybe<Reading> {
    reading.map(|it| Reading { sum: it.sum + count.resize(), ..it })
}
