//! Doubles as registers hold them, and as the datapath does, and their comparator.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Outcomes;

use crate::arith::{Class, Float, unpack_float};

/// The exponent of 1.
pub const BIAS: u64 = 1023;
/// The exponent at which the significand, read as an integer, is the number itself.
pub const INTEGER: u64 = BIAS + 52;
/// What turns a float's exponent into a double's.
pub const FLOAT_TO_DOUBLE: u64 = BIAS - 127;

/// An IEEE 754 double-precision number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Double {
    /// The significand's bits after the point.
    pub fraction: Bits<52>,
    /// The exponent plus 1023. All zeros and all ones are special.
    pub exponent: Bits<11>,
    /// The number is negative.
    pub sign: bool,
}

/// `significand * 2^(exponent - INTEGER)`. Nothing needs the significand's top bit to be set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Number {
    /// The fraction, under its leading bit.
    pub significand: Bits<53>,
    /// Never 0: denormals and zeros have the exponent of the least normal number.
    pub exponent: Bits<11>,
    /// The number is negative.
    pub sign: bool,
    /// Finite or not.
    pub class: Class,
}

/// Takes a double apart, and makes `|x|`, `-x` or `-|x|` of it unless it is a NaN.
#[hdl_fn]
pub fn unpack_double(word: Bits<64>, absolute: bool, negate: bool) -> Number {
    let Double { fraction, exponent, sign } = word.cast::<Double>();
    let special = if fraction.any() { Class::Nan } else { Class::Infinite };
    let class = if exponent.all() { special } else { Class::Finite };
    Number {
        significand: fraction.resize::<53>().replace_bit(52, exponent.any()),
        exponent: exponent.replace_bit(0, exponent.get_bit(0) || !exponent.any()),
        sign: if class == Class::Nan { sign } else { (sign && !absolute) ^ negate },
        class,
    }
}

/// Takes a float apart, which may be denormal.
#[hdl_fn]
pub fn widen(word: Word) -> Number {
    let Float { fraction, exponent, sign } = word.cast::<Float>();
    Number {
        significand: (fraction.resize::<53>() << 29).replace_bit(52, exponent.any()),
        exponent: exponent.resize::<11>() + FLOAT_TO_DOUBLE + !exponent.any(),
        sign,
        class: unpack_float(word).class,
    }
}

/// Whether `a` stands to `b` in a `wanted` way, and the smaller or the `larger` of them.
///
/// The two zeros are equal. In the pick, a number wins over NaN, `b` over `a` if both are NaN, and
/// -0 is below +0.
#[hdl_fn]
pub fn compare(a: Number, b: Number, wanted: Outcomes, larger: bool) -> (bool, Number) {
    // The magnitudes, ordered as integers.
    let left: Bits<64> = concat(a.exponent, a.significand);
    let right: Bits<64> = concat(b.exponent, b.significand);
    /// `a` comes first, unless the two are equal.
    let before = a.sign ^ (a.sign == b.sign && left < right);
    let holds = if a.class == Class::Nan || b.class == Class::Nan {
        wanted.unordered
    } else if left == right && (a.sign == b.sign || !a.significand.any()) {
        wanted.equal
    } else if before {
        wanted.less
    } else {
        wanted.greater
    };
    let picks_a = a.class != Class::Nan && (b.class == Class::Nan || before != larger);
    (holds, if picks_a { a } else { b })
}
