//! The branch unit of a chip with independent threads, with the test as its scheduler.

mod code;
mod threads;
mod warp;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::*;
use tesla_hw::sm::scheduler::{BranchUnit, Resolved};
use tesla_hw::sm::types::{Mask, SlotIndex};
use tesla_hw::vocabulary::Op;
use tesla_isa::Config;
use tesla_sim::engine::Bench;

use super::sm::maybe::{expect_maybe, maybe};
use crate::harness::{Outcome, Runner, expect};
use crate::random::Random;
use warp::{Move, Warp};

/// The clocks of a case: enough for a warp to have several turns of `mini-turing`'s.
const CLOCKS: usize = 12_000;

type Birth = fn(&Config, &mut Random) -> Warp;

/// Starts warps in some of a core's slots, and has them make steps as fast as the unit allows.
struct Scheduler<'a> {
    config: &'a Config,
    birth: Birth,
    slots: Vec<(usize, Option<Warp>)>,
    /// The places in `slots` of the warp whose context is there, and of the one whose step is in its
    /// second clock.
    current: Option<usize>,
    executing: Option<(usize, Move)>,
    random: Random,
}

impl<'a> Scheduler<'a> {
    fn new(config: &'a Config, birth: Birth, seed: u64) -> Self {
        let (mut random, warps) = (Random::new(seed), config.core_warps());
        let (first, count) = (random.below(warps), *random.pick(&[2, 2, 3, warps]));
        let slots = (0..count.min(warps)).map(|it| ((first + it) % warps, None)).collect();
        Self { config, birth, slots, current: None, executing: None, random }
    }

    fn clock(&mut self, bench: &mut Bench) -> TestCaseResult {
        let Self { slots, random, .. } = self;
        let (current, executing) = (self.current.take(), self.executing.take());
        let place = random.below(slots.len());
        let (mut start, mut read) = (None, None::<SlotIndex>);
        match &mut slots[place] {
            (slot, empty @ None) if executing.is_none() => {
                start = Some(empty.insert((self.birth)(self.config, random)).start(*slot));
            }
            (slot, Some(_)) if current.is_none() && executing.is_none_or(|it| it.0 != place) => {
                (self.current, read) = (Some(place), Some(slot.to_bits()));
            }
            _ => {}
        }
        if let Some(place) = current
            && let (slot, Some(warp)) = &mut slots[place]
        {
            self.executing = Some((place, warp.next_move(*slot, bench.peek("context"), random)?));
        }
        bench.poke("start", maybe(start, random));
        bench.poke("read", maybe(read, random));
        bench.poke("step", maybe(self.executing.map(|it| it.1.step), random));
        let junk = Move { takers: random.bits() as u32, ..Move::default() };
        let made = executing.map_or(junk, |it| it.1);
        bench.poke::<Mask>("taking_part", made.takers.to_bits());
        bench.poke::<Mask>("ayes", made.ayes.to_bits());

        expect(bench, "diverged", made.diverges)?;
        expect_maybe::<Mask>(bench, "arrival", made.arrival.map(u32::to_bits))?;
        expect_maybe(bench, "fault_record", made.fault)?;
        expect(bench, "resolved.valid", executing.is_some() && made.fault.is_none())?;
        if let Some((place, Move { step, arrival, fault, .. })) = executing {
            let resolved: Resolved = bench.peek("resolved.data");
            let warp = &mut slots[place].1;
            if let (Some(warp), None) = (warp.as_mut(), fault) {
                let waits = arrival.is_some() && step.op == Op::Bar;
                prop_assert_eq!((resolved.warp, resolved.barrier), (step.warp, waits));
                warp.resolve(resolved)?;
            }
            warp.take_if(|it| fault.is_some() || it.is_over());
        }
        bench.step();
        Ok(())
    }
}

fn run(runner: &Runner, designs: Vec<Config>, birth: Birth) -> Outcome {
    runner.configs(designs).filter(|it| it.independent_threads).try_for_each(|config| {
        runner.check(BranchUnit::new(&config), 2, any::<u64>().no_shrink(), |bench, seed| {
            let mut scheduler = Scheduler::new(&config, birth, seed);
            (0..CLOCKS).try_for_each(|_| scheduler.clock(bench))
        })
    })
}

/// For any branches, join points, calls, barriers and yields:
///
/// - a path's threads are live, and all at its pc by their own account, and none is lost;
/// - none passes a barrier or a `warpsync` before the last has come, and the warp then arrives once,
///   with all their votes;
/// - of a warp of *n* threads, one that is ready waits for fewer than 2*n* turns;
/// - each path and each fault is the model's.
fn gives_every_thread_its_turn(runner: &Runner) -> Outcome {
    let design = |stack_depth, path_turn| {
        let mut config = Config::mini_turing();
        (config.stack_depth, config.path_turn) = (stack_depth, path_turn);
        config
    };
    run(runner, vec![Config::mini_turing(), design(8, 4)], Warp::tangled)
}

/// While no turn ends, a thread has the same company at each of its instructions as on a control stack.
fn joins_as_the_stack_does(runner: &Runner) -> Outcome {
    run(runner, vec![Config::mini_turing()], Warp::nested)
}

fn overflows_in_any_lane(runner: &Runner) -> Outcome {
    run(runner, vec![Config::mini_turing()], Warp::recursive)
}

crate::properties! {
    "path-table" {
        gives_every_thread_its_turn:
            "Paths partition the live threads, barriers gather them, and each runs within a bound.",
        joins_as_the_stack_does: "In nested code, threads run together just where they do on a control stack.",
        overflows_in_any_lane: "A lone thread faults with the first call for which its stack has no room.",
    }
}
