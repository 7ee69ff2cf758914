//! The second stage.

use tesla_hdl::prelude::*;

use super::adder::{ADDEND_LEAD, WINDOW};
use super::decoder::Operands;
use super::normaliser::Header;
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

/// Multiplies the significands, places the window, and settles infinities and NaN.
#[hdl_fn]
pub fn multiply(operands: Operands) -> Terms {
    let Operands { a, b, c, floor, ending } = operands;
    let zero = !a.significand.any() || !b.significand.any();
    let exponents = a.exponent.resize::<12>() + b.exponent.resize::<12>();
    let addend_exponent = c.exponent.resize::<12>();
    /// The window follows the product, unless the addend would then stick out of its top.
    let follows = !zero && exponents > addend_exponent + PRODUCT_TO_TOP;
    /// The exponent of the window's top bit.
    let top = if follows { exponents - PRODUCT_TO_TOP } else { addend_exponent };
    let distance = top - addend_exponent;

    let sign = a.sign ^ b.sign;
    let opposite = sign != c.sign;
    let infinite = a.class == Class::Infinite || b.class == Class::Infinite;
    let invalid = infinite && (zero || (c.class == Class::Infinite && opposite));
    let (class, sign, subtract) = match c.class {
        _ if a.class == Class::Nan || invalid => (Class::Nan, sign, opposite),
        Class::Infinite => (Class::Infinite, c.sign, false),
        Class::Finite if infinite => (Class::Infinite, sign, false),
        _ => (c.class, sign, opposite),
    };
    Terms {
        low: a.significand.times(b.significand.resize::<SPLIT>()),
        high: a.significand.times(b.significand.get_bits::<26>(SPLIT)),
        addend: c.significand,
        distance: if distance > ALL_OUT { ALL_OUT.into() } else { distance.resize() },
        subtract,
        header: Header { headroom: top - floor.resize::<12>(), sign, class, invalid, ending },
    }
}
