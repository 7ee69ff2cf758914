//! Finds the loops that wait for another thread.
//!
//! The chip ends a turn in any loop at last. A `yield` only saves the wait for that.

use std::collections::HashSet;

use tesla_isa::{Atomic, Op, Special};

use crate::graph;
use crate::ir::{Block, Edge, Function, Instruction, Kind};

/// Puts a `yield` on each edge that closes a loop whose end depends on what other threads do.
pub fn yield_in_polling_loops(function: &mut Function) {
    let (count, predecessors) = (function.blocks.len(), function.predecessors());
    let next = |block: usize| function.blocks[block].edges.iter().map(|it| it.target);
    let mut polling = Vec::new();
    for (top, sources) in predecessors.iter().enumerate() {
        let latches: Vec<_> = sources.iter().copied().filter(|&it| it >= top).collect();
        if latches.is_empty() {
            continue;
        }
        let before = |it: usize| predecessors[it].iter().copied().filter(move |_| it > top);
        let is_inside = graph::reached(count, latches.iter().copied(), before);
        let body: Vec<_> = (top..count).filter(|&it| is_inside[it]).collect();
        let exits = body.iter().copied().filter(|&it| next(it).any(|to| !is_inside[to]));
        if depends_on_polls(function, &body, exits) {
            polling.extend(latches.into_iter().map(|latch| (latch, top)));
        }
    }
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

/// Whether the branch of any of these blocks depends on a poll that the loop makes.
fn depends_on_polls(
    function: &Function,
    body: &[usize],
    mut exits: impl Iterator<Item = usize>,
) -> bool {
    let blocks = || body.iter().map(|&it| &function.blocks[it]);
    let instructions = || blocks().flat_map(|it| &it.instructions);
    let has_fence = instructions().any(|it| it.kind == Kind::Machine(Op::Membar));
    let (mut polled, mut known) = (HashSet::new(), None);
    while known.replace(polled.len()) != Some(polled.len()) {
        for block in blocks() {
            for it in &block.instructions {
                if polls(it, has_fence) || it.reads().any(|value| polled.contains(&value)) {
                    polled.extend(it.results.iter().copied());
                }
            }
            for Edge { target, arguments } in &block.edges {
                for (argument, &parameter) in
                    arguments.iter().zip(&function.blocks[*target].parameters)
                {
                    if argument.value().is_some_and(|value| polled.contains(&value)) {
                        polled.insert(parameter);
                    }
                }
            }
        }
    }
    exits.any(|it| function.blocks[it].condition.value().is_some_and(|it| polled.contains(&it)))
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
