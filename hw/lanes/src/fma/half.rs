//! Half precision.

/// The bits of the exponent.
pub const EXPONENT: usize = 5;
/// The significand's bits after the point.
pub const FRACTION: usize = 10;

#[path = "datapath/mod.rs"]
mod datapath;

pub use datapath::*;
