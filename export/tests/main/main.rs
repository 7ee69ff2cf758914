//! Lowering, checks and Verilog, on small designs.

mod dialect;
mod faults;
mod interpreter;
mod lowering;
mod witness;
