//! The GPU on an FPGA: the flow from blocks to a bitstream, a board's design, and that board simulated.

mod boards;
mod flow;
mod simulated;

pub use boards::{BoardError, BoardExport, Ulx3sDesign};
pub use flow::{Build, Family};
pub use simulated::SimulatedBoard;
