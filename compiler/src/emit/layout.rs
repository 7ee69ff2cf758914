//! Lays pieces out in order, with their branches and join points.

use tesla_isa::{Condition, Instruction, NO_JOIN, Op, place_joins};

use super::predicate::{entrances, not};
use super::{Join, Line, Piece};

pub struct Layout {
    pub lines: Vec<Line>,
    /// The address of each piece.
    starts: Vec<u32>,
    /// For each piece, the address that follows its own lines.
    ends: Vec<usize>,
}

impl Layout {
    /// Leaves out the pieces that nothing leads to.
    pub fn new(pieces: &[Piece]) -> Self {
        let used = entrances(pieces);
        let kept: Vec<usize> = (0..pieces.len()).filter(|&index| used[index] > 0).collect();
        let (mut lines, mut starts, mut ends) =
            (Vec::new(), vec![0; pieces.len()], vec![0; pieces.len()]);
        for (place, &index) in kept.iter().enumerate() {
            let piece = &pieces[index];
            starts[index] = lines.len() as u32;
            lines.extend(&piece.lines);
            ends[index] = lines.len();
            for (guard, target) in piece.branches(kept.get(place + 1)) {
                let branch =
                    Instruction { guard, target: target as u32, ..Instruction::new(Op::Bra) };
                lines.push(Line::new(branch, piece.source));
            }
        }
        let placed = |&Line { instruction: it, .. }: &Line| match it.op {
            Op::Bra => Instruction { target: starts[it.target as usize], ..it },
            // The callee is elsewhere.
            Op::Call => Instruction { target: NO_JOIN, ..it },
            _ => it,
        };
        let mut code: Vec<_> = lines.iter().map(placed).collect();
        place_joins(&mut code);
        for &index in kept.iter().filter(|&&index| pieces[index].targets.len() == 2) {
            match pieces[index].join {
                Join::Anywhere => {}
                Join::Never => code[ends[index]].join = NO_JOIN,
                Join::At(piece) => code[ends[index]].join = starts[piece],
            }
        }
        lines.iter_mut().zip(code).for_each(|(line, it)| line.instruction = it);
        Self { lines, starts, ends }
    }

    /// Which edge of a piece is not waited for, if its branch joins where the other one leads.
    pub fn unawaited(&self, index: usize, piece: &Piece) -> Option<usize> {
        let [first, second] = piece.targets[..] else { return None };
        let branch = self.ends[index];
        let join = self.lines.get(branch)?.instruction.join;
        let is_join = |target: usize| {
            let is_taken = self.lines[branch].instruction.target == self.starts[target];
            join == self.starts[target] || !is_taken && join as usize == branch + 1
        };
        [second, first].into_iter().position(is_join)
    }
}

impl Piece {
    /// The guard and the target of each branch that it needs in front of the piece `next`.
    fn branches(&self, next: Option<&usize>) -> impl Iterator<Item = (Condition, usize)> {
        let branches = match self.targets[..] {
            // Threads that take a branch to its join point need no entry on the control stack.
            [first, second]
                if Some(&first) == next
                    || Some(&second) != next && self.join == Join::At(second) =>
            {
                vec![(not(self.condition), second), (Condition::ALWAYS, first)]
            }
            [first, second] => vec![(self.condition, first), (Condition::ALWAYS, second)],
            [only] => vec![(Condition::ALWAYS, only)],
            _ => Vec::new(),
        };
        branches.into_iter().filter(move |it| Some(&it.1) != next)
    }
}
