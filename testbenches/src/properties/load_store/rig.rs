//! Plays the scheduler to a load/store unit, and holds each of its outputs to the oracle.

use std::collections::{BTreeMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::{Bits, Maybe, ToBits};
use tesla_hw::sm::collector::QUEUE;
use tesla_hw::sm::lsu::LsuEvents;
use tesla_hw::sm::types::{Dispatch, FaultRecord, RowWrite, ScoreboardTag, WarpIndex};
use tesla_sim::engine::{Bench, Engine};

use super::neighbours::{Backing, ConstantCache, Latency, ReadPort, Whim};
use super::oracle::{Effects, Oracle};
use super::script::{Instruction, Kind, World};
use crate::harness::{Agent, Input, Output, Stalls, cycle};

/// No instruction waits longer than this for the one before it to retire.
const PATIENCE: usize = 10_000;

/// How the unit's neighbours hold it up.
#[derive(Clone, Debug)]
pub struct Pace {
    /// The eighths of all clocks in which these are not ready: both read ports, the constant cache
    /// and the write port.
    pub refusals: [usize; 4],
    pub requests: Stalls,
    pub latency: Latency,
}

impl Pace {
    /// Everyone is always ready, and memory takes this long.
    pub fn steady(latency: usize) -> Self {
        Self { refusals: [0; 4], requests: Stalls::default(), latency: Latency::Fixed(latency) }
    }

    pub fn any() -> impl Strategy<Value = Self> {
        let refusals = prop::array::uniform4(prop::sample::select(&[0, 0, 2, 6][..]));
        let latency =
            prop_oneof![3 => (1..80_usize).prop_map(Latency::UpTo), 1 => Just(Latency::Drought)];
        (refusals, Stalls::any(), latency).prop_map(|(refusals, requests, latency)| Self {
            refusals,
            requests,
            latency,
        })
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
}

struct Scheduler {
    dispatch: (Input<bool>, Input<Dispatch>),
    collected: Output<Maybe<WarpIndex>>,
    credit: Output<bool>,
    write: (Whim, Output<bool>, Output<RowWrite>),
    retire: Output<Maybe<ScoreboardTag>>,
    fault_record: Output<Maybe<FaultRecord>>,
    events: Output<LsuEvents>,

    reads: [ReadPort; 2],
    constants: ConstantCache,
    backing: Backing,

    waiting: VecDeque<(Instruction, Effects)>,
    credits: usize,
    fences: usize,
    /// The warps whose operands are to be read, with each port's reads up to their last.
    collecting: VecDeque<(WarpIndex, [usize; 2])>,
    in_flight: Vec<InFlight>,
    expected_events: VecDeque<LsuEvents>,
    expected_faults: VecDeque<FaultRecord>,
    /// A fault record is repeated while the unit is held up, and its data then hold still.
    last_fault: Maybe<FaultRecord>,
    spans: Vec<(usize, usize)>,
    now: usize,
    last_retirement: usize,
}

impl Scheduler {
    fn new(engine: &Engine, pace: Pace, seed: u64) -> Self {
        let fault_record = Output::new(engine, "fault_record");
        let seed = |neighbour: usize| seed ^ neighbour as u64;
        Self {
            dispatch: (
                Input::new(engine, "port.dispatch.valid"),
                Input::new(engine, "port.dispatch.data"),
            ),
            collected: Output::new(engine, "port.collected"),
            credit: Output::new(engine, "port.credit"),
            write: (
                Whim::new(engine, "port.write", pace.refusals[3], seed(3)),
                Output::new(engine, "port.write.valid"),
                Output::new(engine, "port.write.data"),
            ),
            retire: Output::new(engine, "port.retire"),
            fault_record,
            events: Output::new(engine, "events"),
            reads: [0, 1].map(|port| ReadPort::new(engine, port, pace.refusals[port], seed(port))),
            constants: ConstantCache::new(engine, pace.refusals[2], seed(2)),
            backing: Backing::new(engine, pace.requests, pace.latency, seed(4)),
            waiting: VecDeque::new(),
            credits: QUEUE,
            fences: 0,
            collecting: VecDeque::new(),
            in_flight: vec![],
            expected_events: VecDeque::new(),
            expected_faults: VecDeque::new(),
            last_fault: fault_record.get(engine),
            spans: vec![],
            now: 0,
            last_retirement: 0,
        }
    }

    /// Dispatches the next instruction, if it shares no tag or register with one in flight.
    fn issue(&mut self) -> Option<Dispatch> {
        let (next, _) = self.waiting.front().filter(|_| self.credits > 0)?;
        let Dispatch { tag, a, b, d, .. } = next.dispatch;
        let registers = d.data.index()..d.data.index() + next.plan.words() * usize::from(d.valid);
        let clashes = |other: &InFlight| {
            other.tag == tag || registers.clone().any(|it| other.registers.contains(&it))
        };
        if self.in_flight.iter().any(clashes) {
            return None;
        }

        let (it, effects) = self.waiting.pop_front()?;
        self.credits -= 1;
        for (port, first, values) in [(0, a, &[it.a][..]), (1, b, &it.b)] {
            let register = |word| first.valid.then(|| first.data.index() + word);
            self.reads[port].expected.extend((0..).map(register).zip(values.iter().copied()));
        }
        let reads = self.reads.each_ref().map(|port| port.granted + port.expected.len());
        self.collecting.push_back((tag.warp, reads));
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
        Some(it.dispatch)
    }

    fn check_write(&mut self, write: RowWrite) -> TestCaseResult {
        let register = write.register.index();
        let mut owner = self.in_flight.iter_mut().find(|it| it.registers.contains(&register));
        prop_assert!(write.lanes.any(), "a write of no lanes takes the port");
        for lane in (0..8).filter(|&lane| write.lanes.get_bit(lane)) {
            let thread = 8 * write.beat.index() + lane;
            let expected = owner.as_mut().and_then(|it| it.results.remove(&(register, thread)));
            let written = Some(write.row[lane].to_u32());
            prop_assert_eq!(written, expected, "register {} of thread {}", register, thread);
        }
        Ok(())
    }

    fn check_retirement(&mut self, tag: ScoreboardTag) -> TestCaseResult {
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
        let dispatch = self.issue();
        self.dispatch.0.set(engine, dispatch.is_some());
        dispatch.into_iter().for_each(|dispatch| self.dispatch.1.set(engine, dispatch));
        self.reads.iter_mut().for_each(|port| port.drive(engine));
        self.constants.drive(engine);
        self.backing.drive(engine);
        self.write.0.drive(engine, true);
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        self.reads.iter_mut().try_for_each(|port| port.sample(engine))?;
        self.constants.sample(engine)?;
        self.backing.sample(engine)?;

        let granted = self.reads.each_ref().map(|port| port.granted);
        let complete = self.collecting.pop_front_if(|(_, reads)| *reads == granted);
        let collected = self.collected.get(engine);
        prop_assert_eq!(collected.valid.then_some(collected.data), complete.map(|it| it.0));
        self.credits += usize::from(self.credit.get(engine));
        prop_assert!(self.credits <= QUEUE, "a credit too many");

        if self.write.0.ready && self.write.1.get(engine) {
            self.check_write(self.write.2.get(engine))?;
        }
        let retire = self.retire.get(engine);
        if retire.valid {
            self.check_retirement(retire.data)?;
        }
        let events = self.events.get(engine);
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
    let mut oracle = Oracle::new(world);
    let mut rig = Scheduler::new(bench, pace, world.launch.code_base.to_u64());
    for mut instruction in instructions {
        let effects = oracle.perform(&mut instruction);
        rig.waiting.push_back((instruction, effects));
    }

    while !(rig.waiting.is_empty()
        && rig.in_flight.is_empty()
        && rig.backing.has_settled(usize::MAX))
    {
        prop_assert!(rig.now < rig.last_retirement + PATIENCE, "the unit hangs");
        cycle(bench, &mut [&mut rig])?;
    }
    (0..8).try_for_each(|_| cycle(bench, &mut [&mut rig]))?;
    prop_assert_eq!(rig.credits, QUEUE);
    prop_assert_eq!(rig.constants.expected.front(), None, "a lookup is missing");
    prop_assert_eq!(rig.expected_events.front(), None, "an event is missing");
    prop_assert_eq!(rig.expected_faults.front(), None, "a fault record is missing");
    prop_assert_eq!(rig.backing.memory.difference(&oracle.memory), None, "memory differs");
    Ok(Record { spans: rig.spans, most_owed: rig.backing.most_owed })
}
