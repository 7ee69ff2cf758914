//! The rules of `algebra` for the double-precision unit, whose operands are pairs of sources.

use tesla_isa::{Op, Slot};

use super::algebra::{Facts, Outcome, swap_sources};
use crate::compiler::ir::{Instruction, Kind, SIGN};

impl Facts {
    /// Moves changes of sign into the modifiers, and a number to where it needs no registers.
    pub fn double(&self, it: &mut Instruction) -> Outcome {
        let fits_b = |start: usize| it.is_literal_double(Slot::B, start..start + 2);
        if it.sources.len() >= 4 && fits_b(0) && !fits_b(2) && swap_sources(it) {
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
