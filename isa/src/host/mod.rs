//! The registers through which a host drives the chip.

mod sm;

pub use sm::{Counter, Fault, LaunchRegister, SmRegister, Wait, WarpStatus};
