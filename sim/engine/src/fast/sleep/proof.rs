//! Proves that an edge would change nothing that a block stores, from as few values as it can.
//!
//! A zero into an `And` decides it whatever the other operand is, and a mux needs only the arm that
//! it chooses. So a walk back from the stores reaches only some of the state: the *premises*.

use std::array::from_fn;

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::gather::source_lanes;
use super::super::graph::{Gate, Graph, Id};
use super::super::guards::Store;
use super::super::vector::{LaneSet, Opcode, Vector};

/// What a premise costs more for each short sleep that it has ended.
const DISTRUST: u16 = 64;

/// Some lanes of a slot have a value.
#[derive(Clone)]
pub struct Premise {
    value: Vector,
    pub slot: u32,
    pub lanes: LaneSet,
}

impl Premise {
    /// That they stay as they are.
    pub fn new(vectors: &[Vector], slot: u32, lanes: LaneSet) -> Self {
        Self { value: vectors[slot as usize], slot, lanes }
    }

    #[inline(always)]
    pub fn holds(&self, vectors: &[Vector]) -> bool {
        equal(&vectors[self.slot as usize], &self.value).lanes() & self.lanes == self.lanes
    }
}

/// All the logic behind a block's stores. Operands come before their users.
#[derive(Clone)]
pub struct Cone {
    nodes: Vec<Node>,
    /// For each store, the node that is zero unless it changes its slot, and the lanes that matter.
    changes: Vec<(u32, LaneSet)>,
}

#[derive(Clone, Copy)]
enum Node {
    Const(Id),
    /// A slot that only the block itself sets.
    Own(u32),
    Other {
        slot: u32,
        cost: u16,
    },
    /// With the gate of its second operand, which is the pattern of a shuffle.
    Op(Opcode, [u32; 3], Id),
}

impl Cone {
    pub fn new(graph: &Graph, slots: &FxHashMap<Id, u32>, stores: &[Store]) -> Self {
        let own: FxHashSet<u32> = stores.iter().map(|store| store.slot).collect();
        let is_needed = graph.cone(stores.iter().flat_map(|store| [store.enable, store.value]));
        let (mut nodes, mut places) = (vec![], vec![0; graph.len()]);
        let mut push = |node| {
            nodes.push(node);
            nodes.len() as u32 - 1
        };
        for id in graph.ids().filter(|id| is_needed[id.index()]) {
            places[id.index()] = push(match graph.gate(id) {
                Gate::Const(_) => Node::Const(id),
                Gate::Op(opcode, ids) => Node::Op(opcode, ids.map(|id| places[id.index()]), ids[1]),
                _ if own.contains(&slots[&id]) => Node::Own(slots[&id]),
                _ => Node::Other { slot: slots[&id], cost: 1 },
            });
        }
        let change = |&Store { slot, enable, value, lanes, .. }: &Store| {
            let old = push(Node::Own(slot));
            let differs = push(Node::Op(Opcode::Xor, [old, places[value.index()], 0], value));
            (
                push(Node::Op(Opcode::And, [places[enable.index()], differs, 0], value)),
                lanes as LaneSet,
            )
        };
        let changes = stores.iter().map(change).collect();
        Self { nodes, changes }
    }

    /// While these hold, no store changes its slot. None if one is about to.
    pub fn prove(&self, graph: &Graph, vectors: &[Vector]) -> Option<Vec<Premise>> {
        let mut known: Vec<Known> = Vec::with_capacity(self.nodes.len());
        for &node in &self.nodes {
            let leaf = |value, cost| Known { value, cost: Vector::splat(cost), needs: [0; 3] };
            known.push(match node {
                Node::Const(id) => leaf(*graph.value(id)?, 0),
                Node::Own(slot) => leaf(vectors[slot as usize], 0),
                Node::Other { slot, cost } => leaf(vectors[slot as usize], cost),
                Node::Op(opcode, at, _) => Known::after(opcode, at.map(|at| &known[at as usize])),
            });
        }
        let mut wanted: Vec<LaneSet> = vec![0; known.len()];
        for &(node, lanes) in &self.changes {
            if equal(&known[node as usize].value, &Vector::default()).lanes() & lanes != lanes {
                return None;
            }
            wanted[node as usize] = lanes;
        }
        let mut premises = vec![];
        for (node, Known { needs, .. }) in known.iter().enumerate().rev() {
            match (self.nodes[node], wanted[node]) {
                (_, 0) | (Node::Const(_) | Node::Own(_), _) => {}
                (Node::Other { slot, .. }, lanes) => {
                    premises.push(Premise::new(vectors, slot, lanes))
                }
                (Node::Op(opcode, operands, pattern), lanes) => {
                    let lanes = source_lanes(graph, opcode, pattern, lanes.into());
                    for index in 0..opcode.arity() {
                        wanted[operands[index] as usize] |= lanes[index] as LaneSet & needs[index];
                    }
                }
            }
        }
        Some(premises)
    }

    /// Later proofs do without this premise if they can.
    pub fn distrust(&mut self, premise: &Premise) {
        for node in &mut self.nodes {
            if let Node::Other { slot, cost } = node
                && *slot == premise.slot
            {
                *cost = cost.saturating_add(DISTRUST);
            }
        }
    }
}

/// A node's present value, and how it comes about.
struct Known {
    value: Vector,
    /// In each lane, the cost of the premises behind the value.
    cost: Vector,
    /// For each operand, the lanes in which the value depends on it.
    needs: [LaneSet; 3],
}

impl Known {
    fn after(opcode: Opcode, operands @ [a, b, c]: [&Self; 3]) -> Self {
        let value = opcode.apply(&a.value, &b.value, &c.value);
        let is = |it: &Self, bits: u16| equal(&it.value, &Vector::splat(bits)).lanes();
        let no_dearer = |a: &Self, b: &Self| {
            equal(&Opcode::Max.apply(&a.cost, &b.cost, &b.cost), &b.cost).lanes()
        };
        // Either operand may decide alone.
        let either = |by_a: LaneSet, by_b: LaneSet| {
            let by_a = by_a & (!by_b | no_dearer(a, b));
            [by_a | !by_b, !by_a, 0]
        };
        let needs = match opcode {
            Opcode::And => either(is(a, 0), is(b, 0)),
            Opcode::AndNot => either(is(a, !0), is(b, 0)),
            Opcode::Or => either(is(a, !0), is(b, !0)),
            Opcode::Mux => {
                let (then, otherwise) = (is(a, !0), is(a, 0));
                let other_arm = then & !no_dearer(a, c) | otherwise & !no_dearer(a, b);
                let by_arms = equal(&b.value, &c.value).lanes() & other_arm;
                [!by_arms, by_arms | !otherwise, by_arms | !then]
            }
            Opcode::Half(_) | Opcode::Shuffle => {
                return Self {
                    value,
                    cost: opcode.apply(&a.cost, &b.value, &c.value),
                    needs: [!0; 3],
                };
            }
            _ => from_fn(|index| if index < opcode.arity() { !0 } else { 0 }),
        };
        let mut cost = Vector::default();
        for (operand, lanes) in operands.iter().zip(needs) {
            let mask = Vector::mask(lanes).0;
            cost.0 = from_fn(|lane| cost.0[lane].saturating_add(operand.cost.0[lane] & mask[lane]));
        }
        Self { value, cost, needs }
    }
}

#[inline(always)]
fn equal(a: &Vector, b: &Vector) -> Vector {
    Opcode::Equal.apply(a, b, b)
}
