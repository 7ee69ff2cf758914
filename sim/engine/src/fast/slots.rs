//! The vectors that tapes work on: state, constants, and room for results.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Id};
use super::pairing::Twins;
use super::tape::{Step, Tape};
use super::vector::Vector;

/// Results that live for at most so many steps share a few slots, which can get short addresses.
const SHORT_LIFE: usize = 600;

#[derive(Clone, Default, PartialEq)]
pub struct Slots {
    pub vectors: Vec<Vector>,
    /// The slots of state, and of the constants that more than a tape reads.
    of_gate: FxHashMap<Id, u32>,
    /// For a slot that has a shadow: the part that sets it, and the shadow.
    shadows: FxHashMap<u32, (usize, u32)>,
    foremost: FxHashSet<u32>,
}

impl Slots {
    pub fn add(&mut self) -> u32 {
        self.vectors.push(Vector::default());
        self.vectors.len() as u32 - 1
    }

    /// The first of some new slots, which is even.
    fn add_run(&mut self, count: usize) -> u32 {
        let first = self.vectors.len().next_multiple_of(2);
        self.vectors.resize(first + count, Vector::default());
        first as u32
    }

    /// The slot of state or a constant. One that is new gets the next.
    pub fn of(&mut self, graph: &Graph, id: Id) -> u32 {
        *self.of_gate.entry(id).or_insert_with(|| {
            self.vectors.push(graph.value(id).copied().unwrap_or_default());
            self.vectors.len() as u32 - 1
        })
    }

    /// Where a part reads a gate, if that has a slot.
    pub fn read_by(&self, id: Id, part: usize) -> Option<u32> {
        self.of_gate.get(&id).map(|&slot| self.seen_by(slot, Some(part)))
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

    /// Asks for a slot to be among the first when they are arranged.
    pub fn bring_forward(&mut self, slot: u32) {
        self.foremost.insert(slot);
    }

    /// Puts twins first and side by side, and gives the new number of each slot.
    pub fn arrange(&mut self, twins: &Twins) -> Vec<u32> {
        let mut all: Vec<u32> = (0..self.vectors.len() as u32).collect();
        all.sort_by_key(|slot| !self.foremost.contains(slot));
        let pairs = all.iter().filter_map(|&slot| Some([slot, twins.upper_of(slot)?])).flatten();
        let order: Vec<u32> =
            pairs.chain(all.iter().copied().filter(|&it| twins.is_single(it))).collect();
        self.foremost.clear();
        let mut moved = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&old, new)| moved[old as usize] = new);
        self.vectors = order.iter().map(|&old| self.vectors[old as usize]).collect();
        self.of_gate.values_mut().for_each(|slot| *slot = moved[*slot as usize]);
        let shadow = |(slot, (part, it)): (u32, (_, u32))| {
            (moved[slot as usize], (part, moved[it as usize]))
        };
        self.shadows = self.shadows.drain().map(shadow).collect();
        moved
    }

    /// The slot of each value that is read from one, as often as `reads` says. Constants get theirs in
    /// that order. A result gets the one that was freed last, which is likely still in the cache.
    pub fn assign(&mut self, tape: &Tape, reads: &[u32]) -> Vec<u32> {
        let size = |value: usize| tape.forms[value].slots();
        let mut last_use = vec![0; tape.homes.len()];
        for (at, step) in tape.steps.iter().enumerate() {
            step.operands().for_each(|value| last_use[value as usize] = at);
        }
        // Pools of narrow and of wide places, for long lives and then for short ones.
        let (mut free, mut lengths): ([Vec<u32>; 4], [u32; 4]) = Default::default();
        let mut places: Vec<Option<(usize, u32)>> = vec![None; tape.homes.len()];
        for (at, step) in tape.steps.iter().enumerate() {
            for value in step.operands().map(|value| value as usize) {
                if let Some((pool, place)) = places[value].filter(|_| last_use[value] == at) {
                    free[pool].push(place);
                    last_use[value] = 0;
                }
            }
            if let Step::Op { result, .. } = *step
                && let result = result as usize
                && reads[result] > 0
            {
                let pool = 2 * usize::from(last_use[result] <= at + SHORT_LIFE) + size(result) - 1;
                let place = free[pool].pop().unwrap_or(lengths[pool]);
                lengths[pool] = lengths[pool].max(place + size(result) as u32);
                places[result] = Some((pool, place));
            }
        }
        let pools = lengths.map(|length| self.add_run(length as usize));
        let home = |(home, place): (&Option<u32>, Option<(usize, u32)>)| {
            home.or(place.map(|(pool, place)| pools[pool] + place)).unwrap_or(0)
        };
        let mut homes: Vec<u32> = tape.homes.iter().zip(places).map(home).collect();

        let mut constants: Vec<_> = tape.constants.iter().collect();
        constants.sort_by_key(|it| Reverse(reads[it.0 as usize]));
        self.add_run(0);
        for (value, halves) in constants {
            homes[*value as usize] = self.vectors.len() as u32;
            self.vectors.extend(&halves[..size(*value as usize)]);
        }
        homes
    }
}
