//! Range reduction and the special functions, as [`tesla_isa::sfu`] specifies them.

use tesla_isa::WARP_SIZE;
use tesla_isa::sfu::{REDUCED_HUGE, REDUCED_NAN, TWO_OVER_PI, Table};

use super::float::{INFINITY, NAN, SIGN, nearest, power_of_two, result, value};
use super::lanes::{self, Lanes, each, mask_where};

/// 1.0, as a reduced operand.
const ONE: u32 = 1 << 24;

#[inline(always)]
pub fn reduce_for_ex2(a: u32) -> u32 {
    match value(a) {
        a if a.is_nan() => REDUCED_NAN,
        128.0.. => REDUCED_HUGE,
        a => (f64::from(a) * f64::from(ONE)).round_ties_even() as i32 as u32,
    }
}

#[inline(always)]
pub fn reduce_for_sin(a: u32) -> u32 {
    const CUT: u64 = (1 << (f64::MANTISSA_DIGITS - 31)) - 1;
    if !value(a).is_finite() {
        return REDUCED_NAN;
    }
    let exact = f64::from(value(a)) * f64::from(value(TWO_OVER_PI));
    let quarter_turns = f64::from_bits(exact.to_bits() & !CUT);
    // From 2^33 up, 31 bits are whole turns.
    let fixed = if exact.abs() < power_of_two(33) { quarter_turns * f64::from(ONE) } else { 0.0 };
    fixed.round_ties_even() as i64 as u32 % (4 * ONE)
}

/// The table's function at each lane's position, with 30 bits after the point.
#[inline(always)]
fn interpolate(table: Table, positions: Lanes) -> Lanes {
    let (entries, [mut c0, mut c1, mut c2]) = (table.entries(), [[0; WARP_SIZE]; 3]);
    for lane in 0..WARP_SIZE {
        let entry = entries[positions[lane] as usize >> 18];
        (c0[lane], c1[lane], c2[lane]) = (entry.c0 as i32, entry.c1, entry.c2);
    }
    each!(|lane| {
        let x = positions[lane] % (1 << 18);
        let square = (x >> 2).pow(2) >> 16;
        // Division cuts toward zero, as a shift of the magnitude does.
        let linear = i64::from(c1[lane]) * i64::from(x) / (1 << 11);
        ((c0[lane] << 4) + linear as i32 + c2[lane] * square as i32 / (1 << 10)) as u32
    })
}

#[inline(always)]
fn scaled(fixed: u32, exponent: i32) -> u32 {
    nearest(f64::from(fixed as i32) * power_of_two(exponent))
}

/// The unbiased exponent.
#[inline(always)]
fn exponent(a: u32) -> i32 {
    ((a & INFINITY) >> 23) as i32 - 127
}

#[inline(always)]
fn fraction(a: u32) -> u32 {
    a % (1 << 23)
}

/// The `usual` results, but for the lanes whose operand is not normal, or has a bit of `refused`.
/// Those get what `exact` makes of it.
#[inline(always)]
fn with_exceptions(mut usual: Lanes, a: &Lanes, refused: u32, exact: fn(f32) -> f32) -> Lanes {
    let odd = mask_where!(|l| matches!(exponent(a[l]), -127 | 128) | (a[l] & refused != 0));
    for lane in lanes::of(odd) {
        usual[lane] = result(exact(value(a[lane])));
    }
    usual
}

#[inline(always)]
pub fn rcp(a: &Lanes) -> Lanes {
    let fixed = interpolate(Table::Rcp, each!(|l| fraction(a[l]) << 2));
    let usual = each!(|l| scaled(fixed[l], -30 - exponent(a[l])) | a[l] & SIGN);
    with_exceptions(usual, a, 0, f32::recip)
}

#[inline(always)]
pub fn rsqrt(a: &Lanes) -> Lanes {
    let positions = each!(|l| (exponent(a[l]) as u32 & 1) << 24 | fraction(a[l]) << 1);
    let fixed = interpolate(Table::Rsqrt, positions);
    let usual = each!(|l| scaled(fixed[l], -30 - (exponent(a[l]) >> 1)));
    with_exceptions(usual, a, SIGN, |a| a.sqrt().recip())
}

#[inline(always)]
pub fn lg2(a: &Lanes) -> Lanes {
    let fixed = interpolate(Table::Lg2, each!(|l| fraction(a[l]) << 1));
    let sum =
        |l: usize| f64::from(exponent(a[l])) + f64::from(fixed[l] as i32 >> 5) * power_of_two(-25);
    with_exceptions(each!(|l| nearest(sum(l))), a, SIGN, f32::log2)
}

#[inline(always)]
pub fn ex2(reduced: &Lanes) -> Lanes {
    let fixed = interpolate(Table::Ex2, each!(|l| reduced[l] % ONE));
    each!(|l| match reduced[l] {
        REDUCED_NAN => NAN,
        REDUCED_HUGE => INFINITY,
        _ => scaled(fixed[l], -29 + (reduced[l] as i32 >> 24)),
    })
}

/// The sines of angles `quarter_turns` further on than `reduced`.
#[inline(always)]
pub fn sin(reduced: &Lanes, quarter_turns: u32) -> Lanes {
    let (quadrant, angle) =
        (|l: usize| reduced[l] / ONE + quarter_turns, |l: usize| reduced[l] % ONE);
    let positions = each!(|l| if quadrant(l) & 1 == 0 { angle(l) } else { ONE - angle(l) });
    let fixed = interpolate(Table::Sin, positions);
    each!(|l| match reduced[l] {
        REDUCED_NAN => NAN,
        _ => scaled(fixed[l], -30) | if quadrant(l) & 2 == 0 { 0 } else { SIGN },
    })
}
