//! The hook through which a tool takes part in any property.

use std::sync::Arc;

use tesla_hw::reflect::Part;
use tesla_sim::engine::{Domains, Engine, EngineError, EngineKind, Observer};

use super::run;

/// Makes the engines of a [`Runner`](super::Runner), and looks at them: a mutation test, say.
///
/// Under an instrument a failure is neither shrunk nor written to a file.
pub trait Instrument: Send + Sync {
    /// The engine for `block`. It may run an edited netlist, and have observers.
    fn engine(&self, kind: EngineKind, block: Box<dyn Part>) -> Result<Engine, EngineError>;

    /// Whether to run a check at all, if `case` is `None`, and then whether to run each case. A
    /// property's checks are numbered from 0, and a case is the same whichever others run.
    fn admits(&self, _check: usize, _case: Option<u32>) -> bool {
        true
    }

    /// Looks at an engine after each case of a check, and before any engine is dropped.
    fn inspect(&self, _engine: &Engine) {}

    /// Whether to run a check with a [prelude](super::Runner::prelude), which may break the block's contracts.
    fn admits_preludes(&self) -> bool {
        true
    }

    /// The clock edges after which a case fails as hung.
    fn patience(&self) -> u64 {
        2_000_000
    }
}

/// Keeps an instrument's promises on one of its engines.
pub(super) struct Attendant(pub Arc<dyn Instrument>);

impl Observer for Attendant {
    fn edge(&mut self, _: &Engine, _: Domains) -> Result<(), EngineError> {
        let patience = self.0.patience();
        if run::count_edge() < patience {
            return Ok(());
        }
        Err(EngineError::Stopped(format!("the case has not ended after {patience} clock edges")))
    }

    fn end(&mut self, engine: &Engine) {
        if !std::thread::panicking() {
            self.0.inspect(engine);
        }
    }
}
