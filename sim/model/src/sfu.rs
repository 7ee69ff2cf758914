//! Range reduction and the special functions, as [`tesla_isa::sfu`] specifies them.

use tesla_isa::sfu::{Coefficients, REDUCED_HUGE, REDUCED_NAN, TWO_OVER_PI, Table};

use super::float::{INFINITY, NAN, SIGN, nearest, result, value};

/// 1.0, as a reduced operand.
const ONE: u32 = 1 << 24;

pub fn reduce_for_ex2(a: u32) -> u32 {
    match value(a) {
        a if a.is_nan() => REDUCED_NAN,
        128.0.. => REDUCED_HUGE,
        a => (f64::from(a) * f64::from(ONE)).round_ties_even() as i32 as u32,
    }
}

pub fn reduce_for_sin(a: u32) -> u32 {
    const CUT: u64 = (1 << (f64::MANTISSA_DIGITS - 31)) - 1;
    if !value(a).is_finite() {
        return REDUCED_NAN;
    }
    let exact = f64::from(value(a)) * f64::from(value(TWO_OVER_PI));
    let quarter_turns = f64::from_bits(exact.to_bits() & !CUT);
    // From 2^33 up, 31 bits are whole turns.
    let fixed = if exact.abs() < power(33) { quarter_turns * f64::from(ONE) } else { 0.0 };
    fixed.round_ties_even() as i64 as u32 % (4 * ONE)
}

/// The table's function at `position`, with 30 bits after the point.
fn interpolate(table: Table, position: u32) -> i64 {
    let Coefficients { c0, c1, c2 } = table.entries()[position as usize >> 18];
    let x = i64::from(position % (1 << 18));
    let square = (x >> 2).pow(2) >> 16;
    // Division cuts toward zero, as a shift of the magnitude does.
    (i64::from(c0) << 4) + i64::from(c1) * x / (1 << 11) + i64::from(c2) * square / (1 << 10)
}

fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

fn scaled(fixed: i64, exponent: i32) -> u32 {
    nearest(fixed as f64 * power(exponent))
}

/// The unbiased exponent, and the fraction.
fn parts(a: u32) -> (i32, u32) {
    (((a & INFINITY) >> 23) as i32 - 127, a % (1 << 23))
}

pub fn rcp(a: u32) -> u32 {
    if !value(a).is_normal() {
        return result(value(a).recip());
    }
    let (exponent, fraction) = parts(a);
    scaled(interpolate(Table::Rcp, fraction << 2), -30 - exponent) | a & SIGN
}

pub fn rsqrt(a: u32) -> u32 {
    if !value(a).is_normal() || value(a) < 0.0 {
        return result(value(a).sqrt().recip());
    }
    let (exponent, fraction) = parts(a);
    let position = (exponent as u32 & 1) << 24 | fraction << 1;
    scaled(interpolate(Table::Rsqrt, position), -30 - (exponent >> 1))
}

pub fn lg2(a: u32) -> u32 {
    if !value(a).is_normal() || value(a) < 0.0 {
        return result(value(a).log2());
    }
    let (exponent, fraction) = parts(a);
    scaled((i64::from(exponent) << 25) + (interpolate(Table::Lg2, fraction << 1) >> 5), -25)
}

pub fn ex2(reduced: u32) -> u32 {
    match reduced {
        REDUCED_NAN => NAN,
        REDUCED_HUGE => INFINITY,
        _ => scaled(interpolate(Table::Ex2, reduced % ONE), -29 + (reduced as i32 >> 24)),
    }
}

/// The sine of an angle `quarter_turns` further on than `reduced`.
pub fn sin(reduced: u32, quarter_turns: u32) -> u32 {
    if reduced == REDUCED_NAN {
        return NAN;
    }
    let (quadrant, angle) = (reduced / ONE + quarter_turns, reduced % ONE);
    let position = if quadrant & 1 == 0 { angle } else { ONE - angle };
    scaled(interpolate(Table::Sin, position), -30) | if quadrant & 2 == 0 { 0 } else { SIGN }
}
