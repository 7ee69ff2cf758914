//! The arrows of a diagram: from each input, back through the wiring to the outputs that feed it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::parts::{Part, Pin, ports};
use crate::netlist::{Binary, Module, NodeId, Op};

/// All that flows between two parts.
pub struct Link {
    pub ends: [usize; 2],
    /// What flows from each end to the other.
    pub flows: [Flow; 2],
}

#[derive(Default)]
pub struct Flow {
    /// The ports that it leaves by.
    pub ports: Vec<String>,
    /// The number of wires that leave.
    pub bits: usize,
}

/// Where a value comes from: a part or else the outside, and a pin of it.
type Source = (Option<usize>, usize);

/// The links. Also notes in each part which of the block's own ports reach it.
pub fn find(top: &Module, parts: &mut [Part]) -> Vec<Link> {
    let [inputs, outputs] = ports(top, &top.inputs, &top.outputs);
    let wiring = Wiring::new(top, parts, &inputs);
    let mut flows: BTreeMap<(Option<usize>, usize), BTreeSet<usize>> = BTreeMap::new();
    for (sink, part) in parts.iter().enumerate() {
        for (source, pin) in by_port(&part.inputs).flat_map(|port| wiring.sources(port, sink)) {
            flows.entry((source, sink)).or_default().insert(pin);
        }
    }
    let mut leaving = vec![];
    for port in by_port(&outputs) {
        let sources = wiring.sources(port, parts.len()).into_iter().filter_map(|source| source.0);
        leaving.extend(sources.map(|part| (part, &port[0].port)));
    }
    for (part, port) in leaving {
        add_new(&mut parts[part].to_outside, port);
    }
    if let [part] = parts
        && part.outputs.is_empty()
    {
        flows.insert((None, 0), (0..inputs.len()).collect());
        outputs.iter().for_each(|pin| add_new(&mut part.to_outside, &pin.port));
    }

    let mut links = BTreeMap::new();
    for ((source, sink), pins) in flows {
        let Some(source) = source else {
            pins.iter().for_each(|&pin| add_new(&mut parts[sink].from_outside, &inputs[pin].port));
            continue;
        };
        let ends = [source.min(sink), source.max(sink)];
        let link = links.entry(ends).or_insert_with(|| Link { ends, flows: Default::default() });
        let flow = &mut link.flows[usize::from(source > sink)];
        let pins = pins.iter().map(|&pin| &parts[source].outputs[pin]);
        let field = if pins.clone().all(|pin| pin.is_valid) { ".valid" } else { "" };
        for pin in pins {
            add_new(&mut flow.ports, &format!("{}{field}", pin.port));
            flow.bits += top[pin.node].width;
        }
    }
    // A link from a part to itself is not drawn.
    links.into_values().filter(|link| link.ends[0] != link.ends[1]).collect()
}

fn add_new(names: &mut Vec<String>, name: &String) {
    if !names.contains(name) {
        names.push(name.clone());
    }
}

fn by_port(pins: &[Pin]) -> impl Iterator<Item = &[Pin]> {
    pins.chunk_by(|a, b| a.port == b.port)
}

struct Wiring<'a> {
    top: &'a Module,
    /// For each node, all that have it as an output, and whether they merely hand it on.
    producers: HashMap<NodeId, Vec<(Source, bool)>>,
}

impl<'a> Wiring<'a> {
    fn new(top: &'a Module, parts: &[Part], inputs: &[Pin]) -> Self {
        let mut producers: HashMap<_, Vec<_>> = HashMap::new();
        for (index, pin) in inputs.iter().enumerate() {
            producers.entry(pin.node).or_default().push(((None, index), false));
        }
        for (owner, part) in parts.iter().enumerate() {
            let taken: HashSet<_> = part.inputs.iter().map(|pin| pin.node).collect();
            for (index, pin) in part.outputs.iter().enumerate() {
                let is_state = matches!(top[pin.node].op, Op::Output { .. } | Op::Register(_));
                let is_own = is_state && !part.domains.is_empty();
                let handed_on = taken.contains(&pin.node) && !is_own;
                producers.entry(pin.node).or_default().push(((Some(owner), index), handed_on));
            }
        }
        Self { top, producers }
    }

    /// What feeds a port of the part `sink`. What only steers it counts if nothing else does.
    fn sources(&self, port: &[Pin], sink: usize) -> BTreeSet<Source> {
        let nodes = || port.iter().map(|pin| pin.node);
        let data = self.trace(nodes().filter(|node| self.top[*node].width > 1), sink, false);
        let wired = nodes().filter_map(|node| self.producer(node, sink));
        let found: BTreeSet<_> = data.into_iter().chain(wired).collect();
        if found.is_empty() { self.trace(nodes(), sink, true) } else { found }
    }

    /// Merged cells that hand a value on share its node. The last of them before the sink is taken
    /// as its source, as a block's fields are declared along the flow.
    fn producer(&self, node: NodeId, sink: usize) -> Option<Source> {
        if let Op::Const(_) = self.top[node].op {
            return None;
        }
        let all = self.producers.get(&node)?;
        let relay = all.iter().rfind(|((part, _), handed_on)| *handed_on && *part < Some(sink));
        relay.or(all.iter().find(|(_, handed_on)| !handed_on)).map(|(source, _)| *source)
    }

    fn trace(
        &self,
        nodes: impl Iterator<Item = NodeId>,
        sink: usize,
        steering: bool,
    ) -> BTreeSet<Source> {
        let (mut pending, mut seen) = (Vec::from_iter(nodes), HashSet::new());
        let mut found = BTreeSet::new();
        while let Some(node) = pending.pop() {
            if !seen.insert(node) {
                continue;
            }
            if let Some(source) = self.producer(node, sink) {
                found.insert(source);
                continue;
            }
            match self.top[node].op {
                Op::Register(register) => pending.push(self.top.registers[register].next),
                Op::Mux { then, otherwise, .. } if !steering => pending.extend([then, otherwise]),
                Op::Reduce(..) | Op::Binary(Binary::Eq | Binary::Lt | Binary::LtSigned, ..)
                    if !steering => {}
                ref op => pending.extend(op.operands()),
            }
        }
        found
    }
}
