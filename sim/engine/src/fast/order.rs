//! Puts operations in order: each close to its users, and each region in as few parts as possible.
//!
//! The order is built backwards from the stores. A region is entered once everything outside it
//! that uses it is placed, and earlier only if nothing else can be.

use super::graph::{Graph, Id};
use super::guards::{Condition, Guards, Store, WORTH_GUARDING};
use super::vector::WideLaneSet;

#[derive(Clone, Copy, Debug)]
pub enum Entry {
    Op(Id),
    Store(Store),
    /// Unless the condition holds in one of the lanes, skip this many entries.
    Guard(Condition, WideLaneSet, usize),
}

#[derive(Clone, Copy)]
enum Work {
    Op(Id),
    Store(usize),
    Region(usize),
}

#[derive(Clone, Default)]
struct Progress {
    /// What can be placed now; the newest first, to keep values in registers.
    ready: Vec<Work>,
    /// Inner regions in which something can be placed, although others still wait.
    started: Vec<usize>,
    is_started: bool,
    /// Uses from outside that are not placed yet.
    outside_uses: usize,
    /// Operations and stores, here and in inner regions, that are not placed yet.
    left: usize,
}

struct Sorter<'a> {
    graph: &'a Graph,
    stores: &'a [Store],
    guards: Guards,
    progress: Vec<Progress>,
    /// For each gate, its uses that are not placed yet.
    uses: Vec<u32>,
    backwards: Vec<Entry>,
}

/// Everything that the stores need. They run roughly from the last to the first, so that a pipeline
/// declared in its own order reads each stage before overwriting it.
pub fn order(graph: &Graph, stores: &[Store], guards: Guards) -> Vec<Entry> {
    let progress = vec![Progress::default(); guards.regions.len()];
    let uses = vec![0; graph.len()];
    let mut sorter = Sorter { graph, stores, guards, progress, uses, backwards: vec![] };
    sorter.count();
    sorter.offer_stores();
    sorter.fill(0);
    assert_eq!(sorter.progress[0].left, 0, "a guard never depends on what it guards");
    sorter.backwards.reverse();
    sorter.backwards
}

impl Sorter<'_> {
    fn count(&mut self) {
        for id in self.graph.ids() {
            if let Some(region) = self.guards.of_gate[id.index()] {
                self.count_member(region as usize, self.graph.operands(id));
            }
        }
        for (index, store) in self.stores.iter().enumerate() {
            self.count_member(self.guards.of_store[index], &[store.enable, store.value]);
        }
        for index in 1..self.progress.len() {
            let region = self.guards.regions[index];
            if self.progress[index].left > 0 {
                self.count_use(region.parent, region.condition.mask);
            }
        }
    }

    fn count_member(&mut self, region: usize, operands: &[Id]) {
        operands.iter().for_each(|&operand| self.count_use(region, operand));
        self.outwards(region, |progress| progress.left += 1);
    }

    fn count_use(&mut self, from: usize, used: Id) {
        self.uses[used.index()] += 1;
        self.cross(from, used, |sorter, region| sorter.progress[region].outside_uses += 1);
    }

    fn outwards(&mut self, mut region: usize, change: impl Fn(&mut Progress)) {
        change(&mut self.progress[region]);
        while region != 0 {
            region = self.guards.regions[region].parent;
            change(&mut self.progress[region]);
        }
    }

    /// Visits the regions that hold the gate `used` but not the region `from`.
    fn cross(&mut self, mut from: usize, used: Id, visit: impl Fn(&mut Self, usize)) {
        let Some(to) = self.guards.of_gate[used.index()] else { return };
        let mut to = to as usize;
        while to != from {
            let (user, holder) = (self.guards.regions[from], self.guards.regions[to]);
            if user.depth > holder.depth {
                from = user.parent;
            } else {
                visit(self, to);
                to = holder.parent;
            }
        }
    }

    fn offer_stores(&mut self) {
        for index in (0..self.stores.len()).rev() {
            let mut region = self.guards.of_store[index];
            self.offer(region, Work::Store(index));
            while region != 0 {
                self.offer_if_unused(region);
                region = self.guards.regions[region].parent;
            }
        }
    }

    fn offer(&mut self, mut region: usize, work: Work) {
        self.progress[region].ready.push(work);
        while region != 0 && !std::mem::replace(&mut self.progress[region].is_started, true) {
            let parent = self.guards.regions[region].parent;
            self.progress[parent].started.push(region);
            region = parent;
        }
    }

    fn offer_if_unused(&mut self, region: usize) {
        if self.progress[region].outside_uses == 0 {
            self.offer(self.guards.regions[region].parent, Work::Region(region));
        }
    }

    fn release(&mut self, from: usize, used: Id) {
        let Some(region) = self.guards.of_gate[used.index()] else { return };
        self.uses[used.index()] -= 1;
        if self.uses[used.index()] == 0 {
            self.offer(region as usize, Work::Op(used));
        }
        self.cross(from, used, |sorter, region| {
            sorter.progress[region].outside_uses -= 1;
            sorter.offer_if_unused(region);
        });
    }

    /// Places all that can be placed without leaving the region.
    fn fill(&mut self, region: usize) {
        loop {
            let progress = &mut self.progress[region];
            match progress.ready.pop().or_else(|| progress.started.pop().map(Work::Region)) {
                None => return progress.is_started = false,
                Some(Work::Op(id)) => self.place(region, Entry::Op(id), self.graph.operands(id)),
                Some(Work::Store(index)) => {
                    let store = self.stores[index];
                    self.place(region, Entry::Store(store), &[store.enable, store.value]);
                }
                Some(Work::Region(inner)) => self.enter(inner),
            }
        }
    }

    fn place(&mut self, region: usize, entry: Entry, operands: &[Id]) {
        self.backwards.push(entry);
        self.outwards(region, |progress| progress.left -= 1);
        operands.iter().for_each(|&operand| self.release(region, operand));
    }

    fn enter(&mut self, index: usize) {
        let (start, region) = (self.backwards.len(), self.guards.regions[index]);
        self.fill(index);
        let length = self.backwards.len() - start;
        if region.is_block && length > 0 {
            self.backwards.push(Entry::Guard(region.condition, 1, length));
        } else if length >= WORTH_GUARDING {
            let lanes = self.guards.lanes[region.condition.mask.index()];
            self.backwards.push(Entry::Guard(region.condition, lanes, length));
        }
        if length > 0 && self.progress[index].left == 0 {
            self.release(region.parent, region.condition.mask);
        }
    }
}
