//! What the blocks should compute, worked out in ways that share nothing with them.

pub mod decoder;
mod float;
pub mod fp64;
pub mod memory;
pub mod sp;
pub mod traffic;
