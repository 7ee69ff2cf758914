//! The GPU on an FPGA: the flow from blocks to a bitstream, a board's design, and that board simulated.

mod flow;
mod simulated;
mod ulx3s;

pub use flow::{Build, Family};
pub use simulated::SimulatedBoard;
pub use ulx3s::{BoardError, BoardExport, Ulx3sDesign};
