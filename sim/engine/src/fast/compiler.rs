//! Takes the stores of a partition's parts through all passes, to programs.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::circuit::Circuit;
use super::graph::{Gate, Graph};
use super::guards::Store;
use super::merge::mix;
use super::pairing::{Pairing, Twins};
use super::program::Program;
use super::sleep::{self, Plan};
use super::slots::Slots;
use super::tape::Tape;
use crate::BackEnd;

/// What all drafts of a circuit have in common.
pub struct Compiler {
    /// Orders the operands of a gate, in the same way in every group of a module.
    pub ranks: Vec<u64>,
    pub back_end: BackEnd,
    /// The programs of groups.
    known: Vec<Compiled>,
}

struct Compiled {
    graph: Graph,
    parts: Vec<Vec<Store>>,
    slots_before: Slots,
    slots_after: Slots,
    programs: Programs,
}

/// The program of each part with the plan of its blocks, and the new number of each slot.
type Programs = (Vec<(Arc<Program>, Option<Arc<Plan>>)>, Vec<u32>);

impl Compiler {
    pub fn new(circuit: &Circuit, back_end: BackEnd) -> Self {
        Self { ranks: ranks(circuit), back_end, known: vec![] }
    }

    /// Frees what only the compiling of groups needs.
    pub fn forget(&mut self) {
        self.known = vec![];
    }

    /// Only if it `may_move` slots can it pair anything.
    pub fn compile(
        &self,
        graph: &Graph,
        parts: &[Vec<Store>],
        slots: &mut Slots,
        may_move: bool,
    ) -> Programs {
        let (is_wide, mut twins) = (self.back_end.is_wide(), Twins::new(slots.vectors.len()));
        let pair = |(part, stores): (usize, &Vec<Store>)| match is_wide && may_move {
            true => Pairing::find(graph, stores, &|id| slots.read_by(id, part), &mut twins),
            false => Pairing::none(graph, stores),
        };
        let pairings: Vec<_> = parts.iter().enumerate().map(pair).collect();
        let moved = slots.arrange(&twins);
        let program = |(part, (stores, pairing)): (usize, (&Vec<Store>, Pairing))| {
            let stores: Vec<_> =
                stores.iter().map(|&it| Store { slot: moved[it.slot as usize], ..it }).collect();
            let mut logic = pairing.apply(graph, &stores, &|id| slots.read_by(id, part));
            let shared = sleep::assign_flags(&mut logic, slots);
            let plan = Plan::new(graph, &stores, &shared, |id| slots.read_by(id, part));
            let program = Program::new(&Tape::new(logic, is_wide), slots, self.back_end);
            (Arc::new(program), plan.map(Arc::new))
        };
        (parts.iter().zip(pairings).enumerate().map(program).collect(), moved)
    }

    /// The same for a group, which may be like one before it.
    pub fn compile_once(
        &mut self,
        graph: &Graph,
        parts: &[Vec<Store>],
        slots: &mut Slots,
    ) -> Programs {
        let is_same =
            |it: &&Compiled| it.parts == parts && it.graph == *graph && it.slots_before == *slots;
        if let Some(known) = self.known.iter().find(is_same) {
            slots.clone_from(&known.slots_after);
            return known.programs.clone();
        }
        let slots_before = slots.clone();
        let programs = self.compile(graph, parts, slots, true);
        let (graph, parts, slots_after) = (graph.clone(), parts.to_vec(), slots.clone());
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
