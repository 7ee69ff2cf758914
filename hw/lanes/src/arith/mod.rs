//! The combinational pieces of floating-point arithmetic that the SP, the SFU and the
//! double-precision lane share.
//!
//! A float enters through [`Unpack`] and travels as a [`Raw`] number, which has spare bits at both
//! ends. [`Normalise`] and [`Round`] make a float of it again.

mod float;
mod normalise;
mod product;
mod round;

pub use float::{Class, Float, Raw, SignModifier, Unpack};
pub use normalise::Normalise;
pub use product::Product;
pub use round::{Round, RoundUp};
