//! Finds the loops that wait for another thread, and the loads on which they wait.

use std::collections::HashSet;

use tesla_isa::{Atomic, Op, Special};

use crate::graph;
use crate::ir::{Block, Edge, Function, Instruction, Kind, Value};

/// A loop, with what it polls to decide on its end.
struct Loop<'a> {
    top: usize,
    latches: Vec<usize>,
    polls: Vec<&'a Instruction>,
}

fn loops(function: &Function) -> Vec<Loop<'_>> {
    let (count, predecessors) = (function.blocks.len(), function.predecessors());
    let mut loops = Vec::new();
    for (top, sources) in predecessors.iter().enumerate() {
        let latches: Vec<_> = sources.iter().copied().filter(|&it| it >= top).collect();
        if latches.is_empty() {
            continue;
        }
        let before = |it: usize| predecessors[it].iter().copied().filter(move |_| it > top);
        let is_inside = graph::reached(count, latches.iter().copied(), before);
        let body =
            Vec::from_iter((top..count).filter(|&it| is_inside[it]).map(|it| &function.blocks[it]));
        let exits = body.iter().filter(|it| it.edges.iter().any(|edge| !is_inside[edge.target]));
        let deciding = origins(function, &body, exits.filter_map(|it| it.condition.value()));
        let has_fence = body
            .iter()
            .flat_map(|it| &it.instructions)
            .any(|it| it.kind == Kind::Machine(Op::Membar));
        let polls = deciding.into_iter().filter(|it| polls(it, has_fence)).collect();
        loops.push(Loop { top, latches, polls });
    }
    loops
}

/// The instructions on which the function's loops wait.
pub fn awaited(function: &Function) -> impl Iterator<Item = &Instruction> {
    loops(function).into_iter().flat_map(|it| it.polls)
}

/// Puts a `yield` on each edge that closes a loop whose end depends on what other threads do. The
/// chip ends a turn in any loop at last, so this only saves the wait for that.
pub fn yield_in_polling_loops(function: &mut Function) {
    let count = function.blocks.len();
    let waiting = loops(function).into_iter().filter(|it| !it.polls.is_empty());
    let polling: Vec<_> =
        waiting.flat_map(|it| it.latches.into_iter().map(move |latch| (latch, it.top))).collect();
    for (latch, top) in polling {
        let onward = Edge { target: function.blocks.len(), arguments: Vec::new() };
        let Block { edges, line, rank, .. } = &mut function.blocks[latch];
        let Some(back) = edges.iter_mut().find(|it| it.target == top) else { continue };
        let instructions = vec![Instruction::new(Kind::Machine(Op::Yield), &[], &[], *line)];
        let edges = vec![std::mem::replace(back, onward)];
        let block = Block { instructions, edges, line: *line, rank: *rank, ..Block::default() };
        function.blocks.push(block);
    }
    if function.blocks.len() > count {
        function.sort_blocks();
    }
}

/// The instructions of these blocks on whose results the values depend.
pub fn origins<'a>(
    function: &Function,
    blocks: &[&'a Block],
    values: impl Iterator<Item = Value>,
) -> Vec<&'a Instruction> {
    let (mut needed, mut known) = (HashSet::<Value>::from_iter(values), None);
    let feeds =
        |it: &Instruction, needed: &HashSet<_>| it.results.iter().any(|it| needed.contains(it));
    while known.replace(needed.len()) != Some(needed.len()) {
        for block in blocks.iter().rev() {
            for Edge { target, arguments } in &block.edges {
                for (argument, parameter) in
                    arguments.iter().zip(&function.blocks[*target].parameters)
                {
                    if needed.contains(parameter) {
                        needed.extend(argument.value());
                    }
                }
            }
            for it in block.instructions.iter().rev() {
                if feeds(it, &needed) {
                    needed.extend(it.reads());
                }
            }
        }
    }
    blocks.iter().flat_map(|it| &it.instructions).filter(|it| feeds(it, &needed)).collect()
}

/// A loop that swaps in a value until nobody interferes waits for no thread, unlike one that tries a
/// lock with a fixed number.
fn polls(it: &Instruction, is_fenced: bool) -> bool {
    match it.kind {
        Kind::Load(access) => access.volatile || is_fenced,
        Kind::Atomic(_) => {
            it.modifiers.atomic != Atomic::CompareAndSwap || it.sources[2].immediate().is_some()
        }
        kind => kind == Kind::Special(Special::Clock),
    }
}
