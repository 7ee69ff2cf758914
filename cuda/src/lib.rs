//! The PTX compiler and the CUDA runtime.

pub mod compiler;
