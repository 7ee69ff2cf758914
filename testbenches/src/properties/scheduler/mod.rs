//! The warp scheduler, with the test as its front end and its execution units.

mod program;
mod queue;

use std::collections::VecDeque;

use program::{ALWAYS, Statement, Thread, lay_out, routines};
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use queue::Queue;
use tesla_hw::prelude::*;
use tesla_hw::sm::scheduler::WarpScheduler;
use tesla_hw::sm::types::{
    Decoded, Dispatch, Fetched, Home, Mask, NewWarp, Pc, PredicateWrite, Span, Ticket, Unit,
    WarpIndex,
};
use tesla_hw::vocabulary::Op;
use tesla_isa::Config;
use tesla_isa::config::Policy;
use tesla_sim::engine::Bench;

use crate::harness::{Agent, Outcome, Runner, Source, Stalls};
use crate::random::Random;

/// Instructions that the SFUs and the load/store unit each queue.
const QUEUE: usize = 4;
const WARPS_PER_BLOCK: usize = 3;
/// No unit in this test keeps everyone waiting for longer.
const PATIENCE: usize = 400;

/// For any program, any join points and any unit latencies, under each policy:
///
/// - each thread takes part in exactly the instructions that it would run alone, in order;
/// - no instruction issues that touches what an earlier one has yet to write, or could overwrite
///   what one has yet to read, and no unit gets more than it has room for;
/// - no warp passes a barrier before the rest of its block has reached it or ended, and all end;
/// - an issue slot is used if any warp is eligible, by the one that the policy's rule names.
pub fn runs_each_thread_on_its_own_path(runner: &Runner) -> Outcome {
    let designs =
        [(Policy::RoundRobin, 6), (Policy::OldestFirst, 2), (Policy::GreedyThenOldest, 8)];
    designs.into_iter().try_for_each(|(policy, entries)| {
        let mut config = Config::g80();
        (config.scheduler, config.scoreboard_entries, config.stack_depth) = (policy, entries, 128);
        let cases = (routines(), 1..=config.warps / 2, any::<u64>(), Stalls::any());
        runner.check(
            WarpScheduler::new(&config),
            8,
            cases,
            |bench, (routines, warps, seed, stalls)| {
                Run::new(bench, policy, &routines, warps, seed, stalls).finish(bench)
            },
        )
    })
}

struct Warp {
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
}

struct Run {
    code: Vec<Decoded>,
    warps: Vec<Warp>,
    starts: Source<NewWarp>,
    fetches: VecDeque<Maybe<Pc>>,
    in_flight: Vec<InFlight>,
    queue: Queue,
    random: Random,
    clock: usize,
    last_issue: usize,
    sp_free_at: usize,
}

impl Run {
    fn new(
        bench: &Bench,
        policy: Policy,
        routines: &[Vec<Statement>],
        count: usize,
        seed: u64,
        stalls: Stalls,
    ) -> Self {
        let mut random = Random::new(seed);
        let mut starts = Source::new(bench, "start", stalls);
        let mut warps = vec![];
        for number in 0..count {
            // Slots are taken out of order, so that a warp's age is not its index.
            let slot = (7 * number + seed as usize % 24) % 24;
            let threads = *random.pick(&[32, 32, 5, 1]);
            let shared_luck = random.one_in(3).then(|| random.bits());
            let home = Home {
                block: (number / WARPS_PER_BLOCK).to_bits(),
                rank: (number % WARPS_PER_BLOCK).to_bits(),
                registers: (8 * slot).to_bits(),
                shared: bits(0),
            };
            let mask = (u32::MAX >> (32 - threads)).to_bits();
            starts.extend([NewWarp { warp: slot.to_bits(), home, threads: mask }]);
            let thread = |_| Thread::new(shared_luck.unwrap_or_else(|| random.bits()));
            warps.push(Warp { slot, threads: (0..threads).map(thread).collect(), barriers: 0 });
        }
        Self {
            code: lay_out(routines),
            warps,
            starts,
            fetches: VecDeque::from([Maybe::default(); 3]),
            in_flight: vec![],
            queue: Queue::new(bench, policy),
            random,
            clock: 0,
            last_issue: 0,
            sp_free_at: 0,
        }
    }

    fn finish(mut self, bench: &mut Bench) -> TestCaseResult {
        while !self.starts.waiting.is_empty() || bench.peek::<Mask>("resident").any() {
            prop_assert!(self.clock < self.last_issue + PATIENCE, "the warps are stuck");
            self.starts.drive(bench);
            let launching = self.starts.waiting.front().map(|warp| 1 << warp.home.block.index());
            bench.poke_u64("launching", launching.unwrap_or(0));
            self.play_front_end(bench);
            let dispatch: Maybe<Dispatch> = bench.peek("dispatch");
            if dispatch.valid {
                self.issue(dispatch.data)?;
            }
            self.play_units(bench);
            prop_assert!(!bench.peek::<bool>("incident.valid"), "a fault");
            self.queue.check(bench)?;
            self.starts.sample(bench)?;
            bench.step();
            self.clock += 1;
        }
        prop_assert!(self.in_flight.iter().all(|i| i.retires.is_none()), "a slot was freed early");
        for thread in self.warps.iter_mut().flat_map(|warp| &mut warp.threads) {
            prop_assert_eq!(thread.upcoming(&self.code), None, "a thread was dropped");
        }
        Ok(())
    }

    fn play_front_end(&mut self, bench: &mut Bench) {
        let mut answer = Fetched::default();
        if let Some(fetch) = self.fetches.pop_front().filter(|fetch| fetch.valid) {
            answer.missed.instruction = self.random.one_in(30);
            answer.missed.constant = !answer.missed.instruction && self.random.one_in(30);
            answer.instruction = self.code[fetch.data.index()];
        }
        bench.poke("fetched", answer);
        bench.poke_u64("filling", (self.random.bits() | self.random.bits()) & 3);
        self.fetches.push_back(bench.peek("fetch"));
    }

    fn issue(&mut self, dispatch: Dispatch) -> TestCaseResult {
        self.last_issue = self.clock;
        let (pc, slot) = (dispatch.pc.index(), dispatch.ticket.warp.index());
        let instruction = self.code[pc];
        let number = self.warps.iter().position(|warp| warp.slot == slot);
        let number = number.ok_or(TestCaseError::fail("a free slot issued"))?;
        self.check_hazards(&dispatch, &instruction)?;

        let passed = self.warps[number].barriers;
        let block = self.warps.chunks_mut(WARPS_PER_BLOCK).nth(number / WARPS_PER_BLOCK);
        for other in block.into_iter().flatten() {
            let ended = other.threads.iter().all(|thread| thread.pc.is_none());
            prop_assert!(ended || other.barriers >= passed, "warp {} passed a barrier", slot);
        }

        let warp = &mut self.warps[number];
        let mut predicates = Mask::default();
        for lane in (0..32).filter(|&lane| dispatch.mask.get_bit(lane)) {
            let thread = warp.threads.get_mut(lane).ok_or(TestCaseError::fail("no such thread"))?;
            prop_assert_eq!(thread.upcoming(&self.code), Some(pc), "warp {} lane {}", slot, lane);
            prop_assert_eq!(dispatch.ps.get_bit(lane), thread.holds(instruction.ps));
            predicates = predicates.replace_bit(lane, thread.run(pc, &instruction));
        }
        warp.barriers += usize::from(instruction.op == Op::Bar && dispatch.mask.any());
        let place = |span: Span| span.used.then(|| 8 * slot + span.first.index());
        let given = [dispatch.d, dispatch.a, dispatch.b, dispatch.c];
        let wanted = [instruction.d, instruction.a, instruction.b, instruction.c];
        prop_assert_eq!(given.map(|r| r.valid.then(|| r.data.index())), wanted.map(place));

        let either =
            instruction.unit == Unit::SpOrSfu && [Unit::Sp, Unit::Sfu].contains(&dispatch.unit);
        prop_assert!(either || dispatch.unit == instruction.unit, "the wrong unit");
        let queued = self.in_flight.iter().filter(|i| i.credit.is_some());
        let queued = queued.filter(|i| i.dispatch.unit == dispatch.unit).count();
        prop_assert!(queued < QUEUE, "a unit's queue overflows");
        let collected = self.clock + 1 + self.random.below(12);
        let credit = collected + self.random.below(20);
        let retires = Some(credit + 1 + self.random.below(40));
        let (collected, credit) = match dispatch.unit {
            Unit::Control => return Ok(()),
            Unit::Sp => {
                prop_assert!(self.clock >= self.sp_free_at, "the SPs are still busy");
                self.sp_free_at = self.clock + 4;
                (None, None)
            }
            _ => (Some(collected), Some(credit)),
        };
        self.in_flight.push(InFlight { dispatch, predicates, collected, credit, retires });
        Ok(())
    }

    fn check_hazards(&self, dispatch: &Dispatch, instruction: &Decoded) -> TestCaseResult {
        let registers = |span: Span| {
            let count = if span.used { span.extra.index() + 1 } else { 0 };
            span.first.index()..span.first.index() + count
        };
        let own = self.in_flight.iter().filter(|i| i.dispatch.ticket.warp == dispatch.ticket.warp);
        for earlier in own.filter(|earlier| earlier.retires.is_some()) {
            prop_assert!(earlier.collected.is_none(), "an earlier instruction is still reading");
            let first = self.code[earlier.dispatch.pc.index()];
            let spans = [instruction.d, instruction.a, instruction.b, instruction.c];
            let mut touched = spans.into_iter().flat_map(registers);
            prop_assert!(!touched.any(|r| registers(first.d).contains(&r)), "a register hazard");
            let predicates =
                [instruction.guard.predicate, instruction.ps.predicate, instruction.pd];
            prop_assert!(
                first.pd.index() == ALWAYS || !predicates.contains(&first.pd),
                "a predicate hazard"
            );
            if dispatch.unit != Unit::Control {
                prop_assert_ne!(
                    earlier.dispatch.ticket,
                    dispatch.ticket,
                    "an entry is taken twice"
                );
            }
        }
        Ok(())
    }

    /// Each unit reports on at most one instruction a clock, and in order of kind for each.
    fn play_units(&mut self, bench: &mut Bench) {
        let clock = self.clock;
        let due = |time: &mut Option<usize>| time.take_if(|time| *time <= clock).is_some();
        let mut write = Maybe::<PredicateWrite>::default();
        for (port, unit) in [Unit::Sp, Unit::Sfu, Unit::Lsu].into_iter().enumerate() {
            let mut collected = Maybe::<WarpIndex>::default();
            let mut retire = Maybe::<Ticket>::default();
            let mut credit = false;
            for it in self.in_flight.iter_mut().filter(|it| it.dispatch.unit == unit) {
                let ticket = it.dispatch.ticket;
                // Predicates are never written in two clocks running.
                let rested = unit != Unit::Sp || clock.is_multiple_of(3);
                if it.credit.is_none() && !retire.valid && rested && due(&mut it.retires) {
                    retire = Maybe { valid: true, data: ticket };
                    let Dispatch { pd: predicate, mask, .. } = it.dispatch;
                    if predicate.index() != ALWAYS {
                        let data = PredicateWrite {
                            warp: ticket.warp,
                            predicate,
                            mask,
                            values: it.predicates,
                        };
                        write = Maybe { valid: true, data };
                    }
                }
                credit = credit || (it.collected.is_none() && due(&mut it.credit));
                if !collected.valid && due(&mut it.collected) {
                    collected = Maybe { valid: true, data: ticket.warp };
                }
            }
            bench.poke(&format!("retire[{port}]"), retire);
            if let Some(queue) = port.checked_sub(1) {
                bench.poke(&format!("collected[{queue}]"), collected);
                bench.poke(&format!("credits[{queue}]"), credit);
            }
        }
        bench.poke("predicate_write", write);
        self.in_flight.retain(|it| it.retires.is_some());
    }
}

crate::properties! {
    "warp-scheduler" {
        runs_each_thread_on_its_own_path:
            "Each thread runs its own path, with no hazard, and barriers hold.",
    }
}
