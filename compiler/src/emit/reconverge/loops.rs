//! Gives each loop one way in and one way round.
//!
//! A loop's threads wait for each other at its top, and run a turn together. Which node is the top
//! cannot be read from the graph, since an optimiser may give nested loops one header or one latch.

use super::flow::{Edge, Flow, Role, Way};
use crate::ir::Meeting;

impl Flow {
    /// Afterwards, every cycle from which a meeting can be reached has a [`Way::Back`] edge.
    pub(super) fn straighten_loops(&mut self) {
        let matters = self.ahead(Meeting::Step);
        let mut pending = self.loops(&Vec::from_iter((0..matters.len()).filter(|&it| matters[it])));
        while let Some(mut body) = pending.pop() {
            let top = self.top(&body);
            self.straighten(&body, top);
            body.retain(|&it| it != top);
            pending.extend(self.loops(&body));
        }
    }

    fn meeting_in(&self, body: &[usize]) -> Meeting {
        body.iter().map(|&it| self.nodes[it].meeting).max().unwrap_or_default()
    }

    /// The first meeting of the highest rank, since threads wait there however many times others go
    /// round without it. The header does as well if only all can at once, and where the loop has no better sign.
    fn top(&self, body: &[usize]) -> usize {
        let (header, highest) = (body[0], self.meeting_in(body));
        let (meetings, others): (Vec<_>, Vec<_>) =
            body.iter().partition(|&&it| self.nodes[it].meeting == highest);
        let parts = |idle: &[usize], node: usize| {
            let leaves = |to: usize| idle.binary_search(&to).is_err();
            self.successors(node).any(leaves)
                && !(highest == Meeting::Whole && self.nodes[node].is_uniform)
        };
        let can_be_missed = || {
            let idle = self.loops(&others).into_iter().find(|it| it[0] == header);
            idle.is_some_and(|idle| idle.iter().any(|&it| parts(&idle, it)))
        };
        match highest {
            Meeting::None | Meeting::Step => header,
            Meeting::Call | Meeting::Whole if !can_be_missed() => header,
            _ => meetings[0],
        }
    }

    /// Adds three nodes. A latch leads back to the top. An entrance leads to where threads come in,
    /// and later to the top. A preheader leads to that. Both it and the latch later lead to the exits,
    /// so no node of the loop dominates an exit, and none comes after one.
    fn straighten(&mut self, body: &[usize], top: usize) {
        let is_inside = |node: usize| body.binary_search(&node).is_ok();
        let (mut entries, mut turns, mut exits) = (Vec::new(), Vec::new(), Vec::new());
        for (id, Edge { to, escapes, .. }) in self.edges_of(0..self.nodes.len()) {
            match (is_inside(id.0), is_inside(to)) {
                (false, true) => entries.push(id),
                (true, true) if to == top => turns.push(id),
                (true, false) if !escapes => exits.push(to),
                _ => {}
            }
        }
        exits.sort_unstable();
        exits.dedup();
        let with_exits = |first| {
            std::iter::once(first)
                .chain(exits.iter().map(|&to| Edge::new(to, Way::Later)))
                .collect()
        };

        let latch =
            self.add(Role::Jump, with_exits(Edge::new(top, Way::Back)), body[body.len() - 1] + 1);
        self.nodes[latch].meeting = self.meeting_in(body).min(Meeting::Step);
        self.nodes[top].is_top = true;
        turns.into_iter().for_each(|it| self.edge(it).to = latch);

        // Threads that come in at the top wait for those that come in further on.
        if entries.iter().any(|&it| self.edge(it).to != top) {
            let at_top: Vec<_> = entries.iter().filter(|&&it| self.edge(it).to == top).collect();
            at_top.into_iter().for_each(|&it| self.edge(it).to = latch);
        }
        let start = self.one_way_in(&entries);
        let mut edges = vec![Edge::new(start, Way::Forward)];
        edges.extend((start != top).then_some(Edge::new(top, Way::Later)));
        let before = self.nodes[start].before;
        let entrance = self.add(Role::Jump, edges, before);
        let preheader = self.add(Role::Jump, with_exits(Edge::new(entrance, Way::Forward)), before);
        self.nodes[preheader].numbers = self.nodes[start].numbers.clone();
        entries.into_iter().for_each(|it| self.edge(it).to = preheader);
    }
}
