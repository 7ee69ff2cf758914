//! Signs of integers.

use tesla_hdl::prelude::*;

/// The one's complement, if `condition` holds.
#[hdl_fn]
pub fn invert_if<const N: usize>(condition: bool, value: Bits<N>) -> Bits<N> {
    if condition { !value } else { value }
}

/// The two's complement, if `condition` holds.
#[hdl_fn]
pub fn negate_if(condition: bool, value: Word) -> Word {
    if condition { !value + 1 } else { value }
}

/// A narrow integer as a word.
#[hdl_fn]
pub fn extend<const N: usize>(value: Bits<N>, signed: bool) -> Word {
    if signed { sign_extend(value) } else { value.resize() }
}
