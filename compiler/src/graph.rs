//! Control-flow graphs whose nodes are numbers, with the entry first.

use petgraph::algo::dominators::simple_fast;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};

fn directed(nodes: usize, edges: impl Iterator<Item = (usize, usize)>) -> DiGraph<(), (), usize> {
    let mut graph = DiGraph::default();
    (0..nodes).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges);
    graph
}

/// For each node, the source of each edge that leads to it.
pub fn predecessors(nodes: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); nodes];
    edges.for_each(|(from, to)| predecessors[to].push(from));
    predecessors
}

/// Each node's immediate dominator, if it has one.
pub fn dominators(
    nodes: usize,
    edges: impl Iterator<Item = (usize, usize)>,
    root: usize,
) -> Vec<Option<usize>> {
    let tree = simple_fast(&directed(nodes, edges), root.into());
    (0..nodes).map(|node| tree.immediate_dominator(node.into()).map(NodeIndex::index)).collect()
}

/// The nodes that the entry leads to, each after all that it leads to without closing a cycle.
pub fn postorder(nodes: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let graph = directed(nodes, edges);
    DfsPostOrder::new(&graph, 0.into()).iter(&graph).map(NodeIndex::index).collect()
}

/// For each node, whether it is one of `starts` or steps by `next` lead to it from one.
pub fn reached<I: IntoIterator<Item = usize>>(
    nodes: usize,
    starts: impl IntoIterator<Item = usize>,
    next: impl Fn(usize) -> I,
) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; nodes], Vec::from_iter(starts));
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            pending.extend(next(node));
        }
    }
    reached
}

/// The outermost loops among some nodes. Those are in ascending order, and so are each loop's.
pub fn loops<I: Iterator<Item = usize>>(
    among: &[usize],
    successors: impl Fn(usize) -> I,
) -> Vec<Vec<usize>> {
    let edges = among.iter().enumerate().flat_map(|(from, &node)| {
        successors(node).filter_map(move |to| Some((from, among.binary_search(&to).ok()?)))
    });
    let nodes = |component: Vec<NodeIndex<usize>>| {
        let mut nodes: Vec<_> = component.iter().map(|it| among[it.index()]).collect();
        nodes.sort_unstable();
        let is_loop = nodes.len() > 1 || successors(nodes[0]).any(|to| to == nodes[0]);
        is_loop.then_some(nodes)
    };
    kosaraju_scc(&directed(among.len(), edges)).into_iter().filter_map(nodes).collect()
}
