//! Which values are still needed where blocks begin and end.

use super::{Function, Value};

/// The live values of each block, in ascending order.
pub struct Liveness {
    /// Before its parameters are assigned.
    pub entering: Vec<Vec<Value>>,
    /// After its condition and its edges' arguments are read.
    pub leaving: Vec<Vec<Value>>,
}

impl Liveness {
    /// Walks back from each value's uses to its definitions, so the cost is that of the answer.
    pub fn of(function: &Function) -> Self {
        const NEVER: usize = usize::MAX;
        let (blocks, values) = (function.blocks.len(), function.classes.len());
        let (mut uses, mut definitions) = (Vec::new(), Vec::new());
        let mut defined_in = vec![NEVER; values];
        for (index, block) in function.blocks.iter().enumerate() {
            let mut step = |reads: &mut dyn Iterator<Item = Value>, results: &[Value]| {
                uses.extend(
                    reads.filter(|it| defined_in[it.index()] != index).map(|it| (it, index)),
                );
                for &result in results {
                    defined_in[result.index()] = index;
                    definitions.push((result, index));
                }
            };
            step(&mut std::iter::empty(), &block.parameters);
            block.instructions.iter().for_each(|it| step(&mut it.reads(), &it.results));
            step(&mut block.final_reads(), &[]);
        }
        uses.sort_unstable();
        definitions.sort_unstable();

        let predecessors = function.predecessors();
        let mut live =
            Self { entering: vec![Vec::new(); blocks], leaving: vec![Vec::new(); blocks] };
        let add = |set: &mut Vec<Value>, value| {
            let new = set.last() != Some(&value);
            set.extend(new.then_some(value));
            new
        };
        let mut pending = Vec::new();
        for (value, block) in uses {
            pending.push(block);
            while let Some(block) = pending.pop() {
                if !add(&mut live.entering[block], value) {
                    continue;
                }
                for &before in &predecessors[block] {
                    if add(&mut live.leaving[before], value)
                        && definitions.binary_search(&(value, before)).is_err()
                    {
                        pending.push(before);
                    }
                }
            }
        }
        live
    }
}
