//! The fewest clock edges from each of the top's input ports to each of its output ports.

use std::collections::VecDeque;

use super::Latency;
use super::flat::{Cell, Flat, Vertex};
use crate::netlist::{Module, NodeId, SignalKind};
use tesla_hdl::reflect::Shape;

/// A list's later ports are as its first, and a `ready` only answers.
pub(super) fn between_ports(flat: &Flat) -> Vec<Latency> {
    let top = flat.places[0].module;
    let outputs = ports(top, SignalKind::Output);
    let mut latencies = vec![];
    for (from, pins) in ports(top, SignalKind::Input) {
        let edges = edges_from(flat, pins.iter().map(|&id| flat.vertex(0, id)));
        for (to, pins) in &outputs {
            let least = pins.iter().filter_map(|&id| edges[flat.vertex(0, id).index()]).min();
            latencies.extend(least.map(|it| Latency {
                from: from.clone(),
                to: to.clone(),
                edges: it.into(),
            }));
        }
    }
    latencies
}

/// The pins of each port, where a stream is one port.
fn ports(top: &Module, kind: SignalKind) -> Vec<(String, Vec<NodeId>)> {
    let mut ports: Vec<(String, Vec<NodeId>)> = vec![];
    for port in top.ports().filter(|it| it.kind == kind && !matches!(*it.shape, Shape::Clock(_))) {
        let name = port.name.trim_end_matches(".valid").trim_end_matches(".data");
        let name = name
            .find("axi")
            .and_then(|at| Some(&name[..at + name[at..].find('.')?]))
            .unwrap_or(name);
        let is_later = name.replace("[0]", "").contains('[');
        if is_later || ["ready", "_clk", "rst_n"].iter().any(|end| port.name.ends_with(end)) {
            continue;
        }
        match ports.last_mut().filter(|last| last.0 == name) {
            Some(last) => last.1.extend(&port.leaves),
            None => ports.push((name.to_owned(), port.leaves.clone())),
        }
    }
    ports
}

/// For each vertex that these can affect, the fewest edges after which they do.
fn edges_from(flat: &Flat, starts: impl Iterator<Item = Vertex>) -> Vec<Option<u16>> {
    let mut edges = vec![None; flat.graph.node_count()];
    let mut now: Vec<_> = starts.collect();
    // What is reached after one more edge, and after two.
    let mut later = VecDeque::from([vec![], vec![]]);
    for edge in 0..u16::MAX {
        while let Some(vertex) = now.pop() {
            if edges[vertex.index()].is_some() {
                continue;
            }
            edges[vertex.index()] = Some(edge);
            now.extend(flat.graph.neighbors(vertex));
            for sink in flat.sinks_at(vertex) {
                let (module, at) =
                    (flat.places[sink.place].module, |id: &NodeId| flat.vertex(sink.place, *id));
                match sink.cell {
                    Cell::Data(index) | Cell::Control(index) => {
                        later[0].push(at(&module.registers[index].q))
                    }
                    Cell::Memory(index) => {
                        let memory = &module.memories[index];
                        let reads =
                            [memory.read, memory.read_address].iter().any(|id| at(id) == vertex);
                        later[usize::from(!reads)].extend(memory.read_data.iter().map(at));
                    }
                }
            }
        }
        if later.iter().all(Vec::is_empty) {
            break;
        }
        now = later.pop_front().unwrap_or_default();
        later.push_back(vec![]);
    }
    edges
}
