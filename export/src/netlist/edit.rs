//! Changes to a lowered module: planted faults, and logic that watches or disturbs a design.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use tesla_hdl::reflect::{Direction, Shape};

use super::{
    Binary, Clock, Module, ModuleId, Netlist, Node, NodeId, Op, Register, Signal, SignalKind,
};

impl Netlist {
    /// Changes a module, and so each of its instances. Its pins must stay as they are.
    ///
    /// Afterwards its nodes have new numbers. Equal ones are not joined, nor constants folded.
    pub fn edit(&mut self, id: ModuleId, change: impl FnOnce(&mut Edit)) {
        let module = &mut self.modules[id.0];
        change(&mut Edit(module));
        sort(module);
    }

    /// Gives every module one more input, and wires them all to the top's. In each it is the last of
    /// [`Module::inputs`].
    pub fn add_input(&mut self, name: &str, width: usize) {
        for module in &mut self.modules {
            let (pin, mut edit) = (module.inputs.len(), Edit(module));
            let node = edit.add(Op::Input(pin), width);
            edit.signal(name, node, SignalKind::Input, Direction::In);
            module.inputs.push(node);
            module.instances.iter_mut().for_each(|instance| instance.inputs.push(node));
        }
    }

    /// For each module, a hash of all that it is and holds. By it, a block that was lowered on its
    /// own is known again inside a chip. It is the same only within one build of the program.
    pub fn fingerprints(&self) -> Vec<u64> {
        let mut found: Vec<u64> = vec![];
        for module in &self.modules {
            let mut hasher = DefaultHasher::new();
            (module.full_name, &module.nodes, &module.inputs, &module.outputs).hash(&mut hasher);
            (&module.registers, &module.memories).hash(&mut hasher);
            for instance in &module.instances {
                (found[instance.module.0], &instance.inputs, &instance.outputs).hash(&mut hasher);
            }
            found.push(hasher.finish());
        }
        found
    }
}

/// A module that is being changed. Its nodes keep their numbers until the edit ends.
pub struct Edit<'a>(&'a mut Module);

impl Edit<'_> {
    /// Adds a node.
    pub fn add(&mut self, op: Op, width: usize) -> NodeId {
        self.nodes.push(Node { op, width });
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// Adds the constant that has a one wherever `is_set` says so.
    pub fn constant(&mut self, width: usize, is_set: impl Fn(usize) -> bool) -> NodeId {
        let mut words = vec![0; width.div_ceil(64)];
        (0..width).filter(|&bit| is_set(bit)).for_each(|bit| words[bit / 64] |= 1 << (bit % 64));
        self.add(Op::Const(words), width)
    }

    /// Adds an inverter.
    pub fn not(&mut self, of: NodeId) -> NodeId {
        self.add(Op::Not(of), self[of].width)
    }

    /// Adds an operation on two values.
    pub fn binary(&mut self, kind: Binary, a: NodeId, b: NodeId) -> NodeId {
        let width = match kind {
            Binary::Eq | Binary::Lt | Binary::LtSigned => 1,
            Binary::Mul => self[a].width + self[b].width,
            _ => self[a].width,
        };
        self.add(Op::Binary(kind, a, b), width)
    }

    /// Adds a register without a reset, and gives its value. `load` makes its enable and its next
    /// value from that.
    pub fn register(
        &mut self,
        cell: &str,
        clock: Clock,
        width: usize,
        load: impl FnOnce(&mut Self, NodeId) -> (NodeId, NodeId),
    ) -> NodeId {
        let index = self.registers.len();
        let q = self.add(Op::Register(index), width);
        let (cell, leaf) = (cell.to_owned(), String::new());
        let held = Register { cell, leaf, doc: "", q, clock, reset: None, enable: q, next: q };
        self.registers.push(held);
        let (enable, next) = load(self, q);
        (self.registers[index].enable, self.registers[index].next) = (enable, next);
        q
    }

    /// Gives a node a name, by which an engine can read it.
    pub fn name(&mut self, name: &str, node: NodeId) {
        self.signal(name, node, SignalKind::Local, Direction::Local);
    }

    fn signal(&mut self, name: &str, node: NodeId, kind: SignalKind, direction: Direction) {
        let (shape, leaves) = (Arc::new(Shape::Bits(self[node].width)), vec![node]);
        self.signals.push(Signal {
            name: name.to_owned(),
            doc: "",
            shape,
            kind,
            direction,
            leaves,
        });
    }

    /// Gives all users of `node` another value of the same width, which `make` builds from the one
    /// that they had.
    pub fn replace(&mut self, node: NodeId, make: impl FnOnce(&mut Self, NodeId) -> NodeId) {
        let Node { op, width } = self[node].clone();
        let original = self.add(op, width);
        definitions(self.0).filter(|id| **id == node).for_each(|id| *id = original);
        let value = make(self, original);
        assert_eq!(self[value].width, width, "a replacement keeps the width");
        // A slice of everything stands for its operand, until `sort` removes it.
        self.nodes[node.index()].op = Op::Slice { of: value, low: 0 };
    }
}

impl Deref for Edit<'_> {
    type Target = Module;
    fn deref(&self) -> &Module {
        self.0
    }
}

impl DerefMut for Edit<'_> {
    fn deref_mut(&mut self) -> &mut Module {
        self.0
    }
}

/// Puts operands before their users again.
fn sort(module: &mut Module) {
    let old = std::mem::take(&mut module.nodes);
    let mut moved: Vec<Option<NodeId>> = vec![None; old.len()];
    let mut pending: Vec<usize> = (0..old.len()).rev().collect();
    while let Some(&index) = pending.last() {
        let node = &old[index];
        if let Some(operand) = node.op.operands().find(|id| moved[id.index()].is_none()) {
            assert!(pending.len() <= 2 * old.len(), "an edit made a loop in `{}`", module.name);
            pending.push(operand.index());
            continue;
        }
        pending.pop();
        moved[index] = moved[index].or_else(|| match node.op {
            Op::Slice { of, .. } if old[of.index()].width == node.width => moved[of.index()],
            _ => {
                let mut node = node.clone();
                node.op.operands_mut().into_iter().for_each(|id| renumber(id, &moved));
                module.nodes.push(node);
                Some(NodeId(module.nodes.len() as u32 - 1))
            }
        });
    }
    module.for_each_root(|id| renumber(id, &moved));
}

fn renumber(id: &mut NodeId, moved: &[Option<NodeId>]) {
    *id = moved[id.index()].expect("the node has its new place");
}

/// Where the module says which node is an input, a piece of state or an instance's output.
fn definitions(module: &mut Module) -> impl Iterator<Item = &mut NodeId> {
    let registers = module.registers.iter_mut().map(|register| &mut register.q);
    let memories = module.memories.iter_mut().flat_map(|memory| &mut memory.read_data);
    let instances = module.instances.iter_mut().flat_map(|instance| &mut instance.outputs);
    let ports = module.signals.iter_mut().filter(|signal| signal.kind == SignalKind::Input);
    let pins = module.inputs.iter_mut().chain(ports.flat_map(|port| &mut port.leaves));
    pins.chain(registers).chain(memories).chain(instances)
}
