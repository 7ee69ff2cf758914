//! Words and floats. The host's arithmetic only aims them: it judges nothing.

use super::around;
use crate::random::Random;

const FRACTION: u32 = (1 << 23) - 1;

/// A word whose bits come in runs, as carries, ties and sticky bits need.
fn runs(random: &mut Random) -> u32 {
    let [x, y, z] = [(); 3].map(|()| u32::MAX << random.below(32));
    let (noise, plain) = (random.bits() as u32, *random.pick(&[0, 1, u32::MAX]));
    let kinds = [noise, x ^ y, x ^ y ^ z, noise & x];
    if random.one_in(9) { plain } else { *random.pick(&kinds) }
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
