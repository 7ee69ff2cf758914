//! The settings of a run, and the engines that it makes.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use proptest::test_runner::TestCaseResult;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::UserVerilog;
use tesla_hw::catalog;
use tesla_hw::reflect::Part;
use tesla_isa::Config;
use tesla_sim::driver::Device;
use tesla_sim::engine::{Bench, Engine, EngineKind};

use super::evidence::{Origin, Witness};
use super::instrument::{Attendant, Instrument};
use super::{Share, panics, run};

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
    /// Which of those cases to run.
    pub share: Share,
    /// The folder for a failure's table and trace, if they are to be written.
    pub failures: Option<PathBuf>,
    /// The one chip whose blocks to test, in place of those that each property picks.
    pub config: Option<Config>,
    /// What makes and watches the engines, if anything does.
    pub instrument: Option<Arc<dyn Instrument>>,
    /// A change to every design's netlist, unless an instrument makes the engines.
    pub edit: Option<fn(&mut Netlist)>,
    /// What a block goes through before the reset that starts a case of [`Self::check`].
    pub prelude: Option<Prelude>,
    /// The user's modules. A design that has any runs on Verilator, and a check of another is left out.
    pub verilog: Option<Arc<UserVerilog>>,
    /// Signals inside the block that cases will read, which Verilator has to know before it builds.
    pub watched: Vec<String>,
    /// The most seconds that go into shrinking a failure, if not the usual 30.
    pub shrink_seconds: Option<u32>,
    /// The options that a command needs to test the same hardware again.
    pub options: String,
    /// What has been run so far. Clones share it.
    pub tally: Tally,
}

/// What comes before a case's reset. It gets a seed that belongs to that case, and need not keep the
/// block's contracts.
#[derive(Clone, Copy, Debug)]
pub enum Prelude {
    /// Every register and RAM is filled at random.
    Scramble,
    /// This drives the block's ports.
    Traffic(fn(&mut Bench, u64) -> TestCaseResult),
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
    /// What the tally calls the engines that run the user's Verilog.
    pub const USER_DESIGNS: &str = "designs";
    /// What it calls the outside programs that a property needs and cannot find.
    pub const MISSING_TOOLS: &str = "missing tools";

    /// Runs a property as a `#[test]`. The variables `TESLA_ENGINE`, `TESLA_SEED` and
    /// `TESLA_CASES` override the defaults. A failure's files go to a temporary folder.
    ///
    /// # Panics
    /// If the property fails, or a variable cannot be read.
    #[track_caller]
    pub fn test(property: impl FnOnce(&Self) -> Outcome) {
        let runner = Self {
            engine: variable("TESLA_ENGINE").unwrap_or_default(),
            seed: variable("TESLA_SEED").unwrap_or_default(),
            cases: variable("TESLA_CASES"),
            failures: Some(std::env::temp_dir().join("tesla-failures")),
            ..Self::default()
        };
        let outcome = run::of(None, || panics::catch(|| property(&runner)));
        if let Err(failure) = outcome.map_err(Failure).flatten() {
            panic!("{failure}\nwith TESLA_ENGINE={} TESLA_SEED={}", runner.engine, runner.seed);
        }
    }

    /// Adds to the tally: `runner.count("vectors", 200)`. Cases count themselves.
    pub fn count(&self, what: &'static str, number: usize) {
        let mut counts = self.tally.0.lock().unwrap_or_else(PoisonError::into_inner);
        *counts.entry(what).or_default() += number as u64;
    }

    /// The chips whose blocks a property is to test: its `own`, unless the runner has one.
    pub fn configs(&self, own: impl IntoIterator<Item = Config>) -> std::vec::IntoIter<Config> {
        self.config.clone().map_or_else(|| Vec::from_iter(own), |chip| vec![chip]).into_iter()
    }

    /// A block on this runner's engine, not yet clocked. A property gets every engine from here.
    pub fn engine(&self, block: impl Into<Box<dyn Part>>) -> Result<Engine, Failure> {
        self.start(block.into(), run::next_design().map_or(Origin::Unknown, Origin::Design))
    }

    fn start(&self, block: Box<dyn Part>, origin: Origin) -> Result<Engine, Failure> {
        let Some(instrument) = &self.instrument else {
            let engine = match (self.edit, self.with_user_modules(&*block)?) {
                (_, Some((netlist, verilog))) => {
                    self.count(Self::USER_DESIGNS, 1);
                    Engine::with_user_verilog(block, netlist, verilog, 1)
                }
                (Some(edit), _) => {
                    let mut netlist = Netlist::lower(&*block).map_err(Failure::of)?;
                    edit(&mut netlist);
                    Engine::from_netlist(self.engine, block, netlist)
                }
                (None, _) => Engine::new(self.engine, block),
            };
            let mut engine = engine.map_err(Failure::of)?;
            self.watched
                .iter()
                .try_for_each(|name| engine.signal(name).map(drop))
                .map_err(Failure::of)?;
            engine.observe(Witness(origin.into()));
            return Ok(engine);
        };
        let mut engine = instrument.engine(self.engine, block).map_err(Failure::of)?;
        engine.observe(Attendant(instrument.clone()));
        Ok(engine)
    }

    /// The block's netlist and the user's Verilog, if some modules of that are in it. Theirs cannot be edited.
    pub(super) fn with_user_modules(
        &self,
        block: &dyn Part,
    ) -> Result<Option<(Netlist, Arc<UserVerilog>)>, Failure> {
        let Some(verilog) = self.verilog.clone().filter(|_| self.edit.is_none()) else {
            return Ok(None);
        };
        let netlist = Netlist::lower(block).map_err(Failure::of)?;
        Ok((!verilog.found_in(&netlist).is_empty()).then_some((netlist, verilog)))
    }

    /// A block on this runner's engine, just out of reset.
    pub fn bench(&self, block: impl Into<Box<dyn Part>>) -> Result<Bench, Failure> {
        self.engine(block).map(Bench::from_engine)
    }

    /// A whole GPU on this runner's engine.
    pub fn device(&self, config: &Config) -> Result<Device, Failure> {
        config.validate().map_err(Failure::of)?;
        run::next_design();
        let engine = self.start(catalog::gpu(config), Origin::Chip(config.clone().into()))?;
        Device::on_engine(config, engine).map_err(Failure::of)
    }
}

#[track_caller]
fn variable<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    match std::env::var(name).ok()?.parse() {
        Ok(value) => Some(value),
        Err(error) => panic!("{name}: {error}"),
    }
}
