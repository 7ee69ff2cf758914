//! The properties, one module for each block.

pub mod arbiters;
pub mod buffers;
pub mod crossbar;
pub mod crossing;
pub mod distributor;
pub mod host_interface;
pub mod model_arithmetic;
pub mod partition;
pub mod sfu;
pub mod sm_controller;
pub mod sp;
