//! Tests of the simulation crate.

mod device;
mod dram;
mod engine;
mod manual;
mod memory;
mod trace;
