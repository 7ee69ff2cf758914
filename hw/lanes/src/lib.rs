//! The lanes, each of which computes for one thread: the SP, the SFU, the double-precision lane and
//! the 32-bit multiplier.

pub mod arith;
pub mod fma;
pub mod fp64;
pub mod imad;
pub mod pipelined;
pub mod sfu;
pub mod sp;
pub mod tensor;
