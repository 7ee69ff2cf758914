//! Remembers which gate each operation has become.
//!
//! A large chip has millions, and one hash table of them would miss the cache at every look. So an
//! operation is filed under its newest operand, which was mostly made a moment before.

use rustc_hash::FxHashMap;

use super::graph::Id;
use super::vector::Opcode;

/// An operand's further operations go into a hash table.
const LONGEST_LIST: usize = 12;

pub type Operation = (Opcode, [Id; 3]);

#[derive(Clone, Default)]
pub struct Memo {
    /// For each gate the last entry of its list, and in each entry the one before. They count from 1.
    lists: Vec<u32>,
    entries: Vec<(Operation, Id, u32)>,
    others: FxHashMap<Operation, Id>,
}

fn newest((_, [a, b, c]): Operation) -> usize {
    a.max(b).max(c).index()
}

impl Memo {
    fn list(&self, operation: Operation) -> impl Iterator<Item = &(Operation, Id, u32)> {
        let entry = |number: u32| self.entries.get((number as usize).wrapping_sub(1));
        let last = self.lists.get(newest(operation)).and_then(|&number| entry(number));
        std::iter::successors(last, move |it| entry(it.2))
    }

    pub fn get(&self, operation: Operation) -> Option<Id> {
        let mut length = 0;
        let found = self
            .list(operation)
            .inspect(|_| length += 1)
            .find(|it| it.0.1 == operation.1 && it.0.0 == operation.0);
        let other = || (length == LONGEST_LIST).then(|| self.others.get(&operation).copied())?;
        found.map(|it| it.1).or_else(other)
    }

    pub fn insert(&mut self, operation: Operation, id: Id) {
        if self.list(operation).count() == LONGEST_LIST {
            self.others.insert(operation, id);
            return;
        }
        let operand = newest(operation);
        self.lists.resize(self.lists.len().max(operand + 1), 0);
        self.entries.push((operation, id, self.lists[operand]));
        self.lists[operand] = self.entries.len() as u32;
    }
}
