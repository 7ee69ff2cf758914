//! What a texture unit has only for graphics. [`tesla_isa::graphics::sampler`] specifies its arithmetic.
//!
//! A sample goes the way of a fetch, and these blocks stand along it in this order: [`SampleSetup`]
//! before the address units, a [`LevelSelector`] beside each of them, a [`TexelDecoder`] after each
//! lane of the cache, and a [`LevelBlender`] in each filter unit.

mod blender;
mod decoder;
mod gradient;
mod records;
mod selector;
mod setup;

pub use blender::LevelBlender;
pub use decoder::{TexelDecoder, swizzle};
pub use records::{Decoding, LaneSample, LevelPass, Mipmap, SampleBatch};
pub use selector::{LevelSelector, Probe};
pub use setup::SampleSetup;
