//! The scheduler's two ways from a fetch to an instruction that issues.

use tesla_hdl::prelude::*;

use super::buffered::{BufferEvents, Head, sources_of};
use super::scoreboard::SlotTag;
use super::{Candidate, Context, WarpScheduler};
use crate::types::{Caches, Decoded, Pc, SlotIndex, Unit};

#[hdl_fn]
impl WarpScheduler {
    /// Issue slots and fetches take turns at the contexts. A warp fetches one instruction at a time.
    pub(super) fn select_in_turn(&mut self, pick: Maybe<SlotIndex>) -> Candidate {
        let is_slot = self.issue_slot.q();
        let has_turn = !(is_slot || (self.cores > 1 && self.yields.val()));
        self.issue_slot.set(has_turn && self.warps.resident.val().any());
        self.inspect.accept(!is_slot);
        let fetch = self.choose_fetch(has_turn && !self.inspect.valid.val());
        self.fetching.set(fetch.valid);
        self.read_context(if pick.valid { pick } else { fetch });

        // A clock later the context is there.
        let (warp, context) = (self.current.q(), self.branch.context.val());
        self.warps.current.next = warp;
        let state = self.warps.current_state.val();
        self.inspected_context.next = context;
        self.inspected_wait.next = state.wait;
        self.fetch_instruction(Maybe::new(self.fetching.q(), warp), context.pc);

        let mut instruction = Decoded::default();
        if let Some(buffer) = &mut self.buffer {
            let arrived = self.arrived.q();
            buffer.write(arrived.valid, arrived.data, self.fetched.val().instruction);
            buffer.read(pick.valid, pick.data);
            instruction = buffer.data();
        }
        let executes = self.picked.q() && !state.pops;
        let wanted = if executes { self.trim(instruction.unit) } else { Unit::Control };
        let unit = self.take_unit(Maybe::new(self.picked.q(), warp), wanted, !is_slot);
        if let Some(scoreboard) = &mut self.scoreboard {
            scoreboard.read.next = self.arriving.q();
            scoreboard.candidate.next = self.fetched.val().instruction;
            self.warps.events.next.hazards = scoreboard.hazards.val();
            scoreboard.claim.next =
                Maybe::new(unit != Unit::Control, SlotTag { warp, entry: state.free_entry });
            scoreboard.claimant.next = instruction;
        }
        let head =
            Head { instruction: Decoded { unit, ..instruction }, pc: context.pc, steps: true };
        Candidate { state, head }
    }

    /// Every clock has an issue slot and a fetch. A warp takes its unit as it is picked, so that the
    /// next clock's pick knows of it.
    pub(super) fn select_at_once(&mut self, pick: Maybe<SlotIndex>) -> Candidate {
        self.inspect.accept(true);
        self.read_context(pick);
        let read = self.branch.read.val();
        self.warps.current.next = read.data;
        self.warps.events.next.hazards = 0.into();

        let written = self.predicate_write.val();
        let predicate_write = written.map(|it| self.slot_of(it.warp));
        let (mut head, mut pc) = (Head::default(), Pc::default());
        if let Some(buffers) = &mut self.warps.buffers {
            head = buffers.head.val();
            pc = buffers.wanted.val();
            buffers.events.next = BufferEvents {
                entry: self.start.data.val().entry,
                arriving: self.fetched.val().instruction,
                sources: sources_of(head.instruction),
                predicate_write,
                predicate: written.data.predicate,
                has_turn: !self.yields.val(),
            };
        }
        let fetch = self.choose_fetch(true);
        self.fetch_instruction(fetch, pc);
        let state = self.warps.current_state.val();
        let wanted = if pick.valid && !state.pops { head.instruction.unit } else { Unit::Control };
        head.instruction.unit = self.take_unit(pick, wanted, true);

        let mut candidate = Candidate::default();
        if let Some(shown) = &mut self.shown {
            if read.valid {
                shown.set(Candidate { state, head });
            }
            candidate = shown.q();
        }
        self.inspected_context.next =
            Context { pc: candidate.head.pc, ..self.branch.context.val() };
        self.inspected_wait.next = candidate.state.wait;
        candidate
    }

    /// The warps that need a fetch take turns, when there `may` be one.
    fn choose_fetch(&mut self, may: bool) -> Maybe<SlotIndex> {
        let needs_fetch = self.warps.needs_fetch.val();
        let fetches = may && needs_fetch.any();
        self.fetch_arbiter.requests.next = needs_fetch;
        self.fetch_arbiter.accept.next = fetches;
        Maybe::new(fetches, self.fetch_arbiter.winner.val())
    }

    /// Reads the context of a warp, or else of one to show.
    fn read_context(&mut self, warp: Maybe<SlotIndex>) {
        let read =
            if warp.valid { warp } else { self.inspect.offered().map(|it| self.slot_of(it)) };
        self.branch.read.next = read;
        if read.valid {
            self.current.set(read.data);
        }
    }

    /// Sends a warp's PC to the front end, and tells the warps of the answer.
    fn fetch_instruction(&mut self, asking: Maybe<SlotIndex>, pc: Pc) {
        self.fetch.next = Maybe::new(asking.valid, pc);
        self.warps.events.next.fetch = asking;
        self.policy.events.next.fetch = asking;
        self.policy.events.next.pc = pc;

        let arriving = self.arriving.delay(asking);
        let (arrived, answer) = (self.arrived.delay(arriving), self.fetched.val());
        self.warps.events.next.arrival = arrived;
        self.warps.events.next.missed = answer.missed;
        self.policy.events.next.fetch_miss = arrived.when(answer.missed != Caches::default());
        self.warps.events.next.unit = self.trim(answer.instruction.unit);
        self.warps.events.next.filling = self.filling.val();
    }

    /// A warp issues an instruction of the `wanted` class. Gives its unit.
    fn take_unit(&mut self, warp: Maybe<SlotIndex>, wanted: Unit, slot_passes: bool) -> Unit {
        self.units.between_slots.next = slot_passes;
        self.units.sp_wanted.next = self.warps.sp_wanted.val();
        self.units.wanted.next = wanted;
        self.warps.events.next.issue = warp;
        self.warps.events.next.issue_unit = self.units.given.val();
        self.units.given.val()
    }

    /// Keeps only the bits that the chip's units need.
    fn trim(&self, unit: Unit) -> Unit {
        (unit.cast::<Bits<{ Unit::BITS }>>() & ((1u64 << self.unit_bits) - 1)).cast()
    }
}
