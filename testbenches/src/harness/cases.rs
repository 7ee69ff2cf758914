//! Generates a check's cases, and shrinks the first that fails.

use std::cell::RefCell;

use proptest::prelude::{Rng, Strategy};
use proptest::test_runner::{
    Config, RngAlgorithm, TestCaseError, TestCaseResult, TestError, TestRng, TestRunner,
};
use tesla_hw::reflect::Part;
use tesla_sim::engine::Bench;

use super::evidence::{self, Counterexample};
use super::{Failure, Outcome, Prelude, Runner, panics, run};
use crate::stimulus::{Pin, Role};

/// The most runs, and as a rule seconds, that go into shrinking a failure.
const SHRINKING: (u32, u32) = (20_000, 30);

/// Some of each check's cases: number `first`, and every `stride`th after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// Cases count from 0.
    pub first: u32,
    /// At least 1.
    pub stride: u32,
}

impl Default for Share {
    fn default() -> Self {
        Self { first: 0, stride: 1 }
    }
}

impl Share {
    /// Part `index` of `parts` that together make this share.
    pub fn split(self, index: u32, parts: u32) -> Self {
        let first = self.first.saturating_add(self.stride.saturating_mul(index));
        Self { first, stride: self.stride.saturating_mul(parts) }
    }
}

impl Runner {
    /// Tests `block` on cases from `strategy`, `quick` of them by default, and shrinks a failure.
    ///
    /// The engine is set up once. Each case starts out of reset with all inputs zero, but RAMs keep
    /// what earlier cases left in them.
    pub fn check<S: Strategy>(
        &self,
        block: impl Into<Box<dyn Part>>,
        quick: u32,
        strategy: S,
        test: impl Fn(&mut Bench, S::Value) -> TestCaseResult,
    ) -> Outcome {
        let check = run::next_check();
        let refuses_preludes = self.instrument.iter().any(|it| !it.admits_preludes());
        if self.prelude.is_some() && refuses_preludes || !self.admits(check, None) {
            return Ok(());
        }
        let block = block.into();
        if self.verilog.is_some() && self.with_user_modules(&*block)?.is_none() {
            // A table names a design by its number.
            run::next_design();
            return Ok(());
        }
        let bench = self.bench(block)?;
        let mut inputs = Pin::of_ports(&bench, &bench.ports(), "").map_err(Failure::of)?;
        inputs.retain(|pin| pin.role == Role::Input);
        let bench = RefCell::new(bench);
        // The closure owns the engine, whose last state is recorded when it is dropped.
        self.search(check, quick, strategy, move |number, case| {
            let bench = &mut *bench.borrow_mut();
            let reset = |bench: &mut Bench| {
                inputs.iter().for_each(|input| bench.write(input.signal, &[]));
                bench.reset();
            };
            let seed = || self.proptest(check, number).new_rng().next_u64();
            bench.suspend_assertions();
            if let Some(Prelude::Scramble) = self.prelude {
                evidence::setting(format!("scramble {}", seed()));
                bench.scramble(seed())?;
            }
            // Every table starts with this reset.
            evidence::off_the_record(|| reset(bench));
            if let Some(Prelude::Traffic(drive)) = self.prelude {
                evidence::setting("prelude".into());
                bench.suspend_assertions();
                drive(bench, seed())?;
                reset(bench);
            }
            let result = test(bench, case);
            self.instrument.iter().for_each(|instrument| instrument.inspect(bench));
            result
        })
    }

    /// As [`Self::check`], for a test that builds its own block from each case.
    pub fn for_all<S: Strategy>(
        &self,
        quick: u32,
        strategy: S,
        test: impl Fn(S::Value) -> TestCaseResult,
    ) -> Outcome {
        let check = run::next_check();
        if !self.admits(check, None) {
            return Ok(());
        }
        self.search(check, quick, strategy, move |_, case| test(case))
    }

    fn admits(&self, check: usize, case: Option<u32>) -> bool {
        self.instrument.as_ref().is_none_or(|instrument| instrument.admits(check, case))
    }

    fn search<S: Strategy>(
        &self,
        check: usize,
        quick: u32,
        strategy: S,
        test: impl Fn(u32, S::Value) -> TestCaseResult,
    ) -> Outcome {
        let numbers = self.share.first..self.cases.unwrap_or(quick);
        for number in numbers.step_by(self.share.stride.max(1) as usize) {
            if !self.admits(check, Some(number)) {
                continue;
            }
            let attempt = |case| {
                run::case(|| panics::catch(|| test(number, case))).map_err(TestCaseError::fail)?
            };
            let mut proptest = self.proptest(check, number);
            let tree = strategy.new_tree(&mut proptest).map_err(Failure::of)?;
            self.count("cases", 1);
            let (reason, case) = match proptest.run_one(tree, attempt) {
                Ok(_) => continue,
                Err(TestError::Abort(reason)) => return Err(Failure::of(reason)),
                Err(TestError::Fail(reason, _)) if self.instrument.is_some() => {
                    return Err(Failure::of(reason));
                }
                Err(TestError::Fail(reason, case)) => (reason.to_string(), case),
            };
            let found = Counterexample { reason, case: plain_bits(&format!("{case:?}")), number };
            let recording = evidence::Session::begin(self, number);
            let failed_again = attempt(case).is_err();
            drop(test);
            return Err(recording.report(self, &found, failed_again));
        }
        Ok(())
    }

    /// Each case has a seed of its own, so that any can run without the others.
    fn proptest(&self, check: usize, case: u32) -> TestRunner {
        let seed = [self.seed, check as u64, case.into(), 0].map(u64::to_le_bytes);
        let seconds = self.shrink_seconds.unwrap_or(SHRINKING.1);
        let config = Config {
            failure_persistence: None,
            max_shrink_iters: if self.instrument.is_some() || seconds == 0 {
                0
            } else {
                SHRINKING.0
            },
            max_shrink_time: seconds.saturating_mul(1000),
            ..Config::default()
        };
        TestRunner::new_with_rng(
            config,
            TestRng::from_seed(RngAlgorithm::ChaCha, seed.as_flattened()),
        )
    }
}

/// A `Debug` text with rust-hdl's `Short(ShortBitVec(7))` as `7`.
fn plain_bits(text: &str) -> String {
    let mut pieces = text.split("Short(ShortBitVec(");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + &piece.replacen("))", "", 1))
}
