//! Combinational cells that pick or rename bits.

use super::{assignment, signal};
use crate::prelude::*;

/// The input that `select` names, or the first if it names none.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Mux<T: Wire, const S: usize> {
    /// The choices.
    pub inputs: Vec<Signal<In, T>>,
    /// The index of one.
    pub select: Signal<In, Bits<S>>,
    /// That one.
    pub chosen: Signal<Out, T>,
}

impl<T: Wire, const S: usize> Mux<T, S> {
    /// A choice among `inputs` values.
    pub fn new(inputs: usize) -> Self {
        assert!((1..=1 << S).contains(&inputs), "{S} bits cannot select among {inputs}");
        Self { inputs: repeat(inputs, Signal::default), ..Self::default() }
    }
}

impl<T: Wire, const S: usize> Logic for Mux<T, S> {
    #[hdl_gen]
    fn update(&mut self) {
        self.chosen.next = self.inputs[0].val();
        for i in 1..self.inputs.len() {
            if self.select.val() == i.to_bits::<S>() {
                self.chosen.next = self.inputs[i].val();
            }
        }
    }
}

/// A priority encoder: finds the lowest set bit of `N`, with a tree of gates and no carry chain.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Lowest<const N: usize, const S: usize> {
    /// The bits to search.
    pub mask: Signal<In, Bits<N>>,
    /// The mask with only that bit left.
    pub one_hot: Signal<Out, Bits<N>>,
    /// Its position; 0 for an empty mask.
    pub index: Signal<Out, Bits<S>>,
    /// All the bits above it.
    pub above: Signal<Out, Bits<N>>,
    /// For each bit of `index`, the positions in which it is set.
    positions: Vec<Constant<Bits<N>>>,
    /// The powers of two below `N`.
    spans: Vec<Constant<Bits<8>>>,
}

impl<const N: usize, const S: usize> Lowest<N, S> {
    /// An encoder of `N` bits into `S`.
    pub fn new() -> Self {
        let positions = |bit: usize| {
            (0..N).fold(Bits::default(), |mask, i| mask.replace_bit(i, i >> bit & 1 == 1))
        };
        Self {
            positions: (0..S).map(positions).map(Constant::new).collect(),
            spans: (0..N.next_power_of_two().ilog2()).map(|step| constant(1 << step)).collect(),
            ..Self::default()
        }
    }
}

impl<const N: usize, const S: usize> Logic for Lowest<N, S> {
    #[hdl_gen]
    fn update(&mut self) {
        self.above.next = self.mask.val() << 1;
        for step in 0..self.spans.len() {
            self.above.next = self.above.val() | (self.above.val() << self.spans[step].val());
        }
        self.one_hot.next = self.mask.val() & !self.above.val();
        self.index.next = 0.into();
        for bit in 0..S {
            self.index.next = self
                .index
                .val()
                .replace_bit(bit, (self.one_hot.val() & self.positions[bit].val()).any());
        }
    }
}

/// The same bits as another type of the same width. A code that an enum lacks becomes its default.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Cast<A: Wire, B: Wire> {
    /// The bits as an `A`.
    pub from: Signal<In, A>,
    /// The bits as a `B`.
    pub to: Signal<Out, B>,
}

impl<A: Wire, B: Wire> Logic for Cast<A, B> {
    fn update(&mut self) {
        const { assert!(A::BITS == B::BITS, "a cast keeps the width") };
        self.to.next = B::load(&self.from.val().to_words(), 0);
    }

    fn hdl(&self) -> ast::Verilog {
        ast::Verilog::Combinatorial(vec![assignment("to", signal("from"))])
    }
}
