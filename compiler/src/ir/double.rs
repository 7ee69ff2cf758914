//! Doubles: pairs of words, on which the double-precision unit works.

use tesla_isa::{Compare, Modifiers, Op, Rounding};

use super::{Builder, Flag, Kind, Long, Operand, SIGN, Word};

/// The bits of a double.
#[derive(Clone, Copy)]
pub struct Double<'a>(pub Long<'a>);

fn rounded(rounding: Rounding) -> Modifiers {
    Modifiers { rounding, ..Modifiers::default() }
}

impl Builder {
    pub fn double(&self, value: f64) -> Double<'_> {
        Double(self.long(value.to_bits()))
    }

    fn compute_double(&self, op: Op, modifiers: Modifiers, sources: &[Operand]) -> Double<'_> {
        let results = self.values(2);
        self.emit(Kind::Machine(op), modifiers, &results, sources);
        Double(Long { low: self.word(results[0]), high: self.word(results[1]) })
    }
}

impl<'a> Word<'a> {
    pub fn float_to_double(self) -> Double<'a> {
        self.builder.compute_double(Op::F2d, Modifiers::default(), &[self.operand])
    }

    pub fn integer_to_double(self, signed: bool) -> Double<'a> {
        let modifiers = Modifiers { signed, ..Modifiers::default() };
        self.builder.compute_double(Op::I2d, modifiers, &[self.operand])
    }
}

impl<'a> Double<'a> {
    /// The high word of infinity, which is also the mask of the exponent.
    pub const INFINITY: u32 = 0x7ff << Self::POINT;
    /// The bits of the fraction that are in the high word.
    pub const POINT: u32 = 20;
    /// The bit of the high word that makes a NaN quiet.
    pub const QUIET: u32 = 1 << (Self::POINT - 1);
    /// The result of an invalid operation.
    pub const INVALID: u64 = ((SIGN | Self::INFINITY | Self::QUIET) as u64) << 32;

    pub fn builder(self) -> &'a Builder {
        self.0.low.builder
    }

    fn sources(self, others: &[Self]) -> Vec<Operand> {
        let all = std::iter::once(&self).chain(others);
        all.flat_map(|it| [it.0.low.operand, it.0.high.operand]).collect()
    }

    /// `op` of it and `others`.
    pub fn apply(self, op: Op, rounding: Rounding, others: &[Self]) -> Self {
        self.builder().compute_double(op, rounded(rounding), &self.sources(others))
    }

    /// Unlike the sum with its negation, this keeps the sign of a NaN in `other`.
    pub fn minus(self, other: Self, rounding: Rounding) -> Self {
        let modifiers = Modifiers { negate_b: true, ..rounded(rounding) };
        self.builder().compute_double(Op::Dadd, modifiers, &self.sources(&[other]))
    }

    pub fn times(self, other: Self) -> Self {
        self.apply(Op::Dmul, Rounding::Nearest, &[other])
    }

    /// `self * b + c`, rounded once, to nearest.
    pub fn multiply_add(self, b: Self, c: Self) -> Self {
        self.apply(Op::Dfma, Rounding::Nearest, &[b, c])
    }

    pub fn compare(self, compare: Compare, other: Self) -> Flag<'a> {
        let modifiers = Modifiers { compare, ..Modifiers::default() };
        let mask =
            self.builder().compute(Kind::Machine(Op::Dset), modifiers, &self.sources(&[other]));
        !mask.equals(0)
    }

    pub fn to_float(self, rounding: Rounding) -> Word<'a> {
        self.builder().compute(Kind::Machine(Op::D2f), rounded(rounding), &self.sources(&[]))
    }

    pub fn to_integer(self, signed: bool, rounding: Rounding) -> Word<'a> {
        let modifiers = Modifiers { signed, ..rounded(rounding) };
        self.builder().compute(Kind::Machine(Op::D2i), modifiers, &self.sources(&[]))
    }

    pub fn with_high(self, high: Word<'a>) -> Self {
        Self(Long { high, ..self.0 })
    }

    pub fn negated(self) -> Self {
        self.with_high(self.0.high ^ SIGN)
    }

    pub fn magnitude(self) -> Self {
        self.with_high(self.0.high & !SIGN)
    }

    /// The high word of its magnitude, made odd if the low word is not zero. That is enough to tell
    /// zeros, denormals, normal numbers, infinities and NaNs apart.
    pub fn summary(self) -> Word<'a> {
        (self.0.high & !SIGN) | self.0.low.min(false, 1)
    }

    pub fn is_nan(self) -> Flag<'a> {
        !self.summary().below(Self::INFINITY + 1)
    }
}
