//! Pipelines that each do one operation on floats, for units of fixed function in any clock domain.
//! They round to nearest, and flush denormals.

mod float;
mod reciprocal;

pub use float::{FLOAT_LATENCY, FloatAdder, FloatMultiplier, nearest};
pub use reciprocal::{RECIPROCAL_LATENCY, Reciprocal, nearest_reciprocal};
