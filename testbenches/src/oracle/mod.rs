//! What the blocks should compute, worked out in ways that share nothing with them.

pub(crate) mod decoder;
pub(crate) mod float;
pub(crate) mod fp64;
pub(crate) mod half;
pub(crate) mod memory;
pub(crate) mod ray;
pub(crate) mod shading;
pub mod sp;
pub(crate) mod tensor;
pub(crate) mod traffic;
