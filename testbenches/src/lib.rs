//! Properties, oracles and kernels that verify the GPU.

pub mod harness;
pub mod kernels;
pub mod operands;
pub mod oracle;
pub mod programs;
pub mod properties;
pub mod random;
pub mod random_c;
#[cfg(test)]
mod sm;
