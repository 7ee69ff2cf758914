//! Floats as the core compares them.

use tesla_hdl::prelude::*;
use tesla_isa::ray::MARGIN;
use tesla_lanes::arith::{Float, SIGN};

/// A float's place among all floats: ranks compare as unsigned integers.
pub type Rank = Word;

/// The rank of infinity.
pub const FARTHEST: u64 = 0xff80_0000;

/// The rank of a float that is not NaN. Both zeros, and the denormals, have the same.
#[hdl_fn]
pub fn rank(float: Word) -> Rank {
    if is_zero(float) {
        SIGN.into()
    } else if float.get_bit(31) {
        !float
    } else {
        float | SIGN
    }
}

/// Whether a ray that enters a box at `entry` does so before its `end`, or nearly.
#[hdl_fn]
pub fn reaches(entry: Rank, end: Rank) -> bool {
    entry <= end + MARGIN as u64
}

#[hdl_fn]
pub fn is_zero(float: Word) -> bool {
    !float.cast::<Float>().exponent.any()
}

#[hdl_fn]
pub fn is_finite(float: Word) -> bool {
    !float.cast::<Float>().exponent.all()
}

#[hdl_fn]
pub fn is_nan(float: Word) -> bool {
    !is_finite(float) && float.cast::<Float>().fraction.any()
}
