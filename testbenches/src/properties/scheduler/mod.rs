//! The warp scheduler, with the test as its front end and its execution units.

mod monitor;
mod parts;
mod paths;
mod program;
mod queue;
mod scoreboard;
mod slot;
mod units;

use std::collections::VecDeque;
use std::ops::Range;

use monitor::Monitor;
use program::{ALWAYS, Code, Statement, Thread, routines, waits_for_all};
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use scoreboard::{overwrites, touches, uses};
use tesla_hw::prelude::*;
use tesla_hw::sm::collector::QUEUE;
use tesla_hw::sm::scheduler::WarpScheduler;
use tesla_hw::sm::types::{
    Caches, Decoded, Dispatch, Fetched, Mask, NewWarp, Pc, PredicateWrite, Unit, WarpResources,
};
use tesla_hw::vocabulary::Fault;
use tesla_isa::Config;
use tesla_isa::config::{MAX_BLOCKS, Policy};
use tesla_sim::engine::Bench;
use units::{LANE_LATENCY, queues, ways};

use super::sm::maybe::maybe;
use crate::harness::{Agent, Outcome, Runner, Source, Stalls};
use crate::random::Random;

/// No unit in this test keeps everyone waiting for longer.
const PATIENCE: usize = 600;
/// With `sub_cores`, the clocks from a dispatch to the lanes until its predicate is written.
const LANES_RETIRE: usize = 9;

/// For any program, any join points and any unit latencies, under each policy, with and without
/// instruction buffers:
///
/// - each thread takes part in exactly the instructions that it would run alone, in order;
/// - no instruction issues that touches what an earlier one has yet to write, or could overwrite
///   what one has yet to read, and no unit gets more than it has room for;
/// - no warp passes a barrier before the rest of its block has reached it or ended, and all end;
/// - a warp waits no clock longer than it must, and an issue slot is used if any warp is eligible,
///   by the one that the policy's rule names;
/// - faults, stall causes and what the host is shown are right in every clock.
pub fn runs_each_thread_on_its_own_path(runner: &Runner) -> Outcome {
    let design = |mut config: Config, policy, entries, depth| {
        (config.scheduler, config.scoreboard_entries, config.stack_depth) =
            (policy, entries, depth);
        config
    };
    let oldest = design(Config::g80(), Policy::OldestFirst, 2, 8);
    let greedy = design(Config::gt200(), Policy::GreedyThenOldest, 8, 128);
    let mut lowest = design(Config::mini(), Policy::LowestPc, 3, 16);
    (lowest.lanes, lowest.warps) = (16, 12);
    let mut stacked = design(Config::mini_turing(), Policy::GreedyThenOldest, 3, 16);
    (stacked.independent_threads, stacked.instruction_buffer) = (false, 8);
    let mut plain = design(stacked.clone(), Policy::LowestPc, 1, 8);
    (plain.lanes, plain.cores_per_sm, plain.warps, plain.instruction_buffer) = (8, 1, 3, 2);
    (plain.sfus, plain.registers) = (2, 16384);
    (plain.fp64, plain.tensor_cores, plain.rt_core) = (false, false, false);
    let tesla = [Config::mini(), oldest, greedy, lowest, Config::mini_fermi()];
    let designs = tesla.into_iter().chain([Config::mini_turing(), stacked, plain]);
    let warps = |slots: usize| prop_oneof![1..=slots.min(4), 1..=slots, Just(slots)];
    launches_run(runner, designs, warps, 1..3)
}

/// The same with one or two warps at a time, so that no other hides what a slot does to the block.
fn serves_a_lone_warp_in_any_slot(runner: &Runner) -> Outcome {
    launches_run(runner, [Config::mini()], |_| prop_oneof![3 => Just(1), 1 => Just(2)], 8..24)
}

/// `warps` gives the number in a launch from that of the slots.
fn launches_run<S: Strategy<Value = usize> + 'static>(
    runner: &Runner,
    designs: impl IntoIterator<Item = Config>,
    warps: impl Fn(usize) -> S,
    launches: Range<usize>,
) -> Outcome {
    runner.configs(designs).try_for_each(|mut config| {
        if !config.sub_cores {
            // The chip's properties have cores take turns at a front end.
            (config.warps, config.cores_per_sm) = (config.core_warps(), 1);
        }
        let warps = warps(config.core_warps());
        let launch = (routines(&config), warps, any::<u64>().no_shrink(), Stalls::any());
        let cases = (0..config.cores_per_sm, prop::collection::vec(launch, launches.clone()));
        let watched =
            Vec::from_iter(config.independent_threads.then(|| "branch.table.effect".into()));
        let runner = Runner { watched, ..runner.clone() };
        runner.check(WarpScheduler::new(&config), 10, cases, |bench, (core, launches)| {
            let mut monitor = Monitor::new(&config, core);
            for (routines, warps, seed, stalls) in launches {
                let mut run = Run::new(bench, &config, &routines, seed, stalls);
                run.add_warps(warps, &monitor);
                if run.meets_a_fault(bench, &mut monitor)? {
                    break;
                }
                run.check_the_end()?;
            }
            Ok(())
        })
    })
}

struct Warp {
    /// As the SM counts.
    slot: usize,
    threads: Vec<Thread>,
    barriers: usize,
}

/// An instruction in a unit, with the clocks at which the unit will report on it.
struct InFlight {
    dispatch: Dispatch,
    predicates: Mask,
    collected: Option<usize>,
    credit: Option<usize>,
    retires: Option<usize>,
    /// When another can be dispatched that needs its register, if that is before it retires.
    bypassed: Option<usize>,
}

struct Run<'a> {
    config: &'a Config,
    code: Code,
    warps: Vec<Warp>,
    warps_per_block: usize,
    starts: Source<NewWarp>,
    fetches: VecDeque<Maybe<Pc>>,
    in_flight: Vec<InFlight>,
    random: Random,
    /// How long the units may take.
    slowness: usize,
    clock: usize,
    last_issue: usize,
    /// When each row of SPs has its read ports free, the next to get a warp first,
    sps_free_at: VecDeque<usize>,
    /// and each row of INT32 lanes.
    ints_free_at: VecDeque<usize>,
}

impl<'a> Run<'a> {
    fn new(
        bench: &Bench,
        config: &'a Config,
        routines: &[Vec<Statement>],
        seed: u64,
        stalls: Stalls,
    ) -> Self {
        let mut random = Random::new(seed);
        Self {
            config,
            code: Code::new(routines, config, &mut random),
            warps: vec![],
            warps_per_block: config.core_warps().div_ceil(8).max(1 + random.below(3)),
            starts: Source::new(bench, "start", stalls),
            fetches: VecDeque::from([Maybe::default(); 3]),
            in_flight: vec![],
            slowness: *random.pick(&[4, 30, 100]),
            random,
            clock: 0,
            last_issue: 0,
            sps_free_at: vec![0; config.lanes / 8].into(),
            ints_free_at: vec![0; config.lanes / 8].into(),
        }
    }

    fn add_warps(&mut self, count: usize, monitor: &Monitor) {
        let (random, entry) = (&mut self.random, self.code.entry);
        let mut free = Vec::from_iter(0..self.config.core_warps());
        let first_block = random.below(MAX_BLOCKS);
        for number in 0..count {
            // Slots are taken out of order, so that a warp's age is not its index.
            let slot = monitor.warp_of(free.swap_remove(random.below(free.len())));
            let threads = *random.pick(&[32, 32, 5, 1]);
            let shared_luck = random.one_in(3).then(|| random.bits());
            let block = ((first_block + number / self.warps_per_block) % MAX_BLOCKS).to_bits();
            self.starts.extend([NewWarp {
                warp: slot.to_bits(),
                resources: WarpResources { block, ..random.wire() },
                threads: (u32::MAX >> (32 - threads)).to_bits(),
                entry: entry.to_bits(),
            }]);
            let thread = |_| Thread::new(entry, shared_luck.unwrap_or_else(|| random.bits()));
            self.warps.push(Warp {
                slot,
                threads: (0..threads).map(thread).collect(),
                barriers: 0,
            });
        }
    }

    /// Runs until all warps have ended, or one has a fault.
    fn meets_a_fault(
        &mut self,
        bench: &mut Bench,
        monitor: &mut Monitor,
    ) -> Result<bool, TestCaseError> {
        while !self.starts.waiting.is_empty() || bench.peek::<Mask>("resident").any() {
            prop_assert!(self.clock < self.last_issue + PATIENCE, "the warps are stuck");
            self.starts.drive(bench);
            let launching =
                self.starts.waiting.front().map(|warp| 1 << warp.resources.block.index());
            bench.poke_u64("shut_elsewhere", launching.unwrap_or(0));
            bench.poke("halt", self.random.one_in(50));
            bench.poke("inspect.valid", self.random.one_in(8));
            let shown = monitor.warp_of(self.random.below(self.config.core_warps()));
            bench.poke_u64("inspect.data", shown as u64);
            monitor.play_the_sm(bench, &mut self.random);
            self.play_front_end(bench);
            let dispatch: Maybe<Dispatch> = bench.peek("dispatch");
            if dispatch.valid && self.code[dispatch.data.pc.index()].fault == Fault::None {
                self.issue(dispatch.data)?;
            }
            self.play_units(bench);
            monitor.check(bench)?;
            if bench.peek("fault_record.valid") {
                return Ok(true);
            }
            self.starts.sample(bench)?;
            bench.step();
            self.clock += 1;
        }
        Ok(false)
    }

    fn check_the_end(&mut self) -> TestCaseResult {
        // No later warp can get at a register before the lanes have written it.
        let is_harmless = |it: &InFlight| it.bypassed.is_some() && it.dispatch.pd.index() == ALWAYS;
        prop_assert!(self.in_flight.iter().all(is_harmless), "a slot was freed early");
        for thread in self.warps.iter_mut().flat_map(|warp| &mut warp.threads) {
            prop_assert_eq!(thread.upcoming(&self.code), None, "a thread was dropped");
        }
        Ok(())
    }

    fn play_front_end(&mut self, bench: &mut Bench) {
        let mut answer: Fetched = self.random.wire();
        if let Some(fetch) = self.fetches.pop_front().filter(|fetch| fetch.valid) {
            let chance = self.random.below(30);
            answer.missed = Caches { instruction: chance == 0, constant: chance == 1 };
            // A warp that fetches ahead can ask for what lies behind its program.
            if let Some(&instruction) = self.code.get(fetch.data.index()).filter(|_| chance > 1) {
                answer.instruction = instruction;
            }
        }
        bench.poke("fetched", answer);
        bench.poke_u64("filling", (self.random.bits() | self.random.bits()) & 3);
        self.fetches.push_back(bench.peek("fetch"));
    }

    fn issue(&mut self, dispatch: Dispatch) -> TestCaseResult {
        self.last_issue = self.clock;
        let (pc, slot) = (dispatch.pc.index(), dispatch.tag.warp.index());
        let instruction = self.code[pc];
        let number = self.warps.iter().position(|warp| warp.slot == slot);
        let number = number.ok_or(TestCaseError::fail("a free slot issued"))?;
        self.check_hazards(&dispatch, &instruction)?;

        let passed = self.warps[number].barriers;
        let block = self.warps.chunks(self.warps_per_block).nth(number / self.warps_per_block);
        for other in block.into_iter().flatten() {
            let ended = other.threads.iter().all(|thread| thread.pc.is_none());
            prop_assert!(ended || other.barriers >= passed, "warp {} passed a barrier", slot);
        }

        let warp = &mut self.warps[number];
        let mut predicates: Mask = self.random.wire();
        for lane in (0..32).filter(|&lane| dispatch.mask.get_bit(lane)) {
            let thread = warp.threads.get_mut(lane).ok_or(TestCaseError::fail("no such thread"))?;
            prop_assert_eq!(thread.upcoming(&self.code), Some(pc), "warp {} lane {}", slot, lane);
            prop_assert_eq!(dispatch.ps.get_bit(lane), thread.holds(instruction.ps));
            predicates = predicates.replace_bit(lane, thread.run(pc, &instruction));
        }
        warp.barriers += usize::from(waits_for_all(&instruction) && dispatch.mask.any());
        let either =
            instruction.unit == Unit::SpOrSfu && [Unit::Sp, Unit::Sfu].contains(&dispatch.unit);
        let own = if instruction.unit == Unit::Multiply { Unit::Sp } else { instruction.unit };
        prop_assert!(either || dispatch.unit == own, "the wrong unit");
        if dispatch.unit != Unit::Control {
            self.begin(dispatch, predicates)?;
        }
        Ok(())
    }

    /// A unit takes an instruction.
    fn begin(&mut self, dispatch: Dispatch, predicates: Mask) -> TestCaseResult {
        let (unit, clock) = (dispatch.unit, self.clock);
        let queued = self.in_flight.iter().filter(|it| it.credit.is_some());
        let queued = queued.filter(|it| it.dispatch.unit == unit).count();
        prop_assert!(queued < QUEUE, "a unit's queue overflows");
        let collected = clock + 1 + self.random.below(12);
        let credit = collected + self.random.below(20);
        let retires = Some(credit + 1 + self.random.below(self.slowness));
        let mut it = InFlight {
            dispatch,
            predicates,
            collected: None,
            credit: None,
            retires,
            bypassed: None,
        };
        if queues(self.config).contains(&unit) {
            (it.collected, it.credit) = (Some(collected), Some(credit));
        } else {
            let rows =
                if unit == Unit::Int { &mut self.ints_free_at } else { &mut self.sps_free_at };
            let (taken, clocks) = if unit == Unit::Fp64 { (rows.len(), 8) } else { (1, 4) };
            for free_at in rows.iter_mut().take(taken) {
                prop_assert!(clock >= *free_at, "the lanes' read ports are still busy");
                *free_at = clock + clocks;
            }
            rows.rotate_left(1);
            if unit == Unit::Fp64 {
                it.retires = Some(clock + if self.config.fp64_lanes == 1 { 44 } else { 30 });
            } else if self.config.sub_cores {
                (it.retires, it.bypassed) =
                    (Some(clock + LANES_RETIRE), Some(clock + LANE_LATENCY));
            }
        }
        self.in_flight.push(it);
        Ok(())
    }

    fn check_hazards(&self, dispatch: &Dispatch, instruction: &Decoded) -> TestCaseResult {
        for flight in self.in_flight.iter().filter(|it| it.dispatch.tag.warp == dispatch.tag.warp) {
            let earlier = &self.code[flight.dispatch.pc.index()];
            let may_pass = self.config.sub_cores && !overwrites(instruction, earlier);
            prop_assert!(flight.collected.is_none() || may_pass, "an earlier one is still reading");
            let is_written = flight.bypassed.is_some_and(|from| self.clock >= from);
            prop_assert!(is_written || !touches(instruction, earlier.d), "a hazard on a register");
            prop_assert!(!uses(instruction, earlier.pd.index()), "a hazard on a predicate");
            if dispatch.unit != Unit::Control && flight.bypassed.is_none() {
                prop_assert_ne!(flight.dispatch.tag, dispatch.tag, "an entry is taken twice");
            }
        }
        Ok(())
    }

    /// Each unit reports on at most one instruction a clock, and in order of kind for each.
    fn play_units(&mut self, bench: &mut Bench) {
        let (clock, ways, queues) = (self.clock, ways(self.config), queues(self.config));
        let due = |time: &mut Option<usize>| time.take_if(|time| *time <= clock).is_some();
        let mut write = None;
        for (port, &unit) in ways.iter().enumerate() {
            let (mut collected, mut retire, mut credit) = (None, None, false);
            let reports_here = |own| own == unit || (unit == Unit::Sp && !ways.contains(&own));
            for it in self.in_flight.iter_mut().filter(|it| reports_here(it.dispatch.unit)) {
                let tag = it.dispatch.tag;
                // Predicates are never written in two clocks running.
                let rested = unit != Unit::Sp || self.config.sub_cores || clock.is_multiple_of(3);
                if it.credit.is_none() && retire.is_none() && rested && due(&mut it.retires) {
                    retire = Some(tag);
                    let Dispatch { pd: predicate, mask, .. } = it.dispatch;
                    if predicate.index() != ALWAYS {
                        let data = PredicateWrite {
                            warp: tag.warp,
                            predicate,
                            mask,
                            values: it.predicates,
                        };
                        write = Some(data);
                    }
                }
                credit = credit || (it.collected.is_none() && due(&mut it.credit));
                if collected.is_none() && due(&mut it.collected) {
                    collected = Some(tag.warp);
                }
            }
            bench.poke(&format!("retire[{port}]"), maybe(retire, &mut self.random));
            if let Some(queue) = queues.iter().position(|&it| it == unit) {
                bench.poke(&format!("collected[{queue}]"), maybe(collected, &mut self.random));
                bench.poke(&format!("credits[{queue}]"), credit);
            }
        }
        bench.poke("predicate_write", maybe(write, &mut self.random));
        self.in_flight.retain(|it| it.retires.is_some());
    }
}

crate::properties! {
    "warp-scheduler" {
        runs_each_thread_on_its_own_path:
            "Each thread runs its own path, with no hazard; barriers hold; none waits needlessly.",
        serves_a_lone_warp_in_any_slot: "The same for one or two warps at a time, in any slots.",
    }
}
