//! Finds the conditions under which each operation is needed at all.
//!
//! An operation whose result reaches the stores only through the first arm of a mux, or only into
//! registers with one enable, can be skipped whenever no lane chooses that arm or has that enable.
//! Its result is then garbage, which nothing that matters reads. This is what makes an idle unit, or
//! the datapath of an instruction that no lane runs, nearly free.

use rustc_hash::FxHashMap;

use super::gather::source_lanes;
use super::graph::{Gate, Graph, Id, ONES};
use super::vector::{Opcode, WideLaneSet};

/// The fewest operations that are worth a test and a branch.
pub const WORTH_GUARDING: usize = 7;
/// The most conditions that are tracked for one operation.
const MOST_CONDITIONS: usize = 11;
/// How many `Or`s and muxes deep it is sought what both of their sides imply.
const MOST_ALTERNATIVES: usize = 3;

/// What a tape is for: it stores `value` into `slot`, in the lanes where `enable` is set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Store {
    pub slot: u32,
    pub enable: Id,
    pub value: Id,
    /// The other lanes of the slot matter, and keep their value.
    pub keeps: bool,
    /// The lanes that are in use.
    pub lanes: WideLaneSet,
    /// It must be skipped while this flag is set. `ZERO` if it is in no block that can sleep.
    pub asleep: Id,
    /// The same for a store of one tile and the like store of its twin.
    pub role: Option<[u32; 3]>,
    /// It is two stores, into this slot and the next.
    pub is_wide: bool,
}

/// Some lane of a mask is set, or if not `set`, clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Condition {
    pub mask: Id,
    pub set: bool,
}

/// Operations that are skipped together. Region 0 is the whole tape.
#[derive(Clone, Copy)]
pub struct Region {
    pub parent: usize,
    pub depth: usize,
    pub condition: Condition,
    /// It is a block that can sleep, so it has to be skipped however short it is.
    pub is_block: bool,
}

pub struct Guards {
    /// Each comes after its parent.
    pub regions: Vec<Region>,
    /// The region of each gate that the stores need.
    pub of_gate: Vec<Option<u32>>,
    pub of_store: Vec<usize>,
    /// For each gate, the lanes that matter.
    pub lanes: Vec<WideLaneSet>,
}

/// Conditions that all hold whenever a result is needed. Leaving one out is always safe.
#[derive(Clone, Copy)]
struct Need {
    len: usize,
    conditions: [Condition; MOST_CONDITIONS],
}

impl Need {
    const ALWAYS: Self =
        Self { len: 0, conditions: [Condition { mask: ONES, set: true }; MOST_CONDITIONS] };

    fn all(&self) -> &[Condition] {
        &self.conditions[..self.len]
    }

    /// Adds a condition, and those that it implies.
    fn and(self, graph: &Graph, mask: Id, set: bool) -> Self {
        self.and_within(graph, Condition { mask, set }, MOST_ALTERNATIVES)
    }

    /// The same, looking behind so many gates that can be set in two ways.
    fn and_within(
        self,
        graph: &Graph,
        condition @ Condition { mask, set }: Condition,
        depth: usize,
    ) -> Self {
        let and =
            |need: Self, mask, set, depth| need.and_within(graph, Condition { mask, set }, depth);
        let gate = graph.gate(mask);
        match gate {
            Gate::Op(Opcode::Xor, [inner, ONES, _]) => return and(self, inner, !set, depth),
            Gate::Op(Opcode::Join([false, false]), [a, b, _]) if a == b => {
                return and(self, a, set, depth);
            }
            _ => {}
        }
        let need = self.with(condition);
        if need.len == self.len || !graph.is_mask(mask) || graph.value(mask).is_some() {
            return self;
        }
        let either = |one: &[Id], other: Id| {
            let all = |masks: &[Id]| {
                masks.iter().fold(Self::ALWAYS, |all, &it| and(all, it, true, depth - 1))
            };
            all(one).common(&all(&[other])).all().iter().copied().fold(need, Self::with)
        };
        match (gate, set) {
            (Gate::Op(Opcode::And, [a, b, _]), true) => {
                and(and(need, a, true, depth), b, true, depth)
            }
            (Gate::Op(Opcode::AndNot, [_, b, _]), true) => and(need, b, true, depth),
            (Gate::Op(Opcode::Or, [a, b, _]), true) if depth > 0 => either(&[a], b),
            (Gate::Op(Opcode::Mux, [select, a, b]), true) if depth > 0 => either(&[select, a], b),
            (Gate::Op(Opcode::Upper, [whole, ..]), _) => and(need, whole, set, depth),
            (Gate::Op(Opcode::Join(_), [a, b, _]), _) if a == b => and(need, a, set, depth),
            _ => need,
        }
    }

    /// Adds just this one, if it is new and there is room.
    fn with(mut self, condition: Condition) -> Self {
        if self.len < MOST_CONDITIONS && !self.all().contains(&condition) {
            self.conditions[self.len] = condition;
            self.len += 1;
        }
        self
    }

    fn common(&self, other: &Self) -> Self {
        let mut common = Self::ALWAYS;
        for condition in self.all().iter().filter(|condition| other.all().contains(condition)) {
            common.conditions[common.len] = *condition;
            common.len += 1;
        }
        common
    }
}

impl Guards {
    /// `asleep` has the flag of each operation.
    pub fn new(graph: &Graph, stores: &[Store], asleep: &[Id]) -> Self {
        let store_needs: Vec<_> =
            stores.iter().map(|store| Need::ALWAYS.and(graph, store.enable, true)).collect();
        let (needs, lanes) = propagate(graph, stores, &store_needs);
        let ops = || graph.ids().filter(|&id| !graph.operands(id).is_empty());
        let op_needs = || ops().filter_map(|id| needs[id.index()].as_ref());
        let weights = weigh(graph, op_needs().chain(&store_needs));

        // Conditions nest, within blocks, with the one that covers the most outermost.
        let root =
            Region { parent: 0, depth: 0, condition: Need::ALWAYS.conditions[0], is_block: false };
        let (mut regions, mut sizes) = (vec![root], vec![0]);
        let (mut known, mut path) = (FxHashMap::default(), vec![]);
        let mut region_of = |need: &Need, asleep: Id| {
            let weighed =
                need.all().iter().filter_map(|c| Some((usize::MAX - weights.get(c)?, *c)));
            let blocks = graph.flags(asleep).map(|mask| (0, Condition { mask, set: false }));
            path.extend(blocks.chain(weighed));
            path.sort_unstable();
            path.drain(..).fold(0, |parent: usize, (rank, condition)| {
                let region = *known.entry((parent, condition)).or_insert_with(|| {
                    let depth = regions[parent].depth + 1;
                    regions.push(Region { parent, depth, condition, is_block: rank == 0 });
                    sizes.push(0);
                    regions.len() - 1
                });
                sizes[region] += 1;
                region
            })
        };
        let mut of_gate = vec![None; graph.len()];
        for id in ops() {
            of_gate[id.index()] =
                needs[id.index()].as_ref().map(|need| region_of(need, asleep[id.index()]) as u32);
        }
        let mut of_store: Vec<usize> =
            store_needs.iter().zip(stores).map(|(need, it)| region_of(need, it.asleep)).collect();

        let mut kept: Vec<usize> = vec![0];
        for (index, region) in regions.iter().enumerate().skip(1) {
            let is_kept = region.is_block || sizes[index] >= WORTH_GUARDING;
            kept.push(if is_kept { index } else { kept[region.parent] });
        }
        of_gate.iter_mut().flatten().for_each(|region| *region = kept[*region as usize] as u32);
        of_store.iter_mut().for_each(|region| *region = kept[*region]);
        Self { regions, of_gate, of_store, lanes }
    }

    /// The masks that the regions test.
    pub fn masks(&self) -> impl Iterator<Item = Id> {
        let mut is_used = vec![false; self.regions.len()];
        let gates = self.of_gate.iter().flatten().map(|&region| region as usize);
        gates.chain(self.of_store.iter().copied()).for_each(|region| is_used[region] = true);
        for index in (1..self.regions.len()).rev() {
            is_used[self.regions[index].parent] |= is_used[index];
        }
        self.regions.iter().zip(is_used).filter(|it| it.1).map(|it| it.0.condition.mask)
    }
}

/// Walks back from the stores, to find when and in which lanes each gate is needed.
fn propagate(
    graph: &Graph,
    stores: &[Store],
    store_needs: &[Need],
) -> (Vec<Option<Need>>, Vec<WideLaneSet>) {
    let mut found: Vec<(Option<Need>, WideLaneSet)> = vec![(None, 0); graph.len()];
    let demand =
        |found: &mut [(Option<Need>, WideLaneSet)], id: Id, need: Need, lanes: WideLaneSet| {
            let (old, old_lanes) = &found[id.index()];
            found[id.index()] =
                (Some(old.map_or(need, |old| old.common(&need))), old_lanes | lanes);
        };
    for (store, &need) in stores.iter().zip(store_needs) {
        demand(&mut found, store.enable, Need::ALWAYS, store.lanes);
        demand(&mut found, store.value, need, store.lanes);
    }
    let mut depths = vec![0u32; graph.len()];
    for id in graph.ids() {
        let operands = graph.operands(id).iter();
        depths[id.index()] = operands.map(|o| depths[o.index()] + 1).max().unwrap_or(0);
    }
    for id in graph.ids().rev() {
        let ((Some(need), lanes), Gate::Op(opcode, [a, b, _])) =
            (found[id.index()], graph.gate(id))
        else {
            continue;
        };
        // Of two masks, the one with less logic behind it guards the other.
        let rank = |id: Id| (!graph.is_mask(id), depths[id.index()]);
        let needs = match opcode {
            // That a select is clear in some lane nearly always holds.
            Opcode::Mux => [need, need.and(graph, a, true), need],
            Opcode::And if rank(a) <= rank(b) => [need, need.and(graph, a, true), need],
            Opcode::AndNot if !graph.is_mask(b) => [need, need.and(graph, a, false), need],
            Opcode::And | Opcode::AndNot => [need.and(graph, b, true), need, need],
            _ => [need; 3],
        };
        let lanes = source_lanes(graph, opcode, b, lanes);
        for (index, &operand) in graph.operands(id).iter().enumerate() {
            demand(&mut found, operand, needs[index], lanes[index]);
        }
    }
    found.into_iter().unzip()
}

/// The conditions that are worth testing, each with the number of operations that it covers.
fn weigh<'a>(graph: &Graph, needs: impl Iterator<Item = &'a Need>) -> FxHashMap<Condition, usize> {
    let mut weights = FxHashMap::<Condition, usize>::default();
    needs.flat_map(Need::all).for_each(|&condition| *weights.entry(condition).or_default() += 1);
    weights.retain(|_, weight| *weight >= WORTH_GUARDING);
    let mut kept = weights.clone();
    for (strong, weight) in &weights {
        for weak in Need::ALWAYS.and(graph, strong.mask, strong.set).all().iter().skip(1) {
            if weights.get(weak).is_some_and(|&covered| covered < weight + WORTH_GUARDING) {
                kept.remove(weak);
            }
        }
    }
    kept
}
