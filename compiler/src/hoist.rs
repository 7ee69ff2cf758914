//! Keeps the parameters and numbers that a kernel often needs in registers, as far as some are spare.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use super::ir::{Class, Function, Instruction, Kind, Operand, Value};

/// How many uses are worth a register. A use in a loop counts as that many.
const FREQUENT: u64 = 4;

/// The sources that would be moved to registers each time that the instruction runs.
fn fixed_sources(it: &Instruction, classes: &[Class]) -> Vec<Range<usize>> {
    let moves_a_word = it.kind == Kind::Copy && classes[it.results[0].index()] == Class::Word;
    let is_fixed = |it: &Operand| matches!(it, Operand::Immediate(_) | Operand::Constant(_));
    let all = it.wide_sources().chain(moves_a_word.then_some(0..1));
    all.filter(|range| it.sources[range.clone()].iter().all(is_fixed)).collect()
}

/// Moves up to `spare` words to the entry, the most used first.
pub fn hoist(function: &mut Function, mut spare: usize) {
    // Around a call, registers are dearer than the scheduler counts them.
    if function.instructions().any(|it| matches!(it.kind, Kind::Call(_) | Kind::Arguments)) {
        return;
    }
    // Each with its first line and its uses, in the order of the code.
    let (mut wanted, mut places) = (Vec::new(), HashMap::new());
    for (block, depth) in function.blocks.iter().zip(function.loop_depths()) {
        for it in &block.instructions {
            for range in fixed_sources(it, &function.classes) {
                let words = it.sources[range].to_vec();
                let place = *places.entry(words.clone()).or_insert_with(|| {
                    wanted.push((words, it.line, 0));
                    wanted.len() - 1
                });
                wanted[place].2 += FREQUENT.pow(depth.min(8) as u32);
            }
        }
    }
    wanted.sort_by_key(|&(.., uses)| Reverse(uses));
    let (mut kept, mut entry) = (HashMap::new(), Vec::new());
    for (words, line, uses) in wanted {
        if uses >= FREQUENT && words.len() <= spare {
            spare -= words.len();
            let values: Vec<Value> = words.iter().map(|_| function.value(Class::Word)).collect();
            let pairs = values.iter().zip(&words);
            entry.extend(pairs.map(|(&to, &from)| Instruction::copy(to, from, line)));
            kept.insert(words, values.into_iter().map(Operand::Value).collect::<Vec<_>>());
        }
    }

    for block in &mut function.blocks {
        // What `legalise` moves is read only within its block.
        let mut moved = HashMap::new();
        block.instructions.retain_mut(|it| {
            it.sources.iter_mut().for_each(|it| *it = moved.get(it).copied().unwrap_or(*it));
            for range in fixed_sources(it, &function.classes) {
                let Some(values) = kept.get(&it.sources[range.clone()]) else { continue };
                if it.kind == Kind::Copy {
                    moved.insert(Operand::Value(it.results[0]), values[0]);
                    return false;
                }
                it.sources[range].copy_from_slice(values);
            }
            true
        });
    }
    function.blocks[0].instructions.splice(..0, entry);
}
