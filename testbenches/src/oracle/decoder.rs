//! What the decoder should make of a word, by the instruction set's own codec.

use tesla_hw::prelude::*;
use tesla_hw::sm::types::{Condition, Decoded, RegisterRange, Unit};
use tesla_hw::vocabulary::{Fault, Modifiers};
use tesla_isa::{Config, Instruction, Op, Operand, Register, Slot};

/// The word's instruction, if the chip can run it for a kernel or a draw that has so many registers.
pub fn instruction(
    word: u64,
    registers: u32,
    drawing: bool,
    config: &Config,
) -> Option<Instruction> {
    let legal = |it: &Instruction| {
        it.registers() <= registers && config.lacks(it).is_none() && it.op.is_legal_in(drawing)
    };
    Instruction::decode(word).ok().filter(legal)
}

/// The address of its constant operand.
pub fn constant(instruction: &Instruction) -> Option<u32> {
    if let Operand::Constant(address) = instruction.b { Some(address) } else { None }
}

/// `found`, with what matters about a faulty instruction put right.
pub fn faulty(fault: Fault, found: Decoded) -> Decoded {
    Decoded { fault, unit: Unit::Control, ..found }
}

/// `found`, with what matters about a legal one put right. A constant operand counts as zero.
pub fn decoded(it: &Instruction, word: u64, config: &Config, found: Decoded) -> Decoded {
    let span = |slot: Option<Slot>, found: RegisterRange| match it
        .spans()
        .find(|span| Some(span.0) == slot)
    {
        Some((_, Register(first), words)) => {
            RegisterRange { used: true, first: first.to_bits(), extra: (words - 1).to_bits() }
        }
        None => RegisterRange { used: false, ..found },
    };
    let among = |slots: &[Slot]| slots.iter().copied().find(|&slot| it.op.has(slot));
    let access = it.op.has(Slot::Address) || it.op == Op::Out;
    let second = among(if access { &[Slot::Data, Slot::C] } else { &[Slot::B] });
    let mut b = span(second, found.b);
    if access {
        // The load/store unit collects this many registers, even of zeros.
        b.extra = second.map_or(0, |slot| it.words(slot) - 1).to_bits();
    }
    let condition = |it: tesla_isa::Condition| Condition {
        predicate: it.predicate.0.to_bits(),
        negated: it.negated,
    };
    let mut ps = condition(it.ps);
    if !it.op.has(Slot::Ps) {
        ps.negated = found.ps.negated;
    }
    let value = match it.b {
        Operand::Immediate(value) => value,
        _ if access || it.op.has(Slot::Word) || it.op.has(Slot::Barrier) => it.offset as u32,
        _ if it.op.has(Slot::Special) => it.special as u32,
        _ => it.target,
    };
    Decoded {
        op: it.op.into(),
        unit: config.unit_of(it.op).into(),
        fault: Fault::None,
        guard: condition(it.guard),
        d: span(Some(Slot::D), found.d),
        a: span(among(&[Slot::A, Slot::Address]), found.a),
        b,
        c: span((!access).then_some(Slot::C), found.c),
        pd: it.pd.0.to_bits(),
        ps,
        value: value.to_bits(),
        join: if it.op.has(Slot::Join) { it.join.to_bits() } else { found.join },
        modifiers: Modifiers::of(word),
    }
}
