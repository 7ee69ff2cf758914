//! The SP's second stage, in two halves.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Op;

use super::SpResult;
use super::decoder::{Operands, Options};
use crate::arith::{Raw, float_product, signed_excess};

/// The two terms of a sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Terms {
    /// The operation.
    pub op: Op,
    /// A float product, or an integer one as its significand, or zero.
    pub product: Raw,
    /// `c`, or the ALU's result.
    pub addend: Word,
    /// How far `shl` and `shr` shift: at most 32.
    pub count: Bits<6>,
    /// The destination predicate.
    pub pd: bool,
    /// For later stages.
    pub options: Options,
}

/// An operation, with the product of its sources' low 24 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Multiplied {
    /// The operation.
    pub operands: Operands,
    /// The product of two significands, or of two unsigned integers.
    pub product: Bits<48>,
    /// What that has too much in its upper half, if a factor is a negative integer.
    pub excess: Bits<24>,
}

/// The one 24 by 24 bit multiplier, for significands and integers alike.
#[hdl_fn]
pub fn multiply(operands: Operands, ieee: bool) -> Multiplied {
    let (a, b) = (operands.a.resize::<24>(), operands.b.resize::<24>());
    let left = factor(operands.a, operands.float, ieee);
    let right = factor(operands.b, operands.float, ieee);
    let excess = signed_excess(operands.options.signed, a, b);
    Multiplied { operands, product: left.times(right), excess }
}

/// An integer's low 24 bits, or a float's significand. Only an `ieee` chip ever uses a denormal's.
#[hdl_fn]
pub fn factor(word: Word, float: bool, ieee: bool) -> Bits<24> {
    let normal = !ieee || word.get_bits::<7>(24).any();
    word.resize::<24>().replace_bit(23, word.get_bit(23) || (float && normal))
}

/// Makes a float or an integer of the product, and puts the ALU's result beside it.
#[hdl_fn]
pub fn prepare(multiplied: Multiplied, alu: SpResult) -> Terms {
    let Operands { op, a, b, float, high, options, .. } = multiplied.operands;
    let integer = multiplied.product - (multiplied.excess.resize::<48>() << 24);
    let mut product = float_product(a, b, multiplied.product);
    if matches!(op, Op::Imul24 | Op::Imad24 | Op::Imad16) {
        product.significand = if high { integer.get_bits(16) } else { integer.get_bits(0) };
    } else if !float || matches!(op, Op::Fmin | Op::Fmax) {
        product.significand = 0.into();
    }
    let count: Bits<6> = if (b >> 5).any() { 32.into() } else { b.resize() };
    Terms { op, product, addend: alu.value, count, pd: alu.pd, options }
}
