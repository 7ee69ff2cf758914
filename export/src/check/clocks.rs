//! Every clock comes straight from a top-level pin of its own domain.

use std::collections::BTreeSet;

use tesla_hdl::reflect::Shape;

use super::flat::{Flat, Sink};
use crate::netlist::{Module, Op, Signal, SignalKind};
use crate::{Fault, Rule};

/// The input signal that a pin belongs to, and which of its leaves the pin is.
pub(super) fn input(module: &Module, pin: usize) -> (&Signal, usize) {
    let inputs = module.signals.iter().filter(|signal| signal.kind == SignalKind::Input);
    let mut pins = inputs.flat_map(|s| (0..s.leaves.len()).map(move |leaf| (s, leaf)));
    pins.nth(pin).expect("every pin is a leaf of an input")
}

/// The pins that serve as clocks, each with its domain, and the clocks that have no such pin.
pub(super) fn check(flat: &Flat) -> (Vec<(&'static str, usize)>, Vec<Fault>) {
    let (mut pins, mut faults, mut seen) = (BTreeSet::new(), vec![], BTreeSet::new());
    for sink in &flat.sinks {
        if seen.insert((sink.place, sink.clock.level, sink.clock.domain)) {
            match trace(flat, sink) {
                Ok(pin) => _ = pins.insert((sink.clock.domain, pin)),
                Err(fault) => faults.push(fault),
            }
        }
    }
    (pins.into_iter().collect(), faults)
}

fn trace(flat: &Flat, sink: &Sink) -> Result<usize, Fault> {
    let (mut place, mut id, domain) = (sink.place, sink.clock.level, sink.clock.domain);
    let mut name = flat.cell_name(sink);
    let cause = loop {
        let module = flat.places[place].module;
        match (&module[id].op, flat.places[place].parent) {
            (&Op::Input(pin), Some((up, index))) => {
                let instance = &flat.places[up].module.instances[index];
                (place, id, name) = (up, instance.inputs[pin], &instance.name);
            }
            (&Op::Input(pin), None) => {
                let (signal, leaf) = input(module, pin);
                let typed = *signal.shape == Shape::Clock(domain) && leaf == 0;
                if typed || signal.name == format!("{domain}_clk") {
                    return Ok(pin);
                }
                break format!(
                    "takes its {domain} clock from `{}`, not from a `Clk` port of that domain \
                     or a pin `{domain}_clk`",
                    signal.name
                );
            }
            (&Op::Output { instance, .. }, _) => {
                break Fault::clocked_through(&module.instances[instance].name);
            }
            (Op::Const(_), _) => break "has a constant for its clock".into(),
            _ => break "is clocked by logic; use an enable".into(),
        }
    };
    Err(flat.fault(Rule::Clock, place, name, cause))
}
