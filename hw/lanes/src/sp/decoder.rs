//! The SP's first stage.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::sfu::TWO_OVER_PI;
use tesla_vocabulary::{Combine, Modifiers, Op, Outcomes, Rounding};

use super::SpOperation;
use crate::arith::{Float, ONE, SIGN, flush_if, invert_if, modify_sign};

/// Reduced arguments have 24 bits after the point.
const POINT: f32 = (1 << 24) as f32;
const EX2_SCALE: u64 = POINT.to_bits() as u64;
const SIN_SCALE: u64 = (POINT * f32::from_bits(TWO_OVER_PI)).to_bits() as u64;

/// The operations that a lane has logic for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Duties {
    /// Those that an FP32 lane would run.
    pub fp32: bool,
    /// Those that an INT32 lane would.
    pub int32: bool,
    // The like-named fields of the configuration.
    pub ieee_floats: bool,
    pub halves: bool,
    pub dot_products: bool,
    pub bit_instructions: bool,
}

impl Duties {
    /// An SP runs all that the chip has.
    pub fn of_sp(config: &Config) -> Self {
        let Config { ieee_floats, halves, dot_products, bit_instructions, .. } = *config;
        Self { fp32: true, int32: true, ieee_floats, halves, dot_products, bit_instructions }
    }

    pub fn of_fp32_lane(config: &Config) -> Self {
        Self { fp32: true, ieee_floats: true, halves: config.halves, ..Self::default() }
    }

    pub fn of_int32_lane(config: &Config) -> Self {
        Self { fp32: false, ieee_floats: true, halves: false, ..Self::of_sp(config) }
    }
}

/// The modifiers that outlive the first two stages. One that an operation lacks is harmless here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Options {
    /// Integers are signed.
    pub signed: bool,
    /// Negate the ALU's result.
    pub negate: bool,
    /// Clamp the result to [0, 1].
    pub saturate: bool,
    /// The rounding.
    pub rounding: Rounding,
}

/// An operation whose sources have had their modifiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Operands {
    /// The operation.
    pub op: Op,
    /// The first factor, or the ALU's first source.
    pub a: Word,
    /// The second factor, or the ALU's second source.
    pub b: Word,
    /// The addend.
    pub c: Word,
    /// The source predicate, or the carry in.
    pub ps: bool,
    /// The sources are floats.
    pub float: bool,
    /// A float result may be denormal.
    pub denormals: bool,
    /// Take bits 47 to 16 of an integer product.
    pub high: bool,
    /// The outcomes that make a comparison true.
    pub compare: Outcomes,
    /// How a comparison meets `ps`.
    pub combine: Combine,
    /// The base-2 logarithm of the bytes that `ext` keeps.
    pub width: Bits<3>,
    /// For later stages.
    pub options: Options,
}

/// Applies the source modifiers, and casts float arithmetic as `a * b + c`, with only a few gates
/// between a source and its register.
///
/// An addition multiplies by 1. A multiplication adds -0, which changes no number and no zero's
/// sign. A conversion multiplies by its scale.
#[hdl_fn]
pub fn decode(operation: SpOperation, duties: &Duties) -> Operands {
    let SpOperation { op, modifiers, a, b, c, ps } = operation;
    let Modifiers { negate_a, negate_b, compare, combine, width, .. } = modifiers;
    let float_a = modify_sign(a, modifiers.absolute_a, negate_a);
    let float_b = modify_sign(b, modifiers.absolute_b, negate_b);
    let arithmetic = duties.fp32 && matches!(op, Op::Fadd | Op::Fmul | Op::Fmad);
    let reduction = duties.int32 && matches!(op, Op::RrEx2 | Op::RrSin);
    let float = arithmetic
        || reduction
        || (duties.int32 && matches!(op, Op::Fmin | Op::Fmax | Op::Fsetp | Op::F2i))
        || (duties.fp32 && op == Op::Frnd);
    /// The ALU makes a + b or a - b, and the adder negates that if `a` asks for it.
    let subtract = negate_a ^ negate_b;

    let (a, b, c): (Word, Word, Word) = match op {
        Op::Fadd if duties.fp32 => (float_a, ONE.into(), float_b),
        Op::Fmul if duties.fp32 => (float_a, float_b, SIGN.into()),
        Op::Fmad if duties.fp32 => (float_a, float_b, modify_sign(c, false, modifiers.negate_c)),
        Op::F2i | Op::Frnd => (float_a, ONE.into(), c),
        _ if !duties.int32 => (a, b, c),
        Op::Fmin | Op::Fmax | Op::Fsetp => (float_a, float_b, c),
        Op::RrEx2 => (float_a, EX2_SCALE.into(), c),
        Op::RrSin => (float_a, SIN_SCALE.into(), c),
        Op::Iadd => (a, invert_if(subtract, b), c),
        Op::Iaddc | Op::And | Op::Or | Op::Xor => {
            (invert_if(negate_a, a), invert_if(negate_b, b), c)
        }
        Op::Imul24 => (a, b, 0.into()),
        Op::Imad16 => (half(a, negate_a), half(b, negate_b), c),
        _ => (a, b, c),
    };
    let options = Options {
        signed: modifiers.signed || reduction,
        negate: op == Op::Iadd && negate_a,
        saturate: arithmetic && modifiers.saturate,
        rounding: if op == Op::Fmad || reduction { Rounding::Nearest } else { modifiers.rounding },
    };
    let ps = if op == Op::Iadd { subtract } else { ps };
    let high = modifiers.high && op != Op::Imad16;
    Operands { op, a, b, c, ps, float, denormals: false, high, compare, combine, width, options }
}

/// The same on a chip with `ieee_floats`. Sources are flushed here, so that later stages never ask.
///
/// `ffma` goes on as `fmad` with its own rounding, and `fcmp` as `fsetp`.
#[hdl_fn]
pub fn decode_ieee(operation: SpOperation, duties: &Duties) -> Operands {
    let SpOperation { op, modifiers, .. } = operation;
    let (known, denormals) = match op {
        Op::Ffma if duties.fp32 => (Op::Fmad, modifiers.denormals),
        Op::Fcmp if duties.int32 => (Op::Fsetp, true),
        Op::Fadd | Op::Fmul | Op::Fmin | Op::Fmax | Op::F2i | Op::Frnd => (op, modifiers.denormals),
        _ => (op, false),
    };
    let it = decode(SpOperation { op: known, ..operation }, duties);
    let flushes = it.float && !denormals;
    let (a, b, c) = (flush_if(flushes, it.a), flush_if(flushes, it.b), flush_if(flushes, it.c));
    // The way to an integer knows no denormals, but the least normal numbers round alike.
    let Float { fraction, exponent, .. } = a.cast::<Float>();
    let tiny = duties.int32 && op == Op::F2i && !exponent.any() && fraction.any();
    let a = a.replace_bit(23, a.get_bit(23) || tiny);
    let rounding =
        if duties.fp32 && op == Op::Ffma { modifiers.rounding } else { it.options.rounding };
    Operands { a, b, c, denormals, options: Options { rounding, ..it.options }, ..it }
}

/// Halves are never negative as 24-bit numbers, so `signed` does not matter to them.
#[hdl_fn]
fn half(word: Word, high: bool) -> Word {
    if high { word >> 16 } else { word & 0xffff }
}
