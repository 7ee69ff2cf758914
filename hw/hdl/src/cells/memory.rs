//! RAM and ROM. All read synchronously, so that they map to block RAM, and none is reset.

use super::clock::Edge;
use crate::prelude::*;

/// A RAM with one read and one write port.
///
/// Data follow the read by one clock and hold until the next read. Reading the entry that is being
/// written gives the old value. An FPGA's block RAM needs a bypass for that, which synthesis leaves
/// out if the logic on `read` and `write` rules the case out.
#[derive(LogicBlock, Part)]
#[part(role = Role::Ram { depth: self._entries.depth })]
pub struct Ram<D: Domain, T: Wire, const A: usize> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Read at this edge.
    pub read: Signal<In, bool>,
    /// The entry to read.
    pub read_address: Signal<In, Bits<A>>,
    /// The entry last read.
    pub read_data: Signal<Out, T>,
    /// Write at this edge.
    pub write: Signal<In, bool>,
    /// The entry to write.
    pub write_address: Signal<In, Bits<A>>,
    /// The value to write.
    pub write_data: Signal<In, T>,
    _entries: Entries<T, A>,
    _edge: Edge,
}

impl<D: Domain, T: Wire, const A: usize> Ram<D, T, A> {
    /// A RAM of `depth` entries, rounded up to a power of two. The default has all that `A` can name.
    pub fn new(depth: usize) -> Self {
        Self { _entries: Entries::new(depth), ..Self::default() }
    }
}

impl<D: Domain, T: Wire, const A: usize> Logic for Ram<D, T, A> {
    fn update(&mut self) {
        if self._edge.rose(self.clock.val()) {
            if self.read.val() {
                self.read_data.next = *self._entries.at(self.read_address.val());
            }
            if self.write.val() {
                *self._entries.at(self.write_address.val()) = self.write_data.val();
            }
        }
    }
}

/// A [`Ram`] written in domain `W` and read in domain `R`. It belongs inside a crossing cell, which
/// must never read the entry that is being written.
#[derive(LogicBlock, Part)]
#[part(role = Role::Ram { depth: self._entries.depth })]
pub struct DualClockRam<W: Domain, R: Domain, T: Wire, const A: usize> {
    /// The reader's clock.
    pub read_clock: Signal<In, Clk<R>>,
    /// Read at this edge.
    pub read: Signal<In, bool>,
    /// The entry to read.
    pub read_address: Signal<In, Bits<A>>,
    /// The entry last read.
    pub read_data: Signal<Out, T>,
    /// The writer's clock.
    pub write_clock: Signal<In, Clk<W>>,
    /// Write at this edge.
    pub write: Signal<In, bool>,
    /// The entry to write.
    pub write_address: Signal<In, Bits<A>>,
    /// The value to write.
    pub write_data: Signal<In, T>,
    _entries: Entries<T, A>,
    _read_edge: Edge,
    _write_edge: Edge,
}

impl<W: Domain, R: Domain, T: Wire, const A: usize> DualClockRam<W, R, T, A> {
    /// A RAM of `depth` entries, rounded up to a power of two.
    pub fn new(depth: usize) -> Self {
        Self { _entries: Entries::new(depth), ..Self::default() }
    }
}

impl<W: Domain, R: Domain, T: Wire, const A: usize> Logic for DualClockRam<W, R, T, A> {
    fn update(&mut self) {
        if self._read_edge.rose(self.read_clock.val()) && self.read.val() {
            self.read_data.next = *self._entries.at(self.read_address.val());
        }
        if self._write_edge.rose(self.write_clock.val()) && self.write.val() {
            *self._entries.at(self.write_address.val()) = self.write_data.val();
        }
    }
}

/// A table. Data follow the read by one clock and hold until the next read.
#[derive(LogicBlock, Part)]
#[part(role = Role::Rom { contents: self._entries.words() })]
pub struct Rom<D: Domain, T: Wire, const A: usize> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Read at this edge.
    pub read: Signal<In, bool>,
    /// The entry to read.
    pub read_address: Signal<In, Bits<A>>,
    /// The entry last read.
    pub read_data: Signal<Out, T>,
    _entries: Entries<T, A>,
    _edge: Edge,
}

impl<D: Domain, T: Wire, const A: usize> Rom<D, T, A> {
    /// The table that holds `entry(address)` at every address.
    pub fn new(entry: impl FnMut(usize) -> T) -> Self {
        let values = (0..1 << A).map(entry).collect();
        Self { _entries: Entries { depth: 1 << A, values }, ..Self::default() }
    }
}

impl<D: Domain, T: Wire, const A: usize> Logic for Rom<D, T, A> {
    fn update(&mut self) {
        if self._edge.rose(self.clock.val()) && self.read.val() {
            self.read_data.next = *self._entries.at(self.read_address.val());
        }
    }
}

/// Gives a memory the methods of its read port, and of its write port if it has one.
macro_rules! ports {
    ($memory:ident<$($domain:ident),*> $(, $write:ident)?) => {
        #[hdl_fn]
        impl<$($domain: Domain,)* T: Wire, const A: usize> $memory<$($domain,)* T, A> {
            /// Reads an entry at this edge, `when` asked.
            pub fn read(&mut self, when: bool, address: Bits<A>) {
                self.read.next = when;
                self.read_address.next = address;
            }

            /// The entry last read.
            pub fn data(&self) -> T {
                self.read_data.val()
            }

            $(
                /// Writes an entry at this edge, `when` asked.
                pub fn $write(&mut self, when: bool, address: Bits<A>, data: T) {
                    self.write.next = when;
                    self.write_address.next = address;
                    self.write_data.next = data;
                }
            )?
        }
    };
}
ports!(Ram<D>, write);
ports!(DualClockRam<W, R>, write);
ports!(Rom<D>);

#[derive(Debug)]
struct Entries<T, const A: usize> {
    depth: usize,
    /// A RAM's are made at its first use, since only rust-hdl's simulator needs them.
    values: Vec<T>,
}

impl<T: Wire, const A: usize> Entries<T, A> {
    fn new(depth: usize) -> Self {
        assert!(depth <= 1 << A, "{A} address bits cannot name {depth} entries");
        Self { depth: depth.next_power_of_two().max(2), values: vec![] }
    }

    fn words(&self) -> Vec<Vec<u64>> {
        let value = |index| self.values.get(index).copied().unwrap_or_default();
        (0..self.depth).map(|index: usize| value(index).to_words()).collect()
    }

    fn at(&mut self, address: Bits<A>) -> &mut T {
        if self.values.is_empty() {
            self.values = vec![T::default(); self.depth];
        }
        &mut self.values[address.index() % self.depth]
    }
}

impl<T: Wire, const A: usize> Default for Entries<T, A> {
    fn default() -> Self {
        Self::new(1 << A)
    }
}
