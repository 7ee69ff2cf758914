//! Words and floats. The host's arithmetic only aims them: it judges nothing.

use super::around;
use crate::random::Random;

const FRACTION: u32 = (1 << 23) - 1;

/// A word whose bits come in runs, as carries, ties and sticky bits need.
pub(super) fn runs(random: &mut Random) -> u32 {
    // One draw makes all the choices, since long campaigns spend much of their time here.
    let draw = random.bits();
    let (noise, ones) = (draw as u32, |from: u32| u32::MAX << (draw >> from & 31));
    match (draw >> 47) % 27 {
        0 => 0,
        1 => 1,
        2 => u32::MAX,
        3..9 => noise,
        9..15 => ones(32) ^ ones(37),
        15..21 => ones(32) ^ ones(37) ^ ones(42),
        _ => noise & ones(32),
    }
}

/// Runs of bits, or a number near the shift counts' limit.
pub fn integer(random: &mut Random) -> u32 {
    if random.one_in(5) { random.below(70) as u32 } else { runs(random) }
}

/// Three integers, of which the first two are often equal or next to each other.
pub fn integers(random: &mut Random) -> [u32; 3] {
    let [a, b, c] = [(); 3].map(|()| integer(random));
    [a, if random.one_in(5) { a.wrapping_add_signed(around(random, 1) as i32) } else { b }, c]
}

/// Any float, or a special one, or one near the ends of the range or the integers' sizes.
pub fn float(random: &mut Random) -> u32 {
    let exponent = match random.below(9) {
        0..2 => random.below(256),
        2..4 => *random.pick(&[0, 0, 1, 2, 253, 254, 255, 255]),
        4..7 => 100 + random.below(63),
        _ => 125 + random.below(4),
    };
    let fraction = if random.one_in(6) { 0 } else { runs(random) & FRACTION };
    (random.bits() as u32) << 31 | (exponent as u32) << 23 | fraction
}

/// A float a few steps from `target`, or with any fraction and a nearby exponent.
fn near(random: &mut Random, target: f32) -> u32 {
    let bits = target.to_bits();
    if random.one_in(2) {
        return bits.wrapping_add_signed(around(random, 2) as i32);
    }
    bits.wrapping_add_signed((around(random, 35) as i32) << 23) & !FRACTION
        | runs(random) & FRACTION
}

/// Three floats, often such that `a` is near `b`, that `a * b` is near `c`, or that `a * b` is at
/// the edge of the range.
pub fn floats(random: &mut Random) -> [u32; 3] {
    let a = f32::from_bits(float(random));
    let b = match random.below(9) {
        0..4 => float(random),
        4..7 => near(random, a),
        7 => near(random, f32::MIN_POSITIVE / a),
        _ => near(random, f32::MAX / a),
    };
    let c = if random.one_in(2) { float(random) } else { near(random, a * f32::from_bits(b)) };
    [a.to_bits(), b, c]
}

/// Two floats whose sum often cancels, is a tie, is denormal or overflows.
pub fn addends(random: &mut Random) -> [u32; 2] {
    let a = if random.one_in(6) { denormal(random) } else { f32::from_bits(float(random)) };
    let b = match random.below(5) {
        0 => float(random),
        1 => near(random, half_a_step(a)),
        2 => near(random, f32::MAX - a.abs()),
        _ => near(random, a),
    };
    let pair = [a.to_bits(), b ^ (random.bits() as u32) << 31];
    if random.one_in(2) { pair } else { [pair[1], pair[0]] }
}

/// Three floats for `a * b + c`: half of them as [`floats`], and the rest aimed at denormal results,
/// and at ties that only all the bits of the product show.
pub fn terms(random: &mut Random) -> [u32; 3] {
    let [a, b, c] = floats(random);
    let (x, y, z) = (f32::from_bits(a), f32::from_bits(b), f32::from_bits(c));
    match random.below(8) {
        0 => {
            let (product, addend) = (denormal(random), denormal(random));
            [a, near(random, product / x), addend.to_bits()]
        }
        1 => {
            let x = denormal(random);
            [x.to_bits(), b, near(random, x * y)]
        }
        2 => {
            let lost = f64::from(x) * f64::from(y) - f64::from(x * y);
            [a, b, near(random, (f64::from(half_a_step(x * y)) - lost) as f32)]
        }
        3 => [a, near(random, half_a_step(z) / x), c],
        _ => [a, b, c],
    }
}

/// A denormal with any number of leading zeros, or a zero.
fn denormal(random: &mut Random) -> f32 {
    f32::from_bits((random.bits() as u32) << 31 | (runs(random) & FRACTION) >> random.below(23))
}

/// Half of the way from a float to the next.
fn half_a_step(float: f32) -> f32 {
    (float.abs().next_up() - float.abs()) / 2.0
}
