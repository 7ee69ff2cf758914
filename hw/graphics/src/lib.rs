//! The units that a GPU has for graphics.

pub mod cluster;
mod fraction;
pub mod front;
mod geometry;
pub mod link;
pub mod raster;
mod texture;

pub use geometry::{PrimitiveActivity, PrimitivePipeline};
pub use texture::{TextureEvents, TextureUnit};
