//! Finds twins. It starts from stores that are alike, and spreads to their operands, through state to
//! the stores behind that, and up again to like users.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::super::graph::{Gate, Graph, Id};
use super::super::guards::Store;
use super::super::merge::mix;
use super::super::vector::Opcode;
use super::{Pairing, Twins};

/// How many operations deep a shape goes.
const SHAPE_DEPTH: usize = 3;
/// The most users of a gate among which a twin is sought.
const MOST_USERS: usize = 40;

struct Matcher<'a> {
    pairing: &'a mut Pairing,
    graph: &'a Graph,
    stores: &'a [Store],
    /// The slot of each gate that is state, and the other way round.
    slot_of: Vec<Option<u32>>,
    gate_in: FxHashMap<u32, Id>,
    /// The store into each slot.
    store_into: FxHashMap<u32, u32>,
    slots: &'a mut Twins,
    /// A hash of each gate's logic that does not tell one constant or one state from another.
    shapes: Vec<u64>,
    users: Vec<Vec<Id>>,
    /// Gates that some twins need side by side.
    wanted: VecDeque<[Id; 2]>,
}

pub fn run(
    pairing: &mut Pairing,
    graph: &Graph,
    stores: &[Store],
    slot: &dyn Fn(Id) -> Option<u32>,
    slots: &mut Twins,
) {
    let state = |id| (graph.gate(id) == Gate::State).then(|| slot(id)).flatten();
    let slot_of: Vec<_> = graph.ids().map(state).collect();
    let mut users = vec![vec![]; graph.len()];
    for &id in &pairing.order {
        let operands = graph.operands(id).iter().filter(|&&it| graph.value(it).is_none());
        operands.for_each(|operand| users[operand.index()].push(id));
    }
    let mut matcher = Matcher {
        gate_in: graph.ids().filter_map(|id| Some((slot_of[id.index()]?, id))).collect(),
        store_into: stores.iter().map(|store| store.slot).zip(0..).collect(),
        shapes: shapes(graph, &pairing.order),
        wanted: VecDeque::new(),
        pairing,
        graph,
        stores,
        slot_of,
        slots,
        users,
    };
    // The surest come first: the same register of twin tiles.
    matcher.seed(false, |_, store| store.role);
    matcher.seed(true, |it, store| Some((it.shapes[store.value.index()], store.enable)));
    matcher
        .seed(true, |it, store| Some([store.value, store.enable].map(|id| it.shapes[id.index()])));
}

fn shapes(graph: &Graph, ops: &[Id]) -> Vec<u64> {
    let own = |id: Id| match graph.gate(id) {
        Gate::Op(opcode, _) => FxBuildHasher.hash_one((opcode, graph.is_mask(id))),
        Gate::Const(_) => 0,
        _ => 1 + u64::from(graph.is_mask(id)),
    };
    let own: Vec<u64> = graph.ids().map(own).collect();
    let mut shapes = own.clone();
    for &id in (0..SHAPE_DEPTH).flat_map(|_| ops.iter().rev()) {
        let Gate::Op(opcode, operands) = graph.gate(id) else { continue };
        let [a, b, c] = operands.map(|operand| shapes[operand.index()]);
        let (a, b) = if opcode.commutes() { (a.min(b), a.max(b)) } else { (a, b) };
        shapes[id.index()] = mix(mix(mix(own[id.index()], a), b), c);
    }
    shapes
}

impl Matcher<'_> {
    /// Joins each single store with the next that has its key. If that is a guess, its consequences
    /// come before the next guess.
    fn seed<K: Hash + Eq>(&mut self, is_guess: bool, key: impl Fn(&Self, &Store) -> Option<K>) {
        let mut waiting = FxHashMap::default();
        for store in self.stores {
            let Some(key) = key(self, store).filter(|_| self.slots.is_single(store.slot)) else {
                continue;
            };
            let key = (key, store.asleep, store.keeps);
            match waiting.remove(&key).filter(|&it: &u32| self.slots.is_single(it)) {
                Some(lower) => self.join_slots(lower, store.slot),
                None => _ = waiting.insert(key, store.slot),
            }
            if is_guess {
                self.descend();
            }
        }
        self.descend();
        self.ascend();
    }

    fn join_slots(&mut self, lower: u32, upper: u32) {
        let indices = [lower, upper].map(|slot| self.store_into.get(&slot).copied());
        if (self.slots.join(lower, upper) || self.slots.are(lower, upper))
            && let [Some(i), Some(j)] = indices
            && let [a, b] = [i, j].map(|index| self.stores[index as usize])
            && (a.asleep, a.keeps) == (b.asleep, b.keeps)
            && self.pairing.stores.join(i, j)
        {
            self.wanted.extend([[a.value, b.value], [a.enable, b.enable]]);
        }
    }

    fn are_alike(&self, a: Id, b: Id) -> bool {
        let (Gate::Op(own, _), Gate::Op(other, _)) = (self.graph.gate(a), self.graph.gate(b))
        else {
            return false;
        };
        let moves_lanes = matches!(own, Opcode::Half(_) | Opcode::Shuffle);
        own == other && !moves_lanes && self.graph.is_mask(a) == self.graph.is_mask(b)
    }

    /// Joins what is wanted side by side, as far as it can.
    fn descend(&mut self) {
        while let Some([a, b]) = self.wanted.pop_front() {
            if let (Some(lower), Some(upper)) = (self.slot_of[a.index()], self.slot_of[b.index()]) {
                self.join_slots(lower, upper);
            } else if self.are_alike(a, b) && self.pairing.gates.join(a.0, b.0) {
                self.pairing.is_crossed[a.index()] = self.fit(a, b).1;
                self.wanted.extend(self.pairing.operands(self.graph, [a, b]));
            }
        }
    }

    /// Joins like users of twins.
    fn ascend(&mut self) {
        for at in 0..self.pairing.order.len() {
            let a = self.pairing.order[at];
            if !self.pairing.gates.is_single(a.0) {
                continue;
            }
            let twins = self.graph.operands(a).iter().filter_map(|&it| self.upper_of(it));
            let users = twins.map(|twin| &self.users[twin.index()]).min_by_key(|it| it.len());
            let free = users.into_iter().flatten().filter(|it| self.pairing.gates.is_single(it.0));
            let fits = (free.take(MOST_USERS).filter(|&&b| b != a && self.are_alike(a, b)))
                .map(|&b| (self.fit(a, b).0, std::cmp::Reverse(b)));
            let least = 2 * self.graph.operands(a).len() as u32;
            if let Some((_, std::cmp::Reverse(b))) = fits.max().filter(|it| it.0 >= least) {
                self.wanted.push_back([a, b]);
                self.descend();
            }
        }
    }

    fn upper_of(&self, id: Id) -> Option<Id> {
        match self.slot_of[id.index()] {
            Some(slot) => self.gate_in.get(&self.slots.upper_of(slot)?).copied(),
            None => self.pairing.gates.upper_of(id.0).map(Id),
        }
    }

    /// How well the operands of two like gates go together at best, and whether they cross for that.
    fn fit(&self, a: Id, b: Id) -> (u32, bool) {
        let score = |a: Id, b: Id| match () {
            () if self.upper_of(a) == Some(b) => 3,
            () if a == b || self.graph.value(a).and(self.graph.value(b)).is_some() => 2,
            () => u32::from(self.shapes[a.index()] == self.shapes[b.index()]),
        };
        let commutes = matches!(self.graph.gate(a), Gate::Op(opcode, _) if opcode.commutes());
        let (a, b) = (self.graph.operands(a), self.graph.operands(b));
        let straight = a.iter().zip(b).map(|(&a, &b)| score(a, b)).sum();
        let crossed = if commutes { score(a[0], b[1]) + score(a[1], b[0]) } else { 0 };
        (crossed.max(straight), crossed > straight)
    }
}
