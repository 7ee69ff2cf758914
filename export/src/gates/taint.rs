//! Which values may differ from those of another run, given the registers that may.
//!
//! A tainted operand taints the whole result. Only what steers is looked at closely: a multiplexer
//! or an enable passes the taint of the input that it takes, and a one-bit gate none while its other
//! input decides it. So to show that nobody uses invalid data takes no reasoning about arithmetic.

use super::flat::{Flat, Place};
use super::graph::{Graph, LOW, Literal};
use super::words::Word;
use crate::netlist::{Binary, NodeId, Op};

/// The taints in one instance.
pub(super) struct Taints {
    /// A latch for each register, and one for each memory's read data.
    pub registers: Word,
    pub read_data: Word,
    nodes: Vec<Word>,
}

impl Taints {
    /// Those of each instance. No input of the top is tainted.
    pub fn of(graph: &mut Graph, flat: &Flat) -> Vec<Self> {
        let mut latches = |count: usize| (0..count).map(|_| graph.latch(false)).collect();
        let blank = |place: &Place| Self {
            registers: latches(place.registers.len()),
            read_data: latches(place.read_data.len()),
            nodes: vec![vec![]; place.values.len()],
        };
        let mut all: Vec<Self> = flat.places.iter().map(blank).collect();
        for &(place, node) in &flat.order {
            all[place].nodes[node.index()] = match flat.driver(place, node) {
                Some((place, node)) => all[place].joined(&[node]),
                None => all[place].spread(graph, &flat.places[place], node),
            };
        }
        all
    }

    pub fn joined(&self, nodes: &[NodeId]) -> Word {
        nodes.iter().flat_map(|node| &self.nodes[node.index()]).copied().collect()
    }

    /// Whether any bit of these nodes is tainted.
    pub fn any(&self, graph: &mut Graph, nodes: &[NodeId]) -> Literal {
        let mut bits = self.joined(nodes);
        bits.sort_unstable();
        bits.dedup();
        graph.any(bits)
    }

    /// The taint of a choice by `select` between values with these taints.
    pub fn choice(
        &self,
        graph: &mut Graph,
        place: &Place,
        select: NodeId,
        [then, otherwise]: [Literal; 2],
    ) -> Literal {
        let chosen = graph.mux(place.value(select)[0], then, otherwise);
        graph.or(self.nodes[select.index()][0], chosen)
    }

    fn spread(&self, graph: &mut Graph, place: &Place, node: NodeId) -> Word {
        let (width, of) = (place.module[node].width, |node: NodeId| &self.nodes[node.index()]);
        let whole = match place.module[node].op {
            Op::Const(_) | Op::Input(_) => LOW,
            Op::Register(index) => self.registers[index],
            Op::ReadData { memory, .. } => self.read_data[memory],
            Op::Slice { of: source, low } => return of(source)[low..low + width].to_vec(),
            Op::Concat(ref parts) => return self.joined(parts),
            Op::Mux { select, then, otherwise } => {
                let arms = of(then).iter().zip(of(otherwise));
                return arms.map(|(&a, &b)| self.choice(graph, place, select, [a, b])).collect();
            }
            Op::Binary(kind @ (Binary::And | Binary::Or), a, b) if width == 1 => {
                let lets_pass = |node| place.value(node)[0].inverted_if(kind == Binary::Or);
                let ways =
                    [(of(a)[0], lets_pass(b)), (of(b)[0], lets_pass(a)), (of(a)[0], of(b)[0])];
                let ways = ways.map(|(taint, open)| graph.and(taint, open));
                graph.any(ways)
            }
            ref op => self.any(graph, &Vec::from_iter(op.operands())),
        };
        vec![whole; width]
    }
}
