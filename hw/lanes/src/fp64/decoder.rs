//! The first stage.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Modifiers, Op};

use super::Fp64Operation;
use super::number::{BIAS, FLOAT_TO_DOUBLE, INTEGER, Number, compare, unpack_double, widen};
use super::rounder::{Ending, FLOAT_DROPS, Format};
use crate::arith::{Class, modify_sign, negate_if};

/// An operation as `a * b + c`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Operands {
    /// One factor.
    pub a: Number,
    /// The other. Only `a` can be a NaN.
    pub b: Number,
    /// The addend. Its exponent is at least `floor`.
    pub c: Number,
    /// The least exponent that the result may have. Below it, the result loses leading bits.
    pub floor: Bits<11>,
    /// For the last stage.
    pub ending: Ending,
}

/// Casts every operation as a multiply-add.
///
/// One with a single source multiplies it by 1 and adds a zero of the same sign. A conversion raises
/// the floor, so that the path that makes denormals also makes floats and integers. A NaN among the
/// sources becomes the single source, so that its sign and payload reach the last stage.
#[hdl_fn]
pub fn decode(operation: Fp64Operation) -> Operands {
    let Fp64Operation { op, modifiers, .. } = operation;
    let first = unpack_double(operation.a, modifiers.absolute_a, modifiers.negate_a);
    let second = unpack_double(operation.b, modifiers.absolute_b, modifiers.negate_b);
    let third = unpack_double(operation.c, false, modifiers.negate_c);
    let (holds, picked) = compare(first, second, modifiers.compare, op == Op::Dmax);
    let word: Word = operation.a.resize();
    let float = widen(modify_sign(word, modifiers.absolute_a, modifiers.negate_a));
    let negative = modifiers.signed && word.get_bit(31);
    let one = Number { significand: bits(1 << 52), exponent: bits(BIAS), ..Number::default() };
    let (floor, ending) = result_format(op, modifiers, first.exponent);

    let mut a = match op {
        Op::Dmin | Op::Dmax => picked,
        Op::F2d if float.class == Class::Nan => Number { sign: word.get_bit(31), ..float },
        Op::F2d => float,
        Op::I2d => integer(negative, negate_if(negative, word)),
        // All ones are -1.
        Op::Dset => integer(true, bits::<32>(0).replace_bit(0, holds)),
        _ => first,
    };
    let mut b = if matches!(op, Op::Dmul | Op::Dfma) { second } else { one };
    let mut c = match op {
        Op::Dadd => second,
        Op::Dfma => third,
        _ => Number { exponent: floor, sign: a.sign ^ b.sign, ..Number::default() },
    };

    // Of several NaNs, GT200 gives the one in `b`, or else the one in `c`.
    if b.class == Class::Nan {
        a = b;
    } else if c.class == Class::Nan {
        a = c;
    }
    if a.class == Class::Nan {
        b = one;
        c = Number { exponent: c.exponent, sign: a.sign, ..Number::default() };
    }
    Operands { a, b, c, floor, ending }
}

#[hdl_fn]
fn integer(sign: bool, magnitude: Word) -> Number {
    Number { significand: magnitude.resize(), exponent: INTEGER.into(), sign, class: Class::Finite }
}

/// The floor of an operation's result, and its ending. `exponent` is the first source's.
#[hdl_fn]
fn result_format(op: Op, modifiers: Modifiers, exponent: Bits<11>) -> (Bits<11>, Ending) {
    let after_point: Bits<6> = (bits::<11>(INTEGER) - exponent).resize();
    let (format, floor, dropped): (Format, Bits<11>, Bits<6>) = match op {
        Op::D2f => (Format::Float, bits(1 + FLOAT_TO_DOUBLE), bits(FLOAT_DROPS)),
        Op::D2i if !modifiers.signed => (Format::Unsigned, bits(INTEGER), bits(0)),
        Op::D2i | Op::Dset => (Format::Signed, bits(INTEGER), bits(0)),
        Op::Drnd if exponent < BIAS => (Format::Whole, bits(BIAS), bits(52)),
        Op::Drnd if exponent < INTEGER => (Format::Whole, bits(BIAS), after_point),
        Op::Drnd => (Format::Whole, bits(BIAS), bits(0)),
        _ => (Format::Double, bits(1), bits(0)),
    };
    (floor, Ending { format, rounding: modifiers.rounding, dropped })
}
