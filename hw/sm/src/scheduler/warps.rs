//! All the warp slots, and what they have in common: blocks and their barriers.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Wait;

use super::slot::{Events, WarpSlot, WarpState};
use super::units::Free;
use crate::types::{BlockMask, Mask, WarpIndex};

/// The warp slots, summed up as masks with one bit for each.
///
/// A block's barrier opens in the clock in which none of its warps keeps it shut.
#[derive(LogicBlock, Part)]
pub struct Warps {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// What happens in this clock.
    pub events: Signal<In, Events>,
    /// The units that can take an instruction.
    pub free: Signal<In, Free>,
    /// The block that has more warps to come.
    pub launching: Signal<In, BlockMask>,
    /// A slot of interest,
    pub current: Signal<In, WarpIndex>,
    /// and its state.
    pub current_state: Signal<Out, WarpState>,

    /// The slots that hold a warp.
    pub resident: Signal<Out, Mask>,
    /// The warps that need a fetch.
    pub needs_fetch: Signal<Out, Mask>,
    /// The warps that can issue.
    pub eligible: Signal<Out, Mask>,
    /// The warps that can, or will as soon as their instruction and its unit are there.
    pub not_stalled: Signal<Out, Mask>,
    /// Some warp can issue an instruction that only the SPs take.
    pub sp_wanted: Signal<Out, bool>,
    /// The blocks that have a warp.
    pub occupied: Signal<Out, BlockMask>,
    /// Of all that warps wait for, what is likely to end first.
    pub cause: Signal<Out, Wait>,

    slots: Vec<WarpSlot>,
    states: Mux<WarpState, 5>,
    barriers_shut: Signal<Local, BlockMask>,
    wait: Signal<Local, Wait>,
    any: Signal<Local, Causes>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Causes {
    unit: bool,
    result: bool,
    fetch: bool,
    memory: bool,
    miss: bool,
}

impl Warps {
    /// This many free slots.
    pub fn new(warps: usize, scoreboard_entries: usize) -> Self {
        Self {
            slots: repeat(warps, || WarpSlot::new(scoreboard_entries)),
            states: Mux::new(warps),
            ..Self::default()
        }
    }
}

impl Logic for Warps {
    #[hdl_gen]
    fn update(&mut self) {
        self.resident.next = 0.into();
        self.needs_fetch.next = 0.into();
        self.eligible.next = 0.into();
        self.not_stalled.next = 0.into();
        self.sp_wanted.next = false;
        self.occupied.next = self.launching.val();
        self.barriers_shut.next = self.launching.val();
        self.any.next.unit = false;
        self.any.next.result = false;
        self.any.next.fetch = false;
        self.any.next.memory = false;
        self.any.next.miss = false;
        for i in 0..self.slots.len() {
            self.wait.next = (self.slots[i].state.val()).wait;
            self.resident.next = self.resident.val().replace_bit(i, self.wait.val() != Wait::Free);
            self.needs_fetch.next =
                self.needs_fetch.val().replace_bit(i, self.slots[i].needs_fetch.val());
            self.eligible.next = self.eligible.val().replace_bit(i, self.wait.val() == Wait::Turn);
            self.not_stalled.next = self.not_stalled.val().replace_bit(
                i,
                self.wait.val() == Wait::Turn
                    || self.wait.val() == Wait::Unit
                    || self.wait.val() == Wait::Fetch,
            );
            self.sp_wanted.next = self.sp_wanted.val() || self.slots[i].wants_sp.val();
            self.occupied.next = self.occupied.val() | self.slots[i].occupies.val();
            self.barriers_shut.next = self.barriers_shut.val() | self.slots[i].shuts_barrier.val();
            self.any.next.unit = self.any.val().unit || self.wait.val() == Wait::Unit;
            self.any.next.result = self.any.val().result || self.wait.val() == Wait::Result;
            self.any.next.fetch = self.any.val().fetch || self.wait.val() == Wait::Fetch;
            self.any.next.memory = self.any.val().memory
                || self.wait.val() == Wait::Memory
                || self.wait.val() == Wait::Drain;
            self.any.next.miss = self.any.val().miss || self.wait.val() == Wait::Miss;
        }
        for i in 0..self.slots.len() {
            self.slots[i].index.next = i.to_bits::<5>();
            self.slots[i].events.next = self.events.val();
            self.slots[i].free.next = self.free.val();
            self.slots[i].barriers_shut.next = self.barriers_shut.val();
            self.states.inputs[i].next = self.slots[i].state.val();
        }
        self.states.select.next = self.current.val();
        self.current_state.next = self.states.chosen.val();

        if self.any.val().unit {
            self.cause.next = Wait::Unit;
        } else if self.any.val().result {
            self.cause.next = Wait::Result;
        } else if self.any.val().fetch {
            self.cause.next = Wait::Fetch;
        } else if self.any.val().memory {
            self.cause.next = Wait::Memory;
        } else if self.any.val().miss {
            self.cause.next = Wait::Miss;
        } else {
            self.cause.next = Wait::Barrier;
        }
    }
}
