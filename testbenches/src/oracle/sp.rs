//! The SP's operations, from the instruction table's words.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, FloatConvert, Round};
use tesla_hw::lanes::sp::SpOperation;
use tesla_hw::vocabulary::{Combine, Modifiers, Op, Rounding};
use tesla_isa::sfu::{REDUCED_HUGE, REDUCED_NAN, TWO_OVER_PI};

use super::float::{self, LEAST_NORMAL, SIGN, power_of_two, product, significant_bits, sum};
use super::float::{read, read_single, widen, write, write_single};

const NEAREST: Round = Round::NearestTiesToEven;

/// What an operation stands for on a chip: with `ieee_floats`, `fmad` is a plain `ffma`.
pub fn on_chip(operation: SpOperation, ieee_floats: bool) -> SpOperation {
    if !ieee_floats || operation.op != Op::Fmad {
        return operation;
    }
    let modifiers =
        Modifiers { rounding: Rounding::Nearest, denormals: false, ..operation.modifiers };
    SpOperation { op: Op::Ffma, modifiers, ..operation }
}

/// What an operation writes to its destination register, if it has one.
pub fn value(operation: &SpOperation) -> Option<u32> {
    match operation.op {
        Op::Fadd | Op::Fmul | Op::Ffma => Some(clamp(rounded_once(operation), operation.modifiers)),
        _ => float_value(operation)
            .or_else(|| super::half::value(operation))
            .or_else(|| integer_value(operation).map(|value| value as u32)),
    }
}

/// What an operation writes to its destination predicate, if it has one.
pub fn predicate(operation: &SpOperation) -> Option<bool> {
    let &SpOperation { op, modifiers, ps, .. } = operation;
    let order = match op {
        Op::Iaddc => return integer_value(operation).map(|sum| sum >> 32 != 0),
        Op::Isetp => {
            let [a, b] = [operation.a, operation.b].map(|x| extend(x.to_u32(), 32, modifiers));
            a.partial_cmp(&b)
        }
        Op::Fsetp | Op::Fcmp => {
            let [a, b, _] = floats(operation);
            a.partial_cmp(&b)
        }
        _ => return None,
    };
    let holds = float::holds(order, modifiers.compare);
    Some(match modifiers.combine {
        Combine::Alone => holds,
        Combine::And => holds && ps,
        Combine::Or => holds || ps,
        Combine::Xor => holds != ps,
    })
}

fn floats(&SpOperation { op, modifiers, a, b, c, .. }: &SpOperation) -> [Double; 3] {
    let can_keep = [Op::Fmin, Op::Fmax, Op::F2i, Op::Frnd].contains(&op);
    let denormals = op == Op::Fcmp || (can_keep && modifiers.denormals);
    float::with_signs([a, b, c].map(|bits| widen(read_single(bits.to_u32(), denormals))), modifiers)
}

/// The result of `fadd`, `fmul` or `ffma`.
fn rounded_once(operation: &SpOperation) -> u32 {
    let (m, round) = (&operation.modifiers, float::direction(operation.modifiers.rounding));
    let source = |bits: u32, absolute: bool, negate: bool| {
        let value = read_single(if absolute { bits & !SIGN } else { bits }, m.denormals);
        if negate { -value } else { value }
    };
    let a = source(operation.a.to_u32(), m.absolute_a, m.negate_a);
    let b = source(operation.b.to_u32(), m.absolute_b, m.negate_b);
    let c = || source(operation.c.to_u32(), false, m.negate_c);
    let result = match operation.op {
        Op::Fadd => a.add_r(b, round),
        Op::Fmul => a.mul_r(b, round),
        _ => a.mul_add_r(b, c(), round),
    };
    let bits = write_single(result.value, m.denormals);
    // What the denormals' grid rounds up to the least normal float may stay below it with 24 bits.
    match operation.op {
        _ if m.denormals || bits & !SIGN != LEAST_NORMAL => bits,
        Op::Fadd => bits,
        Op::Fmul => write(product(widen(a), widen(b)), round),
        _ => write(sum(product(widen(a), widen(b)), widen(c())), round),
    }
}

fn clamp(bits: u32, modifiers: Modifiers) -> u32 {
    match f32::from_bits(bits) {
        _ if !modifiers.saturate => bits,
        value if value > 0.0 => value.min(1.0).to_bits(),
        _ => 0,
    }
}

fn float_value(operation: &SpOperation) -> Option<u32> {
    let modifiers = operation.modifiers;
    let [a, b, c] = floats(operation);
    let round = float::direction(modifiers.rounding);
    let signed_range = i32::MIN.into()..=i32::MAX.into();
    Some(match operation.op {
        Op::Fmad => {
            let term = if c.is_zero() {
                read(write(product(a, b), NEAREST))
            } else {
                significant_bits(product(a, b), 24, Round::TowardZero)
            };
            clamp(write(sum(term, c), NEAREST), modifiers)
        }
        Op::Fmin | Op::Fmax => {
            let picked = float::extreme(a, b, operation.op == Op::Fmax);
            write_single(picked.convert(&mut false).value, true)
        }
        Op::F2i => float::word(a, round, modifiers.signed),
        Op::I2f => write(
            Double::from_i128(extend(operation.a.to_u32(), 32, modifiers).into()).value,
            round,
        ),
        Op::Frnd => write(a.round_to_integral(round).value.copy_sign(a), NEAREST),
        Op::RrEx2 if a.is_nan() => REDUCED_NAN,
        Op::RrEx2 if a >= power_of_two(7) => REDUCED_HUGE,
        Op::RrEx2 => float::integer(a.scalbn(24), NEAREST, signed_range) as u32,
        Op::RrSin if !a.is_finite() => REDUCED_NAN,
        Op::RrSin => {
            let quarters = significant_bits(product(a, read(TWO_OVER_PI)), 31, Round::TowardZero);
            let within_a_turn = quarters.c_fmod(power_of_two(2)).value;
            float::integer(within_a_turn.scalbn(24), NEAREST, signed_range).rem_euclid(1 << 26)
                as u32
        }
        _ => return None,
    })
}

/// The result before it is cut to 32 bits.
fn integer_value(operation: &SpOperation) -> Option<i64> {
    let &SpOperation { op, modifiers, ps, .. } = operation;
    let [a, b, c] = [operation.a, operation.b, operation.c].map(|source| source.to_u32());
    let either = |change: fn(u32) -> i64, keep: fn(u32) -> i64| {
        let source = |bits, modified| if modified { change(bits) } else { keep(bits) };
        (source(a, modifiers.negate_a), source(b, modifiers.negate_b))
    };
    let negated = either(|x| -i64::from(x), i64::from);
    let inverted = either(|x| (!x).into(), i64::from);
    let halves = either(|x| (x >> 16).into(), |x| (x & 0xffff).into());
    let number = |bits, width| extend(bits, width, modifiers);
    let product = (number(a, 24) * number(b, 24)) >> if modifiers.high { 16 } else { 0 };
    Some(match op {
        Op::Mov | Op::Movi | Op::S2r => b.into(),
        Op::Sel => if ps { a } else { b }.into(),
        Op::Iadd => negated.0 + negated.1,
        Op::Iaddc => inverted.0 + inverted.1 + i64::from(ps),
        Op::Imul24 => product,
        Op::Imad24 => product + i64::from(c),
        Op::Imad16 => halves.0 * halves.1 + i64::from(c),
        Op::Imad => {
            let whole = i128::from(number(a, 32)) * i128::from(number(b, 32));
            let word = if modifiers.high { whole >> 32 } else { whole };
            i64::from(word as u32) + i64::from(c)
        }
        Op::Imin => number(a, 32).min(number(b, 32)),
        Op::Imax => number(a, 32).max(number(b, 32)),
        Op::And => inverted.0 & inverted.1,
        Op::Or => inverted.0 | inverted.1,
        Op::Xor => inverted.0 ^ inverted.1,
        Op::Shl => i64::from(a) << b.min(32),
        Op::Shr => number(a, 32) >> b.min(32),
        Op::Ext => number(a, 8 << modifiers.width.to_u32().min(2)),
        Op::Dp4a | Op::Dp2a => {
            let left = digits(a, if op == Op::Dp4a { 8 } else { 16 }, modifiers.signed_a());
            let right = digits(b, 8, modifiers.signed_b());
            let skipped = if op == Op::Dp2a && modifiers.high { 2 } else { 0 };
            left.zip(right.skip(skipped)).map(|(x, y)| x * y).sum::<i64>() + i64::from(c)
        }
        Op::Popc => digits(a, 1, false).sum(),
        Op::Clz => (0..32).filter(|&place| a >> place == 0).count() as i64,
        Op::Brev => digits(a, 1, false).fold(0, |word, bit| 2 * word + bit),
        Op::Prmt => {
            let bytes: Vec<_> = digits(a, 8, true).chain(digits(c, 8, true)).collect();
            let pick = |nibble: i64| bytes[nibble as usize % 8] >> if nibble < 8 { 0 } else { 7 };
            digits(b, 4, false).zip([0, 8, 16, 24]).map(|(it, to)| (pick(it) & 0xff) << to).sum()
        }
        _ => return None,
    })
}

/// A word's parts of `width` bits each, from the lowest.
fn digits(word: u32, width: u32, signed: bool) -> impl Iterator<Item = i64> {
    let modifiers = Modifiers { signed, ..Modifiers::default() };
    (0..32 / width).map(move |index| extend(word >> (width * index), width, modifiers))
}

/// The number in the low `width` bits, signed if the modifiers say so.
fn extend(bits: u32, width: u32, modifiers: Modifiers) -> i64 {
    let low = i64::from(bits) % (1 << width);
    if modifiers.signed && low >= 1 << (width - 1) { low - (1 << width) } else { low }
}
