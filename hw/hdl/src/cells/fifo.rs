//! Buffers for a stream within one domain. Each moves one payload a clock.

use crate::prelude::*;

/// One pipeline register. Latency 1; `ready` passes through combinationally.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Stage<D: Domain, T: Wire> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Payloads in.
    pub push: Receiver<T>,
    /// Payloads out.
    pub pop: Sender<T>,

    full: Reg<D, bool>,
    held: Reg<D, T>,
}

impl<D: Domain, T: Wire> Logic for Stage<D, T> {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, full, held);
        self.pop.valid.next = self.full.q.val();
        self.pop.data.next = self.held.q.val();
        self.push.ready.next = !self.full.q.val() || self.pop.ready.val();
        if self.push.ready.val() {
            self.full.d.next = self.push.valid.val();
            if self.push.valid.val() {
                self.held.d.next = self.push.data.val();
            }
        }
    }
}

/// A register slice. Latency 1; every output, `ready` too, comes straight from a register.
#[derive(LogicBlock, Part)]
pub struct Slice<D: Domain, T: Wire> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Payloads in.
    pub push: Receiver<T>,
    /// Payloads out.
    pub pop: Sender<T>,

    front: Stage<D, T>,
    /// Catches the payload that was already on its way when `pop` stalled.
    skid: Reg<D, T>,
    skid_full: Reg<D, bool>,
}

impl<D: Domain, T: Wire> Logic for Slice<D, T> {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, skid, skid_full);
        clock!(self, clock, front);
        Stream::join(&mut self.front.pop, &mut self.pop);
        self.push.ready.next = !self.skid_full.q.val();
        self.front.push.valid.next = self.push.valid.val() || self.skid_full.q.val();
        self.front.push.data.next = self.push.data.val();
        self.skid_full.d.next =
            (self.push.valid.val() || self.skid_full.q.val()) && !self.front.push.ready.val();
        if self.skid_full.q.val() {
            self.front.push.data.next = self.skid.q.val();
        } else if self.push.valid.val() && !self.front.push.ready.val() {
            self.skid.d.next = self.push.data.val();
        }
    }
}

const POINTER_BITS: usize = 9;

/// A queue in RAM. Latency 2; no output depends on an input of the same clock.
#[derive(LogicBlock, Part)]
pub struct Fifo<D: Domain, T: Wire> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// Payloads in.
    pub push: Receiver<T>,
    /// Payloads out.
    pub pop: Sender<T>,
    /// How many payloads wait behind the one on `pop`.
    pub level: Signal<Out, Bits<POINTER_BITS>>,

    depth: Constant<Bits<POINTER_BITS>>,
    /// The bits that an address needs, and those that the level does.
    address_mask: Constant<Bits<POINTER_BITS>>,
    level_mask: Constant<Bits<POINTER_BITS>>,
    advance: Signal<Local, bool>,
    /// Its read register is the head of the queue.
    entries: Ram<D, T, POINTER_BITS>,
    head_valid: Reg<D, bool>,
    written: Reg<D, Bits<POINTER_BITS>>,
    fetched: Reg<D, Bits<POINTER_BITS>>,
    /// The level has a register, so that no subtraction lies before the handshakes.
    waiting: Reg<D, Bits<POINTER_BITS>>,
}

impl<D: Domain, T: Wire> Fifo<D, T> {
    /// A queue with room for `depth` payloads, from 2 to 256, behind the one on `pop`.
    pub fn new(depth: usize) -> Self {
        assert!((2..=256).contains(&depth), "a FIFO cannot be {depth} deep");
        Self {
            depth: constant(depth),
            address_mask: constant(depth.next_power_of_two() - 1),
            level_mask: constant((depth + 1).next_power_of_two() - 1),
            entries: Ram::new(depth),
            ..Self::default()
        }
    }
}

impl<D: Domain, T: Wire> Logic for Fifo<D, T> {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, head_valid, written, fetched, waiting);
        clock!(self, clock, entries);
        self.level.next = self.waiting.q.val();

        self.push.ready.next = self.level.val() != self.depth.val();
        self.entries.write.next = self.push.valid.val() && self.push.ready.val();
        self.entries.write_address.next = self.written.q.val();
        self.entries.write_data.next = self.push.data.val();
        if self.push.valid.val() && self.push.ready.val() {
            self.written.d.next = (self.written.q.val() + 1) & self.address_mask.val();
        }

        self.advance.next =
            self.level.val().any() && (!self.head_valid.q.val() || self.pop.ready.val());
        self.entries.read.next = self.advance.val();
        self.entries.read_address.next = self.fetched.q.val();
        if self.advance.val() {
            self.fetched.d.next = (self.fetched.q.val() + 1) & self.address_mask.val();
            self.head_valid.d.next = true;
        } else if self.pop.ready.val() {
            self.head_valid.d.next = false;
        }
        if self.push.valid.val() && self.push.ready.val() && !self.advance.val() {
            self.waiting.d.next = (self.level.val() + 1) & self.level_mask.val();
        } else if self.advance.val() && !(self.push.valid.val() && self.push.ready.val()) {
            self.waiting.d.next = (self.level.val() - 1) & self.level_mask.val();
        }
        self.pop.valid.next = self.head_valid.q.val();
        self.pop.data.next = self.entries.read_data.val();
    }
}
