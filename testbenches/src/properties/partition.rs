//! The memory partition, with the DRAM model on its port.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::link::{Request, Response, SECTOR_BYTES, Sector};
use tesla_hw::memory::Partition;
use tesla_hw::packet::Packet;
use tesla_hw::prelude::ToBits;
use tesla_isa::Config;
use tesla_sim::dram::Dram;
use tesla_sim::engine::{Bench, Clock, Domains, Engine};
use tesla_sim::memory::Memory;

use super::crossbar::any_wire;
use crate::harness::{Agent, Clocks, Outcome, Runner, Sink, Source, Stalls, Timeline};

const DOMAINS: [&str; 2] = ["core", "mem"];
/// So few that reads and writes keep meeting.
const SECTORS: usize = 12;

/// One partition holds all memory, so its addresses are the memory's.
fn config(reads: usize, latency: usize) -> Config {
    let mut config = Config::mini();
    (config.partitions, config.memory_mb) = (1, 1);
    (config.partition_reads, config.dram_latency) = (reads, latency);
    config
}

struct Backing {
    dram: Dram,
    memory: Memory,
    domain: Domains,
}

impl Agent for Backing {
    fn domain(&self) -> Option<Domains> {
        Some(self.domain)
    }

    fn drive(&mut self, engine: &mut Engine) {
        self.dram.drive(engine, &mut self.memory);
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        Ok(self.dram.sample(engine, &self.memory)?)
    }
}

/// All that stands around a partition.
struct Rig {
    source: Source<Packet<Request>>,
    sink: Sink<Packet<Response>>,
    backing: Backing,
}

impl Rig {
    fn new(bench: &Bench, config: &Config, stalls: [Stalls; 2]) -> Result<Self, TestCaseError> {
        let ([upstream, downstream], core) = (stalls, bench.domain("core")?);
        let (dram, memory) = (Dram::new(bench, "axi", config, 0)?, Memory::new(config));
        Ok(Self {
            source: Source::new(bench, "requests", upstream).in_domain(core),
            sink: Sink::new(bench, "responses", downstream).in_domain(core),
            backing: Backing { dram, memory, domain: bench.domain("mem")? },
        })
    }

    fn step(&mut self, bench: &mut Bench, time: &mut Timeline) -> TestCaseResult {
        time.step(bench, &mut [&mut self.source, &mut self.sink, &mut self.backing])
    }
}

/// A read of `sectors`, or a write of a whole sector of zeros.
fn request(write: bool, address: usize, sectors: usize) -> Packet<Request> {
    let (address, extra_sectors) = (address.to_bits(), (sectors - 1).to_bits());
    let byte_mask = u32::MAX.to_bits();
    let message = Request { write, address, extra_sectors, byte_mask, ..Request::default() };
    Packet { message, ..Packet::default() }
}

fn any_request() -> impl Strategy<Value = Packet<Request>> {
    let sizes = prop::sample::select(&[1, 2, 4][..]);
    (any_wire::<Packet<Request>>(), 0..SECTORS, sizes).prop_map(|(mut packet, first, sectors)| {
        let sectors = if packet.message.write { 1 } else { sectors };
        packet.message.address = (first - first % sectors).to_bits();
        packet.message.extra_sectors = (sectors - 1).to_bits();
        packet
    })
}

/// The oracle: an array of bytes, which serves a request at once.
fn serve(
    bytes: &mut [u8],
    Packet { sm, client, message: request }: Packet<Request>,
) -> Vec<Packet<Response>> {
    let (first, extra) = (request.address.index(), request.extra_sectors.index());
    let sectors = bytes.chunks_mut(SECTOR_BYTES).skip(first).take(extra + 1);
    let respond = |(index, sector): (usize, &mut [u8])| {
        let mut data = Sector::default();
        for (at, byte) in sector.iter_mut().enumerate() {
            if !request.write {
                data[at / 4].item = data[at / 4].item | u64::from(*byte) << (at % 4 * 8);
            } else if request.byte_mask.get_bit(at) {
                *byte = request.data[at / 4].item.to_u32().to_le_bytes()[at % 4];
            }
        }
        let (write, tag, last) = (request.write, request.tag, index == extra);
        Packet { sm, client, message: Response { write, tag, sector: index.to_bits(), last, data } }
    };
    sectors.enumerate().map(respond).collect()
}

/// Responses by tag. A write's carries no data.
fn by_tag(responses: Vec<Packet<Response>>) -> BTreeMap<usize, Vec<Packet<Response>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for mut response in responses {
        if response.message.write {
            response.message.data = Sector::default();
        }
        groups.entry(response.message.tag.index()).or_default().push(response);
    }
    groups
}

/// However the DRAM stalls and reorders, at any clocks, the partition answers as a plain memory that
/// takes the requests one by one.
pub fn equals_a_plain_memory(runner: &Runner) -> Outcome {
    [2, 5, 64].into_iter().try_for_each(|reads| {
        let requests = prop::collection::vec(any_request(), 0..100);
        let dram = (1..40usize, prop::option::of(any::<u64>()));
        let cases = (requests, dram, Clocks::any(&DOMAINS), [Stalls::any(), Stalls::any()]);
        let partition = Partition::new(&config(reads, 1));
        runner.check(partition, 24, cases, |bench, (requests, (latency, seed), clocks, stalls)| {
            let mut rig = Rig::new(bench, &config(reads, latency), stalls)?;
            seed.into_iter().for_each(|seed| rig.backing.dram.stall(seed));
            let mut bytes: Vec<u8> =
                (0..SECTORS * SECTOR_BYTES).map(|at| (at % 251) as u8).collect();
            rig.backing.memory.store(0, &bytes);
            let mut expected = vec![];
            for (tag, mut request) in requests.into_iter().enumerate() {
                request.message.tag = tag.to_bits();
                rig.source.waiting.push_back(request);
                expected.extend(serve(&mut bytes, request));
            }

            let mut time = clocks.start(bench, 100 * (expected.len() + 1));
            while rig.sink.received.len() < expected.len() {
                rig.step(bench, &mut time)?;
            }
            // Every write has been answered, so memory must have it by now.
            let mut stored = vec![0; bytes.len()];
            rig.backing.memory.load(0, &mut stored);
            prop_assert_eq!(stored, bytes);
            let mut time = clocks.start(bench, 50);
            while !time.is_over() {
                rig.step(bench, &mut time)?;
            }
            prop_assert_eq!(by_tag(rig.sink.received), by_tag(expected));
            prop_assert!(!bench.peek::<bool>("failed"));
            Ok(())
        })
    })
}

/// An error from memory, on a read or a write, is flagged by the time its response leaves.
pub fn flags_errors(runner: &Runner) -> Outcome {
    let config = config(4, 3);
    let cases = (any::<bool>(), Clocks::any(&DOMAINS));
    runner.check(Partition::new(&config), 16, cases, |bench, (write, clocks)| {
        let mut rig = Rig::new(bench, &config, Default::default())?;
        let past_the_end = rig.backing.memory.end() as usize / SECTOR_BYTES;
        let mut time = clocks.start(bench, 100);
        for (answered, address) in [past_the_end - 1, past_the_end].into_iter().enumerate() {
            rig.source.waiting.push_back(request(write, address, 1));
            while rig.sink.received.len() == answered {
                rig.step(bench, &mut time)?;
            }
            prop_assert_eq!(bench.peek::<bool>("failed"), address == past_the_end);
        }
        Ok(())
    })
}

/// At G80's clocks and latency, a stream of 64-byte reads, of writes, or of both in any mixture
/// leaves the DRAM's bus idle for at most 2% of its clocks.
pub fn fills_the_bus(runner: &Runner) -> Outcome {
    const SEGMENTS: usize = 600;
    const BEATS: usize = 4 * SEGMENTS;
    let g80 = Config::g80();
    let config = config(g80.partition_reads, g80.dram_latency);
    let clocks = [("core", g80.core_mhz), ("mem", g80.mem_mhz)];
    let clocks = Clocks(clocks.map(|(domain, mhz)| Clock::mhz(domain, mhz as f64)).into());
    let cases = prop::collection::vec(any::<bool>(), 1..4);
    runner.check(Partition::new(&config), 6, cases, |bench, pattern| {
        let mut rig = Rig::new(bench, &config, Default::default())?;
        for (segment, &write) in pattern.iter().cycle().take(SEGMENTS).enumerate() {
            if write {
                rig.source.extend([0, 1].map(|half| request(true, 2 * segment + half, 1)));
            } else {
                rig.source.waiting.push_back(request(false, 2 * segment, 2));
            }
        }
        let mut time = clocks.start(bench, 2 * BEATS);
        while rig.sink.received.len() < 2 * SEGMENTS {
            rig.step(bench, &mut time)?;
        }
        let taken = (time.schedule.now() / clocks.0[1].period) as usize - config.dram_latency;
        prop_assert!(taken <= BEATS + BEATS / 50, "{BEATS} beats took {taken} clocks");
        Ok(())
    })
}

crate::properties! {
    "partition" {
        equals_a_plain_memory: "However the DRAM stalls and reorders, it acts as a plain memory.",
        flags_errors: "An error from memory is flagged before its response leaves.",
        fills_the_bus: "A stream of requests leaves the DRAM's bus idle at most 2% of the time.",
    }
}
