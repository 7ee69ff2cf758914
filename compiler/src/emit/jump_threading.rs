//! Leads threads that are sure to end straight to that end.
//!
//! An optimiser may send a `return` through the code after a loop, with a flag that is tested there.
//! Its threads would wait at that merge while the rest of their warp passes the loop's barriers.

use std::collections::HashMap;

use tesla_isa::{Combine, Condition, Instruction, Op, Operand, Predicate, Register, Slot};

use super::{Line, Piece};
use crate::graph;
use crate::ir::Meeting;

/// The most pieces and instructions that are copied to one place.
const MAX_COPIED: usize = 32;

pub fn thread_jumps_to_ends(pieces: &mut [Piece]) {
    let edges = pieces.iter().enumerate();
    let edges = edges.flat_map(|(from, it)| it.targets.iter().map(move |&to| (from, to)));
    let predecessors = graph::predecessors(pieces.len(), edges);
    let ahead = |least| {
        let meetings = (0..pieces.len()).filter(|&it| pieces[it].meeting >= least);
        graph::reached(pieces.len(), meetings, |it| predecessors[it].iter().copied())
    };
    let (meeting_ahead, barrier_ahead) = (ahead(Meeting::Step), ahead(Meeting::Call));
    for (index, known) in known_at_starts(pieces, &barrier_ahead).into_iter().enumerate() {
        if let (Some(known), &[next]) = (known, &pieces[index].targets[..])
            && barrier_ahead[next]
            && let Some((lines, end)) = sure_way(pieces, index, known, |it| !meeting_ahead[it])
        {
            pieces[index].lines.extend(lines);
            pieces[index].targets = vec![end];
        }
    }
}

/// For each piece that `matters` and can be reached, what holds whichever way threads come to it.
fn known_at_starts(pieces: &[Piece], matters: &[bool]) -> Vec<Option<Known>> {
    let (mut starts, mut pending) = (vec![None; pieces.len()], vec![(0, Known::default())]);
    while let Some((index, mut known)) = pending.pop() {
        if let Some(before) = &starts[index] {
            known.keep_common(before);
        }
        if !matters[index] || starts[index].replace(known.clone()).as_ref() == Some(&known) {
            continue;
        }
        let Piece { lines, targets, condition, .. } = &pieces[index];
        lines.iter().for_each(|line| known.run(&line.instruction));
        for (&target, holds) in targets.iter().zip([true, false]) {
            let mut known = known.clone();
            if targets.len() == 2 {
                known.predicates.insert(condition.predicate.0, holds != condition.negated);
            }
            pending.push((target, known));
        }
    }
    starts
}

/// The instructions that all threads from a piece run before they come to an end, and that end.
fn sure_way(
    pieces: &[Piece],
    start: usize,
    mut known: Known,
    is_end: impl Fn(usize) -> bool,
) -> Option<(Vec<Line>, usize)> {
    let (mut lines, mut piece) = (Vec::new(), &pieces[start]);
    for _ in 0..MAX_COPIED {
        piece.lines.iter().for_each(|line| known.run(&line.instruction));
        let next = match piece.targets[..] {
            [first, second] => [second, first][usize::from(known.holds(piece.condition)?)],
            _ => *piece.targets.first()?,
        };
        if is_end(next) {
            return Some((lines, next));
        }
        piece = &pieces[next];
        lines.extend(&piece.lines);
        if piece.meeting > Meeting::None || lines.len() > MAX_COPIED {
            break;
        }
    }
    None
}

/// The registers and predicates whose values are constants, by their numbers.
#[derive(Clone, Default, PartialEq)]
struct Known {
    registers: HashMap<u8, u32>,
    predicates: HashMap<u8, bool>,
}

impl Known {
    fn keep_common(&mut self, other: &Self) {
        self.registers.retain(|at, word| other.registers.get(at) == Some(word));
        self.predicates.retain(|at, holds| other.predicates.get(at) == Some(holds));
    }

    fn word(&self, operand: Operand) -> Option<u32> {
        match operand {
            Operand::Immediate(bits) => Some(bits),
            Operand::Register(Register::ZERO) => Some(0),
            Operand::Register(it) => self.registers.get(&it.0).copied(),
            Operand::Constant(_) => None,
        }
    }

    fn holds(&self, Condition { predicate, negated }: Condition) -> Option<bool> {
        let is_true = (predicate == Predicate::TRUE).then_some(true);
        Some(is_true.or(self.predicates.get(&predicate.0).copied())? != negated)
    }

    fn comparison(&self, it: &Instruction) -> Option<bool> {
        let bias = u32::from(it.modifiers.signed) << 31;
        let (a, b) = (self.word(it.a.into())? ^ bias, self.word(it.b)? ^ bias);
        // A comparison's code has a bit each for less, equal and greater.
        let outcome = it.modifiers.compare as u8 >> (a.cmp(&b) as i8 + 1) & 1 == 1;
        Some(match it.modifiers.combine {
            Combine::Alone => outcome,
            Combine::And => outcome & self.holds(it.ps)?,
            Combine::Or => outcome | self.holds(it.ps)?,
            Combine::Xor => outcome ^ self.holds(it.ps)?,
        })
    }

    fn run(&mut self, it: &Instruction) {
        let is_sure = it.guard == Condition::ALWAYS;
        let word = self.word(it.b).filter(|_| is_sure && matches!(it.op, Op::Mov | Op::Movi));
        let outcome = self.comparison(it).filter(|_| is_sure && it.op == Op::Isetp);
        for (_, first, words) in it.spans().filter(|span| span.0 == Slot::D) {
            self.registers.retain(|at, _| !(first.0..first.0 + words as u8).contains(at));
        }
        self.predicates.remove(&it.pd.0);
        if it.op == Op::Call {
            *self = Self::default();
        }
        self.registers.extend(word.map(|word| (it.d.0, word)));
        self.predicates.extend(outcome.map(|outcome| (it.pd.0, outcome)));
    }
}
