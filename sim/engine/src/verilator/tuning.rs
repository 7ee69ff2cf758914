//! Builds other than the flat one, which may run a large design faster.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use tesla_export::netlist::Netlist;
use tesla_hdl::reflect::Part;

use super::Verilator;
use crate::{ClockPins, Engine, EngineError, EngineKind};

type Trainer = dyn Fn(VerilatorBuild) -> Result<(), EngineError>;

/// How Verilator builds a design. The default is flat, with no profile. None of this changes a result.
#[derive(Clone, Default)]
pub struct VerilatorBuild {
    pub(super) blocks: Vec<String>,
    pub(super) training: Option<Training>,
    /// The library that a training runs on.
    pub(super) instrumented: Option<PathBuf>,
}

/// The runs from which the compiler gets its profile.
#[derive(Clone)]
pub(super) struct Training {
    pub name: String,
    trainer: Rc<Trainer>,
}

impl VerilatorBuild {
    /// Compiles each of these Verilog modules apart, and once for all its instances. Signals inside
    /// them cannot be read.
    pub fn hierarchical(self, modules: &[&str]) -> Self {
        Self { blocks: modules.iter().map(|&it| it.into()).collect(), ..self }
    }

    /// Compiles with a profile, which needs GCC. `trainer` is given an instrumented build, and runs
    /// the same design on that. It is not called if the cache has a build with this `name` of a training.
    pub fn profile_guided(
        self,
        name: String,
        trainer: impl Fn(Self) -> Result<(), EngineError> + 'static,
    ) -> Self {
        Self { training: Some(Training { name, trainer: Rc::new(trainer) }), ..self }
    }
}

impl Training {
    pub fn run(&self, library: &Path) -> Result<(), EngineError> {
        (self.trainer)(VerilatorBuild { instrumented: Some(library.into()), ..Default::default() })
    }
}

impl Engine {
    /// As [`Self::with_threads`] on Verilator, with a choice of its build.
    pub fn verilated(
        top: Box<dyn Part>,
        threads: usize,
        build: VerilatorBuild,
    ) -> Result<Self, EngineError> {
        let pins = ClockPins::of(&*top)?;
        let netlist = Netlist::lower(&*top).map_err(|e| EngineError::BadDesign(e.to_string()))?;
        let flat = Verilator::new(netlist, &pins, Self::usable(threads), None)?;
        Self::around(EngineKind::Verilator, top, pins, Box::new(Verilator { build, ..flat }))
    }
}
