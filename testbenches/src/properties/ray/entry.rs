//! A ray's way in, a block at a time: from its thread's registers to a query, and on to its course.

use std::collections::VecDeque;

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_hw::ray::{Query, Ray};
use tesla_hw::sm::types::{BEATS, Dispatch, LANES, Row};
use tesla_isa::pipes::MAX_QUEUE;
use tesla_isa::{Config, WARP_SIZE};
use tesla_model::ray::{self as model, rank};

use super::scene::Scene;
use super::seed;
use super::units::course;
use crate::block::Block;
use crate::harness::{Failure, Outcome, Runner, Sink, Source, Stalls, cycle, expect};
use crate::operands::single;
use crate::properties::sm::maybe::{expect_maybe, maybe};
use crate::random::Random;

/// A thread's ray, and then its root.
type Registers = Array<Word, 9>;

fn of_turing(path: &str) -> Result<Box<dyn Part>, Failure> {
    Ok(Block::find(path, &Config::mini_turing()).map_err(Failure::of)?.build())
}

/// Every bit of every register counts here, though few of them would change a hit.
fn sends_each_threads_registers(runner: &Runner) -> Outcome {
    const INSTRUCTIONS: usize = 6;
    let cases = (seed(), Stalls::any(), Stalls::any());
    runner.check(of_turing("ray-feeder")?, 4, cases, |bench, (seed, late, later)| {
        let random = &mut Random::new(seed);
        let (mut all, mut places, mut reads, mut queries) =
            (vec![], vec![], VecDeque::new(), vec![]);
        for _ in 0..INSTRUCTIONS {
            let (mut it, place): (Dispatch, Bits<4>) = (random.wire(), random.wire());
            it.mask = *random.pick(&[it.mask, it.mask, Bits::mask(), bits(0)]);
            let threads: Array<Registers, WARP_SIZE> = random.wire();
            let fours = (0..8).map(|word| [it.b, it.c][word / 4].map(|it| it + word as u64 % 4));
            for (word, register) in fours.chain([it.a]).enumerate() {
                let row = |beat| Row::from_fn(|lane| threads[LANES * beat + lane][word]);
                let collected = (word == 8).then_some(it.tag.warp);
                reads.push_back((register, Vec::from_iter((0..BEATS).map(row)), collected));
            }
            queries.extend((0..WARP_SIZE).filter(|&thread| it.mask.get_bit(thread)).map(
                |thread| {
                    let (ray, root) = (threads[thread].unpack::<Ray>(), threads[thread][8]);
                    let tag = (WARP_SIZE * place.index() + thread).to_bits();
                    Query { ray, root, any_hit: it.modifiers.any_hit(), tag }
                },
            ));
            all.push(it);
            places.push(place);
        }
        let mut placed = Sink::new(bench, "instructions", late).expecting(all.clone());
        let mut rays = Sink::new(bench, "rays", later).expecting(queries);
        let (mut sent, mut credits, mut rows) = (0, 0, VecDeque::new());
        for _ in 0..INSTRUCTIONS * (100 + Stalls::LONGEST * WARP_SIZE) {
            let next = all.get(sent).filter(|_| sent < credits + MAX_QUEUE && random.one_in(4));
            sent += usize::from(next.is_some());
            bench.poke("dispatch", maybe(next.copied(), random));
            bench.poke("row", maybe(rows.pop_front(), random));
            bench.poke("place", places[placed.received.len() % INSTRUCTIONS]);
            let ready = rows.is_empty() && !random.one_in(4);
            bench.poke("read.ready", ready);
            let mut collected = None;
            if ready && bench.peek("read.valid") {
                let due = reads.pop_front().ok_or(TestCaseError::fail("a stray read"))?;
                expect(bench, "read.data", due.0)?;
                (rows, collected) = (due.1.into(), due.2);
            }
            expect_maybe(bench, "collected", collected)?;
            credits += usize::from(bench.peek::<bool>("credit"));
            cycle(bench, &mut [&mut placed, &mut rays])?;
        }
        prop_assert_eq!(credits, INSTRUCTIONS, "each instruction gives its credit back");
        placed.finish().and(rays.finish())
    })
}

/// A ray of a scene, or one whose direction is any floats at all.
fn any_ray(random: &mut Random) -> [u32; 8] {
    let mut words = Scene::soup(1, 1.0, random).wild_ray(random);
    if random.one_in(2) {
        words[4..7].copy_from_slice(&single::floats(random));
    }
    words
}

fn prepares_rays_as_the_model(runner: &Runner) -> Outcome {
    const RAYS: usize = 300;
    /// The clocks that a ray takes, and more.
    const LATENCY: usize = 20;
    runner.check(
        of_turing("rt_core.setup")?,
        8,
        (seed(), Stalls::any()),
        |bench, (seed, stalls)| {
            let (random, mut due) = (&mut Random::new(seed), VecDeque::new());
            let mut source = Source::new(bench, "rays", stalls);
            for words in Vec::from_iter((0..RAYS).map(|_| any_ray(random))) {
                let query =
                    Query { ray: Array(words.map(u32::to_bits::<32>)).cast(), ..random.wire() };
                source.extend([query]);
                due.push_back((query, model::Course::new(words)));
            }
            let mut has_slot = false;
            for _ in 0..RAYS * LATENCY {
                let before = source.sent;
                has_slot |= random.one_in(2);
                bench.poke("free_slot.valid", has_slot);
                bench.poke_u64("free_slot.data", before as u64 % 128);
                cycle(bench, &mut [&mut source])?;
                has_slot &= source.sent == before;
                if !bench.peek::<bool>("ready.valid") {
                    continue;
                }
                prop_assert_eq!(
                    bench.peek_u64("ready.data.slot") as usize,
                    (RAYS - due.len()) % 128
                );
                let (query, proper) = due.pop_front().ok_or(TestCaseError::fail("a stray ray"))?;
                expect_maybe(bench, "ready.data.item.start.root", proper.map(|_| query.root))?;
                expect(bench, "ready.data.item.start.t_max", query.ray.t_max)?;
                expect(bench, "ready.data.item.start.any_hit", query.any_hit)?;
                expect(bench, "ready.data.item.start.tag", query.tag)?;
                if let Some(it) = proper {
                    expect::<Word>(bench, "ready.data.item.start.t_min", rank(it.t_min).to_bits())?;
                    expect(bench, "ready.data.item.course", course(it))?;
                }
                if due.is_empty() {
                    return Ok(());
                }
            }
            Err(TestCaseError::fail("rays are lost"))
        },
    )
}

crate::properties! {
    "rt-core" {
        prepares_rays_as_the_model: "Any floats give the model's reciprocals and shear, and an improper ray no root.",
    }
    "ray-pipe" {
        sends_each_threads_registers: "Each thread's ray has every bit of its nine registers, whatever stalls.",
    }
}
