//! Finds where a warp can split on its way to a barrier.

use tesla_isa::{Space, Special};

use super::{Function, Instruction, Kind};
use crate::graph;

/// How a block treats the threads that are to meet at the next barrier.
#[derive(Clone, Copy)]
pub struct Split {
    /// Some may come to it without the others.
    pub is_partial: bool,
    /// That is so, or they may take its branch differently.
    pub branches: bool,
    /// They may then come to different barriers.
    pub strays: bool,
    /// Threads can leave by its branch for code that has no barrier.
    pub escapes: bool,
}

impl Function {
    /// What each block does to a warp. `is_barrier` tells the blocks that have a barrier.
    pub fn splits(&self, is_barrier: impl Fn(usize) -> bool) -> Vec<Split> {
        let end = self.blocks.len();
        let next = |block: usize| self.blocks[block].edges.iter().map(|it| it.target);
        let edges = || (0..end).flat_map(|from| next(from).map(move |to| (from, to)));
        let (predecessors, barriers) =
            (graph::predecessors(end, edges()), (0..end).filter(|&it| is_barrier(it)));
        let matters = graph::reached(end, barriers.clone(), |it| predecessors[it].iter().copied());
        let awaited = |block| next(block).filter(|&it| matters[it]);
        // Here each barrier is an end, and the code after it is a node of its own.
        let source = |block| if is_barrier(block) { end + 1 + block } else { block };
        let backward = edges().filter(|it| matters[it.1]).map(|(from, to)| (to, source(from)));
        let joins =
            graph::dominators(2 * end + 1, backward.chain(barriers.map(|it| (end, it))), end);

        let (mut varies, mut is_split) = (vec![false; self.classes.len()], vec![false; end]);
        let (mut is_uniform, mut changed) = (vec![true; end], true);
        while std::mem::take(&mut changed) {
            for (index, block) in self.blocks.iter().enumerate() {
                for it in &block.instructions {
                    if is_split[index]
                        || !it.keeps_uniform()
                        || it.reads().any(|it| varies[it.index()])
                    {
                        for result in &it.results {
                            changed |= !std::mem::replace(&mut varies[result.index()], true);
                        }
                    }
                }
                let differs = block.condition.value().is_some_and(|it| varies[it.index()]);
                let splits = is_split[index] || differs && awaited(index).count() == 2;
                if splits && std::mem::take(&mut is_uniform[index]) {
                    let is_apart =
                        |&it: &usize| Some(it) != joins[source(index)] && !is_barrier(it);
                    let onward = |block| awaited(block).filter(is_apart);
                    let apart = graph::reached(end, onward(index), onward);
                    is_split.iter_mut().zip(apart).for_each(|(all, it)| *all |= it);
                    changed = true;
                }
            }
        }
        let split = |block: usize| Split {
            is_partial: is_split[block],
            branches: !is_uniform[block],
            strays: !is_uniform[block] && joins[source(block)] == Some(end),
            escapes: next(block).any(|it| !matters[it]),
        };
        (0..end).map(split).collect()
    }
}

impl Instruction {
    /// Whether threads with the same sources get the same results.
    fn keeps_uniform(&self) -> bool {
        use Special::{Clock, Lane, ThreadX, ThreadY, ThreadZ};
        match self.kind {
            Kind::Special(it) => !matches!(it, ThreadX | ThreadY | ThreadZ | Lane | Clock),
            Kind::Load(_) => self.modifiers.space == Space::Constant,
            _ => self.is_pure(),
        }
    }
}
