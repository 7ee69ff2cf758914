//! A straight run of vector operations with forward skips.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::graph::{Gate, Graph, Id, ONES};
use super::guards::{Store, WORTH_GUARDING};
use super::order::{Entry, order};
use super::slots::Slots;
use super::vector::{LaneSet, Opcode};

/// A value on a tape: an index into its `homes`.
pub type Value = u32;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Unused operands repeat the first.
    Op { opcode: Opcode, result: Value, operands: [Value; 3] },
    /// Writes a slot, in the lanes of `mask` or in all.
    Store { slot: u32, mask: Option<Value>, value: Value },
    /// Skips `length` steps unless one of the mask's `lanes` is `set`.
    Guard { mask: Value, set: bool, lanes: LaneSet, length: u32 },
}

impl Step {
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let (operands, count) = match *self {
            Self::Op { opcode, operands, .. } => (operands, opcode.arity()),
            Self::Store { mask: Some(mask), value, .. } => ([value, mask, mask], 2),
            Self::Store { value, .. } | Self::Guard { mask: value, .. } => ([value; 3], 1),
        };
        operands.into_iter().take(count)
    }
}

pub struct Tape {
    pub steps: Vec<Step>,
    /// The slot of each value that is state or a constant.
    pub homes: Vec<Option<u32>>,
}

impl Tape {
    /// The tape that does all the stores of a partition's `part` as if at the same instant.
    pub fn new(graph: &Graph, stores: &[Store], slots: &mut Slots, part: usize) -> Self {
        let mut writer = Writer { graph, slots, values: vec![None; graph.len()], homes: vec![] };
        let steps: Vec<Step> = order(graph, stores).into_iter().map(|e| writer.step(e)).collect();
        let Writer { mut homes, values, .. } = writer;
        let flag = |id: Id| graph.flags(id).next().and_then(|flag| values[flag.index()]);
        let stores = stores.iter().map(|it| (it.slot, (it.lanes, flag(it.asleep)))).collect();
        let steps = delay_early_stores(&steps, &mut homes, &stores);
        homes.iter_mut().flatten().for_each(|slot| *slot = slots.seen_by(*slot, Some(part)));
        Self { steps, homes }
    }
}

/// Numbers the values.
struct Writer<'a> {
    graph: &'a Graph,
    slots: &'a mut Slots,
    values: Vec<Option<Value>>,
    homes: Vec<Option<u32>>,
}

impl Writer<'_> {
    fn value(&mut self, id: Id) -> Value {
        *self.values[id.index()].get_or_insert_with(|| {
            let is_result = matches!(self.graph.gate(id), Gate::Op(..));
            self.homes.push((!is_result).then(|| self.slots.of(self.graph, id)));
            self.homes.len() as Value - 1
        })
    }

    fn step(&mut self, entry: Entry) -> Step {
        match entry {
            Entry::Op(id) => {
                let Gate::Op(opcode, operands) = self.graph.gate(id) else {
                    unreachable!("only operations are put in order")
                };
                let operand = |i| self.value(operands[if i < opcode.arity() { i } else { 0 }]);
                Step::Op { opcode, operands: [0, 1, 2].map(operand), result: self.value(id) }
            }
            Entry::Store(Store { slot, enable, value, keeps, .. }) => {
                let mask = (keeps && enable != ONES).then(|| self.value(enable));
                Step::Store { slot, mask, value: self.value(value) }
            }
            Entry::Guard(condition, lanes, length) => {
                let mask = self.value(condition.mask);
                Step::Guard { mask, set: condition.set, lanes, length: length as u32 }
            }
        }
    }
}

/// Registers are written in place. A store that comes before the last read of its slot moves to
/// after that read, outside all guards but its block's, together with the others that have its mask.
/// `stores` has the lanes and the block's flag for each slot.
fn delay_early_stores(
    steps: &[Step],
    homes: &mut Vec<Option<u32>>,
    stores: &FxHashMap<u32, (LaneSet, Option<Value>)>,
) -> Vec<Step> {
    let mut last_read = FxHashMap::default();
    for (at, step) in steps.iter().enumerate() {
        last_read.extend(step.operands().filter_map(|v| homes[v as usize]).map(|slot| (slot, at)));
    }
    let read_after = |slot, at| last_read.get(&slot).copied().filter(|&read| read > at);
    let mut due = FxHashMap::default();
    for (at, step) in steps.iter().enumerate() {
        if let Step::Store { slot, mask: Some(mask), .. } = *step {
            let due = due.entry(mask).or_insert(0);
            *due = read_after(slot, at).unwrap_or(0).max(*due);
        }
    }

    // State that a delayed store reads may be overwritten meanwhile, so it is copied.
    let mut copy = |value: Value, into: &mut Vec<Step>| {
        if homes[value as usize].is_none() {
            return value;
        }
        homes.push(None);
        let result = homes.len() as Value - 1;
        into.push(Step::Op { opcode: Opcode::Copy, result, operands: [value; 3] });
        result
    };
    let (mut head, mut body, mut masks) = (vec![], vec![], FxHashMap::default());
    let mut waiting = BTreeMap::<Option<Value>, Waiting>::new();
    // The guards that are open: where each is in the body, its last step, and its mask.
    let mut open: Vec<(usize, usize, Value)> = vec![];
    for (at, &step) in steps.iter().enumerate() {
        match step {
            Step::Store { slot, mask, value } if let Some(read) = read_after(slot, at) => {
                let read = mask.map_or(read, |mask| due[&mask]);
                let mask = mask.map(|m| *masks.entry(m).or_insert_with(|| copy(m, &mut head)));
                let (own_lanes, flag) = stores[&slot];
                let (lanes, group) =
                    waiting.entry(flag).or_default().entry((read, mask)).or_default();
                *lanes |= own_lanes;
                group.push(Step::Store { slot, mask, value: copy(value, &mut body) });
            }
            Step::Guard { length, mask, .. } => {
                open.push((body.len(), at + length as usize, mask));
                body.push(step);
            }
            _ => body.push(step),
        }
        loop {
            if let Some(own) = waiting.get_mut(&open.last().map(|guard| guard.2)) {
                release(own, at, &mut body);
            }
            let Some((start, ..)) = open.pop_if(|guard| guard.1 == at) else { break };
            let covered = (body.len() - start - 1) as u32;
            if let Step::Guard { length, .. } = &mut body[start] {
                *length = covered;
            }
        }
    }
    for (flag, mut own) in waiting {
        let mut rest = vec![];
        release(&mut own, steps.len(), &mut rest);
        if let (Some(mask), length @ 1..) = (flag, rest.len() as u32) {
            body.push(Step::Guard { mask, set: false, lanes: LaneSet::MAX, length });
        }
        body.extend(rest);
    }
    head.extend(body);
    head
}

/// A block's delayed stores and their lanes, by the last read of their slots and by their mask.
type Waiting = BTreeMap<(usize, Option<Value>), (LaneSet, Vec<Step>)>;

/// Appends the stores whose slots are not read after the step `at`.
fn release(waiting: &mut Waiting, at: usize, body: &mut Vec<Step>) {
    while let Some(first) = waiting.first_entry().filter(|it| it.key().0 <= at) {
        let ((_, mask), (lanes, group)) = first.remove_entry();
        if let Some(mask) = mask.filter(|_| 2 * group.len() >= WORTH_GUARDING) {
            body.push(Step::Guard { mask, set: true, lanes, length: group.len() as u32 });
        }
        body.extend(group);
    }
}
