//! The state on which sleeping blocks depend. It is looked at before every edge.

use super::super::vector::{LaneSet, Opcode, Vector};
use super::proof::{Premise, differing};

#[derive(Clone, Default)]
pub struct Watch {
    /// The slots to look at. Each has the value that it must keep, and a mask of the lanes that matter.
    watched: Vec<u32>,
    values: Vec<[Vector; 2]>,
    slots: Vec<Slot>,
}

#[derive(Clone, Default)]
struct Slot {
    /// The blocks that sleep while some of its lanes stay as they are.
    dependants: Vec<(usize, LaneSet)>,
    /// It is state of a block that sleeps, so it cannot change.
    is_still: bool,
    /// Its place among the watched.
    place: Option<usize>,
}

impl Watch {
    /// Whether all premises hold.
    #[inline(always)]
    pub fn is_quiet(&self, vectors: &[Vector]) -> bool {
        let mut changes = Vector::default();
        for (&slot, [value, mask]) in self.watched.iter().zip(&self.values) {
            let change = Opcode::Xor.apply(&vectors[slot as usize], value, value);
            changes = Opcode::Or.apply(&changes, &Opcode::And.apply(&change, mask, mask), mask);
        }
        changes == Vector::default()
    }

    /// The blocks whose premises do not, each with the slot that has changed.
    pub fn disturbed(&self, vectors: &[Vector]) -> Vec<(usize, u32)> {
        let mut blocks = vec![];
        for (&slot, [value, _]) in self.watched.iter().zip(&self.values) {
            let changed @ 1.. = differing(&vectors[slot as usize], value) else { continue };
            let dependants =
                self.slots[slot as usize].dependants.iter().filter(|it| it.1 & changed != 0);
            blocks.extend(dependants.map(|it| (it.0, slot)));
        }
        blocks
    }

    /// Notes that a block with these premises and this state has fallen asleep, or woken.
    pub fn note(
        &mut self,
        block: usize,
        sleeps: bool,
        premises: &[Premise],
        own: &[u32],
        vectors: &[Vector],
    ) {
        self.slots.resize_with(vectors.len(), Slot::default);
        for premise in premises {
            let dependants = &mut self.slots[premise.slot as usize].dependants;
            dependants.retain(|it| it.0 != block);
            dependants.extend(sleeps.then_some((block, premise.lanes)));
        }
        own.iter().for_each(|&slot| self.slots[slot as usize].is_still = sleeps);
        let slots = premises.iter().map(|it| it.slot).chain(own.iter().copied());
        slots.for_each(|slot| self.renew(slot, vectors));
    }

    #[inline(always)]
    fn renew(&mut self, slot: u32, vectors: &[Vector]) {
        if let Some(place) = self.slots[slot as usize].place.take() {
            self.watched.swap_remove(place);
            self.values.swap_remove(place);
            self.watched
                .get(place)
                .into_iter()
                .for_each(|it| self.slots[*it as usize].place = Some(place));
        }
        let Slot { dependants, is_still, place } = &mut self.slots[slot as usize];
        let lanes = dependants.iter().fold(0, |all, it| all | it.1);
        if lanes != 0 && !*is_still {
            *place = Some(self.watched.len());
            self.watched.push(slot);
            self.values.push([vectors[slot as usize], Vector::mask(lanes)]);
        }
    }
}
