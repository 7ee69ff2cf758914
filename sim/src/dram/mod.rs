//! The DRAM behind a partition: an AXI4 subordinate over a [`Memory`].
//!
//! It takes all the freedom that AXI gives it, so that hardware which assumes more fails here. A
//! write takes effect only when it is answered. Reads take their data alternately as early and as
//! late as they may, so they pass earlier writes and are passed by later ones.

mod pins;
mod timing;

use std::collections::VecDeque;

use tesla_isa::Config;

use crate::engine::{Engine, EngineError};
use crate::memory::Memory;
use pins::{BEAT_BYTES, Burst, Pins, ReadBeat, WriteBeat};
use timing::{Stalls, Timing};

/// Memory is dealt out to the partitions in stripes of this many bytes.
const STRIPE_BYTES: u64 = 256;

/// A rule of AXI that the chip broke.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AxiViolation(String);

struct Read {
    /// The beats that are still to go.
    burst: Burst,
    due: u64,
    /// Its data wait in `early`.
    is_early: bool,
}

struct Write {
    burst: Burst,
    due: u64,
}

/// One partition's DRAM. At each edge of the memory clock, call [`Self::sample`] before the edge and
/// [`Self::drive`] after it. An address past the end of memory is answered with DECERR.
pub struct Dram {
    pins: Pins,
    stripes: Stripes,
    timing: Timing,
    stalls: Stalls,
    is_silent: bool,
    /// Edges so far.
    now: u64,
    next_read_is_early: bool,
    reads: VecDeque<Read>,
    /// The data of the reads that took theirs early.
    early: VecDeque<ReadBeat>,
    /// Write addresses whose data have not all come.
    addresses: VecDeque<Burst>,
    /// The data of `writes`, then of `addresses`, then any that came before their address.
    beats: VecDeque<WriteBeat>,
    /// How many of those belong to `writes`.
    claimed: usize,
    writes: VecDeque<Write>,
}

impl Dram {
    /// The DRAM of a `partition`, on the engine's AXI manager port of the given name.
    pub fn new(
        engine: &Engine,
        port: &str,
        config: &Config,
        partition: usize,
    ) -> Result<Self, EngineError> {
        Ok(Self {
            pins: Pins::new(engine, port)?,
            stripes: Stripes { partition: partition as u64, partitions: config.partitions as u64 },
            timing: Timing::new(config),
            stalls: Stalls::default(),
            is_silent: false,
            now: 0,
            next_read_is_early: true,
            reads: VecDeque::new(),
            early: VecDeque::new(),
            addresses: VecDeque::new(),
            beats: VecDeque::new(),
            claimed: 0,
            writes: VecDeque::new(),
        })
    }

    /// From now on stalls every channel and delays every access at random, as `seed` decides.
    pub fn stall(&mut self, seed: u64) {
        self.stalls = Stalls::seeded(seed.wrapping_add(self.stripes.partition << 32));
    }

    /// Answers nothing more until the next reset.
    pub(crate) fn fall_silent(&mut self) {
        self.is_silent = true;
    }

    /// Drops every access in flight. It takes no more until the next [`Self::drive`].
    pub fn reset(&mut self, engine: &mut Engine) {
        self.pins.reset(engine);
        self.reads.clear();
        self.early.clear();
        self.addresses.clear();
        self.beats.clear();
        self.writes.clear();
        (self.claimed, self.is_silent) = (0, false);
    }

    /// Sees what the coming edge will see.
    pub fn sample(&mut self, engine: &Engine, memory: &Memory) -> Result<(), AxiViolation> {
        self.now += 1;
        let taken = self.pins.sample(engine)?;
        if let Some(burst) = taken.read {
            let due = self.timing.read(self.now, burst) + self.stalls.delay();
            let is_early = self.next_read_is_early;
            self.next_read_is_early = !is_early;
            if is_early {
                self.early.extend(burst.rests().map(|rest| self.stripes.load(memory, rest)));
            }
            self.reads.push_back(Read { burst, due, is_early });
        }
        self.addresses.extend(taken.write);
        self.beats.extend(taken.beat);
        if let Some(burst) = self
            .addresses
            .pop_front_if(|burst| self.beats.len() >= self.claimed + burst.beats as usize)
        {
            let mut pairs = burst.rests().zip(self.beats.range(self.claimed..));
            if pairs.any(|(rest, beat)| beat.last != (rest.beats == 1)) {
                return Err(self.pins.violation("`wlast` is not on just the last beat of a write"));
            }
            self.claimed += burst.beats as usize;
            let due = self.timing.write(self.now, burst) + self.stalls.delay();
            self.writes.push_back(Write { burst, due });
        }
        Ok(())
    }

    /// Sets the pins for the next edge.
    pub fn drive(&mut self, engine: &mut Engine, memory: &mut Memory) {
        let [read, write, beat, data, response] = self.stalls.open_channels();
        self.pins.accept(engine, [read, write, beat]);
        if self.pins.can_offer_data() {
            let beat = if data && !self.is_silent { self.next_beat(memory) } else { None };
            self.pins.offer_data(engine, beat);
        }
        if self.pins.can_offer_response() {
            let failed = if response && !self.is_silent { self.finish_write(memory) } else { None };
            self.pins.offer_response(engine, failed);
        }
    }

    fn next_beat(&mut self, memory: &Memory) -> Option<ReadBeat> {
        let read = self.reads.front_mut().filter(|read| read.due <= self.now + 1)?;
        let early = if read.is_early { self.early.pop_front() } else { None };
        let beat = early.unwrap_or_else(|| self.stripes.load(memory, read.burst));
        let rest = read.burst.rests().nth(1);
        match rest {
            Some(rest) => read.burst = rest,
            None => drop(self.reads.pop_front()),
        }
        Some(beat)
    }

    /// Carries out the oldest write if it is due, and says whether it failed.
    fn finish_write(&mut self, memory: &mut Memory) -> Option<bool> {
        let Write { burst, .. } = self.writes.pop_front_if(|write| write.due <= self.now + 1)?;
        self.claimed -= burst.beats as usize;
        let mut failed = false;
        for (rest, beat) in burst.rests().zip(self.beats.drain(..burst.beats as usize)) {
            failed |= self.stripes.store(memory, rest.address, beat).is_none();
        }
        Some(failed)
    }
}

/// Which stripes of the memory a partition holds.
struct Stripes {
    partition: u64,
    partitions: u64,
}

impl Stripes {
    /// Where an address of the port lies in memory, if it does.
    fn place(&self, memory: &Memory, address: u32) -> Option<u32> {
        let (stripe, offset) =
            (u64::from(address) / STRIPE_BYTES, u64::from(address) % STRIPE_BYTES);
        let place = (stripe * self.partitions + self.partition) * STRIPE_BYTES + offset;
        u32::try_from(place).ok().filter(|&place| place < memory.end())
    }

    /// The first beat of `burst`.
    fn load(&self, memory: &Memory, burst: Burst) -> ReadBeat {
        let (mut bytes, place) = ([0; BEAT_BYTES], self.place(memory, burst.address));
        if let Some(place) = place {
            memory.load(place, &mut bytes);
        }
        ReadBeat {
            data: u128::from_le_bytes(bytes),
            failed: place.is_none(),
            last: burst.beats == 1,
        }
    }

    fn store(&self, memory: &mut Memory, address: u32, beat: WriteBeat) -> Option<()> {
        let (mut bytes, place) = ([0; BEAT_BYTES], self.place(memory, address)?);
        memory.load(place, &mut bytes);
        for (index, byte) in beat.data.to_le_bytes().into_iter().enumerate() {
            if beat.strobes >> index & 1 == 1 {
                bytes[index] = byte;
            }
        }
        memory.store(place, &bytes);
        Some(())
    }
}
