//! Tests of the simulation crate.

mod device;
mod engine;
mod manual;
mod memory;
mod trace;
