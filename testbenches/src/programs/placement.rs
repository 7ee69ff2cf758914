//! Moves a kernel's registers, predicates and code about, so that every bit of their numbers is used.

use tesla_isa::{Instruction, Op, Operand, Predicate, Register, Slot};

use crate::random::Random;

/// Registers move in aligned fours, which keeps wide operands whole.
const GROUP: u8 = 4;

fn shuffled(random: &mut Random, count: u8) -> Vec<u8> {
    let mut numbers: Vec<u8> = (0..count).collect();
    (1..numbers.len()).for_each(|last| numbers.swap(last, random.below(last + 1)));
    numbers
}

/// Renames the predicates, and the registers within the first `registers`.
pub fn rename(code: &mut [Instruction], registers: u32, random: &mut Random) {
    let (groups, predicates) =
        (shuffled(random, registers as u8 / GROUP), shuffled(random, Predicate::TRUE.0));
    let register = |it: &mut Register| {
        if *it != Register::ZERO {
            it.0 = groups[usize::from(it.0 / GROUP)] * GROUP + it.0 % GROUP;
        }
    };
    for it in code {
        [&mut it.d, &mut it.a, &mut it.c].into_iter().for_each(register);
        if let Operand::Register(b) = &mut it.b {
            register(b);
        }
        for predicate in [&mut it.guard.predicate, &mut it.pd, &mut it.ps.predicate] {
            predicate.0 = *predicates.get(usize::from(predicate.0)).unwrap_or(&predicate.0);
        }
    }
}

/// Puts `traps` instructions that are never run before the code, whose joins are placed.
pub fn push_back(code: Vec<Instruction>, traps: u32) -> Vec<Instruction> {
    let moved = code.into_iter().map(|mut it| {
        it.target += u32::from(it.op.has(Slot::Target)) * (traps + 1);
        it.join += u32::from(it.join != tesla_isa::NO_JOIN) * (traps + 1);
        it
    });
    let jump = Instruction { target: traps + 1, ..Instruction::new(Op::Bra) };
    let skipped = std::iter::repeat_n(Instruction::new(Op::Trap), traps as usize);
    std::iter::once(jump).chain(skipped).chain(moved).collect()
}
