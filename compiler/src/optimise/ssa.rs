//! Gives each value one definition.

use crate::ir::{Function, Kind, Liveness, Operand, Value};

/// Where paths meet, each live value with several definitions becomes a parameter. `simplify`
/// removes those that are the same on every path. What is read before it is written is zero.
pub fn make_single_assignment(function: &mut Function) {
    let live = Liveness::of(function);
    let predecessors = function.predecessors();
    let mut definitions = vec![0_u32; function.classes.len()];
    for value in function.instructions().flat_map(|it| &it.results).chain(&live.entering[0]) {
        definitions[value.index()] += 1;
    }
    let merged = |block: usize| {
        let meets = predecessors[block].len() > 1;
        let values = live.entering[block].iter().copied();
        values.filter(|it| definitions[it.index()] > 1).filter(move |_| meets)
    };

    let classes = std::mem::take(&mut function.classes);
    let mut rename = |old: Value| {
        function.classes.push(classes[old.index()]);
        Value(function.classes.len() as u32 - 1)
    };
    let mut current = vec![Operand::ZERO; classes.len()];
    // What a block with one predecessor starts from.
    let mut inherited = vec![Vec::new(); function.blocks.len()];
    for (index, block) in function.blocks.iter_mut().enumerate() {
        for (old, new) in std::mem::take(&mut inherited[index]) {
            current[Value::index(old)] = new;
        }
        for old in merged(index) {
            let new = rename(old);
            block.parameters.push(new);
            current[old.index()] = new.into();
        }
        let read = |operand: &mut Operand, current: &[Operand]| {
            if let Some(value) = operand.value() {
                *operand = operand.with(current[value.index()]);
            }
        };
        block.instructions.retain_mut(|it| {
            it.sources.iter_mut().for_each(|source| read(source, &current));
            if it.kind == Kind::Copy {
                current[it.results[0].index()] = it.sources[0];
                return false;
            }
            for result in &mut it.results {
                let old = std::mem::replace(result, rename(*result));
                current[old.index()] = (*result).into();
            }
            true
        });
        read(&mut block.condition, &current);
        for edge in &mut block.edges {
            edge.arguments = merged(edge.target).map(|old| current[old.index()]).collect();
            if predecessors[edge.target].len() == 1 {
                let changing =
                    live.entering[edge.target].iter().filter(|it| definitions[it.index()] > 1);
                inherited[edge.target] = changing.map(|&old| (old, current[old.index()])).collect();
            }
        }
    }
}
