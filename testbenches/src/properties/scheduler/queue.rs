//! The policies' rules, as a list of warps in order of precedence.

use tesla_hw::sm::scheduler::WarpFacts;
use tesla_hw::vocabulary::Wait;
use tesla_isa::config::Policy;

/// That the scheduler picks as this does also bounds starvation: under round-robin each other warp
/// passes an eligible one at most once, and under the others only older warps and those that the
/// policy prefers do.
pub struct Queue {
    policy: Policy,
    order: Vec<usize>,
    favourite: Option<usize>,
}

impl Queue {
    pub fn new(policy: Policy) -> Self {
        Self { policy, order: vec![], favourite: None }
    }

    pub fn move_to_back(&mut self, warp: usize) {
        self.order.retain(|&other| other != warp);
        self.order.push(warp);
    }

    /// The warp that issues, given what each waits for.
    pub fn pick(&mut self, waits: &[Wait], facts: &[WarpFacts]) -> Option<usize> {
        let precedence = self.favourite.iter().chain(&self.order).copied();
        let mut eligible = precedence.filter(|&warp| waits[warp] == Wait::Turn);
        let winner = match self.policy {
            Policy::LowestPc => eligible.min_by_key(|&warp| facts[warp].pc.index()),
            _ => eligible.next(),
        }?;
        match self.policy {
            Policy::RoundRobin => self.move_to_back(winner),
            Policy::OldestFirst | Policy::LowestPc => {}
            Policy::GreedyThenOldest => {
                let flows =
                    |&warp: &usize| matches!(waits[warp], Wait::Turn | Wait::Unit | Wait::Fetch);
                self.favourite = self.favourite.filter(flows).or(Some(winner));
            }
        }
        Some(winner)
    }
}
