//! Copies that free the allocator's hands. Most vanish, when both ends get one register.

use std::collections::HashMap;
use std::ops::Range;

use crate::ir::{Block, Builder, Class, Edge, Function, Instruction, Value};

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

/// Each run of values that an instruction needs in consecutive registers.
pub fn groups(it: &Instruction) -> impl Iterator<Item = Vec<Value>> {
    let values =
        |range: Range<usize>| it.sources[range].iter().filter_map(|it| it.value()).collect();
    it.wide_sources().map(values).chain(it.has_wide_result().then(|| it.results.clone()))
}

/// Makes the groups agree: in the end any two are apart, or one is an aligned part of the other. An
/// operand that does not fit the groups before it is copied. Gives the values that those copies make.
pub fn reconcile_groups(function: &mut Function) -> Vec<Value> {
    // The first value of the group that each value is in, and its lane there.
    let mut lanes: HashMap<Value, (Value, usize)> = HashMap::new();
    let mut copies = Vec::new();
    Builder::rewrite(function, |b, mut it| {
        for range in it.wide_sources().collect::<Vec<_>>() {
            let words = &mut it.sources[range];
            let values: Option<Vec<Value>> = words.iter().map(|word| word.value()).collect();
            if !values.is_some_and(|values| join_group(&mut lanes, &values)) {
                for word in words {
                    let lane = b.value(Class::Word);
                    b.assign(lane, std::mem::replace(word, lane.into()));
                    copies.push(lane);
                }
            }
        }
        if it.has_wide_result() {
            // Nothing before its one definition can have put a result in a group.
            join_group(&mut lanes, &it.results);
        }
        b.push(it);
    });
    copies
}

/// Whether the values are an aligned part of a group, or can now form one.
fn join_group(lanes: &mut HashMap<Value, (Value, usize)>, values: &[Value]) -> bool {
    if let Some(&(group, first)) = lanes.get(&values[0]) {
        let in_line = |(value, lane)| lanes.get(value) == Some(&(group, lane));
        return first % values.len() == 0 && values.iter().zip(first..).all(in_line);
    }
    let is_new = |(lane, value)| !lanes.contains_key(value) && !values[..lane].contains(value);
    let fits = values.iter().enumerate().all(is_new);
    if fits {
        lanes.extend(values.iter().enumerate().map(|(lane, &value)| (value, (values[0], lane))));
    }
    fits
}
