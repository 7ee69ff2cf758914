//! The boxes of a diagram.

use std::collections::{BTreeMap, BTreeSet};

use tesla_hdl::reflect::{Direction, Shape};

use crate::netlist::{Leaf, Module, ModuleId, Netlist, NodeId, SignalKind, leaves};

/// A merged cell with fewer bits of output is part of the wiring, unless it is a memory or many
/// parts read it.
const LEAST_BITS: usize = 24;
const MANY_READERS: usize = 3;

/// One field of the block: a sub-block, a cell, or a list of them.
#[derive(Default)]
pub struct Part {
    pub name: String,
    /// Its type, and what it holds several of.
    pub notes: Vec<String>,
    pub count: usize,
    /// For a sub-block, its place among those of the block.
    pub declared: Option<usize>,
    /// The clock domains of its state.
    pub domains: BTreeSet<&'static str>,
    pub inputs: Vec<Pin>,
    pub outputs: Vec<Pin>,
    /// The block's own inputs that reach it.
    pub from_outside: Vec<String>,
    /// The block's own outputs that it feeds.
    pub to_outside: Vec<String>,
}

/// One leaf of a port.
pub struct Pin {
    /// The port's name, or its bundle's, without indices.
    pub port: String,
    pub node: NodeId,
    /// It only says whether the rest of the port counts.
    pub is_valid: bool,
}

/// The first step of a path, without its indices.
fn field(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

/// The pins of a signal that a diagram shows, given the nodes of its leaves.
fn pins(name: &str, shape: &Shape, nodes: &[NodeId]) -> Vec<Pin> {
    let hidden = matches!(shape, Shape::Clock(_)) || name.ends_with("ready") && name.contains('.');
    let pin = |(&node, leaf): (_, Leaf<'_>)| Pin {
        port: field(name).to_owned(),
        node,
        is_valid: leaf.path == ".valid",
    };
    nodes.iter().zip(leaves(shape)).filter(|_| !hidden).map(pin).collect()
}

/// The input and output pins of a module, given the node of each leaf of its inputs and outputs.
pub fn ports(module: &Module, inputs: &[NodeId], outputs: &[NodeId]) -> [Vec<Pin>; 2] {
    [(SignalKind::Input, inputs), (SignalKind::Output, outputs)].map(|(kind, mut nodes)| {
        let own_pins = module.ports().filter(|port| port.kind == kind).flat_map(|port| {
            let (own, rest) = nodes.split_at(leaves(&port.shape).len());
            nodes = rest;
            pins(&port.name, &port.shape, own)
        });
        own_pins.collect()
    })
}

pub fn find(netlist: &Netlist) -> Vec<Part> {
    let top = netlist.top();
    let domains = domains(netlist);
    let mut fields = Fields::default();
    for signal in top.signals.iter().filter(|signal| signal.kind == SignalKind::Merged) {
        let (part, port) = fields.of(&signal.name);
        // Deeper names are those of the cell's own cells, or of its bundles of ports.
        let is_own = port.split_once('.').is_none_or(|(_, it)| ["valid", "data"].contains(&it));
        let pins = pins(port, &signal.shape, if is_own { &signal.leaves } else { &[] });
        match signal.direction {
            Direction::In => part.inputs.extend(pins),
            Direction::Out => part.outputs.extend(pins),
            Direction::Local => {}
        }
    }
    for (place, instance) in top.instances.iter().enumerate() {
        let (part, rest) = fields.of(&instance.name);
        part.domains.extend(&domains[instance.module.index()]);
        if rest.is_empty() {
            let module = &netlist[instance.module];
            let [inputs, outputs] = ports(module, &instance.inputs, &instance.outputs);
            part.declared = Some(place);
            part.inputs.extend(inputs);
            part.outputs.extend(outputs);
            part.notes =
                [vec![module.name.to_owned()], repeated(netlist, instance.module)].concat();
        }
    }
    for register in &top.registers {
        fields.of(&register.cell).0.domains.insert(register.clock.domain);
    }
    for memory in &top.memories {
        let (part, rest) = fields.of(&memory.name);
        part.domains.insert(memory.read_clock.domain);
        part.domains.extend(memory.write.iter().map(|port| port.clock.domain));
        if rest.is_empty() {
            part.notes = vec![if memory.write.is_some() { "RAM" } else { "ROM" }.into()];
        }
    }
    let is_shown = |part: &Part| {
        let bits: usize = part.outputs.iter().map(|pin| top[pin.node].width).sum();
        let is_read_by = |other: &&Part| {
            let mut numbers = part.outputs.iter().filter(|pin| top[pin.node].width > 1);
            numbers.any(|pin| other.inputs.iter().any(|input| input.node == pin.node))
        };
        !part.notes.is_empty()
            || bits / part.count >= LEAST_BITS
            || fields.parts.iter().filter(is_read_by).count() >= MANY_READERS
    };
    let shown: Vec<bool> = fields.parts.iter().map(is_shown).collect();
    let parts =
        fields.parts.into_iter().zip(shown).filter_map(|(part, shown)| shown.then_some(part));
    let mut parts: Vec<Part> = parts.collect();
    if parts.is_empty() {
        // A block of small cells alone is one box.
        let domains = domains[netlist.top_id().index()].clone();
        parts.push(Part { name: top.name.into(), count: 1, domains, ..Part::default() });
    }
    parts
}

#[derive(Default)]
struct Fields {
    parts: Vec<Part>,
    items: BTreeSet<String>,
}

impl Fields {
    /// The part that a path lies in, and the rest of the path.
    fn of<'a>(&mut self, path: &'a str) -> (&mut Part, &'a str) {
        let (item, rest) = path.split_once('.').unwrap_or((path, ""));
        let name = field(item);
        let index = self.parts.iter().position(|part| part.name == name).unwrap_or_else(|| {
            self.parts.push(Part { name: name.into(), ..Part::default() });
            self.parts.len() - 1
        });
        self.parts[index].count += usize::from(self.items.insert(item.into()));
        (&mut self.parts[index], rest)
    }
}

/// For each module, the domains of all the state in and below it.
fn domains(netlist: &Netlist) -> Vec<BTreeSet<&'static str>> {
    let mut all: Vec<BTreeSet<_>> = vec![];
    for module in netlist.modules() {
        let registers = module.registers.iter().map(|register| register.clock.domain);
        let memories = module.memories.iter().map(|memory| memory.read_clock.domain);
        let below = module.instances.iter().flat_map(|it| all[it.module.index()].iter().copied());
        let domains = registers.chain(memories).chain(below).collect();
        all.push(domains);
    }
    all
}

/// The largest sub-block that a module has a list of, as `8 × Sp`.
fn repeated(netlist: &Netlist, module: ModuleId) -> Vec<String> {
    fn size(netlist: &Netlist, module: ModuleId) -> usize {
        let below = netlist[module].instances.iter().map(|it| size(netlist, it.module));
        netlist[module].nodes.len() + below.sum::<usize>()
    }
    let mut lists = BTreeMap::new();
    for instance in netlist[module].instances.iter().filter(|it| it.name.ends_with(']')) {
        *lists.entry((field(&instance.name), instance.module)).or_insert(0) += 1;
    }
    // One that is a small share of the whole says nothing about it.
    let whole = size(netlist, module);
    let lists =
        lists.into_iter().map(|((_, item), count)| (count * size(netlist, item), count, item));
    let largest = lists.max().filter(|&(size, count, _)| count > 1 && 2 * size >= whole);
    largest
        .map(|(_, count, item)| format!("{count} × {}", netlist[item].name))
        .into_iter()
        .collect()
}
