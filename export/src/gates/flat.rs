//! A module and all below it, as gates. One step of the graph is an edge of any set of clocks.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::{Graph, HIGH, Literal};
use super::words::{Word, is_costly, is_set, not};
use crate::netlist::{Clock, Memory, Module, ModuleId, Netlist, NodeId, Op, Register};

/// One instance.
pub(super) struct Place<'a> {
    pub id: ModuleId,
    pub module: &'a Module,
    /// The value of each node; empty until it is known.
    pub values: Vec<Word>,
    /// The latches of each register, and those of each leaf of each memory's read data.
    pub registers: Vec<Word>,
    pub read_data: Vec<Vec<Word>>,
    /// The parent's place, and which of its instances this is.
    parent: Option<(usize, usize)>,
    children: Vec<usize>,
}

pub(super) struct Flat<'a> {
    /// The top first.
    pub places: Vec<Place<'a>>,
    /// Each node of each place, after all that it depends on within a step.
    pub order: Vec<(usize, NodeId)>,
}

/// How nodes become gates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Exact,
    /// Exact, and each node but a plain wire has gates of its own.
    Buffered,
    /// Wide arithmetic may give anything, though the same for the same operands.
    Coarse,
}

/// For each domain, whether its clock rises in this step.
pub(super) type Edges = BTreeMap<&'static str, Literal>;

impl<'a> Flat<'a> {
    /// The instances and their latches, without logic.
    pub fn new(graph: &mut Graph, netlist: &'a Netlist, top: ModuleId) -> Self {
        let mut flat = Self { places: vec![], order: vec![] };
        flat.add(graph, netlist, top, None);
        flat
    }

    fn add(
        &mut self,
        graph: &mut Graph,
        netlist: &'a Netlist,
        id: ModuleId,
        parent: Option<(usize, usize)>,
    ) -> usize {
        let (module, place) = (&netlist[id], self.places.len());
        let mut latches = |node: NodeId, first: Option<NodeId>| -> Word {
            let first = first.map(|value| &module[value].op);
            let starts_high = |bit| matches!(first, Some(Op::Const(words)) if is_set(words, bit));
            (0..module[node].width).map(|bit| graph.latch(starts_high(bit))).collect()
        };
        let registers =
            module.registers.iter().map(|r| latches(r.q, r.reset.map(|r| r.value))).collect();
        let leaves = |memory: &Memory| memory.read_data.iter().map(|&n| latches(n, None)).collect();
        let read_data = module.memories.iter().map(leaves).collect();
        let (values, children) = (vec![vec![]; module.nodes.len()], vec![]);
        self.places.push(Place { id, module, values, registers, read_data, parent, children });
        for (index, instance) in module.instances.iter().enumerate() {
            let child = self.add(graph, netlist, instance.module, Some((place, index)));
            self.places[place].children.push(child);
        }
        place
    }

    /// With one domain, its clock rises in every step. With more, each may or may not.
    pub fn edges(&self, graph: &mut Graph) -> Edges {
        let mut domains = BTreeSet::new();
        for Place { module, .. } in &self.places {
            domains.extend(module.registers.iter().map(|register| register.clock.domain));
            for memory in &module.memories {
                domains.insert(memory.read_clock.domain);
                domains.extend(memory.write.iter().map(|port| port.clock.domain));
            }
        }
        let is_alone = domains.len() == 1;
        domains.into_iter().map(|d| (d, if is_alone { HIGH } else { graph.input() })).collect()
    }

    /// Gives every node its value.
    pub fn evaluate(&mut self, graph: &mut Graph, inputs: &[Word], detail: Detail) {
        for place in 0..self.places.len() {
            let nodes = self.places[place].module.node_ids();
            let mut pending: Vec<_> = nodes.rev().map(|node| (place, node)).collect();
            while let Some(&(place, node)) = pending.last() {
                if let Some(needed) = self.missing(place, node) {
                    pending.push(needed);
                    continue;
                }
                pending.pop();
                if self.places[place].values[node.index()].is_empty() {
                    let mut value = self.compute(graph, inputs, (place, node), detail);
                    let op = &self.places[place].module[node].op;
                    if detail == Detail::Buffered && !matches!(op, Op::Slice { .. } | Op::Concat(_))
                    {
                        value.iter_mut().for_each(|bit| *bit = graph.buffer(*bit));
                    }
                    self.places[place].values[node.index()] = value;
                    self.order.push((place, node));
                }
            }
        }
    }

    /// The node of another instance that drives this pin.
    pub fn driver(&self, place: usize, node: NodeId) -> Option<(usize, NodeId)> {
        let Place { module, parent, ref children, .. } = self.places[place];
        match module[node].op {
            Op::Input(pin) => parent.map(|(parent, instance)| {
                (parent, self.places[parent].module.instances[instance].inputs[pin])
            }),
            Op::Output { instance, pin } => {
                Some((children[instance], self.places[children[instance]].module.outputs[pin]))
            }
            _ => None,
        }
    }

    fn missing(&self, place: usize, node: NodeId) -> Option<(usize, NodeId)> {
        let operands = self.places[place].module[node].op.operands().map(|id| (place, id));
        let mut needed = operands.chain(self.driver(place, node));
        needed.find(|&(place, node)| self.places[place].value(node).is_empty())
    }

    fn compute(
        &self,
        graph: &mut Graph,
        inputs: &[Word],
        (place, node): (usize, NodeId),
        detail: Detail,
    ) -> Word {
        if let Some((place, node)) = self.driver(place, node) {
            return self.places[place].value(node).to_vec();
        }
        let place = &self.places[place];
        let (width, value) = (place.module[node].width, |node| place.value(node));
        match place.module[node].op {
            Op::Const(ref words) => (0..width).map(|bit| is_set(words, bit).into()).collect(),
            Op::Input(pin) => inputs[pin].clone(),
            Op::Register(index) => place.registers[index].clone(),
            Op::ReadData { memory, leaf } => place.read_data[memory][leaf].clone(),
            Op::Output { .. } => unreachable!("an instance drives its outputs"),
            Op::Not(a) => not(value(a)),
            Op::Reduce(kind, a) => vec![graph.reduce(kind, value(a))],
            Op::Binary(kind, a, b) if detail == Detail::Coarse && is_costly(kind, width) => {
                graph.unknown(kind, [value(a), value(b)], width)
            }
            Op::Binary(kind, a, b) => graph.binary(kind, value(a), value(b)),
            Op::Mux { select, then, otherwise } => {
                graph.choose(value(select)[0], value(then), value(otherwise))
            }
            Op::Slice { of, low } => value(of)[low..low + width].to_vec(),
            Op::Concat(ref parts) => place.joined(parts),
        }
    }
}

impl Place<'_> {
    pub fn value(&self, node: NodeId) -> &[Literal] {
        &self.values[node.index()]
    }

    pub fn joined(&self, nodes: &[NodeId]) -> Word {
        nodes.iter().flat_map(|&node| self.value(node)).copied().collect()
    }

    /// Whether a port with this clock and enable acts in this step.
    pub fn acts(&self, graph: &mut Graph, edges: &Edges, clock: Clock, enable: NodeId) -> Literal {
        graph.and(edges[clock.domain], self.value(enable)[0])
    }

    /// The value of a register after this step.
    pub fn next(&self, graph: &mut Graph, edges: &Edges, index: usize) -> Word {
        let Register { clock, reset, enable, next, .. } = self.module.registers[index];
        let q = &self.registers[index];
        let mut next = graph.choose(self.value(enable)[0], self.value(next), q);
        if let Some(reset) = reset {
            next = graph.choose(self.value(reset.when)[0], self.value(reset.value), &next);
        }
        graph.choose(edges[clock.domain], &next, q)
    }

    /// What a memory holds at its read address. For a RAM that is anything, in each column that has
    /// been written a one.
    pub fn entry(&self, graph: &mut Graph, edges: &Edges, index: usize) -> Word {
        let memory = &self.module.memories[index];
        let Some(port) = &memory.write else {
            let width = self.read_data[index].concat().len();
            let bits = |entry: &Vec<u64>| (0..width).map(|bit| is_set(entry, bit).into()).collect();
            let table: Vec<Word> = memory.contents.iter().map(bits).collect();
            return graph.look_up(&table, self.value(memory.read_address));
        };
        let writes = self.acts(graph, edges, port.clock, port.enable);
        let column = |data| {
            let (was_set, set_now) = (graph.latch(false), graph.and(writes, data));
            let (is_set, anything) = (graph.or(was_set, set_now), graph.input());
            graph.connect(was_set, is_set);
            graph.and(was_set, anything)
        };
        self.joined(&port.data).into_iter().map(column).collect()
    }

    /// A memory's read data after this step, if it holds `entry` at the read address.
    pub fn next_read(&self, graph: &mut Graph, edges: &Edges, index: usize, entry: &Word) -> Word {
        let memory = &self.module.memories[index];
        let reads = self.acts(graph, edges, memory.read_clock, memory.read);
        graph.choose(reads, entry, &self.read_data[index].concat())
    }
}

impl Graph {
    pub fn connect_all(&mut self, latches: &[Literal], next: &[Literal]) {
        latches.iter().zip(next).for_each(|(&latch, &next)| self.connect(latch, next));
    }
}
