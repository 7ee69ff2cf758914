//! OpenGL on the chip. Stock Mesa does the API and GLSL, and sends Gallium's state and shaders down
//! a socket.
//!
//! A [`Server`] turns that conversation into [`Packet`]s, which a [`Recorder`] can store and a
//! [`Replay`] read again. A [`Renderer`] draws them on a device, and gives the [`Readback`]s that
//! the server owes to Mesa.

mod frame;
mod gallium;
mod recording;
mod renderer;
mod scene;
mod vtest;

use std::io;

use tesla_sim::driver::{LaunchError, MemoryError};
use tesla_support::failure::Failure;

pub use frame::Frame;
pub use recording::{Recorder, Replay};
pub use renderer::{Readback, Renderer};
pub use scene::draw_scene;
pub use vtest::{Packet, Server, why_nobody_came};

type Result<T = ()> = std::result::Result<T, Error>;

/// Why drawing cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The stream breaks the rules of the protocol.
    #[error("the command stream is damaged: {0}")]
    Damaged(String),
    /// The program uses a feature that the chip lacks.
    #[error("the chip cannot draw {0}")]
    Unsupported(String),
    /// A shader is refused.
    #[error("a shader cannot be compiled: {0}")]
    Shader(#[from] tesla_compiler::Error),
    /// The program's buffers and textures do not fit.
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// The chip stopped, or the device failed.
    #[error(transparent)]
    Launch(#[from] LaunchError),
    /// The system refused the socket or a shared file.
    #[error("cannot serve Mesa: {0}")]
    System(#[from] io::Error),
}

fn damaged(cause: impl Into<String>) -> Error {
    Error::Damaged(cause.into())
}

fn unsupported(feature: impl Into<String>) -> Error {
    Error::Unsupported(feature.into())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Launch(error) => error.into(),
            Error::System(_) => Self::failed(error),
            _ => Self::usage(error),
        }
    }
}
