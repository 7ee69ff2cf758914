//! The branch unit: which of a warp's threads run, and where.

mod stack;
mod table;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::MAX_STACK_DEPTH;
use tesla_vocabulary::{Fault, Op};

use stack::ControlStack;
use table::PathTable;

use crate::types::{FaultRecord, Mask, NewWarp, Pc, SLOT_BITS, SlotIndex, WarpResources};

/// The bits that name an entry of any warp's stack.
const STACK_BITS: usize = SLOT_BITS + MAX_STACK_DEPTH.ilog2() as usize;
const NO_JOIN: u64 = tesla_isa::NO_JOIN as u64;

/// A number of entries on a stack.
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
    /// The entries on its control stack, if it has one.
    pub depth: Depth,
}

/// What a warp does in its issue slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Step {
    /// The warp.
    pub warp: SlotIndex,
    /// It looks for its next path, and the rest does not count.
    pub pops: bool,
    /// The instruction's index. The unit need not have seen those before it.
    pub pc: Pc,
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
    /// It has reached its block's barrier for all warps.
    pub barrier: bool,
    /// What it does next.
    pub then: Next,
    /// If it fetches: from here on,
    pub pc: Pc,
    /// and the instruction before this one is a step, whatever its unit.
    pub join: Pc,
}

/// What a step does to its warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Effect {
    after: Context,
    then: Next,
    diverges: bool,
    /// The warp reaches a barrier, with these votes.
    arrival: Maybe<Mask>,
    fault: Fault,
}

/// A step in its second clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Execution {
    step: Maybe<Step>,
    before: Context,
    taking_part: Mask,
    ayes: Mask,
}

/// Moves a warp on, one clock after the step arrives.
///
/// It keeps the path that each warp runs. The threads that are not on it wait in a `ControlStack`,
/// or with `independent_threads` in a `PathTable`.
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
    /// A step of the warp on `context`. At most every second clock, and every third for one warp.
    pub step: Signal<In, Maybe<Step>>,
    /// One clock later: its active threads whose guard holds,
    pub taking_part: Signal<In, Mask>,
    /// and the threads that would count at a barrier.
    pub ayes: Signal<In, Mask>,
    /// The outcome, unless there is a fault.
    pub resolved: Signal<Out, Maybe<Resolved>>,
    /// The warp reaches the instruction's barrier, and these of its threads count.
    pub arrival: Signal<Out, Maybe<Mask>>,
    /// The fault.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,
    /// A branch split the warp.
    pub diverged: Signal<Out, bool>,

    contexts: Ram<Shader, Context, SLOT_BITS>,
    held: Delay<Shader, Step>,
    before: Reg<Shader, Context>,
    stack: Option<ControlStack>,
    table: Option<Box<PathTable>>,
}

impl BranchUnit {
    /// The unit of a core of the configuration.
    pub fn new(config: &Config) -> Self {
        Self {
            contexts: Ram::new(config.core_warps()),
            stack: (!config.independent_threads).then(|| ControlStack::new(config)),
            table: config.independent_threads.then(|| Box::new(PathTable::new(config))),
            ..Self::default()
        }
    }
}

/// The place of a warp's entry in a RAM of stacks, each with room for `room`: a power of two.
#[hdl_fn]
fn stack_address(warp: SlotIndex, depth: Depth, room: usize) -> Bits<STACK_BITS> {
    warp.resize::<STACK_BITS>() << room.ilog2() as u64 | depth.resize()
}

/// Whether the operation reaches one of a block's barriers.
#[hdl_fn]
fn is_barrier(op: Op) -> bool {
    matches!(op, Op::Bar | Op::BarSync | Op::BarArrive)
}

impl Logic for BranchUnit {
    #[hdl_gen]
    fn update(&mut self) {
        self.contexts.read(self.read.val().valid, self.read.val().data);
        let (context, coming, start) = (self.contexts.data(), self.step.val(), self.start.val());
        self.context.next = context;
        if coming.valid {
            self.before.set(Context { pc: coming.data.pc, ..context });
        }

        let held = self.held.delay(coming);
        let (now, before, taking_part) = (held.data, self.before.q(), self.taking_part.val());
        let execution = Execution { step: held, before, taking_part, ayes: self.ayes.val() };
        let mut effect = Effect::default();
        if let Some(stack) = &mut self.stack {
            stack.coming.next = coming;
            stack.coming_depth.next = context.depth;
            stack.execution.next = execution;
            effect = stack.effect.val();
        }
        if let Some(table) = &mut self.table {
            table.start.next = start.map(|it| it.warp.resize());
            table.coming.next = coming.map(|it| it.warp);
            // Most instructions are no steps, and the table holds still for those.
            let still = Execution { taking_part: 0.into(), ayes: 0.into(), ..execution };
            table.execution.next = if held.valid { execution } else { still };
            effect = table.effect.val();
        }
        let Effect { after, then, diverges, arrival, fault } = effect;

        let resolves = held.valid && fault == Fault::None;
        let barrier = arrival.valid && now.op == Op::Bar;
        let resolved = Resolved { warp: now.warp, barrier, then, pc: after.pc, join: after.join };
        self.resolved.next = Maybe::new(resolves, resolved);
        self.arrival.next = arrival.when(held.valid);
        self.diverged.next = diverges;
        let threads = if now.fault == Fault::None { taking_part } else { before.active };
        let Context { resources, pc, .. } = before;
        let record = FaultRecord { fault, resources, threads, pc, address: 0.into() };
        self.fault_record.next = Maybe::new(held.valid && fault != Fault::None, record);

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
