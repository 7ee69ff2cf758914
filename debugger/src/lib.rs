//! A source-level debugger for kernels.

pub mod values;
