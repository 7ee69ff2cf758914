//! Halves, aimed at the same corners as floats. A half has so few bits that chance finds the rest.

use super::around;
use super::single::runs;
use crate::random::Random;

const FRACTION: u32 = (1 << 10) - 1;

/// A half with this exponent field, or the nearest that there is.
fn with_exponent(random: &mut Random, exponent: i64) -> u32 {
    let fraction = if random.one_in(6) { 0 } else { runs(random) & FRACTION };
    (random.bits() as u32 & 1) << 15 | (exponent.clamp(0, 31) as u32) << 10 | fraction
}

/// Any half, or a special one, or one near the ends of the range or near 1.
fn half(random: &mut Random) -> u32 {
    let exponent = match random.below(4) {
        0 => *random.pick(&[0, 0, 0, 1, 2, 29, 30, 31]),
        1 => 13 + random.below(4),
        _ => random.below(31),
    };
    with_exponent(random, exponent as i64)
}

/// Three halves, often such that `a` is near `b`, or `a * b` near `c`.
fn terms(random: &mut Random) -> [u32; 3] {
    let near = |random: &mut Random, to: u32| {
        to.wrapping_add_signed(around(random, 2) as i32) & 0x7fff | random.bits() as u32 & 0x8000
    };
    let a = half(random);
    let b = if random.one_in(4) { near(random, a) } else { half(random) };
    let exponent = i64::from((a >> 10 & 31) + (b >> 10 & 31)) - 15;
    let c = match random.below(4) {
        0 => half(random),
        // The sum of two floats' bits is near those of their product.
        1 => near(random, ((a & 0x7fff) + (b & 0x7fff)).saturating_sub(15 << 10)),
        2 => with_exponent(random, exponent),
        _ => {
            let distance = around(random, 24);
            with_exponent(random, exponent + distance)
        }
    };
    [a, b, c]
}

/// Three pairs for `a * b + c`.
pub fn pairs(random: &mut Random) -> [u32; 3] {
    let (low, high) = (terms(random), terms(random));
    [0, 1, 2].map(|source| high[source] << 16 | low[source])
}

/// A float in the range of halves, or a little beyond either end.
pub fn float_in_reach(random: &mut Random) -> u32 {
    let exponent = 127 - 27 + random.below(45) as u32;
    (random.bits() as u32) << 31 | exponent << 23 | runs(random) & 0x7f_ffff
}
