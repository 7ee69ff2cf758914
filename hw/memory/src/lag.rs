//! The delay that stands for wires and unknown logic.

use tesla_hdl::prelude::*;

const WORD_BITS: usize = 16;

/// Delays a stream by a number of core clocks, at one payload a clock. No delay is a wire, and one
/// of 1 takes 2.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Lag<T: Wire> {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Payloads in.
    pub push: Receiver<T>,
    /// Payloads out.
    pub pop: Sender<T>,

    line: Vec<DelayLine<T>>,
}

impl<T: Wire> Lag<T> {
    /// A delay of up to 250 `clocks`.
    pub fn new(clocks: usize) -> Self {
        Self { line: repeat((clocks > 0).into(), || DelayLine::new(clocks)), ..Self::default() }
    }
}

impl<T: Wire> Logic for Lag<T> {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..self.line.len() {
            connect(&mut self.push, &mut self.line[i].push);
            connect(&mut self.line[i].pop, &mut self.pop);
        }
        for _none in self.line.len()..1 {
            connect(&mut self.push, &mut self.pop);
        }
    }
}

/// A queue that keeps each payload for a fixed time. The payload lies still in RAM, and only a bit
/// travels down a shift register.
#[derive(LogicBlock, Part)]
struct DelayLine<T: Wire> {
    /// The core clock.
    clock: Signal<In, Clk<Core>>,
    /// Payloads in.
    push: Receiver<T>,
    /// Payloads out.
    pop: Sender<T>,

    /// The bit of the last word at which the journey ends.
    exit: Constant<Bits<4>>,
    carry: Signal<Local, bool>,
    word: Signal<Local, Bits<WORD_BITS>>,
    arrives: Signal<Local, bool>,
    leaves: Signal<Local, bool>,
    queue: Fifo<Core, T>,
    travelling: Vec<Reg<Core, Bits<WORD_BITS>>>,
    /// The payloads whose time is up.
    due: Reg<Core, Bits<9>>,
}

impl<T: Wire> DelayLine<T> {
    fn new(clocks: usize) -> Self {
        let steps = clocks.max(2) - 1;
        Self {
            exit: constant((steps - 1) % WORD_BITS),
            queue: Fifo::new(steps + 1),
            travelling: repeat(steps.div_ceil(WORD_BITS), Reg::default),
            ..Self::default()
        }
    }
}

impl<T: Wire> Logic for DelayLine<T> {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.push, &mut self.queue.push);
        self.carry.next = self.push.valid.val() && self.queue.push.ready.val();
        for i in 0..self.travelling.len() {
            self.word.next = self.travelling[i].q.val();
            self.travelling[i].d.next = (self.word.val() << 1).replace_bit(0, self.carry.val());
            self.carry.next = self.word.val().get_bit(WORD_BITS - 1);
        }
        self.arrives.next = self.word.val().get_bit(self.exit.val().index());

        self.pop.valid.next = self.due.q.val().any();
        self.pop.data.next = self.queue.pop.data.val();
        self.leaves.next = self.pop.valid.val() && self.pop.ready.val();
        self.queue.pop.ready.next = self.leaves.val();
        if self.arrives.val() && !self.leaves.val() {
            self.due.d.next = self.due.q.val() + 1;
        } else if self.leaves.val() && !self.arrives.val() {
            self.due.d.next = self.due.q.val() - 1;
        }
    }
}
