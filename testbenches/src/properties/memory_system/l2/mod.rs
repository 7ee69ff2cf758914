//! A slice of the L2, between a stream of requests and a plain memory.

mod oracle;
mod rig;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Change, Purpose, Request};
use tesla_hw::memory::packet::{Client, Packet};
use tesla_hw::memory::{DirectoryPlan, L2};
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::Atomic;
use tesla_isa::Config;
use tesla_isa::config::{Replacement, WritePolicy};
use tesla_isa::host::CacheCounter;
use tesla_sim::engine::Bench;

use super::directory::rival_lines;
use super::far_memory::{counts, invalidate};
use crate::harness::{Outcome, Runner, Stalls, expect};
use crate::oracle::memory::PlainMemory;
use crate::properties::atomic_unit::any_atomic;
use crate::random::Random;
use oracle::{Sectored, Transfer};
use rig::Rig;

/// From a request to a hit's first sector, without `l2_delay`.
const HIT_CLOCKS: usize = 3;

/// `mini` with a small L2 of each write policy and each replacement, in various shapes.
pub fn small_l2s() -> impl Iterator<Item = Config> {
    use Replacement::{Fifo, Lru, Random};
    use WritePolicy::{Back, Evict, Through};
    let kinds = [
        (Back, Fifo, [128, 1, 64, 2, 0]),
        (Evict, Lru, [512, 4, 32, 5, 1]),
        (Through, Random, [1024, 2, 256, 16, 7]),
        (Back, Random, [2048, 16, 32, 128, 0]),
        (Through, Fifo, [512, 2, 64, 3, 0]),
        (Evict, Fifo, [256, 2, 128, 16, 0]),
        (Back, Lru, [2048, 2, 256, 7, 3]),
        (Through, Lru, [1024, 4, 128, 16, 0]),
        (Evict, Random, [2048, 4, 256, 4, 0]),
    ];
    kinds.into_iter().map(|(policy, replacement, [bytes, ways, line, reads, delay])| {
        let mut config = Config::mini();
        (config.l2_write_policy, config.l2_replacement) = (policy, replacement);
        (config.l2_bytes, config.l2_ways, config.l2_line) = (bytes, ways, line);
        (config.partition_reads, config.l2_delay) = (reads, delay);
        config
    })
}

/// Gives each request an SM and a tag of its own.
fn named(requests: impl IntoIterator<Item = Packet<Request>>) -> Vec<Packet<Request>> {
    let name = |(index, mut packet): (usize, Packet<Request>)| {
        let name = index * 0x9e37 % (1 << 16);
        (packet.sm, packet.message.tag) = ((name / 256).to_bits(), (name % 256).to_bits());
        packet
    };
    requests.into_iter().enumerate().map(name).collect()
}

/// Reads, writes and atomics from anyone, for a memory that begins as `memory`.
fn traffic(
    config: &Config,
    lines: &[usize],
    mut memory: PlainMemory,
    random: &mut Random,
) -> Vec<Packet<Request>> {
    let (sectors, mut line) = (config.l2_line / 32, lines[0]);
    let [stays, writes, atomics] = [[1, 2, 6], [2, 3, 10], [2, 6, 50]].map(|it| *random.pick(&it));
    let count = random.below(200);
    let request = |_| {
        if random.one_in(stays) {
            line = *random.pick(lines);
        }
        let sector = line * sectors + random.below(sectors);
        let mut packet: Packet<Request> = random.wire();
        let it = &mut packet.message;
        it.write = random.one_in(writes);
        let extra: usize = if it.write { 0 } else { *random.pick(&[0, 0, 1, 3]) };
        (it.address, it.extra_sectors) = ((sector & !extra).to_bits(), extra.to_bits());
        let bytes = it.byte_mask.to_u32();
        it.byte_mask = random.pick(&[bytes, u32::MAX, !(1 << (bytes % 32)), bytes % 16]).to_bits();
        if it.purpose == Purpose::Atomic {
            it.purpose = Purpose::Data;
        }
        if config.global_atomics && random.one_in(atomics) {
            (*it, packet.client) = (any_atomic(config, &memory, sector as u32, random), Client::Sm);
        }
        memory.serve(&packet.message);
        packet
    };
    named((0..count).map(request))
}

fn taken_transfers(rig: &mut Rig) -> Vec<Transfer> {
    rig.to_memory.received.drain(..).map(|it| Transfer::of(&it.message)).collect()
}

/// Traffic and then a flush, in which memory must see just what `cache` asks of it.
fn launch(
    bench: &mut Bench,
    rig: &mut Rig,
    cache: &mut Sectored,
    requests: Vec<Packet<Request>>,
    is_foretold: bool,
) -> TestCaseResult {
    requests.iter().for_each(|it| cache.serve(&it.message));
    let before_flush = cache.transfers.len();
    cache.write_back(0..usize::MAX);
    rig.serve(bench, requests)?;
    rig.flush(bench)?;

    let (mut found, mut counted) = (taken_transfers(rig), counts(bench));
    let own = counted.splice(CacheCounter::L2Hits as usize..=CacheCounter::L2Misses as usize, []);
    let own: Vec<_> = own.collect();
    prop_assert!(counted.iter().all(|&other| other == 0));
    prop_assert_eq!(own.iter().sum::<u64>(), cache.counts.iter().sum::<u64>());
    let expected = std::mem::take(&mut cache.transfers);
    if is_foretold {
        let flushed = before_flush.min(found.len());
        found[flushed..].sort();
        prop_assert_eq!((found, &own[..]), (expected, &cache.counts[..]));
    }
    Ok(())
}

/// Under any stalls, with flushes between and beside the requests, it answers as a plain memory that
/// takes them one by one, and whenever it is clean its memory equals that. Unless replacement is
/// random, memory sees just the reads and the dirty bytes of a textbook's cache, and the counters agree.
fn equals_a_plain_memory(runner: &Runner) -> Outcome {
    let mut configs =
        runner.configs([Config::mini_fermi(), Config::tu102()].into_iter().chain(small_l2s()));
    configs.try_for_each(|config| {
        let plan = DirectoryPlan::of_l2(&config);
        let is_foretold = plan.replacement != Replacement::Random;
        let stalls = prop::array::uniform4(prop_oneof![Just(Stalls::default()), Stalls::any()]);
        let cases = (any::<u64>().no_shrink(), [0..80usize, 0..80], stalls);
        let quick = if config.float_atomics && !config.double_atomics { 24 } else { 4 };
        runner.check(L2::new(&config), quick, cases, |bench, (seed, latency, stalls)| {
            let (random, mut rig) = (&mut Random::new(seed), Rig::new(bench, latency, stalls));
            let mut lines = rival_lines(&plan, random);
            lines.truncate(if random.one_in(4) { 3 } else { usize::MAX });
            let mut cache = Sectored::new(plan);
            expect(bench, "cleaning.clean", true)?;
            for round in 0..3 {
                let requests = traffic(&config, &lines, rig.plain.clone(), random);
                launch(bench, &mut rig, &mut cache, requests, is_foretold)?;
                if round == 1 {
                    for address in lines.iter().map(|line| (line * plan.line) as u32) {
                        rig.plain.store(address, 4, random.bits());
                    }
                    (rig.memory, cache) = (rig.plain.clone(), Sectored::new(plan));
                    // Memory's last answer leaves the pins.
                    rig.cycle(bench)?;
                    invalidate(bench);
                }
            }
            // The requests come in bunches, so that the flush finds clocks between them.
            for bunch in traffic(&config, &lines, rig.plain.clone(), random).chunks(5) {
                rig.requests.extend(bunch.iter().copied());
                bench.poke("cleaning.flush", !random.one_in(4));
                (0..random.below(30)).try_for_each(|_| rig.cycle(bench).map(drop))?;
            }
            rig.serve(bench, [])?;
            rig.flush(bench).map(drop)
        })
    })
}

fn read(sector: usize, sectors: usize) -> Packet<Request> {
    let (address, extra_sectors) = (sector.to_bits(), (sectors - 1).to_bits());
    Packet {
        message: Request { address, extra_sectors, ..Request::default() },
        ..Packet::default()
    }
}

fn write(sector: usize) -> Packet<Request> {
    let packet = read(sector, 1);
    packet.carrying(Request { write: true, byte_mask: 0xf0.into(), ..packet.message })
}

fn add(sector: usize) -> Packet<Request> {
    let (packet, change) = (write(sector), Change { operation: Atomic::Add, wide: false });
    packet.carrying(Request { write: false, purpose: Purpose::Atomic, change, ..packet.message })
}

/// The chips with an L2 like Fermi's, for which the figures below hold.
fn fermis(runner: &Runner) -> impl Iterator<Item = Config> {
    runner.configs([Config::mini_fermi(), Config::gf100()]).filter(|it| {
        it.l2_bytes >= 32 << 10 && it.l2_line == 128 && it.l2_write_policy == WritePolicy::Back
    })
}

/// While memory is silent and as many misses wait as the partition has reads in flight, hits take their
/// usual time, and move a sector a clock: reads, writes to new sectors, and atomics that all contend.
fn hits_pass_misses_at_full_rate(runner: &Runner) -> Outcome {
    const COUNT: usize = 40;
    fermis(runner).try_for_each(|config| {
        let misses = config.partition_reads.min(64);
        runner.check(L2::new(&config), 1, 0..1usize << 12, |bench, megabyte| {
            let (mut rig, base) = (Rig::new(bench, [0, 0], Default::default()), megabyte << 15);
            rig.serve(bench, [read(base, 4)])?;
            rig.is_silent = true;
            let waiting = (1..=misses).map(|line| read(base + 4 * line, 4));
            let new = (0..COUNT).map(|sector| write(base + 4 * (misses + 2) + sector));
            let hits = [vec![read(base, 1); COUNT], vec![read(base, 4); COUNT / 4], new.collect()];
            let all = waiting.chain(hits.concat()).chain([add(base); COUNT]);
            rig.requests.extend(named(all.chain([read(base + 4 * (misses + 1), 4)])));
            let clocks = rig.until(bench, |rig, _| rig.answered == 4 + 4 * COUNT)?;
            prop_assert_eq!(clocks, misses + HIT_CLOCKS + config.l2_delay + 4 * COUNT);

            // One more miss has to wait for room. The sectors then leave as fast as they come.
            prop_assert_eq!(rig.to_memory.received.len(), 1 + misses);
            rig.is_silent = false;
            prop_assert!(rig.serve(bench, [])? <= 4 * (misses + 1) + config.l2_delay + 6);
            Ok(())
        })
    })
}

/// Nothing is written back until a flush, which takes a clock for each dirty sector and at most one
/// more for each dirty line, however large the cache is. The lines stay.
fn flushes_only_what_is_dirty(runner: &Runner) -> Outcome {
    fermis(runner).try_for_each(|config| {
        let sectors = prop::collection::btree_set(0..config.l2_bytes / 32, 0..60);
        runner.check(L2::new(&config), 6, sectors, |bench, sectors| {
            let mut rig = Rig::new(bench, [0, 0], Default::default());
            rig.serve(bench, named(sectors.iter().flat_map(|&it| [read(it, 1), write(it)])))?;
            (0..20).try_for_each(|_| rig.cycle(bench).map(drop))?;
            prop_assert_eq!(taken_transfers(&mut rig).len(), sectors.len());

            let mut lines = Vec::from_iter(sectors.iter().map(|sector| sector / 4));
            lines.dedup();
            let clocks = rig.flush(bench)?;
            prop_assert!(clocks <= sectors.len() + lines.len() + 5, "it took {clocks} clocks");
            rig.serve(bench, named(sectors.iter().map(|&it| read(it, 1))))?;
            prop_assert_eq!(taken_transfers(&mut rig).len(), sectors.len());
            Ok(())
        })
    })
}

crate::properties! {
    "l2" {
        equals_a_plain_memory: "With any policies it acts as a plain memory, and moves just what it must.",
        #[ours] hits_pass_misses_at_full_rate: "Reads, writes and atomics that hit move a sector a clock, past misses.",
        #[ours] flushes_only_what_is_dirty: "A flush takes time for the dirty sectors, and none for the others.",
    }
}
