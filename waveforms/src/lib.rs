//! Writes waveform traces, and picks their signals by pattern.

mod expression;
mod pattern;
mod vcd_writer;
mod writer;

pub use expression::{Expression, ExpressionError, Sample, SignalType};
pub use pattern::{Pattern, Suggestions};
pub use writer::{TraceWriter, Variable, create};
