//! A driver for blocks that never stall.

use proptest::prelude::*;
use tesla_hw::cells::Maybe;
use tesla_hw::reflect::Wire;
use tesla_sim::engine::Bench;

use super::{Input, Output};

/// A `Maybe<I>` input whose every value must bring a `Maybe<O>` output a fixed time later.
#[derive(Clone, Copy, Debug)]
pub struct Pipeline<I: Wire, O: Wire> {
    input: Input<Maybe<I>>,
    output: Output<Maybe<O>>,
    latency: usize,
}

impl<I: Wire, O: Wire> Pipeline<I, O> {
    /// The pipeline between the ports of these names.
    #[track_caller]
    pub fn new(bench: &Bench, input: &str, output: &str, latency: usize) -> Self {
        Self { input: Input::new(bench, input), output: Output::new(bench, output), latency }
    }

    /// Feeds one item a clock, and gives what came out for each. Fails unless the output is valid
    /// exactly where the input was.
    pub fn run(&self, bench: &mut Bench, items: &[Maybe<I>]) -> Result<Vec<O>, TestCaseError> {
        let mut results = Vec::with_capacity(items.len());
        for clock in 0..items.len() + self.latency {
            self.input.set(bench, items.get(clock).copied().unwrap_or_default());
            let result = self.output.get(bench);
            let cause = clock.checked_sub(self.latency).map(|earlier| items[earlier]);
            let due = cause.is_some_and(|item| item.valid);
            prop_assert_eq!(result.valid, due, "the output's valid in clock {}", clock);
            results.extend(cause.map(|_| result.data));
            bench.step();
        }
        Ok(results)
    }
}
