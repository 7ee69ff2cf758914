//! The branch unit: each warp's PC, active mask and control stack.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Fault, Op};

use crate::types::{FaultRecord, Mask, NewWarp, Pc, WarpIndex, WarpResources};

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
    pub depth: Bits<8>,
}

/// What a warp does in its issue slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Step {
    /// The warp.
    pub warp: WarpIndex,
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
    pub warp: WarpIndex,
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
    /// A new warp. Never in the clock after a step.
    pub start: Signal<In, Maybe<NewWarp>>,
    /// The warp whose context to read.
    pub read: Signal<In, Maybe<WarpIndex>>,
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

    contexts: Ram<Shader, Context, 5>,
    stacks: Ram<Shader, Path, 12>,
    held: Delay<Shader, Step>,
    before: Reg<Shader, Context>,
    /// A branch's second push waits one clock for the RAM.
    late_push: Delay<Shader, Push>,

    no_join: Constant<Pc>,
    stack_shift: Constant<Bits<3>>,
    stack_depth: Constant<Bits<8>>,
    address_mask: Constant<Bits<12>>,
    now: Signal<Local, Step>,
    top: Signal<Local, Path>,
    after: Signal<Local, Context>,
    following: Signal<Local, Pc>,
    others: Signal<Local, Mask>,
    stack_base: Signal<Local, Bits<12>>,
    top_address: Signal<Local, Bits<12>>,
    collision: Signal<Local, bool>,
    depth: Signal<Local, Bits<8>>,
    deeper: Signal<Local, Bits<8>>,
    /// If the branch splits the warp, it pushes the path from its join point on. The join point and
    /// the depth are then these.
    new_join: Signal<Local, bool>,
    split_join: Signal<Local, Pc>,
    split_depth: Signal<Local, Bits<8>>,
    /// After the step, the path goes on; a thread has not exited; the stack is not empty.
    goes_on: Signal<Local, bool>,
    alive: Signal<Local, bool>,
    has_stacked: Signal<Local, bool>,
    push: Signal<Local, Maybe<Push>>,
    second_push: Signal<Local, Maybe<Push>>,
    fault: Signal<Local, Fault>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Push {
    address: Bits<12>,
    path: Path,
}

impl BranchUnit {
    /// The unit for this many warps, with stacks of this depth: a power of two up to 128.
    pub fn new(warps: usize, stack_depth: usize) -> Self {
        Self {
            contexts: Ram::new(warps),
            stacks: Ram::new(warps * stack_depth),
            held: Delay::new(1),
            late_push: Delay::new(1),
            no_join: constant(tesla_isa::NO_JOIN as usize),
            stack_shift: constant(stack_depth.ilog2() as usize),
            stack_depth: constant(stack_depth),
            address_mask: constant((warps * stack_depth).next_power_of_two() - 1),
            ..Self::default()
        }
    }
}

impl Logic for BranchUnit {
    #[hdl_gen]
    fn update(&mut self) {
        self.contexts.read.next = self.read.val().valid;
        self.contexts.read_address.next = self.read.val().data;
        self.context.next = self.contexts.read_data.val();

        self.held.d.next = self.step.val();
        if self.step.val().valid {
            self.before.d.next = self.context.val();
        }

        self.now.next = self.held.q.val().data;
        self.top.next = self.stacks.read_data.val();
        self.following.next = self.before.q.val().pc + 1;
        self.others.next = self.before.q.val().active & !self.taking_part.val();
        self.stack_base.next = bit_cast::<12, 5>(self.now.val().warp) << self.stack_shift.val();
        // The guard comes last, so it only chooses among what is worked out without it.
        self.depth.next = self.before.q.val().depth;
        self.deeper.next = self.depth.val() + 1;
        self.new_join.next = self.now.val().join != self.no_join.val()
            && self.now.val().join != self.before.q.val().join;
        self.split_join.next = self.before.q.val().join;
        self.split_depth.next = self.depth.val();
        if self.new_join.val() {
            self.split_join.next = self.now.val().join;
            self.split_depth.next = self.deeper.val();
        }
        self.after.next = self.before.q.val();
        self.after.next.pc = self.following.val();
        self.goes_on.next =
            self.before.q.val().active.any() && self.following.val() != self.before.q.val().join;
        self.has_stacked.next = self.depth.val().any();
        self.fault.next = Fault::None;
        self.diverged.next = false;
        self.resolved.next.data.barrier = false;
        self.push.next.valid = false;
        self.push.next.data.address = self.stack_base.val() | bit_cast::<12, 8>(self.depth.val());
        self.push.next.data.path.pc = self.now.val().join;
        self.push.next.data.path.mask = self.before.q.val().active;
        self.push.next.data.path.join = self.before.q.val().join;
        self.push.next.data.path.after_call = self.now.val().op == Op::Call;
        if self.now.val().op == Op::Call {
            self.push.next.data.path.pc = self.following.val();
        }
        self.second_push.next.valid = false;
        self.second_push.next.data.address =
            self.stack_base.val() | bit_cast::<12, 8>(self.split_depth.val());
        self.second_push.next.data.path.pc = self.following.val();
        self.second_push.next.data.path.mask = self.others.val();
        self.second_push.next.data.path.join = self.split_join.val();
        self.second_push.next.data.path.after_call = false;

        if self.now.val().pops {
            if self.top.val().after_call {
                self.after.next.parked = self.before.q.val().parked & !self.top.val().mask;
            }
            self.after.next.pc = self.top.val().pc;
            self.after.next.join = self.top.val().join;
            self.after.next.active =
                self.top.val().mask & self.after.val().live & !self.after.val().parked;
            self.after.next.depth = self.depth.val() - 1;
            self.goes_on.next =
                self.after.val().active.any() && self.top.val().pc != self.top.val().join;
            self.has_stacked.next = self.depth.val() != 1;
        } else if self.now.val().fault != Fault::None {
            self.fault.next = self.now.val().fault;
        } else if self.taking_part.val().any() {
            match self.now.val().op {
                Op::Bra => {
                    self.after.next.pc = self.now.val().target;
                    self.after.next.active = self.taking_part.val();
                    self.goes_on.next = self.now.val().target != self.before.q.val().join;
                    self.diverged.next = self.held.q.val().valid && self.others.val().any();
                    if self.diverged.val() {
                        self.push.next.valid = self.new_join.val();
                        self.second_push.next.valid = self.following.val() != self.split_join.val();
                        self.after.next.join = self.split_join.val();
                        self.after.next.depth = self.split_depth.val();
                        self.goes_on.next = self.now.val().target != self.split_join.val();
                        if self.new_join.val() || self.second_push.val().valid {
                            self.has_stacked.next = true;
                            if self.depth.val() == self.stack_depth.val() {
                                self.fault.next = Fault::StackOverflow;
                            }
                        }
                        if self.second_push.val().valid {
                            self.after.next.depth = self.split_depth.val() + 1;
                            if self.split_depth.val() == self.stack_depth.val() {
                                self.fault.next = Fault::StackOverflow;
                            }
                        }
                    }
                }
                Op::Call => {
                    self.push.next.valid = self.held.q.val().valid;
                    self.after.next.pc = self.now.val().target;
                    self.after.next.active = self.taking_part.val();
                    self.after.next.join = self.no_join.val();
                    self.after.next.depth = self.deeper.val();
                    self.goes_on.next = self.now.val().target != self.no_join.val();
                    self.has_stacked.next = true;
                    if self.depth.val() == self.stack_depth.val() {
                        self.fault.next = Fault::StackOverflow;
                    }
                }
                Op::Ret => {
                    self.after.next.active = self.others.val();
                    self.after.next.parked = self.after.val().parked | self.taking_part.val();
                    self.goes_on.next = self.goes_on.val() && self.others.val().any();
                }
                Op::Exit => {
                    self.after.next.active = self.others.val();
                    self.after.next.live = self.after.val().live & !self.taking_part.val();
                    self.goes_on.next = self.goes_on.val() && self.others.val().any();
                }
                Op::Bar => self.resolved.next.data.barrier = true,
                Op::Trap => self.fault.next = Fault::Trap,
                _ => self.fault.next = Fault::None,
            }
        }
        self.alive.next = self.before.q.val().live.any();
        if !self.now.val().pops && self.now.val().op == Op::Exit {
            self.alive.next = (self.before.q.val().live & !self.taking_part.val()).any();
        }

        self.resolved.next.valid = self.held.q.val().valid && self.fault.val() == Fault::None;
        self.resolved.next.data.warp = self.now.val().warp;
        if self.goes_on.val() {
            self.resolved.next.data.then = Next::Fetch;
        } else if self.alive.val() && self.has_stacked.val() {
            self.resolved.next.data.then = Next::Pop;
        } else {
            self.resolved.next.data.then = Next::Finish;
        }
        self.fault_record.next.valid = self.held.q.val().valid && self.fault.val() != Fault::None;
        self.fault_record.next.data.fault = self.fault.val();
        self.fault_record.next.data.resources = self.before.q.val().resources;
        self.fault_record.next.data.pc = self.before.q.val().pc;
        self.fault_record.next.data.address = 0.into();
        self.fault_record.next.data.threads = self.taking_part.val();
        if self.now.val().fault != Fault::None {
            self.fault_record.next.data.threads = self.before.q.val().active;
        }

        self.late_push.d.next = self.second_push.val();
        if self.late_push.q.val().valid {
            self.push.next = self.late_push.q.val();
        }
        // A warp never pops while its own push is under way.
        self.top_address.next = (bit_cast::<12, 5>(self.step.val().data.warp)
            << self.stack_shift.val())
            | bit_cast::<12, 8>(self.context.val().depth - 1);
        self.collision.next = self.push.val().valid
            && !((self.top_address.val() ^ self.push.val().data.address) & self.address_mask.val())
                .any();
        self.stacks.read.next =
            self.step.val().valid && self.step.val().data.pops && !self.collision.val();
        self.stacks.read_address.next = self.top_address.val();
        self.stacks.write.next = self.push.val().valid;
        self.stacks.write_address.next = self.push.val().data.address;
        self.stacks.write_data.next = self.push.val().data.path;

        self.contexts.write.next = self.resolved.val().valid || self.start.val().valid;
        self.contexts.write_address.next = self.now.val().warp;
        self.contexts.write_data.next = self.after.val();
        if self.start.val().valid {
            self.contexts.write_address.next = self.start.val().data.warp;
            self.contexts.write_data.next.resources = self.start.val().data.resources;
            self.contexts.write_data.next.pc = 0.into();
            self.contexts.write_data.next.active = self.start.val().data.threads;
            self.contexts.write_data.next.join = self.no_join.val();
            self.contexts.write_data.next.live = self.start.val().data.threads;
            self.contexts.write_data.next.parked = 0.into();
            self.contexts.write_data.next.depth = 0.into();
        }
    }
}
