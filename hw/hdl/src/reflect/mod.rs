//! How tools see a design: [`Part`] walks blocks, and [`Wire`] turns values into bits.
//!
//! A value travels as little-endian 64-bit words, with the bits above its width clear.

mod array;
mod boxed;
mod part;
mod shape;
mod wire;

pub use array::{Array, Element};
pub use boxed::Boxed;
pub use part::{BlockInfo, Direction, Kind, Member, Part, Role};
#[doc(hidden)]
pub use rust_hdl::prelude::hdl_gen as rust_hdl_gen;
pub use shape::{Field, Shape};
#[doc(hidden)]
pub use tesla_hdl_macros::discard;
pub use wire::{Wire, load_bits, store_bits, synth};
