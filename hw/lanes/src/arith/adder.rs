//! The additions of atomics. Both round to nearest even, and are combinational.

use tesla_hdl::prelude::*;

use super::{Class, Float, NAN, flush_if};
use crate::fma::{double, single};

/// The bit that makes a double's NaN quiet.
const QUIET: u64 = 1 << 51;
/// The NaN that no source gave.
const INVALID: u64 = 0xfff8 << 48;

/// `a + b` as floats. With `flush`, denormal sources and results are zeros of their sign.
#[hdl_fn]
pub fn float_add(a: Word, b: Word, flush: bool) -> Word {
    let (a, b) = (flush_if(flush, a), flush_if(flush, b));
    let sum = single::nearest_sum(a.cast::<Float>(), b.cast::<Float>());
    if sum.valid { flush_if(flush, sum.data.cast::<Word>()) } else { NAN.into() }
}

/// `a + b` as doubles. As in `dadd`, a NaN in `b` is passed on, or else one in `a`.
#[hdl_fn]
pub fn double_add(a: Bits<64>, b: Bits<64>) -> Bits<64> {
    let (first, second) = (a.cast::<double::Float>(), b.cast::<double::Float>());
    let sum = double::nearest_sum(first, second);
    if sum.valid {
        sum.data.cast::<Bits<64>>()
    } else if double::unpack_number(second).class == Class::Nan {
        b | QUIET
    } else if double::unpack_number(first).class == Class::Nan {
        a | QUIET
    } else {
        INVALID.into()
    }
}
