//! Arithmetic on words that hold floats.

use tesla_isa::{Compare, Modifiers, Op, Rounding};

use crate::ir::{Operand, SIGN, Word};

pub const ONE: u32 = 1f32.to_bits();
pub const HALF: u32 = 0.5f32.to_bits();

impl Word<'_> {
    pub fn plus(self, other: impl Into<Operand>) -> Self {
        self.binary(Op::Fadd, Modifiers::default(), other)
    }

    pub fn times_plus(self, b: impl Into<Operand>, c: impl Into<Operand>) -> Self {
        self.ternary(Op::Fmad, Modifiers::default(), b, c)
    }

    pub fn negated(self) -> Self {
        self ^ SIGN
    }

    pub fn absolute(self) -> Self {
        self & !SIGN
    }

    pub fn lesser(self, other: impl Into<Operand>) -> Self {
        self.binary(Op::Fmin, Modifiers::default(), other)
    }

    pub fn greater(self, other: impl Into<Operand>) -> Self {
        self.binary(Op::Fmax, Modifiers::default(), other)
    }

    pub fn saturated(self) -> Self {
        self.flushed(true)
    }

    pub fn rounded(self, rounding: Rounding) -> Self {
        self.unary(Op::Frnd, Modifiers { rounding, ..Modifiers::default() })
    }

    /// Rounding toward zero keeps the fraction of a tiny negative number below 1.
    pub fn fraction(self) -> Self {
        let modifiers = Modifiers { rounding: Rounding::Zero, ..Modifiers::default() };
        self.binary(Op::Fadd, modifiers, self.rounded(Rounding::Down).negated())
    }

    pub fn reciprocal(self) -> Self {
        self.through(Op::Rcp)
    }

    pub fn exp2(self) -> Self {
        self.through(Op::RrEx2).through(Op::Ex2)
    }

    /// Lighting needs 0⁰ to be 1, so the logarithm is kept finite where the exponent may be 0.
    pub fn power(self, exponent: Self) -> Self {
        let logarithm = self.absolute().through(Op::Lg2);
        match exponent.operand {
            Operand::Immediate(bits) if bits & !SIGN != 0 => logarithm,
            _ => logarithm.greater(f32::MIN.to_bits()),
        }
        .times(exponent)
        .exp2()
    }

    /// -1, 0 or 1.
    pub fn signum(self) -> Self {
        self.compare_floats(Compare::NotEqual, 0).select((self & SIGN) | ONE, 0)
    }
}

pub fn dot<'a>(a: &[Word<'a>], b: &[Word<'a>]) -> Word<'a> {
    a.iter().zip(b).skip(1).fold(a[0].times(b[0]), |sum, (a, &b)| a.times_plus(b, sum))
}
