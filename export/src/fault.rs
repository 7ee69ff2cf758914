//! What can be wrong with a design.

use tesla_support::failure::Failure;

use std::collections::HashSet;
use std::fmt;

/// A rule that sound hardware keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rule {
    /// The code has no meaning as hardware, or would panic in simulation.
    Construct,
    /// Nothing assigns a signal.
    MissingDriver,
    /// Two parties assign a signal.
    DoubleDriver,
    /// A signal keeps its old value on some path.
    Latch,
    /// A signal depends on itself within a clock.
    Loop,
    /// A clock does not come straight from its domain's pin.
    Clock,
    /// Clock domains meet without a synchroniser.
    Crossing,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Construct => "unsupported construct",
            Self::MissingDriver => "missing driver",
            Self::DoubleDriver => "double driver",
            Self::Latch => "latch",
            Self::Loop => "combinational loop",
            Self::Clock => "bad clock",
            Self::Crossing => "unsynchronised crossing",
        })
    }
}

/// One broken rule, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {rule} in `{block}`: `{signal}` {cause}", line.map_or(String::new(), |it| format!(":{it}")))]
#[non_exhaustive]
pub struct Fault {
    /// The rule.
    pub rule: Rule,
    /// The name of the block's struct.
    pub block: &'static str,
    /// The source file.
    pub file: &'static str,
    /// The line in it, for a fault within one block.
    pub line: Option<u32>,
    /// The signal, named from within the block.
    pub signal: String,
    /// The rest of a sentence about the signal.
    pub cause: String,
}

impl Fault {
    /// A loop through the named signals, in the direction in which values flow.
    pub(crate) fn cycle(block: &'static str, file: &'static str, names: &[String]) -> Self {
        let signal = names.first().cloned().unwrap_or_default();
        let cause = format!("depends on itself: {} -> {signal}", names.join(" -> "));
        Self { rule: Rule::Loop, block, file, line: None, signal, cause }
    }

    /// The cause for a clock that has passed through a sub-block's output.
    pub(crate) fn clocked_through(output: &str) -> String {
        format!(
            "takes its clock from `{output}`, a sub-block's output, and so would race with data"
        )
    }
}

/// Every fault that was found: at least one. Prints one a line.
#[derive(Clone, PartialEq, Eq)]
pub struct Faults(pub Vec<Fault>);

impl Faults {
    /// The faults in order, each once: a loop or a merged cell repeats its own.
    pub(crate) fn new(mut faults: Vec<Fault>) -> Self {
        let mut seen = HashSet::new();
        faults.retain(|fault| seen.insert(fault.to_string()));
        Self(faults)
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))
    }
}

// So that `unwrap` in a test prints something readable.
impl fmt::Debug for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Faults {}

impl From<Faults> for Failure {
    fn from(faults: Faults) -> Self {
        Self::failed(faults)
    }
}
