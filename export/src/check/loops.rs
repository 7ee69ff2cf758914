//! Combinational loops that run through the ports of blocks.

use std::collections::HashSet;

use petgraph::algo::{astar, kosaraju_scc, toposort};
use petgraph::visit::NodeFiltered;

use super::flat::{Flat, Vertex};
use crate::Fault;

/// The vertices, each after all that it depends on; or one loop out of each tangle.
pub(super) fn order(flat: &Flat) -> Result<Vec<Vertex>, Vec<Fault>> {
    toposort(&flat.graph, None).map_err(|_| {
        let mut tangles = kosaraju_scc(&flat.graph);
        tangles.retain(|tangle| tangle.len() > 1);
        tangles.iter_mut().for_each(|tangle| tangle.sort_unstable());
        tangles.sort_unstable();
        tangles.iter().map(|tangle| describe(flat, tangle)).collect()
    })
}

fn describe(flat: &Flat, tangle: &[Vertex]) -> Fault {
    let members: HashSet<_> = tangle.iter().copied().collect();
    let within = NodeFiltered::from_fn(&flat.graph, |vertex| members.contains(&vertex));
    let closes = |vertex| flat.sources(tangle[0]).any(|source| source == vertex);
    let (_, cycle) =
        astar(&within, tangle[0], closes, |_| 1, |_| 0).expect("a tangle is connected");
    let places = cycle.iter().map(|&vertex| flat.locate(vertex).0);
    let owner = places.reduce(|a, b| flat.common_ancestor(a, b)).unwrap_or(0);
    let names: Vec<_> = cycle.iter().filter_map(|&vertex| flat.name(owner, vertex)).collect();
    let module = flat.places[owner].module;
    Fault::cycle(module.name, module.file, &names)
}
