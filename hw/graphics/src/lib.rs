//! The units that a GPU has for graphics.

pub mod link;
mod texture;

pub use texture::{TextureEvents, TextureUnit};
