//! Which addresses of a region are allocated.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Memory;

/// Allocations from an address upwards. Making, finding and freeing one take logarithmic time.
#[derive(Clone)]
pub(super) struct Arena {
    base: u32,
    /// The end of the last allocation.
    top: u32,
    /// The size asked for, by first address.
    allocations: BTreeMap<u32, u32>,
    /// The free ranges below `top`: each one's end by its start. No two touch.
    holes: BTreeMap<u32, u32>,
    /// The same, as lengths and starts.
    by_length: BTreeSet<(u32, u32)>,
    hole_bytes: u32,
    /// Each allocation is followed by unused bytes.
    pub is_guarded: bool,
}

impl Arena {
    pub fn new(base: u32) -> Self {
        let (allocations, holes, by_length) = Default::default();
        Self { base, top: base, allocations, holes, by_length, hole_bytes: 0, is_guarded: false }
    }

    /// Takes the smallest hole that has room, or else what lies between the top and `end`.
    pub fn allocate(&mut self, bytes: u64, end: u32) -> Option<u32> {
        let size = u32::try_from(bytes).ok()?;
        let length = self.extent(size)?;
        let start = match self.by_length.range((length, 0)..).next() {
            Some(&(_, start)) => {
                let hole = self.take_hole(start);
                self.add_hole(start + length..hole.end);
                start
            }
            None => {
                let top = self.top.checked_add(length).filter(|&top| top <= end)?;
                std::mem::replace(&mut self.top, top)
            }
        };
        self.allocations.insert(start, size);
        Some(start)
    }

    /// None if no allocation starts there.
    pub fn free(&mut self, start: u32) -> Option<()> {
        self.retire(start).map(|range| self.release(range))
    }

    /// Ends an allocation, but keeps its range from others until that is released.
    pub fn retire(&mut self, start: u32) -> Option<Range<u32>> {
        let size = self.allocations.remove(&start)?;
        Some(start..start + self.extent(size)?)
    }

    pub fn release(&mut self, mut free: Range<u32>) {
        let start = free.start;
        if self.holes.contains_key(&free.end) {
            free.end = self.take_hole(free.end).end;
        }
        if let Some((&below, _)) = self.holes.range(..start).next_back().filter(|it| *it.1 == start)
        {
            free.start = self.take_hole(below).start;
        }
        match free.end == self.top {
            true => self.top = free.start,
            false => self.add_hole(free),
        }
    }

    /// Whether a range lies within one allocation.
    pub fn holds(&self, address: u32, bytes: u64) -> bool {
        self.allocations.range(..=address).next_back().is_some_and(|(&start, &size)| {
            u64::from(address - start).saturating_add(bytes) <= u64::from(size)
        })
    }

    /// From the first allocation to the end of the last.
    pub fn span(&self) -> Range<u32> {
        self.allocations.keys().next().map_or(self.top, |&first| first)..self.top
    }

    /// The ranges that are allocated without a break, in order.
    pub fn runs(&self) -> impl Iterator<Item = Range<u32>> {
        let holes = self.holes.iter().chain([(&self.top, &self.top)]);
        let runs =
            holes.scan(self.base, |from, (&start, &end)| Some(std::mem::replace(from, end)..start));
        runs.filter(|run| !run.is_empty())
    }

    pub fn free_bytes(&self, end: u32) -> u32 {
        self.hole_bytes + end.saturating_sub(self.top)
    }

    pub fn largest_free_range(&self, end: u32) -> u32 {
        self.by_length.last().map_or(0, |it| it.0).max(end.saturating_sub(self.top))
    }

    fn add_hole(&mut self, hole: Range<u32>) {
        if !hole.is_empty() {
            self.holes.insert(hole.start, hole.end);
            self.by_length.insert((hole.end - hole.start, hole.start));
            self.hole_bytes += hole.end - hole.start;
        }
    }

    fn take_hole(&mut self, start: u32) -> Range<u32> {
        let end = self.holes.remove(&start).expect("a hole starts there");
        self.by_length.remove(&(end - start, start));
        self.hole_bytes -= end - start;
        start..end
    }

    /// What an allocation of this size takes up.
    fn extent(&self, size: u32) -> Option<u32> {
        let guard = if self.is_guarded { size.clamp(Memory::ALIGNMENT, Memory::MARGIN) } else { 0 };
        size.max(1).checked_add(guard)?.checked_next_multiple_of(Memory::ALIGNMENT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A search of all allocations, or of all holes, would take 10¹⁰ steps here.
    #[test]
    fn many_allocations_pass_many_holes_and_the_holes_join() {
        const COUNT: u32 = 200_000;
        let mut arena = Arena::new(0);
        (0..COUNT).for_each(|at| assert_eq!(arena.allocate(1, u32::MAX), Some(256 * at)));
        (0..COUNT).step_by(2).for_each(|at| arena.free(256 * at).unwrap());
        let large = |at| 256 * COUNT + 512 * at;
        (0..COUNT).for_each(|at| assert_eq!(arena.allocate(257, u32::MAX), Some(large(at))));
        assert_eq!(arena.runs().count() as u32, COUNT / 2);
        (1..COUNT).step_by(2).for_each(|at| arena.free(256 * at).unwrap());
        assert!(arena.runs().eq(std::iter::once(large(0)..large(COUNT))));
        assert_eq!(arena.free_bytes(large(COUNT)), 256 * COUNT);
        assert_eq!(arena.allocate((256 * COUNT).into(), u32::MAX), Some(0));
    }
}
