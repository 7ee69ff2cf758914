//! Puts batches back in the order in which they started.

use tesla_hdl::prelude::*;

use super::records::{BUFFERS, Buffer};

/// A number of buffers.
pub type BufferCount = Bits<{ Buffer::BITS + 1 }>;

/// Hands out a ring of buffers, hears of their batches' ends in any order, and releases them in turn.
///
/// Core domain. A batch can be released in the clock after its end, and 2 clocks after its start.
#[derive(LogicBlock, Part)]
pub struct ReorderBuffer {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The buffers that may be in use at once. It changes only while none is.
    pub capacity: Signal<In, BufferCount>,
    /// The next batch's buffer, if that is free. It stays so until the batch starts.
    pub vacant: Signal<Out, Maybe<Buffer>>,
    /// That batch starts, with this many threads less one.
    pub start: Signal<In, Maybe<Bits<5>>>,
    /// A batch ends.
    pub ended: Signal<In, Maybe<Buffer>>,
    /// The oldest batch, once it has ended.
    pub oldest: Sender<Finished>,
    /// The oldest buffer of a released batch is no longer needed.
    pub frees: Signal<In, bool>,
    /// No buffer is in use.
    pub empty: Signal<Out, bool>,

    buffers: usize,
    head: Reg<Core, Buffer>,
    used: Reg<Core, BufferCount>,
    started: Fifo<Core, Finished>,
    /// The batches that have ended, and are yet to be released.
    done: Reg<Core, Bits<BUFFERS>>,
}

/// A batch whose outputs are all there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Finished {
    /// Where they are.
    pub buffer: Buffer,
    /// Its threads, less one.
    pub last_thread: Bits<5>,
}

impl ReorderBuffer {
    /// A ring whose `capacity` is at most this: a power of two from 2 to 32.
    pub fn new(buffers: usize) -> Self {
        Self { buffers, started: Fifo::new(buffers), ..Self::default() }
    }
}

impl Logic for ReorderBuffer {
    #[hdl_gen]
    fn update(&mut self) {
        let (head, used, start) = (self.head.q(), self.used.q(), self.start.val());
        self.vacant.next = Maybe::new(used < self.capacity.val(), head);
        self.empty.next = !used.any();
        self.started.push.offer(start.valid, Finished { buffer: head, last_thread: start.data });
        if start.valid {
            assert!(self.vacant.val().valid, "a batch starts only with a buffer");
            self.head.set((head + 1) & (self.buffers as u64 - 1));
        }
        assert!(!self.frees.val() || used.any(), "only a buffer in use is freed");
        self.used.set(up_down(used, start.valid, self.frees.val()));

        let (oldest, ended) = (self.started.pop.offered(), self.ended.val());
        let has_ended = oldest.valid && self.done.q().get_bit(oldest.data.buffer.index());
        self.oldest.offer(has_ended, oldest.data);
        self.started.pop.accept(self.oldest.fire());
        let mut done = self.done.q();
        if ended.valid {
            assert!(!done.get_bit(ended.data.index()), "a batch ends once");
            done = done | one_hot(ended.data);
        }
        if self.oldest.fire() {
            done = done & !one_hot(oldest.data.buffer);
        }
        self.done.set(done & ((1 << self.buffers) - 1_u64));
    }
}
