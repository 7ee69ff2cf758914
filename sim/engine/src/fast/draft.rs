//! Cuts the logic that some stores need out of the whole graph, and has it compiled.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::circuit::Site;
use super::compiler::Compiler;
use super::graph::{Facts, Gate, Graph, Id, ONES, ZERO};
use super::guards::Store;
use super::program::Program;
use super::sleep::Plan;
use super::slots::Slots;
use super::vector::LaneSet;

/// A partition's programs in the making. Its methods take gates of the whole graph.
pub struct Draft<'a> {
    whole: &'a Graph,
    compiler: &'a mut Compiler,
    /// The group at whose wires copying stops.
    group: Option<u32>,
    graph: Graph,
    copies: Copies,
    /// The state and the wires at which it has stopped.
    leaves: Vec<Id>,
    /// The stores of the part that is being drafted, and of those before it.
    stores: Vec<Store>,
    parts: Vec<Vec<Store>>,
    /// The slots of each part's state.
    owned: Vec<Vec<u32>>,
    /// The flag of each block that can sleep.
    flags: FxHashMap<usize, Id>,
    /// A number for the elder of each pair of twins, which is the same in every group of a module.
    elders: FxHashMap<usize, u32>,
    /// The flag and the role of the next store.
    asleep: Id,
    role: Option<[u32; 3]>,
    slots: Slots,
}

/// The copy of each gate of the whole graph that has one. A partition's gates lie close together there.
#[derive(Default)]
struct Copies(Vec<Option<Box<[Option<Id>; Copies::PAGE]>>>);

impl Copies {
    const PAGE: usize = 512;

    fn get(&self, id: Id) -> Option<Id> {
        self.0.get(id.index() / Self::PAGE)?.as_ref()?[id.index() % Self::PAGE]
    }

    fn insert(&mut self, id: Id, copy: Id) {
        let page = id.index() / Self::PAGE;
        self.0.resize(self.0.len().max(page + 1), None);
        self.0[page].get_or_insert_with(|| Box::new([None; _]))[id.index() % Self::PAGE] =
            Some(copy);
    }
}

/// A part's programs, which are ready to run.
pub struct Finished {
    pub feed: Option<Arc<Program>>,
    pub body: Arc<Program>,
    /// The slot of all state that they read.
    pub reads: Vec<(Id, u32)>,
    /// The slots of its own state.
    pub owned: Vec<u32>,
    pub plan: Option<Arc<Plan>>,
}

impl<'a> Draft<'a> {
    pub fn new(whole: &'a Graph, compiler: &'a mut Compiler, group: Option<u32>) -> Self {
        let mut copies = Copies::default();
        [ZERO, ONES].into_iter().for_each(|id| copies.insert(id, id));
        let (leaves, stores, parts, owned, flags, elders, slots) = Default::default();
        Self {
            whole,
            compiler,
            group,
            graph: Graph::new(),
            copies,
            leaves,
            stores,
            parts,
            owned,
            flags,
            elders,
            asleep: ZERO,
            role: None,
            slots,
        }
    }

    /// The slot of state or a constant. One that is new gets the next.
    pub fn slot(&mut self, id: Id) -> u32 {
        let id = self.copy(id);
        self.slots.of(&self.graph, id)
    }

    /// Says that the next stores are in the last of some blocks, each of which is within the one
    /// before. They may be those of a register or a memory.
    pub fn enter(&mut self, site: Option<Site>, blocks: &[usize]) {
        self.asleep = blocks.iter().fold(ZERO, |within, &block| {
            *self.flags.entry(block).or_insert_with(|| {
                let flag = self.graph.push(Gate::Asleep { within }, Facts::MASK);
                self.slots.of(&self.graph, flag);
                flag
            })
        });
        let count = self.elders.len() as u32;
        let role = |(elder, place)| [*self.elders.entry(elder).or_insert(count), place, 0];
        self.role = site.map(|site| site.role).map(role);
    }

    /// Takes the next slot, in which a value is left in those of `lanes` that are enabled.
    pub fn compute(&mut self, value: Id, enable: Id, lanes: LaneSet) -> u32 {
        let slot = self.slots.add();
        self.store(slot, value, enable, lanes, false);
        slot
    }

    /// The same for a mask that is looked at after every edge. Those lie together, for the cache's sake.
    pub fn compute_for_scan(&mut self, mask: Id, lanes: LaneSet) -> u32 {
        let slot = self.compute(mask, ONES, lanes);
        self.slots.bring_forward(slot);
        slot
    }

    /// The same for a mask that is set wherever one of these is.
    pub fn compute_any(&mut self, masks: impl Iterator<Item = Id>) -> u32 {
        let slot = self.compute_for_scan(ZERO, LaneSet::MAX);
        let value = masks.fold(ZERO, |any, mask| {
            let mask = self.copy(mask);
            self.graph.or(any, mask)
        });
        self.stores.last_mut().into_iter().for_each(|store| store.value = value);
        slot
    }

    /// As a [`Store`] says.
    pub fn store(&mut self, slot: u32, value: Id, enable: Id, lanes: LaneSet, keeps: bool) {
        let (enable, value, lanes) = (self.copy(enable), self.copy(value), lanes.into());
        let Self { asleep, role, .. } = *self;
        self.stores.push(Store { slot, enable, value, keeps, lanes, asleep, role, is_wide: false });
        self.role.iter_mut().for_each(|role| role[2] += 1);
    }

    /// Makes a part of the stores since the last, which sets the given state.
    pub fn end_part(&mut self, state: impl Iterator<Item = Id>) {
        let owned = state.map(|id| self.slot(id)).collect();
        self.owned.push(owned);
        self.flags.clear();
        self.parts.push(std::mem::take(&mut self.stores));
    }

    /// The part of a group gets two programs: one of its own that sets its wires, and one that it
    /// may share. If it `may_move` slots, the new number of each comes last.
    pub fn finish(mut self, may_move: bool) -> (Vec<Finished>, Slots, Vec<u32>) {
        let mut leaves = self.leaves_of_parts();
        self.add_shadows(&leaves);
        let Self { whole, compiler, group, graph, parts, mut owned, mut slots, .. } = self;
        let (bodies, moved) = match group {
            Some(_) => compiler.compile_once(&graph, &parts, &mut slots),
            None => compiler.compile(&graph, &parts, &mut slots, may_move),
        };
        let known =
            leaves.iter_mut().flatten().map(|it| &mut it.1).chain(owned.iter_mut().flatten());
        known.for_each(|slot| *slot = moved[*slot as usize]);
        let (state, wires): (Vec<Vec<_>>, Vec<Vec<_>>) = (leaves.into_iter())
            .map(|leaves| leaves.into_iter().partition(|it| whole.gate(it.0) == Gate::State))
            .unzip();
        let finished =
            |(((body, plan), reads), owned)| Finished { feed: None, body, reads, owned, plan };
        let mut parts: Vec<_> = bodies.into_iter().zip(state).zip(owned).map(finished).collect();
        if wires.iter().all(Vec::is_empty) {
            return (parts, slots, moved);
        }
        let mut feed = Draft::new(whole, compiler, None);
        for wires in wires {
            for (value, slot) in wires {
                feed.store(slot, value, ONES, LaneSet::MAX, false);
            }
            feed.end_part(std::iter::empty());
        }
        let copies =
            feed.leaves.iter().filter_map(|id| self.copies.get(*id).zip(feed.copies.get(*id)));
        slots.rebind(copies);
        let (feeds, slots, _) = Draft { slots, ..feed }.finish(false);
        for (part, Finished { body, reads, .. }) in parts.iter_mut().zip(feeds) {
            part.feed = Some(body);
            part.reads.extend(reads);
            part.reads.sort_unstable_by_key(|it| it.1);
            part.reads.dedup();
        }
        (parts, slots, moved)
    }

    /// For each part, the state and the wires that it reads, with their slots.
    fn leaves_of_parts(&mut self) -> Vec<Vec<(Id, u32)>> {
        let held: Vec<_> = self.leaves.clone().into_iter().map(|id| (id, self.slot(id))).collect();
        let leaves = |stores: &Vec<Store>| {
            let is_read = self.graph.cone(stores.iter().flat_map(|it| [it.enable, it.value]));
            held.iter()
                .copied()
                .filter(|it| self.copies.get(it.0).is_some_and(|id| is_read[id.index()]))
                .collect()
        };
        self.parts.iter().map(leaves).collect()
    }

    fn add_shadows(&mut self, leaves: &[Vec<(Id, u32)>]) {
        let mut read_later = FxHashSet::default();
        for (part, (owned, leaves)) in self.owned.iter().zip(leaves).enumerate().rev() {
            let shared = owned.iter().filter(|slot| read_later.contains(*slot));
            shared.for_each(|&slot| self.slots.add_shadow(slot, part));
            read_later.extend(leaves.iter().map(|it| it.1));
        }
    }

    /// Copies a gate, after all that it is computed from.
    fn copy(&mut self, root: Id) -> Id {
        let mut stack = vec![];
        let mut id = root;
        loop {
            match self.copies.get(id).map_or_else(|| self.try_copy(id), Ok) {
                Err(operand) => stack.push(std::mem::replace(&mut id, operand)),
                Ok(copy) => match stack.pop() {
                    Some(user) => id = user,
                    None => return copy,
                },
            }
        }
    }

    /// Fails with an operand that must be copied first.
    fn try_copy(&mut self, id: Id) -> Result<Id, Id> {
        let copied = |operand: Id| self.copies.get(operand).ok_or(operand);
        let copy = match (self.whole.gate(id), self.whole.value(id)) {
            (_, Some(&value)) => self.graph.constant(value),
            (Gate::Wire { value, group, .. }, _) if Some(group) != self.group => copied(value)?,
            (Gate::Op(opcode, [a, b, c]), _) => {
                let rank =
                    |id: Id| (self.whole.value(id).is_some(), self.compiler.ranks[id.index()]);
                let (a, b) = if opcode.commutes() && rank(a) > rank(b) { (b, a) } else { (a, b) };
                let operands = [copied(a)?, copied(b)?, copied(c)?];
                self.graph.push(Gate::Op(opcode, operands), self.whole.facts(id))
            }
            _ => {
                self.leaves.push(id);
                self.graph.state(self.whole.facts(id))
            }
        };
        self.copies.insert(id, copy);
        Ok(copy)
    }
}
