//! Keeps a spin lock from hanging a warp.
//!
//! After `while (atomicCAS(lock, 0, 1));` a warp's winner would wait at the loop's end for the losers,
//! who wait for its unlock. The cure is to put the work and the unlock inside the loop. Optimisers
//! undo that, since to one thread it is all the same, so this pass does it again.

use std::collections::{BTreeSet, HashMap};

use tesla_isa::{Atomic, Op};

use super::reloads::likely_originals;
use super::{clean_up, make_single_assignment};
use crate::allocate::replace_parameters;
use crate::ir::{Block, Class, Edge, Function, Instruction, Kind, Meeting, Operand, Value};

/// A branch on whether a lock was taken.
struct Section {
    block: usize,
    /// The edge that tries again.
    losing_side: usize,
    /// The block of the unlock, and how many of its instructions belong to the section.
    end: (usize, usize),
}

pub fn enclose_critical_sections(function: &mut Function) {
    if !function.instructions().any(is_attempt) {
        return;
    }
    let originals = if function.keeps_order { likely_originals(function) } else { HashMap::new() };
    replace_parameters(function);
    // Later ones first, so that a nested lock is enclosed before the one around it.
    for block in (0..function.blocks.len()).rev() {
        if let Some(section) = Section::after(function, block, &originals) {
            section.enclose(function);
        }
    }
    function.sort_blocks();
    make_single_assignment(function);
    clean_up(function);
}

/// A lock is tried with a fixed number, unlike a loop that swaps in a value until nobody interferes.
fn is_attempt(it: &Instruction) -> bool {
    matches!(it.kind, Kind::Atomic(_))
        && matches!(it.modifiers.atomic, Atomic::CompareAndSwap | Atomic::Exchange)
        && !it.results.is_empty()
        && it.sources[2].immediate().is_some()
}

/// How many of a block's instructions it takes to write the lock of `attempt`, if they do.
fn unlock_in(
    block: &Block,
    attempt: &Instruction,
    originals: &HashMap<Value, Operand>,
) -> Option<usize> {
    let original =
        |it: Operand| it.value().and_then(|it| originals.get(&it).copied()).unwrap_or(it);
    let place = |it: &Instruction| (it.modifiers.space, original(it.sources[0]), it.offset);
    let all = &block.instructions;
    let writes = |it: &Instruction| matches!(it.kind, Kind::Store(_) | Kind::Atomic(_));
    let first = all.iter().position(|it| writes(it) && place(it) == place(attempt))?;
    // Through a generic pointer it is a guarded write for each space.
    let accesses = (first..all.len()).filter(|&index| all[index].kind.access().is_some());
    let guarded = accesses.take_while(|&index| all[index].sources[1] != Operand::TRUE);
    Some(guarded.last().unwrap_or(first) + 1)
}

fn needs_the_whole_warp(it: &Instruction) -> bool {
    matches!(
        it.kind,
        Kind::Machine(Op::Bar | Op::Vany | Op::Vall | Op::Ballot) | Kind::Meet(Meeting::Whole)
    )
}

impl Section {
    fn after(
        function: &Function,
        block: usize,
        originals: &HashMap<Value, Operand>,
    ) -> Option<Self> {
        let blocks = &function.blocks;
        let attempt = blocks[block].instructions.iter().rfind(|it| is_attempt(it))?;
        let unlock = |at: usize| unlock_in(&blocks[at], attempt, originals).filter(|_| at != block);
        // The blocks along an edge, up to an unlock or the next attempt.
        let reach = |edge: &Edge| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![edge.target]);
            while let Some(at) = pending.pop() {
                if seen.insert(at) && at != block && unlock(at).is_none() {
                    pending.extend(blocks[at].edges.iter().map(|edge| edge.target));
                }
            }
            seen
        };
        let [first, second] = &blocks[block].edges[..] else { return None };
        let sides = [reach(first), reach(second)];
        let losing_side = sides.iter().position(|side| side.contains(&block))?;
        let inside = &sides[1 - losing_side];
        let ends: Vec<_> = inside.iter().filter_map(|&at| Some((at, unlock(at)?))).collect();
        let held = |&at: &usize| {
            let all = &blocks[at].instructions;
            &all[..unlock(at).unwrap_or(all.len())]
        };
        let alone =
            !inside.contains(&block) && !inside.iter().flat_map(held).any(needs_the_whole_warp);
        match ends[..] {
            [end] if alone => Some(Self { block, losing_side, end }),
            _ => None,
        }
    }

    /// Makes the winner and the losers meet after the unlock, and part again there.
    fn enclose(self, function: &mut Function) {
        let (won, blocks) = (function.value(Class::Predicate), &mut function.blocks);
        let [lost, meeting, onward] = [0, 1, 2].map(|new| blocks.len() + new);
        let to = |target| Edge { target, arguments: Vec::new() };
        let again = std::mem::replace(&mut blocks[self.block].edges[self.losing_side], to(lost));

        let last = &mut blocks[self.end.0];
        let empty = Block { line: last.line, rank: last.rank, ..Block::default() };
        let leaving = |outcome, mut instructions: Vec<Instruction>| {
            instructions.push(Instruction::copy(won, outcome, empty.line));
            Block { instructions, edges: vec![to(meeting)], ..empty.clone() }
        };
        let held = last.instructions.drain(..self.end.1).collect();
        let rest = std::mem::replace(last, leaving(Operand::TRUE, held));
        let parting =
            Block { edges: vec![to(onward), again], condition: won.into(), ..empty.clone() };
        blocks.extend([leaving(Operand::FALSE, Vec::new()), parting, rest]);
    }
}
