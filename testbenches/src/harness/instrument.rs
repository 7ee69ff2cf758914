//! The hook through which a tool takes part in any property.

use std::cell::Cell;
use std::sync::Arc;

use tesla_hw::reflect::Part;
use tesla_sim::engine::{Domains, Engine, EngineError, EngineKind, Observer};

/// Makes the engines of a [`Runner`](super::Runner), and looks at them: a mutation test, say.
///
/// Under an instrument a failure is neither shrunk nor written to a file.
pub trait Instrument: Send + Sync {
    /// The engine for `block`. It may run an edited netlist, and have observers.
    fn engine(&self, kind: EngineKind, block: Box<dyn Part>) -> Result<Engine, EngineError>;

    /// Whether [`Runner::check`](super::Runner::check) is to pass over this design.
    fn skips(&self, _block: &dyn Part) -> bool {
        false
    }

    /// Looks at an engine after each case of a check, and before any engine is dropped.
    fn inspect(&self, _engine: &Engine) {}

    /// The clock edges after which a case fails as hung.
    fn patience(&self) -> u64 {
        2_000_000
    }
}

thread_local! {
    /// The edges of the case that this thread runs, on all its engines.
    static EDGES: Cell<u64> = const { Cell::new(0) };
}

/// Gives the next case its full patience.
pub(super) fn begin_case() {
    EDGES.set(0);
}

/// Keeps an instrument's promises on one of its engines.
pub(super) struct Attendant(pub Arc<dyn Instrument>);

impl Observer for Attendant {
    fn edge(&mut self, _: &Engine, _: Domains) -> Result<(), EngineError> {
        let patience = self.0.patience();
        if EDGES.replace(EDGES.get() + 1) < patience {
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
