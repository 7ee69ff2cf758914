//! The DRAM behind a partition: an AXI4 subordinate over a [`Memory`].
//!
//! It takes all the freedom that AXI gives it, so that hardware which assumes more fails here. A
//! write takes effect only when it is answered. Reads take their data alternately as early and as
//! late as they may, so they pass earlier writes and are passed by later ones.

mod controller;
mod data_sheet;
mod pins;
mod state;
mod stripes;
mod timing;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use tesla_engine::{Engine, EngineError};
use tesla_isa::Config;
use tesla_model::memory::Memory;

pub use controller::{Command, Direction, RowCounts};
use pins::{Burst, Pins, ReadBeat, WriteBeat};
pub use state::DramState;
use state::Parts;
use stripes::Stripes;
use timing::{Stalls, Timing};

/// A rule of AXI that the chip broke.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AxiViolation(String);

#[derive(Clone, Serialize, Deserialize)]
struct Access {
    /// The beats that are still to go.
    burst: Burst,
    /// The clock of its answer; the last of all until it has had its turn.
    due: u64,
    /// It is a read whose data wait in `early`.
    is_early: bool,
}

/// What is in flight.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Traffic {
    /// By direction, in the order in which they came and are answered.
    accesses: [VecDeque<Access>; 2],
    /// How many have been answered, by direction. That is the number of the oldest.
    answered: [u64; 2],
    /// The data of the reads that took theirs early.
    early: VecDeque<ReadBeat>,
    /// Write addresses whose data have not all come.
    addresses: VecDeque<Burst>,
    /// The data of the writes, then of `addresses`, then any that came before their address.
    beats: VecDeque<WriteBeat>,
    /// How many of those belong to the writes.
    claimed: usize,
    is_silent: bool,
}

/// One partition's DRAM. At each edge of the memory clock, call [`Self::sample`] before the edge and
/// [`Self::drive`] after it. An address past the end of memory is answered with DECERR.
pub struct Dram {
    pins: Pins,
    stripes: Stripes,
    timing: Timing,
    stalls: Stalls,
    /// Edges so far.
    now: u64,
    traffic: Traffic,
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
            stripes: Stripes {
                partition: partition as u64,
                partitions: config.memory_ports() as u64,
            },
            timing: Timing::new(config),
            stalls: Stalls::default(),
            now: 0,
            traffic: Traffic::default(),
        })
    }

    /// From now on stalls every channel and delays every access at random, as `seed` decides.
    pub fn stall(&mut self, seed: u64) {
        self.stalls = Stalls::seeded(seed.wrapping_add(self.stripes.partition << 32));
    }

    /// Answers nothing more until the next reset.
    pub(crate) fn fall_silent(&mut self) {
        self.traffic.is_silent = true;
    }

    /// Drops every access in flight. It takes no more until the next [`Self::drive`].
    pub fn reset(&mut self, engine: &mut Engine) {
        self.pins.reset(engine);
        self.timing.reset();
        self.traffic = Traffic::default();
    }

    /// Its state, for [`Self::restore`].
    pub fn save(&self) -> DramState {
        DramState(Parts {
            handshakes: self.pins.save(),
            timing: self.timing.clone(),
            stalls: self.stalls.clone(),
            now: self.now,
            traffic: self.traffic.clone(),
        })
    }

    /// Goes back to a state. The pins are the engine's, and must go back with it.
    pub fn restore(&mut self, state: DramState) {
        let Parts { handshakes, timing, stalls, now, traffic } = state.0;
        self.pins.restore(handshakes);
        (self.timing, self.stalls, self.now, self.traffic) = (timing, stalls, now, traffic);
    }

    /// What its controller told the DRAM chips at the last edge.
    pub fn command(&self) -> Option<Command> {
        self.timing.command
    }

    /// How the accesses since [`Self::clear_row_counts`] found their rows.
    pub fn row_counts(&self) -> RowCounts {
        self.timing.row_counts()
    }

    /// Counts from zero again.
    pub fn clear_row_counts(&mut self) {
        self.timing.clear_row_counts();
    }

    /// Sees what the coming edge will see.
    pub fn sample(&mut self, engine: &Engine, memory: &Memory) -> Result<(), AxiViolation> {
        self.now += 1;
        let taken = self.pins.sample(engine)?;
        if let Some(burst) = taken.read
            && self.accept(Direction::Read, burst).is_early
        {
            self.traffic.early.extend(burst.rests().map(|rest| self.stripes.load(memory, rest)));
        }
        let Traffic { addresses, beats, claimed, .. } = &mut self.traffic;
        addresses.extend(taken.write);
        beats.extend(taken.beat);
        if let Some(burst) =
            addresses.pop_front_if(|burst| beats.len() >= *claimed + burst.beats as usize)
        {
            let mut pairs = burst.rests().zip(beats.range(*claimed..));
            if pairs.any(|(rest, beat)| beat.last != (rest.beats == 1)) {
                return Err(self.pins.violation("`wlast` is not on just the last beat of a write"));
            }
            *claimed += burst.beats as usize;
            self.accept(Direction::Write, burst);
        }
        if let Some((direction, number, last_beat)) = self.timing.tick(self.now) {
            let place = number - self.traffic.answered[direction as usize];
            let access = &mut self.traffic.accesses[direction as usize][place as usize];
            let due = (last_beat + 1).saturating_sub(access.burst.beats.into());
            access.due = due + self.stalls.delay();
        }
        Ok(())
    }

    /// Sets the pins for the next edge.
    pub fn drive(&mut self, engine: &mut Engine, memory: &mut Memory) {
        let [read, write, beat, data, response] = self.stalls.open_channels();
        let [data, response] = [data, response].map(|open| open && !self.traffic.is_silent);
        self.pins.accept(engine, [read, write, beat]);
        if self.pins.can_offer_data() {
            let beat = if data { self.next_beat(memory) } else { None };
            self.pins.offer_data(engine, beat);
        }
        if self.pins.can_offer_response() {
            let failed = if response { self.finish_write(memory) } else { None };
            self.pins.offer_response(engine, failed);
        }
    }

    fn accept(&mut self, direction: Direction, burst: Burst) -> &Access {
        let queue = &mut self.traffic.accesses[direction as usize];
        let number = self.traffic.answered[direction as usize] + queue.len() as u64;
        let due = self.timing.accept(self.now, direction, number, burst);
        let due = due.map_or(u64::MAX, |due| due + self.stalls.delay());
        let is_early = direction == Direction::Read && number.is_multiple_of(2);
        queue.push_back(Access { burst, due, is_early });
        &queue[queue.len() - 1]
    }

    fn next_beat(&mut self, memory: &Memory) -> Option<ReadBeat> {
        let Traffic { accesses: [reads, _], answered: [answered, _], early, .. } =
            &mut self.traffic;
        let read = reads.front_mut().filter(|read| read.due <= self.now + 1)?;
        let early = if read.is_early { early.pop_front() } else { None };
        let beat = early.unwrap_or_else(|| self.stripes.load(memory, read.burst));
        if let Some(rest) = read.burst.rests().nth(1) {
            read.burst = rest;
        } else {
            reads.pop_front();
            *answered += 1;
        }
        Some(beat)
    }

    /// Carries out the oldest write if it is due, and says whether it failed.
    fn finish_write(&mut self, memory: &mut Memory) -> Option<bool> {
        let Traffic { accesses: [_, writes], answered: [_, answered], beats, claimed, .. } =
            &mut self.traffic;
        let Access { burst, .. } = writes.pop_front_if(|write| write.due <= self.now + 1)?;
        *answered += 1;
        *claimed -= burst.beats as usize;
        let mut failed = false;
        for (rest, beat) in burst.rests().zip(beats.drain(..burst.beats as usize)) {
            failed |= self.stripes.store(memory, rest.address, beat).is_none();
        }
        Some(failed)
    }
}
