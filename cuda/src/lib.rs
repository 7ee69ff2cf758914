//! The PTX compiler and the CUDA runtime.
