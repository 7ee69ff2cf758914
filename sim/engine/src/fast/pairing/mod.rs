//! Fills vectors of twice the width, by doing two like operations with one instruction.
//!
//! A module's instances already fill the lanes of a narrow vector. But within an instance much is
//! repeated too: its like children, the entries of its tables, the limbs of its words. [`matching`]
//! finds such *twins*, and [`pruning`] parts those that cannot run together or gain nothing by it.
//! Twins of state get slots side by side, so that one instruction reads or writes both.

mod matching;
mod pruning;

use rustc_hash::FxHashMap;

use super::graph::{Facts, Gate, Graph, Id, ZERO};
use super::guards::Store;
use super::tape::{Form, Leaf, Logic};
use super::vector::{LANES, Opcode};

/// Pairs of things that are numbered. One of each has the lower half of a wide vector.
#[derive(Clone, Default)]
pub struct Twins(Vec<Option<(u32, bool)>>);

impl Twins {
    pub fn new(count: usize) -> Self {
        Self(vec![None; count])
    }

    pub fn is_single(&self, one: u32) -> bool {
        self.of(one).is_none()
    }

    /// Its twin, and whether that has the upper half.
    fn of(&self, one: u32) -> Option<(u32, bool)> {
        self.0.get(one as usize).copied().flatten()
    }

    pub fn upper_of(&self, lower: u32) -> Option<u32> {
        self.of(lower).filter(|it| it.1).map(|it| it.0)
    }

    fn are(&self, lower: u32, upper: u32) -> bool {
        self.upper_of(lower) == Some(upper)
    }

    /// Fails if either is taken.
    fn join(&mut self, lower: u32, upper: u32) -> bool {
        let can = lower != upper && self.is_single(lower) && self.is_single(upper);
        if can {
            self.0[lower as usize] = Some((upper, true));
            self.0[upper as usize] = Some((lower, false));
        }
        can
    }

    fn part(&mut self, one: u32) {
        if let Some((other, _)) = self.0[one as usize].take() {
            self.0[other as usize] = None;
        }
    }
}

/// The twins of one program.
pub struct Pairing {
    gates: Twins,
    stores: Twins,
    /// The operations that the stores need, each after its operands and those of its twin.
    order: Vec<Id>,
    /// The operations whose two operands go with those of their twin the other way round.
    is_crossed: Vec<bool>,
}

impl Pairing {
    /// No twins at all.
    pub fn none(graph: &Graph, stores: &[Store]) -> Self {
        let is_needed = graph.cone(stores.iter().flat_map(|it| [it.enable, it.value]));
        let is_op = |id: &Id| is_needed[id.index()] && matches!(graph.gate(*id), Gate::Op(..));
        let (gates, stores) = (Twins::new(graph.len()), Twins::new(stores.len()));
        let order = graph.ids().filter(is_op).collect();
        Self { gates, stores, order, is_crossed: vec![false; graph.len()] }
    }

    /// `slot` says where the program reads state, and `slots` gains the twins that it would like.
    pub fn find(
        graph: &Graph,
        stores: &[Store],
        slot: &dyn Fn(Id) -> Option<u32>,
        slots: &mut Twins,
    ) -> Self {
        let mut pairing = Self::none(graph, stores);
        matching::run(&mut pairing, graph, stores, slot, slots);
        let are_adjacent = |a, b| slot(a).zip(slot(b)).is_some_and(|(a, b)| slots.are(a, b));
        pruning::run(&mut pairing, graph, stores, &are_adjacent);
        pairing
    }

    /// The operands of two twins, two by two.
    fn operands<'a>(
        &self,
        graph: &'a Graph,
        [a, b]: [Id; 2],
    ) -> impl Iterator<Item = [Id; 2]> + use<'a> {
        let (a, b, flip) = (graph.operands(a), graph.operands(b), self.is_crossed[a.index()]);
        (0..a.len()).map(move |index| [a[index], b[index ^ usize::from(flip)]])
    }

    /// The program's logic, in which twins are one. Twins of slots must be side by side by now.
    pub fn apply(
        &self,
        graph: &Graph,
        stores: &[Store],
        slot: &dyn Fn(Id) -> Option<u32>,
    ) -> Logic {
        let (gates, known) = (vec![None; graph.len()], FxHashMap::default());
        let mut writer = Writer { old: graph, slot, logic: Logic::new(), gates, known };
        for &id in &self.order {
            let Gate::Op(opcode, _) = graph.gate(id) else { continue };
            let mut operands = [ZERO; 3];
            match self.gates.of(id.0) {
                None => {
                    let old = operands.iter_mut().zip(graph.operands(id));
                    old.for_each(|(new, &old)| *new = writer.narrow(old));
                    let new = writer.push(Gate::Op(opcode, operands), [id; 2], false);
                    writer.gates[id.index()] = Some((new, false));
                }
                Some((upper, true)) => {
                    let old = operands.iter_mut().zip(self.operands(graph, [id, Id(upper)]));
                    old.for_each(|(new, old)| *new = writer.wide(old));
                    let new = writer.push(Gate::Op(opcode, operands), [id, Id(upper)], true);
                    writer.gates[id.index()] = Some((new, false));
                    writer.gates[upper as usize] = Some((new, true));
                }
                Some(_) => {}
            }
        }
        for (index, &store) in (0..).zip(stores) {
            let ([enable, value], lanes, is_wide) = match self.stores.of(index) {
                None => ([store.enable, store.value].map(|it| writer.narrow(it)), 0, false),
                Some((upper, true)) => {
                    let Store { enable, value, lanes, .. } = stores[upper as usize];
                    let both = [[store.enable, enable], [store.value, value]];
                    (both.map(|it| writer.wide(it)), lanes << LANES, true)
                }
                Some(_) => continue,
            };
            let (asleep, lanes) = (writer.narrow(store.asleep), store.lanes | lanes);
            writer.logic.stores.push(Store { enable, value, asleep, lanes, is_wide, ..store });
        }
        writer.logic
    }
}

/// Builds the new graph.
struct Writer<'a> {
    old: &'a Graph,
    slot: &'a dyn Fn(Id) -> Option<u32>,
    logic: Logic,
    /// For each old gate the new one, and whether it has the upper half of that.
    gates: Vec<Option<(Id, bool)>>,
    /// The gate for two old ones, or for one alone.
    known: FxHashMap<(Id, Option<Id>), Id>,
}

impl Writer<'_> {
    fn push(&mut self, gate: Gate, halves: [Id; 2], is_wide: bool) -> Id {
        let [a, b] = halves.map(|id| self.old.facts(id));
        let facts = Facts { ones: a.ones | b.ones, is_mask: a.is_mask && b.is_mask };
        self.logic.push(gate, facts, Form { is_wide, is_bits: false })
    }

    fn leaf(&mut self, gate: Gate, leaf: Leaf, halves: [Id; 2], is_wide: bool) -> Id {
        let id = self.push(gate, halves, is_wide);
        self.logic.leaves.insert(id, leaf);
        id
    }

    /// A gate that holds an old one, and whether it does so in its upper half.
    fn holder(&mut self, id: Id) -> (Id, bool) {
        if let Some(holder) = self.gates[id.index()] {
            return holder;
        }
        let gate = match self.old.gate(id) {
            Gate::Asleep { within } => Gate::Asleep { within: self.narrow(within) },
            gate => gate,
        };
        let new = match (self.old.value(id), (self.slot)(id)) {
            (Some(&value), _) => self.logic.constant(value),
            (_, Some(slot)) => self.leaf(gate, Leaf::Slot(slot), [id; 2], false),
            _ => unreachable!("state has a slot, and operands come before their users"),
        };
        *self.gates[id.index()].insert((new, false))
    }

    /// A narrow operation reads the lower half of a wide operand.
    fn narrow(&mut self, id: Id) -> Id {
        let (holder, true) = self.holder(id) else { return self.holder(id).0 };
        self.known.get(&(id, None)).copied().unwrap_or_else(|| {
            let new = self.push(Gate::Op(Opcode::Upper, [holder, ZERO, ZERO]), [id; 2], false);
            *self.known.entry((id, None)).or_insert(new)
        })
    }

    fn wide(&mut self, halves @ [a, b]: [Id; 2]) -> Id {
        if let Some(&known) = self.known.get(&(a, Some(b))) {
            return known;
        }
        let state = |id| (self.slot)(id).filter(|_| self.old.gate(id) == Gate::State);
        let new = match (halves.map(|id| self.old.value(id)), halves.map(state)) {
            // A constant is repeated in both halves.
            ([Some(_), _], _) if a == b => self.holder(a).0,
            ([Some(&a), Some(&b)], _) => {
                self.leaf(Gate::State, Leaf::Constant(Box::new([a, b])), halves, true)
            }
            (_, [Some(a), Some(b)]) if a % 2 == 0 && b == a + 1 => {
                self.leaf(Gate::State, Leaf::Slot(a), halves, true)
            }
            _ => match halves.map(|id| self.holder(id)) {
                [(a, false), (b, true)] if a == b => a,
                [(a, first), (b, second)] => {
                    self.push(Gate::Op(Opcode::Join([first, second]), [a, b, ZERO]), halves, true)
                }
            },
        };
        *self.known.entry((a, Some(b))).or_insert(new)
    }
}
