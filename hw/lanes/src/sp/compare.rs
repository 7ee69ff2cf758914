//! The SP's comparator.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Outcomes;

use crate::arith::{Class, Unpack};

/// Compares two floats or integers, and picks the smaller or the larger. Combinational.
///
/// One unsigned comparison serves every type, because floats of one sign are ordered as their bits.
#[derive(LogicBlock, Part)]
pub struct Compare {
    /// The first number.
    pub a: Signal<In, Word>,
    /// The second.
    pub b: Signal<In, Word>,
    /// They are floats.
    pub float: Signal<In, bool>,
    /// If they are integers, they are signed.
    pub signed: Signal<In, bool>,
    /// Pick the larger, not the smaller.
    pub larger: Signal<In, bool>,
    /// How `a` stands to `b`: exactly one outcome. The two zeros are equal.
    pub outcome: Signal<Out, Outcomes>,
    /// The one picked. A number wins over NaN, and -0 is below +0.
    pub picked: Signal<Out, Word>,

    left: Unpack,
    right: Unpack,
    /// `a` comes first, unless the two are equal.
    before: Signal<Local, bool>,
    same: Signal<Local, bool>,
    a_is_nan: Signal<Local, bool>,
    b_is_nan: Signal<Local, bool>,
    a_is_zero: Signal<Local, bool>,
    b_is_zero: Signal<Local, bool>,
    picked_zero: Signal<Local, bool>,
}

impl Logic for Compare {
    #[hdl_gen]
    fn update(&mut self) {
        self.left.word.next = self.a.val();
        self.right.word.next = self.b.val();
        self.a_is_nan.next = self.float.val() && self.left.raw.val().class == Class::Nan;
        self.b_is_nan.next = self.float.val() && self.right.raw.val().class == Class::Nan;
        self.a_is_zero.next = self.float.val() && !self.left.raw.val().significand.get_bit(31);
        self.b_is_zero.next = self.float.val() && !self.right.raw.val().significand.get_bit(31);

        self.before.next = self.a.val() < self.b.val();
        if self.left.raw.val().sign != self.right.raw.val().sign {
            self.before.next = self.before.val() ^ (self.float.val() || self.signed.val());
        } else if self.float.val() && self.left.raw.val().sign {
            self.before.next = !self.before.val();
        }
        self.same.next =
            self.a.val() == self.b.val() || (self.a_is_zero.val() && self.b_is_zero.val());

        self.outcome.next.unordered = self.a_is_nan.val() || self.b_is_nan.val();
        self.outcome.next.equal = !self.outcome.val().unordered && self.same.val();
        self.outcome.next.less =
            !self.outcome.val().unordered && !self.same.val() && self.before.val();
        self.outcome.next.greater =
            !self.outcome.val().unordered && !self.same.val() && !self.before.val();

        self.picked.next = self.b.val();
        self.picked_zero.next = self.b_is_zero.val();
        if self.b_is_nan.val() || (!self.a_is_nan.val() && self.before.val() != self.larger.val()) {
            self.picked.next = self.a.val();
            self.picked_zero.next = self.a_is_zero.val();
        }
        if self.a_is_nan.val() && self.b_is_nan.val() {
            self.picked.next = 0x7fff_ffff.into();
        } else if self.picked_zero.val() {
            self.picked.next = self.picked.val() & 0x8000_0000_u64;
        }
    }
}
