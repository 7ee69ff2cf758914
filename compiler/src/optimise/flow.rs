//! Removes branches that are decided, blocks that only jump, and jumps that need not be.

use crate::ir::{Function, Operand};

/// A chain of empty blocks may be a loop, so it is followed only this far at a time.
const MAX_HOPS: usize = 16;

/// Whether anything changed.
pub fn straighten(function: &mut Function) -> bool {
    let before = function.blocks.len();
    let mut decided = false;
    for index in 0..before {
        let mut edges = function.blocks[index].edges.clone();
        for edge in &mut edges {
            for _ in 0..MAX_HOPS {
                let next = &function.blocks[edge.target];
                match (&next.parameters[..], &next.instructions[..], &next.edges[..]) {
                    ([], [], [onward]) => *edge = onward.clone(),
                    _ => break,
                }
            }
        }
        let block = &mut function.blocks[index];
        if edges.len() == 2 && (block.condition.immediate().is_some() || edges[0] == edges[1]) {
            edges.remove(usize::from(block.condition != Operand::FALSE));
            (block.condition, decided) = (Operand::TRUE, true);
        }
        block.edges = edges;
    }
    function.sort_blocks();

    let predecessors = function.predecessors();
    for index in 0..function.blocks.len() {
        while let [edge] = &function.blocks[index].edges[..]
            && predecessors[edge.target].len() == 1
            && edge.arguments.is_empty()
        {
            let target = edge.target;
            let next = std::mem::take(&mut function.blocks[target]);
            let block = &mut function.blocks[index];
            block.instructions.extend(next.instructions);
            (block.edges, block.condition, block.line) = (next.edges, next.condition, next.line);
        }
    }
    function.sort_blocks();
    decided || function.blocks.len() != before
}
