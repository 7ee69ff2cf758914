//! The second stage.

use tesla_hdl::prelude::*;

use super::add::{ADDEND_LEAD, WINDOW};
use super::decode::Operands;
use super::normalise::Header;
use super::number::BIAS;
use crate::arith::Class;

/// Where the second factor is cut, so that each multiplier fits in a clock.
pub const SPLIT: usize = 27;
/// A shift that leaves nothing of the addend in the window.
const ALL_OUT: u64 = WINDOW as u64;
/// What takes the sum of two exponents to that of the window's top bit.
const PRODUCT_TO_TOP: u64 = BIAS - ADDEND_LEAD;

/// A product in two parts, and an addend that has yet to be lined up with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Terms {
    /// `a` times the low `SPLIT` bits of `b`.
    pub low: Bits<80>,
    /// `a` times the rest.
    pub high: Bits<79>,
    /// The significand of `c`.
    pub addend: Bits<53>,
    /// How far below the top of the window it belongs.
    pub distance: Bits<8>,
    /// Its sign is not the product's.
    pub subtract: bool,
    /// The rest, with the product's sign.
    pub header: Header,
}

/// Multiplies the significands, places the window, and settles infinities and NaN. Combinational.
#[derive(LogicBlock, Part)]
pub struct Multiply {
    /// The operands.
    pub operands: Signal<In, Operands>,
    /// The terms to add.
    pub terms: Signal<Out, Terms>,

    low: Multiplier<53, SPLIT, 80>,
    high: Multiplier<53, 26, 79>,
    /// A factor is zero.
    zero: Signal<Local, bool>,
    /// A factor is infinite.
    infinite: Signal<Local, bool>,
    exponents: Signal<Local, Bits<12>>,
    addend_exponent: Signal<Local, Bits<12>>,
    /// The exponent of the window's top bit.
    top: Signal<Local, Bits<12>>,
    distance: Signal<Local, Bits<12>>,
}

impl Logic for Multiply {
    #[hdl_gen]
    fn update(&mut self) {
        self.low.a.next = self.operands.val().a.significand;
        self.low.b.next = self.operands.val().b.significand.get_bits::<SPLIT>(0);
        self.high.a.next = self.operands.val().a.significand;
        self.high.b.next = self.operands.val().b.significand.get_bits::<26>(SPLIT);
        self.terms.next.low = self.low.product.val();
        self.terms.next.high = self.high.product.val();
        self.terms.next.addend = self.operands.val().c.significand;

        // The window follows the product, unless the addend would then stick out of its top.
        self.zero.next =
            !self.operands.val().a.significand.any() || !self.operands.val().b.significand.any();
        self.exponents.next = bit_cast::<12, 11>(self.operands.val().a.exponent)
            + bit_cast::<12, 11>(self.operands.val().b.exponent);
        self.addend_exponent.next = bit_cast::<12, 11>(self.operands.val().c.exponent);
        self.top.next = self.addend_exponent.val();
        if !self.zero.val() && self.exponents.val() > self.addend_exponent.val() + PRODUCT_TO_TOP {
            self.top.next = self.exponents.val() - PRODUCT_TO_TOP;
        }
        self.distance.next = self.top.val() - self.addend_exponent.val();
        if self.distance.val() > ALL_OUT {
            self.distance.next = ALL_OUT.into();
        }
        self.terms.next.distance = bit_cast::<8, 12>(self.distance.val());
        self.terms.next.header.headroom =
            self.top.val() - bit_cast::<12, 11>(self.operands.val().floor);
        self.terms.next.header.ending = self.operands.val().ending;

        self.terms.next.header.sign = self.operands.val().a.sign ^ self.operands.val().b.sign;
        self.terms.next.subtract = self.terms.val().header.sign != self.operands.val().c.sign;
        self.infinite.next = self.operands.val().a.class == Class::Infinite
            || self.operands.val().b.class == Class::Infinite;
        self.terms.next.header.class = self.operands.val().c.class;
        self.terms.next.header.invalid = self.infinite.val()
            && (self.zero.val()
                || (self.operands.val().c.class == Class::Infinite && self.terms.val().subtract));
        if self.operands.val().a.class == Class::Nan || self.terms.val().header.invalid {
            self.terms.next.header.class = Class::Nan;
        } else if self.operands.val().c.class == Class::Infinite {
            self.terms.next.header.sign = self.operands.val().c.sign;
            self.terms.next.subtract = false;
        } else if self.operands.val().c.class == Class::Finite && self.infinite.val() {
            self.terms.next.header.class = Class::Infinite;
            self.terms.next.subtract = false;
        }
    }
}
