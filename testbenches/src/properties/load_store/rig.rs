//! Plays the scheduler to a load/store unit, and holds each of its outputs to the oracle.

use std::collections::{BTreeMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::{Bits, Maybe, ToBits};
use tesla_hw::sm::collector::QUEUE;
use tesla_hw::sm::lsu::LsuEvents;
use tesla_hw::sm::types::{Dispatch, FaultRecord, RowWrite, ScoreboardTag};
use tesla_isa::Config;
use tesla_isa::config::{Replacement, WritePolicy};
use tesla_sim::engine::{Bench, Engine};

use super::core_port::CorePort;
use super::neighbours::{Backing, ConstantCache, Latency};
use super::oracle::{Effects, Oracle, is_read};
use super::ray_port::RayPort;
use super::script::{Instruction, Kind, World};
use crate::harness::{Agent, Output, Stalls, cycle};
use crate::random::Random;

/// No instruction waits longer than this for the one before it to retire.
const PATIENCE: usize = 10_000;

/// How the unit's neighbours hold it up.
#[derive(Clone, Debug)]
pub struct Pace {
    /// The eighths of all clocks in which these are not ready: both read ports, the write port
    /// and the constant cache.
    pub refusals: [usize; 4],
    pub requests: Stalls,
    pub latency: Latency,
    /// Each instruction waits until the last has retired.
    pub serial: bool,
    /// The RT core's reads, if there is one. They are of lines that the instructions use.
    pub fetches: usize,
}

impl Pace {
    /// Everyone is always ready, and memory takes this long.
    pub fn steady(latency: usize) -> Self {
        let (requests, latency) = (Stalls::default(), Latency::Fixed(latency));
        Self { refusals: [0; 4], requests, latency, serial: false, fetches: 0 }
    }

    pub fn any() -> impl Strategy<Value = Self> {
        let refusals = prop::array::uniform4(prop::sample::select(&[0, 0, 2, 6][..]));
        let latency = prop_oneof![3 => (1..80_usize).prop_map(Latency::UpTo), 1 => Just(Latency::Drought(40))];
        (refusals, Stalls::any(), latency).prop_map(|(refusals, requests, latency)| Self {
            refusals,
            requests,
            latency,
            serial: false,
            fetches: 0,
        })
    }

    /// Whether the order of the instructions alone says which loads miss. A store that is written
    /// through drops a line that loads still wait for.
    fn decides_misses(&self, config: &Config) -> bool {
        let evicts = config.l1_write_policy == WritePolicy::Evict;
        let is_foreseen = config.l1_replacement != Replacement::Random && self.fetches == 0;
        config.l1_bytes == 0 || (is_foreseen && (evicts || self.serial))
    }
}

/// An instruction that has been dispatched.
struct InFlight {
    index: usize,
    tag: ScoreboardTag,
    /// The registers that it may write, and what it has yet to.
    registers: std::ops::Range<usize>,
    results: BTreeMap<(usize, usize), u32>,
    /// The requests that must have left when it retires, and the fences that must have settled.
    requests: usize,
    fence: Option<usize>,
}

/// What a run has measured.
pub struct Record {
    /// When each instruction was dispatched, and when it retired.
    pub spans: Vec<(usize, usize)>,
    /// The most responses that memory owed at once.
    pub most_owed: usize,
    /// When each of the RT core's reads was taken, and when it was answered.
    pub fetches: Vec<(usize, usize)>,
}

struct Scheduler {
    ports: Vec<CorePort>,
    fault_record: Output<Maybe<FaultRecord>>,
    events: Output<LsuEvents>,
    constants: ConstantCache,
    backing: Backing,

    waiting: VecDeque<(Instruction, Effects)>,
    serial: bool,
    fences: usize,
    in_flight: Vec<InFlight>,
    expected_events: VecDeque<LsuEvents>,
    expected_faults: VecDeque<FaultRecord>,
    /// The L1 cache's hits and misses, as they are expected and as they are told.
    l1_events: [(usize, usize); 2],
    /// A fault record is repeated while the unit is held up, and its data then hold still.
    last_fault: Maybe<FaultRecord>,
    spans: Vec<(usize, usize)>,
    now: usize,
    last_retirement: usize,
}

impl Scheduler {
    fn new(engine: &Engine, config: &Config, pace: Pace, seed: u64) -> Self {
        let fault_record = Output::new(engine, "fault_record");
        let ([a, b, write, constants], exact) = (pace.refusals, pace.decides_misses(config));
        let ports = if config.load_store_lanes > 8 { config.cores_per_sm } else { 1 };
        let port = |i: usize| {
            CorePort::new(engine, &format!("ports[{i}]"), [a, b, write], seed ^ (4 * i as u64))
        };
        let mut backing = Backing::new(engine, pace.requests, pace.latency, seed ^ 16);
        backing.expects_reads = exact;
        Self {
            ports: (0..ports).map(port).collect(),
            fault_record,
            events: Output::new(engine, "events"),
            constants: ConstantCache::new(engine, constants, seed ^ 17),
            backing,
            waiting: VecDeque::new(),
            serial: pace.serial,
            fences: 0,
            in_flight: vec![],
            expected_events: VecDeque::new(),
            expected_faults: VecDeque::new(),
            l1_events: [(0, 0); 2],
            last_fault: fault_record.get(engine),
            spans: vec![],
            now: 0,
            last_retirement: 0,
        }
    }

    /// The port of an instruction's warp.
    fn port_of(&self, tag: ScoreboardTag) -> usize {
        tag.warp.index() % self.ports.len()
    }

    /// Dispatches the next instruction, if it shares no tag or register with one in flight.
    fn issue(&mut self) -> Option<()> {
        let (next, _) = self.waiting.front()?;
        let Dispatch { tag, d, .. } = next.dispatch;
        let registers = d.data.index()..d.data.index() + next.plan.words() * usize::from(d.valid);
        let clashes = |other: &InFlight| {
            self.serial
                || other.tag == tag
                || registers.clone().any(|it| other.registers.contains(&it))
        };
        let port = self.port_of(tag);
        if self.ports[port].credits == 0 || self.in_flight.iter().any(clashes) {
            return None;
        }

        let (it, mut effects) = self.waiting.pop_front()?;
        self.ports[port].issue(&it);
        effects.requests.retain(|request| self.backing.expects_reads || !is_read(request));
        self.l1_events[0].0 += effects.l1_hits;
        self.l1_events[0].1 += effects.l1_misses;
        self.constants.expected.extend(effects.constants);
        self.backing.expected.extend(effects.requests.into_iter().map(|it| (self.fences, it)));
        self.expected_events.extend(effects.events);
        self.expected_faults.extend(effects.fault_records);
        self.fences += usize::from(it.plan.kind == Kind::Fence);
        self.in_flight.push(InFlight {
            index: self.spans.len(),
            tag,
            registers,
            results: effects.results,
            requests: self.backing.taken + self.backing.expected.len(),
            fence: (it.plan.kind == Kind::Fence).then_some(self.fences),
        });
        self.spans.push((self.now, self.now));
        Some(())
    }

    fn check_write(&mut self, port: usize, write: RowWrite) -> TestCaseResult {
        let (register, ports) = (write.register.index(), self.ports.len());
        let mut owner = self.in_flight.iter_mut().find(|it| it.registers.contains(&register));
        let is_own = owner.as_ref().is_none_or(|it| it.tag.warp.index() % ports == port);
        prop_assert!(is_own, "a write goes to the other core");
        prop_assert!(write.lanes.any(), "a write of no lanes takes the port");
        for lane in (0..8).filter(|&lane| write.lanes.get_bit(lane)) {
            let thread = 8 * write.beat.index() + lane;
            let expected = owner.as_mut().and_then(|it| it.results.remove(&(register, thread)));
            let written = Some(write.row[lane].to_u32());
            prop_assert_eq!(written, expected, "register {} of thread {}", register, thread);
        }
        Ok(())
    }

    fn check_retirement(&mut self, port: usize, tag: ScoreboardTag) -> TestCaseResult {
        prop_assert_eq!(port, self.port_of(tag), "the other core hears of a retirement");
        let Some(place) = self.in_flight.iter().position(|it| it.tag == tag) else {
            return Err(TestCaseError::fail(format!("{tag:?} retires, but is not in flight")));
        };
        let it = self.in_flight.remove(place);
        prop_assert!(it.results.is_empty(), "it retires without {:x?}", it.results);
        prop_assert!(self.backing.taken >= it.requests, "it retires before its requests");
        prop_assert!(
            it.fence.is_none_or(|epoch| self.backing.has_settled(epoch)),
            "an early fence"
        );
        (self.spans[it.index].1, self.last_retirement) = (self.now, self.now);
        Ok(())
    }
}

impl Agent for Scheduler {
    fn drive(&mut self, engine: &mut Engine) {
        self.issue();
        self.ports.iter_mut().for_each(|port| port.drive(engine));
        self.constants.drive(engine);
        self.backing.drive(engine);
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        self.constants.sample(engine)?;
        self.backing.sample(engine)?;
        for port in 0..self.ports.len() {
            self.ports[port].sample(engine)?;
            if let Some(write) = self.ports[port].written(engine) {
                self.check_write(port, write)?;
            }
            if let Some(tag) = self.ports[port].retired(engine) {
                self.check_retirement(port, tag)?;
            }
        }

        let mut events = self.events.get(engine);
        self.l1_events[1].0 += usize::from(std::mem::take(&mut events.l1_hit));
        self.l1_events[1].1 += usize::from(std::mem::take(&mut events.l1_miss));
        if events != LsuEvents::default() {
            prop_assert_eq!(Some(events), self.expected_events.pop_front());
        }
        let fault_record = self.fault_record.get(engine);
        if !fault_record.valid {
            prop_assert_eq!(fault_record.data, self.last_fault.data, "an idle port");
        } else if fault_record != self.last_fault {
            prop_assert_eq!(Some(fault_record.data), self.expected_faults.pop_front());
        }
        self.last_fault = fault_record;
        self.now += 1;
        Ok(())
    }
}

/// Runs instructions to their end, on memories that are as a fresh oracle's.
pub fn run(
    bench: &mut Bench,
    world: &World,
    instructions: Vec<Instruction>,
    pace: Pace,
) -> Result<Record, TestCaseError> {
    follow(bench, world, world.prologue(&instructions), Pace::steady(1))?;
    follow(bench, world, instructions, pace)
}

fn follow(
    bench: &mut Bench,
    world: &World,
    instructions: Vec<Instruction>,
    pace: Pace,
) -> Result<Record, TestCaseError> {
    bench.poke::<Bits<8>>("index", world.index.to_bits());
    bench.poke("launch", world.launch);
    bench.poke("invalidate", true);
    bench.step();
    bench.poke("invalidate", false);
    let mut oracle = Oracle::new(world);
    let (stalls, fetches) = (pace.requests.clone(), pace.fetches);
    let mut rig = Scheduler::new(bench, &world.config, pace, world.launch.code_base.to_u64());
    for mut instruction in instructions {
        let effects = oracle.perform(&mut instruction);
        rig.waiting.push_back((instruction, effects));
    }

    let has_rays = world.config.rt_core && !world.launch.drawing;
    let targets = fetch_targets(&rig, &oracle, fetches, world.launch.code_base.to_u64());
    let mut rays = has_rays.then(|| RayPort::new(bench, &targets, stalls));

    while !(rig.waiting.is_empty()
        && rays.as_ref().is_none_or(RayPort::is_done)
        && rig.in_flight.is_empty()
        && rig.backing.has_settled(usize::MAX))
    {
        prop_assert!(rig.now < rig.last_retirement + PATIENCE, "the unit hangs");
        match &mut rays {
            Some(rays) => cycle(bench, &mut [&mut rig, rays])?,
            None => cycle(bench, &mut [&mut rig])?,
        }
    }
    (0..8).try_for_each(|_| cycle(bench, &mut [&mut rig]))?;
    prop_assert!(rig.ports.iter().all(|port| port.credits == QUEUE), "a credit is missing");
    if rig.backing.expects_reads {
        prop_assert_eq!(rig.l1_events[1], rig.l1_events[0], "the L1 cache's hits and misses");
    }
    prop_assert_eq!(rig.constants.expected.front(), None, "a lookup is missing");
    prop_assert_eq!(rig.expected_events.front(), None, "an event is missing");
    prop_assert_eq!(rig.expected_faults.front(), None, "a fault record is missing");
    prop_assert_eq!(rig.backing.memory.difference(&oracle.memory), None, "memory differs");
    let fetches = rays.map_or(vec![], |rays| rays.spans);
    Ok(Record { spans: rig.spans, most_owed: rig.backing.most_owed, fetches })
}

/// Up to `count` addresses that the waiting instructions name, whose 64 bytes none of them changes.
fn fetch_targets(rig: &Scheduler, oracle: &Oracle, count: usize, seed: u64) -> Vec<u32> {
    let random = &mut Random::new(seed);
    let pick = |_| {
        let (it, _) = rig.waiting.get(random.below(rig.waiting.len().max(1)))?;
        let address = it.address(random.below(32));
        (!oracle.memory.has_changed(address / 64 * 64, 64)).then_some(address)
    };
    (0..count).filter_map(pick).collect()
}
