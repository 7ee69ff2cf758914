//! The combinational pieces of floating-point arithmetic that the SP, the SFU and the
//! double-precision lane share.
//!
//! A float enters through [`unpack_float()`] and travels as a [`Raw`] number, which has spare bits at both
//! ends. [`normalise()`] and [`round()`] make a float of it again.

mod float;
mod integer;
mod normaliser;
mod rounder;

pub use float::{Class, Float, NAN, ONE, Raw, SIGN, float_product, modify_sign, unpack_float};
pub use integer::{extend, invert_if, negate_if};
pub use normaliser::{normalise, normalise_or_shift};
pub use rounder::{round, rounds_to_zero, rounds_up};
