//! The pipe of `trace`, with the test as its cores.

use std::array::from_fn;
use std::collections::{BTreeMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::*;
use tesla_hw::sm::ray_pipe::RayPipe;
use tesla_hw::sm::types::{BEATS, Dispatch, FaultRecord, LANES, Launch, Physical, Row, RowWrite};
use tesla_hw::sm::types::{ScoreboardTag, WarpIndex};
use tesla_isa::pipes::MAX_QUEUE;
use tesla_isa::ray::MAX_VISITS;
use tesla_isa::{Config, WARP_SIZE};
use tesla_model::ray::Query;
use tesla_sim::engine::Engine;

use super::rig::{Cache, Pace};
use super::scene::Scene;
use super::world::World;
use super::{fault, seed};
use crate::harness::{Agent, Input, Outcome, Output, Runner, Sink, cycle};
use crate::random::Random;

/// A register, and what it holds in each thread.
type Read = (Maybe<Physical>, [u32; WARP_SIZE]);

/// An instruction, and all that must come of it.
struct Work {
    dispatch: Dispatch,
    reads: VecDeque<Read>,
    /// By register and thread.
    writes: BTreeMap<(usize, usize), u32>,
    faults: Vec<FaultRecord>,
    queries: Vec<Query>,
}

impl Work {
    /// Those with different `names` have different warps and destinations.
    fn new(
        name: usize,
        is_sparse: bool,
        scene: &Scene,
        world: &World,
        random: &mut Random,
    ) -> Self {
        let mut it: Dispatch = random.wire();
        let (some, one) = (random.bits() as u32, 1 << random.below(WARP_SIZE));
        let masks =
            if is_sparse { [0, one, one, some & 0x8421_1248] } else { [0, some, some, u32::MAX] };
        it.mask = random.pick(&masks).to_bits();
        it.tag.warp = name.to_bits();
        it.d.data = (name << 5 | random.below(8) << 2).to_bits();
        for four in [&mut it.b, &mut it.c] {
            four.data = four.data & !bits(3);
        }
        for operand in [&mut it.d, &mut it.a, &mut it.b, &mut it.c] {
            operand.valid = !random.one_in(12);
        }

        let any_hit = it.modifiers.any_hit();
        let all: [Query; WARP_SIZE] = from_fn(|_| Query { any_hit, ..world.query(scene, random) });
        let read = |word: usize| {
            let register = [it.b, it.c][word / 4].map(|first| first + word as u64 % 4);
            (register, all.map(|query| query.ray[word]))
        };
        let reads = (0..8).map(read).chain([(it.a, all.map(|query| query.root))]).collect();
        let mut work =
            Self { dispatch: it, reads, writes: BTreeMap::new(), faults: vec![], queries: vec![] };
        for (thread, query) in
            all.into_iter().enumerate().filter(|(thread, _)| it.mask.get_bit(*thread))
        {
            let walk = world.walk(query, &mut vec![]);
            let results = (it.d.data.index()..).zip(walk.hit).filter(|_| it.d.valid);
            work.writes.extend(results.map(|(register, word)| ((register, thread), word)));
            let ((fault, address), threads) = (fault(&walk), (1_u32 << thread).to_bits());
            let record =
                FaultRecord { fault, resources: it.resources, threads, pc: it.pc, address };
            work.faults.extend(walk.fault.map(|_| record));
            work.queries.push(query);
        }
        work
    }
}

/// The cores, as the pipe sees them.
struct Cores {
    undispatched: VecDeque<Work>,
    /// Those that have not retired, oldest first.
    running: Vec<Work>,
    credits: usize,
    rows: VecDeque<Row>,
    random: Random,
    dispatch: Input<Maybe<Dispatch>>,
    row: Input<Maybe<Row>>,
    /// The read port is free.
    grant: Input<bool>,
    is_granting: bool,
    reading: Output<bool>,
    read: Output<Maybe<Physical>>,
    writes: Sink<RowWrite>,
    collected: Output<Maybe<WarpIndex>>,
    credit: Output<bool>,
    predicate_write: Output<bool>,
    retire: Output<Maybe<ScoreboardTag>>,
    fault: Output<Maybe<FaultRecord>>,
}

fn option<T: Wire>(maybe: Maybe<T>) -> Option<T> {
    maybe.valid.then_some(maybe.data)
}

fn stray(what: &str) -> TestCaseError {
    TestCaseError::fail(format!("no instruction is due {what}"))
}

impl Cores {
    fn new(engine: &Engine, work: Vec<Work>, pace: &Pace, random: Random) -> Self {
        Self {
            undispatched: work.into(),
            running: vec![],
            credits: MAX_QUEUE,
            rows: VecDeque::new(),
            random,
            dispatch: Input::new(engine, "port.dispatch"),
            row: Input::new(engine, "port.rows[0]"),
            grant: Input::new(engine, "port.reads[0].ready"),
            is_granting: false,
            reading: Output::new(engine, "port.reads[0].valid"),
            read: Output::new(engine, "port.reads[0].data"),
            writes: Sink::new(engine, "port.write", pace.hits.clone()),
            collected: Output::new(engine, "port.collected"),
            credit: Output::new(engine, "port.credit"),
            predicate_write: Output::new(engine, "port.predicate_write.valid"),
            retire: Output::new(engine, "port.retire"),
            fault: Output::new(engine, "fault_record"),
        }
    }

    fn is_done(&self) -> bool {
        self.undispatched.is_empty() && self.running.is_empty() && self.credits == MAX_QUEUE
    }

    fn serve_read(&mut self, engine: &Engine) -> TestCaseResult {
        let mut collected = None;
        if self.is_granting && self.reading.get(engine) {
            let work =
                self.running.iter_mut().find(|it| !it.reads.is_empty()).ok_or(stray("a read"))?;
            let (register, words) = work.reads.pop_front().ok_or(stray("a read"))?;
            prop_assert_eq!(self.read.get(engine), register);
            self.rows.extend(
                (0..BEATS).map(|beat| Row::from_fn(|lane| words[LANES * beat + lane].to_bits())),
            );
            collected = work.reads.is_empty().then_some(work.dispatch.tag.warp);
        }
        prop_assert_eq!(option(self.collected.get(engine)), collected);
        Ok(())
    }

    fn take_results(&mut self, engine: &Engine) -> TestCaseResult {
        self.writes.sample(engine)?;
        if let Some(RowWrite { register, beat, lanes, row }) = self.writes.received.pop() {
            for lane in (0..LANES).filter(|&lane| lanes.get_bit(lane)) {
                let place = (register.index(), LANES * beat.index() + lane);
                let wanted = self.running.iter_mut().find_map(|it| it.writes.remove(&place));
                prop_assert_eq!(
                    Some(row[lane].to_u32()),
                    wanted,
                    "register and thread {:?}",
                    place
                );
            }
        }
        if let Some(record) = option(self.fault.get(engine)) {
            let work = self.running.iter_mut().find(|it| it.faults.contains(&record));
            work.ok_or(stray("this fault"))?.faults.retain(|it| *it != record);
        }
        if let Some(tag) = option(self.retire.get(engine)) {
            let place = self.running.iter().position(|it| it.dispatch.tag == tag);
            let Work { reads, writes, faults, .. } =
                self.running.remove(place.ok_or(stray("to retire"))?);
            prop_assert!(
                reads.is_empty() && writes.is_empty() && faults.is_empty(),
                "it retires early"
            );
        }
        Ok(())
    }
}

impl Agent for Cores {
    fn drive(&mut self, engine: &mut Engine) {
        let goes = self.credits > 0 && self.random.one_in(4);
        let work = self.undispatched.pop_front_if(|_| goes);
        self.dispatch.set(
            engine,
            work.as_ref().map_or_else(Maybe::default, |it| Maybe::new(true, it.dispatch)),
        );
        self.credits -= usize::from(work.is_some());
        self.running.extend(work);

        let row = self.rows.pop_front();
        self.row.set(engine, Maybe::new(row.is_some(), row.unwrap_or_else(|| self.random.wire())));
        self.is_granting = self.rows.is_empty() && !self.random.one_in(4);
        self.grant.set(engine, self.is_granting);
        self.writes.drive(engine);
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        self.serve_read(engine)?;
        self.take_results(engine)?;
        self.credits += usize::from(self.credit.get(engine));
        prop_assert!(self.credits <= MAX_QUEUE && !self.predicate_write.get(engine));
        Ok(())
    }
}

fn runs_warps(runner: &Runner) -> Outcome {
    runner.configs([Config::mini_turing()]).filter(|it| it.rt_core).try_for_each(|config| {
        let cases = (seed(), any::<bool>(), 1..12_usize, Pace::any());
        runner.check(
            RayPipe::new(&config),
            8,
            cases,
            |bench, (seed, is_sparse, count, mut pace)| {
                let mut random = Random::new(seed);
                let (scene, world) = World::any(&mut random);
                let world = World { visits: MAX_VISITS, ..world };
                // Many slow instructions of few rays fill the table of warps.
                let count = if is_sparse { 20 + count } else { count };
                pace.miss += if is_sparse { 500 } else { 0 };
                let first = random.below(64);
                let work =
                    |i| Work::new((first + 5 * i) % 64, is_sparse, &scene, &world, &mut random);
                let work = Vec::from_iter((0..count).map(work));
                let queries = Vec::from_iter(work.iter().flat_map(|it| it.queries.clone()));

                let (memory_base, memory_limit) = (world.base.to_bits(), world.limit.to_bits());
                bench.poke("launch", Launch { memory_base, memory_limit, ..random.wire() });
                let (mut cores, mut cache) =
                    (Cores::new(bench, work, &pace, random), Cache::new(bench, &world, &pace));
                while !cores.is_done() {
                    cycle(bench, &mut [&mut cores, &mut cache])?;
                }
                runner.count("rays", queries.len());
                cache.finish(&queries)
            },
        )
    })
}

crate::properties! {
    "ray-pipe" {
        runs_warps: "Each thread gets the hit or the fault of its own ray before its instruction retires, whatever stalls.",
    }
}
