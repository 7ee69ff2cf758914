//! An adder on its own. The smaller term moves, so the sum needs no multiply-add's window.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::normaliser::{Header, Sum, normalise};
use super::number::{Float, PRECISION, unpack_number};
use super::rounder::{Rounded, UNROUNDED, pack, round};
use crate::arith::Class;
use crate::fma::Flags;

/// A significand between a carry and three more bits: guard, round and sticky.
const WIDE: usize = 1 + PRECISION + 3;
/// The bits of a shift that leaves nothing of it.
const SHIFT_BITS: usize = WIDE.ilog2() as usize + 1;
const MAGNITUDE: usize = Float::BITS - 1;

/// `a + b`, to nearest even, unless that is not a number. Combinational.
#[hdl_fn]
pub fn nearest_sum(a: Float, b: Float) -> Maybe<Float> {
    let swap = a.unpack::<Bits<MAGNITUDE>>() < b.unpack::<Bits<MAGNITUDE>>();
    let (larger, smaller) = if swap { (b, a) } else { (a, b) };
    let (larger, smaller) = (unpack_number(larger), unpack_number(smaller));

    let apart = larger.exponent - smaller.exponent;
    let distance: Bits<SHIFT_BITS> =
        if (apart >> SHIFT_BITS as u64).any() { Bits::mask() } else { apart.resize() };
    let moving = smaller.significand.resize::<WIDE>() << 3;
    let sticky = (moving & !(!bits::<WIDE>(1) << distance)).any();
    let moved = (moving >> distance).replace_bit(0, sticky);
    let fixed = larger.significand.resize::<WIDE>() << 3;
    let subtract = larger.sign != smaller.sign;
    let significand = if subtract { fixed - moved } else { fixed + moved };

    let sign = larger.sign && (!subtract || significand.any());
    let flags = Flags { sign, class: larger.class, invalid: false, rounding: Rounding::Nearest };
    // The carry's exponent is one more than the larger term's, and the floor is 1.
    let header = Header { headroom: larger.exponent.resize(), dropped: 0.into(), flags };
    let normal =
        normalise::<WIDE, UNROUNDED>(Sum { significand, header }, 1u64 << (SHIFT_BITS - 1), 1);
    let Rounded { significand, headroom, .. } = round(normal);
    let nan = larger.class == Class::Nan || (subtract && smaller.class == Class::Infinite);
    Maybe::new(!nan, pack(significand, headroom + 1, flags))
}
