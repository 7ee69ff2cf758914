//! Lowers rust-hdl blocks to a netlist, checks it and writes Verilog.

pub mod check;
pub mod diagram;
mod fault;
pub mod gates;
mod lower;
pub mod netlist;
pub mod verilog;

pub use fault::{Fault, Faults, Rule};
