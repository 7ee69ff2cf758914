//! The vectors that tapes work on: state, constants, and room for results.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Id};
use super::tape::{Step, Tape, Value};
use super::vector::Vector;

/// A result that lives for at most so many steps gets a preferred slot, if one is free.
const SHORT_LIFE: usize = 600;

#[derive(Clone, Default, PartialEq)]
pub struct Slots {
    pub vectors: Vec<Vector>,
    /// The slots of state and constants.
    of_gate: FxHashMap<Id, u32>,
    constants: FxHashSet<u32>,
    /// Slots for results, which all tapes share.
    scratch: Vec<u32>,
    /// The first of those that generated code reaches with short addresses.
    near: Option<u32>,
    /// For a slot that has a shadow: the part that sets it, and the shadow.
    shadows: FxHashMap<u32, (usize, u32)>,
}

impl Slots {
    pub fn add(&mut self) -> u32 {
        self.add_run(1)
    }

    /// The slot of state or a constant. One that is new gets the next.
    pub fn of(&mut self, graph: &Graph, id: Id) -> u32 {
        *self.of_gate.entry(id).or_insert_with(|| {
            let slot = self.vectors.len() as u32;
            self.vectors.push(graph.value(id).copied().unwrap_or_default());
            self.constants.extend(graph.value(id).map(|_| slot));
            slot
        })
    }

    pub fn find(&self, id: Id) -> Option<u32> {
        self.of_gate.get(&id).copied()
    }

    /// The first of `count` new slots.
    pub fn add_run(&mut self, count: usize) -> u32 {
        let first = self.vectors.len();
        self.vectors.resize(first + count, Vector::default());
        first as u32
    }

    /// The first of `count` slots, which are the same at each call.
    pub fn near(&mut self, count: usize) -> u32 {
        let first = self.near.unwrap_or_else(|| self.add_run(count));
        *self.near.insert(first)
    }

    /// Gives a shadow to a slot that a part sets.
    pub fn add_shadow(&mut self, slot: u32, part: usize) {
        let shadow = self.add();
        self.shadows.insert(slot, (part, shadow));
    }

    /// Where a part reads the state of a slot. A reader in another partition is none of the parts.
    pub fn seen_by(&self, slot: u32, reader: Option<usize>) -> u32 {
        self.shadows.get(&slot).filter(|it| Some(it.0) != reader).map_or(slot, |it| it.1)
    }

    /// Starts on another graph. Each gate of the old one that is given with a new one passes its
    /// slot on to that.
    pub fn rebind(&mut self, same: impl Iterator<Item = (Id, Id)>) {
        self.of_gate = same.map(|(old, new)| (new, self.of_gate[&old])).collect();
    }

    pub fn is_constant(&self, slot: u32) -> bool {
        self.constants.contains(&slot)
    }

    /// The slot of each value. A result that `needs_slot` gets the one that was freed last, which is
    /// likely still in the cache.
    pub fn share_scratch(
        &mut self,
        tape: &Tape,
        needs_slot: impl Fn(Value) -> bool,
        preferred: &[u32],
    ) -> Vec<u32> {
        let mut last_use = vec![0; tape.homes.len()];
        for (at, step) in tape.steps.iter().enumerate() {
            step.operands().for_each(|value| last_use[value as usize] = at);
        }
        let mut homes: Vec<u32> = tape.homes.iter().map(|home| home.unwrap_or(0)).collect();
        let mut pools: [Vec<u32>; 2] =
            [preferred, &self.scratch].map(|pool| pool.iter().rev().copied().collect());
        let mut pool_of: Vec<Option<usize>> = vec![None; homes.len()];
        for (at, step) in tape.steps.iter().enumerate() {
            for value in step.operands().map(|value| value as usize) {
                if let Some(pool) = pool_of[value].take_if(|_| last_use[value] == at) {
                    pools[pool].push(homes[value]);
                }
            }
            if let Step::Op { result, .. } = *step
                && needs_slot(result)
            {
                let result = result as usize;
                let pool = usize::from(pools[0].is_empty() || last_use[result] > at + SHORT_LIFE);
                pool_of[result] = Some(pool);
                homes[result] = pools[pool].pop().unwrap_or_else(|| {
                    let slot = self.add();
                    self.scratch.push(slot);
                    slot
                });
            }
        }
        homes
    }
}
