//! The choice of engine.

use std::fmt;
use std::str::FromStr;

use tesla_export::netlist::Netlist;
use tesla_hdl::reflect::Part;

use super::fast::Fast;
use super::rust_hdl::RustHdl;
use super::verilator::Verilator;
use super::{BackEnd, Backend, ClockPins, EngineError};

/// The RTL engines. They agree cycle for cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum EngineKind {
    /// Evaluates the netlist, each module type for all its instances at once.
    #[default]
    Fast,
    /// Runs the blocks' own Rust code: slow, but independent of the netlist.
    RustHdl,
    /// Builds and runs the exported Verilog.
    Verilator,
}

/// How an engine goes about its work. None of this changes a result.
#[derive(Clone, Copy)]
pub(super) struct Options {
    pub threads: usize,
    /// That of the fast engine, which the host can run. None for [`BackEnd::chosen`].
    pub back_end: Option<BackEnd>,
    /// See [`Engine::restless`](super::Engine::restless).
    pub is_restless: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { threads: 1, back_end: None, is_restless: false }
    }
}

impl EngineKind {
    /// Every engine.
    pub const ALL: [Self; 3] = [Self::Fast, Self::RustHdl, Self::Verilator];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::RustHdl => "rust-hdl",
            Self::Verilator => "verilator",
        }
    }

    pub(super) fn backend(
        self,
        top: &dyn Part,
        given: Option<Netlist>,
        pins: &ClockPins,
        options: Options,
    ) -> Result<Box<dyn Backend>, EngineError> {
        if self == Self::RustHdl && given.is_some() {
            return Err(EngineError::BadDesign("the rust-hdl engine runs no netlist".into()));
        }
        let lower = || Netlist::lower(top).map_err(|e| EngineError::BadDesign(e.to_string()));
        let netlist = || given.map_or_else(lower, Ok);
        match self {
            Self::Fast => Ok(Box::new(Fast::new(netlist()?, pins, options)?)),
            Self::RustHdl => Ok(Box::new(RustHdl::new(top, pins)?)),
            Self::Verilator => {
                Ok(Box::new(Verilator::new(netlist()?, pins, options.threads, None)?))
            }
        }
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for EngineKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("`{name}` is no RTL engine: choose fast, rust-hdl or verilator"))
    }
}
