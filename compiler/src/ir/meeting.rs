//! Where a warp's threads must be together.

use std::collections::HashMap;

use tesla_isa::{Op, Space};

use super::{Callee, Function, Instruction, Kind, Operand};

/// What some code asks of the threads that come to it. A higher rank asks more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Meeting {
    #[default]
    None,
    /// Those that come in one turn of the loops around it come together, in lock step.
    Step,
    /// The same, and here starts each turn of a loop of the source.
    /// A loop has a higher number than those within it.
    Turn(u16),
    /// It calls a function that has a meeting of the whole warp.
    Call,
    /// Every thread that has not ended comes, whichever way it takes.
    Whole,
}

impl Meeting {
    /// The highest among some instructions. `calls` says what a call of each function amounts to.
    pub fn of<'a>(
        instructions: impl IntoIterator<Item = &'a Instruction>,
        calls: &HashMap<Callee, Self>,
    ) -> Self {
        let rank = |it: &Instruction| match it.kind {
            Kind::Meet(meeting) => meeting,
            Kind::Call(callee) => calls.get(&callee).copied().unwrap_or_default(),
            Kind::Machine(Op::Bar) => Self::Whole,
            Kind::Machine(Op::Membar | Op::WarpSync) => Self::Step,
            kind if kind.is_collective() => Self::Step,
            kind => match kind.access() {
                Some(access) if access.may_be_shared || it.modifiers.space == Space::Shared => {
                    Self::Step
                }
                Some(access) if access.volatile && it.modifiers.space == Space::Global => {
                    Self::Step
                }
                _ => Self::None,
            },
        };
        instructions.into_iter().map(rank).max().unwrap_or_default()
    }

    /// What a call of each of these functions amounts to.
    pub fn of_calls(functions: &[(Callee, Function)]) -> HashMap<Callee, Self> {
        let (mut calls, mut changed) = (HashMap::new(), true);
        while std::mem::take(&mut changed) {
            for (callee, function) in functions {
                let rank = match Self::of(function.instructions(), &calls) {
                    Self::None => Self::None,
                    Self::Step | Self::Turn(_) => Self::Step,
                    Self::Call | Self::Whole => Self::Call,
                };
                changed |= calls.insert(*callee, rank) != Some(rank);
            }
        }
        calls
    }
}

impl Function {
    /// Drops the masks of meetings, once constants are known. A full one means the whole warp.
    pub fn settle_masks(&mut self) {
        for it in self.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            if matches!(it.kind, Kind::Meet(_)) && it.sources.pop() == Some(Operand::Immediate(!0))
            {
                it.kind = Kind::Meet(Meeting::Whole);
            }
        }
    }
}
