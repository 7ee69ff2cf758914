//! The counter.

use crate::prelude::*;

/// A 32-bit total that wraps. It is a block of its own so that its parent can hold still.
#[derive(LogicBlock, Part)]
pub struct Counter<D: Domain, const N: usize> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Start again from zero.
    pub clear: Signal<In, bool>,
    /// What to add in this clock.
    pub amount: Signal<In, Bits<N>>,
    /// The total up to the last clock.
    pub total: Signal<Out, Word>,

    sum: Reg<D, Word>,
}

impl<D: Domain, const N: usize> Logic for Counter<D, N> {
    #[hdl_gen]
    fn update(&mut self) {
        self.total.next = self.sum.q();
        self.sum.set(if self.clear.val() {
            0.into()
        } else {
            self.sum.q() + self.amount.val().resize()
        });
    }
}
