//! Finds the edges that only lead out of a function.
//!
//! Every path ends in an exit, so "only exits" needs a definition. Some code is the *tail*, in which
//! threads need not meet. A node is *open* if it can reach code outside the tail that it does not
//! strictly dominate: it lies in a loop, or in an arm of a branch whose paths meet later. A node is
//! *closed* if it dominates all that it can reach outside the tail. An edge *escapes* if it leads,
//! from an open place, only to the tail or to closed nodes: its threads will miss a meeting.
//!
//! A loop's normal exit escapes too, by this definition. So a loop that would be left with no exit
//! keeps those that lead to its most important destination.

use super::Flow;
use super::graph::{self, Dominators, Graph, NONE};

/// How much it matters that threads meet at a node, and the node. Greater matters more.
type Importance = (bool, bool, usize, usize);

/// Where an edge leads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    /// Out, at best to this closed node or this node of the tail.
    Escapes(Importance),
    /// On, to where other threads may wait.
    Stays,
}

pub(super) struct Escapes<'a> {
    flow: &'a Flow,
    dominators: &'a Dominators,
    tail: &'a [bool],
    open: Vec<bool>,
    closed: Vec<bool>,
    /// Each node's outermost loop, by its header; or the node itself.
    component: Vec<usize>,
    /// The best way on from each component.
    onward: Vec<Option<Way>>,
}

impl<'a> Escapes<'a> {
    /// `tail` must hold the successors of every node that it holds.
    pub fn new(
        graph: &Graph,
        flow: &'a Flow,
        dominators: &'a Dominators,
        tail: &'a [bool],
    ) -> Self {
        let Dominators { tree, depth, .. } = dominators;
        let (mut open, mut closed) = (vec![false; graph.len()], vec![true; graph.len()]);
        // An edge leads to a child of one of its source's dominators, so depths say whether it
        // leaves a subtree. A back edge to a subtree's root does not, and counts as a step deeper.
        let mut highest = vec![NONE; graph.len()];
        for &node in &tree.postorder {
            for &to in graph[node].iter().filter(|&&to| !tail[to]) {
                let level = 2 * depth[to] + usize::from(dominators.dominates(to, node));
                highest[node] = highest[node].min(level);
            }
            open[node] = highest[node] <= 2 * depth[node] + 1;
            closed[node] = highest[node] > 2 * depth[node];
            if let parent @ ..NONE = tree.parent[node] {
                highest[parent] = highest[parent].min(highest[node]);
            }
        }
        let component = graph::headers(graph, &flow.search.preorder);
        let onward = vec![None; graph.len()];
        let mut escapes = Self { flow, dominators, tail, open, closed, component, onward };
        for &node in &flow.search.postorder {
            let here = escapes.component[node];
            for &to in &graph[node] {
                if escapes.component[to] != here {
                    escapes.onward[here] = escapes.onward[here].max(Some(escapes.way(node, to)));
                }
            }
        }
        escapes
    }

    fn way(&self, from: usize, to: usize) -> Way {
        let escapes = if self.component[from] == self.component[to] {
            false
        } else if self.tail[to] {
            self.open[from]
        } else if self.closed[to] {
            self.open[self.dominators.tree.parent[to]]
        } else {
            return self.onward[self.component[to]].unwrap_or(Way::Stays);
        };
        let Flow { before_barrier, ending, .. } = self.flow;
        let importance = (before_barrier[to], !ending[to], self.dominators.size[to], to);
        if escapes { Way::Escapes(importance) } else { Way::Stays }
    }

    /// Leaves each node only its best edges, and each loop a way out if it can have one.
    pub fn remove_from(&self, graph: &mut Graph) {
        let mut removed = vec![];
        for &from in &self.dominators.tree.preorder[1..] {
            let best = graph[from].iter().map(|&to| self.way(from, to)).max();
            let worse = graph[from].extract_if(.., |to| Some(self.way(from, *to)) < best);
            removed.extend(worse.map(|to| (from, to)));
        }

        let header = graph::headers(graph, &self.flow.search.preorder);
        let dead_ends = graph::dead_ends(graph, &header);
        let once_a_turn = self.once_a_turn(graph, &header);
        // An exit from deep within a loop would make the branches around it wait for the next turn,
        // which is too high a price for meeting in the tail.
        let into_tail = |way| matches!(way, Way::Escapes((.., to)) if self.tail[to]);
        removed.retain(|&(from, to)| {
            dead_ends[header[from]] && (once_a_turn[from] || !into_tail(self.way(from, to)))
        });
        let mut best = vec![None; graph.len()];
        for &(from, to) in &removed {
            best[header[from]] = best[header[from]].max(Some(self.way(from, to)));
        }
        for (from, to) in removed {
            let (way, best) = (self.way(from, to), best[header[from]]);
            // Exits into the tail may yet meet there: the next pass chooses among them.
            if Some(way) == best || best.is_some_and(into_tail) && !self.flow.ending[to] {
                graph[from].push(to);
            }
        }
    }

    /// For each node of an outermost loop, whether every turn passes it exactly once.
    fn once_a_turn(&self, graph: &Graph, header: &[usize]) -> Vec<bool> {
        let Dominators { tree, .. } = self.dominators;
        let mut body = graph.to_vec();
        // Of each loop's latches, the first and last in the dominator tree's order.
        let mut latches = vec![(NONE, 0); graph.len()];
        for &from in &tree.preorder {
            if body[from].extract_if(.., |to| *to == header[from]).count() > 0 {
                let (first, last) = &mut latches[header[from]];
                (*first, *last) = (tree.number[from].min(*first), tree.number[from].max(*last));
            }
        }
        let inner = graph::headers(&body, &self.flow.search.preorder);
        let once = |node: usize| {
            let (first, last) = latches[header[node]];
            let dominated = |latch: usize| self.dominators.dominates(node, tree.preorder[latch]);
            first != NONE
                && tree.reached(node)
                && body[node].iter().all(|&to| inner[to] != inner[node])
                && dominated(first)
                && dominated(last)
        };
        (0..graph.len()).map(once).collect()
    }
}
