//! Floats in the core domain, and the ways between them and integers.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{Class, Raw, unpack_float};
use tesla_lanes::pipelined;

use super::integer::negated;

pub use pipelined::{FLOAT_LATENCY as LATENCY, RECIPROCAL_LATENCY, nearest, nearest_reciprocal};

pub type FloatAdder = pipelined::FloatAdder<Core>;
pub type FloatMultiplier = pipelined::FloatMultiplier<Core>;
pub type Reciprocal = pipelined::Reciprocal<Core>;

/// A float's size times `2^point`, rounded with halves up, and at most `2^top`.
#[hdl_fn]
pub fn fixed_size(float: Word, point: u64, top: u64) -> Bits<33> {
    let exponent = float.get_bits::<8>(23);
    let significand = (float.resize::<33>() << 9).replace_bit(32, true);
    let halves = significand >> (bits::<8>(158 - point) - exponent);
    if exponent >= 127 + top - point { bits(1 << top) } else { (halves >> 1) + halves.get_bit(0) }
}

/// The same with the float's sign.
#[hdl_fn]
pub fn fixed_signed<const N: usize>(float: Word, point: u64, top: u64) -> Bits<N> {
    negated(float.get_bit(31), fixed_size(float, point, top).resize::<N>())
}

/// The same, but 0 if the float is negative.
#[hdl_fn]
pub fn fixed_unsigned<const N: usize>(float: Word, point: u64, top: u64) -> Bits<N> {
    if float.get_bit(31) { 0.into() } else { fixed_size(float, point, top).resize() }
}

/// Three integers with a sign, which count `2^(exponent - 157)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Aligned {
    pub values: Array<Word, 3>,
    pub exponent: Bits<8>,
}

/// Gives three floats the greatest of their exponents.
#[hdl_fn]
pub fn align(floats: Array<Word, 3>) -> Aligned {
    let fields = floats.map(|it| it.get_bits::<8>(23));
    let of_two = if fields[0] > fields[1] { fields[0] } else { fields[1] };
    let exponent = if fields[2] > of_two { fields[2] } else { of_two };
    let values = Array::from_fn(|i| {
        let Raw { significand, sign, .. } = unpack_float(floats[i]);
        negated(sign, (significand >> 1) >> (exponent - fields[i]))
    });
    Aligned { values, exponent }
}

/// The leading 32 bits of an unsigned integer of 32 to 128, as a number that is normal or zero.
#[hdl_fn]
pub fn leading<const N: usize>(integer: Bits<N>) -> Raw {
    let steps = N.next_power_of_two().ilog2() as usize;
    let (mut shifted, mut zeros) = (integer, bits::<10>(0));
    for step in 0..steps {
        let digit = steps - 1 - step;
        let shifts = !(shifted >> (N - (1 << digit)) as u64).any();
        zeros.set_bit(digit, shifts);
        if shifts {
            shifted = shifted << (1u64 << digit);
        }
    }
    let exponent = bits::<10>(Raw::BIAS + N as u64 - 1) - zeros;
    Raw { significand: shifted.get_bits(N - 32), exponent, sign: false, class: Class::Finite }
}
