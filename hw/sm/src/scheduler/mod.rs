//! The warp scheduler: which warp fetches, which issues, and where each goes next.

mod branch;
mod policy;
mod predicates;
mod scoreboard;
mod slot;
mod units;
mod warps;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::Wait;

pub use branch::Context;
use branch::{BranchUnit, Step};
use policy::Policy;
use predicates::Predicates;
use scoreboard::Scoreboard;
use units::Units;
use warps::Warps;

use super::front::FETCH_LATENCY;
use super::types::{
    BlockMask, Caches, Decoded, Dispatch, FaultRecord, Fetched, Mask, NewWarp, Pc, Physical,
    PredicateWrite, RegisterRange, ScoreboardTag, Unit, WarpIndex,
};

/// Holds the SM's warps, and issues one instruction of one of them every second clock.
///
/// Shader domain. Clocks take turns: in one a warp is picked to issue, in the next one to fetch.
/// An instruction is picked in clock 0, read in clock 1, and in clock 2 leaves on `dispatch` while
/// the branch unit finds the warp's next PC. The next instruction can be picked in clock 8.
///
/// A warp is ready when its instruction touches no register or predicate that an earlier one has
/// yet to write, and no barrier holds it. The SPs take a warp every four clocks, and the
/// double-precision unit every 32; the SFUs and the load/store unit each queue four.
#[derive(LogicBlock, Part)]
pub struct WarpScheduler {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Warps to start at PC 0.
    pub start: Receiver<NewWarp>,
    /// The block that has more warps to come, whose barrier must stay shut.
    pub launching: Signal<In, BlockMask>,
    /// The blocks that still have a warp.
    pub occupied: Signal<Out, BlockMask>,
    /// Issue nothing more.
    pub halt: Signal<In, bool>,

    /// The instruction wanted.
    pub fetch: Signal<Out, Maybe<Pc>>,
    /// The answer, exactly three clocks later.
    pub fetched: Signal<In, Fetched>,
    /// A warp that missed in a cache tries again once that cache is not filling.
    pub filling: Signal<In, Caches>,

    /// The instruction issued. Those for the branch unit appear too, and need no answer.
    pub dispatch: Signal<Out, Maybe<Dispatch>>,
    /// The SFUs, then the load/store unit, have begun to read all of this warp's operands.
    pub collected: [Signal<In, Maybe<WarpIndex>>; 2],
    /// The SFUs, then the load/store unit, have room for one more instruction.
    pub credits: [Signal<In, bool>; 2],
    /// The SPs or the double-precision unit, the SFUs, then the load/store unit have written this
    /// instruction's result.
    pub retire: [Signal<In, Maybe<ScoreboardTag>>; 3],
    /// The SPs' predicate results, no later than `retire`.
    pub predicate_write: Signal<In, Maybe<PredicateWrite>>,

    /// A fault of the instruction on `dispatch`.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,
    /// The branch on `dispatch` split its warp.
    pub diverged: Signal<Out, bool>,
    /// For each issue slot with a warp, timed like `dispatch`: why none issued, or `Turn`.
    pub stall: Signal<Out, Maybe<Wait>>,
    /// The slots that hold a warp.
    pub resident: Signal<Out, Mask>,
    /// A slot to show.
    pub inspect: Receiver<WarpIndex>,
    /// What it waits for, one clock after it was taken.
    pub inspected_wait: Signal<Out, Wait>,
    /// Its context, at the same time.
    pub inspected_context: Signal<Out, Context>,

    warps: Warps,
    policy: Policy,
    units: Units,
    scoreboard: Scoreboard,
    predicates: Predicates,
    branch: BranchUnit,
    fetch_arbiter: Arbiter<Shader, 32, 5>,
    /// Each warp's next instruction.
    buffer: Ram<Shader, Decoded, 5>,

    /// This clock picks a warp to issue.
    issue_slot: Reg<Shader, bool>,
    /// The warp whose context was read in the last clock.
    current: Reg<Shader, WarpIndex>,
    /// It was read to issue.
    picked: Reg<Shader, bool>,
    /// It was read to fetch.
    fetching: Reg<Shader, bool>,
    /// The fetching warp, one clock before its answer.
    arriving: Delay<Shader, WarpIndex>,
    /// The same, with its answer.
    arrived: Delay<Shader, WarpIndex>,
    /// Where the picked instruction's d, a, b and c are.
    places: [Place; 4],
    issued: Reg<Shader, Maybe<Dispatch>>,
    cause: Delay<Shader, Wait>,
    verdict: Delay<Shader, Wait>,

    pick: Signal<Local, bool>,
    pick_fetch: Signal<Local, bool>,
    next_warp: Signal<Local, WarpIndex>,
    instruction: Signal<Local, Decoded>,
    context: Signal<Local, Context>,
    /// The picked warp runs its instruction, rather than pop its control stack.
    executes: Signal<Local, bool>,
    step: Signal<Local, Step>,
}

impl WarpScheduler {
    /// The scheduler with the configuration's warps, policy, scoreboard and stack.
    pub fn new(config: &Config) -> Self {
        Self {
            warps: Warps::new(config.warps, config.scoreboard_entries),
            policy: Policy::new(config.scheduler, config.warps),
            units: Units::new(config.fp64),
            scoreboard: Scoreboard::new(config.warps, config.scoreboard_entries),
            predicates: Predicates::new(config.warps),
            branch: BranchUnit::new(config.warps, config.stack_depth),
            fetch_arbiter: Arbiter::default(),
            buffer: Ram::new(config.warps),
            arriving: Delay::new(FETCH_LATENCY - 1),
            arrived: Delay::new(1),
            cause: Delay::new(1),
            verdict: Delay::new(1),
            ..Self::default()
        }
    }
}

impl Logic for WarpScheduler {
    #[hdl_gen]
    fn update(&mut self) {
        self.resident.next = self.warps.resident.val();
        self.occupied.next = self.warps.occupied.val();
        self.issue_slot.d.next = !self.issue_slot.q.val() && self.warps.resident.val().any();

        // A new warp enters between issue slots, when nothing else writes a context.
        self.start.ready.next = !self.issue_slot.q.val();
        self.branch.start.next.valid = self.start.valid.val() && self.start.ready.val();
        self.branch.start.next.data = self.start.data.val();
        self.warps.events.next.start.valid = self.start.valid.val() && self.start.ready.val();
        self.warps.events.next.start.data = self.start.data.val().warp;
        self.warps.events.next.start_block = self.start.data.val().resources.block;
        self.policy.start.next.valid = self.start.valid.val() && self.start.ready.val();
        self.policy.start.next.data = self.start.data.val().warp;
        self.warps.launching.next = self.launching.val();

        // Clock 0: pick a warp to issue, to show or to fetch for, and read its context.
        self.warps.free.next = self.units.free.val();
        self.policy.eligible.next = self.warps.eligible.val();
        self.policy.not_stalled.next = self.warps.not_stalled.val();
        self.pick.next =
            self.issue_slot.q.val() && !self.halt.val() && self.warps.eligible.val().any();
        self.policy.accept.next = self.pick.val();
        self.inspect.ready.next = !self.issue_slot.q.val();
        self.pick_fetch.next = !self.issue_slot.q.val()
            && !self.inspect.valid.val()
            && self.warps.needs_fetch.val().any();
        self.fetch_arbiter.requests.next = self.warps.needs_fetch.val();
        self.fetch_arbiter.accept.next = self.pick_fetch.val();
        self.next_warp.next = self.inspect.data.val();
        if self.pick.val() {
            self.next_warp.next = self.policy.winner.val();
        } else if self.pick_fetch.val() {
            self.next_warp.next = self.fetch_arbiter.winner.val();
        }
        self.branch.read.next.valid = false;
        self.branch.read.next.data = self.next_warp.val();
        if self.pick.val() || self.pick_fetch.val() || self.inspect.valid.val() {
            self.branch.read.next.valid = true;
            self.current.d.next = self.next_warp.val();
        }
        self.picked.d.next = self.pick.val();
        self.fetching.d.next = self.pick_fetch.val();
        self.buffer.read.next = self.pick.val();
        self.buffer.read_address.next = self.policy.winner.val();
        self.warps.current.next = self.current.q.val();
        self.context.next = self.branch.context.val();
        self.inspected_context.next = self.context.val();
        self.inspected_wait.next = self.warps.current_state.val().wait;

        // A fetch: send the PC, read the warp's scoreboard, and keep the answer.
        self.fetch.next.valid = self.fetching.q.val();
        self.fetch.next.data = self.context.val().pc;
        self.arriving.d.next.valid = self.fetching.q.val();
        self.arriving.d.next.data = self.current.q.val();
        self.warps.events.next.fetch.valid = self.fetching.q.val();
        self.warps.events.next.fetch.data = self.current.q.val();
        self.scoreboard.read.next = self.arriving.q.val();
        self.arrived.d.next = self.arriving.q.val();
        self.scoreboard.candidate.next = self.fetched.val().instruction;
        self.buffer.write.next = self.arrived.q.val().valid;
        self.buffer.write_address.next = self.arrived.q.val().data;
        self.buffer.write_data.next = self.fetched.val().instruction;
        self.warps.events.next.arrival = self.arrived.q.val();
        self.warps.events.next.missed = self.fetched.val().missed;
        self.warps.events.next.unit = self.fetched.val().instruction.unit;
        self.warps.events.next.hazards = self.scoreboard.hazards.val();
        self.warps.events.next.filling = self.filling.val();

        // Clock 1 of an issue: take a unit and a scoreboard entry, and read the predicates.
        self.instruction.next = self.buffer.read_data.val();
        self.executes.next = self.picked.q.val() && !self.warps.current_state.val().pops;
        self.units.between_slots.next = !self.issue_slot.q.val();
        self.units.sp_wanted.next = self.warps.sp_wanted.val();
        self.units.wanted.next = Unit::Control;
        if self.executes.val() {
            self.units.wanted.next = self.instruction.val().unit;
        }
        self.warps.events.next.issue.valid = self.picked.q.val();
        self.warps.events.next.issue.data = self.current.q.val();
        self.warps.events.next.issue_unit = self.units.given.val();
        self.scoreboard.claim.next.valid = self.units.given.val() != Unit::Control;
        self.scoreboard.claim.next.data.warp = self.current.q.val();
        self.scoreboard.claim.next.data.entry = self.warps.current_state.val().free_entry;
        self.scoreboard.claimant.next = self.instruction.val();
        self.predicates.read.next.valid = self.executes.val();
        self.predicates.read.next.data = self.current.q.val();
        self.predicates.conditions[0].next = self.instruction.val().guard;
        self.predicates.conditions[1].next = self.instruction.val().ps;
        self.step.next.warp = self.current.q.val();
        self.step.next.pops = self.warps.current_state.val().pops;
        self.step.next.op = self.instruction.val().op;
        self.step.next.fault = self.instruction.val().fault;
        self.step.next.target = bit_cast::<20, 32>(self.instruction.val().value);
        self.step.next.join = self.instruction.val().join;
        self.branch.step.next.valid = self.picked.q.val();
        self.branch.step.next.data = self.step.val();
        self.issued.d.next.valid = self.executes.val();
        if self.executes.val() {
            self.issued.d.next.data.unit = self.units.given.val();
            self.issued.d.next.data.tag.warp = self.current.q.val();
            self.issued.d.next.data.tag.entry = self.warps.current_state.val().free_entry;
            self.issued.d.next.data.resources = self.context.val().resources;
            self.issued.d.next.data.pc = self.context.val().pc;
            self.issued.d.next.data.mask = self.context.val().active;
            self.issued.d.next.data.op = self.instruction.val().op;
            self.issued.d.next.data.modifiers = self.instruction.val().modifiers;
            self.issued.d.next.data.value = self.instruction.val().value;
            self.issued.d.next.data.pd = self.instruction.val().pd;
            self.issued.d.next.data.b_extra = self.instruction.val().b.extra;
            self.issued.d.next.data.d = self.places[0].physical.val();
            self.issued.d.next.data.a = self.places[1].physical.val();
            self.issued.d.next.data.b = self.places[2].physical.val();
            self.issued.d.next.data.c = self.places[3].physical.val();
        }
        self.places[0].span.next = self.instruction.val().d;
        self.places[1].span.next = self.instruction.val().a;
        self.places[2].span.next = self.instruction.val().b;
        self.places[3].span.next = self.instruction.val().c;
        for i in 0..4 {
            self.places[i].base.next = self.context.val().resources.registers;
        }

        // Clock 2: apply the guard, dispatch, and move the warp on.
        self.dispatch.next = self.issued.q.val();
        self.dispatch.next.data.mask =
            self.issued.q.val().data.mask & self.predicates.values[0].val();
        self.dispatch.next.data.ps = self.predicates.values[1].val();
        self.branch.taking_part.next = self.dispatch.val().data.mask;
        self.warps.events.next.resolved = self.branch.resolved.val();
        self.fault_record.next = self.branch.fault_record.val();
        self.diverged.next = self.branch.diverged.val();

        // What the units report.
        self.predicates.write.next = self.predicate_write.val();
        for i in 0..2 {
            self.warps.events.next.collected[i] = self.collected[i].val();
            self.units.credits[i].next = self.credits[i].val();
        }
        for i in 0..3 {
            self.warps.events.next.retire[i] = self.retire[i].val();
        }

        // A pop takes an issue slot, but is only a way to find the next instruction.
        self.cause.d.next.valid = self.issue_slot.q.val() && self.resident.val().any();
        self.cause.d.next.data = self.warps.cause.val();
        self.verdict.d.next = self.cause.q.val();
        if self.executes.val() {
            self.verdict.d.next.data = Wait::Turn;
        } else if self.picked.q.val() {
            self.verdict.d.next.data = Wait::Fetch;
        }
        self.stall.next = self.verdict.q.val();
    }
}

/// Finds a thread's register in the register file.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct Place {
    base: Signal<In, Physical>,
    span: Signal<In, RegisterRange>,
    physical: Signal<Out, Maybe<Physical>>,
}

impl Logic for Place {
    #[hdl_gen]
    fn update(&mut self) {
        self.physical.next.valid = self.span.val().used;
        self.physical.next.data = self.base.val() + bit_cast::<9, 7>(self.span.val().first);
    }
}
