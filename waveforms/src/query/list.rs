//! Which signals a file has.

use serde_json::{Value as Json, json};

use super::{Answer, Result, Waveform, about, document, table};
use crate::read::Signal;

/// Signals with their types.
pub struct Listing {
    trace: Json,
    signals: Vec<Signal>,
}

impl Waveform {
    /// The signals that any of the patterns picks; with no pattern, all.
    pub fn list(&self, patterns: &[String]) -> Result<Listing> {
        let picked = self.names.pick_all(patterns).map_err(|cause| self.error(cause))?;
        let signals = picked.into_iter().map(|index| self.signals[index].clone()).collect();
        Ok(Listing { trace: about(self), signals })
    }
}

fn states(signal: &Signal) -> Vec<&str> {
    signal.states.iter().map(|(name, _)| name.as_str()).collect()
}

impl Answer for Listing {
    fn to_text(&self) -> String {
        let row = |signal: &Signal| {
            let size =
                if signal.width() > 0 { signal.width().to_string() } else { signal.kind().into() };
            vec![signal.name.clone(), size, states(signal).join(" ")]
        };
        table(&self.signals.iter().map(row).collect::<Vec<_>>())
    }

    fn to_json(&self) -> String {
        let entry = |signal: &Signal| {
            let (name, kind, width) = (&signal.name, signal.kind(), signal.width());
            json!({ "name": name, "kind": kind, "width": width, "states": states(signal) })
        };
        let signals: Vec<_> = self.signals.iter().map(entry).collect();
        document("list", json!({ "trace": self.trace, "signals": signals }))
    }
}
