//! A driver for blocks that never stall.

use proptest::prelude::*;
use tesla_hw::cells::Maybe;
use tesla_hw::reflect::Wire;
use tesla_sim::engine::Bench;

use super::port::compare;
use super::{Input, Output};

/// A `Maybe<I>` input whose every value must bring a `Maybe<O>` output a fixed time later.
#[derive(Clone, Debug)]
pub struct Pipeline<I: Wire, O: Wire> {
    input: Input<Maybe<I>>,
    output: Output<Maybe<O>>,
    /// The names of the output's `valid` and `data`.
    names: [String; 2],
    latency: usize,
}

impl<I: Wire, O: Wire> Pipeline<I, O> {
    /// The pipeline between the ports of these names.
    #[track_caller]
    pub fn new(bench: &Bench, input: &str, output: &str, latency: usize) -> Self {
        let names = ["valid", "data"].map(|field| format!("{output}.{field}"));
        Self { input: Input::new(bench, input), output: Output::new(bench, output), names, latency }
    }

    /// Feeds one item a clock, and gives what came out for each. Fails unless the output is valid
    /// exactly where the input was.
    pub fn run(&self, bench: &mut Bench, items: &[Maybe<I>]) -> Result<Vec<O>, TestCaseError> {
        self.check(bench, items, |_, result| result)
    }

    /// As [`Self::run`], and fails as soon as a valid result is not what `oracle` makes of it. That
    /// gets the item's index and the result, and puts right the fields that matter.
    pub fn check(
        &self,
        bench: &mut Bench,
        items: &[Maybe<I>],
        oracle: impl Fn(usize, O) -> O,
    ) -> Result<Vec<O>, TestCaseError> {
        let mut results = Vec::with_capacity(items.len());
        for clock in 0..items.len() + self.latency {
            self.input.set(bench, items.get(clock).copied().unwrap_or_default());
            let result = self.output.get(bench);
            let cause = clock.checked_sub(self.latency).map(|earlier| items[earlier]);
            let due = cause.is_some_and(|item| item.valid);
            compare(&self.names[0], result.valid, due)?;
            if due {
                compare(&self.names[1], result.data, oracle(clock - self.latency, result.data))?;
            }
            results.extend(cause.map(|_| result.data));
            bench.step();
        }
        Ok(results)
    }
}
