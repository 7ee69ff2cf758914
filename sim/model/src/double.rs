//! The instructions of the double-precision unit.
//!
//! The host's own doubles round to nearest. Software arithmetic does the other roundings.

use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use tesla_isa::{Instruction, Op, Operand, Register, Rounding, Slot, WARP_SIZE};

use super::lanes::{self, each, mask_where, vectorised};
use super::registers::Registers;

/// The bit that makes a NaN quiet.
const QUIET: u64 = 1 << 51;
/// The result of an invalid operation.
const INVALID: u64 = 0xfff8 << 48;
/// How many more bits a double's fraction has than a float's.
const EXTRA_BITS: u32 = 29;

/// Executes `it` in the lanes of `mask`. A constant operand must have become an immediate.
pub fn execute(it: &Instruction, registers: &mut Registers, mask: u32) {
    vectorised(
        #[inline(always)]
        move || {
            let (m, words) = (&it.modifiers, it.words(Slot::A));
            let (a, c) = (read(registers, it.a, words), read(registers, it.c, words));
            let b = match it.b {
                Operand::Register(b) => read(registers, b, words),
                Operand::Immediate(high) | Operand::Constant(high) => [u64::from(high) << 32; _],
            };
            // The usual operations run on all lanes at once, and only a NaN needs a second look.
            let (mut results, mut left) = ([0; WARP_SIZE], mask);
            if matches!(it.op, Op::Dadd | Op::Dmul | Op::Dfma) && m.rounding == Rounding::Nearest {
                for (lane, result) in results.iter_mut().enumerate() {
                    let x = operand(f64::from_bits(a[lane]), m.absolute_a, m.negate_a);
                    let y = operand(f64::from_bits(b[lane]), m.absolute_b, m.negate_b);
                    let z = operand(f64::from_bits(c[lane]), false, m.negate_c);
                    *result = f64::to_bits(match it.op {
                        Op::Dadd => x + y,
                        Op::Dmul => x * y,
                        _ => x.mul_add(y, z),
                    });
                }
                left &= mask_where!(|lane| f64::from_bits(results[lane]).is_nan());
            }
            for lane in lanes::of(left) {
                results[lane] = result(it, [a[lane], b[lane], c[lane]]);
            }
            for word in 0..it.words(Slot::D) {
                let row = each!(|lane| (results[lane] >> (32 * word)) as u32);
                registers.write(Register(it.d.0 + word as u8), &row, mask);
            }
        },
    )
}

/// Each lane's value in one register, or in a pair.
#[inline(always)]
fn read(registers: &Registers, first: Register, words: u32) -> [u64; WARP_SIZE] {
    let second = if words == 2 { Register(first.0 + 1) } else { Register::ZERO };
    let (low, high) = (registers.read(first), registers.read(second));
    each!(|lane| u64::from(high[lane]) << 32 | u64::from(low[lane]))
}

/// A source after its modifiers.
#[inline(always)]
fn operand(value: f64, absolute: bool, negate: bool) -> f64 {
    let value = if absolute { value.abs() } else { value };
    if negate { -value } else { value }
}

/// What `dadd` makes of two doubles, with no modifiers.
pub fn sum(a: u64, b: u64) -> u64 {
    result(&Instruction::new(Op::Dadd), [a, b, 0])
}

fn result(it: &Instruction, [first, b, c]: [u64; 3]) -> u64 {
    let m = &it.modifiers;
    if let Some(nan) = passed_on(it.op, [first, b, c]) {
        return nan;
    }
    let a =
        if it.op == Op::F2d { f32::from_bits(first as u32).into() } else { f64::from_bits(first) };
    let a = operand(a, m.absolute_a, m.negate_a);
    let b = operand(f64::from_bits(b), m.absolute_b, m.negate_b);
    let c = operand(f64::from_bits(c), false, m.negate_c);
    let (nearest, round) = (m.rounding == Rounding::Nearest, direction(m.rounding));
    let double = match it.op {
        Op::Dadd if nearest => a + b,
        Op::Dmul if nearest => a * b,
        Op::Dfma if nearest => a.mul_add(b, c),
        Op::Dadd => hard(soft(a).add_r(soft(b), round).value),
        Op::Dmul => hard(soft(a).mul_r(soft(b), round).value),
        Op::Dfma => hard(soft(a).mul_add_r(soft(b), soft(c), round).value),
        Op::Dmin | Op::Dmax => {
            let larger = it.op == Op::Dmax;
            if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_gt() == larger { a } else { b }
        }
        Op::Drnd => whole(a, m.rounding),
        Op::F2d => a,
        Op::I2d if m.signed => (first as i32).into(),
        Op::I2d => (first as u32).into(),
        Op::Dset => {
            let outcome = a.partial_cmp(&b).map_or(3, |order| order as i32 + 1);
            return (m.compare as u64 >> outcome & 1).wrapping_neg();
        }
        Op::D2f => {
            let single: Single = soft(a).convert_r(round, &mut false).value;
            return single.to_bits() as u64;
        }
        Op::D2i if m.signed => return whole(a, m.rounding) as i32 as u64,
        Op::D2i => return (whole(a, m.rounding) as u32).into(),
        op => unreachable!("`{}` is not for the double-precision unit", op.row().mnemonic),
    };
    if double.is_nan() { INVALID } else { double.to_bits() }
}

/// The result, if a NaN among the sources decides it. The modifiers of signs leave a NaN alone.
fn passed_on(op: Op, [a, b, c]: [u64; 3]) -> Option<u64> {
    let nan = |bits: u64| f64::from_bits(bits).is_nan().then_some(bits | QUIET);
    match op {
        Op::Dadd | Op::Dmul => nan(b).or(nan(a)),
        Op::Dfma => nan(b).or(nan(c)).or(nan(a)),
        Op::Dmin | Op::Dmax => nan(a).and(nan(b)),
        Op::Drnd => nan(a),
        Op::D2i => nan(a).map(|_| 1 << 31),
        Op::D2f => nan(a).map(|nan| nan >> 63 << 31 | nan >> EXTRA_BITS & 0x7fff_ffff),
        Op::F2d if f32::from_bits(a as u32).is_nan() => {
            Some(a >> 31 << 63 | 0x7ff << 52 | QUIET | (a & 0x7f_ffff) << EXTRA_BITS)
        }
        _ => None,
    }
}

fn whole(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::Nearest => value.round_ties_even(),
        Rounding::Zero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
    }
}

fn direction(rounding: Rounding) -> Round {
    match rounding {
        Rounding::Nearest => Round::NearestTiesToEven,
        Rounding::Zero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
    }
}

fn soft(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn hard(value: Double) -> f64 {
    f64::from_bits(value.to_bits() as u64)
}
