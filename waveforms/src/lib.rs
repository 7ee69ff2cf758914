//! Writes waveform traces, and picks their signals by pattern.

mod expression;
mod fst_writer;
mod history;
mod layout;
mod pattern;
pub mod report;
mod vcd_writer;
mod writer;

pub use expression::{Expression, ExpressionError, Sample, SignalType};
pub use history::History;
pub use layout::{sm_of, write_layouts};
pub use pattern::{Pattern, Suggestions};
pub use writer::{TraceWriter, Variable, create};
