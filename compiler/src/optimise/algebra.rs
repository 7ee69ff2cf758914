//! Rules that make one instruction simpler, given what is known of its sources.

use tesla_isa::{CONSTANT_BANK_BYTES, Combine, Compare, Immediate, Modifier, Modifiers, Op, Space};

use super::evaluate::{compare, evaluate};
use super::known_bits::KnownBits;
use crate::ir::{HALF_SIGNS, Instruction, Kind, Operand, SIGN};

/// What is known of the values defined so far.
pub struct Facts {
    /// The instruction of each value that is a first result, and its block.
    pub definitions: Vec<Option<(Instruction, usize)>>,
    pub known: KnownBits,
    /// The block being simplified.
    pub block: usize,
}

/// What a rule did.
pub enum Outcome {
    Unchanged,
    Changed,
    /// The instruction is not needed: these are its results.
    Replaced(Vec<Operand>),
}

fn replaced(operand: impl Into<Operand>) -> Outcome {
    Outcome::Replaced(vec![operand.into()])
}

fn becomes(it: &mut Instruction, op: Op, sources: &[Operand]) -> Outcome {
    *it = Instruction::new(Kind::Machine(op), &it.results, sources, it.line);
    Outcome::Changed
}

/// Exchanges the first two operands, if the modifiers can make up for it.
pub fn swap_sources(it: &mut Instruction) -> bool {
    use Op::*;
    let m = &mut it.modifiers;
    match it.kind {
        Kind::Machine(Isetp | Fsetp | Fcmp | Dset) => {
            let code = m.compare as usize;
            m.compare = Compare::ALL[(code & 0b1010) | ((code & 1) << 2) | ((code >> 2) & 1)];
        }
        Kind::Machine(Sel) => it.sources[2] = it.sources[2].opposite(),
        Kind::Machine(Iadd | Iaddc | And | Or | Xor | Imin | Imax | Imul24 | Imad24 | Imad16)
        | Kind::Machine(Fadd | Fmul | Fmad | Fmin | Fmax | Dadd | Dmul | Dfma | Dmin | Dmax)
        | Kind::Machine(Ffma | Imad | Hadd2 | Hmul2 | Hfma2)
        | Kind::Multiply
        | Kind::MultiplyHigh
        | Kind::Logic => {}
        _ => return false,
    }
    std::mem::swap(&mut m.negate_a, &mut m.negate_b);
    std::mem::swap(&mut m.absolute_a, &mut m.absolute_b);
    let words = if it.is_double() { 2 } else { 1 };
    it.sources[..2 * words].rotate_left(words);
    true
}

impl Facts {
    fn definition(&self, operand: Operand) -> Option<&Instruction> {
        let Operand::Value(value) = operand else { return None };
        self.definitions[value.index()].as_ref().map(|(instruction, _)| instruction)
    }

    /// If `operand` is a plain `op` of something and an immediate: those two.
    pub fn with_immediate(&self, operand: Operand, op: Op) -> Option<(Operand, u32)> {
        let it = self.definition(operand)?;
        let plain = it.kind == Kind::Machine(op) && it.modifiers == Modifiers::default();
        plain.then(|| Some((it.sources[0], it.sources[1].immediate()?)))?
    }

    /// Applies one rule, if any fits.
    pub fn apply(&self, it: &mut Instruction) -> Outcome {
        match it.kind {
            Kind::Copy => return replaced(it.sources[0]),
            kind if kind.access().is_some() => return self.access(it),
            _ if it.is_double() => return self.double(it),
            Kind::Machine(_) | Kind::Logic | Kind::Multiply | Kind::MultiplyHigh
                if it.is_pure() => {}
            _ => return Outcome::Unchanged,
        }
        if let Some(results) = evaluate(it) {
            return Outcome::Replaced(results);
        }
        if self.known.result(it) == 0 {
            return replaced(0);
        }
        // Only the second source can be a constant or an immediate.
        let rank = |operand| match operand {
            Operand::Immediate(_) => 2,
            Operand::Constant(_) => 1,
            _ => 0,
        };
        if matches!(it.sources[..], [a, b, ..] if rank(a) > rank(b)) && swap_sources(it) {
            return Outcome::Changed;
        }
        if self.absorb_modifiers(it) {
            return Outcome::Changed;
        }
        match it.kind {
            Kind::Logic => self.logic(it),
            Kind::Machine(Op::Sel) => match it.sources[..] {
                [_, no, Operand::FALSE] => replaced(no),
                [yes, no, by] if yes == no || by == Operand::TRUE => replaced(yes),
                _ => Outcome::Unchanged,
            },
            Kind::Machine(Op::Ext) => self.extension(it),
            Kind::Machine(Op::H2f) => self.widening(it),
            Kind::Machine(Op::Isetp) => self.comparison(it),
            Kind::Multiply | Kind::Machine(Op::Imad16 | Op::Imad24) => self.product(it),
            Kind::Machine(op) if !it.modifiers.negate_a => self.identity(it, op),
            _ => Outcome::Unchanged,
        }
    }

    /// Moves a negation, inversion or absolute value from a source's definition into the modifiers,
    /// and out of the modifiers into an immediate.
    fn absorb_modifiers(&self, it: &mut Instruction) -> bool {
        let Kind::Machine(op) = it.kind else { return false };
        let (row, m) = (op.row(), &mut it.modifiers);
        let float = row.immediate == Immediate::Float || op.is_half_pair();
        let signs = if op.is_half_pair() { HALF_SIGNS } else { SIGN };
        let has = |modifier| row.modifiers.contains(&modifier);
        if let Some(Operand::Immediate(bits)) = it.sources.get_mut(1)
            && !float
            && std::mem::take(&mut m.negate_b)
        {
            *bits = match op {
                Op::Iadd => bits.wrapping_neg(),
                Op::Imad16 => *bits >> 16,
                _ => !*bits,
            };
            return true;
        }
        let slots = [
            (&mut m.negate_a, Some(&mut m.absolute_a)),
            (&mut m.negate_b, Some(&mut m.absolute_b)),
            (&mut m.negate_c, None),
        ];
        for (source, (negate, absolute)) in it.sources.iter_mut().zip(slots) {
            let flipped = |mask| self.with_immediate(*source, Op::Xor).filter(|it| it.1 == mask);
            let inner = if float && has(Modifier::NegateA) {
                if let Some((inner, _)) = flipped(signs) {
                    *negate ^= !absolute.is_some_and(|it| *it);
                    inner
                } else if let Some(absolute) = absolute
                    && let Some((inner, kept)) = self.with_immediate(*source, Op::And)
                    && kept == !signs
                {
                    *absolute = true;
                    inner
                } else {
                    continue;
                }
            } else if let Some((inner, _)) = flipped(u32::MAX).filter(|_| has(Modifier::InvertA)) {
                *negate ^= true;
                inner
            } else if let Some(inner) = self.negation(*source).filter(|_| op == Op::Iadd) {
                *negate ^= true;
                inner
            } else {
                continue;
            };
            *source = inner;
            return true;
        }
        false
    }

    fn negation(&self, operand: Operand) -> Option<Operand> {
        let it = self.definition(operand).filter(|it| it.kind == Kind::Machine(Op::Iadd))?;
        (it.modifiers.negate_a && it.sources[1] == Operand::ZERO).then_some(it.sources[0])
    }

    /// Operations with an immediate that do nothing, or that merge with the one before.
    fn identity(&self, it: &mut Instruction, op: Op) -> Outcome {
        let [a, Operand::Immediate(b), ..] = it.sources[..] else { return Outcome::Unchanged };
        let ones = self.known.ones(a);
        match (op, b, self.with_immediate(a, op)) {
            (Op::Iadd | Op::Or | Op::Xor | Op::Shl | Op::Shr, 0, _) => replaced(a),
            (Op::Or, u32::MAX, _) => replaced(b),
            (Op::And, ..) if ones & !b == 0 => replaced(a),
            (Op::Imin, ..) if !it.modifiers.signed && ones <= b => replaced(a),
            (Op::Shr, ..) if it.modifiers.signed && ones & SIGN == 0 => {
                becomes(it, op, &[a, b.into()])
            }
            (Op::Shr, 31, _) if it.modifiers.signed && self.is_sign_mask(a) => replaced(a),
            (Op::Iadd, _, Some((x, c))) => becomes(it, op, &[x, b.wrapping_add(c).into()]),
            (Op::And, _, Some((x, c))) => becomes(it, op, &[x, (b & c).into()]),
            (Op::Xor, _, Some((x, c))) => becomes(it, op, &[x, (b ^ c).into()]),
            (Op::Shl, _, Some((x, c))) => becomes(it, op, &[x, b.saturating_add(c).into()]),
            (Op::Iaddc, 0, _) if it.sources[2] == Operand::FALSE => {
                Outcome::Replaced(vec![a, Operand::FALSE])
            }
            (Op::Iaddc, u32::MAX, _) if it.sources[2] == Operand::TRUE => {
                Outcome::Replaced(vec![a, Operand::TRUE])
            }
            _ => Outcome::Unchanged,
        }
    }

    fn is_sign_mask(&self, operand: Operand) -> bool {
        self.definition(operand).is_some_and(|it| {
            it.kind == Kind::Machine(Op::Shr) && it.modifiers.signed && it.sources[1] == 31.into()
        })
    }

    fn product(&self, it: &mut Instruction) -> Outcome {
        let [a, b, c] = it.sources[..] else { return Outcome::Unchanged };
        let without_addend = Instruction { sources: vec![a, b, Operand::ZERO], ..it.clone() };
        match (it.kind, b) {
            _ if self.known.result(&without_addend) == 0 => replaced(c),
            (Kind::Multiply, Operand::Immediate(1)) => becomes(it, Op::Iadd, &[a, c]),
            (Kind::Multiply, Operand::Immediate(b))
                if b.is_power_of_two() && c == Operand::ZERO =>
            {
                becomes(it, Op::Shl, &[a, b.ilog2().into()])
            }
            _ => Outcome::Unchanged,
        }
    }

    /// If `operand` only extends something of at least `bytes` bytes: that.
    fn unextended(&self, operand: Operand, bytes: u32) -> Option<Operand> {
        let it = self.definition(operand).filter(|it| it.kind == Kind::Machine(Op::Ext))?;
        (it.modifiers.width.bytes() >= bytes).then_some(it.sources[0])
    }

    fn extension(&self, it: &mut Instruction) -> Outcome {
        let (a, signed, bytes) = (it.sources[0], it.modifiers.signed, it.modifiers.width.bytes());
        let extended = self.definition(a).is_some_and(|inner| {
            matches!(inner.kind, Kind::Load(_) | Kind::Machine(Op::Ext))
                && inner.modifiers.signed
                && inner.modifiers.width.bytes() <= bytes
        });
        if (signed && extended) || self.known.ones(a) >> (8 * bytes - u32::from(signed)) == 0 {
            return replaced(a);
        }
        self.unextended(a, bytes).map_or(Outcome::Unchanged, |inner| {
            it.sources[0] = inner;
            Outcome::Changed
        })
    }

    /// `h2f` picks its half itself.
    fn widening(&self, it: &mut Instruction) -> Outcome {
        let a = it.sources[0];
        match (self.unextended(a, 2), self.with_immediate(a, Op::Shr)) {
            _ if it.modifiers.negate_a => return Outcome::Unchanged,
            (Some(pair), _) => it.sources[0] = pair,
            (_, Some((pair, 16))) => (it.sources[0], it.modifiers.negate_a) = (pair, true),
            _ => return Outcome::Unchanged,
        }
        Outcome::Changed
    }

    /// A comparison of a selection between two immediates is its predicate, or is known.
    fn comparison(&self, it: &Instruction) -> Outcome {
        let selection =
            self.definition(it.sources[0]).filter(|it| it.kind == Kind::Machine(Op::Sel));
        let (Some(selection), Operand::Immediate(b), Combine::Alone) =
            (selection, it.sources[1], it.modifiers.combine)
        else {
            return Outcome::Unchanged;
        };
        let [Operand::Immediate(yes), Operand::Immediate(no), by] = selection.sources[..] else {
            return Outcome::Unchanged;
        };
        match (compare(it.modifiers, yes, b), compare(it.modifiers, no, b)) {
            (true, false) => replaced(by),
            (false, true) => replaced(by.opposite()),
            (both, _) => replaced(u32::from(both)),
        }
    }

    /// The chip combines predicates only as part of a comparison, so this repeats a nearby one.
    fn logic(&self, it: &mut Instruction) -> Outcome {
        let (a, b, combine) = (it.sources[0], it.sources[1], it.modifiers.combine);
        match (combine, b) {
            (Combine::And, Operand::FALSE) | (Combine::Or, Operand::TRUE) => return replaced(b),
            (Combine::Xor, Operand::TRUE) => return replaced(a.opposite()),
            (_, Operand::Immediate(_)) => return replaced(a),
            _ => {}
        }
        let later_first = if a.value() > b.value() { [(a, b), (b, a)] } else { [(b, a), (a, b)] };
        for (compared, other) in later_first {
            let Some((test, block)) =
                compared.value().and_then(|it| self.definitions[it.index()].as_ref())
            else {
                continue;
            };
            if matches!(test.kind, Kind::Machine(Op::Isetp | Op::Fsetp | Op::Fcmp))
                && test.modifiers.combine == Combine::Alone
                && *block == self.block
            {
                let flip = match (compared, test.kind) {
                    (Operand::Value(_), _) => 0,
                    (_, Kind::Machine(Op::Isetp)) => Compare::Ordered as usize,
                    _ => Compare::True as usize,
                };
                let compare = Compare::ALL[test.modifiers.compare as usize ^ flip];
                it.kind = test.kind;
                it.modifiers = Modifiers { compare, combine, ..test.modifiers };
                it.sources = vec![test.sources[0], test.sources[1], other];
                return Outcome::Changed;
            }
        }
        Outcome::Unchanged
    }

    /// Folds additions into the offset, and makes operands of words at known constant addresses.
    fn access(&self, it: &mut Instruction) -> Outcome {
        let (address, bytes) = (it.sources[0], it.modifiers.width.bytes());
        if let Operand::Immediate(base) = address {
            let at = base.wrapping_add_signed(it.offset);
            let whole_words = bytes >= 4 && at % bytes == 0 && at < 2 * CONSTANT_BANK_BYTES;
            if it.modifiers.space == Space::Constant
                && whole_words
                && matches!(it.kind, Kind::Load(_))
            {
                return Outcome::Replaced(
                    (at..at + bytes).step_by(4).map(Operand::Constant).collect(),
                );
            }
        }
        let disjoint = |&(base, bits): &(Operand, u32)| self.known.ones(base) & bits == 0;
        let sum = self.with_immediate(address, Op::Iadd);
        if let Some((base, added)) = sum.or(self.with_immediate(address, Op::Or).filter(disjoint)) {
            let offset = added.wrapping_add_signed(it.offset);
            if Immediate::Integer.compress(offset).is_some() {
                (it.sources[0], it.offset) = (base, offset as i32);
                return Outcome::Changed;
            }
        }
        match it.sources.get(2).and_then(|&data| self.unextended(data, bytes)) {
            Some(data) => {
                it.sources[2] = data;
                Outcome::Changed
            }
            None => Outcome::Unchanged,
        }
    }
}
