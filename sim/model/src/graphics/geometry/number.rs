//! The floats and integers of [`tesla_isa::graphics::raster`].

/// The least size that rounds to a normal float.
const LEAST: f64 = f32::MIN_POSITIVE as f64 * (1.0 - 1.0 / (1 << 25) as f64);

/// Rounds to a float that is no denormal. A NaN is positive.
pub fn narrow(x: f64) -> f32 {
    match x.abs() {
        size if size.is_nan() => f32::from_bits(0x7fff_ffff),
        size if size < LEAST => 0f64.copysign(x) as f32,
        _ => x as f32,
    }
}

/// The value of a float, where a denormal is 0.
pub fn widen(x: f32) -> f64 {
    if x.is_subnormal() { 0.0 } else { x.into() }
}

pub fn add(a: f32, b: f32) -> f32 {
    narrow(widen(a) + widen(b))
}

pub fn multiply(a: f32, b: f32) -> f32 {
    narrow(widen(a) * widen(b))
}

pub fn reciprocal(x: f32) -> f32 {
    narrow(1.0 / widen(x))
}

pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// `x` with `point` bits after the point, and at most `2^top` in size.
pub fn fixed(x: f32, point: i32, top: i32) -> i64 {
    let size = (widen(x).abs() * power_of_two(point) + 0.5).min(power_of_two(top)) as i64;
    if x.is_sign_negative() { -size } else { size }
}

/// Three floats as integers of 31 bits and a sign, and the exponent of the unit that they share.
pub fn align(words: [u32; 3]) -> ([i64; 3], i32) {
    let field = |word: u32| word >> 23 & 0xff;
    let greatest = words.map(field).into_iter().fold(0, u32::max);
    let aligned = words.map(|word| {
        let significand = if field(word) == 0 { 0 } else { word & 0x7f_ffff | 1 << 23 };
        let size = i64::from((significand << 7).unbounded_shr(greatest - field(word)));
        if word >> 31 == 1 { -size } else { size }
    });
    (aligned, greatest as i32 - 157)
}

/// The leading 32 bits of a number that is not 0, and the exponent of their unit.
pub fn leading(size: u128) -> (u64, i32) {
    let zeros = size.leading_zeros();
    ((size << zeros >> 96) as u64, 96 - zeros as i32)
}
