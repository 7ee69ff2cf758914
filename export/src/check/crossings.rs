//! Clock domains meet only in synchronisers and dual-clock RAMs, inside crossing blocks.

use std::collections::BTreeSet;

use tesla_hdl::reflect::Shape;

use super::flat::{Cell, Flat, Sink, Vertex};
use super::{Crossing, Origin, clocks};
use crate::netlist::{Op, Register};
use crate::{Fault, Rule};

/// A set of domains, one bit each.
type Set = u64;

pub(super) struct Domains {
    names: Vec<&'static str>,
    /// For each vertex, the domains whose state it depends on.
    sets: Vec<Set>,
    pub crossings: Vec<Crossing>,
}

impl Domains {
    pub fn find(flat: &Flat, order: &[Vertex], faults: &mut Vec<Fault>) -> Self {
        let names: BTreeSet<_> = flat.sinks.iter().map(|sink| sink.clock.domain).collect();
        let sets = vec![0; flat.graph.node_count()];
        let mut domains = Self { names: names.into_iter().collect(), sets, crossings: vec![] };

        // A synchroniser may take its value from anywhere. All other state is ordinary.
        let mut ordinary = vec![];
        for sink in &flat.sinks {
            match synchroniser(flat, sink) {
                Ok(origins) => domains.add_crossings(flat, sink, origins, false),
                Err(why_not) => ordinary.push((sink, why_not)),
            }
        }
        domains.place_pins(flat, order, &ordinary, faults);
        domains.propagate(flat, order);
        for (sink, why_not) in ordinary {
            let foreign = domains.sets[sink.vertex.index()] & !domains.set(sink.clock.domain);
            if foreign != 0 {
                let source = domains.culprit(flat, sink.vertex, foreign, sink.place);
                let cause =
                    format!("is in the {} domain, but {source}; {why_not}", sink.clock.domain);
                faults.push(flat.fault(Rule::Crossing, sink.place, flat.cell_name(sink), cause));
            }
        }
        domains.check_rams(flat, faults);
        domains.check_outputs(flat, faults);
        domains.crossings.sort_by(|a, b| (&a.name, a.from).cmp(&(&b.name, b.from)));
        domains.crossings.dedup();
        domains
    }

    fn set(&self, domain: &str) -> Set {
        let index = self.names.iter().position(|name| *name == domain);
        index.map_or(0, |index| 1 << index.min(Set::BITS as usize - 1))
    }

    fn list(&self, set: Set) -> Vec<&'static str> {
        self.names.iter().copied().filter(|name| self.set(name) & set != 0).collect()
    }

    /// The domain of a vertex in a sound design, if it has one.
    pub fn only(&self, vertex: Vertex) -> Option<&'static str> {
        self.list(self.sets[vertex.index()]).first().copied()
    }

    fn add_crossings(&mut self, flat: &Flat, sink: &Sink, origins: Vec<Origin>, is_ram: bool) {
        let (name, to) = (flat.path(0, sink.place, flat.cell_name(sink)), sink.clock.domain);
        let foreign = origins.into_iter().filter(|&from| from != Origin::Domain(to));
        self.crossings.extend(foreign.map(|from| Crossing {
            name: name.clone(),
            from,
            to,
            is_ram,
        }));
    }

    /// A data pin has no declared domain: it belongs to that of the ordinary state that it reaches.
    fn place_pins(
        &mut self,
        flat: &Flat,
        order: &[Vertex],
        ordinary: &[(&Sink, &str)],
        faults: &mut Vec<Fault>,
    ) {
        let mut reached = vec![0; self.sets.len()];
        for (sink, _) in ordinary {
            reached[sink.vertex.index()] |= self.set(sink.clock.domain);
        }
        for &vertex in order.iter().rev() {
            flat.sources(vertex)
                .for_each(|source| reached[source.index()] |= reached[vertex.index()]);
        }
        let top = flat.places[0].module;
        for (pin, id) in top.inputs.iter().enumerate() {
            let (signal, reached) = (clocks::input(top, pin).0, reached[id.index()]);
            if let Shape::Clock(domain) = *signal.shape {
                self.sets[id.index()] = self.set(domain);
            } else if reached.count_ones() > 1 {
                let list = self.list(reached).join(" and ");
                let cause = format!("is a pin that reaches the {list} domains unsynchronised");
                faults.push(flat.fault(Rule::Crossing, 0, &signal.name, cause));
            } else {
                self.sets[id.index()] = reached;
            }
        }
    }

    fn propagate(&mut self, flat: &Flat, order: &[Vertex]) {
        for (index, place) in flat.places.iter().enumerate() {
            let registers = place.module.registers.iter().map(|r| (r.q, r.clock));
            let memories = place.module.memories.iter();
            let read_data = memories.flat_map(|m| m.read_data.iter().map(|&id| (id, m.read_clock)));
            for (id, clock) in registers.chain(read_data) {
                self.sets[flat.vertex(index, id).index()] = self.set(clock.domain);
            }
        }
        for &vertex in order {
            flat.sources(vertex)
                .for_each(|from| self.sets[vertex.index()] |= self.sets[from.index()]);
        }
    }

    /// Names some state of the `foreign` domains that a vertex depends on.
    fn culprit(&self, flat: &Flat, mut vertex: Vertex, foreign: Set, seen_from: usize) -> String {
        while let Some(source) = flat.sources(vertex).find(|v| self.sets[v.index()] & foreign != 0)
        {
            vertex = source;
        }
        let ancestor = flat.common_ancestor(seen_from, flat.locate(vertex).0);
        let name = flat.name(ancestor, vertex).unwrap_or_default();
        let (block, domain) = (flat.places[ancestor].module.name, self.only(vertex).unwrap_or(""));
        format!("depends on `{name}` of `{block}`, in the {domain} domain")
    }

    fn check_rams(&mut self, flat: &Flat, faults: &mut Vec<Fault>) {
        for sink in &flat.sinks {
            let Cell::Memory(index) = sink.cell else { continue };
            let place = &flat.places[sink.place];
            let memory = &place.module.memories[index];
            let Some(from) = memory.write.as_ref().map(|port| port.clock.domain) else { continue };
            if from != sink.clock.domain {
                self.add_crossings(flat, sink, vec![Origin::Domain(from)], true);
                if !place.may_cross {
                    let cause = format!("is a RAM with two clocks; {OUTSIDE}");
                    faults.push(flat.fault(Rule::Crossing, sink.place, &memory.name, cause));
                }
            }
        }
    }

    fn check_outputs(&self, flat: &Flat, faults: &mut Vec<Fault>) {
        for port in flat.places[0].module.ports() {
            let mut sets = port.leaves.iter().map(|id| self.sets[id.index()]);
            if let Some(mixed) = sets.find(|set| set.count_ones() > 1) {
                let cause = format!("mixes the {} domains", self.list(mixed).join(" and "));
                faults.push(flat.fault(Rule::Crossing, 0, &port.name, cause));
            }
        }
    }
}

const OUTSIDE: &str = "domains may meet only inside a `Role::Crossing` block";

/// Whether a node passes each bit on by itself, and so cannot glitch.
fn is_wiring(op: &Op) -> bool {
    matches!(op, Op::Input(_) | Op::Output { .. } | Op::Slice { .. } | Op::Concat(_) | Op::Not(_))
}

/// The register whose data a sink is, if it loads at every edge.
fn plain_flop<'a>(flat: &Flat<'a>, sink: &Sink) -> Option<&'a Register> {
    let Cell::Data(index) = sink.cell else { return None };
    let module = flat.places[sink.place].module;
    Some(&module.registers[index]).filter(|r| matches!(module[r.enable].op, Op::Const(_)))
}

/// What a sink samples, if it is the first flop of a synchroniser; or else why it is not.
fn synchroniser(flat: &Flat, sink: &Sink) -> Result<Vec<Origin>, &'static str> {
    if !flat.places[sink.place].may_cross {
        return Err(OUTSIDE);
    }
    let first = plain_flop(flat, sink)
        .ok_or("only the data of a register without an enable may come from another domain")?;

    let (mut origins, mut pending) = (vec![], vec![sink.vertex]);
    while let Some(vertex) = pending.pop() {
        let (module, node) = flat.node(vertex);
        match node.op {
            Op::Const(_) => {}
            Op::Register(i) => origins.push(Origin::Domain(module.registers[i].clock.domain)),
            ref op if is_wiring(op) => {
                origins.extend(flat.top_pin(vertex).map(Origin::Pin));
                pending.extend(flat.sources(vertex));
            }
            _ => return Err("logic can glitch, so a synchroniser must sample a register directly"),
        }
    }

    const UNSETTLED: &str = "a synchroniser's first register must feed a second, and nothing else";
    let (mut seconds, mut pending) = (0, vec![flat.vertex(sink.place, first.q)]);
    while let Some(vertex) = pending.pop() {
        for next in flat.sinks_at(vertex) {
            let second = plain_flop(flat, next).filter(|r| r.clock.domain == first.clock.domain);
            seconds += second.map(|_| 1).ok_or(UNSETTLED)?;
        }
        if flat.places[0].module.outputs.iter().any(|&id| flat.vertex(0, id) == vertex) {
            return Err(UNSETTLED);
        }
        for user in flat.graph.neighbors(vertex) {
            pending.push(Some(user).filter(|&v| is_wiring(&flat.node(v).1.op)).ok_or(UNSETTLED)?);
        }
    }
    if seconds == 0 { Err(UNSETTLED) } else { Ok(origins) }
}
