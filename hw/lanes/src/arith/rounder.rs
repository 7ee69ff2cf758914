//! Rounding.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::{Class, Float, NAN, ONE, Raw};

const INFINITY: u64 = 0x7f80_0000;

/// Whether a magnitude that loses its low bits goes up by one. `odd` is the lowest bit kept,
/// `guard` the highest bit lost, worth a half, and `sticky` any bit below that.
#[hdl_fn]
pub fn rounds_up(rounding: Rounding, sign: bool, odd: bool, guard: bool, sticky: bool) -> bool {
    match rounding {
        Rounding::Nearest => guard && (sticky || odd),
        Rounding::Zero => false,
        Rounding::Down => (guard || sticky) && sign,
        Rounding::Up => (guard || sticky) && !sign,
    }
}

/// The 23 bits of a float's fraction, and whether rounding adds one to them.
#[hdl_fn]
fn cut(normal: Raw, rounding: Rounding) -> (Bits<23>, bool) {
    let all = normal.significand;
    let sticky = all.resize::<7>().any();
    (all.get_bits(8), rounds_up(rounding, normal.sign, all.get_bit(8), all.get_bit(7), sticky))
}

/// Whether [`round()`] gives a zero, before any clamping.
#[hdl_fn]
pub fn rounds_to_zero(normal: Raw, rounding: Rounding) -> bool {
    let (fraction, up) = cut(normal, rounding);
    let tiny = normal.exponent < 0x100 || (normal.exponent == 0x100 && !(fraction.all() && up));
    normal.class == Class::Finite && (normal.is_zero() || tiny)
}

/// Rounds a number that is normal or zero to 24 bits, and packs it as a float.
///
/// What is below `2^-126` after rounding becomes a zero of its sign. An overflow gives infinity,
/// or the largest float when rounding toward zero. `saturate` clamps the float to [0, 1], where
/// NaN and -0 give +0.
#[hdl_fn]
pub fn round(normal: Raw, rounding: Rounding, saturate: bool) -> Word {
    let Raw { exponent, sign, class, .. } = normal;
    let (fraction, up) = cut(normal, rounding);
    let magnitude: Word = if rounds_to_zero(normal, rounding) {
        0.into()
    } else if saturate && (class == Class::Infinite || exponent >= Raw::BIAS) {
        ONE.into()
    } else if class == Class::Infinite {
        INFINITY.into()
    } else if exponent >= 0x1ff {
        if rounding == Rounding::Zero { (INFINITY - 1).into() } else { INFINITY.into() }
    } else {
        // Floats are ordered as their bits, so a carry out of the fraction is right in the
        // exponent, even if it makes an infinity. The range is checked beside the addition.
        Float { fraction, exponent: exponent.resize(), sign: false }.cast::<Word>() + up
    };
    if saturate && (sign || class == Class::Nan) {
        0.into()
    } else if class == Class::Nan {
        NAN.into()
    } else {
        magnitude.replace_bit(31, sign)
    }
}
