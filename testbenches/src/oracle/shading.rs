//! What shaders read and write, from the words of [`tesla_isa::graphics::shading`].

use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::float;

const NEAREST: Round = Round::NearestTiesToEven;

/// A float's exponent field.
pub fn exponent(float: u32) -> i32 {
    (float >> 23 & 0xff) as i32
}

/// What a float counts as in a plane, in units of `2^unit`.
pub fn term(float: u32, unit: i32) -> Quad {
    let significand = if exponent(float) == 0 { 0 } else { float & 0x7f_ffff | 0x80_0000 };
    let magnitude = Quad::from_u128(significand.into()).value.scalbn(exponent(float) - 150 - unit);
    if float >> 31 == 1 { -magnitude } else { magnitude }
}

/// The power of two that a plane's terms are cut to multiples of.
pub fn unit(plane: [u32; 3]) -> i32 {
    plane.into_iter().map(exponent).fold(0, i32::max) - 150 - 16
}

/// The value of the plane `c`, `a`, `b`, this many pixels from its origin.
pub fn plane_value(plane: [u32; 3], dx: u32, dy: u32) -> u32 {
    let unit = unit(plane);
    let [c, a, b] =
        plane.map(|it| term(it, unit).to_i128_r(128, Round::TowardZero, &mut false).value);
    let sum = Double::from_i128_r(c + a * i128::from(dx) + b * i128::from(dy), Round::TowardZero);
    // Rounded to odd, so that rounding it again is as good as rounding once.
    let is_inexact = sum.status.contains(rustc_apfloat::Status::INEXACT);
    let odd = Double::from_bits(sum.value.to_bits() | u128::from(is_inexact));
    float::write(odd.scalbn(unit), NEAREST)
}

/// `ipa`: that value times a factor.
pub fn interpolated(plane: [u32; 3], dx: u32, dy: u32, factor: u32) -> u32 {
    let [value, factor] = [plane_value(plane, dx, dy), factor].map(float::read);
    float::write(float::product(value, factor), NEAREST)
}

/// A colour's channel or a shader's depth as an integer, where `greatest` stands for 1.
pub fn fraction(float: u32, greatest: u32) -> u32 {
    let value: Double = Single::from_bits(float.into()).convert(&mut false).value;
    let scaled = float::product(value, Double::from_u128(greatest.into()).value);
    float::integer(scaled, Round::NearestTiesToAway, 0..=greatest.into()) as u32
}

/// The depth that a plane of 48-bit integers gives.
pub fn depth([c, a, b]: [u64; 3], dx: u32, dy: u32) -> u32 {
    let sum = i128::from(c) + i128::from(a) * i128::from(dx) + i128::from(b) * i128::from(dy);
    let wrapped = (sum + (1 << 15) + (1 << 47)).rem_euclid(1 << 48) - (1 << 47);
    wrapped.div_euclid(1 << 16).clamp(0, tesla_isa::graphics::surface::MAX_DEPTH.into()) as u32
}
