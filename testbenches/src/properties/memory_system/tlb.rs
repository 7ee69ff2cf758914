//! A TPC's TLB and its walker, on page tables full of noise.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::Tlb;
use tesla_hw::memory::link::{Purpose, Report, ReportKind, Request};
use tesla_hw::memory::packet::{Client, Packet, ReportPacket};
use tesla_hw::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::{CacheCounter, Fault};
use tesla_sim::engine::Bench;

use super::far_memory::{Contents, Way, by_request, counts, invalidate, noise};
use crate::harness::{Agent, Outcome, Runner, Sink, Stalls};
use crate::random::Random;

const REGION_BYTES: u32 = 512 << 10;

/// The oracle: the page tables as the manual describes them.
#[derive(Clone, Copy, Debug)]
struct Tables {
    contents: Contents,
    directory: u32,
}

impl Tables {
    /// Where the entry of an address's page is, if it has a table.
    fn entry(self, address: u32) -> Option<u32> {
        let table = self.contents.word(self.directory + 4 * (address >> 29));
        (table % 2 == 1).then(|| table / 32768 * 32768 + 4 * (address / 65536 % 8192))
    }

    fn translate(self, address: u32) -> Option<u32> {
        if self.directory == 0 {
            return Some(address);
        }
        let page = self.contents.word(self.entry(address)?);
        (page % 2 == 1).then(|| page / 65536 * 65536 + address % 65536)
    }

    /// What memory is asked for these requests, and how many of them miss.
    fn requests(
        self,
        requests: &[Packet<Request>],
        entries: usize,
    ) -> (Vec<Packet<Request>>, usize) {
        let (mut asked, mut regions, mut misses) = (vec![], VecDeque::new(), 0);
        for &request in requests {
            let address = 32 * request.message.address.to_u32();
            if self.directory != 0 && !regions.contains(&(address / REGION_BYTES)) {
                asked.extend((misses == 0).then(|| walk(request, self.directory)));
                asked.extend(self.entry(address).map(|entry| walk(request, entry)));
                regions.push_front(address / REGION_BYTES);
                regions.truncate(entries);
                misses += 1;
            }
            asked.extend(self.translate(address).map(|to| moved(request, to)));
        }
        (asked, misses)
    }
}

fn moved(mut request: Packet<Request>, address: u32) -> Packet<Request> {
    request.message.address = (address / 32).to_bits();
    request
}

/// The walker's read, in the place of a request that waits.
fn walk(mut request: Packet<Request>, address: u32) -> Packet<Request> {
    (request.client, request.message.purpose) = (Client::Walker, Purpose::Table);
    (request.message.write, request.message.extra_sectors) = (false, 0.into());
    moved(request, address)
}

/// Requests for a few more regions than the TLB holds, which differ in one bit or in many.
fn traffic(seed: u64, entries: usize, count: usize) -> Vec<Packet<Request>> {
    let random = &mut Random::new(seed);
    let base = random.below(8192);
    let region =
        |_| if random.one_in(2) { base ^ 1 << random.below(13) } else { random.below(8192) };
    let regions: Vec<_> = (0..entries + 3).map(region).collect();
    let request = |tag: usize| {
        let mut packet: Packet<Request> = noise(random);
        if packet.client == Client::Walker {
            packet.client = Client::Sm;
        }
        packet.message.address = (random.pick(&regions) << 14 | random.below(1 << 14)).to_bits();
        packet.message.tag = tag.to_bits();
        packet
    };
    (0..count).map(request).collect()
}

fn is_mapped(tables: Tables, request: &Packet<Request>) -> bool {
    tables.translate(32 * request.message.address.to_u32()).is_some()
}

fn begin(bench: &mut Bench, tables: Tables, stalls: &[Stalls; 3]) -> Way {
    bench.poke_u64("root", u64::from(tables.directory / 32));
    invalidate(bench);
    Way::new(bench, tables.contents, stalls)
}

fn any_tables() -> impl Strategy<Value = Tables> {
    let root =
        prop_oneof![1 => Just(0), 3 => (0..27u32).prop_map(|bit| 1 << bit), 3 => 1..1u32 << 27];
    (any::<u64>(), root)
        .prop_map(|(seed, root)| Tables { contents: Contents(seed), directory: 32 * root })
}

fn configs(runner: &Runner) -> impl Iterator<Item = Config> {
    let mut least = Config::mini();
    least.tlb_entries = 1;
    runner.configs([Config::mini(), Config::gt200(), least])
}

fn launch(
    bench: &mut Bench,
    way: &mut Way,
    tables: Tables,
    requests: &[Packet<Request>],
    entries: usize,
) -> TestCaseResult {
    let (asked, misses) = tables.requests(requests, entries);
    let passing = asked.iter().filter(|it| it.client != Client::Walker);
    let answers: Vec<_> = passing.flat_map(|&it| tables.contents.answer(it)).collect();
    way.requests.extend(requests.iter().copied());
    way.until_answered(bench, answers.len())?;
    way.cycles(bench, 2 * Stalls::LONGEST)?;
    prop_assert_eq!(&way.to_memory.received, &asked);
    prop_assert_eq!(by_request(way.responses.received.clone()), answers);
    prop_assert!(!bench.peek::<bool>("faults.valid"));

    let mut counted = vec![0; CacheCounter::ALL.len()];
    if tables.directory != 0 {
        counted[CacheCounter::TlbL1Hits as usize] = (requests.len() - misses) as u64;
        counted[CacheCounter::TlbL1Misses as usize] = misses as u64;
    }
    prop_assert_eq!(counts(bench), counted);
    Ok(())
}

/// Launch after launch, each with tables of its own, requests leave in order with the addresses that
/// a plain walk gives. The walker reads just what a TLB that replaces its oldest entry must.
pub fn equals_a_plain_walk(runner: &Runner) -> Outcome {
    configs(runner).try_for_each(|config| {
        let stalls = [Stalls::any(), Stalls::any(), Stalls::any()];
        let cases = ([any_tables(), any_tables()], any::<u64>(), 0..150usize, 1..6usize, stalls);
        runner.check(Tlb::new(&config), 24, cases, |bench, (tables, seed, count, sloth, stalls)| {
            tables.into_iter().try_for_each(|tables| {
                let mut requests = traffic(seed, config.tlb_entries, count);
                requests.retain(|request| is_mapped(tables, request));
                let mut way = begin(bench, tables, &stalls);
                way.sloth = sloth;
                launch(bench, &mut way, tables, &requests, config.tlb_entries)
            })
        })
    })
}

/// The first request without a table or a page is reported once, with its SM and its address. All
/// before it are answered, and neither it nor any after it reaches memory.
pub fn stops_at_an_unmapped_page(runner: &Runner) -> Outcome {
    configs(runner).try_for_each(|config| {
        let stalls = [Stalls::any(), Stalls::any(), Stalls::any()];
        let cases = (any_tables(), any::<u64>(), stalls, Stalls::any());
        runner.check(Tlb::new(&config), 48, cases, |bench, (tables, seed, stalls, late)| {
            let requests = traffic(seed, config.tlb_entries, 12);
            let Some(stray) = requests.iter().position(|it| !is_mapped(tables, it)) else {
                return Ok(());
            };
            let (mut way, mut faults) =
                (begin(bench, tables, &stalls), Sink::<ReportPacket>::new(bench, "faults", late));
            way.requests.extend(requests.iter().copied());
            // The stray request comes to rest on `to_memory.data`, without being offered.
            way.stillness = None;
            for _ in 0..10 * Stalls::LONGEST * (stray + 2) {
                faults.drive(bench);
                faults.sample(bench)?;
                way.cycle(bench)?;
            }
            let Packet { sm, message, .. } = requests[stray];
            let value = (32 * message.address.to_u32() + Fault::Unmapped as u32).to_bits();
            let message = Report { kind: ReportKind::Fault, value };
            prop_assert_eq!(faults.received, [ReportPacket { sm, message }]);
            let (asked, _) = tables.requests(&requests[..=stray], config.tlb_entries);
            prop_assert_eq!(&way.to_memory.received, &asked);
            let answered = way.responses.received.iter().filter(|it| it.message.last);
            prop_assert_eq!(answered.count(), stray);
            Ok(())
        })
    })
}

/// Requests that hit take one clock, and follow one a clock.
pub fn translates_at_full_rate(runner: &Runner) -> Outcome {
    const HITS: usize = 30;
    configs(runner).try_for_each(|config| {
        runner.check(Tlb::new(&config), 4, (any_tables(), any::<u64>()), |bench, (tables, seed)| {
            let mut requests = traffic(seed, 8, 64).into_iter();
            let Some(request) = requests.find(|it| is_mapped(tables, it)) else { return Ok(()) };
            let mut way = begin(bench, tables, &Default::default());
            way.requests.extend([request]);
            way.until_answered(bench, 1)?;
            way.to_memory.received.clear();
            way.requests.extend([request; HITS + 1]);
            way.cycles(bench, 1 + HITS)?;
            prop_assert_eq!(way.to_memory.received.len(), HITS);
            Ok(())
        })
    })
}

crate::properties! {
    "tlb" {
        equals_a_plain_walk: "Requests leave in order, with the addresses that a plain walk gives.",
        stops_at_an_unmapped_page: "An unmapped page is reported once, and nothing passes it.",
        #[ours] translates_at_full_rate: "Hits take one clock, and follow one a clock.",
    }
}
