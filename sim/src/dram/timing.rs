//! When the DRAM answers.

use tesla_isa::Config;

use super::pins::Burst;

/// A memory with a fixed latency, whose reads and writes share one bus that moves a beat a clock.
/// Times are in memory clocks.
pub(super) struct Timing {
    read_latency: u64,
    write_latency: u64,
    /// The first clock that no access has booked.
    bus_free: u64,
}

impl Timing {
    pub fn new(config: &Config) -> Self {
        // A controller answers a write once it has a place in its queue, well before a read's data.
        let latency = config.dram_latency as u64;
        Self { read_latency: latency, write_latency: latency / 4, bus_free: 0 }
    }

    /// The clock of the first beat of a read that is taken `now`.
    pub fn read(&mut self, now: u64, burst: Burst) -> u64 {
        self.book(now, burst) + self.read_latency
    }

    /// The clock of the response to a write whose last part is taken `now`.
    pub fn write(&mut self, now: u64, burst: Burst) -> u64 {
        self.book(now, burst) + self.write_latency
    }

    fn book(&mut self, now: u64, burst: Burst) -> u64 {
        let start = self.bus_free.max(now);
        self.bus_free = start + u64::from(burst.beats);
        start
    }
}

/// Random stalls and delays, for tests. The default has none.
#[derive(Default)]
pub(super) struct Stalls {
    state: Option<u64>,
}

impl Stalls {
    pub fn seeded(seed: u64) -> Self {
        Self { state: Some(seed) }
    }

    /// Whether each of the five channels may move in this clock: three times in four.
    pub fn open_channels(&mut self) -> [bool; 5] {
        let bits = self.random().unwrap_or(u64::MAX);
        std::array::from_fn(|channel| bits >> (2 * channel) & 3 != 0)
    }

    /// Clocks to add to an access: for one in eight, up to 31.
    pub fn delay(&mut self) -> u64 {
        self.random().filter(|bits| bits & 7 == 0).map_or(0, |bits| bits >> 3 & 31)
    }

    /// The high half of a linear congruential generator, with Knuth's constants.
    fn random(&mut self) -> Option<u64> {
        let state = self.state.as_mut()?;
        *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        Some(*state >> 32)
    }
}
