//! Half-precision arithmetic. A double holds any half, and any product of two, exactly.

use tesla_isa::{Instruction, Op, Rounding};

use super::float::{power_of_two, sum_to_odd};
use super::lanes::inlined;

const SIGN: u16 = 0x8000;
const INFINITY: u16 = 0x7c00;
const NAN: u16 = 0x7fff;
/// The significand's bits after the point.
const FRACTION: i32 = 10;
/// The exponent of the least normal half, which the denormals share.
const LEAST: i32 = -14;

/// A half's value.
#[inline(always)]
pub fn widen(bits: u16) -> f64 {
    let magnitude = match bits & !SIGN {
        INFINITY => f64::INFINITY,
        bits if bits > INFINITY => f64::NAN,
        bits => {
            // The exponent field counts one for the leading bit.
            let doublings = (i32::from(bits >> FRACTION) - 1).max(0);
            let significand = i32::from(bits) - (doublings << FRACTION);
            f64::from(significand) * power_of_two(LEAST + doublings - FRACTION)
        }
    };
    if bits & SIGN == 0 { magnitude } else { -magnitude }
}

/// A double, rounded to a half.
#[inline(always)]
pub fn narrow(exact: f64, rounding: Rounding) -> u16 {
    if exact.is_nan() {
        return NAN;
    }
    let (sign, magnitude) = (if exact.is_sign_negative() { SIGN } else { 0 }, exact.abs());
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).clamp(LEAST, 16);
    let steps = magnitude * power_of_two(FRACTION - exponent);
    let away = rounding == if sign == 0 { Rounding::Up } else { Rounding::Down };
    let (significand, most) = match rounding {
        Rounding::Nearest => (steps.round_ties_even(), INFINITY),
        _ if away || exact.is_infinite() => (steps.ceil(), INFINITY),
        _ => (steps.floor(), INFINITY - 1),
    };
    let bits = (f64::from((exponent - LEAST) << FRACTION) + significand).min(most.into());
    // The sum's low bits are that whole number. Unlike a cast, this vectorises.
    sign | (bits + power_of_two(52)).to_bits() as u16
}

/// What `hadd2`, `hmul2` or `hfma2` makes of one thread's sources.
#[inline(always)]
pub fn pair(it: &Instruction, sources: [u32; 3]) -> u32 {
    let m = &it.modifiers;
    let half = inlined!(|shift: u32| {
        let source = inlined!(|index: usize, absolute: bool, negate: bool| {
            let value = widen((sources[index] >> shift) as u16);
            let value = if absolute { value.abs() } else { value };
            if negate { -value } else { value }
        });
        let (a, b) = (source(0, m.absolute_a, m.negate_a), source(1, m.absolute_b, m.negate_b));
        let result = match it.op {
            Op::Hadd2 => a + b,
            Op::Hmul2 => a * b,
            _ => sum_to_odd(a * b, source(2, false, m.negate_c)),
        };
        let clamped = if result > 0.0 { result.min(1.0) } else { 0.0 };
        u32::from(narrow(if m.saturate { clamped } else { result }, Rounding::Nearest)) << shift
    });
    half(0) | half(16)
}
