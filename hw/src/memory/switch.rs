//! One direction of the crossbar.

use crate::prelude::*;

pub(super) const PORT_BITS: usize = 7;

/// A payload with the output that it must leave by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Routed<T: Wire> {
    /// The output.
    pub port: Bits<PORT_BITS>,
    /// The payload.
    pub payload: T,
}

/// Connects every input to every output, in the core domain. Each output takes from the inputs that
/// want it in turn. Latency 1; one flit a clock on each port.
#[derive(LogicBlock, Part)]
pub(super) struct Switch<T: Wire> {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Flits in.
    pub inputs: Vec<Receiver<Routed<T>>>,
    /// Flits out.
    pub outputs: Vec<Sender<T>>,

    merges: Vec<Merge<Core, T>>,
}

impl<T: Wire> Switch<T> {
    pub fn new(inputs: usize, outputs: usize) -> Self {
        Self {
            inputs: repeat(inputs, Receiver::default),
            outputs: repeat(outputs, Sender::default),
            merges: repeat(outputs, || Merge::new(inputs)),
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
            self.merges[o].clock.next = self.clock.val();
            for i in 0..self.inputs.len() {
                self.merges[o].push[i].valid.next = self.inputs[i].valid.val()
                    && (self.inputs[i].data.val()).port == o.to_bits::<PORT_BITS>();
                self.merges[o].push[i].data.next = (self.inputs[i].data.val()).payload;
                self.inputs[i].ready.next =
                    self.inputs[i].ready.val() || self.merges[o].push[i].ready.val();
            }
            Stream::join(&mut self.merges[o].pop, &mut self.outputs[o]);
        }
    }
}
