//! The crossbar and the partitions with their L2s, on the DRAM model.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Change, Purpose, Request, Response};
use tesla_hw::memory::packet::Packet;
use tesla_hw::memory::{AxiManager, Crossbar, Partition};
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::Atomic;
use tesla_isa::Config;
use tesla_model::memory::Memory as DeviceMemory;
use tesla_sim::dram::Dram;
use tesla_sim::engine::{Bench, Domains, Engine};

use super::l2::small_l2s;
use crate::harness::{Agent, Clocks, Outcome, Runner, Sink, Source, Stalls, Timeline};
use crate::oracle::memory::PlainMemory;
use crate::random::Random;

const TPCS: usize = 2;
/// The word of each sector that all TPCs add to. Of the others each has its own.
const COUNTER: usize = 7;

/// A chip without its TPCs.
#[derive(LogicBlock, Part)]
struct Hierarchy {
    core_clock: Signal<In, Clk<Core>>,
    mem_clock: Signal<In, Clk<Memory>>,
    start: Signal<In, bool>,
    flush: Signal<In, bool>,
    clean: Signal<Out, bool>,
    requests: Vec<Receiver<Packet<Request>>>,
    responses: Vec<Sender<Packet<Response>>>,
    ports: Vec<AxiManager>,
    crossbar: Crossbar,
    partitions: Vec<Partition>,
}

impl Hierarchy {
    fn new(config: &Config) -> Self {
        Self {
            requests: repeat(TPCS, Receiver::default),
            responses: repeat(TPCS, Sender::default),
            ports: repeat(config.partitions, AxiManager::default),
            crossbar: Crossbar::new(config),
            partitions: repeat(config.partitions, || Partition::new(config)),
            ..Self::default()
        }
    }
}

impl Logic for Hierarchy {
    #[hdl_gen]
    fn update(&mut self) {
        for t in 0..TPCS {
            connect(&mut self.requests[t], &mut self.crossbar.from_tpcs[t]);
            connect(&mut self.crossbar.to_tpcs[t], &mut self.responses[t]);
        }
        let mut all_clean = true;
        for (p, partition) in self.partitions.iter_mut().enumerate() {
            connect(&mut self.crossbar.to_partitions[p], &mut partition.requests);
            connect(&mut partition.responses, &mut self.crossbar.from_partitions[p]);
            connect(&mut partition.axi, &mut self.ports[p]);
            partition.start.next = self.start.val();
            partition.reading.next = Maybe::default();
            if let Some(port) = &mut partition.cleaning {
                port.flush.next = self.flush.val();
                all_clean &= port.clean.val();
            }
        }
        self.clean.next = all_clean;
    }
}

/// Every partition's DRAM.
struct Drams {
    drams: Vec<Dram>,
    memory: DeviceMemory,
    domain: Domains,
}

impl Agent for Drams {
    fn domain(&self) -> Option<Domains> {
        Some(self.domain)
    }

    fn drive(&mut self, engine: &mut Engine) {
        self.drams.iter_mut().for_each(|dram| dram.drive(engine, &mut self.memory));
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        Ok(self.drams.iter_mut().try_for_each(|dram| dram.sample(engine, &self.memory))?)
    }
}

struct Rig {
    sources: Vec<Source<Packet<Request>>>,
    sinks: Vec<Sink<Packet<Response>>>,
    drams: Drams,
    time: Timeline,
}

impl Rig {
    fn step(&mut self, bench: &mut Bench) -> TestCaseResult {
        let mut agents: Vec<&mut dyn Agent> = vec![&mut self.drams];
        agents.extend(self.sources.iter_mut().map(|it| it as &mut dyn Agent));
        agents.extend(self.sinks.iter_mut().map(|it| it as &mut dyn Agent));
        self.time.step(bench, &mut agents)
    }
}

fn owns(tpc: usize, word: usize) -> bool {
    word != COUNTER && word % TPCS == tpc
}

/// A read, a write of bytes that the TPC owns, or an addition to its words and to the shared one.
fn request(tpc: usize, tag: usize, sector: usize, random: &mut Random) -> Request {
    let mut it = Request { tag: tag.to_bits(), data: random.wire(), ..Request::default() };
    it.address = sector.to_bits();
    match random.below(3) {
        0 => {
            let extra: usize = *random.pick(&[0, 1, 3]);
            (it.address, it.extra_sectors) = ((sector & !extra).to_bits(), extra.to_bits());
        }
        1 => {
            it.write = true;
            it.byte_mask = (0..32).mask(|byte| owns(tpc, byte / 4) && !random.one_in(4));
        }
        _ => {
            it.purpose = Purpose::Atomic;
            it.change = Change { operation: Atomic::Add, wide: false };
            it.byte_mask = (0..32).mask(|byte| owns(tpc, byte / 4) || byte / 4 == COUNTER);
        }
    }
    it
}

/// By tag, the responses with just the words that their TPC can foretell.
fn digest(tpc: usize, responses: Vec<Response>) -> BTreeMap<usize, Vec<Response>> {
    let mut by_tag = BTreeMap::<_, Vec<_>>::new();
    for mut it in responses {
        let is_foretold = |word| owns(tpc, word) && !it.write;
        it.data = Array::from_fn(|word| if is_foretold(word) { it.data[word] } else { 0.into() });
        by_tag.entry(it.tag.index()).or_default().push(it);
    }
    by_tag
}

/// A launch in which the TPCs share these groups of four sectors, which the host has just changed.
fn launch(
    bench: &mut Bench,
    rig: &mut Rig,
    groups: &[usize],
    random: &mut Random,
) -> TestCaseResult {
    let words =
        groups.iter().flat_map(|group| (0..32).map(move |it| (128 * group + 4 * it) as u32));
    let mut plain = PlainMemory::default();
    for address in words.clone() {
        let word = random.bits() as u32;
        plain.store(address, 4, word.into());
        rig.drams.memory.store(address, &word.to_le_bytes());
    }
    bench.poke("start", true);
    bench.step_domains(&["core"]);
    bench.poke("start", false);

    let mut expected = vec![];
    for (tpc, source) in rig.sources.iter_mut().enumerate() {
        let mut responses = vec![];
        for tag in 0..random.below(200) {
            let message = request(tpc, tag, 4 * random.pick(groups) + random.below(4), random);
            responses.extend(plain.serve(&message));
            source.extend([Packet { sm: tpc.to_bits(), message, ..Packet::default() }]);
        }
        expected.push(responses);
    }
    while rig.sinks.iter().zip(&expected).any(|(sink, all)| sink.received.len() < all.len()) {
        rig.step(bench)?;
    }
    bench.poke("flush", true);
    while !bench.peek::<bool>("clean") {
        rig.step(bench)?;
    }
    bench.poke("flush", false);

    for (tpc, (sink, expected)) in rig.sinks.iter_mut().zip(expected).enumerate() {
        let found = sink.received.drain(..).map(|it| it.message).collect();
        prop_assert_eq!(digest(tpc, found), digest(tpc, expected));
    }
    for address in words {
        let mut stored = [0; 8];
        rig.drams.memory.load(address, &mut stored[..4]);
        prop_assert_eq!(u64::from_le_bytes(stored), plain.load(address, 4), "at {:#x}", address);
    }
    Ok(())
}

/// Launch after launch, at any clocks and however the DRAM stalls and reorders, TPCs that share sectors
/// each see their own words as in a plain memory. After the flush the DRAM equals that memory, with
/// every TPC's additions to the words that they contend for.
fn equals_a_plain_memory(runner: &Runner) -> Outcome {
    let with_partitions = |(index, mut config): (usize, Config)| {
        config.partitions = 1 + index % 3;
        config
    };
    check(runner, small_l2s().enumerate().map(with_partitions))
}

fn equals_a_plain_memory_on_turing(runner: &Runner) -> Outcome {
    check(runner, [Config::tu102()])
}

fn check(runner: &Runner, configs: impl IntoIterator<Item = Config>) -> Outcome {
    configs.into_iter().try_for_each(|mut config| {
        (config.tpcs, config.sms_per_tpc) = (TPCS, 1);
        (config.textures, config.graphics, config.paging) = (false, false, false);
        config.constant_l3_bytes = 0;
        let stalls = prop::collection::vec(Stalls::any(), 2 * TPCS);
        let cases = (any::<u64>().no_shrink(), Clocks::any(&["core", "mem"]), stalls);
        runner.check(Hierarchy::new(&config), 2, cases, |bench, (seed, clocks, stalls)| {
            let (random, core) = (&mut Random::new(seed), bench.domain("core")?);
            let dram = |port| Dram::new(bench, &format!("ports[{port}]"), &config, port);
            let mut drams = (0..config.partitions).map(dram).collect::<Result<Vec<_>, _>>()?;
            drams.iter_mut().for_each(|dram| dram.stall(seed));
            let source =
                |t: usize| Source::new(bench, &format!("requests[{t}]"), stalls[t].clone());
            let sink =
                |t: usize| Sink::new(bench, &format!("responses[{t}]"), stalls[TPCS + t].clone());
            let memory = DeviceMemory::new(&config);
            let mut rig = Rig {
                sources: (0..TPCS).map(|t| source(t).in_domain(core)).collect(),
                sinks: (0..TPCS).map(|t| sink(t).in_domain(core)).collect(),
                drams: Drams { drams, memory, domain: bench.domain("mem")? },
                time: clocks.start(bench, 200_000),
            };
            let count = 1 + random.below(60);
            let groups: Vec<_> = (0..count).map(|_| random.below(1 << 20)).collect();
            (0..2).try_for_each(|_| launch(bench, &mut rig, &groups, random))
        })
    })
}

crate::properties! {
    "memory-hierarchy" {
        equals_a_plain_memory: "The crossbar, L2s of any policy and the DRAM act as one plain memory.",
        #[full] equals_a_plain_memory_on_turing: "The same for the 11 partitions of `tu102`, with their GDDR6.",
    }
}
