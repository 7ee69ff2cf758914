//! The GPU as rust-hdl blocks. This crate wires the chip together, and each of its parts is a crate.

pub mod catalog;
mod gpu;
pub mod host;
pub mod tpc;

pub use gpu::Gpu;
pub use tesla_hdl::{cells, describe, prelude, reflect};
pub use {
    tesla_graphics as graphics, tesla_lanes as lanes, tesla_memory as memory, tesla_ray as ray,
    tesla_sm as sm, tesla_vocabulary as vocabulary,
};
