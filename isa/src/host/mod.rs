//! The registers through which a host drives the chip.

mod chip;
mod launch;
mod sm;

pub use chip::{
    ADDRESS_BITS, CONTROL_ACKNOWLEDGE, CONTROL_START, CONTROL_STOP, ChipRegister, ConfigRegister,
    HostRegister, IDENTITY, Status, VERSION,
};
pub use launch::LaunchValues;
pub use sm::{Counter, Fault, LaunchRegister, SmRegister, Wait, WarpStatus};
