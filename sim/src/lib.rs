//! RTL engines, the instruction-level model and the host driver.

pub mod dram;
pub mod driver;
pub mod engine;
pub mod memory;
mod model;
mod paging;
mod profile;
pub mod serial;
pub mod trace;

pub use model::Sample as TextureSample;
