//! The SP's fourth stage, in two halves.

use tesla_hdl::prelude::*;

use super::finish::Sum;
use super::order::{Addends, Tail};
use crate::arith::RoundUp;

/// An addition whose terms are in line: `fixed + term + carry`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Aligned {
    /// The term that stayed in place, and what is left to do with the sum.
    pub fixed: Sum,
    /// The other.
    pub term: Word,
    /// Add one.
    pub carry: bool,
}

/// The one right shifter. Combinational.
#[derive(LogicBlock, Part)]
pub struct Align {
    /// The addition.
    pub addends: Signal<In, Addends>,
    /// The same, with nothing left to shift.
    pub aligned: Signal<Out, Aligned>,

    /// The moving term above a guard bit, before and after the shift.
    before: Signal<Local, Bits<33>>,
    after: Signal<Local, Bits<33>>,
    guard: Signal<Local, bool>,
    /// A set bit went out past the guard.
    sticky: Signal<Local, bool>,
    decide: RoundUp,
    term: Signal<Local, Word>,
}

impl Logic for Align {
    #[hdl_gen]
    fn update(&mut self) {
        self.before.next = self.addends.val().moving.get_bits::<33>(0) << 1;
        self.after.next = self.before.val() >> self.addends.val().distance;
        self.term.next = self.after.val().get_bits::<32>(1);
        self.guard.next = self.after.val().get_bit(0);
        self.sticky.next =
            (self.before.val() & !(!bits::<33>(0) << self.addends.val().distance)).any();

        self.decide.rounding.next = self.addends.val().ending.rounding;
        self.decide.sign.next = self.addends.val().fixed.sign;
        self.decide.odd.next = self.term.val().get_bit(0);
        self.decide.guard.next = self.guard.val();
        self.decide.sticky.next = self.sticky.val();

        self.aligned.next.carry = self.addends.val().carry;
        if self.addends.val().tail == Tail::Sticky && (self.guard.val() || self.sticky.val()) {
            self.term.next = self.term.val() | 1;
        }
        if self.addends.val().tail == Tail::Round && self.decide.up.val() {
            // Rounding shares the carry with negation: -n is !n + 1, and -(n + 1) is !n.
            self.aligned.next.carry = !self.addends.val().carry;
        }
        if self.addends.val().invert {
            self.term.next = !self.term.val();
        }
        self.aligned.next.term = self.term.val();
        self.aligned.next.fixed.number = self.addends.val().fixed;
        self.aligned.next.fixed.ending = self.addends.val().ending;
    }
}

/// The main adder. Combinational.
#[derive(LogicBlock, Part)]
pub struct Add {
    /// The addition.
    pub aligned: Signal<In, Aligned>,
    /// Its result.
    pub sum: Signal<Out, Sum>,
}

impl Logic for Add {
    #[hdl_gen]
    fn update(&mut self) {
        self.sum.next = self.aligned.val().fixed;
        self.sum.next.number.significand = self.aligned.val().fixed.number.significand
            + self.aligned.val().term
            + self.aligned.val().carry;
    }
}
