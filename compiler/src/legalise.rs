//! Brings every operand into a form that its instruction can encode.
//!
//! A parameter, constant or number that must be in a register is moved there at each use. That
//! costs an instruction, where keeping it would cost a register. `hoist` keeps some, if it can.

use tesla_isa::{Compare, Immediate, Modifiers, Op, Slot, WARP_SIZE};

use super::ir::{Builder, Function, Instruction, Kind, Operand};
use super::optimise::swap_sources;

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
            Kind::Machine(Op::Shfl) => {
                if let Operand::Immediate(n) = it.sources[0] {
                    (it.sources[0], it.offset) = (Operand::ZERO, (n % WARP_SIZE as u32) as i32);
                }
            }
            Kind::Machine(_) if !it.is_double() => {
                if matches!(it.sources[..], [a, b, ..] if !is_register(a) && is_register(b)) {
                    swap_sources(&mut it);
                }
            }
            Kind::Event(_) => it.sources.iter_mut().for_each(to_register),
            kind if kind.access().is_some() => {
                if let Operand::Immediate(base) = it.sources[0] {
                    let address = base.wrapping_add_signed(it.offset);
                    (it.sources[0], it.offset) = match Immediate::Integer.compress(address) {
                        Some(_) => (Operand::ZERO, address as i32),
                        None => (address.into(), 0),
                    };
                }
                to_register(&mut it.sources[0]);
            }
            _ => {}
        }
        let b_is_free = !matches!(it.kind, Kind::Machine(op) if op.reads_only_registers());
        // The allocator gathers the words of a wide operand itself.
        for (slot, sources) in it.operands() {
            match (slot, &mut it.sources[sources]) {
                (Slot::B, _) if b_is_free => {}
                (Slot::A | Slot::B | Slot::C | Slot::Data, [word]) => to_register(word),
                _ => {}
            }
        }
        b.push(it);
    });
}
