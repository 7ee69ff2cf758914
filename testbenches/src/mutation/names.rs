//! Names for the nodes of a module, most of which have none of their own.

use std::collections::VecDeque;

use tesla_export::netlist::{Module, Netlist, NodeId, SignalKind, leaves};

/// The named signal nearest downstream of a node.
#[derive(Clone)]
pub(super) struct Name {
    pub signal: String,
    /// The node is that signal, and not just on the way to it.
    pub is_own: bool,
}

/// The name of each node of a module. Every node that anything uses has one.
pub(super) fn names(netlist: &Netlist, module: &Module) -> Vec<Option<Name>> {
    let mut named: Vec<(NodeId, String)> = vec![];
    named.extend(module.registers.iter().map(|r| (r.q, format!("{}.q{}", r.cell, r.leaf))));
    let (own, merged): (Vec<_>, Vec<_>) =
        module.signals.iter().partition(|signal| signal.kind != SignalKind::Merged);
    for signal in own.into_iter().chain(merged) {
        let paths = leaves(&signal.shape).into_iter().map(|leaf| signal.name.clone() + &leaf.path);
        named.extend(signal.leaves.iter().copied().zip(paths));
    }
    for instance in &module.instances {
        let inputs = netlist[instance.module].ports().filter(|port| port.kind == SignalKind::Input);
        let pins = inputs.flat_map(|port| {
            let path = |path: String| format!("{}.{}{path}", instance.name, port.name);
            leaves(&port.shape).into_iter().map(|leaf| path(leaf.path)).collect::<Vec<_>>()
        });
        named.extend(instance.inputs.iter().copied().zip(pins));
    }
    for register in &module.registers {
        named.push((register.next, format!("{}.d{}", register.cell, register.leaf)));
        named.push((register.enable, format!("{}.enable", register.cell)));
    }

    let mut names = vec![None; module.nodes.len()];
    let mut pending: VecDeque<_> =
        named.into_iter().map(|(node, signal)| (node, Name { signal, is_own: true })).collect();
    while let Some((node, name)) = pending.pop_front() {
        if names[node.index()].is_none() {
            let before = |operand| (operand, Name { is_own: false, ..name.clone() });
            pending.extend(module[node].op.operands().map(before));
            names[node.index()] = Some(name);
        }
    }
    names
}
