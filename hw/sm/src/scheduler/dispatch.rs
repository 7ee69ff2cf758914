//! The scheduler's dispatch stage: clocks 1 and 2 of an issue.

use tesla_hdl::prelude::*;
use tesla_isa::WARP_SIZE;
use tesla_vocabulary::{Op, Space, Special};

use super::branch::Step;
use super::buffered::Head;
use super::{Candidate, Context, WarpScheduler};
use crate::barriers::{Arrival, WarpCount};
use crate::types::{Decoded, Dispatch, Physical, RegisterRange, ScoreboardTag, Unit};

#[hdl_fn]
impl WarpScheduler {
    /// Clock 1: reads the predicates, finds the registers, and tells the branch unit.
    pub(super) fn issue(&mut self, executes: bool, candidate: Candidate) {
        let Candidate { state, head: Head { instruction, pc, steps } } = candidate;
        let Decoded { op, unit, fault, modifiers, value, join, pd, .. } = instruction;
        let warp = self.current.q();
        let loads = reads_memory(instruction, self.has_graphics);
        self.policy.events.next.load = Maybe::new(executes && loads, warp);
        self.predicates.read.next = Maybe::new(executes, warp);
        self.predicates.conditions[0].next = instruction.guard;
        self.predicates.conditions[1].next = instruction.ps;
        let step = Step { warp, pops: state.pops, pc, op, fault, target: value.resize(), join };
        self.branch.step.next = Maybe::new(self.picked.q() && steps, step);
        self.stepping.set(self.picked.q() && steps);

        let Context { resources, active, live, .. } = self.branch.context.val();
        self.issued.d.next.valid = executes;
        if executes {
            self.issued.d.next.data = Dispatch {
                unit,
                tag: ScoreboardTag { warp: self.warp_of(warp), entry: state.free_entry },
                resources,
                pc,
                mask: active,
                op,
                modifiers,
                d: self.locate(instruction.d),
                a: self.locate(instruction.a),
                a_extra: instruction.a.extra,
                b: self.locate(instruction.b),
                b_extra: instruction.b.extra,
                c: self.locate(instruction.c),
                c_extra: instruction.c.extra,
                value,
                pd,
                ..self.issued.q().data
            };
            // The SPs get what only the scheduler knows as they would an immediate.
            if self.has_independent_threads && reads(instruction, Special::Elsewhere) {
                self.issued.d.next.data.op = Op::Mov;
                self.issued.d.next.data.value = live & !active;
            }
        }
    }

    /// Clock 2: applies the guard, dispatches, and moves the warp on.
    pub(super) fn send(&mut self) {
        let issued = self.issued.q();
        let mask = issued.data.mask & self.predicates.values[0].val();
        let ps = self.predicates.values[1].val();
        self.dispatch.next = issued.map(|it| Dispatch { mask, ps, ..it });
        self.branch.taking_part.next = mask;
        let counts = self.barriers.is_some() && issued.data.op == Op::BarSync;
        self.branch.ayes.next = if counts { ps } else { 0.into() };
        self.warps.events.next.resolved = self.branch.resolved.val();
        self.fault_record.next = self.branch.fault_record.val();
        self.diverged.next = self.branch.diverged.val();
    }

    /// With named barriers: what a warp that issues reads of them, and what it tells them.
    pub(super) fn use_named_barriers(&mut self, executes: bool, instruction: Decoded) {
        if let (Some(barriers), Some(held)) = (&mut self.barriers, &mut self.warps.held) {
            held.next = barriers.held.val();

            // Clock 1. To wait for all warps is to wait at the block's own barrier.
            if instruction.op == Op::BarSync && !quorum_of(instruction.value).any() {
                self.branch.step.next.data.op = Op::Bar;
            }
            barriers.current.next = self.current.q();
            if executes && reads(instruction, Special::BarrierCount) {
                self.issued.d.next.data.op = Op::Mov;
                self.issued.d.next.data.value = barriers.count.val().resize();
            }

            // Clock 2.
            let sent = self.issued.q().data;
            barriers.arrival.next = self.branch.arrival.val().map(|votes| Arrival {
                warp: sent.tag.warp,
                block: sent.resources.block,
                number: sent.value.resize(),
                quorum: quorum_of(sent.value),
                waits: sent.op != Op::BarArrive,
                votes,
            });
        }
    }

    /// Finds a register of the issuing warp in the SM's register files.
    fn locate(&self, range: RegisterRange) -> Maybe<Physical> {
        let first = self.branch.context.val().resources.registers;
        Maybe::new(range.used, concat(self.core(), first + range.first.resize()))
    }
}

/// The instruction reads this special register.
#[hdl_fn]
fn reads(it: Decoded, register: Special) -> bool {
    it.op == Op::S2r && it.value.unpack::<Special>() == register
}

/// The warps that a barrier instruction with this value waits for, or 0 for all.
#[hdl_fn]
fn quorum_of(value: Word) -> WarpCount {
    value.get_bits(WARP_SIZE.ilog2() as usize)
}

/// The instruction waits for data from device memory.
#[hdl_fn]
fn reads_memory(it: Decoded, has_graphics: bool) -> bool {
    let samples =
        it.op == Op::Tex || (has_graphics && matches!(it.op, Op::Smp | Op::Smpb | Op::Smpl));
    let is_in_memory = matches!(it.modifiers.space, Space::Global | Space::Local);
    it.unit == Unit::Lsu && (samples || (matches!(it.op, Op::Ld | Op::Atom) && is_in_memory))
}
