//! Small generic blocks that all others are made of.

mod arbiter;
mod clock;
mod count;
mod crossing;
mod delay;
mod divider;
mod fifo;
mod memory;
mod merge;
mod multiplier;
mod register;
mod select;
mod stream;

pub use arbiter::Arbiter;
pub use clock::{Clk, Core, Domain, Memory, Shader};
pub use count::{Counter, Ones};
pub use crossing::{CrossingFifo, ResetSynchronizer, Synchronizer};
pub use delay::{Delay, Maybe};
pub use divider::Divider;
pub use fifo::{Fifo, Slice, Stage};
pub use memory::{DualClockRam, Ram, Rom};
pub use merge::{Merge, RoundRobin};
pub use multiplier::Multiplier;
pub use register::Reg;
pub use select::{Cast, Lowest, Mux};
pub use stream::{Receiver, Sender, Stream};

use crate::prelude::*;

/// A 32-bit register, address or datum.
pub type Word = Bits<32>;

/// `count` parts, each made by `make`.
pub fn repeat<P>(count: usize, make: impl FnMut() -> P) -> Vec<P> {
    std::iter::repeat_with(make).take(count).collect()
}

/// A number as a `Constant`, the only way for a Rust value to enter `#[hdl_gen]` code.
pub fn constant<const N: usize>(value: usize) -> Constant<Bits<N>> {
    Constant::new(value.to_bits())
}

/// A signal's name in a hand-built AST.
pub(crate) fn signal(name: &str) -> ast::VerilogExpression {
    ast::VerilogExpression::Signal(name.to_owned())
}

/// The hand-built AST `name = value`.
pub(crate) fn assignment(name: &str, value: ast::VerilogExpression) -> ast::VerilogStatement {
    ast::VerilogStatement::Assignment(signal(&format!("{name}$next")), value)
}
