//! Runs a property's cases.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::str::FromStr;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseResult, TestRng, TestRunner};
use tesla_hw::reflect::{Direction, Part};
use tesla_sim::engine::{Bench, Engine, EngineKind};

/// A statement about a block, which it tests on random cases.
pub type Property = fn(&Runner) -> Outcome;

/// Whether a property held.
pub type Outcome = Result<(), Failure>;

/// Why a property did not hold, with the smallest failing case found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(pub String);

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

/// How to run properties. The same settings always give the same cases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Runner {
    /// The engine that runs the blocks.
    pub engine: EngineKind,
    /// The seed of the cases.
    pub seed: u64,
    /// How many cases to try, in place of each property's own quick number.
    pub cases: Option<u32>,
}

impl Runner {
    /// Runs a property as a `#[test]`. The variables `TESLA_ENGINE`, `TESLA_SEED` and
    /// `TESLA_CASES` override the defaults.
    ///
    /// # Panics
    /// If the property fails, or a variable cannot be read.
    #[track_caller]
    pub fn test(property: Property) {
        let runner = Self {
            engine: variable("TESLA_ENGINE").unwrap_or_default(),
            seed: variable("TESLA_SEED").unwrap_or_default(),
            cases: variable("TESLA_CASES"),
        };
        if let Err(failure) = property(&runner) {
            panic!("{failure}\nwith TESLA_ENGINE={} TESLA_SEED={}", runner.engine, runner.seed);
        }
    }

    /// A block on this runner's engine, just out of reset.
    pub fn bench(&self, block: impl Part + 'static) -> Result<Bench, Failure> {
        let engine = Engine::new(self.engine, Box::new(block));
        engine.map(Bench::from_engine).map_err(|error| Failure(error.to_string()))
    }

    /// Tests `block` on cases from `strategy`, `quick` of them by default, and shrinks a failure.
    ///
    /// The engine is set up once. Each case starts out of reset with all inputs zero, but RAMs keep
    /// what earlier cases left in them.
    pub fn check<S: Strategy>(
        &self,
        block: impl Part + 'static,
        quick: u32,
        strategy: S,
        test: impl Fn(&mut Bench, S::Value) -> TestCaseResult,
    ) -> Outcome {
        let bench = self.bench(block)?;
        let ports = bench.ports().into_iter().filter(|port| port.direction == Direction::In);
        let inputs: Vec<_> = ports.filter_map(|port| bench.input(&port.name).ok()).collect();
        let bench = RefCell::new(bench);
        self.for_all(quick, strategy, |case| {
            let bench = &mut *bench.borrow_mut();
            inputs.iter().for_each(|&input| bench.write(input, &[]));
            bench.reset();
            test(bench, case)
        })
    }

    /// As [`Self::check`], for a test that builds its own block from each case.
    pub fn for_all<S: Strategy>(
        &self,
        quick: u32,
        strategy: S,
        test: impl Fn(S::Value) -> TestCaseResult,
    ) -> Outcome {
        let config = Config {
            cases: self.cases.unwrap_or(quick),
            failure_persistence: None,
            max_shrink_iters: 2000,
            ..Config::default()
        };
        let seed = self.seed.to_le_bytes().repeat(4);
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
        let outcome = TestRunner::new_with_rng(config, random).run(&strategy, test);
        outcome.map_err(|error| Failure(error.to_string()))
    }
}

#[track_caller]
fn variable<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    match std::env::var(name).ok()?.parse() {
        Ok(value) => Some(value),
        Err(error) => panic!("{name}: {error}"),
    }
}
