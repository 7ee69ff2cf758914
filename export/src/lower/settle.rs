//! Turns a draft into a module: replaces forward references, finds enables and drops dead nodes.

use super::draft::{Draft, FORWARD, Purpose, Wire};
use super::graph::Graph;
use crate::netlist::{Binary, Module, NodeId, Op, Register};
use crate::{Fault, Rule};

pub(super) fn settle(draft: Draft) -> Result<Module, Vec<Fault>> {
    let Draft { graph, mut module, wires, .. } = draft;
    let mut copy = Copier { draft: graph, wires: &wires, settled: Graph::default(), marks: vec![] };
    let mut cycle = None;
    module.for_each_root(|id| {
        if cycle.is_none() {
            copy.node(*id).map_or_else(|names| cycle = Some(names), |copied| *id = copied);
        }
    });
    if let Some(names) = cycle {
        let mut fault = Fault::cycle(module.name, module.file, &names);
        let first = wires.iter().find(|wire| wire.name == fault.signal);
        if let Some(location) = first.and_then(|wire| wire.source.location) {
            (fault.file, fault.line) = (location.file(), Some(location.line()));
        }
        return Err(vec![fault]);
    }
    let late: Vec<_> = wires.iter().filter_map(|wire| copy.late_clock(wire, &module)).collect();
    if !late.is_empty() {
        return Err(late);
    }
    let mut graph = copy.settled;
    module.registers.iter_mut().for_each(|register| find_enable(&mut graph, register));
    keep_live_nodes(graph, &mut module);
    Ok(module)
}

#[derive(Clone, Copy)]
enum Mark {
    New,
    /// On the present path.
    Open,
    Copied(NodeId),
}

struct Copier<'a> {
    draft: Graph,
    wires: &'a [Wire],
    settled: Graph,
    marks: Vec<Mark>,
}

impl Copier<'_> {
    fn wire(&self, id: NodeId) -> Option<&Wire> {
        match *self.draft.op(id) {
            Op::Input(index) => index.checked_sub(FORWARD).map(|wire| &self.wires[wire]),
            _ => None,
        }
    }

    /// The node of the draft that `id` merely stands for. A slice looks through forward references,
    /// so that it depends only on the bits that it takes.
    fn alias(&mut self, id: NodeId) -> Option<NodeId> {
        match *self.draft.op(id) {
            Op::Slice { of, low } => {
                let whole = self.wire(of)?.state.value;
                Some(self.draft.slice(whole, low, self.draft.width(id))).filter(|&part| part != id)
            }
            _ => Some(self.wire(id)?.state.value),
        }
    }

    /// A sub-block's clock that comes from a merged block's output. The netlist will not show it.
    fn late_clock(&self, wire: &Wire, module: &Module) -> Option<Fault> {
        let first = (wire.purpose == Purpose::ChildClock).then_some(wire);
        let mut drivers = std::iter::successors(first, |wire| self.wire(wire.state.value));
        let output = drivers.find(|wire| wire.purpose == Purpose::ChildOutput)?;
        let (signal, cause) = (wire.name.clone(), Fault::clocked_through(&output.name));
        let (file, line) =
            wire.source.location.map_or((module.file, None), |it| (it.file(), Some(it.line())));
        Some(Fault { rule: Rule::Clock, block: module.name, file, line, signal, cause })
    }

    fn mark(&mut self, id: NodeId) -> &mut Mark {
        self.marks.resize(self.draft.nodes.len(), Mark::New);
        &mut self.marks[id.index()]
    }

    /// Copies a node with all that it needs, or gives the signals on a loop. Chains of logic are
    /// too long for recursion.
    fn node(&mut self, root: NodeId) -> Result<NodeId, Vec<String>> {
        let mut path = vec![root];
        while let Some(&id) = path.last() {
            if let Mark::Copied(copy) = *self.mark(id) {
                path.pop();
                if path.is_empty() {
                    return Ok(copy);
                }
                continue;
            }
            *self.mark(id) = Mark::Open;
            let alias = self.alias(id);
            let needs: Vec<_> =
                alias.map_or_else(|| self.draft.op(id).operands().collect(), |alias| vec![alias]);
            let mut copies = vec![];
            for &need in &needs {
                match *self.mark(need) {
                    Mark::Copied(copy) => copies.push(copy),
                    Mark::Open => return Err(self.names_on_loop(&path, need)),
                    Mark::New => {
                        path.push(need);
                        break;
                    }
                }
            }
            if copies.len() == needs.len() {
                let copy = if alias.is_some() { copies[0] } else { self.rebuild(id, copies) };
                *self.mark(id) = Mark::Copied(copy);
            }
        }
        unreachable!("the root is copied last")
    }

    fn rebuild(&mut self, id: NodeId, operands: Vec<NodeId>) -> NodeId {
        let mut op = self.draft.op(id).clone();
        op.operands_mut().into_iter().zip(operands).for_each(|(old, new)| *old = new);
        self.settled.build(op, self.draft.width(id))
    }

    fn names_on_loop(&self, path: &[NodeId], start: NodeId) -> Vec<String> {
        let on_loop = path.iter().skip_while(|&&id| id != start).filter_map(|&id| {
            let whole = if let Op::Slice { of, .. } = *self.draft.op(id) { of } else { id };
            Some(self.wire(whole)?.name.clone())
        });
        let mut names: Vec<_> = on_loop.collect();
        names.dedup();
        names.reverse();
        names
    }
}

/// Moves the outer choices between holding and loading from `next` into `enable`.
fn find_enable(graph: &mut Graph, register: &mut Register) {
    while let Op::Mux { select, then, otherwise } = *graph.op(register.next) {
        let (when, value) = match register.q {
            q if q == otherwise => (select, then),
            q if q == then => (graph.not(select), otherwise),
            _ => return,
        };
        register.enable = graph.binary(Binary::And, register.enable, when);
        register.next = value;
    }
}

fn keep_live_nodes(graph: Graph, module: &mut Module) {
    let mut live = vec![false; graph.nodes.len()];
    module.for_each_root(|id| live[id.index()] = true);
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        if live[index] {
            node.op.operands().for_each(|id| live[id.index()] = true);
        }
    }
    let mut places = Vec::with_capacity(live.len());
    for (mut node, live) in graph.nodes.into_iter().zip(live) {
        places.push(NodeId(module.nodes.len() as u32));
        if live {
            node.op.operands_mut().into_iter().for_each(|id| *id = places[id.index()]);
            module.nodes.push(node);
        }
    }
    module.for_each_root(|id| *id = places[id.index()]);
}
