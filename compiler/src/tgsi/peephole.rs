//! Rules for what Mesa leaves in a shader. They take liberties with floats that PTX does not allow.

use tesla_isa::{Combine, Compare, Modifiers, Op};

use super::float::ONE;
use crate::ir::{Builder, Flag, Function, Instruction, Kind, Operand, SIGN, Word};
use crate::optimise::clean_up;

/// Each round lets the other passes fold what the last one found.
const MAX_ROUNDS: usize = 6;

pub fn optimise(function: &mut Function) {
    clean_up(function);
    for _ in 0..MAX_ROUNDS {
        if !sweep(function) {
            break;
        }
        clean_up(function);
    }
}

/// What is known of each value.
struct Facts {
    /// The instruction whose first result it is.
    definitions: Vec<Option<Instruction>>,
    reads: Vec<u32>,
}

/// Whether any rule fitted.
fn sweep(function: &mut Function) -> bool {
    let values = function.classes.len();
    let mut facts = Facts { definitions: vec![None; values], reads: vec![0; values] };
    for block in &function.blocks {
        let reads = block.instructions.iter().flat_map(Instruction::reads);
        reads.chain(block.final_reads()).for_each(|value| facts.reads[value.index()] += 1);
    }
    let mut changed = false;
    Builder::rewrite(function, |b, it| match facts.better(b, &it) {
        Some(result) => {
            b.assign(it.results[0], result);
            changed = true;
        }
        None => {
            if let Some(result) = it.results.first() {
                facts.definitions[result.index()] = Some(it.clone());
            }
            b.push(it);
        }
    });
    changed
}

impl Facts {
    fn definition(&self, operand: Operand) -> Option<&Instruction> {
        self.definitions[operand.value()?.index()].as_ref()
    }

    /// The definition of a value that only one instruction reads.
    fn private(&self, operand: Operand) -> Option<&Instruction> {
        self.definition(operand).filter(|it| self.reads[it.results[0].index()] == 1)
    }

    /// What can stand for the instruction's result.
    fn better(&self, b: &Builder, it: &Instruction) -> Option<Operand> {
        let Kind::Machine(op) = it.kind else { return None };
        let m = it.modifiers;
        match op {
            Op::Fadd if m == Modifiers::default() && it.sources[1] == Operand::ZERO => {
                Some(it.sources[0])
            }
            Op::Fadd => self.saturation(b, it).or_else(|| self.multiply_add(b, it)),
            Op::Fmul if m == Modifiers::default() && it.sources[1] == ONE.into() => {
                Some(it.sources[0])
            }
            Op::Fmax if m.negate_a != m.negate_b && it.sources[0] == it.sources[1] => {
                Some(b.word(it.sources[0]).absolute().into())
            }
            Op::Rcp => {
                let divisor = float(it.sources[0], m.absolute_a, m.negate_a)?;
                Some(divisor.recip().to_bits().into()).filter(|_| divisor.is_normal())
            }
            Op::And | Op::Or | Op::Xor => self.logic(b, it, op),
            Op::Fsetp => self.comparison(b, it),
            _ => None,
        }
    }

    /// A clamp to [0, 1] joins the arithmetic before it.
    fn saturation(&self, b: &Builder, it: &Instruction) -> Option<Operand> {
        let clamps = it.modifiers == Modifiers { saturate: true, ..Modifiers::default() };
        let inner =
            self.private(it.sources[0]).filter(|_| clamps && it.sources[1] == SIGN.into())?;
        let modifiers = Modifiers { saturate: true, ..inner.modifiers };
        matches!(inner.kind, Kind::Machine(Op::Fadd | Op::Fmul | Op::Fmad))
            .then(|| b.compute(inner.kind, modifiers, &inner.sources).into())
    }

    /// A product joins the sum that it goes into. One that is also used elsewhere does not, since
    /// `fmad` would round it differently.
    fn multiply_add(&self, b: &Builder, sum: &Instruction) -> Option<Operand> {
        let m = sum.modifiers;
        if m.absolute_a || m.absolute_b || m.rounding != Modifiers::default().rounding {
            return None;
        }
        let terms = [(sum.sources[0], m.negate_a), (sum.sources[1], m.negate_b)];
        [(terms[1], terms[0]), (terms[0], terms[1])].into_iter().find_map(|(product, addend)| {
            let is_product =
                |it: &&Instruction| it.kind == Kind::Machine(Op::Fmul) && !it.modifiers.saturate;
            let Instruction { modifiers, sources, .. } =
                self.private(product.0).filter(is_product)?;
            // Any other addend would first be moved to a register.
            addend.0.value()?;
            let negate_a = modifiers.negate_a ^ product.1;
            let modifiers =
                Modifiers { negate_a, negate_c: addend.1, saturate: m.saturate, ..*modifiers };
            Some(
                b.compute(Kind::Machine(Op::Fmad), modifiers, &[sources[0], sources[1], addend.0])
                    .into(),
            )
        })
    }

    /// If a predicate selects between two immediates: it, and those.
    fn selection(&self, operand: Operand) -> Option<(Operand, [u32; 2])> {
        let it = self.definition(operand).filter(|it| it.kind == Kind::Machine(Op::Sel))?;
        Some((it.sources[2], [it.sources[0].immediate()?, it.sources[1].immediate()?]))
    }

    /// If a word is all ones where a predicate holds, and zero elsewhere: the predicate.
    fn truth<'a>(&self, b: &'a Builder, operand: Operand, inverted: bool) -> Option<Flag<'a>> {
        let flag = match self.selection(operand)? {
            (by, [u32::MAX, 0]) => b.flag(by),
            (by, [0, u32::MAX]) => !b.flag(by),
            _ => return None,
        };
        Some(if inverted { !flag } else { flag })
    }

    /// Logic on the results of comparisons is logic on predicates.
    fn logic(&self, b: &Builder, it: &Instruction, op: Op) -> Option<Operand> {
        let m = it.modifiers;
        let first = self.truth(b, it.sources[0], m.negate_a)?;
        let word: Word = match (op, self.truth(b, it.sources[1], m.negate_b), it.sources[1]) {
            (Op::And, Some(second), _) => (!(first & second)).select(0, !0),
            (Op::Or, Some(second), _) => (!(first | second)).select(0, !0),
            (Op::Xor, Some(second), _) => (!(first ^ second)).select(0, !0),
            (Op::And, _, other) if !m.negate_b => (!first).select(0, other),
            (Op::Xor, _, Operand::Immediate(u32::MAX)) => first.select(0, !0),
            _ => return None,
        };
        Some(word.into())
    }

    /// A comparison of an immediate with another, or with a selection between two, needs no floats.
    fn comparison(&self, b: &Builder, it: &Instruction) -> Option<Operand> {
        let (m, a) = (it.modifiers, it.sources[0]);
        let (by, choices) =
            a.immediate().map(|it| (Operand::TRUE, [it; 2])).or_else(|| self.selection(a))?;
        let other = float(it.sources[1], m.absolute_b, m.negate_b)?;
        let holds = |bits: u32| {
            let order = float(bits.into(), m.absolute_a, m.negate_a)?.partial_cmp(&other)?;
            let outcome =
                [Compare::Less, Compare::Equal, Compare::Greater][(order as isize + 1) as usize];
            Some(m.compare as u8 & outcome as u8 != 0)
        };
        let outcome = b.flag(match (holds(choices[0])?, holds(choices[1])?) {
            (true, false) => by,
            (false, true) => by.opposite(),
            (both, _) => u32::from(both).into(),
        });
        Some(match m.combine {
            Combine::Alone => outcome.into(),
            combine => outcome.combine(combine, b.flag(it.sources[2])).into(),
        })
    }
}

/// An immediate under its modifiers, unless the chip would flush it.
fn float(operand: Operand, absolute: bool, negate: bool) -> Option<f32> {
    let value = Some(f32::from_bits(operand.immediate()?)).filter(|it| !it.is_subnormal())?;
    let value = if absolute { value.abs() } else { value };
    Some(if negate { -value } else { value })
}
