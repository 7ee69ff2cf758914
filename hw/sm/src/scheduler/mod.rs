//! The warp scheduler: which warp fetches, which issues, and where each goes next.

mod branch;
mod buffered;
mod dispatch;
mod policy;
mod predicates;
mod scoreboard;
mod select;
mod slot;
mod units;
mod warps;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::Wait;

pub use branch::{BranchUnit, Context, Next, Resolved, Step};
use buffered::Head;
use policy::Policy;
pub use policy::WarpFacts;
use predicates::Predicates;
use scoreboard::Scoreboard;
pub use scoreboard::SlotTag;
use slot::WarpState;
pub use units::Units;
use warps::Warps;

use super::barriers::BarrierSocket;
use super::front::FETCH_LATENCY;
use super::pipe::Seats;
use super::types::{
    BlockMask, Caches, CoreIndex, Decoded, Dispatch, FaultRecord, Fetched, NewWarp, Pc,
    PredicateWrite, SLOT_BITS, ScoreboardTag, SlotIndex, SlotMask, Unit, Waits, WarpIndex,
    bits_for,
};

/// Holds a core's warps, and issues one instruction of one of them in each issue slot.
///
/// Shader domain. An instruction is picked in clock 0, read in clock 1, and in clock 2 leaves on
/// `dispatch` while the branch unit finds the warp's next PC.
///
/// Clocks take turns: in one a warp is picked to issue, in the next one to fetch. A warp's next
/// instruction can be picked in clock 8. With `sub_cores` both happen in every clock, and warps fetch
/// ahead. The next instruction can then be picked in clock 1, unless this one needs the branch unit.
///
/// A warp is ready when its instruction touches no register or predicate that an earlier one has
/// yet to write, no barrier holds it, and a pipe can take it. The ports name warps and registers as
/// the SM counts them; inside, they are counted within the core.
#[derive(LogicBlock, Part)]
pub struct WarpScheduler {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Its core's place in the SM. Must hold still.
    pub index: Signal<In, CoreIndex>,
    /// It is not its turn. In its turn a core may fetch, and issue in the next clock. With
    /// `sub_cores` it may then pick an instruction for a shared pipe or the branch unit.
    pub yields: Signal<In, bool>,
    /// Warps to start.
    pub start: Receiver<NewWarp>,
    /// The blocks in which one of its warps has yet to reach the barrier,
    pub shut: Signal<Out, BlockMask>,
    /// and those in which a warp has that is in another core, or has not started.
    pub shut_elsewhere: Signal<In, BlockMask>,
    /// The blocks that still have a warp: here, or as `shut_elsewhere` says.
    pub occupied: Signal<Out, BlockMask>,
    /// The SM's named barriers, if it has them.
    pub barriers: Option<BarrierSocket>,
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
    /// Each pipe with a queue has begun to read all of this warp's operands.
    pub collected: Vec<Signal<In, Maybe<WarpIndex>>>,
    /// Each has room for one more instruction.
    pub credits: Vec<Signal<In, bool>>,
    /// Each pipe, or one that borrows its ports, has written this instruction's result.
    pub retire: Vec<Signal<In, Maybe<ScoreboardTag>>>,
    /// The SPs' predicate results, no later than `retire`.
    pub predicate_write: Signal<In, Maybe<PredicateWrite>>,

    /// A fault of the instruction on `dispatch`.
    pub fault_record: Signal<Out, Maybe<FaultRecord>>,
    /// The branch on `dispatch` split its warp.
    pub diverged: Signal<Out, bool>,
    /// For each issue slot with a warp, timed like `dispatch`: why none issued, or `Turn`.
    pub stall: Signal<Out, Maybe<Wait>>,
    /// The slots that hold a warp.
    pub resident: Signal<Out, SlotMask>,
    /// What each waits for.
    pub waits: Signal<Out, Waits>,
    /// This clock is an issue slot.
    pub picks: Signal<Out, bool>,
    /// A slot to show.
    pub inspect: Receiver<WarpIndex>,
    /// What it waits for, one clock after it was taken.
    pub inspected_wait: Signal<Out, Wait>,
    /// Its context, at the same time.
    pub inspected_context: Signal<Out, Context>,

    cores: usize,
    every_clock: bool,
    has_graphics: bool,
    has_independent_threads: bool,
    /// The bits that the codes of the chip's units need.
    unit_bits: usize,
    warps: Warps,
    policy: Policy,
    units: Units,
    predicates: Predicates,
    branch: BranchUnit,
    fetch_arbiter: Arbiter<Shader, { SlotMask::BITS }, SLOT_BITS>,
    /// Without `sub_cores`: one scoreboard for all warps,
    scoreboard: Option<Scoreboard>,
    /// and each warp's next instruction.
    buffer: Option<Ram<Shader, Decoded, SLOT_BITS>>,
    /// With `sub_cores`: what the `current` warp showed in the last clock.
    shown: Option<Reg<Shader, Candidate>>,

    /// Without `sub_cores`: this clock picks a warp to issue.
    issue_slot: Reg<Shader, bool>,
    /// The warp whose context was read in the last clock.
    current: Reg<Shader, SlotIndex>,
    /// It was read to issue.
    picked: Reg<Shader, bool>,
    /// It was read to fetch.
    fetching: Reg<Shader, bool>,
    /// The branch unit works on a step.
    stepping: Reg<Shader, bool>,
    /// The fetching warp, one clock before its answer.
    arriving: Delay<Shader, SlotIndex>,
    /// The same, with its answer.
    arrived: Delay<Shader, SlotIndex>,
    issued: Reg<Shader, Maybe<Dispatch>>,
    cause: Delay<Shader, Wait>,
    verdict: Delay<Shader, Wait>,
}

/// The warp whose context has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Candidate {
    state: WarpState,
    head: Head,
}

impl WarpScheduler {
    /// The scheduler with the configuration's warps, policy, scoreboard and stack.
    pub fn new(config: &Config) -> Self {
        let (warps, seats, every_clock) =
            (config.core_warps(), Seats::new(config), config.sub_cores);
        let last_unit = config.pipes().map(|pipe| Unit::from(pipe.unit) as usize).max();
        Self {
            barriers: config.named_barriers.then(BarrierSocket::default),
            collected: repeat(seats.queues(), Signal::default),
            credits: repeat(seats.queues(), Signal::default),
            retire: repeat(seats.retire_ports(), Signal::default),
            cores: config.cores_per_sm,
            every_clock,
            has_graphics: config.has_graphics(),
            has_independent_threads: config.independent_threads,
            unit_bits: bits_for(last_unit.unwrap_or(0) + 1),
            warps: Warps::new(config),
            policy: Policy::new(config.scheduler, warps),
            units: Units::new(config),
            predicates: Predicates::new(warps),
            branch: BranchUnit::new(config),
            scoreboard: (!every_clock).then(|| Scoreboard::new(warps, config.scoreboard_entries)),
            buffer: (!every_clock).then(|| Ram::new(warps)),
            shown: every_clock.then(Reg::default),
            arriving: Delay::new(FETCH_LATENCY - 1),
            ..Self::default()
        }
    }
}

impl Logic for WarpScheduler {
    #[hdl_gen]
    fn update(&mut self) {
        self.admit();
        /// Clock 0: a warp is picked to issue.
        let pick = self.pick();
        /// Clock 1: that warp, and what it issues.
        let candidate =
            if self.every_clock { self.select_at_once(pick) } else { self.select_in_turn(pick) };
        /// It runs its instruction, rather than pop its control stack.
        let executes = self.picked.q() && !candidate.state.pops;
        self.issue(executes, candidate);
        self.send();
        self.use_named_barriers(executes, candidate.head.instruction);
        self.hear_pipes();
        self.explain_slot(executes);
    }
}

#[hdl_fn]
impl WarpScheduler {
    /// A new warp enters when nothing else writes a context.
    fn admit(&mut self) {
        self.start.accept(!if self.every_clock { self.stepping.q() } else { self.issue_slot.q() });
        let (start, new) = (self.start.taken(), self.start.data.val());
        let slot = start.map(|it| self.slot_of(it.warp));
        self.branch.start.next =
            Maybe::new(slot.valid, NewWarp { warp: slot.data.resize(), ..new });
        assert!(
            !slot.valid || !self.warps.resident.val().get_bit(slot.data.index()),
            "a warp starts in a free slot"
        );
        self.warps.events.next.start = slot;
        self.warps.events.next.start_block = new.resources.block;
        self.policy.events.next.start = slot;
        self.policy.events.next.block = new.resources.block;

        let (shut, elsewhere) = (self.warps.shut.val(), self.shut_elsewhere.val());
        self.shut.next = shut;
        self.warps.barriers_shut.next = shut | elsewhere;
        self.occupied.next = self.warps.occupied.val() | elsewhere;
    }

    /// Clock 0 of an issue: the policy picks one of the warps that can. A warp that starts or is
    /// shown to the host takes the slot, if it comes in one.
    fn pick(&mut self) -> Maybe<SlotIndex> {
        let eligible = self.warps.eligible.val();
        self.warps.free.next = self.units.free.val();
        self.policy.eligible.next = eligible;
        self.policy.not_stalled.next = self.warps.not_stalled.val();
        let is_taken = self.every_clock && (self.start.fire() || self.inspect.valid.val());
        let picks = self.is_slot() && !is_taken && !self.halt.val() && eligible.any();
        self.policy.accept.next = picks;
        self.picked.set(picks);
        Maybe::new(picks, self.policy.winner.val())
    }

    /// Passes on what the pipes report.
    fn hear_pipes(&mut self) {
        self.predicates.write.next = self
            .predicate_write
            .val()
            .map(|it| PredicateWrite { warp: self.slot_of(it.warp).resize(), ..it });
        for queue in 0..self.collected.len() {
            self.warps.reports.collected[queue].next =
                self.collected[queue].val().map(|warp| self.slot_of(warp));
            self.units.credits[queue].next = self.credits[queue].val();
        }
        for way in 0..self.retire.len() {
            self.warps.reports.retire[way].next = self.retire[way]
                .val()
                .map(|tag| SlotTag { warp: self.slot_of(tag.warp), entry: tag.entry });
        }
    }

    /// Says what became of an issue slot. A pop takes one, but is only a way to find the next
    /// instruction.
    fn explain_slot(&mut self, executes: bool) {
        self.resident.next = self.warps.resident.val();
        self.waits.next = self.warps.waits.val();
        self.picks.next = self.is_slot();
        let is_slot = self.is_slot() && self.warps.resident.val().any();
        let was_taken = self.every_clock && self.warps.eligible.val().any();
        let likeliest = if was_taken { Wait::Unit } else { self.warps.cause.val() };
        let cause = self.cause.delay(Maybe::new(is_slot, likeliest));
        let idle = if self.picked.q() { Wait::Fetch } else { cause.data };
        let verdict = if executes { Wait::Turn } else { idle };
        self.stall.next = self.verdict.delay(Maybe::new(cause.valid, verdict));
    }

    fn is_slot(&self) -> bool {
        if self.every_clock { self.warps.resident.val().any() } else { self.issue_slot.q() }
    }

    fn slot_of(&self, warp: WarpIndex) -> SlotIndex {
        warp.get_bits(self.cores.ilog2() as usize)
    }

    fn warp_of(&self, slot: SlotIndex) -> WarpIndex {
        slot.resize::<{ WarpIndex::BITS }>() << self.cores.ilog2() as u64 | self.core().resize()
    }

    fn core(&self) -> CoreIndex {
        self.index.val() & (self.cores as u64 - 1)
    }
}
