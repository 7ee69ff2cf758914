//! The policies' rules, as a list of warps in order of precedence.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::*;
use tesla_hw::sm::types::{Mask, WarpIndex};
use tesla_isa::config::Policy;
use tesla_sim::engine::Bench;

use crate::harness::Output;

/// Watches the scheduler's policy block. That the rule is followed also bounds starvation: under
/// round-robin each other warp passes an eligible one at most once, and under the other two only
/// older warps and the favourite do.
pub struct Queue {
    policy: Policy,
    order: Vec<usize>,
    favourite: Option<usize>,
    /// The clocks for which some warp has been eligible with no issue.
    idle: usize,
    start: Output<Maybe<WarpIndex>>,
    eligible: Output<Mask>,
    flowing: Output<Mask>,
    accept: Output<bool>,
    winner: Output<WarpIndex>,
}

impl Queue {
    pub fn new(bench: &Bench, policy: Policy) -> Self {
        Self {
            policy,
            order: vec![],
            favourite: None,
            idle: 0,
            start: Output::new(bench, "policy.start"),
            eligible: Output::new(bench, "policy.eligible"),
            flowing: Output::new(bench, "policy.flowing"),
            accept: Output::new(bench, "policy.accept"),
            winner: Output::new(bench, "policy.winner"),
        }
    }

    pub fn check(&mut self, bench: &Bench) -> TestCaseResult {
        let (start, eligible) = (self.start.get(bench), self.eligible.get(bench));
        if start.valid {
            self.move_to_back(start.data.index());
        }
        if !self.accept.get(bench) {
            self.idle = if eligible.any() { self.idle + 1 } else { 0 };
            prop_assert!(self.idle < 2, "an issue slot was wasted");
            return Ok(());
        }
        self.idle = 0;
        let winner = self.winner.get(bench).index();
        let mut precedence = self.favourite.iter().chain(&self.order);
        prop_assert_eq!(Some(&winner), precedence.find(|&&warp| eligible.get_bit(warp)));
        match self.policy {
            Policy::RoundRobin => self.move_to_back(winner),
            Policy::OldestFirst => {}
            Policy::GreedyThenOldest => {
                let flowing = self.flowing.get(bench);
                self.favourite = self.favourite.filter(|&w| flowing.get_bit(w)).or(Some(winner));
            }
        }
        Ok(())
    }

    fn move_to_back(&mut self, warp: usize) {
        self.order.retain(|&other| other != warp);
        self.order.push(warp);
    }
}
