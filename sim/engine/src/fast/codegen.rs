//! Turns a tape into AVX2 code, keeping in registers the values that are needed soonest.
//!
//! A result is written to its slot when it is made, if it is ever read from there, so a register can
//! be taken at any time and a skipped region leaves nothing undone. The first of two identical
//! passes finds out which results those are.

use std::cmp::Reverse;

use super::slots::Slots;
use super::tape::{Step, Tape, Value};
use super::vector::Opcode;
use super::x86::{Assembler, NEAR_CONSTANTS, NEAR_RESULTS, Source, Ymm};

const REGISTERS: usize = 16;
const NEVER: u32 = u32::MAX;
/// An operand that could stay in memory is loaded if it is used again within so many steps.
const SOON: u32 = 12;

type Held = [Option<Value>; REGISTERS];

struct Generator<'a> {
    tape: &'a Tape,
    homes: Vec<u32>,
    assembler: Assembler,
    held: Held,
    /// The registers that the present step must not lose, one bit each.
    pinned: u16,
    at: u32,
    /// For each value, the step that next uses it.
    next_use: Vec<u32>,
    /// For each result, the step that makes it.
    made_at: Vec<Option<u32>>,
    /// How often each value is read from its slot.
    reads: Vec<u32>,
}

struct OpenGuard {
    first: u32,
    last: u32,
    jump: usize,
    held: Held,
}

pub fn generate(tape: &Tape, slots: &mut Slots) -> Vec<u8> {
    let values = tape.homes.len();
    let mut first_use = vec![NEVER; values];
    let mut later_uses = vec![[NEVER; 3]; tape.steps.len()];
    for (at, step) in tape.steps.iter().enumerate().rev() {
        step.operands()
            .zip(&mut later_uses[at])
            .for_each(|(v, next)| *next = first_use[v as usize]);
        step.operands().for_each(|value| first_use[value as usize] = at as u32);
    }
    let (near_results, near_constants) = (slots.near(NEAR_RESULTS), slots.add_run(NEAR_CONSTANTS));
    let pass = |homes, reads| {
        let mut generator = Generator {
            tape,
            homes,
            assembler: Assembler::new(near_results, near_constants),
            held: [None; REGISTERS],
            pinned: 0,
            at: 0,
            next_use: first_use.clone(),
            made_at: vec![None; values],
            reads,
        };
        generator.run(&later_uses);
        generator
    };
    let reads = pass(vec![0; values], vec![0; values]).reads;

    let is_constant =
        |&value: &usize| tape.homes[value].is_some_and(|slot| slots.is_constant(slot));
    let mut constants: Vec<usize> = (0..values).filter(is_constant).collect();
    constants.sort_by_key(|&value| Reverse(reads[value]));
    let for_results: Vec<u32> = (near_results..).take(NEAR_RESULTS).collect();
    let mut homes = slots.share_scratch(tape, |value| reads[value as usize] > 0, &for_results);
    for (value, slot) in constants.into_iter().zip(near_constants..).take(NEAR_CONSTANTS) {
        slots.vectors[slot as usize] = slots.vectors[homes[value] as usize];
        homes[value] = slot;
    }
    pass(homes, reads).assembler.finish()
}

impl Generator<'_> {
    fn run(&mut self, later_uses: &[[u32; 3]]) {
        let mut open: Vec<OpenGuard> = vec![];
        for (&step, later) in self.tape.steps.iter().zip(later_uses) {
            self.pinned = 0;
            for (value, &next) in step.operands().zip(later) {
                self.next_use[value as usize] = next;
                self.pinned |= self.find(value).map_or(0, |register| 1 << register);
            }
            match step {
                Step::Op { opcode, result, operands } => self.operate(opcode, result, operands),
                Step::Store { slot, mask, value } => self.store(slot, mask, value),
                Step::Guard { mask, set, lanes, length } => {
                    let mask = self.in_register(mask);
                    let jump = self.assembler.skip_unless(mask, set, lanes);
                    let (first, last) = (self.at, self.at + length);
                    open.push(OpenGuard { first, last, jump, held: self.held });
                }
            }
            while let Some(guard) = open.pop_if(|guard| guard.last == self.at) {
                self.close(&guard);
            }
            self.at += 1;
        }
    }

    /// Keeps what both paths agree on. What the region made may be garbage if it was skipped.
    fn close(&mut self, guard: &OpenGuard) {
        self.assembler.land(guard.jump);
        for (held, before) in self.held.iter_mut().zip(guard.held) {
            let made_inside = |value: Value| self.made_at[value as usize] > Some(guard.first);
            *held = held.filter(|&value| before == Some(value) || made_inside(value));
        }
    }

    fn operate(&mut self, opcode: Opcode, result: Value, [a, b, c]: [Value; 3]) {
        let to;
        match opcode {
            Opcode::Mux => {
                let (a, c, b) = (self.in_register(a), self.in_register(c), self.anywhere(b));
                to = self.for_result();
                self.assembler.mux(to, a, b, c);
            }
            Opcode::Copy | Opcode::Half(_) => {
                let a = self.anywhere(a);
                to = self.for_result();
                self.assembler.unary(opcode, to, a);
            }
            _ if opcode.arity() == 1 => {
                let a = self.in_register(a);
                to = self.for_result();
                self.assembler.unary(opcode, to, Source::Register(a));
            }
            _ => {
                let rank = |v: Value| (self.find(v).is_none(), self.next_use[v as usize]);
                let (a, b) = if opcode.commutes() && rank(b) < rank(a) { (b, a) } else { (a, b) };
                let (a, b) = (self.in_register(a), self.anywhere(b));
                to = self.for_result();
                self.assembler.binary(opcode, to, a, b);
            }
        }
        self.held[usize::from(to)] = Some(result);
        self.made_at[result as usize] = Some(self.at);
        if self.reads[result as usize] > 0 {
            self.assembler.store(self.homes[result as usize], to);
        }
    }

    fn store(&mut self, slot: u32, mask: Option<Value>, value: Value) {
        let from = match mask {
            None => self.in_register(value),
            Some(mask) => {
                let (mask, value) = (self.in_register(mask), self.anywhere(value));
                let merged = self.take();
                self.assembler.load(merged, Source::Slot(slot));
                self.assembler.mux(merged, mask, value, merged);
                merged
            }
        };
        self.assembler.store(slot, from);
    }

    fn find(&self, value: Value) -> Option<Ymm> {
        self.held.iter().position(|&held| held == Some(value)).map(|register| register as Ymm)
    }

    fn slot(&mut self, value: Value) -> Source {
        self.reads[value as usize] += 1;
        Source::Slot(self.homes[value as usize])
    }

    fn in_register(&mut self, value: Value) -> Ymm {
        self.find(value).unwrap_or_else(|| {
            let (register, slot) = (self.take(), self.slot(value));
            self.assembler.load(register, slot);
            self.held[usize::from(register)] = Some(value);
            register
        })
    }

    fn anywhere(&mut self, value: Value) -> Source {
        if self.find(value).is_some() || self.next_use[value as usize] - self.at <= SOON {
            Source::Register(self.in_register(value))
        } else {
            self.slot(value)
        }
    }

    /// A result may replace an operand of its own instruction.
    fn for_result(&mut self) -> Ymm {
        self.pinned = 0;
        self.take()
    }

    /// Frees the register whose value is needed last. The low ones have shorter encodings.
    fn take(&mut self) -> Ymm {
        let next_use = |&r: &usize| self.held[r].map_or(NEVER, |v| self.next_use[v as usize]);
        let unpinned = (0..REGISTERS).rev().filter(|register| self.pinned >> register & 1 == 0);
        let register = unpinned.max_by_key(next_use).expect("a step pins at most four registers");
        self.held[register] = None;
        self.pinned |= 1 << register;
        register as Ymm
    }
}
