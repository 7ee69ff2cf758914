//! The faults, and how each is planted.

use std::fmt::{self, Display};

use serde::Serialize;
use tesla_export::netlist::{
    Binary, Edit, Module, ModuleId, Netlist, NodeId, Op, Reduce, Register, Reset,
};

/// The kinds of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// One bit of an operation, a register or a memory's read data is always low, or always high.
    StuckBit,
    /// An operation is a similar one.
    SwappedOperator,
    /// A multiplexer takes its other input, or an enable acts when it is low.
    InvertedCondition,
    /// A register or a memory's port acts when it should hold.
    DroppedEnable,
    /// A wire from one block to another is low.
    CutWire,
    /// One bit of a register comes out of reset inverted.
    WrongReset,
}

impl Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::StuckBit => "stuck bit",
            Self::SwappedOperator => "swapped operator",
            Self::InvertedCondition => "inverted condition",
            Self::DroppedEnable => "dropped enable",
            Self::CutWire => "cut wire",
            Self::WrongReset => "wrong reset value",
        })
    }
}

/// The enable of the register, or of a port of the memory, with this index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Enable {
    Register(usize),
    Read(usize),
    Write(usize),
}

impl Enable {
    fn of(self, module: &mut Module) -> &mut NodeId {
        match self {
            Self::Register(index) => &mut module.registers[index].enable,
            Self::Read(index) => &mut module.memories[index].read,
            Self::Write(index) => &mut module.memories[index].write.as_mut().expect("a RAM").enable,
        }
    }
}

/// A change to one module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Stuck {
        node: NodeId,
        bit: usize,
        level: bool,
    },
    Swapped(NodeId),
    InvertedMux(NodeId),
    InvertedEnable(Enable),
    /// A multiplexer through which a register holds always takes its other input, `load`.
    DroppedHold {
        mux: NodeId,
        load: NodeId,
    },
    DroppedEnable(Enable),
    Cut(NodeId),
    WrongReset {
        register: usize,
        bit: usize,
    },
}

impl Fault {
    pub fn kind(self) -> Kind {
        match self {
            Self::Stuck { .. } => Kind::StuckBit,
            Self::Swapped(_) => Kind::SwappedOperator,
            Self::InvertedMux(_) | Self::InvertedEnable(_) => Kind::InvertedCondition,
            Self::DroppedHold { .. } | Self::DroppedEnable(_) => Kind::DroppedEnable,
            Self::Cut(_) => Kind::CutWire,
            Self::WrongReset { .. } => Kind::WrongReset,
        }
    }

    /// Plants it for good, or for while the bit `switch` is set.
    fn plant(self, edit: &mut Edit, switch: Option<NodeId>) {
        let choose = |edit: &mut Edit, then: NodeId, otherwise: NodeId| match switch {
            Some(select) => edit.add(Op::Mux { select, then, otherwise }, edit[then].width),
            None => then,
        };
        let replace = |edit: &mut Edit, node, make: &dyn Fn(&mut Edit, NodeId) -> NodeId| {
            edit.replace(node, |edit, sound| {
                let faulty = make(edit, sound);
                choose(edit, faulty, sound)
            });
        };
        match self {
            Self::Stuck { node, bit, level } => replace(edit, node, &|edit, value| {
                let mask = edit.constant(edit[value].width, |at| (at == bit) == level);
                edit.binary(if level { Binary::Or } else { Binary::And }, value, mask)
            }),
            Self::Swapped(node) => replace(edit, node, &swap),
            Self::InvertedMux(node) => replace(edit, node, &|edit, mux| match edit[mux].op {
                Op::Mux { select, then, otherwise } => {
                    edit.add(Op::Mux { select, then: otherwise, otherwise: then }, edit[mux].width)
                }
                _ => mux,
            }),
            Self::InvertedEnable(enable) | Self::DroppedEnable(enable) => {
                let sound = *enable.of(edit);
                let is_dropped = self.kind() == Kind::DroppedEnable;
                let faulty = if is_dropped { edit.constant(1, |_| true) } else { edit.not(sound) };
                *enable.of(edit) = choose(edit, faulty, sound);
            }
            Self::DroppedHold { mux, load } => replace(edit, mux, &|_, _| load),
            Self::Cut(node) => {
                replace(edit, node, &|edit, wire| edit.constant(edit[wire].width, |_| false))
            }
            Self::WrongReset { register, bit } => {
                let Register { reset, enable, next, .. } = edit.registers[register];
                let Reset { when, value } = reset.expect("it has a reset value");
                let mut wrong = edit[value].clone();
                if let Op::Const(words) = &mut wrong.op {
                    words[bit / 64] ^= 1 << (bit % 64);
                }
                let wrong = edit.add(wrong.op, wrong.width);
                if switch.is_none() {
                    return edit.registers[register].reset = Some(Reset { when, value: wrong });
                }
                // A reset's value must be a constant, so this one becomes plain logic.
                let then = choose(edit, wrong, value);
                let next =
                    edit.add(Op::Mux { select: when, then, otherwise: next }, edit[value].width);
                let enable = edit.binary(Binary::Or, when, enable);
                let held = &mut edit.registers[register];
                (held.reset, held.enable, held.next) = (None, enable, next);
            }
        }
    }
}

/// An operator that can be swapped, and what it becomes. [`swap`] does it.
pub(super) fn symbols(op: &Op) -> Option<(&'static str, &'static str)> {
    Some(match op {
        Op::Not(_) => ("!", "!!"),
        Op::Reduce(Reduce::Any, _) => ("any", "all"),
        Op::Reduce(Reduce::All, _) => ("all", "any"),
        Op::Reduce(Reduce::Parity, _) => ("parity", "any"),
        Op::Binary(Binary::And, ..) => ("&", "|"),
        Op::Binary(Binary::Or, ..) => ("|", "&"),
        Op::Binary(Binary::Xor, ..) => ("^", "|"),
        Op::Binary(Binary::Add, ..) => ("+", "-"),
        Op::Binary(Binary::Sub, ..) => ("-", "+"),
        Op::Binary(Binary::Mul, ..) => ("*", "+"),
        Op::Binary(Binary::Shl, ..) => ("<<", ">>"),
        Op::Binary(Binary::Shr, ..) => (">>", "<<"),
        Op::Binary(Binary::Eq, ..) => ("==", "!="),
        Op::Binary(Binary::Lt | Binary::LtSigned, ..) => ("<", "<="),
        _ => return None,
    })
}

fn swap(edit: &mut Edit, node: NodeId) -> NodeId {
    match edit[node].op {
        Op::Not(a) => a,
        Op::Reduce(Reduce::Any, a) => edit.add(Op::Reduce(Reduce::All, a), 1),
        Op::Reduce(_, a) => edit.add(Op::Reduce(Reduce::Any, a), 1),
        Op::Binary(Binary::And | Binary::Xor, a, b) => edit.binary(Binary::Or, a, b),
        Op::Binary(Binary::Or, a, b) => edit.binary(Binary::And, a, b),
        Op::Binary(Binary::Add, a, b) => edit.binary(Binary::Sub, a, b),
        Op::Binary(Binary::Sub, a, b) => edit.binary(Binary::Add, a, b),
        Op::Binary(Binary::Mul, a, b) => {
            let width = edit[node].width;
            let [a, b] = [a, b].map(|factor| {
                let zeros = edit.constant(width - edit[factor].width, |_| false);
                edit.add(Op::Concat(vec![factor, zeros]), width)
            });
            edit.binary(Binary::Add, a, b)
        }
        Op::Binary(Binary::Shl, a, b) => edit.binary(Binary::Shr, a, b),
        Op::Binary(Binary::Shr, a, b) => edit.binary(Binary::Shl, a, b),
        Op::Binary(Binary::Eq, ..) => edit.not(node),
        Op::Binary(less, a, b) => {
            let greater = edit.binary(less, b, a);
            edit.not(greater)
        }
        _ => node,
    }
}

/// A design with one fault in one of its modules, and so in every instance of that module.
#[derive(Clone, Debug, Serialize)]
pub struct Mutant {
    /// Its place in the order that the seed gave, from 0.
    pub number: usize,
    /// The module's name.
    pub block: &'static str,
    /// The module's source file.
    pub file: &'static str,
    /// The kind of fault.
    pub kind: Kind,
    /// The signal that the fault is in, or the nearest that it feeds.
    pub signal: String,
    /// What was done.
    pub change: String,
    #[serde(skip)]
    pub(super) design: usize,
    #[serde(skip)]
    pub(super) module: ModuleId,
    #[serde(skip)]
    pub(super) fingerprint: u64,
    #[serde(skip)]
    pub(super) fault: Fault,
}

impl Display for Mutant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} `{}`: {}", self.block, self.signal, self.change)
    }
}

/// A copy of any design, with each mutant's fault in the module that has its fingerprint. Where two
/// faults lie in one node, one may hide the other.
pub(super) fn planted(netlist: &Netlist, fingerprints: &[u64], mutants: &[Mutant]) -> Netlist {
    let mut netlist = netlist.clone();
    for (id, fingerprint) in netlist.module_ids().zip(fingerprints) {
        let here: Vec<_> = mutants.iter().filter(|it| it.fingerprint == *fingerprint).collect();
        if !here.is_empty() {
            netlist.edit(id, |edit| here.iter().for_each(|mutant| mutant.fault.plant(edit, None)));
        }
    }
    netlist
}

/// A copy of the mutants' own design with all their faults, and an input `name` that has a bit to
/// switch on each.
pub(super) fn switched(netlist: &Netlist, mutants: &[Mutant], name: &str) -> Netlist {
    let mut netlist = netlist.clone();
    netlist.add_input(name, mutants.len());
    let mut order: Vec<_> = mutants.iter().enumerate().collect();
    // Those that look at a node's operation come before another replaces it, and resets after enables.
    order.sort_by_key(|(_, mutant)| match mutant.fault {
        Fault::Swapped(_) | Fault::InvertedMux(_) => 0,
        Fault::WrongReset { .. } => 2,
        _ => 1,
    });
    for id in netlist.module_ids() {
        netlist.edit(id, |edit| {
            let of = edit.inputs[edit.inputs.len() - 1];
            for &(low, mutant) in order.iter().filter(|it| it.1.module == id) {
                let switch = edit.add(Op::Slice { of, low }, 1);
                mutant.fault.plant(edit, Some(switch));
            }
        });
    }
    netlist
}
