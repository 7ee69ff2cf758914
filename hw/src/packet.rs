//! An SM's messages as they travel through the rest of the chip.

use crate::link::{Command, SmIndex};
use crate::prelude::*;

/// A message with the SM that it comes from or goes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Packet<T: Wire> {
    /// The SM.
    pub sm: SmIndex,
    /// The message.
    pub message: T,
}

/// A command on the bus that all TPCs listen to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Dispatch {
    /// It is for all SMs.
    pub broadcast: bool,
    /// The SM that it is for otherwise.
    pub sm: SmIndex,
    /// The command.
    pub command: Command,
}
