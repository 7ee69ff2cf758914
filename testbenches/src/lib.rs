//! Properties, oracles and kernels that verify the GPU.

// The macro of `inventory` names operating systems that the compiler may not know.
#![allow(unexpected_cfgs)]

pub mod bench;
pub mod block;
pub mod calibration;
pub mod campaign;
pub mod coverage;
pub mod harness;
#[cfg(test)]
mod kernels;
pub mod mutation;
mod operands;
mod oracle;
mod outside;
mod programs;
mod properties;
pub mod random;
pub mod random_c;
#[cfg(test)]
mod sm;
pub mod stimulus;
pub mod takeaway;
