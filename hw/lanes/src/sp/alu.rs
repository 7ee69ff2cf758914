//! What the SP does beside its multiplier.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Combine, Op, Outcomes};

use super::compare::Compare;
use super::decode::Operands;

/// Moves, logic, integer addition, comparisons and extension. Combinational.
///
/// Its result travels on as the addend. An operation that multiplies gets its `c` back.
#[derive(LogicBlock, Part)]
pub struct Alu {
    /// The operation.
    pub operands: Signal<In, Operands>,
    /// Its result, or what later stages make that from.
    pub value: Signal<Out, Word>,
    /// The destination predicate.
    pub pd: Signal<Out, bool>,

    op: Signal<Local, Op>,
    a: Signal<Local, Word>,
    b: Signal<Local, Word>,
    ps: Signal<Local, bool>,
    signed: Signal<Local, bool>,
    sum: Signal<Local, Word>,
    compare: Compare,
    wanted: Cast<Outcomes, Bits<4>>,
    found: Cast<Outcomes, Bits<4>>,
}

impl Logic for Alu {
    #[hdl_gen]
    fn update(&mut self) {
        self.op.next = self.operands.val().op;
        self.a.next = self.operands.val().a;
        self.b.next = self.operands.val().b;
        self.ps.next = self.operands.val().ps;
        self.signed.next = self.operands.val().options.signed;

        self.sum.next = self.a.val() + self.b.val() + self.ps.val();
        self.compare.a.next = self.a.val();
        self.compare.b.next = self.b.val();
        self.compare.float.next = self.operands.val().float;
        self.compare.signed.next = self.signed.val();
        self.compare.larger.next = self.op.val() == Op::Fmax || self.op.val() == Op::Imax;

        self.value.next = self.operands.val().c;
        if self.op.val() == Op::Mov || self.op.val() == Op::Movi || self.op.val() == Op::S2r {
            self.value.next = self.b.val();
        } else if self.op.val() == Op::Sel {
            self.value.next = self.b.val();
            if self.ps.val() {
                self.value.next = self.a.val();
            }
        } else if self.op.val() == Op::Iadd || self.op.val() == Op::Iaddc {
            self.value.next = self.sum.val();
        } else if self.op.val() == Op::And {
            self.value.next = self.a.val() & self.b.val();
        } else if self.op.val() == Op::Or {
            self.value.next = self.a.val() | self.b.val();
        } else if self.op.val() == Op::Xor {
            self.value.next = self.a.val() ^ self.b.val();
        } else if self.op.val() == Op::Fmin
            || self.op.val() == Op::Fmax
            || self.op.val() == Op::Imin
            || self.op.val() == Op::Imax
        {
            self.value.next = self.compare.picked.val();
        } else if self.op.val() == Op::I2f || self.op.val() == Op::Shl || self.op.val() == Op::Shr {
            self.value.next = self.a.val();
        } else if self.op.val() == Op::Ext {
            self.value.next = self.a.val();
            if self.operands.val().width == 0 {
                self.value.next = self.a.val() & 0xff;
                if self.signed.val() && self.a.val().get_bit(7) {
                    self.value.next = self.a.val() | 0xffff_ff00_u64;
                }
            } else if self.operands.val().width == 1 {
                self.value.next = self.a.val() & 0xffff;
                if self.signed.val() && self.a.val().get_bit(15) {
                    self.value.next = self.a.val() | 0xffff_0000_u64;
                }
            }
        }

        self.wanted.from.next = self.operands.val().compare;
        self.found.from.next = self.compare.outcome.val();
        self.pd.next = (self.wanted.to.val() & self.found.to.val()).any();
        match self.operands.val().combine {
            Combine::And => self.pd.next = self.pd.val() && self.ps.val(),
            Combine::Or => self.pd.next = self.pd.val() || self.ps.val(),
            Combine::Xor => self.pd.next = self.pd.val() ^ self.ps.val(),
            Combine::Alone => self.pd.next = self.pd.val(),
        }
        if self.op.val() == Op::Iaddc {
            // The top bits make a carry if both are set. If one is, they pass on the carry that
            // reached them, and leave the sum's top bit clear.
            self.pd.next = self.a.val().get_bit(31);
            if self.a.val().get_bit(31) != self.b.val().get_bit(31) {
                self.pd.next = !self.sum.val().get_bit(31);
            }
        }
    }
}
