//! Words and predicates with operators that append instructions, so that an expansion reads as the
//! arithmetic that it does. Comparisons and `>>` are unsigned unless they say otherwise.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use tesla_isa::{Combine, Compare, Modifiers, Op, Rounding, Width};

use super::{Builder, Class, Kind, Operand};

/// The sign bit of an integer or a float.
pub const SIGN: u32 = 1 << 31;
/// Those of a pair of halves.
pub const HALF_SIGNS: u32 = 0x8000_8000;

/// 32 bits.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub builder: &'a Builder,
    pub operand: Operand,
}

/// A predicate.
#[derive(Clone, Copy)]
pub struct Flag<'a> {
    pub builder: &'a Builder,
    pub operand: Operand,
}

impl From<Word<'_>> for Operand {
    fn from(word: Word) -> Self {
        word.operand
    }
}

impl From<Flag<'_>> for Operand {
    fn from(flag: Flag) -> Self {
        flag.operand
    }
}

fn signs(signed: bool) -> Modifiers {
    Modifiers { signed, ..Modifiers::default() }
}

impl<'a> Word<'a> {
    pub fn unary(self, op: Op, modifiers: Modifiers) -> Self {
        self.builder.compute(Kind::Machine(op), modifiers, &[self.operand])
    }

    pub fn binary(self, op: Op, modifiers: Modifiers, b: impl Into<Operand>) -> Self {
        self.builder.compute(Kind::Machine(op), modifiers, &[self.operand, b.into()])
    }

    pub fn ternary(
        self,
        op: Op,
        modifiers: Modifiers,
        b: impl Into<Operand>,
        c: impl Into<Operand>,
    ) -> Self {
        self.builder.compute(Kind::Machine(op), modifiers, &[self.operand, b.into(), c.into()])
    }

    /// `op` without modifiers.
    pub fn through(self, op: Op) -> Self {
        self.unary(op, Modifiers::default())
    }

    pub fn shift_right(self, signed: bool, count: impl Into<Operand>) -> Self {
        self.binary(Op::Shr, signs(signed), count)
    }

    /// All ones if it is negative, else zero.
    pub fn sign_mask(self) -> Self {
        self.shift_right(true, 31)
    }

    pub fn min(self, signed: bool, other: impl Into<Operand>) -> Self {
        self.binary(Op::Imin, signs(signed), other)
    }

    pub fn max(self, signed: bool, other: impl Into<Operand>) -> Self {
        self.binary(Op::Imax, signs(signed), other)
    }

    /// Its low `bits` (8, 16 or more), extended.
    pub fn extend(self, signed: bool, bits: u32) -> Self {
        let width = match bits {
            8 => Width::Byte,
            16 => Width::Half,
            _ => return self,
        };
        self.unary(Op::Ext, Modifiers { width, ..signs(signed) })
    }

    /// The sum with `other` and `carry`, and the carry out. `invert` takes the complement of `other`.
    pub fn add_carrying(self, other: Self, invert: bool, carry: Flag) -> (Self, Flag<'a>) {
        let b = self.builder;
        let results = [b.value(Class::Word), b.value(Class::Predicate)];
        let modifiers = Modifiers { negate_b: invert, ..Modifiers::default() };
        let sources = [self.operand, other.operand, carry.operand];
        b.emit(Kind::Machine(Op::Iaddc), modifiers, &results, &sources);
        (b.word(results[0]), b.flag(results[1]))
    }

    pub fn multiply_add(self, b: impl Into<Operand>, c: impl Into<Operand>) -> Self {
        self.builder.compute(Kind::Multiply, signs(false), &[self.operand, b.into(), c.into()])
    }

    pub fn multiply_high(self, signed: bool, other: Self) -> Self {
        let sources = [self.operand, other.operand];
        let high = self.builder.compute(Kind::MultiplyHigh, signs(false), &sources);
        if signed { high - (self.sign_mask() & other) - (other.sign_mask() & self) } else { high }
    }

    /// The low 32 bits of the product of the low 24 bits of each.
    pub fn multiply_24(self, other: Self) -> Self {
        self.binary(Op::Imul24, signs(false), other)
    }

    pub fn leading_zeros(self) -> Self {
        let exponent = self.to_float(false, Rounding::Zero) >> 23;
        (-exponent + (127 + 31)).min(false, 32)
    }

    pub fn compare(self, compare: Compare, signed: bool, other: impl Into<Operand>) -> Flag<'a> {
        let sources = [self.operand, other.into(), Operand::TRUE];
        self.builder.test(
            Kind::Machine(Op::Isetp),
            Modifiers { compare, ..signs(signed) },
            &sources,
        )
    }

    pub fn equals(self, other: impl Into<Operand>) -> Flag<'a> {
        self.compare(Compare::Equal, false, other)
    }

    pub fn below(self, other: impl Into<Operand>) -> Flag<'a> {
        self.compare(Compare::Less, false, other)
    }

    pub fn is_negative(self) -> Flag<'a> {
        self.compare(Compare::Less, true, 0)
    }

    /// Denormals count as zeros.
    pub fn compare_floats(self, compare: Compare, other: impl Into<Operand>) -> Flag<'a> {
        self.compare_floats_with(false, compare, other)
    }

    /// Denormals count as they are, if `denormals` is set.
    pub fn compare_floats_with(
        self,
        denormals: bool,
        compare: Compare,
        other: impl Into<Operand>,
    ) -> Flag<'a> {
        let op = if denormals { Op::Fcmp } else { Op::Fsetp };
        let sources = [self.operand, other.into(), Operand::TRUE];
        self.builder.test(Kind::Machine(op), Modifiers { compare, ..signs(false) }, &sources)
    }

    pub fn to_float(self, signed: bool, rounding: Rounding) -> Self {
        self.unary(Op::I2f, Modifiers { rounding, ..signs(signed) })
    }

    pub fn to_integer(self, signed: bool, rounding: Rounding) -> Self {
        self.unary(Op::F2i, Modifiers { rounding, ..signs(signed) })
    }

    /// The product of two floats, rounded to nearest. Denormals are flushed.
    pub fn times(self, other: impl Into<Operand>) -> Self {
        self.times_with(false, other)
    }

    /// The same, but they are kept if `denormals` is set.
    pub fn times_with(self, denormals: bool, other: impl Into<Operand>) -> Self {
        self.binary(Op::Fmul, Modifiers { denormals, ..signs(false) }, other)
    }

    /// The float with a denormal flushed to zero and any NaN made the chip's own.
    pub fn flushed(self, saturate: bool) -> Self {
        self.binary(Op::Fadd, Modifiers { saturate, ..signs(false) }, SIGN)
    }
}

impl<'a> Flag<'a> {
    pub fn select(self, yes: impl Into<Operand>, no: impl Into<Operand>) -> Word<'a> {
        let sources = [yes.into(), no.into(), self.operand];
        self.builder.compute(Kind::Machine(Op::Sel), signs(false), &sources)
    }

    pub fn combine(self, combine: Combine, other: Self) -> Self {
        let modifiers = Modifiers { combine, ..signs(false) };
        self.builder.test(Kind::Logic, modifiers, &[self.operand, other.operand])
    }
}

macro_rules! word_operators {
    ($($trait:ident $method:ident $op:ident $negate_b:literal;)*) => {$(
        impl<T: Into<Operand>> $trait<T> for Word<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Op::$op, Modifiers { negate_b: $negate_b, ..signs(false) }, other)
            }
        }
    )*};
}
word_operators! {
    Add add Iadd false;
    Sub sub Iadd true;
    BitAnd bitand And false;
    BitOr bitor Or false;
    BitXor bitxor Xor false;
    Shl shl Shl false;
    Shr shr Shr false;
}

impl<T: Into<Operand>> Mul<T> for Word<'_> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        self.multiply_add(other, 0)
    }
}

impl Neg for Word<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.builder.word(0) - self
    }
}

impl Not for Word<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ u32::MAX
    }
}

macro_rules! flag_operators {
    ($($trait:ident $method:ident $combine:ident;)*) => {$(
        impl $trait for Flag<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.combine(Combine::$combine, other)
            }
        }
    )*};
}
flag_operators! {
    BitAnd bitand And;
    BitOr bitor Or;
    BitXor bitxor Xor;
}

impl Not for Flag<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.builder.flag(self.operand.opposite())
    }
}
