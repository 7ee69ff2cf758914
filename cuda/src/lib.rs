//! The PTX compiler and the CUDA runtime.

pub mod compiler;
mod graph;
pub mod runtime;
pub mod toolchain;
