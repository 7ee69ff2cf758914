//! Doubles. The host's arithmetic only aims them: it judges nothing.

use super::around;
use crate::random::Random;

const FRACTION: u64 = (1 << 52) - 1;

/// Three doubles, often such that `a` is near `b`, that `a * b` is at an edge of the range, or that
/// `c` cancels some or all of that product, or meets it at any distance.
pub fn doubles(random: &mut Random) -> [u64; 3] {
    let a = double(random);
    let b = match random.below(10) {
        0..4 => double(random),
        4..7 => near(random, a),
        7 => near(random, f64::MIN_POSITIVE / a),
        8 => near(random, f64::MAX / a),
        _ => near(random, a.recip()),
    };
    let c = if random.one_in(3) { double(random) } else { near(random, a * b) };
    // Now and then NaNs meet, each with its own sign and payload.
    let nans = if random.one_in(24) { random.below(8) } else { 0 };
    let mut all = [a, b, c].map(f64::to_bits);
    for index in (0..3).filter(|index| nans >> index & 1 == 1) {
        all[index] = random.bits() << 63 | f64::INFINITY.to_bits() | fraction(random);
    }
    all
}

/// Any, or special, or near the ends of a double's or a float's range, or of an integer's size.
fn double(random: &mut Random) -> f64 {
    let exponent = match random.below(12) {
        0..3 => random.below(2048),
        3..5 => *random.pick(&[0, 0, 0, 1, 2, 2045, 2046, 2047, 2047]),
        5 => 1023 - 153 + random.below(30),
        6 => 1023 + 126 + random.below(3),
        7 => 1023 + 30 + random.below(3),
        8..10 => 1020 + random.below(58),
        _ => 1021 + random.below(4),
    };
    let fraction = if random.one_in(6) { 0 } else { fraction(random) };
    f64::from_bits(random.bits() << 63 | (exponent as u64) << 52 | fraction)
}

/// Bits that come in runs, as carries, ties and sticky bits need.
fn fraction(random: &mut Random) -> u64 {
    let [x, y, z] = [(); 3].map(|()| u64::MAX << random.below(53));
    let [noise, one, other] = [random.bits(), 1 << random.below(52), 1 << random.below(52)];
    *random.pick(&[
        noise,
        noise,
        x ^ y,
        x ^ y ^ z,
        noise & x,
        noise & !x,
        noise | !x,
        one,
        one | other,
    ]) & FRACTION
}

/// A few steps from `target`, or with its leading bits, or with any fraction and a nearby exponent.
fn near(random: &mut Random, target: f64) -> f64 {
    let bits = target.to_bits();
    let [steps, close, far] = [2, 3, 170].map(|most| around(random, most));
    let octaves = |octaves: i64| bits.wrapping_add_signed(octaves << 52) & !FRACTION;
    f64::from_bits(match random.below(6) {
        0 => bits,
        1 => bits.wrapping_add_signed(steps),
        2 => bits ^ fraction(random) >> random.below(52),
        3 => octaves(close) | fraction(random),
        4 => octaves(far / 3) | fraction(random),
        _ => octaves(far) | fraction(random),
    })
}
