//! A module's assertions as SystemVerilog checkers, which `bind` attaches to it from outside.
//!
//! Those that speak only of its ports have a file of their own, since they also hold of a rewrite.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tesla_hdl::reflect::{Direction, Shape};

use super::module::Writer;
use super::nets::Nets;
use super::text::{Text, select};
use super::{Spelling, Verilog};
use crate::netlist::{Assertion, Module, ModuleId, NodeId, Op, Signal, SignalKind};

/// What follows a module's name in that of the file with its ports' assertions.
pub const PORT_BINDS: &str = "_ports.sv";
const STATE_BINDS: &str = "_state.sv";

/// The values at which a checker's logic starts, each with its name and how its module spells it.
type Taps = BTreeMap<NodeId, (String, String)>;

impl Verilog<'_> {
    /// Adds the bind files of each module that has assertions, and lists them in `bind_ports.f` and
    /// `bind_state.f`. Gives their number.
    pub fn add_bind_files(&mut self) -> usize {
        let mut lists = [String::new(), String::new()];
        for id in self.netlist.module_ids() {
            let (module, spelling) = (&self.netlist[id], &self.modules[id.index()]);
            let mut groups: [(Vec<Assertion>, Taps); 2] = Default::default();
            for assertion in &module.assertions {
                let taps = taps(module, spelling, assertion);
                let is_pin = |id| module.inputs.contains(id) || module.outputs.contains(id);
                let group = &mut groups[usize::from(!taps.keys().all(is_pin))];
                group.0.push(assertion.clone());
                group.1.extend(taps);
            }
            for (index, (assertions, taps)) in
                groups.into_iter().enumerate().filter(|it| !it.1.0.is_empty())
            {
                let name = format!("{}{}", self.module_name(id), [PORT_BINDS, STATE_BINDS][index]);
                let text = self.checker(id, index == 0, assertions, &taps);
                lists[index] += &format!("{name}\n");
                self.add(name, ("// ", ""), &text);
            }
        }
        self.add("bind_ports.f".into(), ("// ", ""), &lists[0]);
        self.add("bind_state.f".into(), ("// ", ""), &lists[1]);
        lists.concat().lines().count()
    }

    /// A module that has the taps as its inputs and only the assertions within, and its `bind`.
    fn checker(
        &self,
        id: ModuleId,
        of_ports: bool,
        assertions: Vec<Assertion>,
        taps: &Taps,
    ) -> String {
        let mut checker = Module { assertions, ..self.netlist[id].clone() };
        checker.doc = match of_ports {
            true => "The assertions about its ports, which hold of any rewrite too.",
            false => "The assertions that name its registers or its instances' outputs.",
        };
        checker.labels.append(&mut checker.signals);
        checker.inputs = taps.keys().copied().collect();
        (checker.outputs, checker.interfaces, checker.instances) = Default::default();
        (checker.registers, checker.memories) = Default::default();
        for (pin, (&node, (name, _))) in taps.iter().enumerate() {
            checker.nodes[node.index()].op = Op::Input(pin);
            checker.signals.push(Signal {
                name: name.clone(),
                doc: "",
                shape: Arc::new(Shape::Bits(checker[node].width)),
                kind: SignalKind::Input,
                direction: Direction::In,
                leaves: vec![node],
            });
        }
        let (target, instance) = (self.module_name(id), if of_ports { "ports" } else { "state" });
        let name = format!("{target}_{instance}_checker");
        let mut writer = Writer::new(Nets::plan(&checker, name.clone(), self, false));
        writer.checker();
        let (spelling, written) = writer.finish();

        let mut text = Text { written, depth: 0 };
        text.gap();
        let pins = spelling.inputs.iter().zip(taps.values());
        let pins: Vec<_> = pins.map(|(pin, (_, value))| format!(".{pin}({value})")).collect();
        text.line(&format!("bind {target} {name} {instance}_checker (\n{});", pins.join(",\n")));
        text.written
    }
}

/// The pins and the state that an assertion is computed from.
fn taps(module: &Module, spelling: &Spelling, assertion: &Assertion) -> Taps {
    let (mut taps, mut seen) = (Taps::new(), HashSet::new());
    let mut pending: Vec<_> = assertion.nodes().collect();
    while let Some(id) = pending.pop() {
        let plain = |name: &String| (name.clone(), name.clone());
        let output = module.outputs.iter().position(|&it| it == id);
        let tap = match (&module[id].op, output) {
            _ if !seen.insert(id) => None,
            (Op::Const(_), _) => None,
            (&Op::Input(pin), _) => Some(plain(&spelling.inputs[pin])),
            (_, Some(pin)) => Some(plain(&spelling.outputs[pin])),
            (Op::Register(_) | Op::Output { .. }, _) => {
                spelling.nets[id.index()].as_ref().map(plain)
            }
            (&Op::ReadData { memory, leaf }, _) => {
                let (data, leaves) =
                    (&spelling.memories[memory].1, &module.memories[memory].read_data);
                let low = leaves[..leaf].iter().map(|&id| module[id].width).sum();
                let bits =
                    if leaves.len() > 1 { select(low, module[id].width) } else { String::new() };
                Some((format!("{data}_{low}"), format!("{data}{bits}")))
            }
            (op, None) => {
                pending.extend(op.operands());
                None
            }
        };
        taps.extend(tap.map(|tap| (id, tap)));
    }
    taps
}
