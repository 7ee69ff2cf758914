//! The delay that stands for wires and unknown logic.

use tesla_hdl::prelude::*;

const WORD_BITS: usize = 16;

/// Delays a stream by a number of core clocks, at one payload a clock. No delay is a wire, and one
/// of 1 takes 2.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct DelayLine<T: Wire> {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Payloads in.
    pub push: Receiver<T>,
    /// Payloads out.
    pub pop: Sender<T>,

    line: Option<TimedQueue<T>>,
}

impl<T: Wire> DelayLine<T> {
    /// A delay of up to 250 `clocks`.
    pub fn new(clocks: usize) -> Self {
        Self { line: (clocks > 0).then(|| TimedQueue::new(clocks)), ..Self::default() }
    }
}

impl<T: Wire> Logic for DelayLine<T> {
    #[hdl_gen]
    fn update(&mut self) {
        if let Some(line) = &mut self.line {
            connect(&mut self.push, &mut line.push);
            connect(&mut line.pop, &mut self.pop);
        } else {
            connect(&mut self.push, &mut self.pop);
        }
    }
}

/// A queue that keeps each payload for a fixed time. The payload lies still in RAM, and only a bit
/// travels down a shift register.
#[derive(LogicBlock, Part)]
struct TimedQueue<T: Wire> {
    /// The core clock.
    clock: Signal<In, Clk<Core>>,
    /// Payloads in.
    push: Receiver<T>,
    /// Payloads out.
    pop: Sender<T>,

    /// The bit of the last word at which the journey ends.
    exit: usize,
    queue: Fifo<Core, T>,
    travelling: Vec<Reg<Core, Bits<WORD_BITS>>>,
    /// The payloads whose time is up.
    due: Reg<Core, Bits<9>>,
}

impl<T: Wire> TimedQueue<T> {
    fn new(clocks: usize) -> Self {
        let steps = clocks.max(2) - 1;
        Self {
            exit: (steps - 1) % WORD_BITS,
            queue: Fifo::new(steps + 1),
            travelling: repeat(steps.div_ceil(WORD_BITS), Reg::default),
            ..Self::default()
        }
    }
}

impl<T: Wire> Logic for TimedQueue<T> {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.push, &mut self.queue.push);
        let mut carry = self.push.fire();
        for word in &mut self.travelling {
            word.set((word.q() << 1).replace_bit(0, carry));
            carry = word.q().get_bit(WORD_BITS - 1);
        }
        let arrives = self.travelling[self.travelling.len() - 1].q().get_bit(self.exit);

        self.pop.offer(self.due.q().any(), self.queue.pop.data.val());
        let leaves = self.pop.fire();
        self.queue.pop.accept(leaves);
        self.due.set(up_down(self.due.q(), arrives, leaves));
    }
}
