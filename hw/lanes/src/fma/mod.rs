//! The fused multiply-add of IEEE 754, for any binary format.
//!
//! The folder `datapath` describes it once, and derives every width from two constants, `EXPONENT`
//! and `FRACTION`. A format is a module that gives those two and includes the folder, as a Verilog
//! instance gives parameters. Const generics cannot do that, since no type may compute with them.
#![allow(clippy::duplicate_mod, reason = "each format includes the one datapath")]

pub mod double;
pub mod half;
pub mod single;

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use crate::arith::Class;

/// Clocks from a multiply-add's operands to its rounded result, with a register behind each stage.
pub const LATENCY: usize = 5;

/// The clocks that a multiply-add of this latency leaves to its multiplier.
pub fn multiplier_latency(latency: usize) -> usize {
    (latency > 1).into()
}

/// What a result has beside its magnitude, in any format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Flags {
    /// It is negative.
    pub sign: bool,
    /// Finite or not.
    pub class: Class,
    /// It is a NaN that no source gave, as from infinity times zero.
    pub invalid: bool,
    /// The rounding.
    pub rounding: Rounding,
}
