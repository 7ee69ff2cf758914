//! Cuts the logic that some stores need out of the whole graph, and compiles it.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::circuit::Circuit;
use super::graph::{Facts, Gate, Graph, Id, ONES, ZERO};
use super::guards::Store;
use super::merge::mix;
use super::program::Program;
use super::sleep::Sleepers;
use super::slots::Slots;
use super::tape::Tape;
use super::vector::LaneSet;

/// What all drafts of a circuit have in common.
pub struct Compiler {
    /// Orders the operands of a gate, in the same way in every group of a module.
    ranks: Vec<u64>,
    native: bool,
    /// The programs of groups.
    known: Vec<Compiled>,
}

struct Compiled {
    graph: Graph,
    parts: Vec<Vec<Store>>,
    slots_before: Slots,
    slots_after: Slots,
    programs: Vec<Arc<Program>>,
}

/// A partition's programs in the making. Its methods take gates of the whole graph.
pub struct Draft<'a> {
    whole: &'a Graph,
    compiler: &'a mut Compiler,
    /// The group at whose wires copying stops.
    group: Option<u32>,
    graph: Graph,
    copies: FxHashMap<Id, Id>,
    /// The state and the wires at which it has stopped.
    leaves: Vec<Id>,
    /// The stores of the part that is being drafted, and of those before it.
    stores: Vec<Store>,
    parts: Vec<Vec<Store>>,
    /// The slots of each part's state.
    owned: Vec<Vec<u32>>,
    /// The flag of each block that can sleep.
    flags: FxHashMap<usize, Id>,
    slots: Slots,
}

/// A part's programs, which are ready to run.
pub struct Finished {
    pub feed: Option<Arc<Program>>,
    pub body: Arc<Program>,
    /// The slot of all state that they read.
    pub reads: Vec<(Id, u32)>,
    /// The slots of its own state.
    pub owned: Vec<u32>,
    pub sleepers: Sleepers,
}

impl Compiler {
    /// Without `native`, tapes are interpreted even where the host could run them as code.
    pub fn new(circuit: &Circuit, native: bool) -> Self {
        Self { ranks: ranks(circuit), native, known: vec![] }
    }

    /// Frees what only the compiling of groups needs.
    pub fn forget(&mut self) {
        self.known = vec![];
    }

    fn compile(&self, graph: &Graph, parts: &[Vec<Store>], slots: &mut Slots) -> Vec<Arc<Program>> {
        let program = |(part, stores): (usize, &Vec<Store>)| {
            let tape = Tape::new(graph, stores, slots, part);
            Arc::new(Program::new(&tape, slots, self.native))
        };
        parts.iter().enumerate().map(program).collect()
    }

    fn compile_once(
        &mut self,
        graph: Graph,
        parts: Vec<Vec<Store>>,
        slots: &mut Slots,
    ) -> Vec<Arc<Program>> {
        let is_same =
            |it: &&Compiled| it.parts == parts && it.graph == graph && it.slots_before == *slots;
        if let Some(known) = self.known.iter().find(is_same) {
            slots.clone_from(&known.slots_after);
            return known.programs.clone();
        }
        let slots_before = slots.clone();
        let programs = self.compile(&graph, &parts, slots);
        let slots_after = slots.clone();
        self.known.push(Compiled { graph, parts, slots_before, slots_after, programs });
        self.known[self.known.len() - 1].programs.clone()
    }
}

/// A hash of each gate's logic, in which state is known by its place within its group.
fn ranks(Circuit { graph, registers, memories }: &Circuit) -> Vec<u64> {
    let mut ranks: Vec<u64> = graph.ids().map(|id| id.0.into()).collect();
    if !graph.ids().any(|id| matches!(graph.gate(id), Gate::Wire { .. })) {
        return ranks;
    }
    let outputs = memories.iter().flat_map(|m| m.columns.iter().map(|c| (m.site, c.read_data)));
    let mut counts = FxHashMap::<_, u64>::default();
    for (site, id) in registers.iter().map(|it| (it.site, it.q)).chain(outputs) {
        let count = counts.entry(site.group).or_default();
        *count += 1;
        ranks[id.index()] = mix(*count, 0);
    }
    for id in graph.ids() {
        match graph.gate(id) {
            Gate::Wire { pin, .. } => ranks[id.index()] = mix(pin.into(), 1),
            Gate::Op(opcode, operands) => {
                let [a, b, c] = operands.map(|operand| ranks[operand.index()]);
                let (a, b) = if opcode.commutes() { (a.min(b), a.max(b)) } else { (a, b) };
                ranks[id.index()] = mix(mix(a ^ FxBuildHasher.hash_one(opcode), b), c);
            }
            Gate::Const(_) | Gate::State | Gate::Asleep { .. } => {}
        }
    }
    ranks
}

impl<'a> Draft<'a> {
    pub fn new(whole: &'a Graph, compiler: &'a mut Compiler, group: Option<u32>) -> Self {
        let copies = [(ZERO, ZERO), (ONES, ONES)].into_iter().collect();
        let (leaves, stores, parts, owned, flags, slots) = Default::default();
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
            slots,
        }
    }

    /// The slot of state or a constant. One that is new gets the next.
    pub fn slot(&mut self, id: Id) -> u32 {
        let id = self.copy(id);
        self.slots.of(&self.graph, id)
    }

    /// The flag of the last of some blocks, each of which is within the one before.
    pub fn flag(&mut self, blocks: &[usize]) -> Id {
        blocks.iter().fold(ZERO, |within, &block| {
            *self.flags.entry(block).or_insert_with(|| {
                let flag = self.graph.push(Gate::Asleep { within }, Facts::MASK);
                self.slots.of(&self.graph, flag);
                flag
            })
        })
    }

    /// Takes the next slot, in which a value is left in those of `lanes` that are enabled.
    pub fn compute(&mut self, value: Id, enable: Id, lanes: LaneSet, asleep: Id) -> u32 {
        let slot = self.slots.add();
        self.store(Store { slot, enable, value, keeps: false, lanes, asleep });
        slot
    }

    pub fn store(&mut self, store: Store) {
        let (enable, value) = (self.copy(store.enable), self.copy(store.value));
        self.stores.push(Store { enable, value, ..store });
    }

    /// Makes a part of the stores since the last, which sets the given state.
    pub fn end_part(&mut self, state: impl Iterator<Item = Id>) {
        let owned = state.map(|id| self.slot(id)).collect();
        self.owned.push(owned);
        self.parts.push(std::mem::take(&mut self.stores));
    }

    /// The part of a group gets two programs: one of its own that sets its wires, and one that it
    /// may share.
    pub fn finish(mut self) -> (Vec<Finished>, Slots) {
        let leaves = self.leaves_of_parts();
        self.add_shadows(&leaves);
        let Self { whole, compiler, group, graph, parts, owned, mut slots, .. } = self;
        let sleepers = |(part, stores): (usize, &Vec<Store>)| {
            Sleepers::new(&graph, stores, |id| Some(slots.seen_by(slots.find(id)?, Some(part))))
        };
        let sleepers: Vec<_> = parts.iter().enumerate().map(sleepers).collect();
        let bodies = match group {
            Some(_) => compiler.compile_once(graph, parts, &mut slots),
            None => compiler.compile(&graph, &parts, &mut slots),
        };
        let (state, wires): (Vec<Vec<_>>, Vec<Vec<_>>) = (leaves.into_iter())
            .map(|leaves| leaves.into_iter().partition(|it| whole.gate(it.0) == Gate::State))
            .unzip();
        let finished = |(((body, reads), owned), sleepers)| Finished {
            feed: None,
            body,
            reads,
            owned,
            sleepers,
        };
        let mut parts: Vec<_> =
            bodies.into_iter().zip(state).zip(owned).zip(sleepers).map(finished).collect();
        if wires.iter().all(Vec::is_empty) {
            return (parts, slots);
        }
        let mut feed = Draft::new(whole, compiler, None);
        for wires in wires {
            for (value, slot) in wires {
                let (enable, lanes) = (ONES, LaneSet::MAX);
                feed.store(Store { slot, enable, value, keeps: false, lanes, asleep: ZERO });
            }
            feed.end_part(std::iter::empty());
        }
        let copies =
            feed.leaves.iter().filter_map(|id| Some((*self.copies.get(id)?, feed.copies[id])));
        slots.rebind(copies);
        let (feeds, slots) = Draft { slots, ..feed }.finish();
        for (part, Finished { body, reads, .. }) in parts.iter_mut().zip(feeds) {
            part.feed = Some(body);
            part.reads.extend(reads);
            part.reads.sort_unstable_by_key(|it| it.1);
            part.reads.dedup();
        }
        (parts, slots)
    }

    /// For each part, the state and the wires that it reads, with their slots.
    fn leaves_of_parts(&mut self) -> Vec<Vec<(Id, u32)>> {
        let held: Vec<_> = self.leaves.clone().into_iter().map(|id| (id, self.slot(id))).collect();
        let leaves = |stores: &Vec<Store>| {
            let mut is_read = vec![false; self.graph.len()];
            let roots = stores.iter().flat_map(|store| [store.enable, store.value]);
            roots.for_each(|id| is_read[id.index()] = true);
            for id in self.graph.ids().rev() {
                let operands = self.graph.operands(id).iter();
                operands.for_each(|operand| is_read[operand.index()] |= is_read[id.index()]);
            }
            held.iter().copied().filter(|it| is_read[self.copies[&it.0].index()]).collect()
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
            match self.copies.get(&id).copied().map_or_else(|| self.try_copy(id), Ok) {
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
        let copied = |operand: Id| self.copies.get(&operand).copied().ok_or(operand);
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
