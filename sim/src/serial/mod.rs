//! The serial line to a board: the host's end, and a simulated board for the other.

mod frame;
mod link;
mod port;
mod simulated;

use std::path::PathBuf;

pub(crate) use link::Link;
pub use simulated::SimulatedBoard;

/// Why a board cannot be used, or stopped working.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SerialError {
    /// The port, or the board on it, is not what is needed. Nothing ran.
    #[error("cannot use {}: {cause}", port.display())]
    Unsuitable {
        /// The port.
        port: PathBuf,
        /// What is wrong.
        cause: String,
    },
    /// The line or the board failed.
    #[error("the link through {} failed: {cause}", port.display())]
    Failed {
        /// The port.
        port: PathBuf,
        /// What happened.
        cause: String,
    },
}
