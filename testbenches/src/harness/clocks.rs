//! Clocks at random ratios and phases.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_sim::engine::{Clock, Engine, Schedule};

use super::{Agent, edge};

/// The clocks of several domains.
#[derive(Clone, Debug)]
pub struct Clocks(pub Vec<Clock>);

impl Clocks {
    /// Periods up to 12 times apart, and so coarse that edges often coincide.
    pub fn any(domains: &[&'static str]) -> impl Strategy<Value = Self> + use<> {
        let clock = |&domain: &&'static str| {
            (2..24u64, 0..24u64).prop_map(move |(period, phase)| Clock::new(domain, period, phase))
        };
        domains.iter().map(clock).collect::<Vec<_>>().prop_map(Self)
    }

    /// The period of the slowest.
    pub fn longest_period(&self) -> u64 {
        self.0.iter().map(|clock| clock.period).fold(0, u64::max)
    }

    /// Starts them, for at most `periods` of the slowest.
    #[track_caller]
    pub fn start(&self, engine: &Engine, periods: usize) -> Timeline {
        let schedule = Schedule::new(engine, &self.0).expect("the block has these domains");
        Timeline { schedule, end: periods as u64 * self.longest_period() }
    }
}

/// Running clocks, with a limit to their time.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// The order of their edges.
    pub schedule: Schedule,
    end: u64,
}

impl Timeline {
    /// The next edge, with the agents of its domains taking part. Fails once time is up.
    pub fn step(&mut self, engine: &mut Engine, agents: &mut [&mut dyn Agent]) -> TestCaseResult {
        prop_assert!(!self.is_over(), "the block did not finish in time");
        edge(engine, self.schedule.advance().domains, agents)
    }

    /// Whether time is up.
    pub fn is_over(&self) -> bool {
        self.schedule.now() >= self.end
    }
}
