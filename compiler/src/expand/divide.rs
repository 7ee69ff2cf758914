//! Unsigned division, from the SFU's reciprocal.
//!
//! Each step estimates what is left of the quotient in floating point, to about 20 bits. Every
//! rounding errs toward a smaller quotient, so the remainder never goes negative. After the last
//! step the quotient is at most one short.

use tesla_isa::{Compare, Modifiers, Op, Rounding};

use crate::ir::{Long, Word};

const TWO_TO_32: f32 = (1_u64 << 32) as f32;

fn toward_zero<'a>(op: Op, a: Word<'a>, b: Word) -> Word<'a> {
    a.binary(op, Modifiers { rounding: Rounding::Zero, ..Modifiers::default() }, b)
}

/// A float below `1 / divisor`. The SFU is within one unit of the last place.
fn low_reciprocal(divisor: Word) -> Word {
    divisor.through(Op::Rcp) - 2
}

/// The quotient and the remainder.
pub fn words<'a>(dividend: Word<'a>, divisor: Word<'a>) -> [Word<'a>; 2] {
    let reciprocal = low_reciprocal(divisor.to_float(false, Rounding::Up));
    let (mut quotient, mut remainder) = (dividend.builder.word(0), dividend);
    for _ in 0..2 {
        let estimate = toward_zero(Op::Fmul, remainder.to_float(false, Rounding::Zero), reciprocal);
        let step = estimate.to_integer(false, Rounding::Zero);
        (quotient, remainder) = (quotient + step, remainder - step * divisor);
    }
    let done = remainder.below(divisor);
    [done.select(quotient, quotient + 1), done.select(remainder, remainder - divisor)]
}

/// The quotient and the remainder.
pub fn longs<'a>(dividend: Long<'a>, divisor: Long<'a>) -> [Long<'a>; 2] {
    let b = dividend.low.builder;
    let float = |it: Long<'a>, rounding| {
        let high = it.high.to_float(false, rounding).times(TWO_TO_32.to_bits());
        toward_zero(Op::Fadd, high, it.low.to_float(false, rounding))
    };
    let reciprocal = low_reciprocal(float(divisor, Rounding::Up) + 1);
    let (mut quotient, mut remainder) = (b.long(0), dividend);
    for round in 0..4 {
        let estimate = toward_zero(Op::Fmul, float(remainder, Rounding::Zero), reciprocal);
        let step = match round {
            0 | 1 => truncate_to_long(estimate),
            _ => estimate.to_integer(false, Rounding::Zero).widen(false),
        };
        (quotient, remainder) = (quotient + step, remainder - step * divisor);
    }
    let done = remainder.compare(Compare::Less, false, divisor);
    [quotient + done.select(0, 1).widen(false), done.select_long(remainder, remainder - divisor)]
}

/// The whole part of a float from 0 up to, but without, 2^64.
pub fn truncate_to_long(float: Word) -> Long {
    let high = float.times(TWO_TO_32.recip().to_bits()).to_integer(false, Rounding::Zero);
    let upper = high.to_float(false, Rounding::Zero);
    let rest = upper.ternary(Op::Fmad, Modifiers::default(), (-TWO_TO_32).to_bits(), float);
    Long { low: rest.to_integer(false, Rounding::Zero), high }
}
