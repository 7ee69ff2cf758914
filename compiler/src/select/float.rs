//! Single-precision arithmetic.

use tesla_isa::{Compare, Modifiers, Op, Rounding};

use super::{Selected, Selector};
use crate::expand::{HIDDEN_BIT, INFINITY};
use crate::ir::{Double, Routine, SIGN, Word};
use crate::ptx::{Instruction, Type};

const ONE: u32 = 1_f32.to_bits();

/// The rounding among the suffixes, to a float (`.rz`) or to a whole number (`.rzi`).
pub fn rounding(it: &Instruction) -> Option<Rounding> {
    let named = |name: &str| it.suffixes().any(|suffix| suffix.trim_end_matches('i') == name);
    Rounding::ALL.iter().copied().find(|rounding| named(rounding.name()))
}

fn fused<'a>(it: &Instruction, sources: [Word<'a>; 3]) -> Word<'a> {
    let result = Routine::FusedMultiplyAdd(rounding(it).unwrap_or_default()).apply(&sources)[0];
    if it.has("sat") { result.flushed(true) } else { result }
}

impl Selector<'_, '_> {
    pub(super) fn float_arithmetic(&mut self, it: &Instruction, ty: Type) -> Selected {
        let [a, b] = self.words(it, ty)?;
        let b = if it.name() == "sub" { b ^ SIGN } else { b };
        let op = if it.name() == "mul" { Op::Fmul } else { Op::Fadd };
        let result = match (rounding(it).unwrap_or_default(), op) {
            (rounding @ (Rounding::Nearest | Rounding::Zero), _) => a.binary(
                op,
                Modifiers { rounding, saturate: it.has("sat"), ..Modifiers::default() },
                b,
            ),
            (_, Op::Fadd) => fused(it, [a, self.b.word(ONE), b]),
            // Adding this zero keeps the sign of a zero product.
            (Rounding::Down, _) => fused(it, [a, b, self.b.word(0)]),
            (Rounding::Up, _) => fused(it, [a, b, self.b.word(SIGN)]),
        };
        self.write(&it.operands[0], result)
    }

    pub(super) fn float_multiply_add(&mut self, it: &Instruction, ty: Type) -> Selected {
        let [a, b, c] = self.words(it, ty)?;
        let exact = match rounding(it) {
            None => false,
            Some(Rounding::Nearest) => {
                self.context.options.exact_fma || (it.name() == "fma" && it.has("ftz"))
            }
            Some(_) => true,
        };
        let modifiers = Modifiers { saturate: it.has("sat"), ..Modifiers::default() };
        let result =
            if exact { fused(it, [a, b, c]) } else { a.ternary(Op::Fmad, modifiers, b, c) };
        self.write(&it.operands[0], result)
    }

    pub(super) fn float_divide(&mut self, it: &Instruction, ty: Type) -> Selected {
        let [a, b] = self.words(it, ty)?;
        let result = match rounding(it) {
            Some(rounding) => Routine::DivideFloat(rounding).apply(&[a, b])[0],
            None if it.has("full") => {
                // The reciprocal of so large a divisor would be flushed.
                let huge = (b & !SIGN).compare_floats(Compare::Greater, 253 << 23);
                let scale = huge.select(0.25_f32.to_bits(), ONE);
                a.times(scale).times(b.times(scale).through(Op::Rcp))
            }
            None => a.times(b.through(Op::Rcp)),
        };
        self.write(&it.operands[0], result)
    }

    pub(super) fn float_function(&mut self, it: &Instruction, ty: Type) -> Selected {
        let [a] = self.words(it, ty)?;
        let result = match (it.name(), rounding(it)) {
            ("rcp", Some(rounding)) => {
                Routine::DivideFloat(rounding).apply(&[self.b.word(ONE), a])[0]
            }
            ("sqrt", Some(rounding)) => Routine::SquareRoot(rounding).apply(&[a])[0],
            ("rcp", _) => a.through(Op::Rcp),
            ("sqrt", _) => a.through(Op::Rsqrt).through(Op::Rcp),
            ("rsqrt", _) => a.through(Op::Rsqrt),
            ("sin", _) => a.through(Op::RrSin).through(Op::Sin),
            ("cos", _) => a.through(Op::RrSin).through(Op::Cos),
            ("ex2", _) => a.through(Op::RrEx2).through(Op::Ex2),
            _ => a.through(Op::Lg2),
        };
        self.write(&it.operands[0], result)
    }

    pub(super) fn float_extreme(&mut self, it: &Instruction, ty: Type) -> Selected {
        let [a, b] = self.words(it, ty)?;
        let op = if it.name() == "min" { Op::Fmin } else { Op::Fmax };
        let mut result = a.binary(op, Modifiers::default(), b);
        if it.has("NaN") {
            result = a.compare_floats(Compare::Unordered, b).select(!SIGN, result);
        }
        self.write(&it.operands[0], result)
    }

    /// `abs`, `neg` and `copysign`, which change the sign bit alone.
    pub(super) fn float_sign(&mut self, it: &Instruction, ty: Type) -> Selected {
        let [a, b] = self.words(it, ty)?;
        let result = match it.name() {
            "abs" => a & !SIGN,
            "neg" => a ^ SIGN,
            _ => (a & SIGN) | (b & !SIGN),
        };
        self.write(&it.operands[0], if it.has("ftz") { result.flushed(false) } else { result })
    }

    /// `testp`, for which zero is a normal number.
    pub(super) fn classify(&mut self, it: &Instruction, ty: Type) -> Selected {
        let bits = self.raw(&it.operands[1], ty)?;
        let (magnitude, least, infinity) = match ty.bits {
            64 => (Double(bits).summary(), 1 << Double::POINT, Double::INFINITY),
            _ => (bits.low & !SIGN, HIDDEN_BIT, INFINITY),
        };
        let result = match it.suffixes().next() {
            Some("finite") => magnitude.below(infinity),
            Some("infinite") => magnitude.equals(infinity),
            Some("number") => magnitude.below(infinity + 1),
            Some("notanumber") => !magnitude.below(infinity + 1),
            Some("normal") => (magnitude - least).below(infinity - least) | magnitude.equals(0),
            Some("subnormal") => (magnitude - 1).below(least - 1),
            _ => return super::invalid("it names no class of number"),
        };
        self.write_flag(&it.operands[0], result)
    }
}
