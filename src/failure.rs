//! Errors, and the exit status of each.

use std::fmt::Display;
use std::process::ExitCode;

use tesla_cuda::{runtime, toolchain};
use tesla_export::Faults;
use tesla_export::fpga::BoardError;
use tesla_isa::input::InputError;
use tesla_isa::output::OutputError;
use tesla_sim::driver::{CheckpointError, DeviceError, LaunchError};
use tesla_sim::serial::SerialError;
use tesla_sim::trace::TraceError;

use crate::console;

pub const STATUS_HELP: &str =
    "Exit status: 0 for success, 1 for a failed run or check, 2 for bad usage or input.";

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// Why a command did not succeed.
#[derive(Debug)]
pub struct Failure {
    status: u8,
    message: String,
}

impl Failure {
    /// The work was tried, and failed.
    pub fn failed(cause: impl Display) -> Self {
        Self { status: 1, message: cause.to_string() }
    }

    /// The command line or an input is wrong.
    pub fn usage(cause: impl Display) -> Self {
        Self { status: 2, message: cause.to_string() }
    }

    /// All has been said, and only the exit status is left to give.
    pub fn quiet(status: u8) -> Self {
        Self { status, message: String::new() }
    }

    pub fn report(self) -> ExitCode {
        if !self.message.is_empty() {
            console::note(format_args!("error: {}", self.message));
        }
        ExitCode::from(self.status)
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::usage(error)
    }
}

/// For an output that cannot be opened. One that breaks later is a failed run.
impl From<OutputError> for Failure {
    fn from(error: OutputError) -> Self {
        Self::usage(error)
    }
}

impl From<Faults> for Failure {
    fn from(faults: Faults) -> Self {
        Self::failed(faults)
    }
}

impl From<BoardError> for Failure {
    fn from(error: BoardError) -> Self {
        match error {
            BoardError::Faults(faults) => faults.into(),
            _ => Self::usage(error),
        }
    }
}

impl From<toolchain::Error> for Failure {
    fn from(error: toolchain::Error) -> Self {
        Self::usage(error)
    }
}

impl From<runtime::Error> for Failure {
    fn from(error: runtime::Error) -> Self {
        match error {
            runtime::Error::Launch(error) => error.into(),
            _ => Self::usage(error),
        }
    }
}

impl From<DeviceError> for Failure {
    fn from(error: DeviceError) -> Self {
        match error {
            DeviceError::Config(_)
            | DeviceError::NoSignals
            | DeviceError::Serial(SerialError::Unsuitable { .. })
            | DeviceError::Checkpoint(
                CheckpointError::Refused { .. } | CheckpointError::Needs(_),
            )
            | DeviceError::Trace(
                TraceError::NoMatch { .. }
                | TraceError::NoSuchSm { .. }
                | TraceError::Trigger(_)
                | TraceError::Output(_),
            ) => Self::usage(error),
            _ => Self::failed(error),
        }
    }
}

impl From<LaunchError> for Failure {
    fn from(error: LaunchError) -> Self {
        use LaunchError::{DoesNotFit, Memory, Shape};
        match error {
            LaunchError::Device(error) => error.into(),
            Shape { .. } | DoesNotFit { .. } | Memory { .. } => Self::usage(error),
            _ => Self::failed(error),
        }
    }
}
