//! Runs the GPU: the host's driver, the DRAM, and traces.

mod activity;
pub mod buffer;
pub mod dram;
pub mod driver;
pub mod instruction_log;
mod lock_step;
mod profile;
pub mod sweep;
pub mod trace;
pub mod vectors;

pub use tesla_engine as engine;
