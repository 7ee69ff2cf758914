//! Which bits of a design are constant, and which can reach its pins.

use super::flat::{Detail, Flat, Place};
use super::graph::Graph;
use super::words::Word;
use crate::netlist::{ModuleId, Netlist, NodeId};

/// What is proved of one bit of a node, over all instances of its module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bit {
    /// In some instance it is always low, or always high.
    fixed: [bool; 2],
    varies: bool,
    live: bool,
}

impl Bit {
    /// In every instance it holds still. Two instances may hold it at different levels.
    pub fn is_constant(self) -> bool {
        !self.varies
    }

    /// In some instance it is not constant, and gates lead from it to an output of the design.
    /// Synthesis removes the other bits.
    pub fn is_live(self) -> bool {
        self.live
    }

    /// The one level that it has in every instance, if it has one.
    pub(super) fn level(self) -> Option<bool> {
        (!self.varies && self.fixed[0] != self.fixed[1]).then_some(self.fixed[1])
    }

    /// A change of it might be seen, by the outputs or by what else was proved.
    pub(super) fn matters(self) -> bool {
        self.live || self.fixed.contains(&true)
    }
}

/// What three-valued simulation from reset proves of each bit of a design.
#[derive(Clone, Debug)]
pub struct Survey(Vec<Vec<Vec<Bit>>>);

impl Survey {
    /// Surveys a design that has no combinational loop.
    pub fn of(netlist: &Netlist) -> Self {
        let graph = &mut Graph::new();
        let mut flat = Flat::new(graph, netlist, netlist.top_id());
        let top = netlist.top();
        let pin = |&pin: &NodeId| (0..top[pin].width).map(|_| graph.input()).collect();
        let inputs: Vec<Word> = top.inputs.iter().map(pin).collect();
        flat.evaluate(graph, &inputs, Detail::Buffered);
        connect(graph, &flat);

        let levels = graph.levels();
        let live = graph.cone(&flat.places[0].joined(&top.outputs), |gate| levels[gate].is_some());
        let blank = |id| netlist[id].nodes.iter().map(|n| vec![Bit::default(); n.width]).collect();
        let mut modules: Vec<Vec<Vec<Bit>>> = netlist.module_ids().map(blank).collect();
        for Place { id, values, .. } in &flat.places {
            let bits = modules[id.index()].iter_mut().flatten();
            for (bit, &literal) in bits.zip(values.iter().flatten()) {
                bit.live |= live[literal.gate()];
                match literal.level(&levels) {
                    Some(level) => bit.fixed[usize::from(level)] = true,
                    None => bit.varies = true,
                }
            }
        }
        Self(modules)
    }

    /// The bits of a node, the lowest first.
    pub fn bits(&self, module: ModuleId, node: NodeId) -> &[Bit] {
        &self.0[module.index()][node.index()]
    }
}

/// Gives each latch its next value.
fn connect(graph: &mut Graph, flat: &Flat) {
    let edges = flat.edges(graph);
    for place in &flat.places {
        for (index, latches) in place.registers.iter().enumerate() {
            let next = place.next(graph, &edges, index);
            graph.connect_all(latches, &next);
        }
        for (index, memory) in place.module.memories.iter().enumerate() {
            let mut entry = place.entry(graph, &edges, index);
            if let Some(port) = &memory.write {
                // The entry is unknown whatever the addresses are, but it does depend on them.
                let addresses = graph.any(place.joined(&[memory.read_address, port.address]));
                let unknown = graph.input();
                let addressed = graph.xor(unknown, addresses);
                entry.iter_mut().for_each(|bit| *bit = graph.and(*bit, addressed));
            }
            let next = place.next_read(graph, &edges, index, &entry);
            graph.connect_all(&place.read_data[index].concat(), &next);
        }
    }
}
