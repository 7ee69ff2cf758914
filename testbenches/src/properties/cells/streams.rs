//! The cells that carry streams, each as the chip has it.
//!
//! The models hold their last payload when they have none to offer, as an idle block must.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::reflect::Shape;
use tesla_sim::engine::{Bench, Domains, Engine, EngineError};

use super::instances::cells;
use super::{Pins, Value};
use crate::harness::{Input, Outcome, Output, Runner};
use crate::random::Random;

const CASES: u32 = 3;

/// A stretch of clocks, and in how many of eight each end is willing.
#[derive(Clone, Debug)]
struct Spell {
    clocks: usize,
    pushes: usize,
    pops: usize,
}

/// Long enough to fill a deep queue and to wrap its pointers.
fn traffic() -> impl Strategy<Value = (Vec<Spell>, u64)> {
    let spell = (1..300usize, 1..=8usize, 1..=8usize);
    let spell = spell.prop_map(|(clocks, pushes, pops)| Spell { clocks, pushes, pops });
    (prop::collection::vec(spell, 1..12), any::<u64>())
}

fn clocks(spells: &[Spell]) -> impl Iterator<Item = &Spell> {
    spells.iter().flat_map(|spell| std::iter::repeat_n(spell, spell.clocks))
}

/// A cell's receiver, which gets a new payload in each clock whether or not it took the last.
struct Push {
    valid: Input<bool>,
    data: Pins,
    ready: Output<bool>,
}

impl Push {
    fn new(engine: &Engine, port: &str) -> Result<Self, EngineError> {
        Ok(Self {
            valid: Input::new(engine, &format!("{port}.valid")),
            data: Pins::new(engine, &format!("{port}.data"))?,
            ready: Output::new(engine, &format!("{port}.ready")),
        })
    }

    fn drive(&self, engine: &mut Engine, spell: &Spell, random: &mut Random) -> Option<Value> {
        let (valid, data) = (random.below(8) < spell.pushes, self.data.shake(engine, random));
        self.valid.set(engine, valid);
        valid.then_some(data)
    }
}

/// A cell's sender, with the model of the register behind it.
struct Pop {
    valid: Output<bool>,
    data: Pins,
    ready: Input<bool>,
    is_full: bool,
    is_taken: bool,
    held: Option<Value>,
}

impl Pop {
    fn new(engine: &Engine) -> Result<Self, EngineError> {
        let (valid, ready) = (Output::new(engine, "pop.valid"), Input::new(engine, "pop.ready"));
        let data = Pins::new(engine, "pop.data")?;
        Ok(Self { valid, data, ready, is_full: false, is_taken: false, held: None })
    }

    fn drive(&mut self, engine: &mut Engine, spell: &Spell, random: &mut Random) {
        self.is_taken = random.below(8) < spell.pops;
        self.ready.set(engine, self.is_taken);
    }

    fn check(&self, engine: &Engine) -> TestCaseResult {
        prop_assert_eq!(self.valid.get(engine), self.is_full, "pop.valid");
        if let Some(held) = &self.held {
            prop_assert_eq!(&self.data.get(engine), held, "pop.data");
        }
        Ok(())
    }

    fn has_room(&self) -> bool {
        !self.is_full || self.is_taken
    }

    /// The edge: if there is room, the register takes what `next` has. Says whether it did.
    fn load(&mut self, next: impl FnOnce() -> Option<Value>) -> bool {
        if !self.has_room() {
            return false;
        }
        let next = next();
        self.is_full = next.is_some();
        self.held = next.or(self.held.take());
        self.is_full
    }
}

fn fifos_are_queues(runner: &Runner) -> Outcome {
    cells(runner, "Fifo").try_for_each(|(fifo, depth)| {
        runner.check(fifo, CASES, traffic(), |bench, (spells, seed)| {
            let (push, mut pop) = (Push::new(bench, "push")?, Pop::new(bench)?);
            let (random, mut waiting) = (&mut Random::new(seed), VecDeque::new());
            let level = bench.signal("level")?;
            for spell in clocks(&spells) {
                let (offer, has_room) = (push.drive(bench, spell, random), waiting.len() < depth);
                pop.drive(bench, spell, random);
                pop.check(bench)?;
                prop_assert_eq!(push.ready.get(bench), has_room, "push.ready");
                prop_assert_eq!(bench.get_u64(level), waiting.len() as u64, "level");
                pop.load(|| waiting.pop_front());
                waiting.extend(offer.filter(|_| has_room));
                bench.step();
            }
            Ok(())
        })
    })
}

fn merges_take_turns(runner: &Runner) -> Outcome {
    cells(runner, "Merge").try_for_each(|(merge, _)| {
        runner.check(merge, CASES, traffic(), |bench, (spells, seed)| {
            let pushes = (0..).map(|index| format!("push[{index}]"));
            let pushes = pushes.take_while(|port| bench.signal(&format!("{port}.valid")).is_ok());
            let pushes: Vec<_> =
                pushes.map(|port| Push::new(bench, &port)).collect::<Result<_, _>>()?;
            let (mut pop, random) = (Pop::new(bench)?, &mut Random::new(seed));
            let mut line: Vec<usize> = (0..pushes.len()).collect();
            for spell in clocks(&spells) {
                let mut offers: Vec<_> =
                    pushes.iter().map(|it| it.drive(bench, spell, random)).collect();
                pop.drive(bench, spell, random);
                pop.check(bench)?;
                let place = line.iter().position(|&stream| offers[stream].is_some());
                let winner = place.filter(|_| pop.has_room()).map(|place| line[place]);
                for (stream, push) in pushes.iter().enumerate() {
                    prop_assert_eq!(
                        push.ready.get(bench),
                        winner == Some(stream),
                        "push[{}]",
                        stream
                    );
                }
                if pop.load(|| offers[winner?].take()) {
                    line.rotate_left(place.map_or(0, |place| place + 1));
                }
                bench.step();
            }
            Ok(())
        })
    })
}

/// The domain of a clock input.
fn domain(bench: &Bench, clock: &str) -> Result<Domains, TestCaseError> {
    match bench.shape(clock)? {
        Shape::Clock(name) => Ok(bench.domain(name)?),
        _ => Err(TestCaseError::fail(format!("`{clock}` is no clock"))),
    }
}

/// The edges of the two clocks come in any order at all. Each side knows how many payloads the
/// other had moved two of its own edges ago.
fn crossings_are_queues(runner: &Runner) -> Outcome {
    cells(runner, "CrossingFifo").try_for_each(|(fifo, depth)| {
        runner.check(fifo, CASES, traffic(), |bench, (spells, seed)| {
            let (push, mut pop) = (Push::new(bench, "push")?, Pop::new(bench)?);
            let (writer, reader) = (domain(bench, "push_clock")?, domain(bench, "pop_clock")?);
            let (random, mut waiting) = (&mut Random::new(seed), VecDeque::new());
            let (mut written, mut fetched, mut written_seen, mut fetched_seen) =
                (0, 0, [0; 2], [0; 2]);
            for spell in clocks(&spells) {
                let offer = push.drive(bench, spell, random);
                let has_room = written - fetched_seen[1] < depth;
                pop.drive(bench, spell, random);
                pop.check(bench)?;
                prop_assert_eq!(push.ready.get(bench), has_room, "push.ready");
                let (edge, before) = (*random.pick(&[writer, reader, writer | reader]), fetched);
                if edge.intersects(reader) {
                    let is_there = fetched < written_seen[1];
                    fetched += usize::from(pop.load(|| waiting.pop_front_if(|_| is_there)));
                    written_seen = [written, written_seen[0]];
                }
                if edge.intersects(writer) {
                    waiting.extend(offer.filter(|_| has_room).inspect(|_| written += 1));
                    fetched_seen = [before, fetched_seen[0]];
                }
                bench.edge(edge)?;
            }
            Ok(())
        })
    })
}

crate::properties! {
    "cells" {
        #[ours] fifos_are_queues: "Each FIFO of `mini` is a queue of its depth, and knows its level.",
        merges_take_turns: "Each merge of `mini` takes from its streams in turn.",
        #[ours] crossings_are_queues: "Each crossing FIFO of `mini` is a queue, in any order of edges.",
    }
}
