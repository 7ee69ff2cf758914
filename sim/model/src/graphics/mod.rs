//! The graphics pipeline.

pub mod rop;
