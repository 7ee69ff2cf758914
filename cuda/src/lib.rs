//! The PTX compiler and the CUDA runtime.

pub mod compiler;
pub mod runtime;
pub mod toolchain;
