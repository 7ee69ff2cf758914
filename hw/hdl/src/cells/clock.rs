//! Clock domains, as types.

use std::fmt::Debug;
use std::marker::PhantomData;

use crate::prelude::*;
use crate::reflect::{AnyClock, Shape};

/// A clock domain. Cells of one domain accept only that domain's [`Clk`].
pub trait Domain: Copy + Debug + Default + PartialEq + 'static {
    /// The name in traces, reports and constraints.
    const NAME: &'static str;
}

macro_rules! domain {
    ($(#[$doc:meta])* $type:ident, $name:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $type;

        impl Domain for $type {
            const NAME: &'static str = $name;
        }
    };
}

domain!(
    /// The host interface, work distributor, TPC controllers and crossbar.
    Core,
    "core"
);
domain!(
    /// The SMs.
    Shader,
    "shader"
);
domain!(
    /// The partitions' AXI ports.
    Memory,
    "mem"
);

/// The clock of domain `D`, together with that domain's reset.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clk<D> {
    /// The clock itself. Cells act on its rising edge.
    pub level: bool,
    /// Synchronous, active high.
    pub reset: bool,
    domain: PhantomData<D>,
}

impl<D: Domain> Clk<D> {
    /// Becomes the first of `clocks` that is of this domain, if any is.
    #[doc(hidden)]
    pub fn follow(&mut self, clocks: &[AnyClock]) {
        if let Some(clock) = clocks.iter().find(|clock| clock.domain == D::NAME) {
            (self.level, self.reset) = (clock.level, clock.reset);
        }
    }
}

impl<D: Domain> From<Clk<D>> for AnyClock {
    fn from(clock: Clk<D>) -> Self {
        Self { domain: D::NAME, level: clock.level, reset: clock.reset }
    }
}

impl<D: Domain> Synth for Clk<D> {
    crate::synth_from_wire!(2);
}

impl<D: Domain> Wire for Clk<D> {
    fn shape() -> Shape {
        Shape::Clock(D::NAME)
    }
    fn store(self, words: &mut [u64], at: usize) {
        self.level.store(words, at);
        self.reset.store(words, at + 1);
    }
    fn load(words: &[u64], at: usize) -> Self {
        Self { level: bool::load(words, at), reset: bool::load(words, at + 1), domain: PhantomData }
    }
}

/// Finds a clock's rising edges, for the cells that hold state.
#[derive(Debug, Default)]
pub(super) struct Edge {
    was_high: bool,
}

impl Edge {
    pub(super) fn rose<D>(&mut self, clock: Clk<D>) -> bool {
        let was_high = std::mem::replace(&mut self.was_high, clock.level);
        clock.level && !was_high
    }
}
