//! What the blocks should compute, worked out in ways that share nothing with them.

pub(crate) mod decoder;
pub(crate) mod float;
pub(crate) mod fp64;
pub(crate) mod memory;
pub(crate) mod shading;
pub mod sp;
pub(crate) mod traffic;
