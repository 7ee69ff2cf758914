//! How long the load/store unit takes, and how much it has in flight.

use proptest::prelude::*;
use tesla_hw::memory::link::SampleKind::{Biased, Fetch};
use tesla_hw::prelude::ToBits;
use tesla_hw::sm::lsu::LoadStoreUnit;
use tesla_hw::vocabulary::Atomic::{Add, CompareAndSwap};
use tesla_hw::vocabulary::Space::{Constant, Global, Local, Shared};
use tesla_hw::vocabulary::{Caching, Geometry, Shuffle};
use tesla_isa::Config;

use super::neighbours::Latency;
use super::rig::{Pace, run};
use super::script::Kind::{self, Atomic, Fence, Load, Match, Output, Store, Texture, Tiles};
use super::script::{Instruction, Pattern, Plan, World};
use crate::harness::{Outcome, Runner};

/// The clocks that memory takes.
const MEMORY: usize = 20;

/// An instruction's kind, its bytes, and the stride of its threads.
type Shape = (Kind, u32, u32);
/// The clocks from its dispatch to its retirement, and from one of a train to the next.
type Timing = (Shape, usize, usize);

/// A launch of a kernel with all the shared memory.
fn roomy_world(config: &Config, seed: u64) -> World {
    let mut world = World::new(config, seed);
    (world.launch.drawing, world.launch.large_l1) = (false, false);
    world.launch.shared_bytes = config.shared_bytes.to_bits();
    world
}

/// Copies of one instruction whose addresses are all good, with their own registers and tags, from
/// even and odd warps, or from all cores, in turn.
fn train(world: &World, (kind, bytes, stride): Shape, count: usize) -> Vec<Instruction> {
    let cores = world.config.cores_per_sm.max(2);
    let copy = |index: usize| {
        let plan = Plan::new(kind, bytes, Pattern::Stride(stride), index as u64);
        let mut it = world.instruction(plan);
        if kind != Output {
            it.dispatch.value = world.bounds(plan.space()).0.next_multiple_of(512).to_bits();
            it.a = std::array::from_fn(|thread| thread as u32 * stride * plan.span());
        }
        it.dispatch.resources.shared = 0.into();
        it.dispatch.d.data = (4 * index).to_bits();
        it.dispatch.tag.warp = (index / (8 * cores) * cores + index % cores).to_bits();
        it.dispatch.tag.entry = (1_usize << (index / cores % 8)).to_bits();
        it
    };
    (0..count).map(copy).collect()
}

/// Cached loads of a word for each thread, each of the line with this number.
fn cached_loads(world: &World, lines: impl IntoIterator<Item = usize>) -> Vec<Instruction> {
    let lines = Vec::from_iter(lines);
    let mut loads = train(world, (Load(Global), 4, 1), lines.len());
    for (load, line) in loads.iter_mut().zip(lines) {
        load.dispatch.modifiers.caching = Caching::All;
        load.dispatch.value = load.dispatch.value + 128 * line as u64;
    }
    loads
}

fn check_timings(runner: &Runner, config: &Config, table: &[Timing]) -> Outcome {
    runner.check(LoadStoreUnit::new(config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let world = roomy_world(config, seed);
        let mut measured = vec![];
        for &(shape, ..) in table {
            let mut spans =
                |count| run(bench, &world, train(&world, shape, count), Pace::steady(MEMORY));
            let (alone, many) = (spans(1)?.spans[0], spans(13)?.spans);
            measured.push((shape, alone.1 - alone.0, (many[12].1 - many[0].1).div_ceil(12)));
        }
        prop_assert_eq!(&measured[..], table);

        // With no threads, an instruction takes no longer for being wide.
        for space in [Global, Local, Shared, Constant] {
            let [narrow, wide] = [4, 16].map(|bytes| {
                let mut idle = train(&world, (Load(space), bytes, 1), 1);
                idle[0].dispatch.mask = 0.into();
                run(bench, &world, idle, Pace::steady(MEMORY)).map(|record| record.spans)
            });
            prop_assert_eq!(narrow?, wide?, "{:?}", space);
        }
        Ok(())
    })
}

pub fn keeps_its_pace(runner: &Runner) -> Outcome {
    let config = Config::mini();
    let delay = config.shared_delay;
    let table = [
        ((Load(Shared), 4, 1), 18 + delay, 4),
        ((Load(Shared), 4, 16), 78 + delay, 64),
        ((Store(Shared), 4, 1), 18, 4),
        ((Atomic(Shared, Add), 4, 1), 22 + delay, 8),
        ((Load(Constant), 4, 0), 18, 4),
        ((Load(Global), 4, 1), 18 + MEMORY, 4),
        ((Load(Global), 16, 1), 80 + MEMORY, 64),
        ((Load(Global), 1, 1), 17 + MEMORY, 4),
        ((Store(Global), 4, 1), 18, 4),
        ((Load(Local), 4, 0), 18 + MEMORY, 4),
        ((Atomic(Global, Add), 4, 1), 20 + MEMORY, 8),
        ((Atomic(Global, CompareAndSwap), 4, 0), 82 + MEMORY, 64),
        ((Texture(Geometry::One, Fetch), 4, 0), 20 + MEMORY, 8),
        ((Texture(Geometry::Two, Fetch), 4, 0), 26 + MEMORY, 8),
        ((Texture(Geometry::Two, Biased), 16, 0), 46 + MEMORY, 16),
        ((Output, 4, 0), 21, 8),
        ((Output, 16, 0), 42, 16),
        ((Fence, 1, 0), 17, 4),
    ];
    check_timings(runner, &config, &table)
}

pub fn keeps_its_pace_with_whole_warps(runner: &Runner) -> Outcome {
    let config = Config::mini_fermi();
    let delay = config.shared_delay;
    let table = [
        ((Load(Shared), 4, 1), 21 + delay, 2),
        ((Load(Shared), 1, 1), 21 + delay, 2),
        ((Load(Shared), 4, 32), 81 + delay, 64),
        ((Load(Shared), 8, 1), 26 + delay, 8),
        ((Store(Shared), 4, 1), 19, 2),
        ((Store(Shared), 1, 1), 19, 2),
        ((Atomic(Shared, Add), 4, 1), 22 + delay, 4),
        ((Atomic(Shared, Add), 8, 1), 30 + delay, 10),
        ((Load(Constant), 4, 0), 21, 2),
        ((Load(Global), 4, 1), 23 + MEMORY, 4),
        ((Load(Global), 16, 1), 83 + MEMORY, 64),
        ((Store(Global), 4, 1), 21, 4),
        ((Atomic(Global, Add), 4, 1), 23 + MEMORY, 8),
        ((Fence, 1, 0), 18, 2),
    ];
    check_timings(runner, &config, &table)
}

pub fn keeps_its_pace_with_32_lanes(runner: &Runner) -> Outcome {
    let config = Config::mini_turing();
    let delay = config.shared_delay;
    let table = [
        ((Load(Shared), 4, 1), 20 + delay, 1),
        ((Load(Shared), 4, 32), 48 + delay, 32),
        ((Load(Shared), 8, 1), 24 + delay, 2),
        ((Load(Shared), 16, 1), 32 + delay, 4),
        ((Store(Shared), 4, 1), 17, 1),
        ((Store(Shared), 16, 1), 29, 4),
        ((Tiles(false), 4, 1), 20 + delay, 1),
        ((Tiles(true), 16, 1), 32 + delay, 4),
        ((Tiles(false), 16, 8), 51 + delay, 32),
        ((Kind::Shuffle(Shuffle::Butterfly, 32), 4, 1), 20 + delay, 1),
        ((Match, 4, 0), 20 + delay, 1),
        ((Match, 4, 1), 48 + delay, 32),
        ((Atomic(Shared, Add), 4, 1), 21 + delay, 2),
        ((Load(Constant), 4, 0), 20, 1),
        ((Load(Global), 4, 1), 22 + MEMORY, 4),
        ((Load(Global), 16, 1), 34 + MEMORY, 16),
        ((Store(Global), 4, 1), 20, 4),
        ((Store(Global), 16, 1), 41, 16),
    ];
    check_timings(runner, &config, &table)
}

pub fn takes_turns_with_the_rt_core(runner: &Runner) -> Outcome {
    const READS: usize = 250;
    let config = Config::mini_turing();
    runner.check(LoadStoreUnit::new(&config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let world = roomy_world(&config, seed);
        let pace = Pace { fetches: READS, ..Pace::steady(MEMORY) };
        // The reads are all of the line that these load, in a pass of four steps each.
        let record = run(bench, &world, cached_loads(&world, [0; 20]), pace)?;
        let (loads, reads) = (record.spans, record.fetches);
        prop_assert_eq!(loads[19].1 - loads[15].1, 4 * 5, "{:?}", loads);
        let (earlier, last) = (reads[READS - 11], reads[READS - 1]);
        prop_assert_eq!((last.1 - earlier.1, last.1 - last.0), (10, 3), "{:?}", reads);
        Ok(())
    })
}

pub fn lets_hits_pass_misses(runner: &Runner) -> Outcome {
    const SLOW: usize = 200;
    let config = Config::mini_fermi();
    runner.check(LoadStoreUnit::new(&config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let world = roomy_world(&config, seed);
        // A load that takes the first one's tag waits until the line is there.
        let mut spans = |lines: &[usize], latency| {
            let mut loads = cached_loads(&world, [&[0], lines].concat());
            loads[1].dispatch.tag = loads[0].dispatch.tag;
            run(bench, &world, loads, Pace::steady(latency)).map(|record| record.spans)
        };
        let took = |(dispatched, retired): (usize, usize)| retired - dispatched - config.l1_delay;
        let (hits, misses) = (spans(&[0; 13], MEMORY)?, spans(&Vec::from_iter(1..34), SLOW)?);
        let measured = [
            ("a hit", took(hits[1])),
            ("a miss", took(hits[0]) - MEMORY),
            ("a train of hits", (hits[13].1 - hits[1].1).div_ceil(12)),
            ("a train of misses", (misses[13].1 - misses[1].1).div_ceil(12)),
        ];
        prop_assert_eq!(measured.map(|it| it.1), [21, 30, 4, 8], "{:?}", measured);

        let mixed = spans(&[1, 1, 0], SLOW)?;
        prop_assert!(took(mixed[1]) > SLOW && mixed[2].1 == mixed[1].1 + 4, "{:?}", mixed);
        prop_assert!(took(mixed[3]) < 40, "a hit waits for a miss: {:?}", mixed);
        Ok(())
    })
}

pub fn broadcasts_to_any_thread(runner: &Runner) -> Outcome {
    let config = Config::mini_fermi();
    runner.check(LoadStoreUnit::new(&config), 2, any::<u64>().no_shrink(), |bench, seed| {
        let world = roomy_world(&config, seed);
        let plan = |bits| Plan::new(Load(Shared), 4, Pattern::Pairs(bits), seed ^ u64::from(bits));
        let loads = (1..32).map(|bits| world.instruction(plan(bits))).collect();
        run(bench, &world, loads, Pace::steady(MEMORY)).map(drop)
    })
}

pub fn uses_every_mshr(runner: &Runner) -> Outcome {
    let config = Config::mini_fermi();
    let lines = config.load_sectors / 4;
    runner.check(LoadStoreUnit::new(&config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let world = roomy_world(&config, seed);
        // Each line is missed, and then wanted again. A second round finds all MSHRs free.
        for first in [0, lines] {
            let round = first..first + lines;
            let mut loads = cached_loads(&world, round.clone().chain(round));
            for (index, load) in loads.iter_mut().enumerate() {
                load.dispatch.mask = (0xff_u32 << (index % 3 * 8)).to_bits();
            }
            let pace = Pace { latency: Latency::Drought(300), ..Pace::steady(0) };
            prop_assert_eq!(run(bench, &world, loads, pace)?.most_owed, config.load_sectors);
        }
        Ok(())
    })
}

pub fn fills_its_queues(runner: &Runner) -> Outcome {
    [Config::mini(), Config::mini_fermi()].iter().try_for_each(|config| {
        let sectors = config.load_sectors;
        // What memory comes to owe. The last is held back by its steps, four for each sector, or by
        // the tags.
        let table = [
            ((Store(Global), 4, 1), 80, 255),
            ((Load(Global), 4, 1), 80, sectors),
            ((Texture(Geometry::Three, Fetch), 16, 0), 24, sectors),
            ((Atomic(Global, CompareAndSwap), 8, 1), 6, (sectors / 2).min(64)),
        ];
        runner.check(LoadStoreUnit::new(config), 1, any::<u64>().no_shrink(), |bench, seed| {
            let world = roomy_world(config, seed);
            let trains = table.map(|(shape, count, owed)| (train(&world, shape, count), owed));
            let lines = (config.l1_bytes > 0).then(|| (cached_loads(&world, 0..80), sectors));
            // One miss, behind which more reads wait than the queue holds.
            let line = (config.l1_bytes > 0).then(|| (cached_loads(&world, [0; 80]), 4));
            for (instructions, owed) in trains.into_iter().chain(lines).chain(line) {
                let (plan, patience) = (instructions[0].plan, if owed == 4 { 600 } else { 40 });
                let pace = Pace { latency: Latency::Drought(patience), ..Pace::steady(0) };
                let record = run(bench, &world, instructions, pace)?;
                prop_assert_eq!(record.most_owed, owed, "{:?}", plan);
            }
            Ok(())
        })
    })
}
