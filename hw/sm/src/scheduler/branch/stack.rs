//! The control stack, on which the threads of a split warp wait until those above them are done.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::{Fault, Op};

use super::{
    Context, Depth, Effect, Execution, NO_JOIN, Next, STACK_BITS, Step, is_barrier, stack_address,
};
use crate::types::{Mask, Pc};

/// A path that waits on the control stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Path {
    pc: Pc,
    mask: Mask,
    join: Pc,
    /// It follows a call, so its parked threads wake up.
    after_call: bool,
}

/// The control stacks of a core's warps.
///
/// A branch that splits a warp pushes two paths: the whole warp from the join point on, and the
/// threads that do not branch. A path ends at its join point or when it has no thread left, and the
/// warp then spends an issue slot on popping the next. Neither push is made if that path is already
/// stacked or would end at once, so a loop that threads leave one by one takes a single entry.
#[derive(LogicBlock, Part)]
pub(super) struct ControlStack {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The step of the next clock,
    pub coming: Signal<In, Maybe<Step>>,
    /// and the entries on its warp's stack.
    pub coming_depth: Signal<In, Depth>,
    /// The step of this clock,
    pub execution: Signal<In, Execution>,
    /// and what it does.
    pub effect: Signal<Out, Effect>,

    warps: usize,
    stack_depth: usize,
    stacks: Ram<Shader, Path, STACK_BITS>,
    /// A branch's second push waits one clock for the RAM.
    late_push: Delay<Shader, Push>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Push {
    address: Bits<STACK_BITS>,
    path: Path,
}

/// What a step does to its warp and to the stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Outcome {
    after: Context,
    /// The path goes on.
    goes_on: bool,
    /// The stack is not empty.
    has_stacked: bool,
    /// It pushes the path from the join point or the call on,
    pushes: bool,
    /// and that of the threads that do not branch.
    pushes_others: bool,
    diverges: bool,
    arrives: bool,
    fault: Fault,
}

/// What a branch will do if it splits the warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Split {
    /// It pushes the path from its join point on. The join point and the depth are then these.
    is_new: bool,
    join: Pc,
    depth: Depth,
}

impl ControlStack {
    /// The stacks of a core of the configuration.
    pub fn new(config: &Config) -> Self {
        let (warps, stack_depth) = (config.core_warps(), config.stack_depth);
        Self { warps, stack_depth, stacks: Ram::new(warps * stack_depth), ..Self::default() }
    }
}

#[hdl_fn]
impl ControlStack {
    /// The warp takes up the path on top of its stack.
    fn pop(&self) -> Outcome {
        let (before, top) = (self.execution.val().before, self.stacks.data());
        let parked = if top.after_call { before.parked & !top.mask } else { before.parked };
        let (active, depth) = (top.mask & before.live & !parked, before.depth - 1);
        Outcome {
            after: Context { pc: top.pc, join: top.join, active, parked, depth, ..before },
            goes_on: active.any() && top.pc != top.join,
            has_stacked: before.depth != 1,
            ..Outcome::default()
        }
    }

    /// The warp runs an instruction. The guard comes last, so it only chooses among what is worked
    /// out without it.
    fn run(&self, split: Split) -> Outcome {
        let Execution { step, before, taking_part, .. } = self.execution.val();
        let Step { op, fault, target, .. } = step.data;
        let (following, others) = (before.pc + 1, before.active & !taking_part);
        let full = self.stack_depth as u64;
        let mut it = Outcome {
            after: Context { pc: following, ..before },
            goes_on: before.active.any() && following != before.join,
            has_stacked: before.depth.any(),
            fault,
            ..Outcome::default()
        };
        if fault == Fault::None && taking_part.any() {
            it.arrives = is_barrier(op);
            match op {
                Op::Bra => {
                    it.after = Context { pc: target, active: taking_part, ..before };
                    it.goes_on = target != before.join;
                    it.diverges = step.valid && others.any();
                    if it.diverges {
                        it.pushes = split.is_new;
                        it.pushes_others = following != split.join;
                        it.after.join = split.join;
                        it.after.depth =
                            if it.pushes_others { split.depth + 1 } else { split.depth };
                        it.goes_on = target != split.join;
                        it.has_stacked |= it.pushes || it.pushes_others;
                        if ((it.pushes || it.pushes_others) && before.depth == full)
                            || (it.pushes_others && split.depth == full)
                        {
                            it.fault = Fault::StackOverflow;
                        }
                    }
                }
                Op::Call => {
                    let (join, depth) = (NO_JOIN.into(), before.depth + 1);
                    it.after = Context { pc: target, active: taking_part, join, depth, ..before };
                    it.pushes = step.valid;
                    it.goes_on = target != NO_JOIN;
                    it.has_stacked = true;
                    if before.depth == full {
                        it.fault = Fault::StackOverflow;
                    }
                }
                Op::Ret => {
                    it.after.active = others;
                    it.after.parked = before.parked | taking_part;
                    it.goes_on &= others.any();
                }
                Op::Exit => {
                    it.after.active = others;
                    it.after.live = before.live & !taking_part;
                    it.goes_on &= others.any();
                }
                Op::Trap => it.fault = Fault::Trap,
                _ => {}
            }
        }
        it
    }

    /// Pushes what a step leaves for later, and reads the top of the stack for the next pop.
    fn access_stacks(&mut self, split: Split, outcome: Outcome) {
        let Execution { step, before, taking_part, .. } = self.execution.val();
        let now = step.data;
        let room = self.stack_depth;
        let (following, after_call) = (before.pc + 1, now.op == Op::Call);
        let pc = if after_call { following } else { now.join };
        let whole = Path { pc, mask: before.active, join: before.join, after_call };
        let mask = before.active & !taking_part;
        let others = Path { pc: following, mask, join: split.join, after_call: false };
        let first = Push { address: stack_address(now.warp, before.depth, room), path: whole };
        let second = Push { address: stack_address(now.warp, split.depth, room), path: others };
        let late = self.late_push.delay(Maybe::new(outcome.pushes_others, second));
        let push = if late.valid { late } else { Maybe::new(outcome.pushes, first) };
        self.stacks.write(push.valid, push.data.address, push.data.path);

        // A warp never pops while its own push is under way.
        let next = self.coming.val();
        let top = stack_address(next.data.warp, self.coming_depth.val() - 1, room);
        let address_mask = (self.warps * self.stack_depth).next_power_of_two() as u64 - 1;
        let collides = push.valid && (top ^ push.data.address) & address_mask == 0;
        self.stacks.read(next.valid && next.data.pops && !collides, top);
    }
}

impl Logic for ControlStack {
    #[hdl_gen]
    fn update(&mut self) {
        let Execution { step, before, taking_part, ayes } = self.execution.val();
        let now = step.data;
        let is_new = now.join != NO_JOIN && now.join != before.join;
        let (join, depth) =
            if is_new { (now.join, before.depth + 1) } else { (before.join, before.depth) };
        let split = Split { is_new, join, depth };
        let outcome = if now.pops { self.pop() } else { self.run(split) };
        self.access_stacks(split, outcome);

        let exits = !now.pops && now.op == Op::Exit;
        /// After the step, a thread has not exited.
        let alive = if exits { (before.live & !taking_part).any() } else { before.live.any() };
        let then = match (outcome.goes_on, alive && outcome.has_stacked) {
            (true, _) => Next::Fetch,
            (false, true) => Next::Pop,
            (false, false) => Next::Finish,
        };
        let Outcome { after, diverges, arrives, fault, .. } = outcome;
        let arrival = Maybe::new(arrives, ayes & taking_part);
        self.effect.next = Effect { after, then, diverges, arrival, fault };
    }
}
