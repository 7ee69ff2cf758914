//! Small generic blocks that all others are made of.

mod arbiter;
mod clock;
mod count;
mod crossing;
mod delay;
mod fifo;
mod memory;
mod merge;
mod register;
mod stream;

pub use arbiter::Arbiter;
pub use clock::{Clk, Core, Domain, Memory, Shader};
pub use count::Counter;
pub use crossing::{CrossingFifo, ResetSynchronizer, Synchronizer};
pub use delay::{Delay, Maybe};
pub use fifo::{Fifo, Slice, Stage};
pub use memory::{DualClockRam, Ram, Rom};
pub use merge::{Merge, RoundRobin};
pub use register::Reg;
pub use stream::{Receiver, Sender};

use crate::prelude::*;

/// A 32-bit register, address or datum.
pub type Word = Bits<32>;

/// `count` parts, each made by `make`.
pub fn repeat<P>(count: usize, make: impl FnMut() -> P) -> Vec<P> {
    std::iter::repeat_with(make).take(count).collect()
}
