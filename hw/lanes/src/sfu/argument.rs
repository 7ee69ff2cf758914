//! The interpolator's first stage.

use tesla_hdl::prelude::*;
use tesla_isa::sfu::{REDUCED_HUGE, REDUCED_NAN, Table};
use tesla_vocabulary::Op;

use super::parabola::{ADDRESS_BITS, OFFSET_BITS, base};
use crate::arith::{Class, Raw, unpack_float};

/// The exponent that leaves the table's value as it is.
const UNSCALED: u64 = Raw::BIAS + 1;
/// An exponent that makes any value underflow.
const VANISHING: u64 = Raw::BIAS - 255;

/// A special function of one source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Call {
    /// The function.
    pub op: Op,
    /// A float, or what a range reduction made of one.
    pub a: Word,
}

/// All of a result but its significand, which the table gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Frame {
    /// The result's raw exponent, for a significand whose bit 30 is worth 1.
    pub exponent: Bits<10>,
    /// The result is negative.
    pub sign: bool,
    /// Finite or not.
    pub class: Class,
    /// The result is a logarithm, and `exponent` is its signed integer part instead.
    pub logarithm: bool,
}

/// The index into a function's table, above the offset into the entry's interval.
type Position = Bits<25>;

/// Splits an argument into the part that needs the table and the part that does not, and finds the
/// special cases. Gives the table's entry, the offset into its interval, and the rest of the result.
#[hdl_fn]
pub fn split(call: Call) -> (Bits<ADDRESS_BITS>, Bits<OFFSET_BITS>, Frame) {
    let takes_float = matches!(call.op, Op::Rcp | Op::Rsqrt | Op::Lg2);
    let (position, frame) = if takes_float { split_float(call) } else { split_reduced(call) };
    let table = match call.op {
        Op::Rcp => base(Table::Rcp),
        Op::Rsqrt => base(Table::Rsqrt),
        Op::Lg2 => base(Table::Lg2),
        Op::Ex2 => base(Table::Ex2),
        _ => base(Table::Sin),
    };
    (table | position.get_bits::<ADDRESS_BITS>(OFFSET_BITS), position.resize(), frame)
}

/// The reciprocal, the reciprocal square root and the logarithm take a float.
#[hdl_fn]
fn split_float(call: Call) -> (Position, Frame) {
    let Call { op, a } = call;
    let float = unpack_float(a);
    /// In two's complement.
    let power = float.exponent - Raw::BIAS;
    let half_power = (power >> 1).replace_bit(9, power.get_bit(9));
    let fraction: Position = a.resize::<23>().resize::<25>() << 1;
    let (unscaled, odd) = (bits::<10>(UNSCALED), power.get_bit(0));
    let (position, exponent, sign) = match op {
        Op::Rcp => (fraction << 1, unscaled - power, float.sign),
        // An odd power of two leaves a factor of 2 for the table's second half.
        Op::Rsqrt => (fraction.replace_bit(24, odd), unscaled - half_power, float.sign),
        _ => (fraction, power, power.get_bit(9)),
    };
    let mut frame = Frame { exponent, sign, class: Class::Finite, logarithm: op == Op::Lg2 };
    if float.is_zero() {
        frame.class = Class::Infinite;
    } else if float.class == Class::Nan || (float.sign && op != Op::Rcp) {
        frame.class = Class::Nan;
    } else if float.class == Class::Infinite {
        frame.exponent = VANISHING.into();
        frame.class = if op == Op::Lg2 { Class::Infinite } else { Class::Finite };
    }
    (position, frame)
}

/// The exponential, the sine and the cosine take what a range reduction made of a float.
#[hdl_fn]
fn split_reduced(call: Call) -> (Position, Frame) {
    let Call { op, a } = call;
    let mut position: Position = a.resize::<24>().resize();
    let mut frame = Frame { exponent: UNSCALED.into(), ..Frame::default() };
    if op == Op::Ex2 {
        let power: Bits<10> = sign_extend(a.get_bits::<8>(24));
        // The table holds half the power.
        frame.exponent = power + (UNSCALED + 1);
        frame.class = if a == REDUCED_HUGE as u64 { Class::Infinite } else { Class::Finite };
    } else {
        // The table holds one quadrant. The next mirrors it, and two more negate those.
        let quadrant = a.get_bits::<2>(24) + (op == Op::Cos);
        if quadrant.get_bit(0) {
            position = bits::<25>(0x100_0000) - position;
        }
        frame.sign = quadrant.get_bit(1);
    }
    if a == REDUCED_NAN as u64 {
        frame.class = Class::Nan;
    }
    (position, frame)
}
