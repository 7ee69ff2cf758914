//! One direction of the crossbar.

use tesla_hdl::prelude::*;

pub(super) const PORT_BITS: usize = 7;

/// A payload with the output that it must leave by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Routed<T: Wire> {
    /// The output.
    pub port: Bits<PORT_BITS>,
    /// The payload.
    pub payload: T,
}

/// Connects every input to every output, in the core domain. One flit a clock on each port.
#[derive(LogicBlock, Part)]
pub(super) struct Switch<T: Wire> {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Flits in.
    pub inputs: Vec<Receiver<Routed<T>>>,
    /// Flits out.
    pub outputs: Vec<Sender<T>>,

    wanted: Signal<Local, bool>,
    outlets: Vec<Outlet<T>>,
}

impl<T: Wire> Switch<T> {
    /// A switch with a queue of the given depth, if any, between each input and each output.
    pub fn new(inputs: usize, outputs: usize, queue: Option<usize>) -> Self {
        Self {
            inputs: repeat(inputs, Receiver::default),
            outputs: repeat(outputs, Sender::default),
            outlets: repeat(outputs, || Outlet::new(inputs, queue)),
            ..Self::default()
        }
    }
}

impl<T: Wire> Logic for Switch<T> {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..self.inputs.len() {
            self.inputs[i].ready.next = false;
        }
        for o in 0..self.outputs.len() {
            for i in 0..self.inputs.len() {
                self.wanted.next = (self.inputs[i].data.val()).port == o.to_bits::<PORT_BITS>();
                self.outlets[o].push[i].valid.next =
                    self.inputs[i].valid.val() && self.wanted.val();
                self.outlets[o].push[i].data.next = (self.inputs[i].data.val()).payload;
                if self.wanted.val() {
                    self.inputs[i].ready.next = self.outlets[o].push[i].ready.val();
                }
            }
            connect(&mut self.outlets[o].pop, &mut self.outputs[o]);
        }
    }
}

/// One output of a switch, which takes from its inputs in turn. Core domain; latency 1, or with
/// queues 3.
///
/// Without queues, a flit that waits here holds up those behind it, wherever they are going.
#[derive(LogicBlock, Part)]
struct Outlet<T: Wire> {
    /// The core clock.
    clock: Signal<In, Clk<Core>>,
    /// Each input's flits for this output.
    push: Vec<Receiver<T>>,
    /// Flits out.
    pop: Sender<T>,

    /// One for each input, or none at all.
    queues: Vec<Fifo<Core, T>>,
    merge: Merge<Core, T>,
}

impl<T: Wire> Outlet<T> {
    fn new(inputs: usize, queue: Option<usize>) -> Self {
        Self {
            push: repeat(inputs, Receiver::default),
            queues: queue.map_or(vec![], |depth| repeat(inputs, || Fifo::new(depth))),
            merge: Merge::new(inputs),
            ..Self::default()
        }
    }
}

impl<T: Wire> Logic for Outlet<T> {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..self.queues.len() {
            connect(&mut self.push[i], &mut self.queues[i].push);
            connect(&mut self.queues[i].pop, &mut self.merge.push[i]);
        }
        for i in self.queues.len()..self.push.len() {
            connect(&mut self.push[i], &mut self.merge.push[i]);
        }
        connect(&mut self.merge.pop, &mut self.pop);
    }
}
