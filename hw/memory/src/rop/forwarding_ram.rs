//! A RAM for a pipeline that changes what it reads.

use tesla_hdl::prelude::*;

/// A RAM whose read sees the write of the same clock. Core domain; latency 1.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub(super) struct ForwardingRam<T: Wire, const A: usize> {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The entry to read.
    pub read: Signal<In, Maybe<Bits<A>>>,
    /// The entry last read.
    pub data: Signal<Out, T>,
    /// The entry to write.
    pub write: Signal<In, Maybe<Bits<A>>>,
    /// Its value.
    pub value: Signal<In, T>,

    entries: Ram<Core, T, A>,
    forwarded: Reg<Core, T>,
    forwards: Reg<Core, bool>,
}

impl<T: Wire, const A: usize> Logic for ForwardingRam<T, A> {
    #[hdl_gen]
    fn update(&mut self) {
        let (read, write) = (self.read.val(), self.write.val());
        self.entries.read(read.valid, read.data);
        self.entries.write(write.valid, write.data, self.value.val());
        if read.valid {
            self.forwards.set(write.is(read.data));
            if write.is(read.data) {
                self.forwarded.set(self.value.val());
            }
        }
        self.data.next = if self.forwards.q() { self.forwarded.q() } else { self.entries.data() };
    }
}
