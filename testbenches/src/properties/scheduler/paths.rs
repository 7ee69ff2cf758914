//! A warp's control stack, by the table in the instruction set's manual.

use tesla_hw::prelude::*;
use tesla_hw::sm::scheduler::Context;
use tesla_hw::sm::types::{Decoded, Mask, NewWarp, Pc};
use tesla_hw::vocabulary::{Fault, Op};
use tesla_isa::NO_JOIN;

#[derive(Clone, Copy)]
struct Entry {
    pc: Pc,
    mask: Mask,
    join: Pc,
    after_call: bool,
}

#[derive(Clone, Default)]
pub struct Paths {
    pub context: Context,
    stack: Vec<Entry>,
}

impl Paths {
    pub fn new(NewWarp { resources, threads, entry: pc, .. }: NewWarp) -> Self {
        let join = NO_JOIN.to_bits();
        let context =
            Context { resources, pc, active: threads, live: threads, join, ..Context::default() };
        Self::at(context)
    }

    /// A warp that is here, with nothing on its stack.
    pub fn at(context: Context) -> Self {
        Self { context, stack: vec![] }
    }

    /// The current path goes on.
    pub fn runs(&self) -> bool {
        self.context.active.any() && self.context.pc != self.context.join
    }

    pub fn can_pop(&self) -> bool {
        self.context.live.any() && !self.stack.is_empty()
    }

    pub fn pop(&mut self) {
        let (Some(entry), it) = (self.stack.pop(), &mut self.context) else { return };
        if entry.after_call {
            it.parked = it.parked & !entry.mask;
        }
        (it.pc, it.join, it.active) = (entry.pc, entry.join, entry.mask & it.live & !it.parked);
        it.depth = self.stack.len().to_bits();
    }

    /// Runs an instruction in which `threads` take part, on a stack of `room` entries.
    pub fn step(&mut self, instruction: &Decoded, threads: Mask, room: usize) -> Result<(), Fault> {
        let mut it = Context { pc: self.context.pc + 1, ..self.context };
        let (target, others) = (instruction.value.get_bits(0), it.active & !threads);
        let whole = Entry { pc: it.pc, mask: it.active, join: it.join, after_call: false };
        match instruction.op {
            _ if instruction.fault != Fault::None => return Err(instruction.fault),
            _ if !threads.any() => {}
            Op::Bra => {
                if others.any() && ![NO_JOIN.to_bits(), it.join].contains(&instruction.join) {
                    it.join = instruction.join;
                    self.stack.push(Entry { pc: it.join, ..whole });
                }
                if others.any() && it.pc != it.join {
                    self.stack.push(Entry { mask: others, join: it.join, ..whole });
                }
                (it.pc, it.active) = (target, threads);
            }
            Op::Call => {
                self.stack.push(Entry { after_call: true, ..whole });
                (it.pc, it.active, it.join) = (target, threads, NO_JOIN.to_bits());
            }
            Op::Ret => (it.active, it.parked) = (others, it.parked | threads),
            Op::Exit => (it.active, it.live) = (others, it.live & !threads),
            Op::Trap => return Err(Fault::Trap),
            _ => {}
        }
        if self.stack.len() > room {
            return Err(Fault::StackOverflow);
        }
        self.context = Context { depth: self.stack.len().to_bits(), ..it };
        Ok(())
    }
}
