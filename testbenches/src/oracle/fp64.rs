//! The double-precision operations, by `rustc_apfloat`.

use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, FloatConvert};
use tesla_hw::lanes::fp64::Fp64Operation;
use tesla_hw::vocabulary::Op;

use super::float;

/// What an operation writes: a pair of registers, or one under zeros.
pub fn value(&Fp64Operation { op, modifiers, a, b, c }: &Fp64Operation) -> Option<u64> {
    let word = a.to_u64() as u32;
    let [a, b, c] = [a, b, c].map(|bits| Double::from_bits(bits.to_u128()));
    let a =
        if op == Op::F2d { Single::from_bits(word.into()).convert(&mut false).value } else { a };
    // The sources whose NaN the result can be, the strongest first, without their modifiers.
    let ranked = match op {
        Op::Dfma => vec![b, c, a],
        Op::Dadd | Op::Dmul | Op::Dmin | Op::Dmax => vec![b, a],
        _ => vec![a],
    };
    // Arithmetic on a NaN makes it quiet.
    let nan = ranked.into_iter().find(|it| it.is_nan()).map_or(-Double::NAN, |it| (it + it).value);
    let [a, b, c] = float::with_signs([a, b, c], modifiers);
    let round = float::direction(modifiers.rounding);
    let double = match op {
        Op::Dadd => a.add_r(b, round).value,
        Op::Dmul => a.mul_r(b, round).value,
        Op::Dfma => a.mul_add_r(b, c, round).value,
        Op::Dmin | Op::Dmax => float::extreme(a, b, op == Op::Dmax),
        Op::Drnd => a.round_to_integral(round).value.copy_sign(a),
        Op::F2d => a,
        Op::I2d if modifiers.signed => Double::from_i128((word as i32).into()).value,
        Op::I2d => Double::from_u128(word.into()).value,
        Op::D2f => {
            let narrow: Single =
                if a.is_nan() { nan } else { a }.convert_r(round, &mut false).value;
            return Some(narrow.to_bits() as u64);
        }
        Op::D2i if a.is_nan() => return Some(0x8000_0000),
        Op::D2i => return Some(float::word(a, round, modifiers.signed).into()),
        Op::Dset => {
            let holds = float::holds(a.partial_cmp(&b), modifiers.compare);
            return Some(if holds { u32::MAX.into() } else { 0 });
        }
        _ => return None,
    };
    Some(if double.is_nan() { nan } else { double }.to_bits() as u64)
}
