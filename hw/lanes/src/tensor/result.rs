//! The last two stages, which make a float or a half of a sum in fixed point.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::Format;
use super::terms::{Header, Infinities, POINT, REBIAS};
use crate::arith::{Float, NAN, negate_if, rounds_up};
use crate::fma::single::{self, Sum, normalise};

/// How far a sum's top bit is above the place that has the terms' largest exponent.
const CARRIES: u64 = 31 - POINT;
const FLOAT_INFINITY: u64 = 0x7f80_0000;
const HALF_INFINITY: u64 = 0x7c00;
const HALF_NAN: u64 = 0x7fff;

/// The exact sum of the aligned terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Total {
    /// In two's complement.
    pub sum: Word,
    /// The rest.
    pub header: Header,
}

/// A sum whose top bit is set, unless it is denormal or an integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Normal {
    significand: Word,
    /// How far the top bit's exponent is above that of the format's least normal number.
    headroom: Bits<8>,
    sign: bool,
    format: Format,
    infinities: Infinities,
}

/// Normalises a sum as far as its format allows. An integer has no headroom, and so stays as it is.
#[hdl_fn]
pub fn normalise_total(total: Total) -> Normal {
    let Header { format, exponent, infinities, .. } = total.header;
    let top = exponent.resize::<9>() + CARRIES;
    let headroom: Bits<9> = match format {
        Format::Halves => top - (REBIAS + 1),
        Format::Floats => top - 1,
        Format::Integers => 0.into(),
    };
    let sign = total.sum.get_bit(31) && format != Format::Integers;
    let header = single::Header { headroom, ..single::Header::default() };
    let Sum { significand, header } =
        normalise::<32, 32>(Sum { significand: negate_if(sign, total.sum), header }, 16, 1);
    Normal { significand, headroom: header.headroom.resize(), sign, format, infinities }
}

/// Rounds and packs.
#[hdl_fn]
pub fn finish(normal: Normal) -> Word {
    match normal.format {
        Format::Halves => nearest_half(normal).resize(),
        Format::Floats => truncated_float(normal),
        Format::Integers => normal.significand,
    }
}

/// A float cannot overflow: beside an addend that large, the products are cut to nothing.
#[hdl_fn]
fn truncated_float(normal: Normal) -> Word {
    let Normal { significand, headroom, sign, infinities, .. } = normal;
    let exponent: Bits<8> = if significand.get_bit(31) { headroom + 1 } else { 0.into() };
    match (infinities.positive, infinities.negative) {
        (true, true) => NAN.into(),
        (false, false) => {
            Float { fraction: significand.get_bits(8), exponent, sign }.cast::<Word>()
        }
        _ => bits::<32>(FLOAT_INFINITY).replace_bit(31, infinities.negative),
    }
}

/// The leading bit counts in the exponent, and so does the carry of rounding up. Every zero is +0.
#[hdl_fn]
fn nearest_half(normal: Normal) -> Bits<16> {
    let Normal { significand, headroom, sign, infinities, .. } = normal;
    let kept = significand.get_bits::<11>(21);
    let (guard, sticky) = (significand.get_bit(20), significand.resize::<20>().any());
    let up = rounds_up(Rounding::Nearest, sign, kept.get_bit(0), guard, sticky);
    let place: Bits<16> = if kept.get_bit(10) { headroom.resize::<16>() << 10 } else { 0.into() };
    let rounded = place + kept.resize::<16>() + up;
    let magnitude: Bits<16> = if rounded < HALF_INFINITY { rounded } else { HALF_INFINITY.into() };
    match (infinities.positive, infinities.negative) {
        (true, true) => HALF_NAN.into(),
        (false, false) => magnitude.replace_bit(15, sign && rounded.any()),
        _ => bits::<16>(HALF_INFINITY).replace_bit(15, infinities.negative),
    }
}
