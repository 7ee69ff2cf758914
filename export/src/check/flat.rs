//! The whole design as one graph, with a vertex for each node of each instance.

use std::cell::OnceCell;
use std::collections::HashMap;

use petgraph::graph::{DiGraph, NodeIndex};

use crate::netlist::{Clock, Module, ModuleId, Netlist, Node, NodeId, Op, SignalKind, leaves};
use crate::{Fault, Rule};

pub(super) type Vertex = NodeIndex;

pub(super) struct Flat<'a> {
    /// Edges run the way values flow, and stop at state.
    pub graph: DiGraph<(), ()>,
    /// The top first, and each instance after its parent.
    pub places: Vec<Place<'a>>,
    /// Every input of a register or memory but its clock, sorted by vertex.
    pub sinks: Vec<Sink>,
    /// For each module, the best name of its named nodes.
    names: Vec<OnceCell<HashMap<NodeId, String>>>,
}

/// One instance.
pub(super) struct Place<'a> {
    pub module: &'a Module,
    /// The parent's place, and which of its instances this is.
    pub parent: Option<(usize, usize)>,
    /// It is a crossing block, or inside one.
    pub may_cross: bool,
    id: ModuleId,
    first_vertex: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Sink {
    pub vertex: Vertex,
    pub place: usize,
    pub cell: Cell,
    pub clock: Clock,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cell {
    /// The `next` of the register of this index.
    Data(usize),
    /// Its enable or reset.
    Control(usize),
    Memory(usize),
}

impl<'a> Flat<'a> {
    pub fn new(netlist: &'a Netlist) -> Self {
        let names = netlist.modules().iter().map(|_| OnceCell::new()).collect();
        let mut flat = Self { graph: DiGraph::new(), places: vec![], sinks: vec![], names };
        flat.add(netlist, netlist.top_id(), None);
        flat.sinks.sort_by_key(|sink| sink.vertex);
        flat
    }

    fn add(&mut self, netlist: &'a Netlist, id: ModuleId, parent: Option<(usize, usize)>) -> usize {
        let (module, place) = (&netlist[id], self.places.len());
        let may_cross = module.crossing || parent.is_some_and(|(up, _)| self.places[up].may_cross);
        let first_vertex = self.graph.node_count();
        self.places.push(Place { module, parent, may_cross, id, first_vertex });
        for node in &module.nodes {
            let user = self.graph.add_node(());
            for operand in node.op.operands() {
                self.graph.add_edge(self.vertex(place, operand), user, ());
            }
        }
        self.add_sinks(place);
        for (index, instance) in module.instances.iter().enumerate() {
            let child = self.add(netlist, instance.module, Some((place, index)));
            let inner = &netlist[instance.module];
            for (&from, &to) in instance.inputs.iter().zip(&inner.inputs) {
                self.graph.add_edge(self.vertex(place, from), self.vertex(child, to), ());
            }
            for (&from, &to) in inner.outputs.iter().zip(&instance.outputs) {
                self.graph.add_edge(self.vertex(child, from), self.vertex(place, to), ());
            }
        }
        place
    }

    fn add_sinks(&mut self, place: usize) {
        let module = self.places[place].module;
        let mut sink = |id, cell, clock| {
            self.sinks.push(Sink { vertex: self.vertex(place, id), place, cell, clock });
        };
        for (index, register) in module.registers.iter().enumerate() {
            sink(register.next, Cell::Data(index), register.clock);
            for id in [register.enable].into_iter().chain(register.reset.map(|reset| reset.when)) {
                sink(id, Cell::Control(index), register.clock);
            }
        }
        for (index, memory) in module.memories.iter().enumerate() {
            for id in [memory.read, memory.read_address] {
                sink(id, Cell::Memory(index), memory.read_clock);
            }
            if let Some(port) = &memory.write {
                for &id in [port.enable, port.address].iter().chain(&port.data) {
                    sink(id, Cell::Memory(index), port.clock);
                }
            }
        }
    }

    pub fn vertex(&self, place: usize, id: NodeId) -> Vertex {
        Vertex::new(self.places[place].first_vertex + id.index())
    }

    pub fn locate(&self, vertex: Vertex) -> (usize, NodeId) {
        let place = self.places.partition_point(|p| p.first_vertex <= vertex.index()) - 1;
        (place, NodeId((vertex.index() - self.places[place].first_vertex) as u32))
    }

    pub fn node(&self, vertex: Vertex) -> (&'a Module, &'a Node) {
        let (place, id) = self.locate(vertex);
        (self.places[place].module, &self.places[place].module[id])
    }

    pub fn sources(&self, vertex: Vertex) -> impl Iterator<Item = Vertex> + '_ {
        self.graph.neighbors_directed(vertex, petgraph::Incoming)
    }

    pub fn sinks_at(&self, vertex: Vertex) -> impl Iterator<Item = &Sink> {
        let first = self.sinks.partition_point(|sink| sink.vertex < vertex);
        self.sinks[first..].iter().take_while(move |sink| sink.vertex == vertex)
    }

    /// The top's input pin that a vertex is, if it is one.
    pub fn top_pin(&self, vertex: Vertex) -> Option<usize> {
        match self.places[0].module.nodes.get(vertex.index())?.op {
            Op::Input(pin) => Some(pin),
            _ => None,
        }
    }

    /// A name within `place`, as seen from `ancestor`.
    pub fn path(&self, ancestor: usize, mut place: usize, name: &str) -> String {
        let mut steps = vec![name];
        while let Some((up, index)) = self.places[place].parent.filter(|_| place != ancestor) {
            steps.push(&self.places[up].module.instances[index].name);
            place = up;
        }
        steps.reverse();
        steps.join(".")
    }

    /// A vertex's name as seen from `ancestor`, if a signal gives it one.
    pub fn name(&self, ancestor: usize, vertex: Vertex) -> Option<String> {
        let (place, node) = self.locate(vertex);
        let Place { module, id, .. } = self.places[place];
        let names = self.names[id.index()].get_or_init(|| node_names(module));
        Some(self.path(ancestor, place, names.get(&node)?))
    }

    /// A sink's register or memory, within its own place.
    pub fn cell_name(&self, sink: &Sink) -> &'a str {
        let module = self.places[sink.place].module;
        match sink.cell {
            Cell::Data(index) | Cell::Control(index) => &module.registers[index].cell,
            Cell::Memory(index) => &module.memories[index].name,
        }
    }

    /// The innermost place that holds both.
    pub fn common_ancestor(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (a.min(b), self.places[a.max(b)].parent.map_or(0, |(up, _)| up));
        }
        a
    }

    pub fn fault(&self, rule: Rule, place: usize, signal: &str, cause: String) -> Fault {
        let module = self.places[place].module;
        Fault {
            rule,
            block: module.name,
            file: module.file,
            line: None,
            signal: signal.to_owned(),
            cause,
        }
    }
}

fn node_names(module: &Module) -> HashMap<NodeId, String> {
    let mut names: HashMap<_, _> =
        module.registers.iter().map(|r| (r.q, format!("{}.q{}", r.cell, r.leaf))).collect();
    for kind in [SignalKind::Input, SignalKind::Local, SignalKind::Output, SignalKind::Merged] {
        for signal in module.signals.iter().filter(|signal| signal.kind == kind) {
            for (leaf, &id) in leaves(&signal.shape).iter().zip(&signal.leaves) {
                names.entry(id).or_insert_with(|| format!("{}{}", signal.name, leaf.path));
            }
        }
    }
    names
}
