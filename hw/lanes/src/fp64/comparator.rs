//! The comparator of doubles.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Outcomes;

use super::number::Number;
use crate::arith::Class;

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
