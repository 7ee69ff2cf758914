//! The streaming multiprocessor.

pub mod sfu;
pub mod sp;
