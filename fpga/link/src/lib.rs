//! The serial line to a board: the host's end of it.

mod frame;
mod link;
mod port;

use std::path::PathBuf;

pub use link::Link;
pub use port::Port;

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
