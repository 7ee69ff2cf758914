//! Runs a narrow tape on any host.

use super::slots::Slots;
use super::tape::{Step, Tape, Value};
use super::vector::{LaneSet, Opcode, Vector};

pub struct Interpreter {
    /// Each value in them is a slot.
    steps: Vec<Step>,
}

impl Interpreter {
    pub fn new(tape: &Tape, slots: &mut Slots) -> Self {
        let homes = slots.assign(tape, &vec![1; tape.homes.len()]);
        let home = |value: Value| homes[value as usize];
        let placed = |&step: &Step| match step {
            Step::Op { opcode, result, operands, is_wide } => {
                Step::Op { opcode, result: home(result), operands: operands.map(home), is_wide }
            }
            Step::Store { slot, mask, value, is_wide } => {
                Step::Store { slot, mask: mask.map(home), value: home(value), is_wide }
            }
            Step::Guard { mask, set, lanes, length } => {
                Step::Guard { mask: home(mask), set, lanes, length }
            }
        };
        Self { steps: tape.steps.iter().map(placed).collect() }
    }

    pub fn run(&self, vectors: &mut [Vector]) {
        let mut next = 0;
        while let Some(&step) = self.steps.get(next) {
            next += 1;
            match step {
                Step::Op { opcode, result, operands: [a, b, c], .. } => {
                    vectors[result as usize] = opcode.apply(
                        &vectors[a as usize],
                        &vectors[b as usize],
                        &vectors[c as usize],
                    );
                }
                Step::Store { slot, mask: None, value, .. } => {
                    vectors[slot as usize] = vectors[value as usize];
                }
                Step::Store { slot, mask: Some(mask), value, .. } => {
                    let (mask, old) = (&vectors[mask as usize], &vectors[slot as usize]);
                    vectors[slot as usize] = Opcode::Mux.apply(mask, &vectors[value as usize], old);
                }
                Step::Guard { mask, set, lanes, length } => {
                    let found = vectors[mask as usize].lanes();
                    if lanes as LaneSet & if set { found } else { !found } == 0 {
                        next += length as usize;
                    }
                }
            }
        }
    }
}
