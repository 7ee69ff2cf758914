//! A module beside an edited copy of itself, with one output that says that they may differ.

use super::Survey;
use super::flat::{Detail, Edges, Flat, Place};
use super::graph::{Graph, LOW, Literal};
use super::taint::Taints;
use super::words::Word;
use crate::netlist::{ModuleId, Netlist, NodeId, Register};

/// How the edited copy's state is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// As with `Marked`, but a register that has no reset may hold anything in any step. That leaves
    /// just the marks and the control, however long a pipeline is.
    Control,
    /// As the original's, with a mark on each register that may differ. Wide arithmetic is left
    /// out. That is the easier problem, but it can fail where the copies are equivalent.
    Marked,
    /// In registers of its own.
    Separate,
}

impl State {
    fn forgets(self, register: &Register) -> bool {
        self == Self::Control && register.reset.is_none()
    }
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
}

impl Miter {
    /// Compares `module` in `original`, which `survey` is of, and in `edited`. Edits may lie in it
    /// or below it, and must not have added state. There is no miter if it is plain that they agree.
    pub fn new(
        original: &Netlist,
        survey: &Survey,
        edited: &Netlist,
        module: ModuleId,
        state: State,
    ) -> Option<Self> {
        let mut graph = Graph::new();
        let mut good = Flat::new(&mut graph, original, module);
        let mut bad = Flat::new(&mut graph, edited, module);
        let is_marked = state != State::Separate;
        if is_marked {
            for (good, bad) in good.places.iter_mut().zip(&mut bad.places) {
                let registers = good.module.registers.iter().zip(&mut good.registers);
                for (_, word) in registers.filter(|it| state.forgets(it.0)) {
                    word.fill_with(|| graph.input());
                }
                (bad.registers, bad.read_data) = (good.registers.clone(), good.read_data.clone());
            }
        }
        let pin = |&pin: &NodeId| {
            let levels = survey.bits(module, pin).iter().map(|bit| bit.level());
            levels.map(|level| level.map_or_else(|| graph.input(), Literal::from)).collect()
        };
        let inputs: Vec<Word> = original[module].inputs.iter().map(pin).collect();
        let detail = if is_marked { Detail::Coarse } else { Detail::Exact };
        good.evaluate(&mut graph, &inputs, detail);
        bad.evaluate(&mut graph, &inputs, detail);
        let taints = if is_marked { Taints::of(&mut graph, &bad) } else { vec![] };

        let (edges, mut differs) = (good.edges(&mut graph), LOW);
        for (index, (good, bad)) in good.places.iter().zip(&bad.places).enumerate() {
            let (graph, edges, taints) = (&mut graph, &edges, taints.get(index));
            let mut pair = Pair { graph, state, survey, edges, good, bad, taints };
            let mut found: Word = (0..good.read_data.len()).map(|at| pair.memory(at)).collect();
            (0..good.registers.len()).for_each(|at| pair.register(at));
            if index == 0 {
                let outputs = [good, bad].map(|place| &place.module.outputs[..]);
                found.push(pair.may_differ(outputs[0], outputs));
            }
            differs = pair.graph.any(found.into_iter().chain([differs]));
        }
        // Model checkers refuse a circuit without a latch.
        let output = graph.latch(false);
        graph.connect(output, differs);
        graph.aiger(output).map(|(aiger, gates)| Self { aiger, gates })
    }
}

/// One instance in both copies.
///
/// With marks, the edited logic is computed from the original's state. Its true value can differ
/// from the original's only if that does, or if it is tainted by a marked register.
struct Pair<'a> {
    graph: &'a mut Graph,
    state: State,
    survey: &'a Survey,
    edges: &'a Edges,
    good: &'a Place<'a>,
    bad: &'a Place<'a>,
    taints: Option<&'a Taints>,
}

impl Pair<'_> {
    /// The bits of a word that matter, given the original's nodes that have them in the end.
    fn mattering(&self, ends: &[NodeId], word: &[Literal]) -> Word {
        let bits = ends.iter().flat_map(|&node| self.survey.bits(self.good.id, node));
        bits.zip(word).filter(|(bit, _)| bit.matters()).map(|pair| *pair.1).collect()
    }

    fn differ(&mut self, ends: &[NodeId], words: &[Word; 2]) -> Literal {
        let [a, b] = words.each_ref().map(|word| self.mattering(ends, word));
        self.graph.differ(&a, &b)
    }

    fn may_differ(&mut self, ends: &[NodeId], [good, bad]: [&[NodeId]; 2]) -> Literal {
        let differs = self.differ(ends, &[self.good.joined(good), self.bad.joined(bad)]);
        let tainted = self.taints.map(|taints| self.mattering(ends, &taints.joined(bad)));
        self.graph.any(tainted.into_iter().flatten().chain([differs]))
    }

    /// Whether two nodes, of which every bit matters, may differ.
    fn may_differ_at_all(&mut self, good: NodeId, bad: NodeId) -> Literal {
        let differs = self.graph.differ(self.good.value(good), self.bad.value(bad));
        let tainted = self.taints.map_or(LOW, |taints| taints.any(self.graph, &[bad]));
        self.graph.or(differs, tainted)
    }

    fn register(&mut self, index: usize) {
        let next = [self.good, self.bad].map(|place| place.next(self.graph, self.edges, index));
        if !self.state.forgets(&self.good.module.registers[index]) {
            self.graph.connect_all(&self.good.registers[index], &next[0]);
        }
        let Some(taints) = self.taints else {
            return self.graph.connect_all(&self.bad.registers[index], &next[1]);
        };
        let differs = self.differ(&[self.good.module.registers[index].q], &next);
        let Register { clock, reset, enable, next, .. } = self.bad.module.registers[index];
        let (mark, loaded) = (taints.registers[index], taints.any(self.graph, &[next]));
        let mut tainted = taints.choice(self.graph, self.bad, enable, [loaded, mark]);
        if let Some(reset) = reset {
            tainted = taints.choice(self.graph, self.bad, reset.when, [LOW, tainted]);
        }
        self.mark(mark, clock.domain, tainted, differs);
    }

    fn mark(&mut self, mark: Literal, domain: &str, tainted: Literal, differs: Literal) {
        let tainted = self.graph.mux(self.edges[domain], tainted, mark);
        let next = self.graph.or(tainted, differs);
        self.graph.connect(mark, next);
    }

    /// Gives whether the copies may write differently. While they do not, the RAMs hold the same,
    /// and a read differs only if its address does.
    fn memory(&mut self, index: usize) -> Literal {
        let Self { good, bad, edges, .. } = *self;
        let [ours, theirs] = [good, bad].map(|place| &place.module.memories[index]);
        let entry = good.entry(self.graph, edges, index);
        let (mut other, mut miswritten) = (bad.entry(self.graph, edges, index), LOW);
        if let (Some(port), Some(twin)) = (&ours.write, &theirs.write) {
            let what = self.may_differ(&ours.read_data, [&port.data, &twin.data]);
            let place = self.may_differ_at_all(port.address, twin.address);
            let whether = self.may_differ_at_all(port.enable, twin.enable);
            let how = self.graph.or(what, place);
            let how = self.graph.and(how, good.value(port.enable)[0]);
            miswritten = self.graph.or(whether, how);

            let addresses = (good.value(ours.read_address), bad.value(theirs.read_address));
            let elsewhere = self.graph.differ(addresses.0, addresses.1);
            other = self.graph.choose(elsewhere, &other, &entry);
        }
        let next = [(good, entry), (bad, other)]
            .map(|(place, entry)| place.next_read(self.graph, edges, index, &entry));
        self.graph.connect_all(&good.read_data[index].concat(), &next[0]);
        if let Some(taints) = self.taints {
            let differs = self.differ(&ours.read_data, &next);
            let (mark, read) =
                (taints.read_data[index], taints.any(self.graph, &[theirs.read_address]));
            let tainted = taints.choice(self.graph, bad, theirs.read, [read, mark]);
            self.mark(mark, theirs.read_clock.domain, tainted, differs);
        } else {
            self.graph.connect_all(&bad.read_data[index].concat(), &next[1]);
        }
        miswritten
    }
}
