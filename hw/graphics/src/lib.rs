//! The units that a GPU has for graphics.

pub mod front;
mod geometry;
pub mod cluster;
pub mod link;
pub mod raster;
mod texture;

pub use geometry::{PrimitiveActivity, PrimitivePipeline};
pub use texture::{TextureEvents, TextureUnit};
