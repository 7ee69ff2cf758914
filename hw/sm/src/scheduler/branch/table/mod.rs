//! Independent thread scheduling: a table of where each thread is, and of the joins it has pending.

mod selector;
mod thread;

use tesla_hdl::prelude::*;
use tesla_isa::{Config, WARP_SIZE};
use tesla_vocabulary::{Fault, Op};

use selector::{Census, PathSelector, Selection};
use thread::{Change, Pending, ThreadRows};

use super::{Context, Effect, Execution, NO_JOIN, Next, Step, is_barrier};
use crate::types::{Mask, SLOT_BITS, SlotIndex};

/// What the table knows of a warp as a whole. A new warp's is all zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Standing {
    /// It has made a step, so its rows are its own.
    has_rows: bool,
    /// The threads that have reached a barrier,
    at_barrier: Mask,
    /// those of them that count there,
    votes: Mask,
    /// and those that have reached a `warpsync`.
    at_warpsync: Mask,
    /// The threads that have not run in this turn.
    starved: Mask,
    /// Those that have had a turn in this round.
    asleep: Mask,
    /// The backward branches of this turn.
    loops: Bits<12>,
}

/// What a step does to its warp and to the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Outcome {
    effect: Effect,
    standing: Standing,
    /// The threads that go to the instruction's target,
    jump: Mask,
    /// that stop running,
    stop: Mask,
    /// that push its join point or return address,
    push: Mask,
    /// and that pop an entry.
    pop: Mask,
}

/// Keeps the threads that do not run, in such a way that any of them can run next.
///
/// A path is the threads at one pc. It runs until it splits, comes to its join point, returns, exits
/// or is blocked, or until the turn ends. The warp then spends an issue slot on each step of the
/// `PathSelector`: one to change sides at a branch, and two to pass a join point or a return.
///
/// A split warp's turn ends at a `yield`, and with its `path_turn`th backward branch. The threads
/// that ran in it then sleep until all others have had a turn or are blocked, and no join waits for a
/// thread that sleeps. So a thread that is not blocked runs once in each round, of at most 32 turns.
#[derive(LogicBlock, Part)]
pub(super) struct PathTable {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A warp starts. Never together with a step.
    pub start: Signal<In, Maybe<SlotIndex>>,
    /// The warp of the next clock's step.
    pub coming: Signal<In, Maybe<SlotIndex>>,
    /// The step of this clock,
    pub execution: Signal<In, Execution>,
    /// and what it does.
    pub effect: Signal<Out, Effect>,

    stack_depth: usize,
    path_turn: usize,
    standings: Ram<Shader, Standing, SLOT_BITS>,
    threads: Vec<ThreadRows>,
    selector: PathSelector,
}

impl PathTable {
    /// The table of a core of the configuration.
    pub fn new(config: &Config) -> Self {
        let Config { stack_depth, path_turn, .. } = *config;
        let warps = config.core_warps();
        Self {
            stack_depth,
            path_turn,
            standings: Ram::new(warps),
            threads: repeat(WARP_SIZE, || ThreadRows::new(warps, stack_depth)),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl PathTable {
    /// The path runs an instruction.
    fn run(&self) -> Outcome {
        let Execution { step, before, taking_part, ayes } = self.execution.val();
        let (Step { op, target, .. }, mut standing) = (step.data, self.standings.data());
        let Context { active, live, .. } = before;
        let acts = step.data.fault == Fault::None && taking_part.any();
        let (branches, calls) = (acts && op == Op::Bra, acts && op == Op::Call);
        let others = active & !taking_part;

        // A barrier or a `warpsync` holds its threads until the last has come.
        let (arrives, syncs) = (acts && is_barrier(op), acts && op == Op::WarpSync);
        let gathered = taking_part | if syncs { standing.at_warpsync } else { standing.at_barrier };
        let is_complete = (arrives || syncs) && gathered == live;
        let votes = standing.votes | (ayes & taking_part);
        if arrives {
            standing.at_barrier = gathered;
            standing.votes = votes;
        } else if syncs {
            standing.at_warpsync = gathered;
        }

        let loops_back = branches && target <= before.pc;
        let is_overdue = loops_back && standing.loops == self.path_turn as u64 - 1;
        let ends_turn = active != live && (is_overdue || (acts && op == Op::Yield));
        standing.loops =
            if active == live || ends_turn { 0.into() } else { standing.loops + loops_back };
        if ends_turn {
            standing.asleep = standing.asleep | !standing.starved;
            standing.starved = live;
        }
        if is_complete {
            standing = Standing::default();
        }

        let diverges = branches && others.any();
        let forks = diverges && step.data.join != NO_JOIN && step.data.join != before.join;
        let jumps = branches || calls;
        let is_held = (arrives || syncs) && !is_complete;
        let leaves = is_held || matches!(op, Op::Ret | Op::Exit);
        let rest = if jumps {
            taking_part
        } else if leaves {
            others
        } else {
            active
        };
        let mut after = Context { pc: if jumps { target } else { before.pc + 1 }, ..before };
        if calls {
            after.join = NO_JOIN.into();
        } else if forks {
            after.join = step.data.join;
        }
        // Threads that were blocked may be at the same pc, so the path is made anew.
        let regroups = is_complete && active != live;
        let goes_on = rest.any() && after.pc != after.join && !ends_turn && !regroups;
        // Between paths the context shows the last one, for the watchdog's list.
        if rest.any() {
            after.active = rest;
        }
        match op {
            Op::Ret => after.parked = before.parked | taking_part,
            Op::Exit => after.live = live & !taking_part,
            _ => {}
        }

        let push = if calls || forks { active } else { 0.into() };
        let room = self.stack_depth as u64;
        let full: Mask = self.threads.iter().mask(|it| it.row.val().depth == room);
        let fault = if (push & full).any() {
            Fault::StackOverflow
        } else if acts && op == Op::Trap {
            Fault::Trap
        } else {
            step.data.fault
        };
        let (then, arrival) =
            (what_follows(goes_on, after.live), Maybe::new(arrives && is_complete, votes));
        Outcome {
            effect: Effect { after, then, diverges, arrival, fault },
            standing,
            jump: if jumps { taking_part } else { 0.into() },
            stop: if goes_on { active & !rest } else { active },
            push,
            pop: 0.into(),
        }
    }

    /// The warp makes a step towards its next path.
    fn switch(&self) -> Outcome {
        let (before, mut standing) = (self.execution.val().before, self.standings.data());
        let Selection { pops, ends, released, path, pc, join, wakes_all } =
            self.selector.selection.val();
        standing.asleep = if wakes_all { 0.into() } else { standing.asleep & !path };
        standing.starved = standing.starved & !path;
        standing.at_barrier = standing.at_barrier & !path;
        standing.at_warpsync = standing.at_warpsync & !path;

        let (live, parked) = (before.live & !ends, before.parked & !(ends | released));
        let between = Context { live, parked, ..before };
        let after =
            if path.any() { Context { pc, active: path, join, ..between } } else { between };
        let effect = Effect { after, then: what_follows(path.any(), live), ..Effect::default() };
        Outcome { effect, standing, pop: pops, ..Outcome::default() }
    }
}

#[hdl_fn]
fn what_follows(has_path: bool, live: Mask) -> Next {
    match (has_path, live.any()) {
        (true, _) => Next::Fetch,
        (false, true) => Next::Pop,
        (false, false) => Next::Finish,
    }
}

impl Logic for PathTable {
    #[hdl_gen]
    fn update(&mut self) {
        let Execution { step, before, .. } = self.execution.val();
        let (now, coming, start) = (step.data, self.coming.val(), self.start.val());
        self.standings.read(coming.valid, coming.data);
        let Standing { has_rows, at_barrier, at_warpsync, asleep, .. } = self.standings.data();
        let (returned, blocked) = (before.parked, at_barrier | at_warpsync);
        self.selector.census.next = Census { live: before.live, returned, blocked, asleep };

        let outcome = if now.pops { self.switch() } else { self.run() };
        let Outcome { effect, standing, jump, stop, push, pop } = outcome;
        self.effect.next = effect;
        let commits = step.valid && effect.fault == Fault::None;
        if start.valid {
            self.standings.write(true, start.data, Standing::default());
        } else {
            self.standings.write(commits, now.warp, Standing { has_rows: true, ..standing });
        }
        if commits && effect.then == Next::Fetch {
            let Context { active, live, parked, .. } = effect.after;
            let held = parked | standing.at_barrier | standing.at_warpsync | standing.asleep;
            assert!(
                !(active & (held | !live)).any(),
                "a thread that runs is live, and is not held"
            );
        }

        // The threads that do not take part in a call wait after it for those that do.
        let (following, calls) = (before.pc + 1, now.op == Op::Call);
        let pending = if calls { following } else { now.join };
        for (t, thread) in self.threads.iter_mut().enumerate() {
            thread.coming.next = coming;
            thread.warp.next = now.warp;
            thread.is_first.next = step.valid && !has_rows;
            thread.has_returned.next = returned.get_bit(t);
            self.selector.rows[t].next = thread.row.val();
            let place = if jump.get_bit(t) { now.target } else { following };
            let entry = Pending { pc: pending, is_join: !(calls && jump.get_bit(t)) };
            thread.change.next = Change {
                stop: Maybe::new(commits && stop.get_bit(t), place),
                push: Maybe::new(commits && push.get_bit(t), entry),
                pops: commits && pop.get_bit(t),
            };
        }
    }
}
