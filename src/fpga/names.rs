//! From the names in a flattened netlist back to the paths of the Rust source.

use std::collections::HashMap;

use tesla_export::netlist::{ModuleId, Netlist, Op, SignalKind, leaves};
use tesla_export::verilog::Verilog;

use super::harness;

/// Of a wire's many names, the one with the least rank says the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// The register or memory that drives it.
    State,
    /// The signal that is computed on it.
    Logic,
    /// A port that it passes, or a signal that it is part of.
    Passing,
}

pub struct Names {
    /// The name of the top's instance.
    root: &'static str,
    /// One for each module; the top's is last.
    scopes: Vec<Scope>,
    /// The top's output pins.
    outputs: HashMap<String, String>,
}

/// A module's names in Verilog, and what each is in Rust.
struct Scope {
    instances: HashMap<String, (String, ModuleId)>,
    nets: HashMap<String, (Rank, String)>,
    memories: Vec<String>,
}

impl Names {
    pub fn new(netlist: &Netlist, verilog: &Verilog, root: &'static str) -> Self {
        let ports = netlist.top().ports().filter(|port| port.kind == SignalKind::Output);
        let paths = ports.flat_map(|port| {
            leaves(&port.shape).into_iter().map(|leaf| format!("{}{}", port.name, leaf.path))
        });
        Self {
            root,
            scopes: netlist.module_ids().map(|id| Scope::new(netlist, verilog, id)).collect(),
            outputs: verilog.output_pins(netlist.top_id()).iter().cloned().zip(paths).collect(),
        }
    }

    /// The signal that a net such as `block.u_lanes3.held_q_tag` carries: `lanes[3].held.q.tag`.
    pub fn signal(&self, net: &str) -> Option<(Rank, String)> {
        if let Some(pin) = net.strip_prefix(harness::CAUGHT) {
            return Some((Rank::State, self.outputs.get(pin)?.clone()));
        }
        let (path, scope, rest) = self.descend(net)?;
        scope.nets.get(rest).map(|(rank, name)| (*rank, path + name))
    }

    /// The memory that a cell such as `block.u_banks0.entries.0.3` is a part of.
    pub fn memory(&self, cell: &str) -> Option<String> {
        let (path, scope, rest) = self.descend(cell)?;
        let letters = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "");
        let array = letters(rest.split('.').next()?);
        scope.memories.iter().find(|name| letters(name) == array).map(|name| path + name)
    }

    /// Follows the instances that start a name. Gives their path, the last one's scope and the rest.
    fn descend<'a>(&self, name: &'a str) -> Option<(String, &Scope, &'a str)> {
        let mut rest = name.strip_prefix(self.root)?.strip_prefix('.')?;
        let (mut path, mut scope) = (String::new(), self.scopes.last()?);
        while let Some((first, inner)) = rest.split_once('.')
            && let Some((field, module)) = scope.instances.get(first)
        {
            path += &format!("{field}.");
            (scope, rest) = (&self.scopes[module.index()], inner);
        }
        Some((path, scope, rest))
    }
}

impl Scope {
    fn new(netlist: &Netlist, verilog: &Verilog, id: ModuleId) -> Self {
        let (module, mut nets) = (&netlist[id], HashMap::new());
        for register in &module.registers {
            let path = format!("{}.q{}", register.cell, register.leaf);
            nets.extend(verilog.net(id, register.q).map(|net| (net.into(), (Rank::State, path))));
        }
        let mut signals: Vec<_> = module.signals.iter().collect();
        signals.sort_by_key(|signal| signal.kind == SignalKind::Merged);
        for signal in signals {
            for (leaf, &node) in leaves(&signal.shape).iter().zip(&signal.leaves) {
                let Some(net) = verilog.net(id, node) else { continue };
                let rank = match module[node].op {
                    Op::ReadData { .. } => Rank::State,
                    Op::Input(_) | Op::Output { .. } | Op::Slice { .. } | Op::Concat(_) => {
                        Rank::Passing
                    }
                    _ => Rank::Logic,
                };
                nets.entry(net.into()).or_insert((rank, format!("{}{}", signal.name, leaf.path)));
            }
        }
        let fields = module.instances.iter().map(|it| (it.name.clone(), it.module));
        Self {
            instances: verilog.instance_names(id).iter().cloned().zip(fields).collect(),
            nets,
            memories: module.memories.iter().map(|memory| memory.name.clone()).collect(),
        }
    }
}
