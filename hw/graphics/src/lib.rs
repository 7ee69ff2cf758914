//! The units that a GPU has for graphics.

mod texture;

pub use texture::{TextureEvents, TextureUnit};
