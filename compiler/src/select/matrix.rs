//! Dot products, in a thread or on the tensor cores, and the loads that feed those.

use tesla_isa::{Modifiers, Op, Slot};

use super::operand::U32;
use super::{Selected, Selector, invalid};
use crate::ir::Kind;
use crate::ptx::{Instruction, Type};

/// The suffixes that name types, in their order.
fn type_names(it: &Instruction) -> Vec<&str> {
    it.suffixes().filter(|suffix| Type::named(suffix).is_some()).collect()
}

/// For a product of `a` and `b`, whose types have these names.
fn signs(a: &str, b: &str) -> Modifiers {
    Modifiers { signed_a: a.starts_with('s'), signed_b: b.starts_with('s'), ..Modifiers::default() }
}

impl Selector<'_, '_> {
    /// `dp4a` and `dp2a`.
    pub(super) fn dot_product(&mut self, it: &Instruction, _: Type) -> Selected {
        let ([a, b, c], types) = (self.words(it, U32)?, type_names(it));
        let modifiers = Modifiers { high: it.has("hi"), ..signs(types[0], types[1]) };
        let op = match it.name() {
            "dp4a" => Op::Dp4a,
            _ if it.has("lo") != it.has("hi") => Op::Dp2a,
            _ => return invalid("it takes `.lo` or `.hi`"),
        };
        self.write(&it.operands[0], a.ternary(op, modifiers, b, c))
    }

    /// `mma`
    pub(super) fn multiply_matrices(&mut self, it: &Instruction, _: Type) -> Selected {
        let (of_halves, saturate) = (it.has("m16n8k8"), it.has("satfinite"));
        let (op, modifiers) = match type_names(it)[..] {
            _ if !it.opcode.contains(".row.col.") => return invalid("it takes `.row.col`"),
            ["f16", "f16", "f16", "f16"] if of_halves && !saturate => {
                (Op::Hmma, Modifiers::default())
            }
            ["f32", "f16", "f16", "f32"] if of_halves && !saturate => {
                (Op::Fmma, Modifiers::default())
            }
            ["s32", a @ ("s8" | "u8"), b @ ("s8" | "u8"), "s32"] if it.has("m8n8k16") => {
                (Op::Imma, Modifiers { saturate, ..signs(a, b) })
            }
            _ => {
                return invalid(
                    "`.m16n8k8` multiplies `.f16` into `.f16` or `.f32`, and `.m8n8k16` bytes into `.s32`",
                );
            }
        };
        let words = |slot| tesla_isa::Instruction::new(op).words(slot) as usize;
        let mut sources = Vec::new();
        for (operand, slot) in it.operands[1..].iter().zip([Slot::A, Slot::B, Slot::C]) {
            sources.extend(self.vector(operand, words(slot))?);
        }
        let results = self.b.values(words(Slot::D));
        self.b.emit(Kind::Machine(op), modifiers, &results, &sources);
        self.write_vector(&it.operands[0], &results)
    }

    /// `ldmatrix`
    pub(super) fn load_matrices(&mut self, it: &Instruction, _: Type) -> Selected {
        let Some(count) = [1, 2, 4].into_iter().find(|count| it.has(&format!("x{count}"))) else {
            return invalid("it takes one of `.x1`, `.x2` and `.x4`");
        };
        let results = self.location(it, &it.operands[1])?.load_matrices(count, it.has("trans"))?;
        self.write_vector(&it.operands[0], &results)
    }
}
