//! What stands around a ROP: a source of requests, and a slow plain memory.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::RopActivity;
use tesla_hw::memory::link::{Purpose, Request, Response};
use tesla_hw::memory::packet::{Client, Packet};
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::graphics::StateWrite;
use tesla_sim::engine::{Bench, Engine};

use super::scene::Scene;
use crate::harness::{Agent, Output, Sink, Source, Stalls, cycle, expect};
use crate::oracle::memory::PlainMemory;

/// What has happened in some clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub clocks: usize,
    pub misses: usize,
    pub reads: usize,
    pub writes: usize,
}

pub struct Rig<'a> {
    pub bench: &'a mut Bench,
    pub scene: Scene,
    memory: PlainMemory,
    /// The clocks that memory takes over a read and over a write.
    latency: [usize; 2],
    /// Its responses to each, with the clocks at which they are due.
    owed: [VecDeque<(usize, Packet<Response>)>; 2],
    requests: Source<Packet<Request>>,
    responses: Sink<Packet<Response>>,
    to_memory: Sink<Packet<Request>>,
    from_memory: Source<Packet<Response>>,
    activity: Output<RopActivity>,
    clean: Output<bool>,
    /// What the activity adds up to, as in [`Scene::counts`].
    counts: [usize; 3],
    cost: Cost,
    now: usize,
}

impl<'a> Rig<'a> {
    pub fn new(
        bench: &'a mut Bench,
        scene: Scene,
        latency: [usize; 2],
        stalls: [Stalls; 4],
    ) -> Self {
        let [first, second, third, fourth] = stalls;
        Self {
            requests: Source::new(bench, "requests", first),
            responses: Sink::new(bench, "responses", second),
            to_memory: Sink::new(bench, "to_memory", third),
            from_memory: Source::new(bench, "from_memory", fourth),
            activity: Output::new(bench, "activity"),
            clean: Output::new(bench, "clean"),
            bench,
            scene,
            latency,
            memory: PlainMemory::default(),
            owed: Default::default(),
            counts: [0; 3],
            cost: Cost::default(),
            now: 0,
        }
    }

    /// Writes state registers, and leaves another value on the bus.
    pub fn write_state(&mut self, writes: &[StateWrite]) -> TestCaseResult {
        for &write in writes {
            self.bench.poke("state", Maybe::new(true, write));
            self.step()?;
            self.bench
                .poke("state", Maybe::new(false, StateWrite { value: !write.value, ..write }));
        }
        Ok(())
    }

    /// Sends the scene's requests, and checks their responses.
    pub fn serve(&mut self) -> Result<Cost, TestCaseError> {
        let (requests, responses): (Vec<_>, Vec<_>) = self.scene.exchanges.drain(..).unzip();
        self.requests.extend(requests);
        self.cost = Cost::default();
        for (index, response) in responses.into_iter().enumerate() {
            self.until(|rig| !rig.responses.received.is_empty())?;
            prop_assert_eq!(self.responses.received.pop(), Some(response), "response {}", index);
        }
        prop_assert_eq!(self.counts, self.scene.counts, "the activity");
        Ok(self.cost)
    }

    /// Flushes, and checks memory. Then changes it, which a ROP that has forgotten nothing will miss.
    pub fn flush(&mut self) -> Result<Cost, TestCaseError> {
        self.cost = Cost::default();
        self.bench.poke("flush", true);
        self.until(|rig| rig.clean.get(rig.bench))?;
        let cost = self.cost;
        prop_assert!(self.owed.iter().all(VecDeque::is_empty), "memory has yet to answer");
        prop_assert!(self.from_memory.waiting.is_empty(), "an answer has yet to come");
        prop_assert_eq!(self.memory.difference(&self.scene.memory), None, "memory differs");
        for flush in [true, false] {
            self.bench.poke("flush", flush);
            self.step()?;
            expect(self.bench, "clean", true)?;
            expect(self.bench, "activity", RopActivity::default())?;
            expect(self.bench, "to_memory.valid", false)?;
        }
        prop_assert!(self.responses.received.is_empty(), "a response to nothing");
        for &piece in self.scene.pieces.iter().take(4) {
            for address in (piece..=piece + 248).step_by(8) {
                let value = self.scene.random.bits();
                self.memory.store(address, 8, value);
                self.scene.memory.store(address, 8, value);
            }
        }
        Ok(cost)
    }

    fn until(&mut self, is_done: impl Fn(&Self) -> bool) -> TestCaseResult {
        let deadline = self.now + 2000 + 8 * (self.latency[0] + self.latency[1]);
        while !is_done(self) {
            prop_assert!(self.now < deadline, "the ROP hangs");
            self.step()?;
        }
        Ok(())
    }

    fn step(&mut self) -> TestCaseResult {
        let mut watch = Watch(&self.activity, RopActivity::default());
        let Self { requests, responses, to_memory, from_memory, .. } = self;
        let sent = requests.sent;
        cycle(self.bench, &mut [requests, responses, to_memory, from_memory, &mut watch])?;
        let RopActivity { depth_quad, colour_quad, cleared_sector, miss, busy } = watch.1;
        for (count, event) in self.counts.iter_mut().zip([depth_quad, colour_quad, cleared_sector])
        {
            *count += usize::from(event);
            prop_assert!(busy || !(event || miss), "it works and is not busy");
        }
        let has_quad = sent > self.counts.iter().sum() || self.requests.sent > sent;
        let is_at_work = self.activity.get(self.bench).busy && !self.clean.get(self.bench);
        prop_assert!(is_at_work || !has_quad, "it has a request and is not busy");
        self.now += 1;
        self.cost.clocks += 1;
        self.cost.misses += usize::from(miss);

        if let Some(packet) = self.to_memory.received.pop() {
            let Request { write, purpose, extra_sectors, .. } = packet.message;
            prop_assert!(
                packet.client == Client::Rop && purpose == Purpose::Data && extra_sectors == 0
            );
            *if write { &mut self.cost.writes } else { &mut self.cost.reads } += 1;
            let (kind, response) = (usize::from(write), self.memory.serve(&packet.message)[0]);
            self.owed[kind].push_back((self.now + self.latency[kind], packet.carrying(response)));
        }
        for owed in &mut self.owed {
            if owed.front().is_some_and(|&(due, _)| due <= self.now) {
                self.from_memory.extend(owed.pop_front().map(|(_, response)| response));
            }
        }
        Ok(())
    }
}

/// Sees the activity that an edge sees.
struct Watch<'a>(&'a Output<RopActivity>, RopActivity);

impl Agent for Watch<'_> {
    fn drive(&mut self, _: &mut Engine) {}

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        self.1 = self.0.get(engine);
        Ok(())
    }
}
