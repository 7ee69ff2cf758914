//! What a block owes, and whether it delivers just that.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

/// Expected items, in a queue for each flow. Those of one flow must arrive in order, and flows may
/// pass one another.
///
/// ```
/// use tesla_testbenches::harness::Scoreboard;
///
/// let mut board = Scoreboard::default();
/// board.expect("reads", 1);
/// board.expect("reads", 2);
/// board.expect("writes", 3);
/// assert!(board.observe("writes", 3).is_ok());
/// assert!(board.finish().is_err(), "two reads are missing");
/// assert!(board.observe("reads", 2).is_err(), "it has passed the first");
/// ```
#[derive(Clone, Debug)]
pub struct Scoreboard<F, T>(BTreeMap<F, VecDeque<T>>);

impl<F, T> Default for Scoreboard<F, T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<F: Ord + Debug, T: PartialEq + Debug> Scoreboard<F, T> {
    /// Adds an item to the end of a flow.
    pub fn expect(&mut self, flow: F, item: T) {
        self.0.entry(flow).or_default().push_back(item);
    }

    /// Fails unless `item` is the next of its flow.
    pub fn observe(&mut self, flow: F, item: T) -> TestCaseResult {
        match self.0.get_mut(&flow).and_then(VecDeque::pop_front) {
            Some(due) if due == item => Ok(()),
            Some(due) => Err(format!("flow {flow:?} delivered {item:x?}, not {due:x?}")),
            None => Err(format!("flow {flow:?} delivered {item:x?}, and nothing was due")),
        }
        .map_err(TestCaseError::fail)
    }

    /// Fails if any item is still due.
    pub fn finish(&self) -> TestCaseResult {
        let lost = self.0.iter().find_map(|(flow, items)| Some((flow, items.front()?)));
        let message = |(flow, item)| format!("flow {flow:?} never delivered {item:x?}");
        lost.map(message).map(TestCaseError::fail).map_or(Ok(()), Err)
    }
}
