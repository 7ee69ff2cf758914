//! Brings every operand into a form that its instruction can encode.
//!
//! A parameter, constant or number that must be in a register is moved there at each use. That
//! costs an instruction, where keeping it would cost a register.

use tesla_isa::{Compare, Immediate, Modifiers, Op, Slot};

use super::ir::{Builder, Function, Instruction, Kind, Operand};
use super::optimise::swap_sources;

/// The slots of an instruction's sources, in order.
pub fn source_slots(op: Op) -> impl Iterator<Item = Slot> {
    op.row()
        .slots
        .iter()
        .copied()
        .filter(|slot| matches!(slot, Slot::A | Slot::B | Slot::C | Slot::Ps))
}

fn is_register(operand: Operand) -> bool {
    matches!(operand, Operand::Value(_) | Operand::Frame | Operand::ZERO)
}

pub fn legalise(function: &mut Function) {
    Builder::rewrite(function, |b, mut it| {
        let to_register = |operand: &mut Operand| {
            if !is_register(*operand) {
                *operand = b.compute(Kind::Copy, Modifiers::default(), &[*operand]).into();
            }
        };
        match it.kind {
            Kind::Logic => {
                let word = b.flag(it.sources[0].opposite()).select(0, 1);
                let modifiers = Modifiers { compare: Compare::NotEqual, ..it.modifiers };
                let sources = vec![word.into(), Operand::ZERO, it.sources[1]];
                it = Instruction { kind: Kind::Machine(Op::Isetp), modifiers, sources, ..it };
            }
            Kind::Machine(op) => {
                if matches!(it.sources[..], [a, b, ..] if !is_register(a) && is_register(b)) {
                    swap_sources(&mut it);
                }
                let slots = it.sources.iter_mut().zip(source_slots(op));
                slots
                    .filter(|(_, slot)| matches!(slot, Slot::A | Slot::C))
                    .for_each(|it| to_register(it.0));
            }
            Kind::Load(_) | Kind::Store(_) => {
                if let Operand::Immediate(base) = it.sources[0] {
                    let address = base.wrapping_add_signed(it.offset);
                    (it.sources[0], it.offset) = match Immediate::Integer.compress(address) {
                        Some(_) => (Operand::ZERO, address as i32),
                        None => (address.into(), 0),
                    };
                }
                to_register(&mut it.sources[0]);
                // The allocator gathers the data of a wide store itself.
                if let [_, _, data] = &mut it.sources[..] {
                    to_register(data);
                }
            }
            _ => {}
        }
        b.push(it);
    });
}
