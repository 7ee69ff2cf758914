//! Lowering, checks and Verilog, on small designs.

mod checks;
mod chip;
mod diagram;
mod faults;
mod interpreter;
mod lowering;
mod tools;
mod verilog;
mod witness;
