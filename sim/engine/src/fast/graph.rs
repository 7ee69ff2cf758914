//! A graph of vector operations, which folds, simplifies and shares them as they are added.

use rustc_hash::FxHashMap;

use super::implication::Cases;
use super::memo::Memo;
use super::vector::{Opcode, Vector};

/// A gate's place in its graph. Operands come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub const ZERO: Id = Id(0);
pub const ONES: Id = Id(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    /// An index into the graph's constants.
    Const(u32),
    /// A limb of a register, of a memory's output or of an input.
    State,
    /// Operands past the opcode's arity are `ZERO`.
    Op(Opcode, [Id; 3]),
    /// A value on its way into a group of tiles. Nothing is simplified across it, so that all
    /// groups of a module get the same gates. `pin` tells a group's wires apart.
    Wire { value: Id, group: u32, pin: u32 },
    /// The flag of a block that can [sleep](super::sleep), within another's or `ZERO`.
    Asleep { within: Id },
}

/// What holds for a gate's value in every lane and at all times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    /// The bits that can be set.
    pub ones: u16,
    pub is_mask: bool,
}

impl Facts {
    pub const MASK: Self = Self { ones: !0, is_mask: true };

    pub fn number(ones: u16) -> Self {
        Self { ones, is_mask: ones == 0 }
    }

    /// The nearest value to `bits` for which the facts hold.
    pub fn fit(self, bits: u16) -> u16 {
        if self.is_mask { (bits & 1).wrapping_neg() & self.ones } else { bits & self.ones }
    }

    /// Any number up to `largest`, or any limb if that does not fit.
    fn up_to(largest: u32) -> Self {
        Self::number(u32::MAX.checked_shr(largest.leading_zeros()).unwrap_or(0) as u16)
    }

    /// The facts about an operation's result, from those about its operands.
    pub fn after(opcode: Opcode, [a, b, c]: [Self; 3]) -> Self {
        let both = |ones, a: Self, b: Self| Self { ones, is_mask: a.is_mask && b.is_mask };
        let product = u32::from(a.ones) * u32::from(b.ones);
        match opcode {
            Opcode::And => both(a.ones & b.ones, a, b),
            Opcode::AndNot => both(b.ones, a, b),
            Opcode::Or | Opcode::Xor => both(a.ones | b.ones, a, b),
            Opcode::Mux => both(b.ones | c.ones, b, c),
            Opcode::Add => Self::up_to(u32::from(a.ones) + u32::from(b.ones)),
            Opcode::MulLow => Self::up_to(product),
            Opcode::MulHigh => Self::up_to(product >> 16),
            Opcode::Max => Self::number(a.ones | b.ones),
            Opcode::Equal | Opcode::Greater | Opcode::Below | Opcode::Sar(15) => Self::MASK,
            Opcode::ShrBy => Self::up_to(a.ones.into()),
            Opcode::ShlBy => Self::up_to(u32::from(a.ones) << b.ones.min(16)),
            Opcode::Shl(by) => Self::number(a.ones << by),
            Opcode::Shr(by) => Self::number(a.ones >> by),
            Opcode::Copy | Opcode::Half(_) | Opcode::Shuffle => a,
            _ => Self::number(!0),
        }
    }
}

#[derive(Clone)]
pub struct Graph {
    /// It is for a back end that has `Below`, `ShlBy` and `ShrBy`.
    pub is_rich: bool,
    gates: Vec<Gate>,
    facts: Vec<Facts>,
    /// For each gate, its place among the cases, if it has any.
    case_of: Vec<u32>,
    cases: Vec<Cases>,
    constants: Vec<Vector>,
    known_ops: Memo,
    known_constants: FxHashMap<Vector, Id>,
    splats: FxHashMap<u16, Id>,
}

impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        self.gates == other.gates && self.facts == other.facts && self.constants == other.constants
    }
}

impl Graph {
    pub fn new() -> Self {
        let (gates, facts, case_of, cases, constants) = Default::default();
        let (known_ops, known_constants, splats) = Default::default();
        let mut graph = Self {
            is_rich: false,
            gates,
            facts,
            case_of,
            cases,
            splats,
            constants,
            known_ops,
            known_constants,
        };
        assert_eq!([graph.splat(0), graph.splat(!0)], [ZERO, ONES]);
        graph
    }

    /// A copy that is only for reading.
    pub fn structure(&self) -> Self {
        let Self { gates, facts, constants, .. } = self;
        Self {
            gates: gates.clone(),
            facts: facts.clone(),
            constants: constants.clone(),
            ..Self::new()
        }
    }

    /// Frees what only the making of new operations needs.
    pub fn forget(&mut self) {
        self.known_ops = Memo::default();
    }

    pub fn len(&self) -> usize {
        self.gates.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (0..self.gates.len() as u32).map(Id)
    }

    pub fn gate(&self, id: Id) -> Gate {
        self.gates[id.index()]
    }

    pub fn operands(&self, id: Id) -> &[Id] {
        match &self.gates[id.index()] {
            Gate::Op(opcode, operands) => &operands[..opcode.arity()],
            Gate::Wire { value, .. } => std::slice::from_ref(value),
            _ => &[],
        }
    }

    pub fn facts(&self, id: Id) -> Facts {
        self.facts[id.index()]
    }

    pub fn cases(&self, id: Id) -> Option<Cases> {
        self.cases.get(self.case_of[id.index()] as usize).copied()
    }

    pub fn ones(&self, id: Id) -> u16 {
        self.facts(id).ones
    }

    pub fn is_mask(&self, id: Id) -> bool {
        self.facts(id).is_mask
    }

    pub fn value(&self, id: Id) -> Option<&Vector> {
        match self.gate(id) {
            Gate::Const(index) => Some(&self.constants[index as usize]),
            _ => None,
        }
    }

    /// The value of a constant that is the same in all lanes.
    pub fn uniform(&self, id: Id) -> Option<u16> {
        self.value(id).filter(|value| **value == Vector::splat(value.0[0])).map(|value| value.0[0])
    }

    /// The gate of which this one is the inverse.
    pub fn inverted(&self, id: Id) -> Option<Id> {
        match self.gate(id) {
            Gate::Op(Opcode::Xor, [inner, ONES, _]) => Some(inner),
            _ => None,
        }
    }

    /// A block's flag, and those of the blocks around it. `ZERO` has none.
    pub fn flags(&self, mut flag: Id) -> impl Iterator<Item = Id> {
        std::iter::from_fn(move || match self.gate(flag) {
            Gate::Asleep { within } => Some(std::mem::replace(&mut flag, within)),
            _ => None,
        })
    }

    /// For each gate, whether one of these is computed from it, or is it.
    pub fn cone(&self, roots: impl Iterator<Item = Id>) -> Vec<bool> {
        let mut is_in = vec![false; self.len()];
        roots.for_each(|id| is_in[id.index()] = true);
        for id in self.ids().rev() {
            if is_in[id.index()] {
                self.operands(id).iter().for_each(|operand| is_in[operand.index()] = true);
            }
        }
        is_in
    }

    /// Computes a gate's value in another way.
    pub fn replace(&mut self, id: Id, opcode: Opcode, operands: [Id; 3]) {
        self.gates[id.index()] = Gate::Op(opcode, operands);
    }

    /// Adds a gate that is no constant, just as it is.
    pub fn push(&mut self, gate: Gate, facts: Facts) -> Id {
        self.gates.push(gate);
        self.facts.push(facts);
        self.case_of.push(u32::MAX);
        Id(self.gates.len() as u32 - 1)
    }

    pub fn state(&mut self, facts: Facts) -> Id {
        self.push(Gate::State, facts)
    }

    pub fn constant(&mut self, value: Vector) -> Id {
        if let Some(&id) = self.known_constants.get(&value) {
            return id;
        }
        let ones = value.0.iter().fold(0, |ones, lane| ones | lane);
        let is_mask = value.0.iter().all(|lane| matches!(lane, 0 | 0xffff));
        let id = self.push(Gate::Const(self.constants.len() as u32), Facts { ones, is_mask });
        self.constants.push(value);
        self.known_constants.insert(value, id);
        id
    }

    pub fn splat(&mut self, value: u16) -> Id {
        self.splats.get(&value).copied().unwrap_or_else(|| {
            let id = self.constant(Vector::splat(value));
            *self.splats.entry(value).or_insert(id)
        })
    }

    pub fn unary(&mut self, opcode: Opcode, a: Id) -> Id {
        self.op(opcode, [a, ZERO, ZERO])
    }

    pub fn binary(&mut self, opcode: Opcode, a: Id, b: Id) -> Id {
        self.op(opcode, [a, b, ZERO])
    }

    /// An operation whose second operand is a constant.
    pub fn with(&mut self, opcode: Opcode, a: Id, constant: u16) -> Id {
        let b = self.splat(constant);
        self.binary(opcode, a, b)
    }

    pub fn not(&mut self, a: Id) -> Id {
        self.binary(Opcode::Xor, a, ONES)
    }

    pub fn and(&mut self, a: Id, b: Id) -> Id {
        self.binary(Opcode::And, a, b)
    }

    pub fn or(&mut self, a: Id, b: Id) -> Id {
        self.binary(Opcode::Or, a, b)
    }

    pub fn mux(&mut self, select: Id, then: Id, otherwise: Id) -> Id {
        self.op(Opcode::Mux, [select, then, otherwise])
    }

    /// The gate that computes an operation, which may be a simpler one or one that exists.
    pub fn op(&mut self, opcode: Opcode, mut operands: [Id; 3]) -> Id {
        // Slicing and joining ask for many of these.
        match (opcode, operands) {
            (Opcode::Shl(0) | Opcode::Shr(0), [a, ..]) => return a,
            (Opcode::Or, [ZERO, a, _]) | (Opcode::And, [a, ONES, _]) => return a,
            _ => {}
        }
        if let Some(a) = self.value(operands[0])
            && let (Some(b), Some(c)) = (self.value(operands[1]), self.value(operands[2]))
        {
            return self.constant(opcode.apply(a, b, c));
        }
        // One order for equal operations, with a constant last.
        let rank = |id: Id| (self.value(id).is_some(), id);
        if opcode.commutes() && rank(operands[0]) > rank(operands[1]) {
            operands.swap(0, 1);
        }
        if let Some(id) = self.known_ops.get((opcode, operands)) {
            return id;
        }
        let facts = Facts::after(opcode, operands.map(|id| self.facts(id)));
        let simpler = if facts.ones == 0 { Some(ZERO) } else { self.simplify(opcode, operands) };
        let id = simpler.unwrap_or_else(|| {
            let id = self.push(Gate::Op(opcode, operands), facts);
            if let Some(cases) = Cases::after(self, self.gate(id)) {
                self.case_of[id.index()] = self.cases.len() as u32;
                self.cases.push(cases);
            }
            id
        });
        self.known_ops.insert((opcode, operands), id);
        id
    }
}
