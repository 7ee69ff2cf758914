//! Proves that an edge would change nothing that a block stores, from as few values as it can.
//!
//! A zero into an `And` decides it whatever the other operand is, and a mux needs only the arm that
//! it chooses. So a walk back from the stores reaches only some of the state: the *premises*.

use std::array::from_fn;

use super::super::gather::source_lanes;
use super::super::graph::{Gate, Graph, Id};
use super::super::guards::Store;
use super::super::host::widely;
use super::super::vector::{LaneSet, Opcode, Vector};

/// What a premise costs more for each short sleep that it has ended.
const DISTRUST: u16 = 64;
/// If an operand decides a gate at no more than this cost, the others are not looked at.
const CHEAP: u16 = 2;

/// Some lanes of a slot stay as they are.
#[derive(Clone, Copy)]
pub struct Premise {
    pub slot: u32,
    pub lanes: LaneSet,
}

/// While its premises hold, no store of a block changes its slot.
#[derive(Clone, Default)]
pub struct Proof {
    pub premises: Vec<Premise>,
    /// Those, and the block's own state as far as it matters, each with its value.
    grounds: Vec<(Premise, Vector)>,
}

impl Proof {
    /// Whether it is good for the present state.
    #[inline(always)]
    pub fn applies(&mut self, vectors: &[Vector]) -> bool {
        let fails = |(it, value): &(Premise, Vector)| {
            differing(&vectors[it.slot as usize], value) & it.lanes != 0
        };
        // What fails now is likely to fail next time.
        self.grounds.iter().position(fails).map(|at| self.grounds.swap(0, at)).is_none()
    }
}

pub struct Prover<'a> {
    graph: &'a Graph,
    /// The slot of each gate that is state.
    slots: &'a [u32],
    /// The gates that this proof has computed, each after the operands that it needs, and their places.
    known: Vec<(Id, Known)>,
    places: &'a mut [u32],
    stack: Vec<Id>,
}

impl<'a> Prover<'a> {
    pub fn new(graph: &'a Graph, slots: &'a [u32], scratch: &'a mut Vec<u32>) -> Self {
        scratch.resize(graph.len(), 0);
        Self { graph, slots, known: vec![], places: scratch, stack: vec![] }
    }

    /// A place left from another proof has another gate, or none.
    #[inline(always)]
    fn find(&self, id: Id) -> Option<&Known> {
        self.known.get(self.places[id.index()] as usize).filter(|it| it.0 == id).map(|it| &it.1)
    }

    /// None if a store is about to change its slot. `own` has their slots in order, and the proof does
    /// without the `distrusted` ones if it can.
    pub fn prove(
        &mut self,
        stores: &[Store],
        own: &[u32],
        distrusted: &[u32],
        vectors: &[Vector],
    ) -> Option<Proof> {
        self.known.clear();
        let is_own = |slot: u32| own.binary_search(&slot).is_ok();
        let state = |slot: u32| {
            let wakes = distrusted.iter().filter(|&&it| it == slot).count() as u16;
            Known::leaf(
                vectors[slot as usize],
                u16::from(!is_own(slot)) + DISTRUST.saturating_mul(wakes),
            )
        };
        let (mut roots, mut grounds) = (vec![], vec![]);
        for &Store { slot, enable, value, lanes, .. } in stores {
            let (lanes, enable) = (lanes as LaneSet, self.compute(enable, &state));
            if self.known[enable].1.is_surely(0, lanes) {
                roots.push((enable, lanes));
                continue;
            }
            let value = self.compute(value, &state);
            let [when, new] = [enable, value].map(|place| &self.known[place].1);
            let change = Known::after(Opcode::Xor, [new, &state(slot), new]);
            let change = Known::after(Opcode::And, [when, &change, when]);
            if differing(&change.value, &Vector::default()) & lanes != 0 {
                return None;
            }
            roots.extend([(enable, lanes & change.needs[0]), (value, lanes & change.needs[1])]);
            grounds.push(Premise { slot, lanes: lanes & change.needs[1] });
        }

        let mut wanted: Vec<LaneSet> = vec![0; self.known.len()];
        roots.into_iter().for_each(|(place, lanes)| wanted[place] |= lanes);
        for (place, (id, Known { needs, .. })) in self.known.iter().enumerate().rev() {
            match (self.graph.gate(*id), wanted[place]) {
                (Gate::Op(opcode, operands), lanes @ 1..) => {
                    let lanes = source_lanes(self.graph, opcode, operands[1], lanes.into());
                    for index in (0..opcode.arity()).filter(|&index| needs[index] != 0) {
                        wanted[self.places[operands[index].index()] as usize] |=
                            lanes[index] as LaneSet & needs[index];
                    }
                }
                (Gate::State, lanes @ 1..) => {
                    grounds.push(Premise { slot: self.slots[id.index()], lanes });
                }
                _ => {}
            }
        }
        let premises = grounds.iter().copied().filter(|it| !is_own(it.slot)).collect();
        let grounds = grounds.into_iter().map(|it| (it, vectors[it.slot as usize])).collect();
        Some(Proof { premises, grounds })
    }

    /// The place of a gate among the known.
    fn compute(&mut self, root: Id, state: &impl Fn(u32) -> Known) -> usize {
        self.stack.push(root);
        widely(
            #[inline(always)]
            || {
                while let Some(&id) = self.stack.last() {
                    if self.find(id).is_some() {
                        self.stack.pop();
                        continue;
                    }
                    match self.try_compute(id, state) {
                        Ok(known) => {
                            self.places[id.index()] = self.known.len() as u32;
                            self.known.push((id, known));
                        }
                        Err(operand) => self.stack.push(operand),
                    }
                }
            },
        );
        self.places[root.index()] as usize
    }

    /// Fails with an operand that must be computed first.
    #[inline(always)]
    fn try_compute(&self, id: Id, state: &impl Fn(u32) -> Known) -> Result<Known, Id> {
        let (opcode, operands) = match (self.graph.gate(id), self.graph.value(id)) {
            (_, Some(&value)) => return Ok(Known::leaf(value, 0)),
            (Gate::Op(opcode, operands), _) => (opcode, operands),
            _ => return Ok(state(self.slots[id.index()])),
        };
        let operand = |index: usize| {
            let id = operands[if index < opcode.arity() { index } else { 0 }];
            self.find(id).ok_or(id)
        };
        // The operand that is more likely to decide alone: the select, or the one with less behind it.
        let first =
            usize::from(opcode != Opcode::Mux && opcode.arity() > 1 && operands[1] < operands[0]);
        let decider = operand(first)?;
        let alone = |bits, index: usize| match decider.is_surely(bits, !0) {
            true => operand(index).map(|chosen| Some((chosen, index))),
            false => Ok(None),
        };
        let chosen = match (opcode, first) {
            (Opcode::And, _) | (Opcode::AndNot, 1) => alone(0, first)?,
            (Opcode::Or, _) => alone(!0, first)?,
            (Opcode::Mux, _) => alone(!0, 1)?.or(alone(0, 2)?),
            (Opcode::AndNot, _) if decider.is_surely(!0, !0) => {
                return Ok(Known {
                    value: Vector::default(),
                    cost: decider.cost,
                    needs: [!0, 0, 0],
                });
            }
            _ => None,
        };
        Ok(match chosen {
            Some((chosen, index)) => Known {
                value: chosen.value,
                cost: Opcode::Max.apply(&chosen.cost, &decider.cost, &decider.cost),
                needs: from_fn(|it| if it == first || it == index { !0 } else { 0 }),
            },
            None => Known::after(opcode, [operand(0)?, operand(1)?, operand(2)?]),
        })
    }
}

/// A gate's present value, and how it comes about.
struct Known {
    value: Vector,
    /// In each lane, the cost of the premises behind the value.
    cost: Vector,
    /// For each operand, the lanes in which the value depends on it.
    needs: [LaneSet; 3],
}

impl Known {
    #[inline(always)]
    fn leaf(value: Vector, cost: u16) -> Self {
        Self { value, cost: Vector::splat(cost), needs: [0; 3] }
    }

    /// Whether it has these bits in some lanes, for a cheap reason.
    #[inline(always)]
    fn is_surely(&self, bits: u16, lanes: LaneSet) -> bool {
        let is_dear = Opcode::Below.apply(&Vector::splat(CHEAP), &self.cost, &self.cost);
        (differing(&self.value, &Vector::splat(bits)) | is_dear.lanes()) & lanes == 0
    }

    #[inline(always)]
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
                    needs: [!0, 0, 0],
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

/// The lanes in which two vectors differ.
#[inline(always)]
pub fn differing(a: &Vector, b: &Vector) -> LaneSet {
    !equal(a, b).lanes()
}

#[inline(always)]
fn equal(a: &Vector, b: &Vector) -> Vector {
    Opcode::Equal.apply(a, b, b)
}
