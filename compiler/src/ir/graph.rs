//! The order of a function's blocks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Function;
use crate::graph;

impl Function {
    /// For each block, the source of each edge that leads to it.
    pub fn predecessors(&self) -> Vec<Vec<usize>> {
        let edges = |from: usize| self.blocks[from].edges.iter().map(move |it| (from, it.target));
        graph::predecessors(self.blocks.len(), (0..self.blocks.len()).flat_map(edges))
    }

    /// Drops unreachable blocks, and orders the rest so that only an edge which closes a loop leads
    /// backward. So a block follows all that dominate it. Ties go by rank.
    pub fn sort_blocks(&mut self) {
        let finish = self.finishing_times();
        let forward = |from: usize, to: usize| finish[to] < finish[from];
        let mut waiting = vec![0; self.blocks.len()];
        for (from, block) in self.blocks.iter().enumerate() {
            for edge in block.edges.iter().filter(|edge| forward(from, edge.target)) {
                waiting[edge.target] += 1;
            }
        }
        let mut places = vec![0; self.blocks.len()];
        let mut sorted = Vec::new();
        let mut ready = BinaryHeap::from([Reverse((0, 0))]);
        while let Some(Reverse((_, from))) = ready.pop() {
            let block = std::mem::take(&mut self.blocks[from]);
            for to in block.edges.iter().map(|edge| edge.target).filter(|&to| forward(from, to)) {
                waiting[to] -= 1;
                if waiting[to] == 0 {
                    ready.push(Reverse((self.blocks[to].rank, to)));
                }
            }
            places[from] = sorted.len();
            sorted.push(block);
        }
        for edge in sorted.iter_mut().flat_map(|block| &mut block.edges) {
            edge.target = places[edge.target];
        }
        self.blocks = sorted;
    }

    /// When a depth-first search leaves each block, from 1; 0 if it never gets there.
    fn finishing_times(&self) -> Vec<usize> {
        let mut finish = vec![0; self.blocks.len()];
        let mut seen = vec![false; self.blocks.len()];
        let (mut path, mut time) = (vec![(0, 0)], 0);
        while let Some((block, next)) = path.pop() {
            seen[block] = true;
            if let Some(edge) = self.blocks[block].edges.get(next) {
                path.push((block, next + 1));
                if !seen[edge.target] {
                    path.push((edge.target, 0));
                }
            } else {
                time += 1;
                finish[block] = time;
            }
        }
        finish
    }

    /// For each sorted block, an estimate of the number of loops around it.
    pub fn loop_depths(&self) -> Vec<i32> {
        let mut steps = vec![0; self.blocks.len() + 1];
        for (header, sources) in self.predecessors().iter().enumerate() {
            if let Some(&latch) = sources.iter().max().filter(|&&latch| latch >= header) {
                steps[header] += 1;
                steps[latch + 1] -= 1;
            }
        }
        let running = |depth: &mut i32, step| {
            *depth += step;
            Some(*depth)
        };
        steps.into_iter().scan(0, running).collect()
    }
}
