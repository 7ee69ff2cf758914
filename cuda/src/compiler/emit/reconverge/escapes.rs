//! Finds the edges that nobody waits for.
//!
//! A thread that has ended counts as having reached every barrier, so it must end before the rest of
//! its warp passes one. And waiting for a thread that has no meeting ahead is a matter of speed only.

use super::flow::{Flow, Way};
use crate::compiler::ir::Meeting;

impl Flow {
    /// `unawaited` has, for some pieces, the edge that it is faster not to wait for.
    pub(super) fn find_escapes(&mut self, unawaited: &[Option<usize>]) {
        let (meeting_ahead, barrier_ahead) = (self.ahead(Meeting::Step), self.ahead(Meeting::Call));
        let (predecessors, closed) =
            (self.predecessors_but(Way::Later), self.closed(&meeting_ahead));
        // Threads that leave a loop in different turns must meet, unless a barrier came between.
        let mut repeats = vec![false; self.nodes.len()];
        let loops = self.loops(&self.those(|it| it.meeting < Meeting::Call));
        loops.into_iter().flatten().for_each(|node| repeats[node] = true);

        for from in 0..self.nodes.len() {
            let [first, second] = self.successors(from).collect::<Vec<_>>()[..] else { continue };
            for (place, (to, other)) in [(first, second), (second, first)].into_iter().enumerate() {
                let ends_first = barrier_ahead[other] && !barrier_ahead[to];
                self.edge((from, place)).escapes |= match meeting_ahead[to] {
                    true => {
                        ends_first && closed[to] && predecessors[to] == [from] && !repeats[from]
                    }
                    false => ends_first || unawaited.get(from) == Some(&Some(place)),
                };
            }
        }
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
