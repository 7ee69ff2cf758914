//! The properties, one module for each block.

pub mod buffers;
