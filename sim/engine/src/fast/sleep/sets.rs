//! Gives each operation the flag under which it is skipped: that of just the blocks that need it.

use rustc_hash::FxHashMap;

use super::super::graph::{Facts, Gate, Graph, Id, ZERO};
use super::super::slots::Slots;
use super::super::tape::{Form, Leaf, Logic};

/// The fewest operations for which a set of blocks gets a flag of its own. Others have that of the
/// smallest branch of the hierarchy that holds the set.
const WORTH_A_FLAG: usize = 12;
/// A set of more blocks is taken for that branch.
const LARGEST_SET: usize = 48;

/// The slot of a flag, and those of the blocks' flags that must all be set for it.
pub type SharedFlag = (u32, Vec<u32>);

/// Some blocks, by their flags in rising order, and their branch. None stands for all of that.
type Set = (Option<Vec<Id>>, Id);

#[derive(Default)]
struct Sets {
    all: Vec<Set>,
    numbers: FxHashMap<Set, u32>,
    unions: FxHashMap<[u32; 2], u32>,
}

impl Sets {
    fn number(&mut self, set: Set) -> u32 {
        *self.numbers.entry(set).or_insert_with_key(|set| {
            self.all.push(set.clone());
            self.all.len() as u32 - 1
        })
    }

    fn union(&mut self, graph: &Graph, both: [u32; 2]) -> u32 {
        if let Some(&known) = self.unions.get(&both) {
            return known;
        }
        let [(a, first), (b, second)] = both.map(|it| &self.all[it as usize]);
        let branch = graph.flags(*first).find(|&it| graph.flags(*second).any(|other| other == it));
        let blocks = a.as_ref().zip(b.as_ref()).map(|(a, b)| {
            let mut blocks = [&a[..], b].concat();
            blocks.sort_unstable();
            blocks.dedup();
            blocks
        });
        let union =
            self.number((blocks.filter(|it| it.len() <= LARGEST_SET), branch.unwrap_or(ZERO)));
        *self.unions.entry(both).or_insert(union)
    }
}

/// Fills in the logic's `asleep`, and gives the flags that it has added.
pub fn assign(logic: &mut Logic, slots: &mut Slots) -> Vec<SharedFlag> {
    let (graph, mut sets) = (&logic.graph, Sets::default());
    let mut of_gate: Vec<Option<u32>> = vec![None; graph.len()];
    let demand = |sets: &mut Sets, old: &mut Option<u32>, new: u32| {
        *old = Some(old.filter(|&old| old != new).map_or(new, |old| sets.union(graph, [old, new])));
    };
    for store in &logic.stores {
        let set = sets.number(((store.asleep != ZERO).then(|| vec![store.asleep]), store.asleep));
        [store.enable, store.value]
            .iter()
            .for_each(|it| demand(&mut sets, &mut of_gate[it.index()], set));
    }
    let mut sizes = FxHashMap::<u32, usize>::default();
    for id in graph.ids().rev().filter(|&id| !graph.operands(id).is_empty()) {
        let Some(set) = of_gate[id.index()] else { continue };
        *sizes.entry(set).or_default() += 1;
        graph.operands(id).iter().for_each(|it| demand(&mut sets, &mut of_gate[it.index()], set));
    }

    let mut added = vec![];
    let flag = |(number, (blocks, branch)): (u32, Set)| {
        let is_worth = sizes.get(&number).is_some_and(|&size| size >= WORTH_A_FLAG);
        let Some(blocks) = blocks.filter(|it| is_worth && it.len() > 1) else { return branch };
        let slot_of = |flag| match logic.leaves[flag] {
            Leaf::Slot(slot) => slot,
            Leaf::Constant(_) => unreachable!("a flag has a slot"),
        };
        added.push((slots.add(), blocks.iter().map(slot_of).collect()));
        let flag = logic.push(Gate::Asleep { within: branch }, Facts::MASK, Form::default());
        logic.leaves.insert(flag, Leaf::Slot(added[added.len() - 1].0));
        flag
    };
    let flags: Vec<Id> = (0..).zip(sets.all).map(flag).collect();
    logic.asleep = of_gate.iter().map(|set| set.map_or(ZERO, |it| flags[it as usize])).collect();
    added
}
