//! Which of an instruction's sources make up each operand of the chip's instruction.
//!
//! An operand of two or four registers is as many sources, low word first.

use std::ops::Range;

use tesla_isa::{Op, Slot, Unit};

use super::{Instruction, Kind, Operand};

/// Where the data of an access starts: after its address and its guard.
const DATA: usize = 2;

impl Instruction {
    /// Whether it runs on the double-precision unit.
    pub fn is_double(&self) -> bool {
        matches!(self.kind, Kind::Machine(op) if op.row().unit == Unit::Fp64)
    }

    /// The slot and the sources of each operand that it reads, but for an address and a guard.
    pub fn operands(&self) -> Vec<(Slot, Range<usize>)> {
        let data = DATA..self.sources.len();
        match self.kind {
            Kind::Machine(op) => self.machine_operands(op),
            Kind::Store(_) => vec![(Slot::Data, data)],
            Kind::Atomic(_) | Kind::Texture(_) => vec![(Slot::C, data)],
            Kind::Plane(_) => vec![(Slot::A, 0..1)],
            Kind::Output(_) => vec![(Slot::Data, 0..self.sources.len())],
            _ => Vec::new(),
        }
    }

    fn machine_operands(&self, op: Op) -> Vec<(Slot, Range<usize>)> {
        let (machine, mut end) = (tesla_isa::Instruction::new(op), 0);
        // A shuffle's address is an ordinary number.
        let read = |&slot: &Slot| match slot {
            Slot::A | Slot::B | Slot::C | Slot::Ps => Some(slot),
            Slot::Address => Some(Slot::A),
            _ => None,
        };
        let next = |slot: Slot| {
            let start = end;
            end += machine.words(slot) as usize;
            (slot, start..end)
        };
        op.row().slots.iter().filter_map(read).map(next).collect()
    }

    /// Whether an operand is a double that needs no registers: zero, or in `b`, the high word of one
    /// whose low word is zero.
    pub fn is_literal_double(&self, slot: Slot, sources: Range<usize>) -> bool {
        match self.sources[sources] {
            [Operand::ZERO, Operand::ZERO] => self.is_double(),
            [Operand::ZERO, Operand::Immediate(_) | Operand::Constant(_)] => slot == Slot::B,
            _ => false,
        }
    }

    /// The sources of each operand that must be in two or four consecutive registers.
    pub fn wide_sources(&self) -> impl Iterator<Item = Range<usize>> {
        let operands = self.operands().into_iter();
        operands.filter_map(|(slot, sources)| {
            (sources.len() > 1 && !self.is_literal_double(slot, sources.clone())).then_some(sources)
        })
    }

    /// Whether its results must be.
    pub fn has_wide_result(&self) -> bool {
        match self.kind {
            _ if self.results.len() < 2 => false,
            Kind::Machine(op) => tesla_isa::Instruction::new(op).words(Slot::D) > 1,
            kind => kind.access().is_some(),
        }
    }

    /// The first word of the matrix that it adds to, if it is a tensor instruction.
    pub fn accumulator(&self) -> Option<Operand> {
        let is_tensor = matches!(self.kind, Kind::Machine(op) if op.row().unit == Unit::Tensor);
        is_tensor.then(|| self.sources[self.sources.len() - self.results.len()])
    }
}
