//! The scale above a timing diagram.

use super::round_step;
use crate::query::Diagram;

impl Diagram {
    /// How far into the window a time lies, from 0 to 1.
    pub(super) fn fraction(&self, time: u64) -> f64 {
        (time - self.from) as f64 / (self.to - self.from) as f64
    }

    /// The first cycle that starts within the window, and the start of each.
    pub(super) fn cycles(&self) -> (usize, &[u64]) {
        let Some(clock) = &self.axis.clock else { return (0, &[]) };
        let (first, end) = (clock.edges_before(self.from), clock.edges_before(self.to));
        (first, &clock.edges[first..end])
    }

    /// What the ruler counts.
    pub(super) fn ruler_name(&self) -> &'static str {
        if self.cycles().1.is_empty() { "time" } else { "cycle" }
    }

    /// Round times with their labels, for a ruler that is as long as so many characters.
    pub(super) fn ruler(&self, characters: f64) -> Vec<(u64, String)> {
        let step = |span: f64, longest: usize| {
            round_step((span * (longest + 1) as f64 / characters).max(1.0)) as u64
        };
        let (first, edges) = self.cycles();
        if edges.is_empty() {
            let show = |time| self.axis.timescale.show(time);
            let step = step((self.to - self.from) as f64, show(self.to).len() + 5);
            let first = self.from.checked_next_multiple_of(step).unwrap_or(self.to);
            return (first..self.to).step_by(step as usize).map(|it| (it, show(it))).collect();
        }
        let step = step(edges.len() as f64, (first + edges.len()).to_string().len());
        let round = (first..).zip(edges).filter(|(cycle, _)| (*cycle as u64).is_multiple_of(step));
        round.map(|(cycle, time)| (*time, cycle.to_string())).collect()
    }

    /// The window, in words.
    pub(super) fn caption(&self) -> String {
        let [from, to] = [self.from, self.to].map(|time| self.axis.timescale.show(time));
        let clock = self.axis.clock_name().map(|name| name.split_once('.').map_or(name, |it| it.1));
        format!("{from} to {to}{}", clock.map_or(String::new(), |it| format!(", cycles of {it}")))
    }
}
