//! Runs a property's cases.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use proptest::strategy::Strategy;
use proptest::test_runner::{
    Config, RngAlgorithm, TestCaseError, TestCaseResult, TestRng, TestRunner,
};
use tesla_hw::Gpu;
use tesla_hw::reflect::{Direction, Part};
use tesla_isa::Config as Chip;
use tesla_sim::driver::Device;
use tesla_sim::engine::{Bench, Engine, EngineKind};

use super::instrument::{self, Attendant, Instrument};
use super::panics;

/// Whether a property held.
pub type Outcome = Result<(), Failure>;

/// Why a property did not hold, with the smallest failing case found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(pub String);

impl Failure {
    /// A failure with the message of any error.
    pub fn of(error: impl Display) -> Self {
        Self(error.to_string())
    }
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

/// How to run properties. The same settings always give the same cases.
#[derive(Clone, Default)]
pub struct Runner {
    /// The engine that runs the blocks.
    pub engine: EngineKind,
    /// The seed of the cases.
    pub seed: u64,
    /// How many cases to try, in place of each property's own quick number.
    pub cases: Option<u32>,
    /// The one chip whose blocks to test, in place of those that each property picks.
    pub config: Option<Chip>,
    /// What makes and watches the engines, if anything does.
    pub instrument: Option<Arc<dyn Instrument>>,
    /// What has been run so far. Clones share it.
    pub tally: Tally,
}

/// Counts of work done, by its name in the plural: `cases`, `vectors`, `programs`.
#[derive(Clone, Debug, Default)]
pub struct Tally(Arc<Mutex<BTreeMap<&'static str, u64>>>);

impl Tally {
    /// The counts now.
    pub fn counts(&self) -> BTreeMap<&'static str, u64> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Runner {
    /// Runs a property as a `#[test]`. The variables `TESLA_ENGINE`, `TESLA_SEED` and
    /// `TESLA_CASES` override the defaults.
    ///
    /// # Panics
    /// If the property fails, or a variable cannot be read.
    #[track_caller]
    pub fn test(property: impl FnOnce(&Self) -> Outcome) {
        let runner = Self {
            engine: variable("TESLA_ENGINE").unwrap_or_default(),
            seed: variable("TESLA_SEED").unwrap_or_default(),
            cases: variable("TESLA_CASES"),
            ..Self::default()
        };
        if let Err(failure) = property(&runner) {
            panic!("{failure}\nwith TESLA_ENGINE={} TESLA_SEED={}", runner.engine, runner.seed);
        }
    }

    /// Adds to the tally: `runner.count("vectors", 200)`. Cases count themselves.
    pub fn count(&self, what: &'static str, number: usize) {
        let mut counts = self.tally.0.lock().unwrap_or_else(PoisonError::into_inner);
        *counts.entry(what).or_default() += number as u64;
    }

    /// The chips whose blocks a property is to test: its `own`, unless the runner has one.
    pub fn configs(&self, own: impl IntoIterator<Item = Chip>) -> std::vec::IntoIter<Chip> {
        self.config.clone().map_or_else(|| Vec::from_iter(own), |chip| vec![chip]).into_iter()
    }

    /// A block on this runner's engine, not yet clocked. A property gets every engine from here.
    pub fn engine(&self, block: impl Part + 'static) -> Result<Engine, Failure> {
        self.boxed_engine(Box::new(block))
    }

    /// As [`Self::engine`], for a block from the catalog.
    pub fn boxed_engine(&self, block: Box<dyn Part>) -> Result<Engine, Failure> {
        let Some(instrument) = &self.instrument else {
            return Engine::new(self.engine, block).map_err(Failure::of);
        };
        let mut engine = instrument.engine(self.engine, block).map_err(Failure::of)?;
        engine.observe(Attendant(instrument.clone()));
        Ok(engine)
    }

    /// A block on this runner's engine, just out of reset.
    pub fn bench(&self, block: impl Part + 'static) -> Result<Bench, Failure> {
        self.engine(block).map(Bench::from_engine)
    }

    /// A whole GPU on this runner's engine.
    pub fn device(&self, config: &Chip) -> Result<Device, Failure> {
        config.validate().map_err(Failure::of)?;
        Device::on_engine(config, self.engine(Gpu::new(config))?).map_err(Failure::of)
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
        if self.instrument.as_ref().is_some_and(|instrument| instrument.skips(&block)) {
            return Ok(());
        }
        instrument::begin_case();
        let bench = self.bench(block)?;
        let ports = bench.ports().into_iter().filter(|port| port.direction == Direction::In);
        let inputs: Vec<_> = ports.filter_map(|port| bench.input(&port.name).ok()).collect();
        let bench = RefCell::new(bench);
        self.for_all(quick, strategy, |case| {
            let bench = &mut *bench.borrow_mut();
            inputs.iter().for_each(|&input| bench.write(input, &[]));
            bench.reset();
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
        let config = Config {
            cases: self.cases.unwrap_or(quick),
            failure_persistence: None,
            max_shrink_iters: if self.instrument.is_some() { 0 } else { 2000 },
            ..Config::default()
        };
        let seed = self.seed.to_le_bytes().repeat(4);
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
        let test = |case| {
            instrument::begin_case();
            self.count("cases", 1);
            panics::catch(|| test(case)).map_err(TestCaseError::fail)?
        };
        let outcome = TestRunner::new_with_rng(config, random).run(&strategy, test);
        outcome.map_err(Failure::of)
    }
}

#[track_caller]
fn variable<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    match std::env::var(name).ok()?.parse() {
        Ok(value) => Some(value),
        Err(error) => panic!("{name}: {error}"),
    }
}
