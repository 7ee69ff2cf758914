//! Clock domains, as types.

use std::fmt::Debug;
use std::marker::PhantomData;

use crate::prelude::*;
use crate::reflect::Shape;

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

// `#[hdl_gen]` calls these to turn a field into a slice.
#[doc(hidden)]
impl<D> Clk<D> {
    pub fn get_my_width_level(&self) -> usize {
        1
    }
    pub fn get_my_offset_level(&self) -> usize {
        0
    }
    pub fn get_my_width_reset(&self) -> usize {
        1
    }
    pub fn get_my_offset_reset(&self) -> usize {
        1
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
#[derive(Default)]
pub(super) struct Edge {
    was_high: bool,
}

impl Edge {
    pub(super) fn rose<D>(&mut self, clock: Clk<D>) -> bool {
        let was_high = std::mem::replace(&mut self.was_high, clock.level);
        clock.level && !was_high
    }
}
