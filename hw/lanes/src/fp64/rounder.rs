//! The last stage.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::normaliser::{Header, Sum};
use super::number::{BIAS, Double};
use crate::arith::{Class, Float, invert_if, negate_if, rounds_up};

/// A significand, a guard bit and a sticky bit.
pub const UNROUNDED: usize = 55;
/// The bits of a double's significand that a float has no room for.
pub const FLOAT_DROPS: u64 = 52 - 23;

/// What a result is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Format {
    /// A double.
    #[default]
    Double,
    /// A double that is a whole number. Its floor is the exponent of 1.
    Whole,
    /// A float.
    Float,
    /// A signed word.
    Signed,
    /// An unsigned one.
    Unsigned,
}

/// What the last stage has to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Ending {
    /// What the result is.
    pub format: Format,
    /// The rounding.
    pub rounding: Rounding,
    /// How many of the significand's 53 bits are rounded away.
    pub dropped: Bits<6>,
}

/// Rounds a sum that is normal or on the floor, and packs it.
///
/// A NaN is made quiet, and keeps its sign and as much of its payload as fits. That of an invalid
/// operation is negative and has no payload. An integer saturates, and is `0x80000000` for NaN.
#[hdl_fn]
pub fn finish(sum: Sum<UNROUNDED>) -> Bits<64> {
    let Header { headroom, sign, class, invalid, ending } = sum.header;
    let rounded = round(sum);

    // The leading bit counts in the exponent, so a denormal gets 0, and a carry is right even if it
    // makes an infinity.
    let above = headroom.resize::<11>();
    let base = if ending.format == Format::Whole { above + BIAS - 1 } else { above };
    let leading = rounded.get_bits::<11>(52);
    let exponent: Bits<11> = if leading.any() { base + leading } else { 0.into() };

    /// An overflow gives infinity, not the largest number.
    let infinite = class == Class::Infinite || rounds_up(ending.rounding, sign, true, true, true);
    let payload: Bits<52> = if invalid { 0.into() } else { sum.significand.get_bits(2) };
    let quiet = payload.replace_bit(51, true);

    let double = if class == Class::Nan {
        Double { fraction: quiet, exponent: 0x7ff.into(), sign: sign || invalid }
    } else if class == Class::Infinite || headroom >= 0x7fe {
        let exponent = bits::<11>(0x7fe).replace_bit(0, infinite);
        Double { fraction: invert_if(!infinite, bits::<52>(0)), exponent, sign }
    } else {
        Double { fraction: rounded.resize(), exponent, sign }
    };
    let float = if class == Class::Nan {
        Float { fraction: quiet.get_bits(29), exponent: 0xff.into(), sign }
    } else if class == Class::Infinite || headroom >= 0xfe {
        let exponent = bits::<8>(0xfe).replace_bit(0, infinite);
        Float { fraction: invert_if(!infinite, bits::<23>(0)), exponent, sign }
    } else {
        Float { fraction: rounded.get_bits(29), exponent: exponent.resize(), sign }
    };
    match ending.format {
        Format::Double | Format::Whole => double.cast::<Bits<64>>(),
        Format::Float => float.cast::<Word>().resize(),
        _ => saturate(rounded, sum.header).resize(),
    }
}

/// The significand without its dropped bits, and above it the carry of rounding up.
#[hdl_fn]
fn round(sum: Sum<UNROUNDED>) -> Bits<54> {
    let Ending { rounding, dropped, .. } = sum.header.ending;
    /// Ones, but for as many low bits as are dropped.
    let kept = !bits::<UNROUNDED>(0) << dropped;
    let sticky = (sum.significand & !(kept << 1)).any();
    let low = sum.significand >> dropped;
    let up = rounds_up(rounding, sum.header.sign, low.get_bit(2), low.get_bit(1), sticky);
    let truncated = sum.significand.get_bits::<54>(2) & kept.resize::<54>();
    if up { (truncated | !kept.resize::<54>()) + 1 } else { truncated }
}

/// The word that is nearest to a rounded integer.
#[hdl_fn]
fn saturate(magnitude: Bits<54>, header: Header) -> Word {
    let greatest = bits::<32>(0x7fff_ffff).replace_bit(31, header.ending.format != Format::Signed);
    /// The magnitude at which this side of the range ends.
    let limit = invert_if(header.sign, greatest);
    if header.class == Class::Nan {
        0x8000_0000_u64.into()
    } else if magnitude > limit.resize::<54>() {
        limit
    } else {
        negate_if(header.sign, magnitude.resize::<32>())
    }
}
