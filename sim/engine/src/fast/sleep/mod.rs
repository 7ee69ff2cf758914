//! Lets idle blocks sleep. [`guards`](super::guards) skip an idle datapath; this skips its control too.
//!
//! Each of the [`blocks`] has a flag, and a program jumps over all logic that only sleeping blocks
//! need. When a block's state has stood still for a while, a [`proof`] is sought that the next edge
//! changes none of it. That rests on a few values from outside, such as a `valid` that is low. The
//! block sleeps until one of those changes, so sleep changes no result.

mod blocks;
mod proof;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::{Graph, Id};
use super::guards::Store;
use super::vector::{LaneSet, Opcode, Vector};
pub use blocks::Blocks;
use proof::{Cone, Premise};

/// The edges from one look at the state of the blocks that are awake to the next.
const ROUND: u64 = 256;
/// A sleep of so many edges pays for its proof.
const WORTH_PROVING: u64 = 2048;
/// The most looks for which a block must stand still.
const MOST_PATIENCE: u32 = 64;

/// A program's gates, and the slot in which it reads each limb of state.
type Logic = (Graph, FxHashMap<Id, u32>);

/// The blocks of one program.
#[derive(Clone, Default)]
pub struct Sleepers {
    all: Vec<Sleeper>,
    logic: Option<Arc<Logic>>,
    /// The premises of all that sleep, but for those that are state of one of them.
    watched: Vec<Premise>,
    edges: u64,
    /// For tests: a proof is sought at every edge.
    is_restless: bool,
}

#[derive(Clone, Default)]
struct Sleeper {
    /// The slots of its flag and of those around it, which are set while all in them sleep.
    flags: Vec<u32>,
    stores: Vec<Store>,
    cone: Option<Cone>,
    /// The edge at which it fell asleep, if it sleeps.
    since: Option<u64>,
    premises: Vec<Premise>,
    /// Of its state at the last look.
    checksum: Vector,
    /// The looks that have found that unchanged, and how many of them are too few for a proof.
    calm: u32,
    patience: u32,
}

impl Sleepers {
    /// `slots` has the graph's state and flags.
    pub fn new(graph: &Graph, stores: &[Store], slots: impl Fn(Id) -> Option<u32>) -> Self {
        let mut blocks = BTreeMap::<Id, Vec<Store>>::new();
        for store in stores.iter().filter(|store| graph.flags(store.asleep).next().is_some()) {
            blocks.entry(store.asleep).or_default().push(*store);
        }
        let sleeper = |(flag, stores)| {
            let flags = graph.flags(flag).filter_map(&slots).collect();
            Sleeper { flags, stores, ..Sleeper::default() }
        };
        let logic = (!blocks.is_empty()).then(|| {
            let leaves = graph.ids().filter(|&id| graph.operands(id).is_empty());
            Arc::new((graph.clone(), leaves.filter_map(|id| Some((id, slots(id)?))).collect()))
        });
        Self { all: blocks.into_iter().map(sleeper).collect(), logic, ..Self::default() }
    }

    pub fn restless(self, is_restless: bool) -> Self {
        Self { is_restless, ..self }
    }

    /// Sets the flags for the edge that is about to run.
    pub fn decide(&mut self, vectors: &mut [Vector]) {
        let Some(logic) = &self.logic else { return };
        self.edges += 1;
        let mut has_changed = !self.watched.iter().all(|premise| premise.holds(vectors));
        if has_changed {
            self.all.iter_mut().for_each(|sleeper| sleeper.check(vectors, self.edges));
        }
        if self.is_restless || self.edges.is_multiple_of(ROUND) {
            for sleeper in self.all.iter_mut().filter(|sleeper| sleeper.since.is_none()) {
                if self.is_restless || sleeper.stands_still(vectors) {
                    has_changed |= sleeper.falls_asleep(logic, vectors, self.edges);
                }
            }
        }
        if has_changed {
            self.set_flags(vectors);
            self.choose_watched(vectors);
        }
    }

    /// For when anything but the program has changed a block's own state.
    pub fn wake(&mut self, vectors: &mut [Vector]) {
        self.all.iter_mut().for_each(|sleeper| sleeper.since = None);
        self.watched.clear();
        self.set_flags(vectors);
    }

    fn set_flags(&self, vectors: &mut [Vector]) {
        for (sleeps, flag) in [(true, Vector::splat(!0)), (false, Vector::splat(0))] {
            let sleepers = self.all.iter().filter(|sleeper| sleeper.since.is_some() == sleeps);
            sleepers.flat_map(|it| &it.flags).for_each(|&slot| vectors[slot as usize] = flag);
        }
    }

    fn choose_watched(&mut self, vectors: &[Vector]) {
        let asleep = || self.all.iter().filter(|sleeper| sleeper.since.is_some());
        let mut lanes = vec![0; vectors.len()];
        asleep().flat_map(|it| &it.premises).for_each(|it| lanes[it.slot as usize] |= it.lanes);
        asleep().flat_map(|it| &it.stores).for_each(|it| lanes[it.slot as usize] = 0);
        let slots = (0..).zip(lanes).filter(|it| it.1 != 0);
        self.watched = slots.map(|(slot, lanes)| Premise::new(vectors, slot, lanes)).collect();
    }

    /// How many of the stores belong to blocks that sleep, and how many to any block.
    #[cfg(test)]
    pub fn count(&self) -> (usize, usize) {
        let asleep = self.all.iter().filter(|sleeper| sleeper.since.is_some());
        (asleep.map(|it| it.stores.len()).sum(), self.all.iter().map(|it| it.stores.len()).sum())
    }
}

impl Sleeper {
    /// Wakes it if a premise no longer holds.
    fn check(&mut self, vectors: &[Vector], edge: u64) {
        let (Some(since), Some(cone)) = (self.since, &mut self.cone) else { return };
        let Some(broken) = self.premises.iter().find(|it| !it.holds(vectors)) else { return };
        self.since = None;
        if edge - since >= WORTH_PROVING {
            self.patience = 0;
        } else {
            cone.distrust(broken);
        }
    }

    fn falls_asleep(&mut self, (graph, slots): &Logic, vectors: &[Vector], edge: u64) -> bool {
        // It waits longer next time, unless a long sleep shows that the proof was worth it.
        (self.calm, self.patience) = (0, MOST_PATIENCE.min(2 * self.patience + 1));
        let cone = self.cone.get_or_insert_with(|| Cone::new(graph, slots, &self.stores));
        let Some(premises) = cone.prove(graph, vectors) else { return false };
        (self.since, self.premises) = (Some(edge), premises);
        true
    }

    fn stands_still(&mut self, vectors: &[Vector]) -> bool {
        let add = |sum: Vector, store: &Store| {
            let lanes = Vector::mask(store.lanes as LaneSet);
            let value = Opcode::And.apply(&vectors[store.slot as usize], &lanes, &lanes);
            Opcode::Add.apply(&sum, &value, &value)
        };
        let checksum = self.stores.iter().filter(|it| it.keeps).fold(Vector::default(), add);
        let is_same = std::mem::replace(&mut self.checksum, checksum) == checksum;
        self.calm = if is_same { self.calm + 1 } else { 0 };
        self.calm > self.patience
    }
}
