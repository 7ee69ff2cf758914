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
        self.caught.set(self.d.val());
        self.settled.set(self.caught.q());
        self.q.next = self.settled.q();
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

    #[part(default = Reg::without_reset())]
    caught: Reg<D, bool>,
    #[part(default = Reg::without_reset())]
    settled: Reg<D, bool>,
}

impl<D: Domain> Logic for ResetSynchronizer<D> {
    #[hdl_gen]
    fn update(&mut self) {
        self.caught.set(self.rst_n.val());
        self.settled.set(self.caught.q());
        self.reset.next = !self.settled.q();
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

    depth: usize,
    /// Its read register is the head of the queue.
    entries: DualClockRam<W, R, T, POINTER_BITS>,

    written: GrayCounter<W>,
    fetched_seen: Synchronizer<W, Pointer>,

    fetched: GrayCounter<R>,
    written_seen: Synchronizer<R, Pointer>,
    head_valid: Reg<R, bool>,
}

impl<W: Domain, R: Domain, T: Wire> CrossingFifo<W, R, T> {
    /// A queue with room for `depth` payloads, from 2 to 64, behind the one on `pop`.
    pub fn new(depth: usize) -> Self {
        assert!((2..=64).contains(&depth), "a crossing FIFO cannot be {depth} deep");
        Self { depth, entries: DualClockRam::new(depth), ..Self::default() }
    }
}

impl<W: Domain, R: Domain, T: Wire> Logic for CrossingFifo<W, R, T> {
    #[hdl_gen]
    fn update(&mut self) {
        // The writer's side.
        self.fetched_seen.d.next = self.fetched.gray.val();
        /// What the reader has fetched if the queue is full.
        let fetched_if_full = self.written.count.val() - self.depth as u64;
        self.push.accept(self.fetched_seen.q.val() != gray(fetched_if_full));
        self.written.step.next = self.push.fire();
        self.entries.write(self.push.fire(), self.written.count.val(), self.push.data.val());

        // The reader's side, which may be of the same domain, with a reset of its own.
        self.fetched.clock.next = self.pop_clock.val();
        self.written_seen.clock.next = self.pop_clock.val();
        self.head_valid.clock.next = self.pop_clock.val();
        self.entries.read_clock.next = self.pop_clock.val();
        self.written_seen.d.next = self.written.gray.val();
        let stalled = self.head_valid.q() && !self.pop.ready.val();
        let advance = self.written_seen.q.val() != self.fetched.gray.val() && !stalled;
        self.fetched.step.next = advance;
        self.entries.read(advance, self.fetched.count.val());
        self.head_valid.set(advance || stalled);
        self.pop.offer(self.head_valid.q(), self.entries.data());
    }
}

#[hdl_fn]
fn gray(count: Pointer) -> Pointer {
    count ^ (count >> 1)
}

/// A counter that holds its value in Gray code too, so that no logic lies before a synchroniser.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct GrayCounter<D: Domain> {
    clock: Signal<In, Clk<D>>,
    step: Signal<In, bool>,
    count: Signal<Out, Pointer>,
    gray: Signal<Out, Pointer>,

    binary: Reg<D, Pointer>,
    coded: Reg<D, Pointer>,
}

impl<D: Domain> Logic for GrayCounter<D> {
    #[hdl_gen]
    fn update(&mut self) {
        let after = self.binary.q() + 1;
        if self.step.val() {
            self.binary.set(after);
            self.coded.set(gray(after));
        }
        self.count.next = self.binary.q();
        self.gray.next = self.coded.q();
    }
}
