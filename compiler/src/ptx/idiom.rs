//! Takes the doubles out of NVIDIA's single-precision `sinf`, `cosf` and `tanf`.
//!
//! To reduce a huge angle they multiply a 64-bit fraction of a quarter turn by π/2 in double
//! precision. That alone would get a program that uses only floats refused on G80.

use super::{Function, Instruction, Number, Operand, Statement};

/// The double π/2 · 2^-64.
const SCALED_HALF_PI: u64 = 0x3bf9_21fb_5444_2d19;
/// Its significand as an integer with this many bits after the point.
const POINT: u32 = 62;
const HALF_PI: i64 = ((SCALED_HALF_PI & ((1 << 52) - 1) | 1 << 52) << (POINT - 52)) as i64;

/// Replaces that product by one of integers. The fraction of a float's angle is never so small that
/// fewer than 30 bits are left.
pub fn reduce_angles_without_doubles(function: &mut Function) {
    use Statement::Instruction as Is;
    let factor = Operand::Number(Number::Double(f64::from_bits(SCALED_HALF_PI)));
    for start in 0..function.body.len() {
        let [Is(widen), Is(scale), Is(narrow), ..] = &mut function.body[start..] else { continue };
        let is = |it: &Instruction, opcode| it.opcode == opcode && it.guard.is_none();
        if is(widen, "cvt.rn.f64.s64")
            && is(scale, "mul.f64")
            && is(narrow, "cvt.rn.f32.f64")
            && let ([wide, _], [product, a, b], [result, c]) =
                (&widen.operands[..], &scale.operands[..], &narrow.operands[..])
            && (a, b, c) == (wide, &factor, product)
        {
            let (wide, result) = (wide.clone(), result.clone());
            let unit = Operand::Number(Number::Double(0.5_f64.powi(POINT as i32)));
            widen.operands.push(Operand::Number(Number::Integer(HALF_PI)));
            scale.operands = vec![result.clone(), wide];
            narrow.operands = vec![result.clone(), result, unit];
            [widen.opcode, scale.opcode, narrow.opcode] =
                ["mul.hi.s64", "cvt.rn.f32.s64", "mul.f32"].map(str::to_owned);
        }
    }
}
