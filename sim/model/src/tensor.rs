//! The tensor cores' instructions.
//!
//! A double holds a product of halves exactly, and so the sum of nine terms that are cut to one scale.

use std::array::from_fn;

use tesla_isa::{Instruction, Modifiers, Op, Operand, Register, Rounding, Slot};

use super::lanes::{Lanes, each, select};
use super::registers::Registers;
use super::{float, half};

/// The threads that hold a row of A, C or D, or a column of B.
const QUAD: usize = 4;
/// A sum keeps this many bits below its largest term's exponent.
const KEPT_BITS: i32 = 24;
/// The exponent that a zero counts as, in a sum of halves,
const HALF_ZERO: i32 = -20;
/// and in one of floats.
const FLOAT_ZERO: i32 = -132;

/// Executes `it`. A thread outside `mask` gives zeros, and gets nothing.
pub fn execute(it: &Instruction, registers: &mut Registers, mask: u32) {
    let Operand::Register(b) = it.b else { unreachable!("the decoder takes only a register") };
    let read = |first: Register, word: usize| {
        select(mask, registers.read(Register(first.0 + word as u8)), &Lanes::default())
    };
    let b = read(b, 0);
    let result = |word| match it.op {
        Op::Hmma => into_halves(&read(it.a, word), &b, &read(it.c, word)),
        Op::Fmma => into_floats(&read(it.a, word / 2), &b, &read(it.c, word), word % 2),
        _ => into_integers(&it.modifiers, &read(it.a, 0), &b, &read(it.c, word), word),
    };
    let results: Vec<Lanes> = (0..it.words(Slot::D) as usize).map(result).collect();
    for (word, lanes) in results.iter().enumerate() {
        registers.write(Register(it.d.0 + word as u8), lanes, mask);
    }
}

/// The row and the column of a thread's even element of D, or of its odd one.
fn place(lane: usize, odd: usize) -> (usize, usize) {
    (lane / QUAD, lane % QUAD * 2 + odd)
}

fn into_halves(a: &Lanes, b: &Lanes, c: &Lanes) -> Lanes {
    let (a, b) = (vectors(a), vectors(b));
    let element = |lane: usize, odd: usize| {
        let (row, column) = place(lane, odd);
        let c = Term::of_half((c[lane] >> (16 * odd)) as u16);
        match half::narrow(dot(&a[row], &b[column], c, HALF_ZERO), Rounding::Nearest) {
            0x8000 => 0,
            bits => u32::from(bits),
        }
    };
    each(|lane| element(lane, 0) | element(lane, 1) << 16)
}

fn into_floats(a: &Lanes, b: &Lanes, c: &Lanes, odd: usize) -> Lanes {
    let (a, b) = (vectors(a), vectors(b));
    each(|lane| {
        let (row, column) = place(lane, odd);
        let sum = dot(&a[row], &b[column], Term::of_float(c[lane]), FLOAT_ZERO);
        float::canonical(float::narrow(sum, Rounding::Zero))
    })
}

fn into_integers(modifiers: &Modifiers, a: &Lanes, b: &Lanes, c: &Lanes, odd: usize) -> Lanes {
    let byte = |lanes: &Lanes, vector: usize, k: usize, signed: bool| {
        let byte = lanes[QUAD * vector + k / 4].to_le_bytes()[k % 4];
        if signed { i32::from(byte as i8) } else { i32::from(byte) }
    };
    each(|lane| {
        let (row, column) = place(lane, odd);
        let product =
            |k| byte(a, row, k, modifiers.signed_a) * byte(b, column, k, modifiers.signed_b);
        let (sum, c) = ((0..16).map(product).sum(), c[lane] as i32);
        (if modifiers.saturate { c.saturating_add(sum) } else { c.wrapping_add(sum) }) as u32
    })
}

/// A number, and the exponent that the tensor core sees in it.
#[derive(Clone, Copy)]
struct Term {
    value: f64,
    exponent: i32,
}

impl Term {
    fn of_half(bits: u16) -> Self {
        Self { value: half::widen(bits), exponent: i32::from(bits >> 10 & 0x1f).max(1) - 15 }
    }

    fn of_float(bits: u32) -> Self {
        let exponent = (bits >> 23 & 0xff).max(1) as i32 - 127;
        Self { value: f32::from_bits(bits).into(), exponent }
    }

    fn times(self, other: Self) -> Self {
        Self { value: self.value * other.value, exponent: self.exponent + other.exponent }
    }
}

/// The eight rows, or columns, of halves that a register holds.
fn vectors(lanes: &Lanes) -> [[Term; 8]; 8] {
    let half = |vector: usize, k: usize| (lanes[QUAD * vector + k / 2] >> (k % 2 * 16)) as u16;
    from_fn(|vector| from_fn(|k| Term::of_half(half(vector, k))))
}

/// The sum that is then rounded. It starts from +0, so it is never -0.
fn dot(a: &[Term; 8], b: &[Term; 8], c: Term, of_zero: i32) -> f64 {
    let terms: [Term; 9] = from_fn(|k| if k < 8 { a[k].times(b[k]) } else { c });
    let exponents =
        terms.iter().map(|term| if term.value == 0.0 { of_zero } else { term.exponent });
    let scale = 2f64.powi(KEPT_BITS - exponents.fold(i32::MIN, i32::max));
    terms.iter().fold(0.0, |sum, term| sum + (term.value * scale).trunc()) / scale
}
