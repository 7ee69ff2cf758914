//! The memory partition, with the DRAM model on its port.

pub mod dram;
mod graphics;
mod request_table;
mod rig;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Change, Purpose, Request, SECTOR_BYTES, Sector};
use tesla_hw::memory::packet::{Client, Packet};
use tesla_hw::memory::{CachePlan, Partition, Reading};
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::Atomic;
use tesla_isa::Config;
use tesla_isa::host::CacheCounter;
use tesla_sim::engine::{Bench, Clock};

use super::memory_system::far_memory::{Contents, by_request, noise};
use super::memory_system::l2::small_l2s;
use crate::harness::{Clocks, Outcome, Runner, Source, Stalls, cycle, expect};
use crate::random::Random;
use graphics::{draws_beside_other_traffic, syncs_only_the_texture_cache};
use rig::{DOMAINS, PlainMemory, Rig, request};

/// `mini`, one with nothing but a few accesses in flight, `mini-fermi`, and `mini` with an L2.
fn configs(runner: &Runner) -> impl Iterator<Item = Config> {
    let mut bare = Config::mini().with_capability(10);
    (bare.constant_l3_bytes, bare.textures, bare.paging) = (0, false, false);
    bare.partition_reads = 5;
    runner
        .configs([Config::mini(), bare, Config::mini_fermi()].into_iter().chain(small_l2s().nth(7)))
}

/// The first sectors of a few groups of four, which differ from the first group in one bit.
fn neighbours(random: &mut Random, count: usize) -> Vec<usize> {
    // Two bits are clear, so that none lies in the last bytes of 4 GiB, which are not memory.
    let first = (4 * random.below(1 << 25)) & !(3 << (4 + random.below(22)));
    (0..count).map(|nth| if nth == 0 { first } else { first ^ 4 << random.below(25) }).collect()
}

/// Loads, stores and atomics that keep meeting in a few sectors, and cached reads of others.
fn traffic(random: &mut Random, config: &Config, count: usize) -> Vec<Packet<Request>> {
    use Purpose::{Code, Constant, Data, Table, Texel};
    let (written, cached) = (neighbours(random, 3), neighbours(random, 8));
    let request = |tag: usize| {
        let mut packet: Packet<Request> = noise(random);
        packet.client =
            *random.pick(&[Client::Sm, Client::Texture, Client::ConstantL2, Client::Walker]);
        let it = &mut packet.message;
        it.purpose =
            if random.one_in(3) { *random.pick(&[Code, Constant, Texel, Table]) } else { Data };
        it.write &= it.purpose == Data;
        let groups = if it.purpose == Data { &written } else { &cached };
        if it.purpose == Data && config.global_atomics && random.one_in(5) {
            let words = (0..8).map(|word| (random.below(2) * 15) << (4 * word)).sum::<usize>();
            (it.purpose, it.write, it.byte_mask) = (Purpose::Atomic, false, words.to_bits());
            (it.change, packet.client) =
                (Change { operation: Atomic::Add, wide: false }, Client::Sm);
        }
        let is_long = !it.write && matches!(it.purpose, Data | Code | Constant);
        let sectors = if is_long { *random.pick(&[1, 2, 4]) } else { 1 };
        it.address = (random.pick(groups) + random.below(4) / sectors * sectors).to_bits();
        (it.tag, it.extra_sectors) = ((tag * 37 % 256).to_bits(), (sectors - 1).to_bits());
        packet
    };
    (0..count).map(request).collect()
}

/// A reading of a counter, which adds it to `sum`.
fn add_counter(bench: &mut Bench, counter: usize, sum: u64) -> Result<u64, TestCaseError> {
    let reading = Reading { counter: counter.to_bits(), sum: sum.to_bits() };
    bench.poke("reading", Maybe { valid: true, data: reading });
    bench.step_domains(&["core"]);
    let Maybe { valid, data } = bench.peek::<Maybe<Reading>>("relayed");
    prop_assert!(valid && data.counter == reading.counter);
    bench.poke("reading.valid", false);
    bench.step_domains(&["core"]);
    expect(bench, "relayed.valid", false)?;
    Ok(data.sum.to_u64())
}

/// Checks that each cache has counted the reads of its purposes, and an L2 all that got past them.
fn check_counters(
    bench: &mut Bench,
    config: &Config,
    requests: &[Packet<Request>],
    start: u64,
) -> TestCaseResult {
    let mut passed = requests.len() as u64;
    for plan in CachePlan::of_partition(config) {
        let with_hits = add_counter(bench, plan.hits as usize, start)?;
        let with_both = add_counter(bench, plan.hits as usize + 1, with_hits)?;
        let reads = requests.iter().filter(|it| plan.serves.contains(&it.message.purpose));
        prop_assert_eq!(with_both, start + reads.count() as u64);
        passed += (with_both - with_hits) * plan.line.div_ceil(128) as u64;
        passed -= with_both - start;
    }
    // With shorter lines, it counts a long read more than once.
    if config.l2_bytes > 0 && config.l2_line >= 128 {
        let hits = add_counter(bench, CacheCounter::L2Hits as usize, 0)?;
        prop_assert_eq!(add_counter(bench, CacheCounter::L2Misses as usize, hits)?, passed);
    }
    Ok(())
}

fn launch(
    bench: &mut Bench,
    rig: &mut Rig,
    clocks: &Clocks,
    requests: &[Packet<Request>],
    contents: Contents,
) -> TestCaseResult {
    let mut plain = PlainMemory { contents, sectors: Default::default() };
    let expected = by_request(requests.iter().flat_map(|&it| plain.serve(it)).collect());
    for &address in plain.sectors.keys() {
        rig.backing.memory.store(address, plain.first_contents(address).as_flattened());
    }
    bench.poke("start", true);
    bench.step_domains(&["core"]);
    bench.poke("start", false);

    rig.source.extend(requests.iter().copied());
    rig.until_answered(
        bench,
        &mut clocks.start(bench, 400 * (expected.len() + 1)),
        expected.len(),
    )?;
    // Every write has been answered, so memory must have it by now, or after the flush of an L2.
    rig.flush(bench, &mut clocks.start(bench, 400 * (expected.len() + 1)))?;
    for (&address, words) in &plain.sectors {
        let mut stored = [0; SECTOR_BYTES];
        rig.backing.memory.load(address, &mut stored);
        prop_assert_eq!(&stored, words.as_flattened());
    }
    let mut time = clocks.start(bench, 50);
    while !time.is_over() {
        rig.step(bench, &mut time)?;
    }
    let mut responses = std::mem::take(&mut rig.sink.received);
    responses
        .iter_mut()
        .filter(|it| it.message.write)
        .for_each(|it| it.message.data = Sector::default());
    prop_assert_eq!(by_request(responses), expected);
    expect(bench, "failed", false)
}

/// Launch after launch, however the DRAM stalls and reorders, at any clocks, the partition answers as
/// a plain memory that takes the requests one by one.
pub fn equals_a_plain_memory(runner: &Runner) -> Outcome {
    configs(runner).try_for_each(|config| {
        let dram = (1..40usize, any::<bool>(), prop::option::of(any::<u64>()));
        let stalls = [Stalls::any(), Stalls::any()];
        let cases = (any::<u64>(), 0..200usize, dram, Clocks::any(&DOMAINS), stalls);
        runner.check(
            Partition::new(&config),
            16,
            cases,
            |bench, (seed, count, dram, clocks, stalls)| {
                let mut config = config.clone();
                (config.dram_latency, config.dram_timing) = (dram.0, dram.1);
                let mut rig = Rig::new(bench, &config, stalls)?;
                dram.2.into_iter().for_each(|seed| rig.backing.dram.stall(seed));
                let requests = traffic(&mut Random::new(seed), &config, count);
                [(&requests[..], seed), (&requests[count * 3 / 4..], !seed)]
                    .into_iter()
                    .try_for_each(|(requests, seed)| {
                        launch(bench, &mut rig, &clocks, requests, Contents(seed))?;
                        check_counters(bench, &config, requests, (seed >> 24).min((1 << 40) - 256))
                    })
            },
        )
    })
}

/// Accesses as `(write, first sector, sectors)`: up to `most` of one kind, and then some of the other
/// that just miss them, or that meet just one of them.
fn rivals(random: &mut Random, most: usize) -> Vec<(bool, usize, usize)> {
    let (groups, kind) = (neighbours(random, most), random.one_in(2));
    let access = |random: &mut Random, write: bool, group: usize| {
        let sectors = if write { 1 } else { *random.pick(&[1, 2, 4]) };
        (write, group + random.below(4) / sectors * sectors, sectors)
    };
    let count = if random.one_in(4) { 1 + random.below(most + 1) } else { most };
    if random.one_in(2) {
        let mut accesses = vec![access(random, kind, groups[0]); count];
        accesses.extend(groups.iter().rev().map(|&group| access(random, !kind, group)));
        return accesses;
    }
    let first = 4 * random.below(1 << 24);
    let mut accesses: Vec<_> =
        (0..count).map(|nth| access(random, kind, first + 4 * nth)).collect();
    let group = first + 4 * random.below(count);
    accesses.extend((0..6).map(|_| access(random, !kind, group)));
    accesses
}

/// With a memory that never answers, requests go out until one overlaps an access of the other kind
/// or finds `partition_reads` of its own kind in flight, and no further.
pub fn waits_only_when_it_must(runner: &Runner) -> Outcome {
    // An L2 would answer most of these itself.
    configs(runner).filter(|config| config.l2_bytes == 0).try_for_each(|config| {
        let most = config.partition_reads;
        runner.check(Partition::new(&config), 200, any::<u64>(), |bench, seed| {
            let accesses = rivals(&mut Random::new(seed), most);
            let must_wait = |&nth: &usize| {
                let ((write, first, sectors), earlier) = (accesses[nth], &accesses[..nth]);
                let overlaps =
                    |it: &(bool, usize, usize)| it.1 < first + sectors && first < it.1 + it.2;
                earlier.iter().any(|it| it.0 != write && overlaps(it))
                    || earlier.iter().filter(|it| it.0 == write).count() == most
            };
            let free = (0..accesses.len()).find(must_wait).unwrap_or(accesses.len());

            let mut source = Source::new(bench, "requests", Stalls::default());
            source.extend(
                accesses.iter().map(|&(write, first, sectors)| request(write, first, sectors)),
            );
            ["arready", "awready", "wready"]
                .iter()
                .for_each(|pin| bench.poke(&format!("axi.{pin}"), true));
            let mut started = 0;
            for _ in 0..2 * accesses.len() + config.rop_delay + 20 {
                started += bench.peek_u64("axi.arvalid") + bench.peek_u64("axi.awvalid");
                cycle(bench, &mut [&mut source])?;
            }
            prop_assert_eq!(started, free as u64);
            for (pin, value) in [("id", 0), ("lock", 0), ("cache", 2), ("prot", 2)] {
                let found =
                    ["ar", "aw"].map(|channel| bench.peek_u64(&format!("axi.{channel}{pin}")));
                prop_assert_eq!(found, [value; 2], "`{}`", pin);
            }
            Ok(())
        })
    })
}

/// An error from memory, on a read or a write, is flagged by the time its response leaves, and stays.
/// Behind an L2, a write's is flagged by the end of the flush.
pub fn flags_errors(runner: &Runner) -> Outcome {
    configs(runner).try_for_each(|config| {
        let cases = (any::<bool>(), Clocks::any(&DOMAINS));
        runner.check(Partition::new(&config), 8, cases, |bench, (write, clocks)| {
            let mut rig = Rig::new(bench, &config, Default::default())?;
            let end = rig.backing.memory.end() as usize / SECTOR_BYTES;
            let mut time = clocks.start(bench, 2000);
            for (answered, address) in [end - 1, end, end - 1].into_iter().enumerate() {
                rig.source.extend([request(write, address, 1)]);
                rig.until_answered(bench, &mut time, answered + 1)?;
                if write {
                    rig.flush(bench, &mut time)?;
                }
                expect(bench, "failed", answered > 0)?;
            }
            Ok(())
        })
    })
}

/// At G80's clocks, a stream of 64-byte reads, of writes, or of both in any mixture
/// leaves the bus of a DRAM without banks idle for at most 2% of its clocks.
pub fn fills_the_bus(runner: &Runner) -> Outcome {
    const SEGMENTS: usize = 600;
    const BEATS: usize = 4 * SEGMENTS;
    let g80 = Config::g80();
    let clocks = [("core", g80.core_mhz), ("mem", g80.mem_mhz)];
    let clocks = Clocks(clocks.map(|(domain, mhz)| Clock::mhz(domain, mhz as f64)).into());
    [Config::mini(), Config::g80()].into_iter().try_for_each(|mut config| {
        config.dram_timing = false;
        let latency = config.dram_latency + config.rop_delay * g80.mem_mhz / g80.core_mhz;
        let cases = prop::collection::vec(any::<bool>(), 1..4);
        runner.check(Partition::new(&config), 4, cases, |bench, pattern| {
            let mut rig = Rig::new(bench, &config, Default::default())?;
            for (segment, &write) in pattern.iter().cycle().take(SEGMENTS).enumerate() {
                if write {
                    rig.source.extend([0, 1].map(|half| request(true, 2 * segment + half, 1)));
                } else {
                    rig.source.extend([request(false, 2 * segment, 2)]);
                }
            }
            rig.until_answered(bench, &mut clocks.start(bench, 2 * BEATS), 2 * SEGMENTS)?;
            let taken = rig.backing.commands.len() - latency;
            prop_assert!(taken <= BEATS + BEATS / 50, "{BEATS} beats took {taken} clocks");
            Ok(())
        })
    })
}

/// On GF100, a stream of reads keeps the data bus of the GDDR5 behind the L2 busy for 95% of the time
/// from its first burst to its last, and one of writes, with its flush, for 70%.
pub fn streams_through_the_l2(runner: &Runner) -> Outcome {
    const LINES: usize = 1200;
    let mut config = Config::gf100();
    config.graphics = false;
    let clocks = [("core", config.core_mhz), ("mem", config.mem_mhz)];
    let clocks = Clocks(clocks.map(|(domain, mhz)| Clock::mhz(domain, mhz as f64)).into());
    runner.check(Partition::new(&config), 1, 0..1usize << 20, |bench, first| {
        for (write, percent) in [(false, 95), (true, 70)] {
            let mut rig = Rig::new(bench, &config, Default::default())?;
            let (size, mut time) = (if write { 1 } else { 4 }, clocks.start(bench, 20 * LINES));
            let sectors = (4 * first..4 * (first + LINES)).step_by(size);
            rig.source.extend(sectors.map(|sector| request(write, sector, size)));
            rig.until_answered(bench, &mut time, 4 * LINES)?;
            rig.flush(bench, &mut time)?;
            let bursts = rig.backing.bursts();
            let taken = bursts[bursts.len() - 1] - bursts[0];
            prop_assert_eq!(bursts.len(), 4 * LINES);
            prop_assert!(percent * taken <= 200 * bursts.len(), "they took {taken} clocks");
            rig.backing.dram.reset(bench);
        }
        Ok(())
    })
}

crate::properties! {
    "partition" {
        equals_a_plain_memory: "However the DRAM stalls and reorders, it acts as a plain memory.",
        #[ours] waits_only_when_it_must: "A request waits just for an overlap, or for room in flight.",
        flags_errors: "An error from memory is flagged before its response leaves.",
        #[ours] fills_the_bus: "A stream of requests leaves the DRAM's bus idle at most 2% of the time.",
        #[ours] streams_through_the_l2: "Streams through the L2 keep GF100's DRAM busy.",
        draws_beside_other_traffic: "The ROP's requests and the others do not disturb each other.",
        syncs_only_the_texture_cache: "A `sync` empties the texture cache, and keeps its counters.",
    }
}
