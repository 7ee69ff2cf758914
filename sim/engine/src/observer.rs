//! Watching an engine that somebody else drives.

use super::{Domains, Engine, EngineError};

/// Looks on at a run, whoever owns the engine: a recorder, say, or a watchdog.
pub trait Observer {
    /// Sees what an edge of `domains` is about to see. An error stops that edge, and is its result.
    fn edge(&mut self, engine: &Engine, domains: Domains) -> Result<(), EngineError>;

    /// Takes a last look, as the engine is dropped.
    fn end(&mut self, _engine: &Engine) {}
}

impl Engine {
    /// Shows every later edge to `observer`.
    pub fn observe(&mut self, observer: impl Observer + 'static) {
        self.observers.get_mut().push(Box::new(observer));
    }

    pub(super) fn announce(&self, domains: Domains) -> Result<(), EngineError> {
        self.observers.borrow_mut().iter_mut().try_for_each(|it| it.edge(self, domains))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.observers.take().iter_mut().for_each(|observer| observer.end(self));
    }
}
