//! Writes waveform traces, and picks their signals by pattern.

mod pattern;
mod vcd_writer;
mod writer;

pub use pattern::{Pattern, Suggestions};
pub use writer::{TraceWriter, Variable, create};
