//! Decides which nodes get a net, and its name. All others are written out where they are used.

use std::collections::{HashMap, HashSet};

use tesla_hdl::reflect::Shape;

use super::names::{Namer, leaf_path, pins};
use super::state::{Process, processes};
use super::{Spelling, Verilog};
use crate::netlist::{Assertion, Binary, Module, NodeId, Op, SignalKind, leaves};

/// An expression with more names and operators than this gets a net.
const LARGEST: usize = 16;
/// One with no more than this may be written out several times.
const LARGEST_REPEATED: usize = 4;
/// The most links in a chain of `? :`.
const LONGEST_CHAIN: usize = 64;

pub(super) struct Nets<'a> {
    pub module: &'a Module,
    pub spelling: Spelling,
    pub namer: Namer,
    pub processes: Vec<Process<'a>>,
    /// The doc comment of each net that has one.
    pub docs: HashMap<NodeId, &'static str>,
    /// The enum whose codes a node carries.
    pub enums: HashMap<NodeId, &'a Shape>,
    /// The nodes whose net is an output pin.
    pub on_pins: HashSet<NodeId>,
    /// The assertions of each clock.
    pub assertions: Vec<Vec<&'a Assertion>>,
    /// For each node, whether only they need it.
    pub for_assertions: Vec<bool>,
}

/// The name that the source has for a node.
struct Label {
    path: String,
    doc: &'static str,
    /// It is worth a net of its own; a cell's input is not.
    firm: bool,
}

impl<'a> Nets<'a> {
    pub fn plan(module: &'a Module, name: String, done: &Verilog, probes: bool) -> Self {
        let mut namer = Namer::default();
        namer.claim(&name);
        let nets = vec![None; module.nodes.len()];
        let spelling = Spelling { name, nets, ..Spelling::default() };
        let mut this = Self {
            module,
            spelling,
            namer,
            processes: vec![],
            docs: HashMap::new(),
            enums: HashMap::new(),
            on_pins: HashSet::new(),
            assertions: (done.netlist.assertions_by_clock(module).iter())
                .map(|list| list.iter().map(|&index| &module.assertions[index]).collect())
                .collect(),
            for_assertions: vec![],
        };
        this.name_pins_and_state();
        let labels = this.label(done, probes);
        this.find_enums();

        // First as if registers were loaded from expressions, to see which choices are their own.
        let mut roots = this.roots(probes);
        let loads = module.registers.iter().flat_map(|r| [r.enable, r.next]);
        let uses = this.count_uses(roots.iter().map(|root| root.0).chain(loads));
        let named = |id| this.net(id).is_some() || labels.get(&id).is_some_and(|label| label.firm);
        this.processes = processes(module, &|id| uses[id.index()] == 1 && !named(id));
        for process in &this.processes {
            let owner = &process.registers[0].cell[..];
            process.body.iter().for_each(|s| s.reads(&mut |id| roots.push((id, owner))));
        }
        let mut wanted = this.choose(&roots, &labels, probes);
        this.provide_for_assertions(&mut roots, &labels, &mut wanted);
        this.name_wires(&roots, &labels, &wanted);
        this
    }

    pub fn net(&self, id: NodeId) -> Option<&str> {
        self.spelling.nets[id.index()].as_deref()
    }

    fn name(&mut self, id: NodeId, path: &str) {
        self.spelling.nets[id.index()] = Some(self.namer.claim(path));
    }

    fn name_pins_and_state(&mut self) {
        let module = self.module;
        for pin in pins(module) {
            let name = self.namer.claim(&leaf_path(pin.port, &pin.leaf));
            let id = *pin.pick(&module.inputs, &module.outputs);
            let lends_name = match module[id].op {
                Op::Const(_) | Op::Input(_) | Op::Register(_) => false,
                Op::ReadData { memory, .. } => module.memories[memory].read_data.len() > 1,
                _ => true,
            };
            if pin.is_input || lends_name && self.on_pins.insert(id) {
                self.spelling.nets[id.index()] = Some(name.clone());
            }
            let Spelling { inputs, outputs, .. } = &mut self.spelling;
            if pin.is_input { inputs } else { outputs }.push(name);
        }
        for instance in &module.instances {
            self.spelling.instances.push(self.namer.claim(&format!("u_{}", instance.name)));
        }
        for register in &module.registers {
            self.name(register.q, &format!("{}.q{}", register.cell, register.leaf));
        }
        for memory in &module.memories {
            let instance = self.namer.claim(&format!("u_{}", memory.name));
            let data = self.namer.claim(&format!("{}.read_data", memory.name));
            if let [only] = memory.read_data[..] {
                self.spelling.nets[only.index()] = Some(data.clone());
            }
            self.spelling.memories.push((instance, data));
        }
    }

    /// The best name of each node that has any: an instance's output's, a local's, a merged
    /// signal's, or an instance's input's.
    fn label(&self, done: &Verilog, probes: bool) -> HashMap<NodeId, Label> {
        let module = self.module;
        let cells: HashSet<_> = (module.registers.iter().map(|r| &r.cell[..]))
            .chain(module.memories.iter().map(|m| &m.name[..]))
            .collect();
        let mut signals: Vec<_> = (module.signals.iter().chain(&module.labels))
            .map(|s| (s, s.name.rsplit_once('.').is_some_and(|(cell, _)| cells.contains(cell))))
            .collect();
        signals.sort_by_key(|&(signal, of_cell)| (signal.kind == SignalKind::Merged, of_cell));

        let mut labels = HashMap::new();
        let mut offer =
            |id, path, doc, firm| _ = labels.entry(id).or_insert(Label { path, doc, firm });
        for instance in &module.instances {
            for (&id, pin) in instance.outputs.iter().zip(done.output_pins(instance.module)) {
                offer(id, format!("{}.{pin}", instance.name), "", true);
            }
        }
        for (signal, of_cell) in signals {
            for (index, (leaf, &id)) in leaves(&signal.shape).iter().zip(&signal.leaves).enumerate()
            {
                let explains = index == 0 && signal.kind == SignalKind::Local;
                let doc = if explains && !is_later_item(&signal.name) { signal.doc } else { "" };
                offer(id, leaf_path(signal, leaf), doc, !of_cell || probes);
            }
        }
        for instance in &module.instances {
            for (&id, pin) in instance.inputs.iter().zip(done.input_pins(instance.module)) {
                offer(id, format!("{}.{pin}", instance.name), "", false);
            }
        }
        labels
    }

    fn find_enums(&mut self) {
        let module = self.module;
        for signal in &module.signals {
            for (leaf, &id) in leaves(&signal.shape).iter().zip(&signal.leaves) {
                if matches!(leaf.shape, Shape::Enum { .. }) {
                    self.enums.entry(id).or_insert(leaf.shape);
                }
            }
        }
        for (index, node) in module.nodes.iter().enumerate().rev() {
            let shape = self.enums.get(&NodeId(index as u32)).copied();
            if let (Op::Mux { then, otherwise, .. }, Some(shape)) = (&node.op, shape) {
                [*then, *otherwise]
                    .into_iter()
                    .for_each(|arm| _ = self.enums.entry(arm).or_insert(shape));
            }
        }
        // Equal constants are one node, whatever their types.
        self.enums.retain(|&id, _| !matches!(module[id].op, Op::Const(_)));
    }

    /// What the module needs besides the registers' data, each with the path of what needs it.
    fn roots(&self, probes: bool) -> Vec<(NodeId, &'a str)> {
        let (module, mut roots) = (self.module, vec![]);
        for signal in module.signals.iter().filter(|s| probes || s.kind == SignalKind::Output) {
            roots.extend(signal.leaves.iter().map(|&id| (id, &signal.name[..])));
        }
        for instance in &module.instances {
            let pins = instance.inputs.iter().chain(&instance.outputs);
            roots.extend(pins.map(|&id| (id, &instance.name[..])));
        }
        for memory in &module.memories {
            let write = memory
                .write
                .iter()
                .flat_map(|w| [&w.enable, &w.address].into_iter().chain(&w.data));
            let pins = [&memory.read, &memory.read_address].into_iter().chain(write);
            roots.extend(pins.map(|&id| (id, &memory.name[..])));
        }
        roots.extend(self.clocks().map(|id| (id, "clock")));
        roots
    }

    /// Adds the roots and the nets that assertions need.
    fn provide_for_assertions(
        &mut self,
        roots: &mut Vec<(NodeId, &'a str)>,
        labels: &HashMap<NodeId, Label>,
        wanted: &mut [bool],
    ) {
        let uses = self.count_uses(roots.iter().map(|root| root.0));
        self.for_assertions = uses.iter().map(|&count| count == 0).collect();
        for assertion in self.assertions.iter().flatten() {
            roots.extend(assertion.nodes().map(|id| (id, "assertion")));
            wanted[assertion.clock.level.index()] = true;
        }
        if !self.assertions.is_empty() {
            let more = self.choose(roots, labels, false);
            wanted.iter_mut().zip(more).for_each(|(wanted, more)| *wanted |= more);
        }
    }

    fn clocks(&self) -> impl Iterator<Item = NodeId> {
        let memories = self.module.memories.iter();
        let ports = memories.flat_map(|m| m.write.iter().map(|w| w.clock).chain([m.read_clock]));
        self.module.registers.iter().map(|r| r.clock).chain(ports).map(|clock| clock.level)
    }

    fn count_uses(&self, roots: impl Iterator<Item = NodeId>) -> Vec<usize> {
        let mut uses = vec![0; self.module.nodes.len()];
        roots.for_each(|id| uses[id.index()] += 1);
        for (index, node) in self.module.nodes.iter().enumerate().rev() {
            if uses[index] > 0 {
                node.op.operands().for_each(|id| uses[id.index()] += 1);
            }
        }
        uses
    }

    /// Which nodes need a net.
    fn choose(
        &self,
        roots: &[(NodeId, &str)],
        labels: &HashMap<NodeId, Label>,
        probes: bool,
    ) -> Vec<bool> {
        let nodes = &self.module.nodes;
        let uses = self.count_uses(roots.iter().map(|root| root.0));
        let mut wanted: Vec<_> = self.spelling.nets.iter().map(Option::is_some).collect();
        self.clocks().for_each(|id| wanted[id.index()] = true);
        let live = || nodes.iter().enumerate().filter(|&(index, _)| uses[index] > 0);
        for (index, node) in live() {
            let firm = labels.get(&NodeId(index as u32)).is_some_and(|label| label.firm);
            match node.op {
                // Verilog selects bits only of a name.
                Op::Slice { of, .. } => wanted[of.index()] = true,
                Op::ReadData { .. } => wanted[index] = true,
                _ => {}
            }
            wanted[index] |= firm && (probes || !matches!(node.op, Op::Const(_)));
        }
        let (mut sizes, mut chains) = (vec![1; nodes.len()], vec![0; nodes.len()]);
        for (index, node) in live() {
            let size_of = |id: NodeId| if wanted[id.index()] { 1 } else { sizes[id.index()] };
            let whole = 1 + node.op.operands().map(size_of).sum::<usize>();
            // A chain of choices is written a link a line, so only each link has to be small.
            let (size, costly) = match node.op {
                Op::Mux { select, then, otherwise } => {
                    chains[index] =
                        1 + if wanted[otherwise.index()] { 0 } else { chains[otherwise.index()] };
                    (1 + size_of(select) + size_of(then), true)
                }
                Op::Binary(op, ..) => {
                    (whole, !matches!(op, Binary::And | Binary::Or | Binary::Xor | Binary::Eq))
                }
                _ => (whole, false),
            };
            let repeated = uses[index] > 1 && (costly || size > LARGEST_REPEATED);
            wanted[index] |= repeated || size > LARGEST || chains[index] >= LONGEST_CHAIN;
            sizes[index] = whole;
            // Such a chain is readable only on its own.
            let link = if let Op::Mux { otherwise, .. } = node.op { Some(otherwise) } else { None };
            for id in node.op.operands().filter(|&id| Some(id) != link) {
                wanted[id.index()] |= chains[id.index()] > 1;
            }
        }
        wanted
    }

    /// A net without a name in the source is named after the nearest named thing that needs it.
    fn name_wires(
        &mut self,
        roots: &[(NodeId, &str)],
        labels: &HashMap<NodeId, Label>,
        wanted: &[bool],
    ) {
        let nodes = &self.module.nodes;
        let ids = || (0..nodes.len()).map(|index| NodeId(index as u32));
        for id in ids().filter(|id| wanted[id.index()]) {
            if let Some(label) = labels.get(&id).filter(|_| self.net(id).is_none()) {
                self.name(id, &label.path);
                self.docs.insert(id, label.doc);
            }
        }
        let mut owners: Vec<Option<String>> = vec![None; nodes.len()];
        roots.iter().rev().for_each(|&(id, owner)| owners[id.index()] = Some(owner.to_owned()));
        for id in ids().rev() {
            let Some(inherited) = owners[id.index()].clone() else { continue };
            let owner = self.net(id).map_or(inherited, str::to_owned);
            nodes[id.index()].op.operands().for_each(|of| owners[of.index()] = Some(owner.clone()));
        }
        for id in ids().filter(|id| wanted[id.index()]) {
            if let (None, Some(owner)) = (self.net(id), &owners[id.index()]) {
                self.spelling.nets[id.index()] = Some(self.namer.temporary(owner));
            }
        }
    }
}

/// Whether a path is in an item of a list other than the first, which has the list's comment.
pub(super) fn is_later_item(path: &str) -> bool {
    path.replace("[0]", "").contains('[')
}
