//! The CUDA runtime, and the toolchain that builds programs for it.

pub mod runtime;
pub mod toolchain;
