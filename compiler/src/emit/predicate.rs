//! Replaces short branches by guards, and skips the blocks that allocation has left empty.

use tesla_isa::{Condition, Op};

use super::Piece;
use crate::ir::Meeting;

/// The most instructions on one side of a branch that are cheaper to guard than to branch around.
const MAX_GUARDED: usize = 5;
/// A chain of empty pieces may be a loop, so it is followed only this far.
const MAX_HOPS: usize = 8;

pub fn not(condition: Condition) -> Condition {
    Condition { negated: !condition.negated, ..condition }
}

/// For each piece, the number of ways into it from code that can run.
pub fn entrances(pieces: &[Piece]) -> Vec<usize> {
    let mut counts = vec![0; pieces.len()];
    let mut pending = vec![0];
    while let Some(index) = pending.pop() {
        counts[index] += 1;
        if counts[index] == 1 {
            pending.extend(&pieces[index].targets);
        }
    }
    counts
}

pub fn skip_empty(pieces: &mut [Piece]) {
    for index in 0..pieces.len() {
        let onward = |&at: &usize| match (&pieces[at].lines[..], &pieces[at].targets[..]) {
            ([], &[next]) if pieces[at].meeting == Meeting::None => Some(next),
            _ => None,
        };
        let last = |&at| std::iter::successors(Some(at), onward).take(MAX_HOPS).last();
        pieces[index].targets = pieces[index].targets.iter().filter_map(last).collect();
        pieces[index].targets.dedup();
    }
}

pub fn remove_branches(pieces: &mut [Piece]) {
    let entrances = entrances(pieces);
    for index in (0..pieces.len()).filter(|&index| entrances[index] > 0) {
        let Piece { condition, .. } = pieces[index];
        // A lone exit is copied to each branch that leads to it.
        let lone_exit = |at: usize| pieces[at].lines.len() == 1 && pieces[at].targets.is_empty();
        let short =
            |at: usize| at > index && entrances[at] == 1 && can_guard(&pieces[at], condition);
        let rejoins = |at: usize, other: &[usize]| {
            pieces[at].targets.is_empty() || pieces[at].targets == other
        };
        // The sanitizer must see that nothing orders the accesses of two sides.
        let is_marked = |at: usize| pieces[at].lines.iter().any(|line| line.mark.is_some());
        let (sides, targets) = match pieces[index].targets[..] {
            [only] if lone_exit(only) => (vec![(only, Condition::ALWAYS)], Vec::new()),
            [a, b] if lone_exit(a) => (vec![(a, condition)], vec![b]),
            [a, b] if lone_exit(b) => (vec![(b, not(condition))], vec![a]),
            [a, b] if short(a) && rejoins(a, &[b]) => (vec![(a, condition)], vec![b]),
            [a, b] if short(b) && rejoins(b, &[a]) => (vec![(b, not(condition))], vec![a]),
            [a, b] if is_marked(a) && is_marked(b) => continue,
            [a, b] if short(a) && short(b) && rejoins(a, &pieces[b].targets) => {
                (vec![(a, condition), (b, not(condition))], pieces[b].targets.clone())
            }
            _ => continue,
        };
        for (side, guard) in sides {
            let mut lines = pieces[side].lines.clone();
            lines.iter_mut().for_each(|line| line.instruction.guard = guard);
            // An exit that stands for a branch is reported there, and not at the kernel's end.
            if let [exit] = &mut lines[..]
                && exit.instruction.op == Op::Exit
                && guard != Condition::ALWAYS
            {
                exit.source = pieces[index].source;
            }
            pieces[index].lines.extend(lines);
            pieces[index].meeting =
                pieces[index].meeting.max(pieces[side].meeting.min(Meeting::Step));
        }
        pieces[index].targets = targets;
    }
}

/// A shader's outputs follow its loops, and guarded they would cost time in each turn.
fn can_guard(piece: &Piece, condition: Condition) -> bool {
    piece.lines.len() <= MAX_GUARDED
        && piece.targets.len() < 2
        && piece.meeting <= Meeting::Step
        && piece.lines.iter().map(|line| line.instruction).all(|it| {
            it.guard == Condition::ALWAYS
                && it.pd != condition.predicate
                && !matches!(it.op, Op::Call | Op::Out)
        })
}
