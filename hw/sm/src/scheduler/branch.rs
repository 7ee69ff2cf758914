//! The branch unit: each warp's PC, active mask and control stack.

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_STACK_DEPTH;
use tesla_vocabulary::{Fault, Op};

use crate::types::{FaultRecord, Mask, NewWarp, Pc, SLOT_BITS, SlotIndex, WarpResources};

/// The bits that name an entry of any warp's control stack.
const STACK_BITS: usize = SLOT_BITS + MAX_STACK_DEPTH.ilog2() as usize;
const NO_JOIN: u64 = tesla_isa::NO_JOIN as u64;

/// A number of entries on a control stack.
type Depth = Bits<{ MAX_STACK_DEPTH.ilog2() as usize + 1 }>;

/// Where a warp is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Context {
    /// Its resources.
    pub resources: WarpResources,
    /// Its next instruction.
    pub pc: Pc,
    /// The threads on the current path.
    pub active: Mask,
    /// Where that path ends.
    pub join: Pc,
    /// The threads that have not exited.
    pub live: Mask,
    /// The threads that have returned from a function that others are still in.
    pub parked: Mask,
    /// The entries on its control stack.
    pub depth: Depth,
}

/// What a warp does in its issue slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Step {
    /// The warp.
    pub warp: SlotIndex,
    /// It pops its control stack, and the rest does not count.
    pub pops: bool,
    /// The operation.
    pub op: Op,
    /// What is wrong with the instruction.
    pub fault: Fault,
    /// A branch's or call's target.
    pub target: Pc,
    /// A branch's join point.
    pub join: Pc,
}

/// What a warp does after a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Next {
    /// It fetches an instruction.
    #[default]
    Fetch,
    /// Its path has ended, so it pops another.
    Pop,
    /// It has no path left.
    Finish,
}

/// The outcome of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Resolved {
    /// The warp.
    pub warp: SlotIndex,
    /// It has reached a barrier.
    pub barrier: bool,
    /// What it does next.
    pub then: Next,
}

/// A path that waits on the control stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Path {
    pc: Pc,
    mask: Mask,
    join: Pc,
    /// It follows a call, so its parked threads wake up.
    after_call: bool,
}

/// Moves a warp on after every instruction, one clock after the step arrives.
///
/// A branch that splits a warp pushes two paths: the whole warp from the join point on, and the
/// threads that do not branch. A path ends at its join point or when it has no thread left, and the
/// warp then spends an issue slot on popping the next. Neither push is made if that path is already
/// stacked or would end at once, so a loop that threads leave one by one takes a single entry.
#[derive(LogicBlock, Part)]
pub struct BranchUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A new warp, counted within the core. Never in the clock after a step.
    pub start: Signal<In, Maybe<NewWarp>>,
    /// The warp whose context to read.
    pub read: Signal<In, Maybe<SlotIndex>>,
    /// That context, one clock later.
    pub context: Signal<Out, Context>,
    /// A step of the warp on `context`. At most every second clock.
    pub step: Signal<In, Maybe<Step>>,
    /// One clock later: its active threads whose guard holds.
    pub taking_part: Signal<In, Mask>,
    /// The outcome, unless there is a fault.
    pub resolved: Signal<Out, Maybe<Resolved>>,
    /// The fault.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,
    /// A branch split the warp.
    pub diverged: Signal<Out, bool>,

    warps: usize,
    stack_depth: usize,
    contexts: Ram<Shader, Context, SLOT_BITS>,
    stacks: Ram<Shader, Path, STACK_BITS>,
    held: Delay<Shader, Step>,
    before: Reg<Shader, Context>,
    /// A branch's second push waits one clock for the RAM.
    late_push: Delay<Shader, Push>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Push {
    address: Bits<STACK_BITS>,
    path: Path,
}

/// What a step does to its warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Effect {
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
    barrier: bool,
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

impl BranchUnit {
    /// The unit for this many warps, with stacks of this depth: a power of two up to 128.
    pub fn new(warps: usize, stack_depth: usize) -> Self {
        Self {
            warps,
            stack_depth,
            contexts: Ram::new(warps),
            stacks: Ram::new(warps * stack_depth),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl BranchUnit {
    fn address(&self, warp: SlotIndex, depth: Depth) -> Bits<STACK_BITS> {
        warp.resize::<STACK_BITS>() << self.stack_depth.ilog2() as u64 | depth.resize()
    }

    /// The warp takes up the path on top of its stack.
    fn pop(&self) -> Effect {
        let (before, top) = (self.before.q(), self.stacks.data());
        let parked = if top.after_call { before.parked & !top.mask } else { before.parked };
        let (active, depth) = (top.mask & before.live & !parked, before.depth - 1);
        Effect {
            after: Context { pc: top.pc, join: top.join, active, parked, depth, ..before },
            goes_on: active.any() && top.pc != top.join,
            has_stacked: before.depth != 1,
            ..Effect::default()
        }
    }

    /// The warp runs an instruction. The guard comes last, so it only chooses among what is worked
    /// out without it.
    fn run(&self, step: Maybe<Step>, split: Split) -> Effect {
        let (before, taking_part) = (self.before.q(), self.taking_part.val());
        let Step { op, fault, target, .. } = step.data;
        let (following, others) = (before.pc + 1, before.active & !taking_part);
        let full = self.stack_depth as u64;
        let mut it = Effect {
            after: Context { pc: following, ..before },
            goes_on: before.active.any() && following != before.join,
            has_stacked: before.depth.any(),
            fault,
            ..Effect::default()
        };
        if fault == Fault::None && taking_part.any() {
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
                Op::Bar => it.barrier = true,
                Op::Trap => it.fault = Fault::Trap,
                _ => {}
            }
        }
        it
    }

    /// Pushes what a step leaves for later, and reads the top of the stack for the next pop.
    fn access_stacks(&mut self, now: Step, split: Split, effect: Effect) {
        let before = self.before.q();
        let (following, after_call) = (before.pc + 1, now.op == Op::Call);
        let pc = if after_call { following } else { now.join };
        let whole = Path { pc, mask: before.active, join: before.join, after_call };
        let mask = before.active & !self.taking_part.val();
        let others = Path { pc: following, mask, join: split.join, after_call: false };
        let first = Push { address: self.address(now.warp, before.depth), path: whole };
        let second = Push { address: self.address(now.warp, split.depth), path: others };
        let late = self.late_push.delay(Maybe::new(effect.pushes_others, second));
        let push = if late.valid { late } else { Maybe::new(effect.pushes, first) };
        self.stacks.write(push.valid, push.data.address, push.data.path);

        // A warp never pops while its own push is under way.
        let next = self.step.val();
        let top = self.address(next.data.warp, self.context.val().depth - 1);
        let address_mask = (self.warps * self.stack_depth).next_power_of_two() as u64 - 1;
        let collides = push.valid && (top ^ push.data.address) & address_mask == 0;
        self.stacks.read(next.valid && next.data.pops && !collides, top);
    }
}

impl Logic for BranchUnit {
    #[hdl_gen]
    fn update(&mut self) {
        self.contexts.read(self.read.val().valid, self.read.val().data);
        self.context.next = self.contexts.data();
        if self.step.val().valid {
            self.before.set(self.context.val());
        }

        let held = self.held.delay(self.step.val());
        let (now, before, taking_part) = (held.data, self.before.q(), self.taking_part.val());
        let is_new = now.join != NO_JOIN && now.join != before.join;
        let (join, depth) =
            if is_new { (now.join, before.depth + 1) } else { (before.join, before.depth) };
        let split = Split { is_new, join, depth };
        let effect = if now.pops { self.pop() } else { self.run(held, split) };
        let Effect { after, fault, barrier, .. } = effect;
        self.access_stacks(now, split, effect);
        self.diverged.next = effect.diverges;

        let exits = !now.pops && now.op == Op::Exit;
        /// After the step, a thread has not exited.
        let alive = if exits { (before.live & !taking_part).any() } else { before.live.any() };
        let then = match (effect.goes_on, alive && effect.has_stacked) {
            (true, _) => Next::Fetch,
            (false, true) => Next::Pop,
            (false, false) => Next::Finish,
        };
        let resolves = held.valid && fault == Fault::None;
        self.resolved.next = Maybe::new(resolves, Resolved { warp: now.warp, barrier, then });
        let threads = if now.fault == Fault::None { taking_part } else { before.active };
        let Context { resources, pc, .. } = before;
        let record = FaultRecord { fault, resources, threads, pc, address: 0.into() };
        self.fault_record.next = Maybe::new(held.valid && fault != Fault::None, record);

        let start = self.start.val();
        assert!(!(start.valid && held.valid), "no warp starts in the clock after a step");
        if start.valid {
            let NewWarp { warp, resources, threads: live, entry: pc } = start.data;
            let join = NO_JOIN.into();
            let first = Context { resources, pc, active: live, live, join, ..Context::default() };
            self.contexts.write(true, warp.resize(), first);
        } else {
            self.contexts.write(resolves, now.warp, after);
        }
    }
}
