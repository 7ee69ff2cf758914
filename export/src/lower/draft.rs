//! A module before its forward references are settled: its signals, cells and instances.

use std::ops::Range;
use std::sync::Arc;

use tesla_hdl::describe::Source;
use tesla_hdl::reflect::{BlockInfo, Direction, Role, Shape};

use super::graph::Graph;
use super::statement::Run;
use super::survey::{Class, Field, Item};
use crate::netlist::{
    Clock, Instance, Memory, Module, ModuleId, NodeId, Op, Register, Reset, Signal, SignalKind,
    WritePort, leaves,
};
use crate::{Fault, Rule};

/// In a draft, `Op::Input(FORWARD + w)` stands for the settled value of wire `w`.
pub(super) const FORWARD: usize = usize::MAX / 2;

pub(super) struct Draft<'a> {
    pub graph: Graph,
    /// Complete but for its nodes, and with forward references in it.
    pub module: Module,
    /// One for each leaf of each signal, the ports of instances included.
    pub wires: Vec<Wire>,
    pub faults: Vec<Fault>,
    classes: &'a [Class],
    ids: &'a [ModuleId],
}

pub(super) struct Wire {
    /// The path from the module.
    pub name: String,
    /// What a reader sees once everything has settled.
    pub settled: NodeId,
    pub state: State,
    /// The statement that assigned it last.
    pub source: Source,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The level of a sub-block's `Clk` input.
    ChildClock,
    ChildOutput,
    Other,
}

/// A wire at some point of the code that drives it.
#[derive(Clone, Copy)]
pub(super) struct State {
    pub value: NodeId,
    pub assigned: Assigned,
    /// How many unconditional joins drove it since the last plain assignment.
    pub joins: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Assigned {
    Never,
    Sometimes,
    Always,
}

/// What a name in a block's code can refer to.
pub(super) enum Entry<'a> {
    Signal {
        direction: Direction,
        shape: &'a Shape,
        wires: Range<usize>,
    },
    Constant(&'a Shape, &'a [u64]),
    List(Vec<Entry<'a>>),
    Interface(Scope<'a>),
    Child(&'a Role, Scope<'a>),
    /// A local signal or a sub-block of an instance.
    Private,
}

pub(super) type Scope<'a> = Vec<(&'static str, Entry<'a>)>;

/// Whose fields are being declared.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Module,
    Merged,
    Instance,
}

impl<'a> Draft<'a> {
    pub fn of(
        class: &'a Class,
        classes: &'a [Class],
        ids: &'a [ModuleId],
    ) -> Result<Self, Vec<Fault>> {
        let BlockInfo { name, full_name, doc, file, ref role, .. } = class.info;
        let module = Module {
            name,
            full_name,
            doc,
            file,
            crossing: *role == Role::Crossing,
            nodes: vec![],
            inputs: vec![],
            outputs: vec![],
            signals: vec![],
            interfaces: vec![],
            registers: vec![],
            memories: vec![],
            instances: vec![],
            labels: vec![],
            assertions: vec![],
        };
        let graph = Graph::default();
        let mut draft = Self { graph, module, wires: vec![], faults: vec![], classes, ids };
        draft.merge(class, "", "", Owner::Module);
        if draft.faults.is_empty() { Ok(draft) } else { Err(draft.faults) }
    }

    /// A fault in a statement, or without one, in the block as a whole.
    pub fn report(
        &mut self,
        rule: Rule,
        block: &BlockInfo,
        source: Source,
        signal: &str,
        cause: String,
    ) {
        let (file, line) =
            source.location.map_or((block.file, block.line), |it| (it.file(), it.line()));
        let (block, signal) = (block.name, signal.to_owned());
        self.faults.push(Fault { rule, block, file, line: Some(line), signal, cause });
    }

    /// Makes a block's logic and state part of the module.
    fn merge(
        &mut self,
        class: &'a Class,
        path: &str,
        doc: &'static str,
        owner: Owner,
    ) -> Scope<'a> {
        let scope = self.declare_fields(&class.fields, path, owner);
        let cell = Cell { scope: &scope, path: if path.is_empty() { "state" } else { path }, doc };
        let complete = match &class.info.role {
            Role::Register { reset } => self.register(&cell, reset.as_deref()),
            Role::Ram { depth } => self.memory(&cell, *depth, &[]),
            Role::Rom { contents } => self.memory(&cell, contents.len(), contents),
            Role::Module | Role::Crossing | Role::Inline => {
                Run::block(self, class, &scope, path);
                self.assert_handshakes(class, &scope, path);
                Some(())
            }
        };
        if complete.is_none() {
            let cause = "has the role of a register or memory, but not that cell's ports";
            self.report(Rule::Construct, &class.info, Source::default(), cell.path, cause.into());
        }
        scope
    }

    fn declare_fields(&mut self, fields: &'a [Field], path: &str, owner: Owner) -> Scope<'a> {
        let dot = if path.is_empty() { "" } else { "." };
        let declare = |f: &'a Field| {
            (f.name, self.declare(&f.item, format!("{path}{dot}{}", f.name), f.doc, owner))
        };
        fields.iter().map(declare).collect()
    }

    fn declare(&mut self, item: &'a Item, name: String, doc: &'static str, of: Owner) -> Entry<'a> {
        match item {
            Item::Signal(Direction::Local, ..) | Item::Block(_) if of == Owner::Instance => {
                Entry::Private
            }
            Item::Signal(direction, shape) => {
                let wires = self.signal(*direction, shape, name, doc, of);
                Entry::Signal { direction: *direction, shape, wires }
            }
            Item::Constant(shape, words) => Entry::Constant(shape, words),
            Item::List(items) => Entry::List(
                (items.iter().enumerate())
                    .map(|(i, item)| self.declare(item, format!("{name}[{i}]"), doc, of))
                    .collect(),
            ),
            Item::Interface(_, fields) => {
                self.module.interfaces.extend((of == Owner::Module).then(|| (name.clone(), doc)));
                Entry::Interface(self.declare_fields(fields, &name, of))
            }
            &Item::Block(class) => Entry::Child(
                &self.classes[class].info.role,
                match self.classes[class].info.role {
                    Role::Module | Role::Crossing => self.instance(class, name, doc),
                    _ => self.merge(&self.classes[class], &name, doc, Owner::Merged),
                },
            ),
        }
    }

    fn signal(
        &mut self,
        direction: Direction,
        shape: &'a Arc<Shape>,
        name: String,
        doc: &'static str,
        owner: Owner,
    ) -> Range<usize> {
        let first = self.wires.len();
        for leaf in leaves(shape) {
            let (graph, module, width) = (&mut self.graph, &mut self.module, leaf.shape.width());
            let settled = match (owner, direction) {
                (Owner::Module, Direction::In) => {
                    module.inputs.push(graph.add(Op::Input(module.inputs.len()), width));
                    module.inputs[module.inputs.len() - 1]
                }
                (Owner::Instance, Direction::Out) => {
                    let instance = module.instances.len() - 1;
                    let outputs = &mut module.instances[instance].outputs;
                    outputs.push(graph.add(Op::Output { instance, pin: outputs.len() }, width));
                    outputs[outputs.len() - 1]
                }
                _ => graph.add(Op::Input(FORWARD + self.wires.len()), width),
            };
            match (owner, direction, module.instances.last_mut()) {
                (Owner::Module, Direction::Out, _) => module.outputs.push(settled),
                (Owner::Instance, Direction::In, Some(instance)) => instance.inputs.push(settled),
                _ => {}
            }
            let purpose = match (direction, &**shape) {
                _ if owner == Owner::Module => Purpose::Other,
                (Direction::In, Shape::Clock(_)) if leaf.offset == 0 => Purpose::ChildClock,
                (Direction::Out, _) => Purpose::ChildOutput,
                _ => Purpose::Other,
            };
            let state = State { value: settled, assigned: Assigned::Never, joins: 0 };
            self.wires.push(Wire {
                name: name.clone() + &leaf.path,
                settled,
                state,
                source: Source::default(),
                purpose,
            });
        }
        if owner != Owner::Instance {
            let kind = match direction {
                _ if owner == Owner::Merged => SignalKind::Merged,
                Direction::In => SignalKind::Input,
                Direction::Out => SignalKind::Output,
                Direction::Local => SignalKind::Local,
            };
            let leaves = self.wires[first..].iter().map(|wire| wire.settled).collect();
            let shape = shape.clone();
            self.module.signals.push(Signal { name, doc, shape, kind, direction, leaves });
        }
        first..self.wires.len()
    }

    fn instance(&mut self, class: usize, name: String, doc: &'static str) -> Scope<'a> {
        let (module, path) = (self.ids[class], name.clone());
        self.module.instances.push(Instance { name, doc, module, inputs: vec![], outputs: vec![] });
        self.declare_fields(&self.classes[class].fields, &path, Owner::Instance)
    }

    fn register(&mut self, cell: &Cell, reset: Option<&[u64]>) -> Option<()> {
        let (clock, when) = self.clock(cell, "clock")?;
        let (shape, wires) = cell.port("q")?;
        let reset = reset.map(|words| self.graph.constant_leaves(shape, words));
        let d = self.nodes(cell, "d")?;
        for (index, (leaf, wire)) in leaves(shape).into_iter().zip(wires).enumerate() {
            let q = self.source(wire, Op::Register(self.module.registers.len()));
            self.module.registers.push(Register {
                cell: cell.path.to_owned(),
                leaf: leaf.path,
                doc: cell.doc,
                q,
                clock,
                reset: reset.as_ref().map(|values| Reset { when, value: values[index] }),
                enable: self.graph.bit(true),
                next: *d.get(index)?,
            });
        }
        Some(())
    }

    fn memory(&mut self, cell: &Cell, depth: usize, contents: &[Vec<u64>]) -> Option<()> {
        let clock = |name| Some(self.clock(cell, name).or(self.clock(cell, "clock"))?.0);
        let (read_clock, write_clock) = (clock("read_clock")?, clock("write_clock")?);
        let address_bits = depth.checked_ilog2().filter(|_| depth.is_power_of_two())?.max(1);
        let mut port = |enable, address| {
            let address = *self.nodes(cell, address)?.first()?;
            let enable = *self.nodes(cell, enable)?.first()?;
            Some((enable, self.graph.resize(address, address_bits as usize)))
        };
        let (read, read_address) = port("read", "read_address")?;
        let write = match contents {
            [] => {
                let (enable, address) = port("write", "write_address")?;
                let data = self.nodes(cell, "write_data")?;
                Some(WritePort { clock: write_clock, enable, address, data })
            }
            _ => None,
        };
        let memory = self.module.memories.len();
        let read_data: Vec<_> = (cell.port("read_data")?.1.enumerate())
            .map(|(leaf, wire)| self.source(wire, Op::ReadData { memory, leaf }))
            .collect();
        if !read_data.is_empty() {
            self.module.memories.push(Memory {
                name: cell.path.to_owned(),
                doc: cell.doc,
                depth,
                read_clock,
                read,
                read_address,
                read_data,
                write,
                contents: contents.to_vec(),
            });
        }
        Some(())
    }

    /// Drives a wire from state.
    fn source(&mut self, wire: usize, op: Op) -> NodeId {
        let wire = &mut self.wires[wire];
        wire.settled = self.graph.add(op, self.graph.width(wire.settled));
        wire.state.value = wire.settled;
        wire.settled
    }

    fn nodes(&self, cell: &Cell, port: &str) -> Option<Vec<NodeId>> {
        Some(self.wires[cell.port(port)?.1].iter().map(|wire| wire.settled).collect())
    }

    /// A clock port's clock and reset.
    fn clock(&self, cell: &Cell, port: &str) -> Option<(Clock, NodeId)> {
        let (&Shape::Clock(domain), _) = cell.port(port)? else { return None };
        let nodes = self.nodes(cell, port)?;
        Some((Clock { domain, level: nodes[0] }, nodes[1]))
    }
}

/// A register or memory whose ports have been declared.
struct Cell<'s> {
    scope: &'s Scope<'s>,
    path: &'s str,
    doc: &'static str,
}

impl Cell<'_> {
    fn port(&self, wanted: &str) -> Option<(&Shape, Range<usize>)> {
        self.scope.iter().find_map(|(name, entry)| match entry {
            Entry::Signal { shape, wires, .. } if *name == wanted => Some((*shape, wires.clone())),
            _ => None,
        })
    }
}
