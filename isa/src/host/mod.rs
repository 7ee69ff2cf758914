//! The registers through which a host drives the chip.

mod launch;
mod sm;

pub use launch::LaunchValues;
pub use sm::{Counter, Fault, LaunchRegister, SmRegister, Wait, WarpStatus};
