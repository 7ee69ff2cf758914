//! Halves. The chip works on pairs, so a lone half is the low one of a pair whose other is ignored.

use tesla_isa::{Modifiers, Op, Rounding};

use super::convert::{half_to_single, single_to_half};
use super::operand::U32;
use super::{Selected, Selector};
use crate::ir::{HALF_SIGNS, Word};
use crate::ptx::{Instruction, Type};

const EXPONENTS: u32 = 0x7c00_7c00;

/// Whether an instruction's operands are halves or pairs of them.
pub fn is_on_halves(it: &Instruction) -> bool {
    matches!(it.suffixes().last(), Some("f16" | "f16x2"))
}

/// The pair, with each denormal made a zero if the instruction says `.ftz`.
pub fn flushed<'a>(it: &Instruction, pair: Word<'a>) -> Word<'a> {
    if !it.has("ftz") {
        return pair;
    }
    // Any exponent but zero carries into the sign's place.
    let normal = ((pair & EXPONENTS) + EXPONENTS) & HALF_SIGNS;
    pair & ((normal - (normal >> 15)) | HALF_SIGNS)
}

impl<'a> Selector<'a, '_> {
    pub(super) fn half_arithmetic(&mut self, it: &Instruction, _: Type) -> Selected {
        let [a, b, c] = self.words(it, U32)?.map(|pair| flushed(it, pair));
        let modifiers = Modifiers { saturate: it.has("sat"), ..Modifiers::default() };
        let result = match it.name() {
            "add" => a.binary(Op::Hadd2, modifiers, b),
            "sub" => a.binary(Op::Hadd2, modifiers, b ^ HALF_SIGNS),
            "mul" => a.binary(Op::Hmul2, modifiers, b),
            "fma" => a.ternary(Op::Hfma2, modifiers, b, c),
            "neg" => a ^ HALF_SIGNS,
            _ => a & !HALF_SIGNS,
        };
        self.write(&it.operands[0], flushed(it, result))
    }

    /// The low half of a word as a float, which is exact.
    pub(super) fn widen_half(&self, half: Word<'a>) -> Word<'a> {
        match self.context.options.config.halves {
            true => half.through(Op::H2f),
            false => half_to_single(half),
        }
    }

    /// A float as a half. A denormal one counts only with `denormals`.
    pub(super) fn round_to_half(
        &self,
        single: Word<'a>,
        rounding: Rounding,
        denormals: bool,
    ) -> Word<'a> {
        if !self.context.options.config.halves {
            return single_to_half(single, rounding, denormals);
        }
        let may_matter = !denormals && matches!(rounding, Rounding::Down | Rounding::Up);
        let single = if may_matter { single.flushed(false) } else { single };
        single.unary(Op::F2h, Modifiers { rounding, ..Modifiers::default() })
    }
}
