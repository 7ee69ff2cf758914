//! One distinct block.

use std::sync::Arc;

use tesla_hdl::reflect::{Direction, Shape};

use super::{ModuleId, Node, NodeId};

/// The logic, state and sub-blocks of one distinct block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Module {
    /// The struct's name, such as `Fifo`. Several modules may have the same.
    pub name: &'static str,
    /// The name with its path and generic arguments.
    pub full_name: &'static str,
    /// The struct's doc comment.
    pub doc: &'static str,
    /// The source file.
    pub file: &'static str,
    /// Clock domains may meet here.
    pub crossing: bool,
    /// Every operation, each after its operands. Some serve only a named signal, so an engine
    /// should start from the outputs, state and instances, and take what they need.
    pub nodes: Vec<Node>,
    /// The `Op::Input` node of each input pin: the leaves of the input signals, in order.
    pub inputs: Vec<NodeId>,
    /// The value of each output pin: the leaves of the output signals, in order.
    pub outputs: Vec<NodeId>,
    /// Every named signal, in declaration order, with those of merged cells. The ports of an
    /// instance are in its own module.
    pub signals: Vec<Signal>,
    /// The path and doc comment of each of the module's own bundles of ports, outermost first.
    pub interfaces: Vec<(String, &'static str)>,
    /// One register for each leaf of each `Reg`.
    pub registers: Vec<Register>,
    /// The RAMs and ROMs.
    pub memories: Vec<Memory>,
    /// The sub-blocks that are modules themselves.
    pub instances: Vec<Instance>,
    /// The `let`s that are not among the signals. They only lend their names, which may repeat.
    pub labels: Vec<Signal>,
    /// What must hold at each edge.
    pub assertions: Vec<Assertion>,
}

impl Module {
    /// Every reference to a node from outside the graph.
    pub(crate) fn for_each_root(&mut self, mut visit: impl FnMut(&mut NodeId)) {
        self.inputs.iter_mut().chain(&mut self.outputs).for_each(&mut visit);
        let signals = self.signals.iter_mut().chain(&mut self.labels);
        signals.flat_map(|signal| &mut signal.leaves).for_each(&mut visit);
        for r in &mut self.registers {
            [&mut r.q, &mut r.clock.level, &mut r.enable, &mut r.next]
                .into_iter()
                .for_each(&mut visit);
            r.reset.iter_mut().flat_map(|r| [&mut r.when, &mut r.value]).for_each(&mut visit);
        }
        for m in &mut self.memories {
            let read = [&mut m.read_clock.level, &mut m.read, &mut m.read_address];
            read.into_iter().chain(&mut m.read_data).for_each(&mut visit);
            if let Some(w) = &mut m.write {
                let write = [&mut w.clock.level, &mut w.enable, &mut w.address];
                write.into_iter().chain(&mut w.data).for_each(&mut visit);
            }
        }
        for instance in &mut self.instances {
            instance.inputs.iter_mut().chain(&mut instance.outputs).for_each(&mut visit);
        }
        for Assertion { clock, reset, claim, .. } in &mut self.assertions {
            let (when, values) = match claim {
                Claim::Never(when) => (when, &mut [][..]),
                Claim::Holds { when, values } => (when, &mut values[..]),
            };
            [&mut clock.level, reset, when].into_iter().chain(values).for_each(&mut visit);
        }
    }

    /// The place of each node, in order.
    pub fn node_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The module's own inputs and outputs, in declaration order.
    pub fn ports(&self) -> impl Iterator<Item = &Signal> {
        self.signals.iter().filter(|s| matches!(s.kind, SignalKind::Input | SignalKind::Output))
    }
}

impl std::ops::Index<NodeId> for Module {
    type Output = Node;
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

/// A signal as the Rust source names it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signal {
    /// The path from the module, such as `push.valid`, `m[0].axi.awaddr` or `front.held.q`.
    pub name: String,
    /// The field's doc comment.
    pub doc: &'static str,
    /// Its type.
    pub shape: Arc<Shape>,
    /// Whose it is.
    pub kind: SignalKind,
    /// What it is to the block or cell that declares it.
    pub direction: Direction,
    /// The settled value of each of the shape's [`leaves`](super::leaves).
    pub leaves: Vec<NodeId>,
}

/// The kinds of [`Signal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalKind {
    /// An input port of the module.
    Input,
    /// An output port of the module.
    Output,
    /// A `let` or a `Local` of the module.
    Local,
    /// A port or `let` of a register, memory or inline block that was merged into the module.
    Merged,
}

/// The clock of a register or a memory port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Clock {
    /// The domain's name, from the cell's type.
    pub domain: &'static str,
    /// The clock's level. In a design that passes the checks, it is the domain's top-level pin.
    pub level: NodeId,
}

/// One leaf of a `Reg`. At an edge: if reset, the reset value; else if enabled, `next`.
#[derive(Clone, Debug, Hash)]
#[non_exhaustive]
pub struct Register {
    /// The path of the `Reg` cell, such as `front.held`.
    pub cell: String,
    /// The leaf's path within the value, such as `.address`.
    pub leaf: String,
    /// The `Reg` field's doc comment.
    pub doc: &'static str,
    /// Its `Op::Register` node, which has its width.
    pub q: NodeId,
    /// Its clock.
    pub clock: Clock,
    /// Its synchronous reset, if it has one.
    pub reset: Option<Reset>,
    /// One bit, often a constant 1. While it is clear the register holds.
    pub enable: NodeId,
    /// The value to load. It may still choose `q` itself.
    pub next: NodeId,
}

/// A synchronous reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reset {
    /// One bit, active high.
    pub when: NodeId,
    /// An `Op::Const` node.
    pub value: NodeId,
}

/// A RAM or a ROM. Reading the entry that is written at the same edge gives the old value.
#[derive(Clone, Debug, Hash)]
#[non_exhaustive]
pub struct Memory {
    /// The path of the cell.
    pub name: String,
    /// The field's doc comment.
    pub doc: &'static str,
    /// The number of entries: a power of two, at least 2. Addresses have exactly its logarithm
    /// as their width.
    pub depth: usize,
    /// The read port's clock.
    pub read_clock: Clock,
    /// One bit: load `read_data` at this edge.
    pub read: NodeId,
    /// The entry to read.
    pub read_address: NodeId,
    /// The `Op::ReadData` node of each leaf of an entry, from the lowest bits up.
    pub read_data: Vec<NodeId>,
    /// A RAM's write port; a ROM has none.
    pub write: Option<WritePort>,
    /// A ROM's entries, each with all its leaves packed into words; empty for a RAM.
    pub contents: Vec<Vec<u64>>,
}

/// The write port of a RAM.
#[derive(Clone, Debug, Hash)]
#[non_exhaustive]
pub struct WritePort {
    /// Its clock.
    pub clock: Clock,
    /// One bit: write at this edge.
    pub enable: NodeId,
    /// The entry to write.
    pub address: NodeId,
    /// The value of each leaf.
    pub data: Vec<NodeId>,
}

/// A claim that is checked at each edge of a clock, unless in reset.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assertion {
    /// What it says.
    pub name: String,
    /// The path of the merged block that makes it; empty for the module's own.
    pub block: String,
    /// The source file.
    pub file: &'static str,
    /// The line in it.
    pub line: u32,
    /// Its block's clock.
    pub clock: Clock,
    /// That clock's reset.
    pub reset: NodeId,
    /// The claim itself.
    pub claim: Claim,
}

impl Assertion {
    /// The nodes that it reads.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        let (when, values) = match &self.claim {
            Claim::Never(when) => (*when, &[][..]),
            Claim::Holds { when, values } => (*when, &values[..]),
        };
        [self.clock.level, self.reset, when].into_iter().chain(values.iter().copied())
    }
}

/// What an [`Assertion`] claims.
#[derive(Clone, Debug)]
pub enum Claim {
    /// This bit is clear.
    Never(NodeId),
    /// After an edge at which one bit is set, some values are the same at the next.
    Holds {
        /// The bit.
        when: NodeId,
        /// The values. The first is a stream's `valid`, which `when` implies.
        values: Vec<NodeId>,
    },
}

/// A use of one module in another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instance {
    /// The path from the parent module, such as `lanes[3]`. It has dots if the block sits inside
    /// an inline one.
    pub name: String,
    /// The field's doc comment.
    pub doc: &'static str,
    /// What it is an instance of.
    pub module: ModuleId,
    /// The parent's node that drives each input pin.
    pub inputs: Vec<NodeId>,
    /// The parent's `Op::Output` node for each output pin.
    pub outputs: Vec<NodeId>,
}
