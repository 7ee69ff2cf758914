//! Properties, oracles and kernels that verify the GPU.

pub mod harness;
pub mod properties;
