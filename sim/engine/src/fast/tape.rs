//! A straight run of vector operations with forward skips.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::fusion::fuse;
use super::graph::{Facts, Gate, Graph, Id, ONES};
use super::guards::{Guards, Store, WORTH_GUARDING};
use super::order::{Entry, order};
use super::vector::{Opcode, Vector, WideLaneSet};

/// All that one program does: its stores happen as if at the same instant.
pub struct Logic {
    pub graph: Graph,
    pub stores: Vec<Store>,
    /// That of each gate's result.
    pub forms: Vec<Form>,
    /// For each operation, a flag that is set only while no store needs it. `ZERO` for none.
    pub asleep: Vec<Id>,
    /// Where the gates are that are no operation, and no constant of the graph.
    pub leaves: FxHashMap<Id, Leaf>,
}

pub enum Leaf {
    Slot(u32),
    /// One whose halves differ.
    Constant(Box<[Vector; 2]>),
}

/// How a value is kept.
#[derive(Clone, Copy, Debug, Default)]
pub struct Form {
    pub is_wide: bool,
    /// It is a mask with one bit for each lane.
    pub is_bits: bool,
}

impl Form {
    pub fn slots(self) -> usize {
        1 + usize::from(self.is_wide && !self.is_bits)
    }
}

impl Logic {
    pub fn new() -> Self {
        let (graph, stores, leaves) = (Graph::new(), vec![], FxHashMap::default());
        Self { forms: vec![Form::default(); graph.len()], asleep: vec![], graph, stores, leaves }
    }

    pub fn push(&mut self, gate: Gate, facts: Facts, form: Form) -> Id {
        self.forms.push(form);
        self.graph.push(gate, facts)
    }

    pub fn constant(&mut self, value: Vector) -> Id {
        let id = self.graph.constant(value);
        self.forms.resize(self.graph.len(), Form::default());
        id
    }
}

/// A value on a tape: an index into its `homes` and `forms`.
pub type Value = u32;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Unused operands repeat the first. If it is narrow, it reads the lower half of a wide operand.
    Op { opcode: Opcode, result: Value, operands: [Value; 3], is_wide: bool },
    /// Writes a slot, and the next if it is wide, in the lanes of `mask` or in all.
    Store { slot: u32, mask: Option<Value>, value: Value, is_wide: bool },
    /// Skips `length` steps unless one of the mask's `lanes` is `set`.
    Guard { mask: Value, set: bool, lanes: WideLaneSet, length: u32 },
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

#[derive(Default)]
pub struct Tape {
    pub steps: Vec<Step>,
    /// The slot of each value that is state.
    pub homes: Vec<Option<u32>>,
    pub forms: Vec<Form>,
    /// The values that are constants, with their lower and upper halves.
    pub constants: Vec<(Value, [Vector; 2])>,
}

impl Tape {
    /// `is_wide` says that it is for the wide back end.
    pub fn new(mut logic: Logic, is_wide: bool) -> Self {
        let mut guards = Guards::new(&logic.graph, &logic.stores, &logic.asleep);
        if is_wide {
            fuse(&mut logic, &mut guards);
        }
        let Logic { graph, stores, .. } = &logic;
        let values = vec![None; graph.len()];
        let mut writer = Writer { logic: &logic, is_wide, values, tape: Self::default() };
        let entries = order(graph, stores, guards).into_iter();
        let steps: Vec<Step> = entries.map(|entry| writer.step(entry)).collect();
        let Writer { mut tape, values, .. } = writer;
        let flag = |id: Id| graph.flags(id).next().and_then(|flag| values[flag.index()]);
        let stores = stores.iter().map(|it| (it.slot, (it.lanes, flag(it.asleep)))).collect();
        tape.steps = delay_early_stores(&steps, &mut tape, &stores);
        tape
    }

    fn add(&mut self, home: Option<u32>, form: Form) -> Value {
        self.homes.push(home);
        self.forms.push(form);
        self.homes.len() as Value - 1
    }
}

/// Numbers the values.
struct Writer<'a> {
    logic: &'a Logic,
    is_wide: bool,
    values: Vec<Option<Value>>,
    tape: Tape,
}

impl Writer<'_> {
    fn value(&mut self, id: Id) -> Value {
        let Self { logic: Logic { graph, forms, leaves, .. }, is_wide, values, tape } = self;
        *values[id.index()].get_or_insert_with(|| {
            let halves =
                match (graph.value(id), graph.operands(id).is_empty().then(|| leaves.get(&id))) {
                    (Some(&value), _) => [value; 2],
                    (_, Some(Some(Leaf::Constant(halves)))) => **halves,
                    (_, Some(Some(&Leaf::Slot(slot)))) => {
                        return tape.add(Some(slot), forms[id.index()]);
                    }
                    _ => return tape.add(None, forms[id.index()]),
                };
            let value = tape.add(None, Form { is_wide: *is_wide, is_bits: false });
            tape.constants.push((value, halves));
            value
        })
    }

    fn step(&mut self, entry: Entry) -> Step {
        match entry {
            Entry::Op(id) => {
                let Gate::Op(opcode, operands) = self.logic.graph.gate(id) else {
                    unreachable!("only operations are put in order")
                };
                let operand = |i| self.value(operands[if i < opcode.arity() { i } else { 0 }]);
                let (operands, result) = ([0, 1, 2].map(operand), self.value(id));
                Step::Op { opcode, operands, result, is_wide: self.logic.forms[id.index()].is_wide }
            }
            Entry::Store(Store { slot, enable, value, keeps, is_wide, .. }) => {
                let mask = (keeps && enable != ONES).then(|| self.value(enable));
                Step::Store { slot, mask, value: self.value(value), is_wide }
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
    tape: &mut Tape,
    stores: &FxHashMap<u32, (WideLaneSet, Option<Value>)>,
) -> Vec<Step> {
    let mut last_read = FxHashMap::default();
    for (at, step) in steps.iter().enumerate() {
        for value in step.operands().map(|value| value as usize) {
            let slots =
                tape.homes[value].iter().flat_map(|&it| (it..).take(tape.forms[value].slots()));
            last_read.extend(slots.map(|slot| (slot, at)));
        }
    }
    let read_after = |slot: u32, is_wide: bool, at| {
        let reads = (slot..=slot + u32::from(is_wide)).filter_map(|slot| last_read.get(&slot));
        reads.max().copied().filter(|&read| read > at)
    };
    let mut due = FxHashMap::default();
    for (at, step) in steps.iter().enumerate() {
        if let Step::Store { slot, mask: Some(mask), is_wide, .. } = *step {
            let due = due.entry(mask).or_insert(0);
            *due = read_after(slot, is_wide, at).unwrap_or(0).max(*due);
        }
    }

    // State that a delayed store reads may be overwritten meanwhile, so it is copied.
    let mut copy = |value: Value, into: &mut Vec<Step>| {
        if tape.homes[value as usize].is_none() {
            return value;
        }
        let form @ Form { is_wide, .. } = tape.forms[value as usize];
        let result = tape.add(None, form);
        into.push(Step::Op { opcode: Opcode::Copy, result, operands: [value; 3], is_wide });
        result
    };
    let (mut head, mut body, mut masks) = (vec![], vec![], FxHashMap::default());
    let mut waiting = BTreeMap::<Option<Value>, Waiting>::new();
    // The guards that are open: where each is in the body, its last step, and its mask.
    let mut open: Vec<(usize, usize, Value)> = vec![];
    for (at, &step) in steps.iter().enumerate() {
        match step {
            Step::Store { slot, mask, value, is_wide }
                if let Some(read) = read_after(slot, is_wide, at) =>
            {
                let read = mask.map_or(read, |mask| due[&mask]);
                let mask = mask.map(|m| *masks.entry(m).or_insert_with(|| copy(m, &mut head)));
                let (own_lanes, flag) = stores[&slot];
                let (lanes, group) =
                    waiting.entry(flag).or_default().entry((read, mask)).or_default();
                *lanes |= own_lanes;
                group.push(Step::Store { slot, mask, value: copy(value, &mut body), is_wide });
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
            body.push(Step::Guard { mask, set: false, lanes: 1, length });
        }
        body.extend(rest);
    }
    head.extend(body);
    head
}

/// A block's delayed stores and their lanes, by the last read of their slots and by their mask.
type Waiting = BTreeMap<(usize, Option<Value>), (WideLaneSet, Vec<Step>)>;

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
