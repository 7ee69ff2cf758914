//! How tools see a design: [`Part`] walks blocks, and [`Wire`] turns values into bits.
//!
//! A value travels as little-endian 64-bit words, with the bits above its width clear.

mod array;
#[doc(hidden)]
pub mod bridge;
mod bundle;
mod fields;
mod part;
mod shape;
mod wire;

pub use array::Array;
pub use bundle::{Bundle, connect};
pub use part::{AnyClock, BlockInfo, Direction, Kind, Logic, Member, Part, Port, Role, members};
pub use shape::{Field, Shape};
pub use wire::{Wire, load_bits, store_bits, synth};
