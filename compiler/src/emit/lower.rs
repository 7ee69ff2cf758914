//! Writes each instruction with its registers, and spells out the calling convention.
//!
//! Arguments and results are in the lowest registers. A callee writes only registers below its
//! footprint, so the caller keeps what it needs above. If any function is recursive, `r0` points to
//! the frame of the innermost such, on a stack that grows upward: past the end of local memory, an
//! access is a fault.

use std::collections::HashMap;

use tesla_isa::marks::Mark;
use tesla_isa::{
    Combine, Compare, Condition, Instruction, Modifiers, Op, Operand, Predicate, Register, Slot,
    SourceLine,
};

use super::layout::Layout;
use super::reconverge::{Scratch, reconverge};
use super::{Code, Line, Piece, move_branch, predicate};
use crate::ir::{self, Callee, Class, Function, Kind, Liveness, Meeting, Value};

pub const STACK_POINTER: Register = Register(0);

/// An allocated function.
pub struct Lowering<'a> {
    pub function: &'a Function,
    pub places: &'a [u8],
    /// The register of the first argument.
    pub first: u8,
    /// The size of its frame on the stack.
    pub frame_bytes: u32,
    pub max_registers: u32,
    /// What a call of each function amounts to.
    pub meetings: &'a HashMap<Callee, Meeting>,
}

fn copy(to: Register, from: Operand) -> Instruction {
    let op = if matches!(from, Operand::Immediate(_)) { Op::Movi } else { Op::Mov };
    Instruction { d: to, b: from, ..Instruction::new(op) }
}

/// Starts a kernel's code by pointing to the empty stack at `address`.
pub fn set_stack_pointer(code: &mut Code, address: u32) {
    for line in code.0.iter_mut().filter(|line| line.instruction.op == Op::Bra) {
        move_branch(&mut line.instruction, 1);
    }
    let instruction = copy(STACK_POINTER, Operand::Immediate(address));
    code.0.insert(0, Line::new(instruction, code.0[0].source));
}

/// Copies that happen at once, one after another.
fn shuffle(mut copies: Vec<(Register, Operand)>, output: &mut Vec<Instruction>) {
    loop {
        copies.retain(|&(to, from)| from != to.into());
        let unread = |&(to, _): &(Register, Operand)| copies.iter().all(|it| it.1 != to.into());
        if let Some(free) = copies.iter().position(unread) {
            let (to, from) = copies.remove(free);
            output.push(copy(to, from));
        } else if let Some((a, Operand::Register(b))) = copies.pop() {
            // Only cycles are left. Three exclusive ors swap two registers.
            let xor = |(d, b): (Register, Register)| Instruction {
                d,
                a: d,
                b: b.into(),
                ..Instruction::new(Op::Xor)
            };
            output.extend([(a, b), (b, a), (a, b)].map(xor));
            copies.iter_mut().filter(|it| it.1 == a.into()).for_each(|it| it.1 = b.into());
        } else {
            return;
        }
    }
}

impl Lowering<'_> {
    /// `None` if reconvergence needs a register and a predicate, and finds none free.
    pub fn code(&self) -> Option<Code> {
        let piece = |block: &ir::Block| Piece {
            lines: block.instructions.iter().flat_map(|it| self.lines(it, it.line)).collect(),
            targets: block.edges.iter().map(|edge| edge.target).collect(),
            condition: self.condition(block.condition),
            meeting: Meeting::of(&block.instructions, self.meetings),
            ..Piece::empty(block.line)
        };
        let mut pieces: Vec<_> = self.function.blocks.iter().map(piece).collect();
        let splits = self.function.splits(|it| pieces[it].meeting == Meeting::Whole);
        pieces.iter_mut().zip(splits).for_each(|(piece, it)| piece.is_uniform = !it.branches);
        predicate::skip_empty(&mut pieces);
        if !self.function.keeps_order {
            predicate::remove_branches(&mut pieces);
        }
        let mut layout = Layout::new(&pieces);
        if pieces.iter().any(|it| it.meeting > Meeting::None) {
            let unawaited = pieces.iter().enumerate().map(|(at, it)| layout.unawaited(at, it));
            let unawaited: Vec<_> = unawaited.collect();
            layout = Layout::new(&reconverge(&pieces, &unawaited, |blocks| self.free_at(blocks))?);
        }
        Some(Code(layout.lines))
    }

    /// A register and a predicate that hold nothing where any of these blocks begins.
    fn free_at(&self, blocks: &[usize]) -> Option<Scratch> {
        let live = Liveness::of(self.function);
        let is_free = |class, place| {
            let mut values = blocks.iter().flat_map(|&block| &live.entering[block]);
            !values.any(|&it| self.function.classes[it.index()] == class && self.place(it) == place)
        };
        let register =
            (self.first..self.max_registers as u8).find(|&it| is_free(Class::Word, it))?;
        let predicate = (0..Predicate::TRUE.0).find(|&it| is_free(Class::Predicate, it))?;
        Some(Scratch { register: Register(register), predicate: Predicate(predicate) })
    }

    fn place(&self, value: Value) -> u8 {
        self.places[value.index()]
    }

    /// The register of an operand that `legalise` has put in one.
    fn register(&self, operand: ir::Operand) -> Register {
        match operand {
            ir::Operand::Value(value) => Register(self.place(value)),
            ir::Operand::Frame => STACK_POINTER,
            _ => Register::ZERO,
        }
    }

    fn operand(&self, operand: ir::Operand) -> Operand {
        match operand {
            ir::Operand::Immediate(bits @ 1..) => Operand::Immediate(bits),
            ir::Operand::Constant(address) => Operand::Constant(address),
            _ => self.register(operand).into(),
        }
    }

    fn condition(&self, operand: ir::Operand) -> Condition {
        let predicate =
            operand.value().map_or(Predicate::TRUE, |value| Predicate(self.place(value)));
        Condition {
            predicate,
            negated: matches!(operand, ir::Operand::Not(_) | ir::Operand::FALSE),
        }
    }

    /// The operation, with the modifiers and the first results of `it`.
    fn with_results(&self, op: Op, it: &ir::Instruction) -> Instruction {
        let mut out = Instruction { modifiers: it.modifiers, ..Instruction::new(op) };
        for &result in it.results.iter().rev() {
            match self.function.classes[result.index()] {
                Class::Word => out.d = Register(self.place(result)),
                Class::Predicate => out.pd = Predicate(self.place(result)),
            }
        }
        out
    }

    /// The operation, with the modifiers, results and operands of `it`.
    fn machine(&self, op: Op, it: &ir::Instruction) -> Instruction {
        let mut out = self.with_results(op, it);
        for (slot, sources) in it.operands() {
            let source = match it.is_literal_double(slot, sources.clone()) {
                true => it.sources[sources.end - 1],
                false => it.sources[sources.start],
            };
            match slot {
                Slot::A => out.a = self.register(source),
                Slot::B => out.b = self.operand(source),
                Slot::C => out.c = self.register(source),
                Slot::Data => out.d = self.register(source),
                _ => out.ps = self.condition(source),
            }
        }
        out
    }

    fn access(&self, op: Op, it: &ir::Instruction) -> Instruction {
        let (a, guard) = (self.register(it.sources[0]), self.condition(it.sources[1]));
        Instruction { a, guard, offset: it.offset, ..self.machine(op, it) }
    }

    fn at_word(&self, op: Op, word: u32, it: &ir::Instruction) -> Instruction {
        Instruction { offset: word as i32, ..self.machine(op, it) }
    }

    fn lines(&self, it: &ir::Instruction, source: SourceLine) -> Vec<Line> {
        let mut output = Vec::new();
        let passing = (self.first..).map(Register);
        let send = || passing.clone().zip(it.sources.iter().map(|&it| self.operand(it))).collect();
        let results = it.results.iter().map(|&it| Register(self.place(it)));
        let receive = || results.clone().zip(passing.clone().map(Operand::from)).collect();
        match it.kind {
            Kind::Machine(op) => {
                output.push(Instruction { offset: it.offset, ..self.machine(op, it) })
            }
            Kind::Special(special) => {
                output.push(Instruction { special, ..self.with_results(Op::S2r, it) })
            }
            Kind::Load(ir::Access { matrices: true, .. }) => {
                let modifiers = Modifiers { space: Default::default(), ..it.modifiers };
                output.push(Instruction { modifiers, ..self.access(Op::Ldm, it) })
            }
            Kind::Load(_) => output.push(self.access(Op::Ld, it)),
            Kind::Store(_) => output.push(self.access(Op::St, it)),
            Kind::Atomic(_) => output.push(self.access(Op::Atom, it)),
            Kind::Texture(op) => output.push(self.access(op, it)),
            Kind::Record(word) => output.push(self.at_word(Op::Lda, word, it)),
            Kind::Plane(word) => output.push(self.at_word(Op::Ipa, word, it)),
            Kind::Output(word) => output.push(self.at_word(Op::Out, word, it)),
            Kind::Copy if self.function.classes[it.results[0].index()] == Class::Predicate => {
                let (out, ps) = (self.with_results(Op::Isetp, it), self.condition(it.sources[0]));
                let modifiers =
                    Modifiers { compare: Compare::Equal, combine: Combine::And, ..out.modifiers };
                if ps.negated || ps.predicate != out.pd {
                    output.push(Instruction { ps, modifiers, ..out });
                }
            }
            Kind::Copy => {
                shuffle(results.clone().zip([self.operand(it.sources[0])]).collect(), &mut output)
            }
            Kind::Arguments => shuffle(receive(), &mut output),
            Kind::Call(_) => {
                let step = |bytes| Instruction {
                    d: STACK_POINTER,
                    a: STACK_POINTER,
                    b: Operand::Immediate(bytes),
                    ..Instruction::new(Op::Iadd)
                };
                let frame = (self.frame_bytes != 0).then_some(self.frame_bytes);
                shuffle(send(), &mut output);
                output.extend(frame.map(step));
                output.push(Instruction::new(Op::Call));
                output.extend(frame.map(u32::wrapping_neg).map(step));
                shuffle(receive(), &mut output);
            }
            Kind::Return => {
                shuffle(send(), &mut output);
                output.push(Instruction::new(Op::Ret));
            }
            Kind::Meet(_) => {}
            Kind::Event(_) => output.push(Instruction::new(Op::Nop)),
            Kind::Logic
            | Kind::Multiply
            | Kind::MultiplyHigh
            | Kind::Routine(_)
            | Kind::Together(_)
            | Kind::InSpace
            | Kind::ToGeneric => {
                unreachable!("an earlier pass replaces {:?}", it.kind)
            }
        }
        let callee = if let Kind::Call(callee) = it.kind { Some(callee) } else { None };
        let operand = |at| it.sources.get(at).map_or(Register::ZERO, |&it| self.register(it));
        let mark = match it.kind {
            Kind::Event(event) => Some(Mark::Event(event, [0, 1].map(operand))),
            kind => kind.access().and_then(|it| it.intent).map(Mark::Access),
        };
        let line = |it: Instruction| Line {
            mark,
            instruction: it,
            source,
            callee: callee.filter(|_| it.op == Op::Call),
        };
        output.into_iter().map(line).collect()
    }
}
