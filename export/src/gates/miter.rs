//! A module beside an edited copy of itself, with one output that says that they differ.

use super::Survey;
use super::flat::{Edges, Flat, Place};
use super::graph::{Graph, LOW, Literal};
use super::words::Word;
use crate::netlist::{ModuleId, Netlist, NodeId};

/// Whose registers the edited copy works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The original's, and it must give them the same values. That is the smaller problem.
    Shared,
    /// Its own, which may differ as long as no output shows it.
    Separate,
}

/// If its output can never rise, the edit changes nothing that the surveyed design can see.
///
/// The two copies get the same inputs: any at all, but for those that are constant in the design.
/// They must have the same outputs and write the same to their RAMs, in all the bits that matter.
#[derive(Clone, Debug)]
pub struct Miter {
    /// The circuit, in the binary AIGER format.
    pub aiger: Vec<u8>,
    /// The number of its and gates.
    pub gates: usize,
    /// The copies came out as the same gates, so there is nothing left to prove.
    pub is_trivial: bool,
}

impl Miter {
    /// Compares `module` in `original`, which `survey` is of, and in `edited`. Edits may lie in it
    /// or below it, and must not have added state.
    pub fn new(
        original: &Netlist,
        survey: &Survey,
        edited: &Netlist,
        module: ModuleId,
        state: State,
    ) -> Self {
        let mut graph = Graph::new();
        let mut good = Flat::new(&mut graph, original, module);
        let mut bad = Flat::new(&mut graph, edited, module);
        if state == State::Shared {
            for (good, bad) in good.places.iter().zip(&mut bad.places) {
                (bad.registers, bad.read_data) = (good.registers.clone(), good.read_data.clone());
            }
        }
        let pin = |&pin: &NodeId| {
            let levels = survey.bits(module, pin).iter().map(|bit| bit.level());
            levels.map(|level| level.map_or_else(|| graph.input(), Literal::from)).collect()
        };
        let inputs: Vec<Word> = original[module].inputs.iter().map(pin).collect();
        good.evaluate(&mut graph, &inputs, false);
        bad.evaluate(&mut graph, &inputs, false);

        let edges = good.edges(&mut graph);
        let mut both = Comparison { graph, survey, edges, state, differs: LOW };
        let (top, other) = (&good.places[0], &bad.places[0]);
        let outputs = [top, other].map(|place| place.joined(&place.module.outputs));
        let differs = both.differ(module, &top.module.outputs, &outputs);
        both.forbid(differs);
        for (good, bad) in good.places.iter().zip(&bad.places) {
            (0..good.registers.len()).for_each(|index| both.register([good, bad], index));
            (0..good.read_data.len()).for_each(|index| both.memory([good, bad], index));
        }
        // Model checkers refuse a circuit without a latch.
        let output = both.graph.latch(false);
        both.graph.connect(output, both.differs);
        let (aiger, gates) = both.graph.aiger(output);
        Self { aiger, gates, is_trivial: both.differs == LOW }
    }
}

struct Comparison<'a> {
    graph: Graph,
    survey: &'a Survey,
    edges: Edges,
    state: State,
    differs: Literal,
}

impl Comparison<'_> {
    fn forbid(&mut self, difference: Literal) {
        self.differs = self.graph.or(self.differs, difference);
    }

    /// Whether two words differ in a bit that matters, given the original's `nodes` that have them.
    fn differ(&mut self, module: ModuleId, nodes: &[NodeId], words: &[Word; 2]) -> Literal {
        let [a, b] = words.each_ref().map(|word| {
            let bits = nodes.iter().flat_map(|&node| self.survey.bits(module, node));
            bits.zip(word).filter(|(bit, _)| bit.matters()).map(|pair| *pair.1).collect::<Word>()
        });
        self.graph.differ(&a, &b)
    }

    fn step(&mut self, module: ModuleId, nodes: &[NodeId], latches: [&Word; 2], next: [Word; 2]) {
        self.graph.connect_all(latches[0], &next[0]);
        match self.state {
            State::Separate => self.graph.connect_all(latches[1], &next[1]),
            State::Shared => {
                let differs = self.differ(module, nodes, &next);
                self.forbid(differs);
            }
        }
    }

    fn register(&mut self, places: [&Place; 2], index: usize) {
        let next = places.map(|place| place.next(&mut self.graph, &self.edges, index));
        let q = places[0].module.registers[index].q;
        self.step(places[0].id, &[q], places.map(|place| &place.registers[index]), next);
    }

    fn memory(&mut self, places: [&Place; 2], index: usize) {
        let [good, bad] = places;
        let memories = places.map(|place| &place.module.memories[index]);
        let entry = good.entry(&mut self.graph, &self.edges, index);
        let other = if let [Some(ours), Some(theirs)] = memories.map(|memory| &memory.write) {
            let data = [good.joined(&ours.data), bad.joined(&theirs.data)];
            let data_differ = self.differ(good.id, &memories[0].read_data, &data);
            let graph = &mut self.graph;
            let moved = graph.differ(good.value(ours.address), bad.value(theirs.address));
            let writes = good.acts(graph, &self.edges, ours.clock, ours.enable);
            let also_writes = bad.acts(graph, &self.edges, theirs.clock, theirs.enable);
            let another_write = graph.any([!also_writes, moved, data_differ]);
            let differs = graph.mux(writes, another_write, also_writes);
            self.forbid(differs);

            // So the RAMs hold the same, and a read differs only if its address does.
            let graph = &mut self.graph;
            let [ours, theirs] = memories.map(|memory| memory.read_address);
            let elsewhere = graph.differ(good.value(ours), bad.value(theirs));
            let another = good.entry(graph, &self.edges, index);
            graph.choose(elsewhere, &another, &entry)
        } else {
            bad.entry(&mut self.graph, &self.edges, index)
        };
        let next = [(good, entry), (bad, other)]
            .map(|(place, entry)| place.next_read(&mut self.graph, &self.edges, index, &entry));
        let latches = places.map(|place| place.read_data[index].concat());
        self.step(good.id, &memories[0].read_data, latches.each_ref(), next);
    }
}
