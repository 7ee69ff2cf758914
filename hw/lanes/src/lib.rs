//! The lanes, each of which computes for one thread: the SP, the SFU and the double-precision lane.

pub mod arith;
pub mod fp64;
pub mod sfu;
pub mod sp;
