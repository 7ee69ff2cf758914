//! Stretches of the code in which a value is live or a register taken.

use std::collections::BTreeMap;

/// Half-open ranges that do not overlap, each with an owner.
#[derive(Clone, Default)]
pub struct Ranges(BTreeMap<u32, (u32, usize)>);

impl Ranges {
    pub fn insert(&mut self, start: u32, end: u32, owner: usize) {
        self.0.insert(start, (end, owner));
    }

    pub fn remove(&mut self, start: u32) {
        self.0.remove(&start);
    }

    pub fn extend(&mut self, other: &Self, owner: usize) {
        other.iter().for_each(|(start, end)| self.insert(start, end, owner));
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Each start and end, in order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> {
        self.0.iter().map(|(&start, &(end, _))| (start, end))
    }

    /// The owner of each range that overlaps one of `other`.
    pub fn owners(&self, other: &Self) -> impl Iterator<Item = usize> {
        other.iter().flat_map(|(start, end)| {
            let before_end = self.0.range(..end).rev().map(|(_, range)| range);
            before_end.take_while(move |range| range.0 > start).map(|range| range.1)
        })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (many, few) = if self.count() > other.count() { (self, other) } else { (other, self) };
        many.owners(few).next().is_some()
    }
}
