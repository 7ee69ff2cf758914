//! What can go wrong in an engine.

use tesla_support::input::offer;

use super::Violation;

/// Why an engine cannot be set up or go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EngineError {
    /// A name that is no signal.
    #[error("the design has no signal `{name}`{}", offer(.nearest))]
    NoSuchSignal {
        /// The name asked for.
        name: String,
        /// Names like it.
        nearest: Vec<String>,
    },
    /// A signal that only the design drives, or a clock.
    #[error("`{0}` cannot be set: it is a clock, or not an input of the top block")]
    NotAnInput(String),
    /// A clock domain for which the top has no input.
    #[error("the top block has no clock for domain `{0}`: it needs a `Clk` input or `{0}_clk`")]
    NoSuchDomain(String),
    /// A cell whose clock is gated, missing or another domain's.
    #[error("the clock of `{0}` does not come straight from its domain's pin")]
    MiswiredClock(String),
    /// Clocks that cannot be scheduled.
    #[error("{0}")]
    BadClocks(String),
    /// Logic that keeps changing.
    #[error("the logic of {0} never settles: it has a combinational loop")]
    NeverSettles(String),
    /// A design that cannot be turned into a netlist.
    #[error("{0}")]
    BadDesign(String),
    /// An assertion of the design that does not hold.
    #[error(transparent)]
    Assertion(Box<Violation>),
    /// An observer has seen enough.
    #[error("{0}")]
    Stopped(String),
    /// Something that the other engines do not offer.
    #[error("only the fast engine can {0}")]
    OnlyFast(&'static str),
    /// A back end of the fast engine that does not exist, or that the host cannot run.
    #[error("{0}")]
    BackEnd(String),
    /// A saved state that does not fit.
    #[error("the saved state is that of another design")]
    AnotherDesign,
    /// The user's Verilog does not compile, or has other ports than the module that it stands for.
    #[error("{0}")]
    UserVerilog(String),
    /// Verilator is missing or failed, or cannot do what was asked.
    #[error("{0}")]
    Verilator(String),
}
