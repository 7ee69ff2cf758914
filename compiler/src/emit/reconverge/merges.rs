//! Lets no path go round a merge on the way to a meeting.
//!
//! Threads that are together at a merge's immediate dominator are together again at the merge if it
//! post-dominates that. So if this holds for every merge that dominates a meeting, all the threads
//! that come to the meeting in one turn come together, and after all that leads to it.

use std::collections::{BTreeSet, HashSet};

use super::flow::{EdgeId, Flow, Way};
use crate::graph;
use crate::ir::Meeting;

impl Flow {
    pub(super) fn funnel_merges(&mut self) {
        let mut settled = HashSet::new();
        while let Some((merge, edges)) = self.first_bypassed(&mut settled) {
            self.funnel(&edges, merge);
            self.find_escapes(&[]);
        }
    }

    /// A merge that threads can go round, and the edges that leave the region before it.
    fn first_bypassed(&self, settled: &mut HashSet<usize>) -> Option<(usize, Vec<EdgeId>)> {
        let (dominators, predecessors) =
            (self.dominators_but(Way::Back), self.predecessors_but(Way::Back));
        let meetings = self.those(|it| it.meeting > Meeting::None);
        let matters = graph::reached(self.nodes.len(), meetings, |it| dominators[it]);
        let order = graph::postorder(self.nodes.len(), self.edges_but(Way::Back)).into_iter().rev();
        let is_awaited = |to: usize| {
            self.edges_of(predecessors[to].iter().copied())
                .any(|(_, it)| it.to == to && !it.escapes)
        };
        let merges =
            order.filter(|&it| matters[it] && predecessors[it].len() > 1 && is_awaited(it));
        merges.filter(|&it| settled.insert(it)).find_map(|merge| {
            let (mut region, mut pending) = (BTreeSet::from_iter(dominators[merge]), vec![merge]);
            while let Some(node) = pending.pop() {
                pending.extend(predecessors[node].iter().filter(|&&it| region.insert(it)));
            }
            let edges = self.edges_of(region.iter().copied());
            let leaving: Vec<_> = edges
                .filter(|(_, it)| it.way != Way::Back && !it.escapes && !region.contains(&it.to))
                .collect();
            let is_bypassed = leaving.iter().any(|(_, it)| it.to != merge);
            is_bypassed.then(|| (merge, leaving.into_iter().map(|(id, _)| id).collect()))
        })
    }
}
