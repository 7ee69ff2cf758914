//! Keeps track of which execution units can take an instruction.

use tesla_hdl::prelude::*;

use crate::collector::QUEUE;
use crate::types::Unit;

/// The issue slots after its own for which a warp keeps the double-precision lane busy.
const FP64_SLOTS: u64 = 15;
/// Of those, the last ones, in which it has given the SPs' read ports back.
const FP64_QUIET_SLOTS: u64 = 12;

/// The units that can take an instruction in this issue slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Free {
    /// The SPs.
    pub sp: bool,
    /// The SFUs, for a function.
    pub sfu: bool,
    /// The SFUs, for a multiply that would not have to queue behind a function.
    pub multiplier: bool,
    /// The load/store unit.
    pub lsu: bool,
    /// The double-precision unit.
    pub fp64: bool,
}

/// Counts what has been issued to each unit, and steers multiplies.
///
/// A multiply goes to the SFUs when the SPs are busy or wanted by another warp: the dual issue.
/// A double-precision instruction takes no part in that. It waits for the SPs' read ports, and while
/// it has them nothing goes to the SPs or the multipliers.
#[derive(LogicBlock, Part)]
pub struct Units {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// This is the clock after an issue slot, in which `wanted` counts.
    pub between_slots: Signal<In, bool>,
    /// The unit that the picked instruction needs; `Control` if there is none.
    pub wanted: Signal<In, Unit>,
    /// Some warp could use the SPs and nothing else.
    pub sp_wanted: Signal<In, bool>,
    /// The SFUs, then the load/store unit, have finished with an instruction's operands.
    pub credits: [Signal<In, bool>; 2],
    /// The unit that the instruction gets.
    pub given: Signal<Out, Unit>,
    /// The units that the next one can get.
    pub free: Signal<Out, Free>,

    /// A warp takes four clocks, so it also fills the issue slot after its own.
    sp_busy: Reg<Shader, bool>,
    multiplier_busy: Reg<Shader, bool>,
    /// The SFUs' latest instruction is a function, which takes sixteen.
    function_last: Reg<Shader, bool>,
    queued: [Reg<Shader, Bits<3>>; 2],
    /// If there is a double-precision unit, the slots until it is free.
    fp64_slots: Vec<Reg<Shader, Bits<4>>>,
    queue_depth: Constant<Bits<3>>,
    joins: [Signal<Local, bool>; 2],
}

impl Units {
    /// All units free.
    pub fn new(fp64: bool) -> Self {
        Self {
            fp64_slots: repeat(fp64.into(), Reg::default),
            queue_depth: constant(QUEUE),
            ..Self::default()
        }
    }
}

impl Logic for Units {
    #[hdl_gen]
    fn update(&mut self) {
        self.free.next.sp = !self.sp_busy.q.val();
        self.free.next.sfu = self.queued[0].q.val() != self.queue_depth.val();
        self.free.next.lsu = self.queued[1].q.val() != self.queue_depth.val();
        self.free.next.multiplier = self.free.val().sfu
            && !self.multiplier_busy.q.val()
            && !(self.function_last.q.val() && self.queued[0].q.val().any());
        self.free.next.fp64 = false;
        for i in 0..self.fp64_slots.len() {
            self.free.next.fp64 = !self.sp_busy.q.val() && !self.fp64_slots[i].q.val().any();
            if self.fp64_slots[i].q.val() > FP64_QUIET_SLOTS {
                self.free.next.sp = false;
                self.free.next.multiplier = false;
            }
        }

        self.given.next = self.wanted.val();
        if self.wanted.val() == Unit::SpOrSfu {
            self.given.next = Unit::Sp;
            if self.free.val().multiplier && (self.sp_busy.q.val() || self.sp_wanted.val()) {
                self.given.next = Unit::Sfu;
            }
        }

        self.joins[0].next = self.given.val() == Unit::Sfu;
        self.joins[1].next = self.given.val() == Unit::Lsu;
        if self.between_slots.val() {
            self.sp_busy.d.next = self.given.val() == Unit::Sp;
            self.multiplier_busy.d.next = self.joins[0].val();
        }
        if self.joins[0].val() {
            self.function_last.d.next = self.wanted.val() == Unit::Sfu;
        }
        for i in 0..self.fp64_slots.len() {
            self.fp64_slots[i].d.next = self.fp64_slots[i].q.val();
            if self.given.val() == Unit::Fp64 {
                self.fp64_slots[i].d.next = FP64_SLOTS.into();
            } else if self.between_slots.val() && self.fp64_slots[i].q.val().any() {
                self.fp64_slots[i].d.next = self.fp64_slots[i].q.val() - 1;
            }
        }
        for i in 0..2 {
            self.queued[i].d.next = self.queued[i].q.val();
            if self.joins[i].val() && !self.credits[i].val() {
                self.queued[i].d.next = self.queued[i].q.val() + 1;
            } else if self.credits[i].val() && !self.joins[i].val() {
                self.queued[i].d.next = self.queued[i].q.val() - 1;
            }
        }
    }
}
