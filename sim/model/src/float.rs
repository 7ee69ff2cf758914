//! Tesla's single-precision arithmetic, on bit patterns.
//!
//! A double holds the product of two floats exactly, and is wide enough that rounding a sum twice
//! does no harm. The functions on the common paths have no branches, so loops over lanes vectorise.

use tesla_isa::Rounding;

pub const SIGN: u32 = 1 << 31;
pub const INFINITY: u32 = 0x7f80_0000;
pub const NAN: u32 = 0x7fff_ffff;

/// The bits of a double's fraction that a float lacks.
const EXTRA: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;

/// An operand's value: a denormal is a zero of its sign.
#[inline(always)]
pub fn value(bits: u32) -> f32 {
    f32::from_bits(if bits & INFINITY == 0 { bits & SIGN } else { bits })
}

#[inline(always)]
fn wide(bits: u32) -> f64 {
    value(bits).into()
}

/// A result's bits: flushed, and with the one NaN.
#[inline(always)]
pub fn result(float: f32) -> u32 {
    if float.is_nan() { NAN } else { value(float.to_bits()).to_bits() }
}

#[inline(always)]
fn truncate(exact: f64) -> f64 {
    f64::from_bits(exact.to_bits() & !EXTRA)
}

/// Makes a zero of whatever, once rounded to 24 bits, is below the least normal float.
#[inline(always)]
fn flush(exact: f64) -> f64 {
    const LEAST: f64 = f32::MIN_POSITIVE as f64 * (1.0 - f32::EPSILON as f64 / 4.0);
    if exact.abs() < LEAST { exact * 0.0 } else { exact }
}

#[inline(always)]
pub fn nearest(exact: f64) -> u32 {
    result(flush(exact) as f32)
}

fn toward_zero(exact: f64) -> u32 {
    let most = if exact.is_finite() { f32::MAX.into() } else { f64::INFINITY };
    nearest(truncate(exact).clamp(-most, most))
}

#[inline(always)]
pub fn add(a: u32, b: u32) -> u32 {
    result(value(a) + value(b))
}

pub fn add_toward_zero(a: u32, b: u32) -> u32 {
    let (a, b) = (wide(a), wide(b));
    let (large, small) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
    let sum = large + small;
    // Even a double may have rounded the sum away from zero.
    let lost = small - (sum - large);
    toward_zero(if lost * sum < 0.0 { f64::from_bits(sum.to_bits() - 1) } else { sum })
}

#[inline(always)]
pub fn multiply(a: u32, b: u32) -> u32 {
    nearest(wide(a) * wide(b))
}

pub fn multiply_toward_zero(a: u32, b: u32) -> u32 {
    toward_zero(wide(a) * wide(b))
}

#[inline(always)]
pub fn multiply_add(a: u32, b: u32, c: u32) -> u32 {
    let (product, addend) = (wide(a) * wide(b), wide(c));
    nearest(if addend == 0.0 { flush(product) } else { truncate(product) } + addend)
}

#[inline(always)]
pub fn saturate(bits: u32) -> u32 {
    if value(bits) > 0.0 { bits.min(1f32.to_bits()) } else { 0 }
}

/// The smaller operand, or the larger. A number wins over NaN, and -0 is below +0.
#[inline(always)]
pub fn extreme(a: u32, b: u32, larger: bool) -> u32 {
    let (a, b) = (value(a), value(b));
    let first = b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_gt() == larger;
    result(if first { a } else { b })
}

pub fn whole(bits: u32, rounding: Rounding) -> f32 {
    match rounding {
        Rounding::Nearest => value(bits).round_ties_even(),
        Rounding::Zero => value(bits).trunc(),
        Rounding::Down => value(bits).floor(),
        Rounding::Up => value(bits).ceil(),
    }
}

pub fn from_integer(exact: f64, rounding: Rounding) -> u32 {
    let near = exact as f32;
    let down = if f64::from(near) > exact { near.next_down() } else { near };
    let up = if f64::from(near) < exact { near.next_up() } else { near };
    result(match rounding {
        Rounding::Nearest => near,
        Rounding::Zero if exact < 0.0 => up,
        Rounding::Zero | Rounding::Down => down,
        Rounding::Up => up,
    })
}
