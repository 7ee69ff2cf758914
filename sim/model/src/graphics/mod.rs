//! The graphics pipeline.

pub mod geometry;
pub mod rop;
