//! One warp's place in the scheduler.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Wait;

use super::branch::{Next, Resolved};
use super::units::Free;
use crate::types::{BlockIndex, BlockMask, Caches, EntryMask, ScoreboardTag, Unit, WarpIndex};

/// What happens to warps in one clock. Every slot hears it all, and picks out its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Events {
    /// This warp starts,
    pub start: Maybe<WarpIndex>,
    /// in this block.
    pub start_block: BlockIndex,
    /// This warp's fetch is under way.
    pub fetch: Maybe<WarpIndex>,
    /// This warp's fetch is answered:
    pub arrival: Maybe<WarpIndex>,
    /// with a miss,
    pub missed: Caches,
    /// or with an instruction for this unit,
    pub unit: Unit,
    /// which must wait for these scoreboard entries, if they are busy.
    pub hazards: EntryMask,
    /// The caches that wait for a line.
    pub filling: Caches,
    /// This warp issues,
    pub issue: Maybe<WarpIndex>,
    /// to this unit.
    pub issue_unit: Unit,
    /// The branch unit has found what a warp does next.
    pub resolved: Maybe<Resolved>,
    /// A unit has read a warp's operands.
    pub collected: Array<Maybe<WarpIndex>, 2>,
    /// A unit has written a result.
    pub retire: Array<Maybe<ScoreboardTag>, 3>,
}

/// What the issue pipeline and the host ask about one warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct WarpState {
    /// Why it does not issue.
    pub wait: Wait,
    /// Its next step is to pop the control stack.
    pub pops: bool,
    /// The scoreboard entry that its next instruction will take.
    pub free_entry: EntryMask,
}

/// Where a warp is in the round of fetch and issue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Phase {
    #[default]
    Free,
    NeedsFetch,
    Fetching,
    MissedInstruction,
    MissedConstant,
    Buffered,
    Issued,
    Exited,
}

/// The few bits of a warp that are looked at in every clock. The rest is in RAM.
#[derive(LogicBlock, Part)]
pub struct WarpSlot {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Which slot this is.
    pub index: Signal<In, WarpIndex>,
    /// What happens in this clock.
    pub events: Signal<In, Events>,
    /// The units that can take an instruction.
    pub free: Signal<In, Free>,
    /// The blocks in which some warp has yet to reach the barrier.
    pub barriers_shut: Signal<In, BlockMask>,

    /// What it waits for. `Turn` means that it can issue.
    pub state: Signal<Out, WarpState>,
    /// It needs its next instruction fetched.
    pub needs_fetch: Signal<Out, bool>,
    /// It is ready with an instruction that only the SPs can take.
    pub wants_sp: Signal<Out, bool>,
    /// Its block's bit, while the slot is taken.
    pub occupies: Signal<Out, BlockMask>,
    /// Its block's bit, while it has neither exited nor reached the barrier.
    pub shuts_barrier: Signal<Out, BlockMask>,

    phase: Reg<Shader, Phase>,
    block: Reg<Shader, BlockIndex>,
    /// The unit of the buffered instruction.
    unit: Reg<Shader, Unit>,
    pops: Reg<Shader, bool>,
    /// The scoreboard entries in use,
    busy: Reg<Shader, EntryMask>,
    /// those of them that belong to memory accesses,
    accesses: Reg<Shader, EntryMask>,
    /// and those that the buffered instruction waits for.
    hazards: Reg<Shader, EntryMask>,
    /// An issued instruction has yet to read its operands, which nothing may overwrite.
    collecting: Reg<Shader, bool>,
    at_barrier: Reg<Shader, bool>,

    first_free: Lowest<8, 3>,
    all_entries: Constant<EntryMask>,
    blocking: Signal<Local, EntryMask>,
    unit_free: Signal<Local, bool>,
    still_busy: Signal<Local, EntryMask>,
}

impl WarpSlot {
    /// A free slot with this many scoreboard entries.
    pub fn new(entries: usize) -> Self {
        Self {
            first_free: Lowest::new(),
            all_entries: constant((1 << entries) - 1),
            ..Self::default()
        }
    }
}

impl Logic for WarpSlot {
    #[hdl_gen]
    fn update(&mut self) {
        self.blocking.next = self.hazards.q.val() & self.busy.q.val();
        if self.unit.q.val() != Unit::Control
            && self.busy.q.val() == self.all_entries.val()
            && !self.blocking.val().any()
        {
            self.blocking.next = self.busy.q.val();
        }
        match self.unit.q.val() {
            Unit::Sp => self.unit_free.next = self.free.val().sp,
            Unit::SpOrSfu => self.unit_free.next = self.free.val().sp || self.free.val().multiplier,
            Unit::Sfu => self.unit_free.next = self.free.val().sfu,
            Unit::Lsu => self.unit_free.next = self.free.val().lsu,
            Unit::Fp64 => self.unit_free.next = self.free.val().fp64,
            _ => self.unit_free.next = true,
        }
        match self.phase.q.val() {
            Phase::Free => self.state.next.wait = Wait::Free,
            Phase::Exited => self.state.next.wait = Wait::Drain,
            Phase::MissedInstruction => self.state.next.wait = Wait::Miss,
            Phase::MissedConstant => self.state.next.wait = Wait::Miss,
            Phase::Buffered => {
                if (self.blocking.val() & self.accesses.q.val()).any() {
                    self.state.next.wait = Wait::Memory;
                } else if self.blocking.val().any() {
                    self.state.next.wait = Wait::Result;
                } else if self.collecting.q.val() || !self.unit_free.val() {
                    self.state.next.wait = Wait::Unit;
                } else {
                    self.state.next.wait = Wait::Turn;
                }
            }
            _ => self.state.next.wait = Wait::Fetch,
        }
        if self.at_barrier.q.val() {
            self.state.next.wait = Wait::Barrier;
        }
        self.state.next.pops = self.pops.q.val();
        self.first_free.mask.next = self.all_entries.val() & !self.busy.q.val();
        self.state.next.free_entry = self.first_free.one_hot.val();
        self.needs_fetch.next = self.phase.q.val() == Phase::NeedsFetch;
        self.wants_sp.next = self.state.val().wait == Wait::Turn && self.unit.q.val() == Unit::Sp;
        self.occupies.next = 0.into();
        if self.phase.q.val() != Phase::Free {
            self.occupies.next = bits::<8>(1) << self.block.q.val();
        }
        self.shuts_barrier.next = self.occupies.val();
        if self.at_barrier.q.val() || self.phase.q.val() == Phase::Exited {
            self.shuts_barrier.next = 0.into();
        }

        if !(self.barriers_shut.val() & self.occupies.val()).any() {
            self.at_barrier.d.next = false;
        }
        for i in 0..2 {
            if self.events.val().collected[i].valid
                && self.events.val().collected[i].data == self.index.val()
            {
                self.collecting.d.next = false;
            }
        }
        self.still_busy.next = self.busy.q.val();
        for i in 0..3 {
            if self.events.val().retire[i].valid
                && self.events.val().retire[i].data.warp == self.index.val()
            {
                self.still_busy.next =
                    self.still_busy.val() & !self.events.val().retire[i].data.entry;
            }
        }
        self.busy.d.next = self.still_busy.val();

        match self.phase.q.val() {
            Phase::Free => {
                if self.events.val().start.valid && self.events.val().start.data == self.index.val()
                {
                    self.phase.d.next = Phase::NeedsFetch;
                    self.block.d.next = self.events.val().start_block;
                }
            }
            Phase::NeedsFetch => {
                if self.events.val().fetch.valid && self.events.val().fetch.data == self.index.val()
                {
                    self.phase.d.next = Phase::Fetching;
                }
            }
            Phase::Fetching => {
                if self.events.val().arrival.valid
                    && self.events.val().arrival.data == self.index.val()
                {
                    if self.events.val().missed.instruction {
                        self.phase.d.next = Phase::MissedInstruction;
                    } else if self.events.val().missed.constant {
                        self.phase.d.next = Phase::MissedConstant;
                    } else {
                        self.phase.d.next = Phase::Buffered;
                        self.unit.d.next = self.events.val().unit;
                        self.pops.d.next = false;
                        self.hazards.d.next = self.events.val().hazards & self.busy.q.val();
                    }
                }
            }
            Phase::MissedInstruction => {
                if !self.events.val().filling.instruction {
                    self.phase.d.next = Phase::NeedsFetch;
                }
            }
            Phase::MissedConstant => {
                if !self.events.val().filling.constant {
                    self.phase.d.next = Phase::NeedsFetch;
                }
            }
            Phase::Buffered => {
                if self.events.val().issue.valid && self.events.val().issue.data == self.index.val()
                {
                    self.phase.d.next = Phase::Issued;
                    self.hazards.d.next = 0.into();
                    self.collecting.d.next = self.events.val().issue_unit == Unit::Sfu
                        || self.events.val().issue_unit == Unit::Lsu;
                    if self.events.val().issue_unit != Unit::Control {
                        self.busy.d.next = self.still_busy.val() | self.state.val().free_entry;
                    }
                    self.accesses.d.next = self.accesses.q.val() & !self.state.val().free_entry;
                    if self.events.val().issue_unit == Unit::Lsu {
                        self.accesses.d.next = self.accesses.q.val() | self.state.val().free_entry;
                    }
                }
            }
            Phase::Issued => {
                if self.events.val().resolved.valid
                    && self.events.val().resolved.data.warp == self.index.val()
                {
                    self.at_barrier.d.next = self.events.val().resolved.data.barrier;
                    self.unit.d.next = Unit::Control;
                    self.pops.d.next = true;
                    match self.events.val().resolved.data.then {
                        Next::Fetch => self.phase.d.next = Phase::NeedsFetch,
                        Next::Pop => self.phase.d.next = Phase::Buffered,
                        _ => self.phase.d.next = Phase::Exited,
                    }
                }
            }
            Phase::Exited => {
                if !self.busy.q.val().any() {
                    self.phase.d.next = Phase::Free;
                }
            }
        }
    }
}
