//! One direction of the crossbar.

use tesla_hdl::prelude::*;

const PORT_BITS: usize = 7;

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
        let last_port = self.outputs.len() as u64 - 1;
        for (i, input) in self.inputs.iter_mut().enumerate() {
            let Routed { port, payload } = input.data.val();
            assert!(!input.valid.val() || port <= last_port, "a flit's output exists");
            input.accept(false);
            for (o, outlet) in self.outlets.iter_mut().enumerate() {
                outlet.push[i].offer(input.valid.val() && port == o as u64, payload);
                if port == o as u64 {
                    input.accept(outlet.push[i].ready.val());
                }
            }
        }
        for (outlet, output) in self.outlets.iter_mut().zip(&mut self.outputs) {
            connect(&mut outlet.pop, output);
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
        for (i, push) in self.push.iter_mut().enumerate() {
            if let Some(queue) = self.queues.get_mut(i) {
                connect(push, &mut queue.push);
                connect(&mut queue.pop, &mut self.merge.push[i]);
            } else {
                connect(push, &mut self.merge.push[i]);
            }
        }
        connect(&mut self.merge.pop, &mut self.pop);
    }
}
