//! The comparator of doubles.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Outcomes;

use super::number::Number;
use crate::arith::Class;

/// Compares two doubles, and picks the smaller or the larger. Combinational.
#[derive(LogicBlock, Part)]
pub struct Compare {
    /// The first number.
    pub a: Signal<In, Number>,
    /// The second.
    pub b: Signal<In, Number>,
    /// The outcomes that make the comparison true. The two zeros are equal.
    pub wanted: Signal<In, Outcomes>,
    /// It is true.
    pub holds: Signal<Out, bool>,
    /// Pick the larger, not the smaller.
    pub larger: Signal<In, bool>,
    /// The one picked. A number wins over NaN, `b` over `a` if both are NaN, and -0 is below +0.
    pub picked: Signal<Out, Number>,

    /// The magnitudes, ordered as integers.
    left: Signal<Local, Bits<64>>,
    right: Signal<Local, Bits<64>>,
    /// `a` comes first, unless the two are equal.
    before: Signal<Local, bool>,
}

impl Logic for Compare {
    #[hdl_gen]
    fn update(&mut self) {
        self.left.next = (bit_cast::<64, 11>(self.a.val().exponent) << 53)
            | bit_cast::<64, 53>(self.a.val().significand);
        self.right.next = (bit_cast::<64, 11>(self.b.val().exponent) << 53)
            | bit_cast::<64, 53>(self.b.val().significand);
        self.before.next = self.a.val().sign
            ^ (self.a.val().sign == self.b.val().sign && self.left.val() < self.right.val());

        if self.a.val().class == Class::Nan || self.b.val().class == Class::Nan {
            self.holds.next = self.wanted.val().unordered;
        } else if self.left.val() == self.right.val()
            && (self.a.val().sign == self.b.val().sign || !self.a.val().significand.any())
        {
            self.holds.next = self.wanted.val().equal;
        } else if self.before.val() {
            self.holds.next = self.wanted.val().less;
        } else {
            self.holds.next = self.wanted.val().greater;
        }

        self.picked.next = self.b.val();
        if self.a.val().class != Class::Nan
            && (self.b.val().class == Class::Nan || self.before.val() != self.larger.val())
        {
            self.picked.next = self.a.val();
        }
    }
}
