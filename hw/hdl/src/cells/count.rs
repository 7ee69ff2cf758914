//! Cells that count.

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
        clock!(self, clock, sum);
        self.total.next = self.sum.q.val();
        self.sum.d.next = self.sum.q.val() + bit_cast::<32, N>(self.amount.val());
        if self.clear.val() {
            self.sum.d.next = 0.into();
        }
    }
}

/// Counts the set bits of a word, by adding neighbouring groups of bits. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Ones {
    /// The bits.
    pub mask: Signal<In, Word>,
    /// How many are set.
    pub count: Signal<Out, Bits<6>>,

    low: Signal<Local, Word>,
    high: Signal<Local, Word>,
    pairs: Signal<Local, Word>,
    nibbles: Signal<Local, Word>,
    bytes: Signal<Local, Word>,
}

impl Logic for Ones {
    #[hdl_gen]
    fn update(&mut self) {
        // Sums of at most 2 and 2 need no carry chain: no carry meets a set bit.
        self.low.next = self.mask.val() & 0x5555_5555;
        self.high.next = (self.mask.val() >> 1) & 0x5555_5555;
        self.pairs.next =
            (self.low.val() ^ self.high.val()) | ((self.low.val() & self.high.val()) << 1);
        self.low.next = self.pairs.val() & 0x3333_3333;
        self.high.next = (self.pairs.val() >> 2) & 0x3333_3333;
        self.nibbles.next =
            (self.low.val() ^ self.high.val()) | ((self.low.val() & self.high.val()) << 1);
        self.bytes.next =
            (self.nibbles.val() & 0x0f0f_0f0f) + ((self.nibbles.val() >> 4) & 0x0f0f_0f0f);
        self.count.next = (self.bytes.val().get_bits::<6>(0) + self.bytes.val().get_bits::<6>(8))
            + (self.bytes.val().get_bits::<6>(16) + self.bytes.val().get_bits::<6>(24));
    }
}
