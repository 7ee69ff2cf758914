//! Keeps in registers the values that are needed soonest.
//!
//! A result is written to its slot when it is made, if it is ever read from there, so a register can
//! be taken at any time and a skipped region leaves nothing undone. All is therefore decided before
//! the slots are given out, and the code is written last.

use std::marker::PhantomData;

use super::super::slots::Slots;
use super::super::tape::{Form, Step, Tape, Value};
use super::super::vector::Opcode;
use super::{Assembler, Place};

const NEVER: u32 = u32::MAX;
/// An operand that could stay in memory is loaded if it is used again within so many steps.
const SOON: u32 = 4;
/// No assembler lends more registers, of both kinds together.
const MOST_REGISTERS: usize = 40;

/// The value in each register. Those for bits follow those for vectors.
type Held = [Option<Value>; MOST_REGISTERS];

/// An instruction in the making. A [`Place::Slot`] in it has a value, and not yet that value's slot.
enum Action {
    Copy {
        to: Place,
        from: Place,
        form: Form,
    },
    /// A result goes to its slot, if that turns out to be read.
    Spill(Value, Place),
    /// A step, with the places of its operands and of its result.
    Step(u32, [Place; 3], Place),
    Land,
}

struct Allocator<'a, A> {
    tape: &'a Tape,
    actions: Vec<Action>,
    held: Held,
    /// The registers that the present step must not lose, one bit each.
    pinned: u64,
    at: u32,
    /// For each value, the step that next uses it.
    next_use: Vec<u32>,
    /// For each result, the step that makes it.
    made_at: Vec<Option<u32>>,
    /// How often each value is read from its slot.
    reads: Vec<u32>,
    assembler: PhantomData<A>,
}

struct OpenGuard {
    first: u32,
    last: u32,
    held: Held,
}

pub fn generate<A: Assembler>(tape: &Tape, slots: &mut Slots) -> Vec<u8> {
    let Allocator { actions, reads, .. } = Allocator::<A>::run(tape);
    let homes = slots.assign(tape, &reads);
    let mut touches = vec![[0; 2]; slots.vectors.len()];
    for ((&home, &reads), form) in homes.iter().zip(&reads).zip(&tape.forms) {
        touches[home as usize][usize::from(form.is_wide)] += reads;
    }
    for step in &tape.steps {
        let (slot, is_wide) = match *step {
            Step::Op { result, .. } if reads[result as usize] > 0 => {
                (homes[result as usize], tape.forms[result as usize].is_wide)
            }
            Step::Store { slot, is_wide, .. } => (slot, is_wide),
            _ => continue,
        };
        touches[slot as usize][usize::from(is_wide)] += 1;
    }

    let (mut assembler, mut jumps) = (A::new(&touches), vec![]);
    let found = |place| match place {
        Place::Slot(value) => Place::Slot(homes[value as usize]),
        register => register,
    };
    for action in actions {
        match action {
            Action::Copy { to, from, form } => assembler.copy(to, found(from), form),
            Action::Spill(value, _) if reads[value as usize] == 0 => {}
            Action::Spill(value, from) => {
                assembler.copy(found(Place::Slot(value)), from, tape.forms[value as usize]);
            }
            Action::Land => jumps.pop().into_iter().for_each(|jump| assembler.land(jump)),
            Action::Step(at, places @ [first, second, _], to) => match tape.steps[at as usize] {
                Step::Op { opcode, is_wide, .. } => {
                    assembler.operate(opcode, to, places.map(found), is_wide);
                }
                Step::Store { slot, mask: None, is_wide, .. } => {
                    assembler.copy(Place::Slot(slot), first, Form { is_wide, is_bits: false });
                }
                Step::Store { slot, is_wide, .. } => assembler.merge(slot, second, first, is_wide),
                Step::Guard { set, lanes, .. } => {
                    jumps.push(assembler.skip_unless(found(first), set, lanes));
                }
            },
        }
    }
    assembler.finish()
}

impl<'a, A: Assembler> Allocator<'a, A> {
    fn run(tape: &'a Tape) -> Self {
        let values = tape.forms.len();
        let mut next_use = vec![NEVER; values];
        let mut later_uses = vec![[NEVER; 3]; tape.steps.len()];
        for (at, step) in tape.steps.iter().enumerate().rev() {
            let later = step.operands().zip(&mut later_uses[at]);
            later.for_each(|(value, next)| *next = next_use[value as usize]);
            step.operands().for_each(|value| next_use[value as usize] = at as u32);
        }
        let mut allocator = Self {
            tape,
            actions: vec![],
            held: [None; MOST_REGISTERS],
            pinned: 0,
            at: 0,
            next_use,
            made_at: vec![None; values],
            reads: vec![0; values],
            assembler: PhantomData,
        };
        let mut open = vec![];
        tape.steps
            .iter()
            .zip(later_uses)
            .for_each(|(&it, next)| allocator.step(it, next, &mut open));
        allocator
    }

    fn step(&mut self, step: Step, later_uses: [u32; 3], open: &mut Vec<OpenGuard>) {
        self.pinned = 0;
        for (value, next) in step.operands().zip(later_uses) {
            self.next_use[value as usize] = next;
            for is_bits in [false, true] {
                self.pinned |= self.find(value, is_bits).map_or(0, |register| 1 << register);
            }
        }
        match step {
            Step::Op { opcode, result, operands, .. } => self.operate(opcode, result, operands),
            Step::Store { mask, value, .. } => {
                let mask = mask.map(|mask| self.in_register(mask, A::BITS > 0));
                let value = self.in_register(value, false);
                self.actions.push(Action::Step(
                    self.at,
                    [value, mask.unwrap_or(value), value],
                    value,
                ));
            }
            Step::Guard { mask, length, lanes, .. } => {
                let is_held = self.pinned != 0 || self.tape.forms[mask as usize].is_bits;
                let mask = if A::TESTS_SLOTS && lanes == 1 && !is_held {
                    self.reads[mask as usize] += 1;
                    Place::Slot(mask)
                } else {
                    self.in_register(mask, A::BITS > 0)
                };
                self.actions.push(Action::Step(self.at, [mask; 3], mask));
                open.push(OpenGuard { first: self.at, last: self.at + length, held: self.held });
            }
        }
        while let Some(guard) = open.pop_if(|guard| guard.last == self.at) {
            self.close(&guard);
        }
        self.at += 1;
    }

    /// Keeps what both paths agree on. What the region made may be garbage if it was skipped.
    fn close(&mut self, guard: &OpenGuard) {
        self.actions.push(Action::Land);
        for (held, before) in self.held.iter_mut().zip(guard.held) {
            let made_inside = |value: Value| self.made_at[value as usize] > Some(guard.first);
            *held = held.filter(|&value| before == Some(value) || made_inside(value));
        }
    }

    fn operate(&mut self, opcode: Opcode, result: Value, operands: [Value; 3]) {
        let used = &operands[..opcode.arity()];
        // The operand that stays in its slot is the one that is needed again last.
        let may_stay = |&(index, &value): &(usize, &Value)| {
            let is_alone = used.iter().filter(|&&other| other == value).count() == 1;
            A::takes_slot(opcode, index)
                && (is_alone || matches!(opcode, Opcode::Join(_)))
                && self.find(value, false).is_none()
                && self.next_use[value as usize] - self.at > SOON
        };
        let stays = used.iter().enumerate().filter(may_stay).map(|it| *it.1);
        let stays = stays.max_by_key(|&value| self.next_use[value as usize]);
        stays.into_iter().for_each(|value| self.reads[value as usize] += 1);
        let mut places = [Place::Slot(0); 3];
        for (index, &value) in used.iter().enumerate() {
            places[index] = match stays == Some(value) {
                true => Place::Slot(value),
                false => self.in_register(value, self.tape.forms[value as usize].is_bits),
            };
        }
        let first = places[0];
        places[used.len()..].fill(first);

        // Some instructions overwrite an operand, so one that is not needed again is the best place.
        let is_bits = self.tape.forms[result as usize].is_bits;
        let last_uses = used.iter().filter(|&&value| self.next_use[value as usize] == NEVER);
        let free = last_uses.filter_map(|&value| self.find(value, is_bits)).min();
        self.pinned = 0;
        let to = free.unwrap_or_else(|| self.take(self.tape.forms[result as usize]));
        self.held[to] = Some(result);
        self.made_at[result as usize] = Some(self.at);
        self.actions.push(Action::Step(self.at, places, Self::place(to)));
        self.actions.push(Action::Spill(result, Self::place(to)));
    }

    fn registers(is_bits: bool) -> std::ops::Range<usize> {
        if is_bits { A::VECTORS..A::VECTORS + A::BITS } else { 0..A::VECTORS }
    }

    fn place(register: usize) -> Place {
        match register.checked_sub(A::VECTORS) {
            Some(bits) => Place::Bits(bits as u8),
            None => Place::Vector(register as u8),
        }
    }

    fn find(&self, value: Value, is_bits: bool) -> Option<usize> {
        Self::registers(is_bits).find(|&register| self.held[register] == Some(value))
    }

    /// A value that is a vector is turned into bits if those are asked for.
    fn in_register(&mut self, value: Value, is_bits: bool) -> Place {
        let form = self.tape.forms[value as usize];
        let register = self.find(value, is_bits).unwrap_or_else(|| {
            let from = if is_bits == form.is_bits {
                self.reads[value as usize] += 1;
                Place::Slot(value)
            } else {
                self.in_register(value, false)
            };
            let register = self.take(Form { is_bits, ..form });
            self.actions.push(Action::Copy { to: Self::place(register), from, form });
            self.held[register] = Some(value);
            register
        });
        Self::place(register)
    }

    /// Frees the register whose value is needed last. The low ones have shorter encodings, but only
    /// in narrow instructions.
    fn take(&mut self, Form { is_wide, is_bits }: Form) -> usize {
        let next_use = |&r: &usize| self.held[r].map_or(NEVER, |v| self.next_use[v as usize]);
        let rank = |it: &usize| (next_use(it), if is_wide { *it } else { !*it });
        let unpinned = Self::registers(is_bits).filter(|it| self.pinned >> it & 1 == 0);
        let register = unpinned.max_by_key(rank).expect("a step pins at most four registers");
        self.held[register] = None;
        self.pinned |= 1 << register;
        register
    }
}
