//! From the names in a flattened netlist back to the paths of the Rust source.

use std::collections::HashMap;

use tesla_export::netlist::{Instance, Module, ModuleId, Netlist, NodeId, Op, SignalKind, leaves};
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

pub struct Names<'a> {
    netlist: &'a Netlist,
    /// The name of the top's instance.
    root: &'static str,
    /// One for each module.
    scopes: Vec<Scope>,
    /// The top's output pins.
    outputs: HashMap<String, String>,
}

/// A module's names in Verilog, and what each is in Rust.
struct Scope {
    /// In the order of the module's.
    instances: Vec<String>,
    nets: HashMap<String, NodeId>,
    signals: HashMap<NodeId, (Rank, String)>,
}

impl<'a> Names<'a> {
    pub fn new(netlist: &'a Netlist, verilog: &Verilog, root: &'static str) -> Self {
        let ports = netlist.top().ports().filter(|port| port.kind == SignalKind::Output);
        let paths = ports.flat_map(|port| {
            leaves(&port.shape).into_iter().map(|leaf| format!("{}{}", port.name, leaf.path))
        });
        Self {
            netlist,
            root,
            scopes: netlist.module_ids().map(|id| Scope::new(netlist, verilog, id)).collect(),
            outputs: verilog.output_pins(netlist.top_id()).iter().cloned().zip(paths).collect(),
        }
    }

    /// The signal that a net such as `block.u_lanes3.held_q_tag` carries: `lanes[3].held.q.tag`.
    ///
    /// Newer Yosys keeps only the outermost of a wire's names, so the wire is followed to its driver.
    pub fn signal(&self, net: &str) -> Option<(Rank, String)> {
        if let Some(pin) = net.strip_prefix(harness::CAUGHT) {
            return Some((Rank::State, self.outputs.get(pin)?.clone()));
        }
        let (mut path, rest) = self.descend(net)?;
        let (mut node, mut passed) = (*self.innermost(&path).1.nets.get(rest)?, vec![]);
        loop {
            let (module, scope) = self.innermost(&path);
            let signal = scope.signals.get(&node);
            passed.extend(signal.map(|(rank, name)| (*rank, spell(&path, name))));
            match module[node].op {
                Op::Output { instance, pin } => {
                    let child = &module.instances[instance];
                    path.push(child);
                    node = self.netlist[child.module].outputs[pin];
                }
                Op::Input(pin) => match path.pop() {
                    Some(instance) => node = instance.inputs[pin],
                    None => break,
                },
                _ => break,
            }
        }
        passed.into_iter().min_by_key(|(rank, name)| (*rank, name.len()))
    }

    /// The memory that a cell such as `block.u_banks0.u_rows.entries.0.3` is a part of.
    pub fn memory(&self, cell: &str) -> Option<String> {
        let (path, rest) = self.descend(cell)?;
        let letters = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "");
        let instance = letters(rest.split('.').next()?.strip_prefix("u_")?);
        let (module, _) = self.innermost(&path);
        let memory = module.memories.iter().find(|memory| letters(&memory.name) == instance);
        memory.map(|memory| spell(&path, &memory.name))
    }

    /// The instances that start a name, and the rest of it.
    fn descend<'n>(&self, name: &'n str) -> Option<(Vec<&'a Instance>, &'n str)> {
        let (mut path, mut rest) = (vec![], name.strip_prefix(self.root)?.strip_prefix('.')?);
        while let Some((first, inner)) = rest.split_once('.')
            && let (module, scope) = self.innermost(&path)
            && let Some(index) = scope.instances.iter().position(|it| it == first)
        {
            path.push(&module.instances[index]);
            rest = inner;
        }
        Some((path, rest))
    }

    fn innermost(&self, path: &[&Instance]) -> (&'a Module, &Scope) {
        let id = path.last().map_or(self.netlist.top_id(), |it| it.module);
        (&self.netlist[id], &self.scopes[id.index()])
    }
}

fn spell(path: &[&Instance], name: &str) -> String {
    path.iter().flat_map(|instance| [&instance.name, "."]).chain([name]).collect()
}

impl Scope {
    fn new(netlist: &Netlist, verilog: &Verilog, id: ModuleId) -> Self {
        let module = &netlist[id];
        let net = |node| Some((verilog.net(id, node)?.into(), node));
        Self {
            instances: verilog.instance_names(id).to_vec(),
            nets: module.node_ids().filter_map(net).collect(),
            signals: signals(module),
        }
    }
}

/// The name in Rust of each node that has one.
fn signals(module: &Module) -> HashMap<NodeId, (Rank, String)> {
    let registers = module.registers.iter();
    let mut names: HashMap<_, _> =
        registers.map(|it| (it.q, (Rank::State, format!("{}.q{}", it.cell, it.leaf)))).collect();
    let mut signals: Vec<_> = module.signals.iter().collect();
    signals.sort_by_key(|signal| signal.kind == SignalKind::Merged);
    for signal in signals {
        for (leaf, &node) in leaves(&signal.shape).iter().zip(&signal.leaves) {
            let rank = match module[node].op {
                Op::ReadData { .. } => Rank::State,
                Op::Input(_) | Op::Output { .. } | Op::Slice { .. } | Op::Concat(_) => {
                    Rank::Passing
                }
                _ => Rank::Logic,
            };
            names.entry(node).or_insert((rank, format!("{}{}", signal.name, leaf.path)));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use tesla_export::verilog::Options;
    use tesla_hw::catalog::BLOCKS;
    use tesla_isa::Config;

    use super::*;

    #[test]
    fn a_pin_goes_by_the_name_of_its_driver() {
        let netlist = Netlist::lower(&*BLOCKS[0].build(&Config::fpga())).unwrap();
        let names = Names::new(&netlist, &Verilog::new(&netlist, &Options::default()), "block");
        let name = |net| names.signal(&format!("block.u_host.{net}")).unwrap().1;
        assert_eq!(name("monitor_outcome_fault_address"), "host.monitor.state.q.fault_address");
        assert_eq!(name("port_access_data_address"), "host.port.asked.q.address");
        assert_eq!(name("u_port.axil_awaddr"), "s_axil.awaddr");
        assert!(names.signal("block.u_host.nothing").is_none());
    }
}
