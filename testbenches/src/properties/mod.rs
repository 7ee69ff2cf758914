//! The properties, one module for each block.

pub mod buffers;
pub mod sfu;
pub mod sp;
