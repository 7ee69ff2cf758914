//! From a coordinate to the two texels around it.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{Float, invert_if};

use super::records::{Addressing, TexelPair};

/// How to read a coordinate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct AxisMode {
    /// The last texel.
    pub last: Bits<16>,
    /// What lies beyond the ends.
    pub addressing: Addressing,
    /// The coordinate runs from 0 to 1.
    pub normalised: bool,
    /// Two texels are blended.
    pub linear: bool,
}

/// A coordinate between the two stages of an axis. The first makes a fixed-point number of the float
/// and folds it into one period, and the second scales it and deals with the ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Folded {
    value: Bits<27>,
    mode: AxisMode,
}

/// A float in fixed point. A normalised coordinate keeps 25 bits after the point, and a plain one 9.
#[hdl_fn]
pub fn fold_coordinate(coordinate: Word, mode: AxisMode) -> Folded {
    let Float { fraction, exponent, sign } = coordinate.cast::<Float>();
    /// The exponent from which the fixed-point number has only zeros.
    let top: Bits<8> = if mode.normalised { 151.into() } else { 167.into() };
    let significand = (fraction.resize::<50>() << 26).replace_bit(49, true);
    // floor(-m) is the inverse of floor(m - epsilon).
    let significand = if sign { significand - 1 } else { significand };
    let shifted = if exponent < top { significand >> (top - exponent) } else { significand };
    let fixed = shifted.resize::<26>().resize::<27>();
    let value: Bits<27> = match mode.addressing {
        _ if !exponent.any() || (exponent.all() && fraction.any()) => 0.into(),
        Addressing::Wrap if mode.normalised => invert_if(sign, fixed) & 0x1ff_ffff,
        // The sign would invert all bits, which a reflection does not notice.
        Addressing::Mirror if mode.normalised => invert_if(fixed.get_bit(25), fixed) & 0x1ff_ffff,
        _ if exponent >= top - 23 => invert_if(sign, bits::<27>(0x3ff_ffff)),
        _ => invert_if(sign, fixed),
    };
    Folded { value, mode }
}

/// Scales a folded coordinate to texels, and finds the two around it.
#[hdl_fn]
pub fn locate(folded: Folded) -> TexelPair<Bits<16>> {
    let Folded { value, mode } = folded;
    let scale: Bits<17> =
        if mode.normalised { mode.last.resize::<17>() + 1 } else { 0x1_0000.into() };
    /// In 512ths of a texel, with a sign.
    let mut position = value.resize::<26>().times::<42>(scale).get_bits::<28>(16);
    // The sign bit is worth -2 or -2^17.
    if value.get_bit(26) {
        position = position - (scale.resize::<28>() << 10);
    }
    if mode.linear {
        position = position - 255;
    }
    let weight: Bits<8> = if mode.linear { position.get_bits(1) } else { 0.into() };
    let index = position.get_bits::<19>(9);
    TexelPair {
        near: confine(index, mode),
        far: confine(index + 1, mode).when(weight.any()),
        weight,
    }
}

/// Brings a signed index that is past an end back inside. It is not valid in the border.
#[hdl_fn]
fn confine(index: Bits<19>, mode: AxisMode) -> Maybe<Bits<16>> {
    if index > mode.last.resize::<19>() {
        let wraps = mode.normalised && mode.addressing == Addressing::Wrap;
        let end: Bits<16> = if index.get_bit(18) ^ wraps { 0.into() } else { mode.last };
        Maybe::new(mode.addressing != Addressing::Border, end)
    } else {
        Maybe::new(true, index.resize::<16>())
    }
}
