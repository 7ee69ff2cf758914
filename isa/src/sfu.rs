//! The special function unit's arithmetic, bit for bit, and its tables.
//!
//! An operand `a`, after its modifiers, has a sign, an unbiased exponent `e` and a 23-bit fraction
//! `f`. A denormal counts as a zero of its sign. Every NaN result is `0x7fffffff`.
//!
//! # Range reduction, on the SP
//!
//! Both reductions give two's complement fixed point, with 24 bits after the point.
//!
//! - `rrex2` gives `a * 2^24`, rounded to the nearest integer, ties to even. NaN gives
//!   [`REDUCED_NAN`], `a >= 128` gives [`REDUCED_HUGE`], and `a <= -128` gives `0x80000000`.
//! - `rrsin` gives the angle in quarter turns. It multiplies `a` by the float [`TWO_OVER_PI`], cuts
//!   the exact product toward zero to 31 significant bits, multiplies by `2^24`, rounds to the
//!   nearest integer, ties to even, and keeps that integer's low 26 bits, in two's complement. NaN
//!   and the infinities give [`REDUCED_NAN`].
//!
//! # Interpolation
//!
//! Each function makes a position `t` of its operand `a`, or of the reduced word `r`. The bits of
//! `t` from 18 up are the index into the function's [`Table`], and the low 18 bits are `x`. Then
//!
//! ```text
//! square = ((x >> 2) * (x >> 2)) >> 16
//! s      = (c0 << 4) + sign(c1) * ((|c1| * x) >> 11) + sign(c2) * ((|c2| * square) >> 10)
//! ```
//!
//! is the table's function with 30 bits after the point. It is never negative.
//!
//! | Operation | Table | `t` | Value |
//! |---|---|---|---|
//! | `rcp` | `Rcp` | `f << 2` | `s * 2^(-30 - e)`, with the sign of `a` |
//! | `rsqrt` | `Rsqrt` | `(e & 1) << 24 \| f << 1` | `s * 2^(-30 - (e >> 1))` |
//! | `lg2` | `Lg2` | `f << 1` | `e + (s >> 5) * 2^-25`; a zero is +0 |
//! | `ex2` | `Ex2` | the low 24 bits of `r` | `s * 2^(-29 + (r >> 24))` |
//! | `sin`, `cos` | `Sin` | see below | `s * 2^-30`, negative (zero too) if `q & 2` is set |
//!
//! `e` and `r` are signed, so their shifts round down. For `sin` the quadrant `q` is bits 25 and 24
//! of `r`, and for `cos` it is one more. With `g` the low 24 bits of `r`, `t` is `g` if `q` is even
//! and `2^24 - g` if it is odd. The bits of `r` above 25 count only toward [`REDUCED_NAN`].
//!
//! The value is rounded to 24 significant bits, to nearest, ties to even. If it is then below
//! `2^-126` it becomes a zero of its sign, and from `2^128` up an infinity.
//!
//! # Special operands
//!
//! | Operation | NaN | +0 | -0 | +inf | -inf | other negative |
//! |---|---|---|---|---|---|---|
//! | `rcp` | NaN | +inf | -inf | +0 | -0 | as above |
//! | `rsqrt` | NaN | +inf | -inf | +0 | NaN | NaN |
//! | `lg2` | NaN | -inf | -inf | +inf | NaN | NaN |
//!
//! `ex2`, `sin` and `cos` give NaN for [`REDUCED_NAN`], and `ex2` gives +inf for [`REDUCED_HUGE`].

use std::f64::consts::{FRAC_PI_2, LN_2};
use std::sync::OnceLock;

/// The float nearest to 2/π.
pub const TWO_OVER_PI: u32 = 0x3f22_f983;
/// What a reduction makes of NaN. No number reduces to it.
pub const REDUCED_NAN: u32 = 0x7fff_ffff;
/// What `rrex2` makes of 128 and more. No smaller number reduces to it.
pub const REDUCED_HUGE: u32 = 0x7fff_fffe;

/// The parabola `c0 + c1 u + c2 u²` that stands for a function while `u` crosses one interval.
///
/// All tables use the same units. One with fewer bits in a coefficient leaves the low ones zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Coefficients {
    /// In units of `2^-26`; at most `2^26`.
    pub c0: u32,
    /// In units of `2^-23`; less than `2^18` in magnitude.
    pub c1: i32,
    /// In units of `2^-24`; less than `2^13` in magnitude.
    pub c2: i32,
}

/// A table of parabolas. Where the first starts, it rounds to the function's exact value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Table {
    /// `1/x` on [1, 2): 128 entries of 26, 16 and 10 bits.
    Rcp,
    /// `1/sqrt(x)` on [1, 2) and then on [2, 4): 64 entries each, of 26, 16 and 10 bits.
    Rsqrt,
    /// `log2(x)` on [1, 2): 64 entries of 26, 16 and 10 bits.
    Lg2,
    /// `2^x / 2` on [0, 1): 64 entries of 26, 16 and 10 bits.
    Ex2,
    /// `sin(x)` on [0, π/2): 64 entries of 26, 15 and 11 bits, and then the constant 1 for π/2.
    Sin,
}

const C0_UNIT: f64 = 1.0 / (1 << 26) as f64;
const C1_UNIT: f64 = 1.0 / (1 << 23) as f64;
const C2_UNIT: f64 = 1.0 / (1 << 24) as f64;

impl Table {
    /// Every table.
    pub const ALL: [Self; 5] = [Self::Rcp, Self::Rsqrt, Self::Lg2, Self::Ex2, Self::Sin];

    /// The entries, by index. They are fitted on first use, and are the same on every platform.
    pub fn entries(self) -> &'static [Coefficients] {
        static FITTED: [OnceLock<Vec<Coefficients>>; 5] = [const { OnceLock::new() }; 5];
        FITTED[self as usize].get_or_init(|| {
            let intervals = if matches!(self, Self::Rcp | Self::Rsqrt) { 128 } else { 64 };
            let end = (self == Self::Sin).then_some(Coefficients { c0: 1 << 26, c1: 0, c2: 0 });
            (0..intervals).map(|index| self.fit(index)).chain(end).collect()
        })
    }

    /// The steps in which `c1` and `c2` move: the finest at which they fit their widths.
    fn steps(self) -> (i32, i32) {
        match self {
            Self::Rcp => (1, 1),
            Self::Rsqrt => (1, 2),
            Self::Ex2 => (2, 1),
            Self::Lg2 => (4, 4),
            Self::Sin => (8, 4),
        }
    }

    /// The function at `u` in interval `index`. Libraries differ in their last bits, so this uses
    /// only operations whose results IEEE 754 fixes.
    fn function(self, index: u32, u: f64) -> f64 {
        let x = (f64::from(index % 64) + u) / 64.0;
        match self {
            Self::Rcp => 128.0 / (f64::from(128 + index) + u),
            Self::Rsqrt => 1.0 / ((1.0 + x) * f64::from(1 + index / 64)).sqrt(),
            Self::Lg2 => {
                let z = x / (2.0 + x);
                2.0 / LN_2 * series(z, |n| z * z * (2.0 * n - 1.0) / (2.0 * n + 1.0))
            }
            Self::Ex2 => series(0.5, |n| x * LN_2 / n),
            Self::Sin => {
                let angle = x * FRAC_PI_2;
                series(angle, |n| -angle * angle / (2.0 * n * (2.0 * n + 1.0)))
            }
        }
    }

    /// Starts from the parabola through the Chebyshev nodes, and searches the nearby coefficients
    /// for the least worst error. `c2` makes up for the rounding of `c1`, and `c0` for both.
    fn fit(self, index: u32) -> Coefficients {
        const SAMPLES: usize = 32;
        const NEARBY: std::ops::RangeInclusive<i32> = -2..=2;
        let f = |u| self.function(index, u);
        let samples: [_; SAMPLES + 1] =
            std::array::from_fn(|i| i as f64 / SAMPLES as f64).map(|u| (u, f(u)));

        let reach = 3f64.sqrt() / 4.0;
        let rise = (f(0.5 + reach) - f(0.5 - reach)) / (2.0 * reach);
        let bend = (f(0.5 + reach) - 2.0 * f(0.5) + f(0.5 - reach)) / (2.0 * reach * reach);
        let near = |value: f64, unit: f64, step: i32| {
            let nearest = (value / unit / f64::from(step)).round() as i32;
            NEARBY.map(move |offset| (nearest + offset) * step)
        };

        let (c1_step, c2_step) = self.steps();
        let mut best = (f64::INFINITY, Coefficients::default());
        for c1 in near(rise - bend, C1_UNIT, c1_step) {
            let slope = f64::from(c1) * C1_UNIT;
            for c2 in near(rise - slope, C2_UNIT, c2_step) {
                let rest = samples.map(|(u, y)| y - (slope + f64::from(c2) * C2_UNIT * u) * u);
                let low = rest.into_iter().fold(f64::INFINITY, f64::min);
                let high = rest.into_iter().fold(f64::NEG_INFINITY, f64::max);
                let mut start = (low + high) / 2.0;
                if index == 0 {
                    // Exact results at powers of two: stay within what rounds up to them.
                    start = start.clamp(rest[0] * (1.0 - 2.0 * C0_UNIT), rest[0]);
                }
                let c0 = (start / C0_UNIT).round();
                let error = (high - c0 * C0_UNIT).max(c0 * C0_UNIT - low);
                if error < best.0 {
                    best = (error, Coefficients { c0: c0 as u32, c1, c2 });
                }
            }
        }
        best.1
    }
}

/// The sum of a series whose term `n` is `ratio(n)` times the one before.
fn series(first: f64, ratio: impl Fn(f64) -> f64) -> f64 {
    const TERMS: u32 = 16;
    first * (1..TERMS).rev().fold(1.0, |tail, n| 1.0 + ratio(f64::from(n)) * tail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coefficients_have_teslas_widths() {
        for table in Table::ALL {
            let (c1_bits, c2_bits) = if table == Table::Sin { (15, 11) } else { (16, 10) };
            let (c1_step, c2_step) = table.steps();
            for entry in table.entries() {
                assert!(entry.c0 <= 1 << 26, "{table:?} {entry:?}");
                assert!(entry.c1.abs() / c1_step < 1 << c1_bits, "{table:?} {entry:?}");
                assert!(entry.c2.abs() / c2_step < 1 << c2_bits, "{table:?} {entry:?}");
            }
        }
    }

    /// Programs' results depend on every bit of the tables.
    #[test]
    fn the_tables_never_change() {
        let entries = Table::ALL.into_iter().flat_map(Table::entries);
        let words = entries.flat_map(|entry| [entry.c0, entry.c1 as u32, entry.c2 as u32]);
        let checksum = words.fold(0u32, |sum, word| sum.wrapping_mul(0x0100_0193) ^ word);
        assert_eq!(checksum, 0xaf98_7432);
    }
}
