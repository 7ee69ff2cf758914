//! All the warp slots of a core.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::Wait;

use super::buffered::{BufferEvents, BufferedSlot, Head};
use super::slot::{Events, Reports, WarpSlot, WarpState};
use super::units::Free;
use crate::types::{BlockMask, Pc, SlotIndex, SlotMask, Waits};

/// The warp slots, summed up as masks with one bit for each.
#[derive(LogicBlock, Part)]
pub struct Warps {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// What happens in this clock.
    pub events: Signal<In, Events>,
    /// What the pipes report.
    pub reports: Reports,
    /// The classes for which a pipe is free.
    pub free: Signal<In, Free>,
    /// The blocks whose barrier is shut.
    pub barriers_shut: Signal<In, BlockMask>,
    /// With named barriers: the warps that wait for a quorum at one.
    pub held: Option<Signal<In, SlotMask>>,
    /// A slot of interest,
    pub current: Signal<In, SlotIndex>,
    /// and its state.
    pub current_state: Signal<Out, WarpState>,
    /// With `sub_cores`: the instruction buffers.
    pub buffers: Option<BufferPort>,

    /// The slots that hold a warp.
    pub resident: Signal<Out, SlotMask>,
    /// The warps that need a fetch.
    pub needs_fetch: Signal<Out, SlotMask>,
    /// The warps that can issue.
    pub eligible: Signal<Out, SlotMask>,
    /// The warps that can, or will as soon as their instruction and its unit are there.
    pub not_stalled: Signal<Out, SlotMask>,
    /// Some warp can issue an instruction that only the SPs take.
    pub sp_wanted: Signal<Out, bool>,
    /// The blocks that have a warp.
    pub occupied: Signal<Out, BlockMask>,
    /// The blocks in which a warp has yet to reach the barrier.
    pub shut: Signal<Out, BlockMask>,
    /// What each warp waits for.
    pub waits: Signal<Out, Waits>,
    /// Of all that warps wait for, what is likely to end first.
    pub cause: Signal<Out, Wait>,

    /// The slots are of this kind,
    slots: Vec<WarpSlot>,
    /// or with `sub_cores` of this.
    buffered: Vec<BufferedSlot>,
    count: usize,
}

/// What slots with instruction buffers have beside the other ports.
#[derive(Part)]
#[part(interface)]
pub struct BufferPort {
    /// What happens in this clock.
    pub events: Signal<In, BufferEvents>,
    /// What the `current` warp issues next.
    pub head: Signal<Out, Head>,
    /// The instruction that the warp wants whose fetch is among the events.
    pub wanted: Signal<Out, Pc>,
}

/// What both kinds of slot show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Status {
    state: WarpState,
    needs_fetch: bool,
    occupies: BlockMask,
    shuts_barrier: BlockMask,
}

impl Warps {
    /// A core's slots, all free.
    pub fn new(config: &Config) -> Self {
        let count = config.core_warps();
        let buffered = if config.sub_cores { count } else { 0 };
        Self {
            reports: Reports::new(config),
            held: config.named_barriers.then(Signal::default),
            buffers: config.sub_cores.then(BufferPort::default),
            slots: repeat(count - buffered, || WarpSlot::new(config)),
            buffered: repeat(buffered, || BufferedSlot::new(config)),
            count,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl Warps {
    fn status(&self, i: usize) -> Status {
        if self.buffered.is_empty() {
            let slot = &self.slots[i];
            let (occupies, shuts_barrier) = (slot.occupies.val(), slot.shuts_barrier.val());
            Status {
                state: slot.state.val(),
                needs_fetch: slot.needs_fetch.val(),
                occupies,
                shuts_barrier,
            }
        } else {
            let slot = &self.buffered[i];
            let (occupies, shuts_barrier) = (slot.occupies.val(), slot.shuts_barrier.val());
            Status {
                state: slot.state.val(),
                needs_fetch: slot.wanted.val().valid,
                occupies,
                shuts_barrier,
            }
        }
    }

    /// The warps that wait for this.
    fn waiting(&self, wait: Wait) -> SlotMask {
        (0..self.count).mask(|i| self.waits.val()[i] == wait)
    }

    fn wire_slots(&mut self) {
        for (i, slot) in self.slots.iter_mut().enumerate() {
            slot.index.next = i.to_bits();
            slot.events.next = self.events.val();
            slot.reports.pass_on(&self.reports);
            slot.free.next = self.free.val();
            slot.barriers_shut.next = self.barriers_shut.val();
            if let (Some(own), Some(all)) = (&mut slot.held, &self.held) {
                own.next = all.val().get_bit(i);
            }
        }
    }

    fn wire_buffered_slots(&mut self) {
        if let Some(port) = &mut self.buffers {
            for (i, slot) in self.buffered.iter_mut().enumerate() {
                slot.index.next = i.to_bits();
                slot.events.next = self.events.val();
                slot.buffer_events.next = port.events.val();
                slot.reports.pass_on(&self.reports);
                slot.free.next = self.free.val();
                slot.barriers_shut.next = self.barriers_shut.val();
                slot.held.next = false;
                if let Some(all) = &self.held {
                    slot.held.next = all.val().get_bit(i);
                }
                if i == 0 || self.current.val() == i as u64 {
                    port.head.next = slot.head.val();
                }
                if i == 0 || self.events.val().fetch.data == i as u64 {
                    port.wanted.next = slot.wanted.val().data;
                }
            }
        }
    }
}

impl Logic for Warps {
    #[hdl_gen]
    fn update(&mut self) {
        self.wire_slots();
        self.wire_buffered_slots();
        let none = BlockMask::default();
        self.shut.next = (0..self.count).fold(none, |all, i| all | self.status(i).shuts_barrier);
        self.occupied.next = (0..self.count).fold(none, |all, i| all | self.status(i).occupies);
        self.waits.next = Array([Wait::Free; SlotMask::BITS]);
        for i in 0..self.count {
            let state = self.status(i).state;
            self.waits.next[i] = state.wait;
            if i == 0 || self.current.val() == i as u64 {
                self.current_state.next = state;
            }
        }

        let (on_unit, on_fetch) = (self.waiting(Wait::Unit), self.waiting(Wait::Fetch));
        self.resident.next = (0..self.count).mask(|i| self.waits.val()[i] != Wait::Free);
        self.needs_fetch.next = (0..self.count).mask(|i| self.status(i).needs_fetch);
        self.eligible.next = self.waiting(Wait::Turn);
        self.not_stalled.next = self.eligible.val() | on_unit | on_fetch;
        self.sp_wanted.next = self.slots.iter().any(|it| it.wants_sp.val());
        self.cause.next = if on_unit.any() {
            Wait::Unit
        } else if self.waiting(Wait::Result).any() {
            Wait::Result
        } else if on_fetch.any() {
            Wait::Fetch
        } else if (self.waiting(Wait::Memory) | self.waiting(Wait::Drain)).any() {
            Wait::Memory
        } else if self.waiting(Wait::Miss).any() {
            Wait::Miss
        } else {
            Wait::Barrier
        };
    }
}
