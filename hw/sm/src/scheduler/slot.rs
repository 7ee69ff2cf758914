//! One warp's place in the scheduler.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::Wait;

use super::branch::{Next, Resolved};
use super::scoreboard::SlotTag;
use super::units::{Free, is_free};
use crate::pipe::Seats;
use crate::types::{BlockIndex, BlockMask, Caches, EntryMask, SlotIndex, Unit};

/// What happens to warps in one clock. Every slot hears it all, and picks out its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Events {
    /// This warp starts,
    pub start: Maybe<SlotIndex>,
    /// in this block.
    pub start_block: BlockIndex,
    /// This warp's fetch is under way.
    pub fetch: Maybe<SlotIndex>,
    /// This warp's fetch is answered:
    pub arrival: Maybe<SlotIndex>,
    /// with a miss,
    pub missed: Caches,
    /// or with an instruction for this unit,
    pub unit: Unit,
    /// which must wait for these scoreboard entries, if they are busy.
    pub hazards: EntryMask,
    /// The caches that wait for a line.
    pub filling: Caches,
    /// This warp issues,
    pub issue: Maybe<SlotIndex>,
    /// to this unit.
    pub issue_unit: Unit,
    /// The branch unit has found what a warp does next.
    pub resolved: Maybe<Resolved>,
}

/// What the pipes report in one clock, with warps counted within the core.
#[derive(Part)]
#[part(interface)]
pub struct Reports {
    /// Each pipe with a queue has read a warp's operands.
    pub collected: Vec<Signal<In, Maybe<SlotIndex>>>,
    /// A result has been written, on each way to the scoreboard.
    pub retire: Vec<Signal<In, Maybe<SlotTag>>>,
}

impl Reports {
    /// Those of the configuration's pipes.
    pub fn new(config: &Config) -> Self {
        let seats = Seats::new(config);
        Self {
            collected: repeat(seats.queues(), Signal::default),
            retire: repeat(seats.retire_ports(), Signal::default),
        }
    }
}

#[hdl_fn]
impl Reports {
    /// Takes over what others say.
    pub fn pass_on(&mut self, heard: &Self) {
        for (own, other) in self.collected.iter_mut().zip(&heard.collected) {
            own.next = other.val();
        }
        for (own, other) in self.retire.iter_mut().zip(&heard.retire) {
            own.next = other.val();
        }
    }

    /// Those of a warp's `busy` entries that do not retire.
    pub fn still_busy(&self, warp: SlotIndex, busy: EntryMask) -> EntryMask {
        self.retire.iter().fold(busy, |busy, way| {
            let Maybe { valid, data: tag } = way.val();
            if valid && tag.warp == warp { busy & !tag.entry } else { busy }
        })
    }
}

/// The kinds of the configuration's pipes that have a queue.
pub fn queued_units(config: &Config) -> Vec<Unit> {
    config.pipes().filter(|pipe| pipe.queues(config)).map(|pipe| pipe.unit.into()).collect()
}

/// The kinds of those that may have to wait for memory.
pub fn memory_units(config: &Config) -> Vec<Unit> {
    [Unit::Lsu].into_iter().chain(config.rt_core.then_some(Unit::Ray)).collect()
}

/// Whether a unit is one of a list.
#[hdl_fn]
pub fn is_among(unit: Unit, units: &[Unit]) -> bool {
    (0..units.len()).any(|i| unit == units[i])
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
    pub index: Signal<In, SlotIndex>,
    /// What happens in this clock.
    pub events: Signal<In, Events>,
    /// What the pipes report.
    pub reports: Reports,
    /// The classes for which a pipe is free.
    pub free: Signal<In, Free>,
    /// The blocks in which some warp has yet to reach the barrier.
    pub barriers_shut: Signal<In, BlockMask>,
    /// With named barriers: it waits for a quorum at one.
    pub held: Option<Signal<In, bool>>,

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

    entries: usize,
    has_multiplier: bool,
    _queued: Vec<Unit>,
    _in_memory: Vec<Unit>,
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
}

impl WarpSlot {
    /// A free slot.
    pub fn new(config: &Config) -> Self {
        Self {
            held: config.named_barriers.then(Signal::default),
            reports: Reports::new(config),
            _queued: queued_units(config),
            _in_memory: memory_units(config),
            entries: config.scoreboard_entries,
            has_multiplier: config.full_multiplier,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl WarpSlot {
    /// What the warp waits for, if these entries block its instruction.
    fn wait(&self, blocking: EntryMask) -> Wait {
        let unit_free = is_free(self.free.val(), self.unit.q());
        let buffered = if (blocking & self.accesses.q()).any() {
            Wait::Memory
        } else if blocking.any() {
            Wait::Result
        } else if self.collecting.q() || !unit_free {
            Wait::Unit
        } else {
            Wait::Turn
        };
        let wait = match self.phase.q() {
            Phase::Free => Wait::Free,
            Phase::Exited => Wait::Drain,
            Phase::MissedInstruction | Phase::MissedConstant => Wait::Miss,
            Phase::Buffered => buffered,
            _ => Wait::Fetch,
        };
        let mut at_barrier = self.at_barrier.q();
        if let Some(held) = &self.held {
            at_barrier |= held.val();
        }
        if at_barrier { Wait::Barrier } else { wait }
    }

    /// The warp's fetch is answered.
    fn arrive(&mut self, events: Events) {
        if events.missed.instruction {
            self.phase.set(Phase::MissedInstruction);
        } else if events.missed.constant {
            self.phase.set(Phase::MissedConstant);
        } else {
            self.phase.set(Phase::Buffered);
            self.unit.set(events.unit);
            self.pops.set(false);
            self.hazards.set(events.hazards & self.busy.q());
        }
    }

    /// The warp issues to `unit`, and takes `entry` unless that is the branch unit.
    fn issue(&mut self, unit: Unit, entry: EntryMask, still_busy: EntryMask) {
        self.phase.set(Phase::Issued);
        self.hazards.set(0.into());
        self.collecting.set(is_among(unit, &self._queued));
        if unit != Unit::Control {
            self.busy.set(still_busy | entry);
        }
        let accesses = self.accesses.q();
        self.accesses.set(if is_among(unit, &self._in_memory) {
            accesses | entry
        } else {
            accesses & !entry
        });
    }

    /// The branch unit says what the warp does next.
    fn resolve(&mut self, resolved: Resolved) {
        self.at_barrier.set(resolved.barrier);
        self.unit.set(Unit::Control);
        self.pops.set(true);
        self.phase.set(match resolved.then {
            Next::Fetch => Phase::NeedsFetch,
            Next::Pop => Phase::Buffered,
            _ => Phase::Exited,
        });
    }
}

impl Logic for WarpSlot {
    #[hdl_gen]
    fn update(&mut self) {
        let (phase, unit, busy) = (self.phase.q(), self.unit.q(), self.busy.q());
        let all_entries = (1u64 << self.entries) - 1;
        let hazards = self.hazards.q() & busy;
        let needs_entry = unit != Unit::Control && busy == all_entries;
        /// The entries that the instruction waits for: its hazards, or any one if all are taken.
        let blocking = if needs_entry && !hazards.any() { busy } else { hazards };
        let (wait, free_entry) = (self.wait(blocking), lowest_one(!busy & all_entries));
        self.state.next = WarpState { wait, pops: self.pops.q(), free_entry };
        self.needs_fetch.next = phase == Phase::NeedsFetch;
        let multiplies = self.has_multiplier && unit == Unit::Multiply;
        self.wants_sp.next = wait == Wait::Turn && (unit == Unit::Sp || multiplies);

        let own_block = if phase == Phase::Free { 0.into() } else { one_hot(self.block.q()) };
        self.occupies.next = own_block;
        let has_arrived = self.at_barrier.q() || phase == Phase::Exited;
        self.shuts_barrier.next = if has_arrived { 0.into() } else { own_block };
        if !(self.barriers_shut.val() & own_block).any() {
            self.at_barrier.set(false);
        }

        let (events, index) = (self.events.val(), self.index.val());
        if self.reports.collected.iter().any(|warp| warp.val().is(index)) {
            self.collecting.set(false);
        }
        let still_busy = self.reports.still_busy(index, busy);
        self.busy.set(still_busy);

        let Events { filling, resolved, .. } = events;
        match phase {
            Phase::Free if events.start.is(index) => {
                self.phase.set(Phase::NeedsFetch);
                self.block.set(events.start_block);
            }
            Phase::NeedsFetch if events.fetch.is(index) => self.phase.set(Phase::Fetching),
            Phase::Fetching if events.arrival.is(index) => self.arrive(events),
            Phase::MissedInstruction if !filling.instruction => self.phase.set(Phase::NeedsFetch),
            Phase::MissedConstant if !filling.constant => self.phase.set(Phase::NeedsFetch),
            Phase::Buffered if events.issue.is(index) => {
                self.issue(events.issue_unit, free_entry, still_busy)
            }
            Phase::Issued if resolved.map(|it| it.warp).is(index) => self.resolve(resolved.data),
            Phase::Exited if !busy.any() => self.phase.set(Phase::Free),
            _ => {}
        }
    }
}
