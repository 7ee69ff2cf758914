//! Branches, exits and fences.

use tesla_isa::marks::Event;
use tesla_isa::{Modifiers, Op};

use super::operand::U32;
use super::{Selected, Selector, invalid};
use crate::ir::{self, Kind, Meeting, Word};
use crate::ptx::{Instruction, Operand, Type};

impl<'a> Selector<'a, '_> {
    fn label(&self, operand: &Operand) -> Selected<usize> {
        match operand {
            Operand::Label(label) => Ok(self.labels[*label]),
            _ => invalid("the target should be a label"),
        }
    }

    pub(super) fn branch(&mut self, it: &Instruction, _: Type) -> Selected {
        let guard = it.guard.as_ref().map(|guard| self.flag(guard)).transpose()?;
        self.b.branch(guard.map_or(ir::Operand::TRUE, Into::into), self.label(&it.operands[0])?);
        Ok(())
    }

    pub(super) fn branch_indexed(&mut self, it: &Instruction, _: Type) -> Selected {
        let index = self.word(&it.operands[0], U32)?;
        let Operand::List(targets) = &it.operands[1] else {
            return invalid("the targets should be a list from `.branchtargets`");
        };
        for (number, target) in (0..).zip(targets) {
            self.b.branch(index.equals(number), self.label(target)?);
        }
        self.b.stop(Kind::Machine(Op::Trap), &[]);
        Ok(())
    }

    pub(super) fn leave(&mut self, it: &Instruction, _: Type) -> Selected {
        match it.name() {
            "ret" => self.b.branch(ir::Operand::TRUE, self.end),
            "exit" => self.b.stop(Kind::Machine(Op::Exit), &[]),
            _ => self.b.stop(Kind::Machine(Op::Trap), &[]),
        }
        Ok(())
    }

    /// The threads of a mask must be together here.
    pub(super) fn meet(&self, members: Word) {
        self.b.effect(Kind::Meet(Meeting::Step), &[members.operand]);
        self.context.announce(self.b, Event::Sync, &[members.operand]);
    }

    /// The result of a shuffle, ballot or match that all the threads of a mask make together.
    pub(super) fn together(
        &self,
        members: Word<'a>,
        op: Op,
        modifiers: Modifiers,
        sources: &[ir::Operand],
    ) -> Word<'a> {
        self.meet(members);
        if self.context.options.config.independent_threads {
            self.b.compute(Kind::Together(op), modifiers, &[sources, &[members.operand]].concat())
        } else {
            self.b.compute(Kind::Machine(op), modifiers, sources)
        }
    }

    /// The threads of a mask wait for each other.
    pub(super) fn synchronise(&self, members: Word) {
        self.meet(members);
        if self.context.options.config.independent_threads {
            self.b.effect(Kind::Together(Op::WarpSync), &[members.operand]);
        }
    }

    pub(super) fn memory_barrier(&mut self, _: &Instruction, _: Type) -> Selected {
        self.b.effect(Kind::Machine(Op::Membar), &[]);
        Ok(())
    }
}
