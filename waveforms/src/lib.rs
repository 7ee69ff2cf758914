//! Writes and reads waveform traces, answers questions about them, and draws them.

mod draw;
mod expression;
mod fst_writer;
mod history;
mod layout;
mod names;
mod pattern;
pub mod query;
mod read;
pub mod report;
mod vcd_writer;
mod writer;

pub use draw::{BarChart, Curve, SVG_MARK};
pub use expression::{Expression, ExpressionError, Sample, SignalType};
pub use history::History;
pub use layout::{sm_of, write_layouts};
pub use names::Names;
pub use pattern::Pattern;
pub use writer::{TraceWriter, Variable, create};
