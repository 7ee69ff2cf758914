//! The combinational pieces of floating-point arithmetic that the SP, the SFU and the
//! double-precision lane share.
//!
//! A float enters through [`unpack_float()`] and travels as a [`Raw`] number, which has spare bits at both
//! ends. [`normalise()`] and [`round()`] make a float of it again. That is Tesla's arithmetic,
//! which flushes denormals; [`crate::fma`] has IEEE 754's.

mod adder;
mod float;
mod integer;
mod normaliser;
mod rounder;

pub use adder::{double_add, float_add};
pub use float::{Class, NAN, ONE, Raw, SIGN, float_product, flush_if, modify_sign, unpack_float};
pub use integer::{byte_product, dot_bytes, extend, invert_if, negate_if, signed_excess};
pub use normaliser::{normalise, normalise_or_shift};
pub use rounder::{round, rounds_to_zero, rounds_up};

pub use crate::fma::single::Float;
