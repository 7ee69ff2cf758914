//! Correctly rounded division and square root of doubles, denormals included.
//!
//! Newton's method takes the SFU's estimate to one of the two doubles around the true result. The
//! remainder of such a double is exact, so it settles the rounding. Each routine is a function of
//! its own, which returns early from the rare cases.

use tesla_isa::{Compare, Op, Rounding};

use super::float::rounds_away;
use crate::ir::{Double, Flag, Kind, Long, Operand, SIGN, Word};

const POINT: u32 = Double::POINT;
const INFINITY: u32 = Double::INFINITY;
const HIDDEN_BIT: u32 = 1 << POINT;
const BIAS: u32 = 1023;
const ONE: u32 = BIAS << POINT;
/// A single's fraction has this many bits more than a double's high word.
const EXTRA_BITS: u32 = 3;

/// Returns what `result` appends, where `condition` holds.
fn return_if<'a>(condition: Flag<'a>, result: impl FnOnce() -> Long<'a>) {
    let b = condition.builder;
    let onward = b.block();
    b.branch(!condition, onward);
    let Long { low, high } = result();
    b.stop(Kind::Return, &[low.into(), high.into()]);
    b.enter(onward);
}

/// Neither zero, nor infinite, nor NaN.
fn is_ordinary(x: Double) -> Flag {
    (x.summary() - 1).below(INFINITY - 1)
}

/// The significand of an ordinary number, in [1, 2), and its biased exponent.
fn split(x: Double) -> (Double, Word) {
    const LIFT: u32 = 64;
    let b = x.builder();
    let (parts, done) = (b.values(3), b.block());
    let keep = |x: Double, lift: u32| {
        b.assign(parts[0], x.0.low);
        b.assign(parts[1], x.0.high);
        b.assign(parts[2], lift);
    };
    keep(x, 0);
    b.branch(!(x.0.high & INFINITY).equals(0), done);
    keep(x.times(b.double(2_f64.powi(LIFT as i32))), LIFT);
    b.enter(done);
    let [low, high, lift] = [0, 1, 2].map(|index| b.word(parts[index]));
    let significand = Long { low, high: (high & (HIDDEN_BIT - 1)) | ONE };
    (Double(significand), ((high & INFINITY) >> POINT) - lift)
}

/// The SFU's `op` of a number from 1 to 4, to 19 bits. Only high words take part.
fn estimate(op: Op, x: Double) -> Double {
    const REBIAS: u32 = ONE - (127 << POINT);
    let single = ((x.0.high - REBIAS) << EXTRA_BITS).through(op);
    Double(Long { low: x.builder().word(0), high: (single >> EXTRA_BITS) + REBIAS })
}

fn plus_one_if<'a>(bits: Long<'a>, condition: Flag<'a>) -> Long<'a> {
    bits.add_carrying(condition.builder.long(0), false, condition).0
}

pub fn divide<'a>(a: Double<'a>, b: Double<'a>, rounding: Rounding) -> Long<'a> {
    let builder = a.builder();
    return_if(!(is_ordinary(a) & is_ordinary(b)), || {
        // Zero and infinity are each other's reciprocals. Of another number only the sign matters.
        let high = is_ordinary(b).select((b.0.high & SIGN) | ONE, b.0.high ^ INFINITY);
        // The dividend comes second, so that its NaN wins.
        b.with_high(b.is_nan().select(b.0.high, high)).times(a).0
    });
    let sign = (a.0.high ^ b.0.high) & SIGN;
    let ((dividend, above), (divisor, below)) = (split(a), split(b));
    let scale = above - below;

    let rough = estimate(Op::Rcp, divisor);
    let error = divisor.negated().multiply_add(rough, builder.double(1.0));
    let reciprocal = error.multiply_add(rough, rough);
    let remainder = |quotient| divisor.negated().multiply_add(quotient, dividend);
    let guess = dividend.times(reciprocal);
    let near = remainder(guess).multiply_add(reciprocal, guess);

    let rest = remainder(near).0;
    let too_high = rest.high.sign_mask();
    let truncated = near.0 + Long { low: too_high, high: too_high };
    let inexact = !rest.high.equals(0);
    let up = if rounding == Rounding::Nearest {
        // The two neighbours' remainders have opposite signs, and a quotient is never halfway.
        let other = near.0 + Long { low: too_high | 1, high: too_high };
        let sum = Double(rest).apply(Op::Dadd, rounding, &[remainder(Double(other))]);
        !sum.0.high.is_negative()
    } else {
        inexact & rounds_away(rounding, sign)
    };

    let exponent = (truncated.high >> POINT) + scale;
    return_if(!(exponent - 1).below(2046), || {
        let outside = exponent.compare(Compare::Greater, true, 0);
        let tiny = denormal(truncated, inexact, exponent, sign, rounding);
        let Long { low, high } = outside.select_long(overflow(sign, rounding), tiny);
        Long { low, high: high | sign }
    });
    let Long { low, high } = plus_one_if(truncated, up);
    Long { low, high: (high + (scale << POINT)) | sign }
}

/// The magnitude of a result that is too large.
fn overflow(sign: Word, rounding: Rounding) -> Long {
    let b = sign.builder;
    let away = match rounding {
        Rounding::Nearest => b.flag(Operand::TRUE),
        _ => rounds_away(rounding, sign),
    };
    away.select_long(b.double(f64::INFINITY).0, b.double(f64::MAX).0)
}

/// The magnitude of a result with the fraction of `truncated`, whose biased exponent is below 1.
fn denormal<'a>(
    truncated: Long<'a>,
    inexact: Flag<'a>,
    exponent: Word<'a>,
    sign: Word<'a>,
    rounding: Rounding,
) -> Long<'a> {
    let significand = Long { high: (truncated.high & (HIDDEN_BIT - 1)) | HIDDEN_BIT, ..truncated };
    let dropped = (-exponent + 1).min(false, 63);
    let (kept, lost) = (significand.shift_right(false, dropped), significand << (-dropped + 64));
    let lost = lost.high | inexact.select(1, lost.low.min(false, 1));
    let up = match rounding {
        Rounding::Nearest => !(lost | (kept.low & 1)).below(SIGN + 1),
        _ => rounds_away(rounding, sign) & !lost.equals(0),
    };
    plus_one_if(kept, up)
}

pub fn square_root<'a>(x: Double<'a>, rounding: Rounding) -> Long<'a> {
    let b = x.builder();
    let is_negative = x.0.high.is_negative();
    return_if(!is_ordinary(x) | is_negative, || {
        // The product makes a NaN quiet.
        let invalid = is_negative & (x.summary() - 1).below(INFINITY);
        invalid.select_long(b.long(Double::INVALID), x.times(b.double(1.0)).0)
    });
    let (significand, exponent) = split(x);
    let power = exponent - BIAS;
    let square = significand.with_high(significand.0.high + ((power & 1) << POINT));

    // `root` and `slope`, which is half its reciprocal, are refined together.
    let rough = estimate(Op::Rsqrt, square);
    let (root, slope) = (square.times(rough), rough.with_high(rough.0.high - HIDDEN_BIT));
    let error = root.negated().multiply_add(slope, b.double(0.5));
    let (root, slope) = (error.multiply_add(root, root), error.multiply_add(slope, slope));
    let remainder = |a: Double<'a>, b| a.negated().multiply_add(b, square);
    let near = remainder(root, root).multiply_add(slope, root);

    let rest = remainder(near, near).0.high;
    let truncated = near.0 + Long { low: rest.sign_mask(), high: rest.sign_mask() };
    let up = match rounding {
        // No double lies between the neighbours' product and the square of their midpoint.
        Rounding::Nearest => {
            let beyond = remainder(Double(truncated), Double(truncated + b.long(1)));
            beyond.0.high.compare(Compare::Greater, true, 0)
        }
        Rounding::Up => !rest.equals(0),
        Rounding::Zero | Rounding::Down => b.flag(Operand::FALSE),
    };
    let Long { low, high } = plus_one_if(truncated, up);
    Long { low, high: high + (power.shift_right(true, 1) << POINT) }
}
