//! Makes a warp whole wherever the program needs that, whatever the shape of its control flow.
//!
//! The chip joins threads only at the point that their branch names, and such points must nest. So
//! threads are sure to be together at a [meeting](Meeting) only if none can go round it. Where some
//! could, each notes in a register where it is going, all go to one place, and tests send them on.
//! Code that is structured already gets no such [funnel](Flow::funnel).
//!
//! | Step | Does |
//! |---|---|
//! | `escapes` | finds the edges by which threads leave for good, and which nobody waits for |
//! | `loops` | gives each loop one way in and one way round, which leaves a graph without cycles |
//! | `merges` | funnels the paths that go round a merge on the way to a meeting |
//! | here | joins each branch at its post-dominator, and writes the new code |

mod escapes;
mod flow;
mod loops;
mod merges;

use std::cmp::Reverse;

use tesla_isa::{
    Combine, Compare, Condition, Instruction, Modifiers, Op, Operand, Predicate, Register,
};

use super::predicate::not;
use super::{Join, Line, Piece};
use crate::graph;
use crate::ir::Meeting;
use flow::{Flow, Role, Way};

/// Where threads keep their destination while they are in a funnel, and the outcome of its test.
#[derive(Clone, Copy)]
pub struct Scratch {
    pub register: Register,
    pub predicate: Predicate,
}

/// The pieces in their new order, with the joins that matter. `unawaited` has, for each piece, the
/// edge that is best left out if nothing depends on it. `scratch` finds what is free at the start
/// of some pieces; if it cannot, neither can this.
pub fn reconverge(
    pieces: &[Piece],
    unawaited: &[Option<usize>],
    scratch: impl FnOnce(&[usize]) -> Option<Scratch>,
) -> Option<Vec<Piece>> {
    let mut flow = Flow::new(pieces);
    flow.gather_early_ends();
    flow.find_escapes(unawaited);
    flow.straighten_loops();
    flow.funnel_merges();
    let destinations = flow.destinations();
    let scratch = if destinations.is_empty() { None } else { Some(scratch(&destinations)?) };
    Some(flow.pieces(pieces, scratch))
}

impl Flow {
    /// The pieces that funnels lead to.
    fn destinations(&self) -> Vec<usize> {
        let is_code = |node: usize| self.nodes[node].role == Role::Code;
        let tests = self.those(|it| matches!(it.role, Role::Test(_)));
        let reached = graph::reached(self.nodes.len(), tests, |it| {
            self.successors(it).filter(move |_| !is_code(it))
        });
        (0..self.nodes.len()).filter(|&it| reached[it] && is_code(it)).collect()
    }

    /// Each node's immediate post-dominator, where the edges that escape do not count.
    fn joins(&self) -> Vec<Option<usize>> {
        let end = self.nodes.len();
        let awaited = |from: usize| {
            let edges = self.nodes[from].edges.iter();
            edges.filter(|it| it.way != Way::Back && !it.escapes).map(|it| it.to)
        };
        // A loop may be left only by guarded exits. Its start then stands for its end.
        let loops = graph::loops(&Vec::from_iter(0..end), awaited);
        let is_closed = |body: &&Vec<usize>| {
            body.iter().flat_map(|&it| awaited(it)).all(|to| body.binary_search(&to).is_ok())
        };
        let last = (0..end).filter(|&it| awaited(it).next().is_none());
        let ends = last.chain(loops.iter().filter(is_closed).map(|body| body[0]));
        let backward = (0..end).flat_map(|from| awaited(from).map(move |to| (to, from)));
        let post = graph::dominators(end + 1, backward.chain(ends.map(|it| (end, it))), end);
        post.into_iter().map(|join| join.filter(|&it| it != end)).collect()
    }

    fn pieces(&self, old: &[Piece], scratch: Option<Scratch>) -> Vec<Piece> {
        let (joins, matters) = (self.joins(), self.ahead(Meeting::Step));
        let is_hollow = |&index: &usize| {
            let node = &self.nodes[index];
            node.role != Role::Code
                && node.edges.iter().all(|it| it.notes.is_none())
                && self.successors(index).all(|it| it == node.edges[0].to)
        };
        let mut order: Vec<_> = (0..self.nodes.len()).filter(|it| !is_hollow(it)).collect();
        order.sort_by_key(|&node| (self.nodes[node].before, Reverse(node)));
        let mut places = vec![0; self.nodes.len()];
        order.iter().enumerate().for_each(|(place, &node)| places[node] = place);
        let place = |node| {
            let onward = |it: &usize| self.successors(*it).next().filter(|_| is_hollow(it));
            places[std::iter::successors(Some(node), onward).last().unwrap_or(node)]
        };

        let piece = |&index: &usize| {
            let node = &self.nodes[index];
            let mut piece = match node.role {
                Role::Code => old[index].clone(),
                _ => Piece::empty(old[node.before.min(old.len() - 1)].source),
            };
            let mut added = Vec::new();
            if let Some(scratch) = scratch {
                if let Role::Test(numbers) = &node.role {
                    added.extend(scratch.test(numbers));
                    piece.condition = scratch.outcome();
                }
                let guards = match self.successors(index).count() {
                    2 => [piece.condition, not(piece.condition)],
                    _ => [Condition::ALWAYS; 2],
                };
                let notes = node.edges.iter().zip(guards);
                added.extend(
                    notes.filter_map(|(edge, guard)| Some(scratch.note(edge.notes?, guard))),
                );
            }
            piece.targets = self.successors(index).map(place).collect();
            piece.targets.dedup();
            // The turns of a loop join at its top, which must not be the top of an inner one too.
            if node.is_top && piece.lines.is_empty() && piece.targets.len() == 1 {
                added.push(Instruction::new(Op::Nop));
            }
            let source = piece.source;
            piece.lines.extend(added.into_iter().map(|it| Line::new(it, source)));
            if matters[index] {
                piece.join = joins[index].map_or(Join::Never, |it| Join::At(place(it)));
            }
            piece
        };
        order.iter().map(piece).collect()
    }
}

impl Scratch {
    fn note(self, number: u32, guard: Condition) -> Instruction {
        let b = Operand::Immediate(number);
        Instruction { guard, d: self.register, b, ..Instruction::new(Op::Movi) }
    }

    fn outcome(self) -> Condition {
        Condition { predicate: self.predicate, negated: false }
    }

    /// Whether the note is one of these numbers.
    fn test(self, numbers: &[u32]) -> impl Iterator<Item = Instruction> {
        numbers.iter().enumerate().map(move |(index, &number)| {
            let modifiers = Modifiers { compare: Compare::Equal, ..Modifiers::default() };
            let (pd, a, b) = (self.predicate, self.register, Operand::Immediate(number));
            let first = Instruction { pd, a, b, modifiers, ..Instruction::new(Op::Isetp) };
            let modifiers = Modifiers { combine: Combine::Or, ..modifiers };
            if index == 0 { first } else { Instruction { ps: self.outcome(), modifiers, ..first } }
        })
    }
}
