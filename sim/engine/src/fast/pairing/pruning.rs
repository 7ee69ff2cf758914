//! Parts the twins of which one depends on the other, and those that save no instruction.
//!
//! Twins save one. But it takes one to join two operands that are no twins themselves, and one to get
//! the upper half of a result for a single user.

use rustc_hash::FxHashMap;

use super::super::graph::{Gate, Graph, Id};
use super::super::guards::Store;
use super::Pairing;

pub fn run(
    pairing: &mut Pairing,
    graph: &Graph,
    stores: &[Store],
    are_adjacent: &dyn Fn(Id, Id) -> bool,
) {
    let (wide_uses, narrow_uses) = (FxHashMap::default(), vec![0; graph.len()]);
    let mut pruner = Pruner { pairing, graph, are_adjacent, wide_uses, narrow_uses };
    pruner.sort();
    pruner.count(stores);
    (0..pruner.pairing.order.len()).for_each(|at| pruner.review(pruner.pairing.order[at]));
    (0..stores.len() as u32).for_each(|index| pruner.review_store(stores, index));
}

struct Pruner<'a> {
    pairing: &'a mut Pairing,
    graph: &'a Graph,
    are_adjacent: &'a dyn Fn(Id, Id) -> bool,
    /// How many twins need two gates side by side, and how many singles need a gate.
    wide_uses: FxHashMap<[Id; 2], u32>,
    narrow_uses: Vec<u32>,
}

fn store_operands(stores: &[Store], lower: u32, upper: u32) -> [[Id; 2]; 2] {
    let [a, b] = [lower, upper].map(|index| stores[index as usize]);
    [[a.enable, b.enable], [a.value, b.value]]
}

impl Pruner<'_> {
    /// Puts twins together in the order, and parts a pair on each cycle that prevents that.
    fn sort(&mut self) {
        #[derive(Clone, Copy, PartialEq)]
        enum Mark {
            New,
            Open,
            Done,
        }
        let Self { pairing: Pairing { gates, order, .. }, graph, .. } = self;
        let is_op = |id| matches!(graph.gate(id), Gate::Op(..));
        let mut marks: Vec<_> =
            graph.ids().map(|id| if is_op(id) { Mark::New } else { Mark::Done }).collect();
        for root in std::mem::take(order) {
            let mut path = vec![root];
            while let Some(&id) = path.last().filter(|id| marks[id.index()] != Mark::Done) {
                let twin = gates.of(id.0).map(|it| Id(it.0));
                let both = || [id].into_iter().chain(twin);
                both().for_each(|it| marks[it.index()] = Mark::Open);
                let mut operands = both().flat_map(|it| graph.operands(it));
                match operands.find(|it| marks[it.index()] != Mark::Done) {
                    None => {
                        both().for_each(|it| marks[it.index()] = Mark::Done);
                        order.extend(both());
                        path.pop();
                    }
                    Some(&next) if marks[next.index()] == Mark::New => path.push(next),
                    Some(&next) => {
                        // The cycle enters a pair by one twin and leaves it by the other.
                        let mut after = next;
                        while let Some(last) = path.pop() {
                            let twin = gates.of(last.0).map(|it| Id(it.0));
                            [last]
                                .into_iter()
                                .chain(twin)
                                .for_each(|it| marks[it.index()] = Mark::New);
                            if !graph.operands(last).contains(&after) || twin == Some(next) {
                                gates.part(last.0);
                                path.push(last);
                                break;
                            }
                            after = last;
                        }
                    }
                }
            }
        }
    }

    fn count(&mut self, stores: &[Store]) {
        let Self { pairing, graph, wide_uses, narrow_uses, .. } = self;
        let mut wide = |both| *wide_uses.entry(both).or_default() += 1;
        for &id in &pairing.order {
            match pairing.gates.of(id.0) {
                None => graph.operands(id).iter().for_each(|it| narrow_uses[it.index()] += 1),
                Some((upper, true)) => pairing.operands(graph, [id, Id(upper)]).for_each(&mut wide),
                Some(_) => {}
            }
        }
        for (index, store) in (0..).zip(stores) {
            match pairing.stores.of(index) {
                None => {
                    [store.enable, store.value].iter().for_each(|it| narrow_uses[it.index()] += 1)
                }
                Some((upper, true)) => {
                    store_operands(stores, index, upper).into_iter().for_each(&mut wide)
                }
                Some(_) => {}
            }
        }
    }

    fn review(&mut self, lower: Id) {
        let Some(upper) = self.pairing.gates.upper_of(lower.0).map(Id) else { return };
        let is_joined_again = self.wide_uses.get(&[lower, upper]).is_some_and(|&uses| uses > 0);
        let is_split = self.narrow_uses[upper.index()] > 0;
        let (mut operands, count) = ([[lower; 2]; 3], self.graph.operands(lower).len());
        operands
            .iter_mut()
            .zip(self.pairing.operands(self.graph, [lower, upper]))
            .for_each(|it| *it.0 = it.1);
        if self.gives_up(&operands[..count], f32::from(is_joined_again) - f32::from(is_split)) {
            self.pairing.gates.part(lower.0);
        }
    }

    fn review_store(&mut self, stores: &[Store], lower: u32) {
        let Some(upper) = self.pairing.stores.upper_of(lower) else { return };
        // Two narrow stores would also need their two enables as bits.
        if self.gives_up(&store_operands(stores, lower, upper), 0.5) {
            self.pairing.stores.part(lower);
        }
    }

    /// Whether twins with these operands are better off as singles, if their results save so many
    /// instructions. Their uses are then counted as those of singles.
    fn gives_up(&mut self, operands: &[[Id; 2]], saving: f32) -> bool {
        let on_operand = |&both @ [a, b]: &[Id; 2]| {
            let is_constant = both.iter().all(|&it| self.graph.value(it).is_some());
            let is_upper = self.pairing.gates.of(b.0).is_some_and(|it| !it.1);
            let split = f32::from(is_upper && self.narrow_uses[b.index()] == 0);
            match is_constant || self.pairing.gates.are(a.0, b.0) || (self.are_adjacent)(a, b) {
                true => split,
                false => split - 1.0 / self.wide_uses[&both] as f32,
            }
        };
        let gives_up = 1.0 + saving + operands.iter().map(on_operand).sum::<f32>() <= 0.0;
        for both in operands.iter().filter(|_| gives_up) {
            self.wide_uses.entry(*both).and_modify(|uses| *uses -= 1);
            both.iter().for_each(|it| self.narrow_uses[it.index()] += 1);
        }
        gives_up
    }
}
