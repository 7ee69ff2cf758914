//! Cuts the logic that some stores need out of the whole graph, and compiles it.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::circuit::Circuit;
use super::graph::{Gate, Graph, Id, ONES, ZERO};
use super::guards::Store;
use super::merge::mix;
use super::program::Program;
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
    stores: Vec<Store>,
    slots_before: Slots,
    slots_after: Slots,
    program: Arc<Program>,
}

/// A program in the making. Its methods take gates of the whole graph.
pub struct Draft<'a> {
    whole: &'a Graph,
    compiler: &'a mut Compiler,
    /// The group at whose wires copying stops.
    group: Option<u32>,
    graph: Graph,
    copies: FxHashMap<Id, Id>,
    /// The state and the wires at which it has stopped.
    leaves: Vec<Id>,
    stores: Vec<Store>,
    slots: Slots,
}

/// Programs that are ready to run on `slots`, one after the other.
pub struct Finished {
    pub programs: Vec<Arc<Program>>,
    pub slots: Slots,
    /// The slot of all state that they read or write.
    pub state: Vec<(Id, u32)>,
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

    fn compile(&self, graph: &Graph, stores: &[Store], slots: &mut Slots) -> Arc<Program> {
        let tape = Tape::new(graph, stores, slots);
        Arc::new(Program::new(&tape, slots, self.native))
    }

    fn compile_once(
        &mut self,
        graph: Graph,
        stores: Vec<Store>,
        slots: &mut Slots,
    ) -> Arc<Program> {
        let is_same =
            |it: &&Compiled| it.stores == stores && it.graph == graph && it.slots_before == *slots;
        if let Some(known) = self.known.iter().find(is_same) {
            slots.clone_from(&known.slots_after);
            return known.program.clone();
        }
        let slots_before = slots.clone();
        let program = self.compile(&graph, &stores, slots);
        let slots_after = slots.clone();
        self.known.push(Compiled { graph, stores, slots_before, slots_after, program });
        self.known[self.known.len() - 1].program.clone()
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
            Gate::Const(_) | Gate::State => {}
        }
    }
    ranks
}

impl<'a> Draft<'a> {
    pub fn new(whole: &'a Graph, compiler: &'a mut Compiler, group: Option<u32>) -> Self {
        let copies = [(ZERO, ZERO), (ONES, ONES)].into_iter().collect();
        let (leaves, stores, slots) = Default::default();
        Self { whole, compiler, group, graph: Graph::new(), copies, leaves, stores, slots }
    }

    /// The slot of state or a constant. One that is new gets the next.
    pub fn slot(&mut self, id: Id) -> u32 {
        let id = self.copy(id);
        self.slots.of(&self.graph, id)
    }

    /// Takes the next slot, in which a value is left in those of `lanes` that are enabled.
    pub fn compute(&mut self, value: Id, enable: Id, lanes: LaneSet) -> u32 {
        let slot = self.slots.add();
        self.store(Store { slot, enable, value, keeps: false, lanes });
        slot
    }

    pub fn store(&mut self, store: Store) {
        let (enable, value) = (self.copy(store.enable), self.copy(store.value));
        self.stores.push(Store { enable, value, ..store });
    }

    /// The graph, its stores, and each gate at which copying stopped, with its copy.
    pub fn into_logic(self) -> (Graph, Vec<Store>, Vec<(Id, Id)>) {
        let leaves = self.leaves.iter().map(|id| (*id, self.copies[id])).collect();
        (self.graph, self.stores, leaves)
    }

    /// A group gets two programs: one of its own that sets its wires, and one that it may share.
    pub fn finish(mut self) -> Finished {
        let leaves = std::mem::take(&mut self.leaves);
        let held = leaves.into_iter().map(|id| (id, self.slot(id)));
        let held: Vec<(Id, u32)> = held.collect();
        let Self { whole, compiler, group, graph, stores, mut slots, .. } = self;
        let body = match group {
            Some(_) => compiler.compile_once(graph, stores, &mut slots),
            None => compiler.compile(&graph, &stores, &mut slots),
        };
        let (mut state, wires): (Vec<_>, Vec<_>) =
            held.into_iter().partition(|&(id, _)| whole.gate(id) == Gate::State);
        if wires.is_empty() {
            return Finished { programs: vec![body], slots, state };
        }
        let mut feed = Draft { slots, ..Draft::new(whole, compiler, None) };
        for (value, slot) in wires {
            feed.store(Store { slot, enable: ONES, value, keeps: false, lanes: LaneSet::MAX });
        }
        let Draft { copies, slots, leaves, .. } = &mut feed;
        slots.rebind(state.iter().filter_map(|(id, slot)| Some((*copies.get(id)?, *slot))));
        let known: FxHashMap<Id, u32> = state.iter().copied().collect();
        leaves.retain(|id| !known.contains_key(id));
        let mut finished = feed.finish();
        finished.programs.push(body);
        finished.state.append(&mut state);
        finished
    }

    /// Copies a gate, after all that it is computed from.
    pub fn copy(&mut self, root: Id) -> Id {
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
