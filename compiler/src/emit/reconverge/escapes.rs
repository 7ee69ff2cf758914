//! Finds the edges that nobody waits for.
//!
//! A thread that has ended counts as having reached every barrier, so it must end before the rest of
//! its warp passes one. And waiting for a thread that has no meeting ahead is a matter of speed only.

use std::collections::BTreeSet;

use super::flow::{EdgeId, Flow, Way};
use crate::graph;
use crate::ir::Meeting;

impl Flow {
    /// `unawaited` has, for some pieces, the edge that it is faster not to wait for.
    pub(super) fn find_escapes(&mut self, unawaited: &[Option<usize>]) {
        let (meeting_ahead, barrier_ahead) = (self.ahead(Meeting::Step), self.ahead(Meeting::Call));
        let (predecessors, closed) =
            (self.predecessors_but(Way::Later), self.closed(&meeting_ahead));
        let repeats = self.repeats(Meeting::Call);

        for (from, &repeats) in repeats.iter().enumerate() {
            let [first, second] = self.successors(from).collect::<Vec<_>>()[..] else { continue };
            for (place, (to, other)) in [(first, second), (second, first)].into_iter().enumerate() {
                let ends_first = barrier_ahead[other] && !barrier_ahead[to];
                self.edge((from, place)).escapes |= match meeting_ahead[to] {
                    true => ends_first && closed[to] && predecessors[to] == [from] && !repeats,
                    false => ends_first || unawaited.get(from) == Some(&Some(place)),
                };
            }
        }
    }

    /// Lets threads take an early end that has meetings, and several ways in, before the next barrier.
    /// Those that come between the same two barriers must come together.
    pub(super) fn gather_early_ends(&mut self) {
        let (meeting_ahead, barrier_ahead) =
            (self.ahead(Meeting::Step), self.ahead(Meeting::Whole));
        let closed = self.closed(&meeting_ahead);
        let is_end = |&it: &usize| meeting_ahead[it] && !barrier_ahead[it] && closed[it];
        for end in (0..self.nodes.len()).filter(is_end).collect::<Vec<_>>() {
            let Some(entries) = self.early_entries(end) else { continue };
            let end = self.one_way_in(&entries);
            let repeats = self.repeats(Meeting::Whole);
            let mut must_gather = entries.iter().any(|it| repeats[it.0]);
            let mut gathered = BTreeSet::new();
            for start in self.those(|it| it.meeting == Meeting::Whole).into_iter().chain([0]) {
                let stops = self.next_stops(start, end);
                let ways_in = stops.iter().filter(|it| entries.contains(it)).count();
                must_gather |= ways_in > 1;
                gathered.extend(stops.into_iter().filter(|_| ways_in > 0));
            }
            if must_gather {
                self.funnel(&Vec::from_iter(gathered), end);
            } else {
                entries.into_iter().for_each(|it| self.edge(it).escapes = true);
            }
        }
    }

    /// The edges after which threads must come to a node, if each is one way of a branch, and threads
    /// that take the other can pass a barrier and end elsewhere. One edge alone needs no gathering,
    /// unless threads can come to it again after that barrier.
    fn early_entries(&self, end: usize) -> Option<Vec<EdgeId>> {
        let (barrier_ahead, predecessors) =
            (self.ahead(Meeting::Whole), self.predecessors_but(Way::Later));
        let only_leads_on = |&it: &usize| !barrier_ahead[it] && self.successors(it).count() == 1;
        let before = |it: usize| predecessors[it].iter().copied().filter(only_leads_on);
        let is_end = &graph::reached(self.nodes.len(), [end], before);
        let edges = self.edges_of((0..is_end.len()).filter(|&it| !is_end[it]));
        let entries: Vec<_> = edges.filter(|(_, it)| is_end[it.to]).map(|(id, _)| id).collect();
        let others = |from| self.successors(from).filter(move |&it| !is_end[it]);
        let are_early = entries.iter().all(|it| others(it.0).next().is_some());
        let onward =
            graph::reached(self.nodes.len(), entries.iter().flat_map(|it| others(it.0)), others);
        let barriers =
            self.those(|it| it.meeting == Meeting::Whole).into_iter().filter(|&it| onward[it]);
        let later = graph::reached(self.nodes.len(), barriers, others);
        let ends_elsewhere = self.those(|it| it.may_end).into_iter().any(|it| later[it]);
        let is_shared = entries.len() > 1 || entries.iter().any(|it| later[it.0]);
        (are_early && ends_elsewhere && is_shared).then_some(entries)
    }

    /// The edges by which threads from `start` first come to `end` or to a barrier.
    fn next_stops(&self, start: usize, end: usize) -> Vec<EdgeId> {
        let is_stop = |it: usize| it == end || self.nodes[it].meeting == Meeting::Whole;
        let onward = |it| self.successors(it).filter(move |&it| !is_stop(it));
        let passed = graph::reached(self.nodes.len(), [start], onward);
        let edges = self.edges_of((0..passed.len()).filter(|&it| passed[it]));
        edges.filter(|(_, it)| is_stop(it.to)).map(|(id, _)| id).collect()
    }

    /// For each node, whether threads can come to it again without a meeting of this rank. Those that
    /// leave by it in different turns must then meet.
    fn repeats(&self, rank: Meeting) -> Vec<bool> {
        let mut repeats = vec![false; self.nodes.len()];
        let loops = self.loops(&self.those(|it| it.meeting < rank));
        loops.into_iter().flatten().for_each(|node| repeats[node] = true);
        repeats
    }

    /// For each node, whether it dominates all that it leads to and that `matters`.
    fn closed(&self, matters: &[bool]) -> Vec<bool> {
        let dominators = self.dominators_but(Way::Later);
        let mut closed = vec![true; self.nodes.len()];
        // An edge leaves the dominators of its source, up to the nearest that dominates its target.
        for (from, to) in self.edges_but(Way::Later).filter(|&(_, to)| matters[to]) {
            let left = std::iter::successors(Some(from), |&it| dominators[it]);
            left.take_while(|&it| it != to && Some(it) != dominators[to])
                .for_each(|it| closed[it] = false);
        }
        closed
    }
}
