//! A board's design as FPGA tools take it: Verilog with the vendor's PLL, and pin constraints.

mod pll;
mod ulx3s;

pub use ulx3s::{BoardExport, Ulx3sDesign};

use crate::Faults;

/// Why a board cannot have a GPU.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BoardError {
    /// The configuration does not suit the board.
    #[error("{0}")]
    Config(String),
    /// The design fails the structural checks.
    #[error("{0}")]
    Faults(Faults),
}
