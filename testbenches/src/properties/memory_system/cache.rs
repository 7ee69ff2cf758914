//! The read-only caches of the TPCs and the partitions.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Purpose, Request};
use tesla_hw::memory::packet::{Client, Packet};
use tesla_hw::memory::{CacheAccess, CacheLevel, CachePlan, DelayLine};
use tesla_hw::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::Replacement;
use tesla_isa::host::CacheCounter;
use tesla_sim::engine::Bench;

use super::directory::Textbook;
use super::far_memory::{Contents, Way, by_request, counts, invalidate, noise};
use crate::harness::{Outcome, Runner, Sink, Source, Stalls, cycle};
use crate::random::Random;

/// From a request to a hit's first sector.
const HIT_CLOCKS: usize = 5;

/// A TPC's level and a partition's, each with the delay of what passes it.
fn levels(runner: &Runner) -> impl Iterator<Item = (Vec<CachePlan>, usize)> {
    let mut odd = Config::mini();
    (odd.constant_l2_bytes, odd.constant_l2_ways, odd.constant_l2_line) = (128, 1, 128);
    (odd.constant_l3_bytes, odd.texture_l2_line, odd.texture_l2_ways) = (0, 64, 16);
    (odd.tlb_l2_entries, odd.tlb_l2_ways, odd.rop_delay) = (256, 1, 2);
    odd.texture_l2_replacement = Replacement::Lru;
    let both = |config: Config| {
        [(CachePlan::of_tpc(&config), 0), (CachePlan::of_partition(&config), config.rop_delay)]
    };
    let levels = runner.configs([Config::mini(), Config::gt200(), odd]).flat_map(both);
    levels.filter(|(plans, _)| !plans.is_empty())
}

/// The oracle: a cache that serves one read at a time. It cannot foretell random replacement.
struct Directory {
    lines: Textbook,
    hits: u64,
    misses: u64,
    /// The reads that the misses call for, but for their tags.
    fetches: Vec<Packet<Request>>,
}

impl Directory {
    fn new(plan: &CachePlan) -> Self {
        Self { lines: Textbook::new(plan.directory(), false), hits: 0, misses: 0, fetches: vec![] }
    }

    fn read(&mut self, plan: &CachePlan, Packet { sm, message, .. }: Packet<Request>) {
        let line = 32 * message.address.index() / plan.line;
        let (hits, way) = (self.lines.find(line).is_some(), self.lines.way(line));
        self.lines.access(line, way.expect("replacement is not random"), CacheAccess::Read);
        if hits {
            self.hits += 1;
            return;
        }
        self.misses += 1;
        let bytes = plan.line.min(128);
        for first in (line * plan.line..(line + 1) * plan.line).step_by(bytes) {
            let (address, extra_sectors) = ((first / 32).to_bits(), (bytes / 32 - 1).to_bits());
            let message =
                Request { purpose: message.purpose, address, extra_sectors, ..Request::default() };
            self.fetches.push(Packet { sm, client: plan.client, message });
        }
    }
}

/// Requests of all kinds. The reads of each cache keep to lines that fight for a few sets, or that
/// differ in one bit.
fn traffic(random: &mut Random, plans: &[CachePlan], count: usize) -> Vec<Packet<Request>> {
    let base = random.below(1 << 27);
    let lines = |plan: &CachePlan| {
        let way = plan.bytes / plan.ways / 32;
        let line = |_| match random.below(3) {
            0 => base ^ 1 << random.below(27),
            1 => base ^ random.below(plan.bytes / 32),
            _ => base ^ (way * random.below(4 * plan.ways)),
        };
        (0..4 + 3 * plan.ways).map(line).collect()
    };
    let pools: Vec<Vec<usize>> = plans.iter().map(lines).collect();
    let (favourite, mut address) = (random.below(plans.len() + 1), base);
    let request = |tag: usize| {
        let mut packet: Packet<Request> = noise(random);
        if plans.iter().any(|plan| plan.client == packet.client) {
            packet.client = Client::Sm;
        }
        let message = &mut packet.message;
        if let Some(plan) = plans.get(favourite).filter(|_| !random.one_in(3)) {
            message.purpose = *random.pick(plan.serves);
        }
        let mut sectors = *random.pick(&[1, 2, 4]);
        if let Some(cache) = plans.iter().position(|plan| plan.serves.contains(&message.purpose)) {
            if random.one_in(2) {
                address = *random.pick(&pools[cache]);
            }
            sectors = sectors.min(plans[cache].line / 32);
            let address = address ^ random.below(plans[cache].line / 32);
            (message.write, message.address) = (false, (address - address % sectors).to_bits());
        }
        (message.tag, message.extra_sectors) = (tag.to_bits(), (sectors - 1).to_bits());
        packet
    };
    (0..count).map(request).collect()
}

fn launch(
    bench: &mut Bench,
    way: &mut Way,
    plans: &[CachePlan],
    requests: &[Packet<Request>],
) -> TestCaseResult {
    let expected: Vec<_> = requests.iter().flat_map(|&it| way.contents.answer(it)).collect();
    way.requests.extend(requests.iter().copied());
    way.until_answered(bench, expected.len())?;
    way.cycles(bench, 2 * Stalls::LONGEST)?;
    prop_assert_eq!(by_request(std::mem::take(&mut way.responses.received)), expected);

    let (mut asked, mut passing) = (std::mem::take(&mut way.to_memory.received), requests.to_vec());
    let mut counted = vec![0; CacheCounter::ALL.len()];
    for plan in plans {
        let mut directory = Directory::new(plan);
        let reads = passing.extract_if(.., |it| plan.serves.contains(&it.message.purpose));
        reads.for_each(|read| directory.read(plan, read));
        let mut fetches: Vec<_> = asked.extract_if(.., |it| it.client == plan.client).collect();
        fetches.iter_mut().for_each(|fetch| fetch.message.tag = 0.into());
        prop_assert_eq!(fetches, directory.fetches);
        counted[plan.hits as usize..][..2].copy_from_slice(&[directory.hits, directory.misses]);
    }
    prop_assert_eq!(asked, passing);
    prop_assert_eq!(counts(bench), counted);
    Ok(())
}

/// Launch after launch, with memory changed between them, every request is answered as memory would.
/// Memory sees what passes, unchanged and in order, and just the fills of a textbook's cache.
/// The counters agree.
pub fn equals_a_plain_memory(runner: &Runner) -> Outcome {
    levels(runner).try_for_each(|(plans, delay)| {
        let stalls = [Stalls::any(), Stalls::any(), Stalls::any()];
        let cases = (any::<u64>(), 0..=256usize, 1..12usize, stalls);
        runner.check(
            CacheLevel::new(&plans, delay),
            12,
            cases,
            |bench, (seed, count, sloth, stalls)| {
                let mut way = Way::new(bench, Contents(seed), &stalls);
                let mut requests = traffic(&mut Random::new(seed), &plans, count);
                way.sloth = sloth;
                launch(bench, &mut way, &plans, &requests)?;
                // The lines that were read last are the ones that a bad invalidation would leave.
                requests
                    .iter_mut()
                    .rev()
                    .enumerate()
                    .for_each(|(tag, it)| it.message.tag = tag.to_bits());
                requests.reverse();
                way.contents = Contents(!seed);
                invalidate(bench);
                launch(bench, &mut way, &plans, &requests[..count / 2])
            },
        )
    })
}

fn read(purpose: Purpose, address: usize) -> Packet<Request> {
    let message = Request { purpose, address: (address / 32).to_bits(), ..Request::default() };
    Packet { message, ..Packet::default() }
}

/// While memory is silent and all the misses that a cache has room for wait, with all the reads of
/// their lines that it has room for, hits still take their usual time and follow one a clock.
pub fn hits_pass_misses(runner: &Runner) -> Outcome {
    const HITS: usize = 40;
    levels(runner).try_for_each(|(plans, delay)| {
        runner.check(CacheLevel::new(&plans, delay), 2, 0..1usize << 12, |bench, megabyte| {
            for plan in &plans {
                let mut way = Way::new(bench, Contents(0), &Default::default());
                let line =
                    |index: usize| read(plan.serves[0], (megabyte << 20) + index * plan.line);
                way.requests.extend([line(0)]);
                way.until_answered(bench, 1)?;

                let misses = plan.mshrs.min(plan.bytes / plan.line - 1);
                way.sloth = 0;
                way.requests.extend((0..8 * misses).map(|read| line(1 + read % misses)));
                way.cycles(bench, 10 * misses + plan.delay + plan.fill_delay + HIT_CLOCKS)?;
                let fetches = plan.line.div_ceil(128) * (1 + misses);
                prop_assert_eq!(way.to_memory.received.len(), fetches);

                way.requests.extend([line(0); HITS]);
                let clocks = way.until_answered(bench, 1 + HITS)?;
                prop_assert_eq!(clocks, HIT_CLOCKS + plan.delay + HITS);
                way.sloth = 1;
                way.until_answered(bench, 1 + HITS + 8 * misses)?;
            }
            Ok(())
        })
    })
}

/// What no cache serves goes through at a request a clock, after just the level's delay.
pub fn lets_others_pass_at_full_rate(runner: &Runner) -> Outcome {
    levels(runner).try_for_each(|(plans, delay)| {
        runner.check(CacheLevel::new(&plans, delay), 2, 100..300usize, |bench, count| {
            let mut way = Way::new(bench, Contents(0), &Default::default());
            let latency = if delay == 1 { 2 } else { delay } + 1;
            way.requests.extend((0..count).map(|sector| read(Purpose::Data, 32 * sector)));
            way.cycles(bench, latency + count - 1)?;
            prop_assert_eq!(way.to_memory.received.len(), count - 1);
            prop_assert!(way.until_answered(bench, count)? <= 3);
            Ok(())
        })
    })
}

/// A delay offers each payload, in order, exactly when its time is up or the one before has left.
pub fn keeps_each_payload_its_time(runner: &Runner) -> Outcome {
    [0, 2, 3, 17, 18, 80, 250].into_iter().try_for_each(|clocks| {
        let cases = (0..600usize, Stalls::any(), Stalls::any());
        runner.check(DelayLine::<Word>::new(clocks), 4, cases, |bench, (count, early, late)| {
            let (mut source, mut sink) =
                (Source::new(bench, "push", early), Sink::<Word>::new(bench, "pop", late));
            let words: Vec<Word> =
                (0..count as u32).map(|it| it.wrapping_mul(0x9e37_79b9).to_bits()).collect();
            source.extend(words.clone());
            let mut due = vec![];
            for now in 0..clocks + 2 * Stalls::LONGEST * count {
                let is_due = due.get(sink.received.len()).is_some_and(|&due| due <= now);
                prop_assert!(clocks == 0 || bench.peek::<bool>("pop.valid") == is_due);
                cycle(bench, &mut [&mut source, &mut sink])?;
                due.resize(source.sent, now + clocks);
            }
            prop_assert_eq!(sink.received, words);
            Ok(())
        })
    })
}

crate::properties! {
    "cache" {
        equals_a_plain_memory: "It answers as memory would, and fills just what a plain cache does.",
        #[ours] hits_pass_misses: "Hits keep their latency and rate while misses wait.",
        #[ours] lets_others_pass_at_full_rate: "What no cache serves passes at a request a clock.",
    }
    "delay-line" {
        keeps_each_payload_its_time: "A delay is exact, and loses nothing under any stalls.",
    }
}
