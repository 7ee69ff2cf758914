//! Errors as a command reports them. Each crate says which exit status its own errors have.

use std::fmt::Display;
use std::process::ExitCode;

use crate::console;
use crate::input::InputError;
use crate::output::OutputError;

/// What the work of a command gives.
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

    /// Says it, and gives the exit status.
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
