//! The longest combinational path of each domain.

use std::collections::BTreeMap;

use super::Depth;
use super::crossings::Domains;
use super::flat::{Flat, Sink, Vertex};
use crate::netlist::{Binary, Module, Node, Op};

/// How many two-input gates deep an operation is when built as a tree.
fn gate_levels(module: &Module, node: &Node) -> usize {
    let log = |id| module[id].width.next_power_of_two().ilog2() as usize;
    match node.op {
        Op::Mux { .. } | Op::Binary(Binary::And | Binary::Or | Binary::Xor, ..) => 1,
        Op::Reduce(_, a) => log(a),
        Op::Binary(Binary::Eq, a, _) => 1 + log(a),
        Op::Binary(Binary::Add | Binary::Sub | Binary::Lt | Binary::LtSigned, a, _) => {
            2 + 2 * log(a)
        }
        Op::Binary(Binary::Shl | Binary::Shr, a, by) => module[by].width.min(log(a) + 1),
        Op::Binary(Binary::Mul, a, b) => 5 + 4 * log(a).min(log(b)) + 2 * log(a).max(log(b)),
        _ => 0,
    }
}

pub(super) fn deepest(flat: &Flat, order: &[Vertex], domains: &Domains) -> Vec<Depth> {
    let mut levels = Vec::with_capacity(order.len());
    for place in &flat.places {
        levels.extend(place.module.nodes.iter().map(|node| gate_levels(place.module, node)));
    }
    for &vertex in order {
        levels[vertex.index()] +=
            flat.sources(vertex).map(|v| levels[v.index()]).max().unwrap_or(0);
    }

    let state = flat.sinks.iter().map(|sink| (Some(sink.clock.domain), sink.vertex, Some(sink)));
    let outputs = flat.places[0].module.outputs.iter().map(|&id| flat.vertex(0, id));
    let mut ends: BTreeMap<_, (Vertex, Option<&Sink>)> = BTreeMap::new();
    for (domain, vertex, sink) in state.chain(outputs.map(|v| (domains.only(v), v, None))) {
        let end = ends.entry(domain).or_insert((vertex, sink));
        if levels[vertex.index()] > levels[end.0.index()] {
            *end = (vertex, sink);
        }
    }
    ends.retain(|domain, end| domain.is_some() || levels[end.0.index()] > 0);

    let trace = |(domain, (end, sink)): (_, (Vertex, Option<&Sink>))| {
        let total = levels[end.index()];
        let back = |&vertex: &Vertex| flat.sources(vertex).max_by_key(|v| levels[v.index()]);
        let mut path: Vec<_> = std::iter::successors(Some(end), back)
            .filter_map(|vertex| Some((flat.name(0, vertex)?, levels[vertex.index()])))
            .collect();
        path.reverse();
        // Of a value's names on its way through ports, the first is where it is made.
        path.dedup_by_key(|(_, level)| *level);
        path.extend(sink.map(|sink| (flat.path(0, sink.place, flat.cell_name(sink)), total)));
        Depth { domain, levels: total, path }
    };
    ends.into_iter().map(trace).collect()
}
