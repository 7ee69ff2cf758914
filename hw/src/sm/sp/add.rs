//! The SP's fourth stage.

use super::finish::Sum;
use super::order::{Addends, Tail};
use crate::arith::RoundUp;
use crate::prelude::*;

/// The one right shifter and the main adder. Combinational.
#[derive(LogicBlock, Part)]
pub struct Add {
    /// The addition.
    pub addends: Signal<In, Addends>,
    /// Its result.
    pub sum: Signal<Out, Sum>,

    /// The moving term above a guard bit, before and after the shift.
    before: Signal<Local, Bits<33>>,
    after: Signal<Local, Bits<33>>,
    guard: Signal<Local, bool>,
    /// A set bit went out past the guard.
    sticky: Signal<Local, bool>,
    decide: RoundUp,
    aligned: Signal<Local, Word>,
    carry: Signal<Local, bool>,
}

impl Logic for Add {
    #[hdl_gen]
    fn update(&mut self) {
        self.before.next = self.addends.val().moving.get_bits::<33>(0) << 1;
        self.after.next = self.before.val() >> self.addends.val().distance;
        self.aligned.next = self.after.val().get_bits::<32>(1);
        self.guard.next = self.after.val().get_bit(0);
        self.sticky.next =
            (self.before.val() & !(!bits::<33>(0) << self.addends.val().distance)).any();

        self.decide.rounding.next = self.addends.val().ending.rounding;
        self.decide.sign.next = self.addends.val().fixed.sign;
        self.decide.odd.next = self.aligned.val().get_bit(0);
        self.decide.guard.next = self.guard.val();
        self.decide.sticky.next = self.sticky.val();

        self.carry.next = self.addends.val().carry;
        if self.addends.val().tail == Tail::Sticky && (self.guard.val() || self.sticky.val()) {
            self.aligned.next = self.aligned.val() | 1;
        }
        if self.addends.val().tail == Tail::Round && self.decide.up.val() {
            // Rounding shares the carry with negation: -n is !n + 1, and -(n + 1) is !n.
            self.carry.next = !self.addends.val().carry;
        }
        if self.addends.val().invert {
            self.aligned.next = !self.aligned.val();
        }

        self.sum.next.number = self.addends.val().fixed;
        self.sum.next.number.significand =
            self.addends.val().fixed.significand + self.aligned.val() + self.carry.val();
        self.sum.next.ending = self.addends.val().ending;
    }
}
