//! One warp's place in a scheduler that issues in every clock.

mod hazards;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::MAX_BUFFERED;
use tesla_vocabulary::Wait;

use hazards::Hazards;
pub use hazards::{RegisterSet, sources_of};

use super::branch::{Next, Resolved};
use super::slot::{Events, Reports, WarpState, is_among};
use super::units::{Free, is_free};
use crate::front::FETCH_LATENCY;
use crate::pipe::shared_pipes;
use crate::types::{
    BlockIndex, BlockMask, Caches, Decoded, Pc, PredicateIndex, SlotIndex, Unit, bits_for,
};

const NO_JOIN: u64 = tesla_isa::NO_JOIN as u64;

/// A number of instructions, up to a full buffer.
type Count = Bits<{ bits_for(MAX_BUFFERED + 1) }>;

/// What such a slot hears beside the [`Events`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct BufferEvents {
    /// The first instruction of the warp that starts.
    pub entry: Pc,
    /// The instruction that answers a fetch.
    pub arriving: Decoded,
    /// The registers that the issuing instruction reads.
    pub sources: RegisterSet,
    /// This warp gets a result,
    pub predicate_write: Maybe<SlotIndex>,
    /// for this predicate.
    pub predicate: PredicateIndex,
    /// It is the core's turn at the branch unit and the shared pipes.
    pub has_turn: bool,
}

/// What a warp issues next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Head {
    /// The instruction, unless it pops its control stack.
    pub instruction: Decoded,
    /// Its index.
    pub pc: Pc,
    /// The branch unit has to say what follows.
    pub steps: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Buffered {
    instruction: Decoded,
    steps: bool,
}

/// What a warp does about the instructions behind those in its buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Phase {
    #[default]
    Free,
    Fetching,
    MissedInstruction,
    MissedConstant,
    /// After a miss it asks for just one, or those behind might replace what that one needs.
    Retrying,
    /// It waits for the branch unit.
    Stopped,
    Popping,
    Exited,
}

/// Fetches a warp's instructions ahead into a buffer, and says when the oldest can issue.
///
/// It fetches straight on, up to an instruction that needs the branch unit: a control instruction, or
/// the last before the path's join point. The fetches behind that one, or behind a miss, are forgotten
/// on their way. So the buffer holds only what will issue, and is never flushed.
///
/// An instruction that is fetched in clock 0 can be picked in clock 5, and its place is free in clock 6.
#[derive(LogicBlock, Part)]
pub struct BufferedSlot {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Which slot this is.
    pub index: Signal<In, SlotIndex>,
    /// What happens in this clock. A warp issues as it is picked.
    pub events: Signal<In, Events>,
    /// What else does.
    pub buffer_events: Signal<In, BufferEvents>,
    /// What the pipes report.
    pub reports: Reports,
    /// The classes for which a pipe is free.
    pub free: Signal<In, Free>,
    /// The blocks in which some warp has yet to reach the barrier.
    pub barriers_shut: Signal<In, BlockMask>,
    /// With named barriers: it waits for a quorum at one.
    pub held: Signal<In, bool>,

    /// What it waits for. `Turn` means that it can issue,
    pub state: Signal<Out, WarpState>,
    /// and this is what.
    pub head: Signal<Out, Head>,
    /// The instruction that it wants fetched.
    pub wanted: Signal<Out, Maybe<Pc>>,
    /// Its block's bit, while the slot is taken.
    pub occupies: Signal<Out, BlockMask>,
    /// Its block's bit, while it has neither exited nor reached the barrier.
    pub shuts_barrier: Signal<Out, BlockMask>,

    depth: usize,
    _shared: Vec<Unit>,
    buffer: Fifo<Shader, Buffered>,
    hazards: Hazards,
    phase: Reg<Shader, Phase>,
    block: Reg<Shader, BlockIndex>,
    /// The oldest instruction that has not issued,
    pc: Reg<Shader, Pc>,
    /// and where its path ends.
    join: Reg<Shader, Pc>,
    /// Its fetches of the last clocks, the latest lowest.
    asked: Reg<Shader, Bits<FETCH_LATENCY>>,
    at_barrier: Reg<Shader, bool>,
}

impl BufferedSlot {
    /// A free slot.
    pub fn new(config: &Config) -> Self {
        Self {
            reports: Reports::new(config),
            depth: config.instruction_buffer,
            _shared: shared_pipes(config).map(|pipe| pipe.unit.into()).collect(),
            buffer: Fifo::new(config.instruction_buffer.max(2)),
            hazards: Hazards::new(config),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl BufferedSlot {
    /// Asks for the next instruction, and takes in the one that arrives.
    fn fetch(&mut self, events: Events) {
        let (phase, asked) = (self.phase.q(), self.asked.q());
        let buffered: Count = self.buffer.level.val().resize() + self.buffer.pop.valid.val();
        let promised = (0..FETCH_LATENCY).fold(buffered, |sum, age| sum + asked.get_bit(age));
        let goes_on = phase == Phase::Fetching || (phase == Phase::Retrying && !asked.any());
        let has_room = promised < self.depth as u64;
        self.wanted.next = Maybe::new(goes_on && has_room, self.pc.q() + promised.resize());

        let (arrives, hit) = (asked.get_bit(FETCH_LATENCY - 1), events.missed == Caches::default());
        let instruction = self.buffer_events.val().arriving;
        let following = self.pc.q() + buffered.resize() + 1;
        let steps = instruction.unit == Unit::Control || following == self.join.q();
        self.buffer.push.offer(arrives && hit, Buffered { instruction, steps });
        self.asked.set((asked << 1).replace_bit(0, events.fetch.is(self.index.val())));
        if arrives {
            self.phase.set(if events.missed.instruction {
                Phase::MissedInstruction
            } else if events.missed.constant {
                Phase::MissedConstant
            } else if steps {
                Phase::Stopped
            } else {
                Phase::Fetching
            });
            if steps || !hit {
                self.asked.set(0.into());
            }
        }
    }

    /// Shows the oldest instruction, and lets it go if it `issues`.
    fn issue(&mut self, issues: bool) {
        let (more, index) = (self.buffer_events.val(), self.index.val());
        let Maybe { valid, data: Buffered { instruction, steps } } = self.buffer.pop.offered();
        self.head.next = Head { instruction, pc: self.pc.q(), steps: steps || !valid };
        self.buffer.pop.accept(issues);
        if issues && valid && !steps {
            self.pc.set(self.pc.q() + 1);
        }
        self.hazards.index.next = index;
        self.hazards.candidate.next = instruction;
        self.hazards.issue.next = Maybe::new(issues && valid, more.sources);
        self.hazards.reports.pass_on(&self.reports);
        self.hazards.written.next = Maybe::new(more.predicate_write.is(index), more.predicate);
    }

    fn wait(&self) -> Wait {
        let Maybe { valid, data: Buffered { instruction, steps } } = self.buffer.pop.offered();
        let has_turn = self.buffer_events.val().has_turn;
        let needs_turn = steps || is_among(instruction.unit, &self._shared);
        let has_unit = is_free(self.free.val(), instruction.unit) && (has_turn || !needs_turn);
        let hazard = self.hazards.wait.val();
        match self.phase.q() {
            _ if self.at_barrier.q() || self.held.val() => Wait::Barrier,
            _ if valid && hazard != Wait::Turn => hazard,
            _ if valid && has_unit => Wait::Turn,
            _ if valid => Wait::Unit,
            Phase::Free => Wait::Free,
            Phase::Exited => Wait::Drain,
            Phase::MissedInstruction | Phase::MissedConstant => Wait::Miss,
            Phase::Popping if has_turn => Wait::Turn,
            _ => Wait::Fetch,
        }
    }

    /// The branch unit says what the warp does next.
    fn resolve(&mut self, resolved: Resolved) {
        self.at_barrier.set(resolved.barrier);
        self.pc.set(resolved.pc);
        self.join.set(resolved.join);
        self.phase.set(match resolved.then {
            Next::Fetch => Phase::Fetching,
            Next::Pop => Phase::Popping,
            _ => Phase::Exited,
        });
    }
}

impl Logic for BufferedSlot {
    #[hdl_gen]
    fn update(&mut self) {
        let (events, index, phase) = (self.events.val(), self.index.val(), self.phase.q());
        let (pops, free_entry) = (phase == Phase::Popping, self.hazards.entry.val());
        self.state.next = WarpState { wait: self.wait(), pops, free_entry };
        self.fetch(events);
        self.issue(events.issue.is(index));

        let own_block: BlockMask =
            if phase == Phase::Free { 0.into() } else { one_hot(self.block.q()) };
        self.occupies.next = own_block;
        let has_arrived = self.at_barrier.q() || phase == Phase::Exited;
        self.shuts_barrier.next = if has_arrived { 0.into() } else { own_block };
        if !(self.barriers_shut.val() & own_block).any() {
            self.at_barrier.set(false);
        }

        let Events { filling, resolved, .. } = events;
        match phase {
            Phase::Free if events.start.is(index) => {
                self.phase.set(Phase::Fetching);
                self.block.set(events.start_block);
                self.pc.set(self.buffer_events.val().entry);
                self.join.set(NO_JOIN.into());
            }
            Phase::MissedInstruction if !filling.instruction => self.phase.set(Phase::Retrying),
            Phase::MissedConstant if !filling.constant => self.phase.set(Phase::Retrying),
            Phase::Stopped if resolved.map(|it| it.warp).is(index) => self.resolve(resolved.data),
            Phase::Popping if events.issue.is(index) => self.phase.set(Phase::Stopped),
            Phase::Exited if self.hazards.idle.val() => self.phase.set(Phase::Free),
            _ => {}
        }
    }
}
