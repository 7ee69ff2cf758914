//! The only cells in which clock domains meet. They work at any ratio and phase.

use crate::prelude::*;

/// Two flip-flops in series, which give a metastable first one a clock to settle. Latency 2.
///
/// `d` must come straight from a register, and change by at most one bit at a time.
#[derive(LogicBlock, Part)]
#[part(role = Role::Crossing)]
pub struct Synchronizer<D: Domain, T: Wire> {
    /// The receiving domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// A register of another domain.
    pub d: Signal<In, T>,
    /// Its value, safe to use.
    pub q: Signal<Out, T>,

    caught: Reg<D, T>,
    settled: Reg<D, T>,
}

impl<D: Domain, T: Wire> Logic for Synchronizer<D, T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, caught, settled);
        self.caught.d.next = self.d.val();
        self.settled.d.next = self.caught.q.val();
        self.q.next = self.settled.q.val();
    }
}

/// Makes a domain's synchronous reset from the chip's reset pin. Latency 2, both ways.
#[derive(LogicBlock, Part)]
#[part(role = Role::Crossing)]
pub struct ResetSynchronizer<D: Domain> {
    /// The domain's clock; its reset is ignored.
    pub clock: Signal<In, Clk<D>>,
    /// The pin: active low, and tied to no clock.
    pub rst_n: Signal<In, bool>,
    /// The domain's reset: active high.
    pub reset: Signal<Out, bool>,

    caught: Reg<D, bool>,
    settled: Reg<D, bool>,
}

impl<D: Domain> ResetSynchronizer<D> {
    /// A synchroniser whose flip-flops have no reset of their own.
    pub fn new() -> Self {
        Self { caught: Reg::without_reset(), settled: Reg::without_reset(), ..Self::default() }
    }
}

impl<D: Domain> Logic for ResetSynchronizer<D> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, caught, settled);
        self.caught.d.next = self.rst_n.val();
        self.settled.d.next = self.caught.q.val();
        self.reset.next = !self.settled.q.val();
    }
}

const POINTER_BITS: usize = 7;
type Pointer = Bits<POINTER_BITS>;

/// A queue from domain `W` to domain `R`. Each side counts its payloads and shows the other that
/// count in Gray code, so a count that is caught while it changes is the old one or the new one.
///
/// A payload is on offer 3 of the reader's edges after it was pushed. From a depth of 8, one moves
/// in every clock of the slower side. Both resets must be asserted together for a clock of each.
#[derive(LogicBlock, Part)]
#[part(role = Role::Crossing)]
pub struct CrossingFifo<W: Domain, R: Domain, T: Wire> {
    /// The writer's clock.
    pub push_clock: Signal<In, Clk<W>>,
    /// Payloads in.
    pub push: Receiver<T>,
    /// The reader's clock.
    pub pop_clock: Signal<In, Clk<R>>,
    /// Payloads out.
    pub pop: Sender<T>,

    depth: Constant<Pointer>,
    /// Its read register is the head of the queue.
    entries: DualClockRam<W, R, T, POINTER_BITS>,

    /// What the reader has fetched if the queue is full.
    fetched_if_full: Signal<Local, Pointer>,
    written: GrayCounter<W>,
    fetched_seen: Synchronizer<W, Pointer>,

    advance: Signal<Local, bool>,
    fetched: GrayCounter<R>,
    written_seen: Synchronizer<R, Pointer>,
    head_valid: Reg<R, bool>,
}

impl<W: Domain, R: Domain, T: Wire> CrossingFifo<W, R, T> {
    /// A queue with room for `depth` payloads, from 2 to 64, behind the one on `pop`.
    pub fn new(depth: usize) -> Self {
        assert!((2..=64).contains(&depth), "a crossing FIFO cannot be {depth} deep");
        Self { depth: constant(depth), entries: DualClockRam::new(depth), ..Self::default() }
    }
}

impl<W: Domain, R: Domain, T: Wire> Logic for CrossingFifo<W, R, T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, push_clock, written, fetched_seen);
        self.entries.write_clock.next = self.push_clock.val();
        self.fetched_seen.d.next = self.fetched.gray.val();
        self.fetched_if_full.next = self.written.count.val() - self.depth.val();
        self.push.ready.next = self.fetched_seen.q.val()
            != (self.fetched_if_full.val() ^ (self.fetched_if_full.val() >> 1));
        self.written.step.next = self.push.valid.val() && self.push.ready.val();
        self.entries.write.next = self.push.valid.val() && self.push.ready.val();
        self.entries.write_address.next = self.written.count.val();
        self.entries.write_data.next = self.push.data.val();

        clock!(self, pop_clock, fetched, written_seen, head_valid);
        self.entries.read_clock.next = self.pop_clock.val();
        self.written_seen.d.next = self.written.gray.val();
        self.advance.next = self.written_seen.q.val() != self.fetched.gray.val()
            && (!self.head_valid.q.val() || self.pop.ready.val());
        self.fetched.step.next = self.advance.val();
        self.entries.read.next = self.advance.val();
        self.entries.read_address.next = self.fetched.count.val();
        self.head_valid.d.next =
            self.advance.val() || (self.head_valid.q.val() && !self.pop.ready.val());
        self.pop.valid.next = self.head_valid.q.val();
        self.pop.data.next = self.entries.read_data.val();
    }
}

/// A counter that holds its value in Gray code too, so that no logic lies before a synchroniser.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct GrayCounter<D: Domain> {
    clock: Signal<In, Clk<D>>,
    step: Signal<In, bool>,
    count: Signal<Out, Pointer>,
    gray: Signal<Out, Pointer>,

    after: Signal<Local, Pointer>,
    binary: Reg<D, Pointer>,
    coded: Reg<D, Pointer>,
}

impl<D: Domain> Logic for GrayCounter<D> {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, binary, coded);
        self.after.next = self.binary.q.val() + 1;
        if self.step.val() {
            self.binary.d.next = self.after.val();
            self.coded.d.next = self.after.val() ^ (self.after.val() >> 1);
        }
        self.count.next = self.binary.q.val();
        self.gray.next = self.coded.q.val();
    }
}
