//! Where a function needs pins.
//!
//! Two accesses conflict if one is a store and no barrier lies between. In straight code a pin goes
//! between them, unless the second needs the value of the first. If only some threads may have made the first, one goes where those threads meet the
//! rest: at a merge, or after a loop. And a loop whose turns conflict gets one that starts each turn.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use tesla_compiler::graph;

use super::llvm::{Function, Instruction, Op};

bitflags::bitflags! {
    /// What other threads of the warp can notice.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u8 {
        const SHARED_LOAD = 1;
        const SHARED_STORE = 1 << 1;
        const VOLATILE_LOAD = 1 << 2;
        const VOLATILE_STORE = 1 << 3;
        const ATOMIC = 1 << 4;
        /// A vote, a shuffle, a fence or `__syncwarp`.
        const MEET = 1 << 5;
        const BARRIER = 1 << 6;
    }
}

impl Effects {
    pub const SHARED: Self = Self::SHARED_LOAD.union(Self::SHARED_STORE);
    pub const VOLATILE: Self = Self::VOLATILE_LOAD.union(Self::VOLATILE_STORE);
    pub const LOAD: Self = Self::SHARED_LOAD.union(Self::VOLATILE_LOAD);
    pub const STORE: Self = Self::SHARED_STORE.union(Self::VOLATILE_STORE);

    fn conflicts_with(self, other: Self) -> bool {
        let disturbs = |one: Self, other: Self| {
            one.contains(Self::SHARED_STORE) && other.intersects(Self::SHARED)
                || one.intersects(Self::VOLATILE_STORE | Self::ATOMIC)
                    && other.intersects(Self::VOLATILE)
        };
        disturbs(self, other) || disturbs(other, self)
    }
}

/// A statement that makes no code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pin {
    Plain,
    /// It also tells our compiler that a turn of a loop starts here, and how many loops of
    /// the function are around it.
    Turn {
        depth: u8,
    },
}

/// The pins, by the lines in front of which they go.
pub fn place(
    function: &Function,
    effects: impl Fn(&Instruction) -> Effects,
) -> BTreeMap<usize, Pin> {
    let events: Vec<Vec<_>> =
        function.blocks.iter().map(|it| it.instructions.iter().map(&effects).collect()).collect();
    if events.iter().flatten().all(Effects::is_empty) {
        return BTreeMap::new();
    }
    let flow = Flow::new(function, events);
    let starts = flow.pins_at_starts();
    let ahead = flow.ahead(|block| starts[block].is_some());
    let eventful = (0..ahead.len()).filter(|&it| !flow.all_of(it).is_empty());
    let busy = graph::reached(ahead.len(), eventful, |it| flow.predecessors[it].iter().copied());
    let mut pins = BTreeMap::new();
    for (index, block) in function.blocks.iter().enumerate() {
        let (last, mut pending, mut met) =
            (block.instructions.len() - 1, Pending::default(), false);
        // A store before an early return may be read after a barrier, so it must not merge with later ones.
        let ahead = |&next: &usize| if busy[next] { ahead[next] } else { Effects::SHARED_LOAD };
        let beyond: Effects = block.successors.iter().map(ahead).collect();
        for (place, (it, &event)) in block.instructions.iter().zip(&flow.events[index]).enumerate()
        {
            let next = if place == last { beyond } else { event };
            let is_ordered =
                (place == last || matches!(it.op, Op::Store { .. })) && pending.leads_to(it);
            // Like votes on two sides of a branch must stay two, so each has a pin on either side.
            let meets = event.contains(Effects::MEET);
            if pending.effects.conflicts_with(next) && !is_ordered || meets || met {
                pins.insert(it.line, Pin::Plain);
                pending = Pending::default();
            }
            pending.add(it, event);
            met = meets;
        }
        let first = block.instructions.iter().find(|it| it.op != Op::Other("phi"));
        pins.extend(first.map(|it| it.line).zip(starts[index]));
    }
    pins
}

/// The accesses since the last pin or barrier.
#[derive(Default)]
struct Pending<'a> {
    effects: Effects,
    /// For each of them, the values that are computed from it.
    uses: Vec<BTreeSet<&'a str>>,
}

impl<'a> Pending<'a> {
    fn add(&mut self, it: &Instruction<'a>, event: Effects) {
        if matches!(it.op, Op::Other(name) if name != "select") {
            let users = self.uses.iter_mut().filter(|uses| it.reads_any(uses));
            users.for_each(|uses| uses.extend(it.result));
        }
        if event == Effects::BARRIER {
            *self = Self::default();
        } else if !event.is_empty() {
            self.effects |= event;
            let is_load = matches!(it.op, Op::Load { .. });
            self.uses.push(it.result.filter(|_| is_load).into_iter().collect());
        }
    }

    /// Whether all are loads whose values an instruction needs, so that it follows them anyway.
    fn leads_to(&self, it: &Instruction) -> bool {
        self.uses.iter().all(|uses| it.reads_any(uses))
    }
}

struct Flow<'a> {
    function: &'a Function<'a>,
    /// For each instruction of each block.
    events: Vec<Vec<Effects>>,
    predecessors: Vec<Vec<usize>>,
    dominators: Vec<Option<usize>>,
    /// The blocks of each loop, whose header is the first in the source.
    loops: Vec<Vec<usize>>,
    innermost: Vec<Option<usize>>,
}

impl<'a> Flow<'a> {
    fn new(function: &'a Function, events: Vec<Vec<Effects>>) -> Self {
        let (blocks, next) =
            (events.len(), |it: usize| function.blocks[it].successors.iter().copied());
        let edges = || (0..blocks).flat_map(|from| next(from).map(move |to| (from, to)));
        let mut loops = graph::loops(&Vec::from_iter(0..blocks), next);
        let (mut innermost, mut index) = (vec![None; blocks], 0);
        while let Some(body) = loops.get(index) {
            body.iter().for_each(|&block| innermost[block] = Some(index));
            loops.extend(graph::loops(&body[1..], next));
            index += 1;
        }
        let predecessors = graph::predecessors(blocks, edges());
        let dominators = graph::dominators(blocks, edges(), 0);
        Self { function, events, predecessors, dominators, loops, innermost }
    }

    fn all_of(&self, block: usize) -> Effects {
        self.events[block].iter().copied().collect()
    }

    fn is_in(&self, index: usize, block: usize) -> bool {
        self.loops[index].binary_search(&block).is_ok()
    }

    fn pins_at_starts(&self) -> Vec<Option<Pin>> {
        let ahead = self.ahead(|_| false);
        let is_header =
            |block: usize| self.innermost[block].is_some_and(|it| self.loops[it][0] == block);
        let needs_pin =
            |block| !is_header(block) && self.uneven_before(block).conflicts_with(ahead[block]);
        let mut pins: Vec<_> =
            (0..ahead.len()).map(|it| needs_pin(it).then_some(Pin::Plain)).collect();
        for (index, body) in self.loops.iter().enumerate() {
            let inside: Effects = body.iter().map(|&it| self.all_of(it)).collect();
            if inside.contains(Effects::MEET)
                || self.uneven_before(body[0]).conflicts_with(ahead[body[0]] & inside)
            {
                let around = (0..index).filter(|&outer| self.is_in(outer, body[0])).count();
                pins[self.top(index)] =
                    Some(Pin::Turn { depth: around.try_into().unwrap_or(u8::MAX) });
            }
        }
        pins
    }

    /// For each block, what may happen from its start up to a barrier or a block that is pinned.
    fn ahead(&self, is_pinned: impl Fn(usize) -> bool) -> Vec<Effects> {
        let (mut ahead, mut changed) = (vec![Effects::empty(); self.events.len()], true);
        while std::mem::take(&mut changed) {
            for block in (0..ahead.len()).rev().filter(|&it| !is_pinned(it)) {
                let beyond = self.function.blocks[block].successors.iter().map(|&it| ahead[it]);
                let events = self.events[block].iter().copied().chain(beyond);
                let found = events.take_while(|&it| it != Effects::BARRIER).collect();
                changed |= std::mem::replace(&mut ahead[block], found) != found;
            }
        }
        ahead
    }

    /// What some threads may have done before a block and others not, since the last barrier.
    fn uneven_before(&self, block: usize) -> Effects {
        let mut above = successors(self.dominators[block], |&it| self.dominators[it]);
        let passed_once =
            above.find(|&it| self.innermost[it].is_none_or(|it| self.is_in(it, block)));
        let (mut seen, mut pending) = (BTreeSet::from_iter(passed_once), vec![block]);
        let mut found = Effects::empty();
        while let Some(block) = pending.pop() {
            for &before in self.predecessors[block].iter().filter(|&&it| seen.insert(it)) {
                let events = self.events[before].iter().rev().copied();
                found.extend(events.take_while(|&it| it != Effects::BARRIER));
                pending.extend((!self.all_of(before).contains(Effects::BARRIER)).then_some(before));
            }
        }
        found
    }

    /// The block with which each turn of a loop starts.
    fn top(&self, index: usize) -> usize {
        let (header, next) =
            (self.loops[index][0], |it: usize| &self.function.blocks[it].successors);
        let is_apart = |block: &usize| !self.all_of(*block).contains(Effects::MEET);
        let apart: Vec<_> = self.loops[index].iter().copied().filter(is_apart).collect();
        let idle = graph::loops(&apart, |it| next(it).iter().copied());
        let idle = idle.into_iter().find(|it| it[0] == header).unwrap_or_default();
        let ways_on = idle.iter().flat_map(|&it| next(it).iter().copied());
        let stops = BTreeSet::from_iter(ways_on.filter(|it| idle.binary_search(it).is_err()));
        let is_quiet = |block| self.all_of(block).is_empty();
        let inside: Vec<_> = next(header).iter().filter(|&&it| self.is_in(index, it)).collect();
        match (&Vec::from_iter(stops)[..], &inside[..]) {
            // Threads that go round without a meeting can only come here, and the rest wait for them.
            (&[only], _) if self.innermost[only] == Some(index) => only,
            // A pin in the header would keep LLVM from moving the test to the loop's end.
            (_, &[&body]) if is_quiet(header) && self.predecessors[body] == [header] => body,
            _ => header,
        }
    }
}
