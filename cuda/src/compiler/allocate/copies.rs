//! Copies that free the allocator's hands. Most vanish, when both ends get one register.

use crate::compiler::ir::{Block, Builder, Edge, Function, Instruction, Kind, Operand, Value};

/// Replaces the arguments on each edge by copies to its target's parameters.
pub fn replace_parameters(function: &mut Function) {
    for index in 0..function.blocks.len() {
        for side in 0..function.blocks[index].edges.len() {
            let Block { edges, line, rank, .. } = &mut function.blocks[index];
            let (line, rank, target) = (*line, *rank, edges[side].target);
            let arguments = std::mem::take(&mut edges[side].arguments);
            let parameters = function.blocks[target].parameters.clone();
            // The copies happen at once, so a parameter that is also an argument is saved first.
            let mut written = parameters.clone();
            written.sort_unstable();
            let (mut copies, mut last) = (Vec::new(), Vec::new());
            for (to, mut from) in parameters.into_iter().zip(arguments) {
                if from == to.into() {
                    continue;
                }
                if from.value().is_some_and(|value| written.binary_search(&value).is_ok()) {
                    let saved = function.value(function.classes[to.index()]);
                    copies.push(Instruction::copy(saved, from, line));
                    from = saved.into();
                }
                last.push(Instruction::copy(to, from, line));
            }
            // Those that end a value's life go first.
            last.sort_by_key(|copy| copy.sources[0].value().is_none());
            copies.extend(last);
            if function.blocks[index].edges.len() == 1 {
                function.blocks[index].instructions.extend(copies);
            } else if !copies.is_empty() {
                function.blocks[index].edges[side].target = function.blocks.len();
                let edges = vec![Edge { target, arguments: Vec::new() }];
                function.blocks.push(Block {
                    instructions: copies,
                    edges,
                    line,
                    rank,
                    ..Block::default()
                });
            }
        }
    }
    function.blocks.iter_mut().for_each(|block| block.parameters.clear());
    function.sort_blocks();
}

/// The values that an instruction needs in consecutive registers, if it is a wide access.
pub fn lanes(instruction: &Instruction) -> Option<Vec<Value>> {
    match instruction.kind {
        _ if instruction.modifiers.width.registers() == 1 => None,
        Kind::Load(_) => Some(instruction.results.clone()),
        _ => Some(instruction.sources[2..].iter().filter_map(|source| source.value()).collect()),
    }
}

/// Gives each wide access values of its own for its data, and returns them all.
pub fn isolate_lanes(function: &mut Function) -> Vec<Value> {
    let mut all = Vec::new();
    Builder::rewrite(function, |b, mut it| {
        if lanes(&it).is_none() {
            return b.push(it);
        }
        let own = b.values(it.modifiers.width.registers() as usize);
        all.extend(&own);
        if it.results.is_empty() {
            for (source, lane) in it.sources[2..].iter_mut().zip(own) {
                b.assign(lane, std::mem::replace(source, Operand::Value(lane)));
            }
            b.push(it);
        } else {
            b.push(Instruction { results: own.clone(), ..it.clone() });
            it.results.into_iter().zip(own).for_each(|(to, lane)| b.assign(to, lane));
        }
    });
    all
}
