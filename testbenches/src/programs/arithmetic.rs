//! Random instructions for the SPs, the SFUs, the double-precision unit and the tensor cores.

use tesla_isa::{
    CONSTANT_BANK_BYTES, Combine, Compare, Instruction, Modifier, Op, Operand, Rounding, Slot,
    Special, Unit, Width,
};

use super::INPUT_BYTES;
use super::writer::{Writer, number};

impl Writer<'_> {
    /// Any instruction that computes, with any operands and modifiers.
    pub fn arithmetic(&mut self) {
        let computes = |op: &&Op| {
            !matches!(op.row().unit, Unit::Control | Unit::Lsu | Unit::Ray)
                && !op.needs_draw()
                && self.config.lacks(&Instruction::new(**op)).is_none()
        };
        let mut ops: Vec<Op> = Op::ALL.iter().filter(computes).copied().collect();
        // More multiplies, for the dual issue.
        ops.extend([Op::Fmul; 5]);
        // And more `imad`s, so that they meet at the multipliers.
        ops.extend(self.config.full_multiplier.then_some([Op::Imad; 5]).into_iter().flatten());
        // The tensor cores have few instructions, and much to do for each.
        let on_tensor_cores = ops.iter().copied().filter(|op| op.row().unit == Unit::Tensor);
        ops.extend(on_tensor_cores.collect::<Vec<_>>());
        let mut it = Instruction::new(*self.random.pick(&ops));
        let row = it.op.row();
        it.guard = self.guard();
        for slot in row.slots {
            match slot {
                Slot::D => it.d = self.group(it.words(*slot)),
                Slot::A => it.a = self.group(it.words(*slot)),
                Slot::C => it.c = self.group(it.words(*slot)),
                Slot::Pd => it.pd = self.predicate(),
                Slot::Ps => it.ps = self.condition(),
                Slot::Long => it.b = number(self.random.bits() as u32),
                Slot::Special => {
                    let asked = Instruction { special: *self.random.pick(Special::ALL), ..it };
                    it = if self.config.lacks(&asked).is_none() { asked } else { it };
                }
                _ if it.op.reads_only_registers() => it.b = self.group(it.words(*slot)).into(),
                _ => {
                    it.b = match self.random.below(5) {
                        0 => number(
                            row.immediate
                                .expand(self.random.bits() as u32 >> self.random.below(20) >> 12),
                        ),
                        1 => Operand::Constant(
                            CONSTANT_BANK_BYTES
                                + 4 * self.random.below(INPUT_BYTES as usize / 4) as u32,
                        ),
                        _ => self.group(it.words(*slot)).into(),
                    }
                }
            }
        }
        let ieee_floats = self.config.ieee_floats;
        let has_two_roundings = !ieee_floats && matches!(it.op, Op::Fadd | Op::Fmul);
        let roundings = if has_two_roundings { &Rounding::ALL[..2] } else { Rounding::ALL };
        for modifier in row.modifiers {
            let (m, random) = (&mut it.modifiers, &mut self.random);
            match modifier {
                Modifier::NegateA | Modifier::InvertA | Modifier::HalfA => {
                    m.negate_a = random.one_in(3)
                }
                Modifier::NegateB | Modifier::InvertB | Modifier::HalfB => {
                    m.negate_b = random.one_in(3)
                }
                Modifier::NegateC => m.negate_c = random.one_in(3),
                Modifier::AbsoluteA => m.absolute_a = random.one_in(3),
                Modifier::AbsoluteB => m.absolute_b = random.one_in(3),
                Modifier::Signed => m.signed = random.one_in(2),
                Modifier::SignedA => m.signed_a = random.one_in(2),
                Modifier::SignedB => m.signed_b = random.one_in(2),
                Modifier::Saturate => m.saturate = random.one_in(8),
                Modifier::High => m.high = random.one_in(2),
                Modifier::Rounding => m.rounding = *random.pick(roundings),
                Modifier::Denormals => m.denormals = ieee_floats && random.one_in(2),
                Modifier::Compare => m.compare = *random.pick(Compare::ALL),
                Modifier::Combine => m.combine = *random.pick(Combine::ALL),
                Modifier::Width => m.width = *random.pick(Width::ALL),
                Modifier::Space
                | Modifier::Generic
                | Modifier::Caching
                | Modifier::Atomic
                | Modifier::Geometry
                | Modifier::Shuffle
                | Modifier::Segment
                | Modifier::Transpose
                | Modifier::AnyHit
                | Modifier::PairD
                | Modifier::PairSources => {}
            }
        }
        self.push(it);
    }
}
