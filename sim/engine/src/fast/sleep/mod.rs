//! Lets idle blocks sleep. [`guards`](super::guards) skip an idle datapath; this skips its control too.
//!
//! Each of the [`blocks`] has a flag, as have some [`sets`] of them, and a program jumps over all logic
//! that only sleeping blocks need. When a block's state has stood still for a while, a [`proof`] is
//! sought that the next edge changes none of it. That rests on a few values from outside, such as a
//! `valid` that is low. The block sleeps until the [`watch`] sees one of those change, so sleep changes
//! no result. Proofs are dear, so a block keeps its last, and sleeps again whenever that applies.

mod blocks;
mod proof;
mod sets;
mod watch;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::{Graph, Id};
use super::guards::Store;
use super::host::widely;
use super::vector::{LaneSet, Opcode, Vector};
pub use blocks::Blocks;
use proof::{Proof, Prover, differing};
pub use sets::{SharedFlag, assign as assign_flags};
use watch::Watch;

/// The edges from one glance to the next, which asks whether a block's last proof applies again,
const GLANCE: u64 = 64;
/// and from one look to the next, which asks whether it stands still for a new one.
const ROUND: u64 = 256;
/// A sleep of so many edges pays for falling asleep and waking, and one of so many for a proof too.
const WORTH_SLEEPING: u64 = 128;
const WORTH_PROVING: u64 = 16_384;
/// The most glances that a block leaves out, and the most looks for which it must stand still.
const MOST_PATIENCE: u32 = 64;

/// What a program's blocks are made of. All groups of a module share it.
pub struct Plan {
    graph: Graph,
    /// The slot in which the program reads each gate that is state.
    slots: Vec<u32>,
    blocks: Vec<Block>,
    /// The slot of each flag.
    flags: Vec<u32>,
}

struct Block {
    stores: Vec<Store>,
    /// Their slots, in rising order.
    own: Vec<u32>,
    /// The flags that are set only while it sleeps.
    flags: Vec<usize>,
}

/// The blocks of one program, as they are now.
#[derive(Clone, Default)]
pub struct Sleepers {
    plan: Option<Arc<Plan>>,
    all: Vec<Sleeper>,
    /// For each flag, how many of its blocks are awake.
    awake: Vec<u32>,
    watch: Watch,
    /// For the prover.
    scratch: Vec<u32>,
    edges: u64,
    /// For tests: a proof is sought at every edge.
    is_restless: bool,
}

#[derive(Clone, Default)]
struct Sleeper {
    /// The edge at which it fell asleep, if it sleeps.
    since: Option<u64>,
    proof: Option<Proof>,
    /// The slots that have ended short sleeps, once for each.
    distrusted: Vec<u32>,
    /// The glances to leave out now, and after the next sleep that is too short.
    hesitation: u32,
    next_hesitation: u32,
    /// Of its state at the last look.
    checksum: Vector,
    /// The looks that have found that unchanged, and how many of them are too few for a proof.
    calm: u32,
    patience: u32,
}

impl Plan {
    /// `slots` has the graph's state and flags. None if there is no block.
    pub fn new(
        graph: &Graph,
        stores: &[Store],
        shared: &[SharedFlag],
        slots: impl Fn(Id) -> Option<u32>,
    ) -> Option<Self> {
        let mut of_flag = BTreeMap::<Id, Vec<Store>>::new();
        for store in stores.iter().filter(|store| graph.flags(store.asleep).next().is_some()) {
            of_flag.entry(store.asleep).or_default().push(*store);
        }
        let mut sets = FxHashMap::<u32, Vec<u32>>::default();
        for (flag, blocks) in shared {
            blocks.iter().for_each(|&block| sets.entry(block).or_default().push(*flag));
        }
        let (mut flags, mut numbers) = (vec![], FxHashMap::default());
        let block = |(flag, stores): (Id, Vec<Store>)| {
            let sets = slots(flag).and_then(|slot| sets.remove(&slot)).into_iter().flatten();
            let number = |slot| {
                *numbers.entry(slot).or_insert_with(|| {
                    flags.push(slot);
                    flags.len() - 1
                })
            };
            let flags = graph.flags(flag).filter_map(&slots).chain(sets).map(number).collect();
            let mut own: Vec<u32> = stores.iter().map(|store| store.slot).collect();
            own.sort_unstable();
            Block { stores, own, flags }
        };
        let blocks: Vec<_> = of_flag.into_iter().map(block).collect();
        let slot = |id| graph.operands(id).is_empty().then(|| slots(id)).flatten().unwrap_or(0);
        (!blocks.is_empty()).then(|| Self {
            graph: graph.structure(),
            slots: graph.ids().map(slot).collect(),
            blocks,
            flags,
        })
    }
}

impl Sleepers {
    pub fn new(plan: Option<Arc<Plan>>, is_restless: bool) -> Self {
        let Some(Plan { blocks, flags, .. }) = plan.as_deref() else { return Self::default() };
        let (all, mut awake) = (vec![Sleeper::default(); blocks.len()], vec![0; flags.len()]);
        blocks.iter().flat_map(|block| &block.flags).for_each(|&flag| awake[flag] += 1);
        Self { plan, all, awake, is_restless, ..Self::default() }
    }

    /// Sets the flags for the edge that is about to run.
    #[inline(always)]
    pub fn decide(&mut self, vectors: &mut [Vector]) {
        self.edges += 1;
        if !self.watch.is_quiet(vectors) {
            self.wake_the_disturbed(vectors);
        }
        if self.is_restless || self.edges.is_multiple_of(GLANCE) {
            for index in 0..self.all.len() {
                if self.all[index].may_sleep_again(vectors) {
                    self.set(index, true, vectors);
                }
            }
        }
        if self.is_restless || self.edges.is_multiple_of(ROUND) {
            self.look(vectors);
        }
    }

    /// For when anything but the program has changed a block's own state.
    pub fn wake(&mut self, vectors: &mut [Vector]) {
        (0..self.all.len()).for_each(|block| self.set(block, false, vectors));
    }

    #[inline(never)]
    fn wake_the_disturbed(&mut self, vectors: &mut [Vector]) {
        for (block, slot) in self.watch.disturbed(vectors) {
            self.all[block].learn(slot, self.edges);
            self.set(block, false, vectors);
        }
    }

    /// Puts to sleep the blocks that have stood still, if that can be proved to go on.
    #[inline(never)]
    fn look(&mut self, vectors: &mut [Vector]) {
        let Some(plan) = self.plan.clone() else { return };
        let mut scratch = std::mem::take(&mut self.scratch);
        let mut prover = Prover::new(&plan.graph, &plan.slots, &mut scratch);
        for (index, block) in plan.blocks.iter().enumerate() {
            let sleeper = &mut self.all[index];
            if sleeper.since.is_some()
                || !(self.is_restless || sleeper.stands_still(block, vectors))
            {
                continue;
            }
            // It waits longer next time, unless a long sleep shows that the proof was worth it.
            (sleeper.calm, sleeper.patience) = (0, MOST_PATIENCE.min(2 * sleeper.patience + 1));
            if let proof @ Some(_) =
                prover.prove(&block.stores, &block.own, &sleeper.distrusted, vectors)
            {
                sleeper.proof = proof;
                self.set(index, true, vectors);
            }
        }
        self.scratch = scratch;
    }

    #[inline(never)]
    fn set(&mut self, index: usize, sleeps: bool, vectors: &mut [Vector]) {
        let sleeper = &mut self.all[index];
        let (Some(plan), Some(proof), true) =
            (&self.plan, &sleeper.proof, sleeper.since.is_some() != sleeps)
        else {
            return;
        };
        let block = &plan.blocks[index];
        sleeper.since = sleeps.then_some(self.edges);
        self.watch.note(index, sleeps, &proof.premises, &block.own, vectors);
        for &flag in &block.flags {
            let awake = &mut self.awake[flag];
            *awake = if sleeps { *awake - 1 } else { *awake + 1 };
            if *awake == u32::from(!sleeps) {
                vectors[plan.flags[flag] as usize] = Vector::splat(if sleeps { !0 } else { 0 });
            }
        }
    }

    /// How many of the stores belong to blocks that sleep, and how many to any block.
    #[cfg(test)]
    pub fn count(&self) -> (usize, usize) {
        let blocks = || self.plan.iter().flat_map(|plan| &plan.blocks).map(|it| it.stores.len());
        (
            blocks().zip(&self.all).filter(|it| it.1.since.is_some()).map(|it| it.0).sum(),
            blocks().sum(),
        )
    }
}

impl Sleeper {
    /// Follows a change of a premise's slot.
    fn learn(&mut self, slot: u32, edge: u64) {
        let (Some(since), Some(proof)) = (self.since, &self.proof) else { return };
        if edge - since < WORTH_SLEEPING {
            self.hesitation = self.next_hesitation;
            self.next_hesitation = MOST_PATIENCE.min(2 * self.next_hesitation + 1);
        } else {
            self.next_hesitation /= 4;
        }
        if edge - since < WORTH_PROVING {
            self.distrusted.truncate(proof.premises.len());
            self.distrusted.insert(0, slot);
        } else {
            self.patience /= 4;
        }
    }

    #[inline(always)]
    fn may_sleep_again(&mut self, vectors: &[Vector]) -> bool {
        let (None, Some(proof)) = (self.since, &mut self.proof) else { return false };
        let hesitation = self.hesitation;
        self.hesitation = hesitation.saturating_sub(1);
        hesitation == 0 && proof.applies(vectors)
    }

    fn stands_still(&mut self, block: &Block, vectors: &[Vector]) -> bool {
        let checksum = widely(
            #[inline(always)]
            || {
                let mut sum = Vector::default();
                for store in block.stores.iter().filter(|it| it.keeps) {
                    sum = Opcode::Add.apply(&sum, &vectors[store.slot as usize], &sum);
                }
                sum
            },
        );
        let changes = differing(&std::mem::replace(&mut self.checksum, checksum), &checksum);
        self.calm = if changes & block.stores[0].lanes as LaneSet == 0 { self.calm + 1 } else { 0 };
        self.calm > self.patience
    }
}
