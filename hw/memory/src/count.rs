//! The next value of a counter.

use tesla_hdl::prelude::*;

/// An up/down counter, which holds still if asked for both.
#[hdl_fn]
pub(crate) fn up_down<const N: usize>(count: Bits<N>, up: bool, down: bool) -> Bits<N> {
    match (up, down) {
        (true, false) => count + 1,
        (false, true) => count - 1,
        _ => count,
    }
}
