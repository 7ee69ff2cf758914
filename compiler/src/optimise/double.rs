//! The rules of `algebra` for the double-precision unit, whose operands are pairs of sources.

use tesla_isa::{Op, Slot};

use super::algebra::{Facts, Outcome, swap_sources};
use crate::ir::{Double, Instruction, Kind, Operand, SIGN};

/// Whether a double is known to be finite.
fn is_number(words: &[Operand]) -> bool {
    matches!(words, [_, Operand::Immediate(high)] if high & Double::INFINITY != Double::INFINITY)
}

impl Facts {
    /// Moves changes of sign into the modifiers, and a number to where it needs no registers.
    pub fn double(&self, it: &mut Instruction) -> Outcome {
        let fits_b = |start: usize| it.is_literal_double(Slot::B, start..start + 2);
        // The order of the sources decides between two NaNs, so all of them but one must be numbers.
        let numbers = it.sources.chunks(2).filter(|pair| is_number(pair)).count();
        let commutes = it.kind == Kind::Machine(Op::Dset) || numbers + 1 >= it.sources.len() / 2;
        if it.sources.len() >= 4 && fits_b(0) && !fits_b(2) && commutes && swap_sources(it) {
            return Outcome::Changed;
        }
        for (slot, sources) in
            it.operands().into_iter().filter(|_| it.kind != Kind::Machine(Op::I2d))
        {
            let (m, high) = (&mut it.modifiers, &mut it.sources[sources.end - 1]);
            let (negate, absolute) = match slot {
                Slot::A => (&mut m.negate_a, Some(&mut m.absolute_a)),
                Slot::B => (&mut m.negate_b, Some(&mut m.absolute_b)),
                _ => (&mut m.negate_c, None),
            };
            if let Some((inner, SIGN)) = self.with_immediate(*high, Op::Xor) {
                *negate ^= !absolute.is_some_and(|it| *it);
                *high = inner;
            } else if let Some(absolute) = absolute
                && let Some((inner, 0x7fff_ffff)) = self.with_immediate(*high, Op::And)
            {
                (*absolute, *high) = (true, inner);
            } else {
                continue;
            }
            return Outcome::Changed;
        }
        Outcome::Unchanged
    }
}
