//! Single-precision arithmetic, Tesla's and IEEE 754's. A float's bits are flushed unless said otherwise.
//!
//! A double holds the product of two floats exactly, and is wide enough that rounding a sum twice
//! does no harm. The functions on the common paths have no branches, so loops over lanes vectorise.

use tesla_isa::Rounding;

pub const SIGN: u32 = 1 << 31;
pub const INFINITY: u32 = 0x7f80_0000;
pub const NAN: u32 = 0x7fff_ffff;

/// The bits of a double's fraction that a float lacks.
const EXTRA: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;

/// An operand's value: without `denormals`, one of those is a zero of its sign.
#[inline(always)]
pub fn source(bits: u32, denormals: bool) -> f32 {
    f32::from_bits(if bits & INFINITY == 0 && !denormals { bits & SIGN } else { bits })
}

#[inline(always)]
pub fn value(bits: u32) -> f32 {
    source(bits, false)
}

#[inline(always)]
fn wide(bits: u32) -> f64 {
    value(bits).into()
}

/// A result's bits, denormal or not, with the one NaN.
#[inline(always)]
pub fn canonical(float: f32) -> u32 {
    if float.is_nan() { NAN } else { float.to_bits() }
}

/// A result's bits: flushed, and with the one NaN.
#[inline(always)]
pub fn result(float: f32) -> u32 {
    if float.is_nan() { NAN } else { value(float.to_bits()).to_bits() }
}

#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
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

#[inline(always)]
pub fn add(a: u32, b: u32) -> u32 {
    result(value(a) + value(b))
}

/// What a float atomic leaves in memory.
pub fn atomic_add(old: u32, operand: u32, flush: bool) -> u32 {
    if flush { add(old, operand) } else { canonical(f32::from_bits(old) + f32::from_bits(operand)) }
}

#[inline(always)]
pub fn multiply(a: u32, b: u32) -> u32 {
    nearest(wide(a) * wide(b))
}

/// Tesla's, which truncates its product.
#[inline(always)]
pub fn multiply_add(a: u32, b: u32, c: u32) -> u32 {
    let (product, addend) = (wide(a) * wide(b), wide(c));
    nearest(if addend == 0.0 { flush(product) } else { truncate(product) } + addend)
}

/// `a * b + c`, rounded once. Without `denormals`, what is tiny once it has 24 bits becomes a zero.
#[inline(always)]
pub fn fused([a, b, c]: [f32; 3], rounding: Rounding, denormals: bool) -> u32 {
    let (product, addend) = (f64::from(a) * f64::from(b), f64::from(c));
    // Terms that cancel give +0, or -0 when rounding down.
    let sign = if rounding == Rounding::Down { -1.0 } else { 1.0 };
    let sum = sign * sum_to_odd(sign * product, sign * addend);
    let flushes = !denormals && narrow(2.0 * sum, rounding).abs() < 2.0 * f32::MIN_POSITIVE;
    canonical(narrow(if flushes { sum * 0.0 } else { sum }, rounding))
}

/// A sum cut toward zero, and made odd if that lost anything. It rounds to a float as the exact one does.
#[inline(always)]
pub fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let from_b = sum - a;
    let lost = (a - (sum - from_b)) + (b - from_b);
    let cut = sum.to_bits() - u64::from(lost * sum < 0.0);
    f64::from_bits(cut | u64::from(lost.abs() > 0.0))
}

#[inline(always)]
pub fn saturate(bits: u32) -> u32 {
    if f32::from_bits(bits) > 0.0 { bits.min(1f32.to_bits()) } else { 0 }
}

/// The smaller operand, or the larger. A number wins over NaN, and -0 is below +0.
#[inline(always)]
pub fn extreme(a: f32, b: f32, larger: bool) -> u32 {
    let first = b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_gt() == larger;
    canonical(if first { a } else { b })
}

#[inline(always)]
pub fn whole(float: f32, rounding: Rounding) -> f32 {
    match rounding {
        Rounding::Nearest => float.round_ties_even(),
        Rounding::Zero => float.trunc(),
        Rounding::Down => float.floor(),
        Rounding::Up => float.ceil(),
    }
}

/// A double, rounded to a float.
#[inline(always)]
pub fn narrow(exact: f64, rounding: Rounding) -> f32 {
    let near = exact as f32;
    let down = if f64::from(near) > exact { near.next_down() } else { near };
    let up = if f64::from(near) < exact { near.next_up() } else { near };
    match rounding {
        Rounding::Nearest => near,
        Rounding::Zero if exact < 0.0 => up,
        Rounding::Zero | Rounding::Down => down,
        Rounding::Up => up,
    }
}
