//! The properties, one module for each block.

pub mod arbiters;
pub mod atomic_unit;
pub mod board;
pub mod buffers;
pub mod bulk;
pub mod cells;
pub mod chip;
pub mod chip_pins;
pub mod cluster;
pub mod cocotb;
pub mod crossbar;
pub mod crossing;
pub mod distributor;
pub mod drawing;
pub mod driver;
pub mod export;
pub mod float_adder;
pub mod fp64;
pub mod front;
pub mod host_interface;
pub mod input_assembler;
pub mod litmus;
pub mod load_store;
pub mod memory_system;
pub mod model_arithmetic;
pub mod partition;
pub mod paths;
pub mod plane_equation;
pub mod proofs;
pub mod raster;
pub mod ray;
pub mod register_file;
pub mod report;
pub mod robustness;
pub mod rop;
pub mod scheduler;
pub mod sfu;
pub mod sm;
pub mod sm_controller;
pub mod sp;
pub mod tensor;
pub mod texture;

/// Every property, by block.
pub fn all() -> Vec<&'static crate::harness::Property> {
    crate::harness::Property::all()
}
