//! A board's design as FPGA tools take it: Verilog with the vendor's PLL, and pin constraints.

mod pll;
mod ulx3s;

pub use ulx3s::{BoardExport, Ulx3sDesign};

use tesla_export::Faults;
use tesla_support::failure::Failure;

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

impl From<BoardError> for Failure {
    fn from(error: BoardError) -> Self {
        match error {
            BoardError::Faults(faults) => faults.into(),
            _ => Self::usage(error),
        }
    }
}
