//! Tests of the simulation crate.

mod engine;
mod trace;
