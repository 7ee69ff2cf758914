//! The state of one domain and group, with the programs that clock it.
//!
//! A partition works only on vectors of its own. Before an edge, it copies into them what it reads of
//! other partitions' state. So the partitions of an edge can run in any order, or at the same time.
//!
//! For threads, a partition is cut into *parts*. They share its vectors and run in a fixed order, so a
//! part reads a later one's state where it is. State that a later part reads has a *shadow*: a copy
//! from before the edge, which all other parts read instead.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bank::Ports;
use super::circuit::Register;
use super::draft::{Draft, Finished};
use super::graph::{Id, ONES, ZERO};
use super::host::widely;
use super::pages::Pages;
use super::program::Program;
use super::sleep::{Blocks, Sleepers};
use super::vector::{LaneSet, Opcode, Vector, Vectors};
use crate::{BackEnd, Domains};

/// Where a limb of state is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Home {
    pub partition: u32,
    pub slot: u32,
}

#[derive(Clone, Default)]
pub struct Partition {
    /// None for a partition that no clock runs.
    pub domain: Domains,
    pub vectors: Vectors,
    /// The slots that this thread both sets and reads through a shadow, each with that shadow.
    pub shadows: Vec<(u32, u32)>,
    pub parts: Vec<Part>,
    /// Goes up whenever the state that other domains read may have changed.
    pub version: u64,
}

/// The least that a thread can run.
#[derive(Clone)]
pub struct Part {
    /// Among the parts of all partitions.
    pub number: usize,
    /// Any thread may run it.
    pub is_movable: bool,
    /// Each thread has a copy of the partition, in which only the parts that it runs are alive.
    pub is_here: bool,
    /// The slots of its state, and the contents of its memories.
    pub slots: Vec<u32>,
    pub cells: Pages<u16>,
    /// The contents of both, as they were some edges ago. Only threads need that.
    pub copy: (Vec<Vector>, Vec<u16>),
    pub imports: Vec<Import>,
    /// Sets the wires into its group, before any part runs.
    pub feed: Option<Arc<Program>>,
    pub body: Arc<Program>,
    pub duties: Duties,
    pub sleepers: Sleepers,
}

/// What follows a part's program.
#[derive(Clone, Default)]
pub struct Duties {
    pub ports: Ports,
    /// The ports of memories with two clocks, whose cells belong to no part.
    pub crossing_reads: Ports,
    pub crossing_writes: Ports,
    pub resets: Resets,
}

/// What a part reads of another partition.
#[derive(Clone)]
pub struct Import {
    pub from: usize,
    /// Each slot there, and its slot here.
    pub slots: Vec<(u32, u32)>,
    /// That of the other partition at the last copy.
    pub version: Option<u64>,
}

/// Resets are rare, so they are applied afterwards rather than through a mux on every register.
#[derive(Clone, Default)]
pub struct Resets {
    /// The slot of a mask that is set if one of them is.
    any: u32,
    all: Vec<Reset>,
}

#[derive(Clone)]
struct Reset {
    mask: u32,
    lanes: LaneSet,
    /// The slot of each register, and that of its reset value.
    registers: Vec<(u32, u32)>,
}

/// Adds the loading of registers to a draft, and gives their resets.
pub fn load(draft: &mut Draft, registers: &[&Register], blocks: &Blocks) -> Resets {
    let mut resets: Vec<(Id, Reset)> = vec![];
    let mut known = FxHashMap::default();
    for &&Register { site, q, lanes, enable, next, reset, reset_value, .. } in registers {
        let slot = draft.slot(q);
        if enable != ZERO {
            draft.enter(Some(site), blocks.around(site.tile));
            draft.store(slot, next, enable, lanes, true);
        }
        if reset != ZERO {
            let index = *known.entry(reset).or_insert(resets.len());
            if index == resets.len() {
                resets.push((reset, Reset { mask: 0, lanes, registers: vec![] }));
            }
            resets[index].1.lanes |= lanes;
            resets[index].1.registers.push((slot, draft.slot(reset_value)));
        }
    }
    draft.enter(None, &[Blocks::RESETS]);
    let any = draft.compute_any(resets.iter().map(|it| it.0));
    let watch = |(when, reset): (Id, Reset)| Reset {
        mask: draft.compute(when, ONES, reset.lanes),
        ..reset
    };
    Resets { any, all: resets.into_iter().map(watch).collect() }
}

/// The parts of all partitions, in the order of their numbers. Those of views come last.
pub fn parts(partitions: &[Partition]) -> impl Iterator<Item = &Part> {
    partitions.iter().flat_map(|partition| &partition.parts)
}

/// Brings a partition's copies of the others' state up to date, and then its wires.
#[inline(always)]
pub fn import(partitions: &mut [Partition], index: usize) {
    let (before, rest) = partitions.split_at_mut(index);
    let Some((Partition { domain, vectors, parts, .. }, after)) = rest.split_first_mut() else {
        return;
    };
    for part in parts.iter_mut().filter(|part| part.is_here) {
        for Import { from, slots, version } in &mut part.imports {
            let source = before.get(*from).unwrap_or_else(|| &after[*from - index - 1]);
            // What another thread sets comes in messages, which have no version.
            if version.replace(source.version) != Some(source.version) || source.domain == *domain {
                let (source, vectors) = (&source.vectors[..], &mut vectors[..]);
                for &(there, here) in &*slots {
                    vectors[here as usize] = source[there as usize];
                }
            }
        }
        part.feed.iter().for_each(|feed| feed.run(vectors));
    }
}

/// One edge of some domains. `run` must call [`Part::run`] with its arguments.
#[inline]
pub fn edge(
    partitions: &mut [Partition],
    domains: Domains,
    crossing_cells: &mut [u16],
    mut run: impl FnMut(&mut Part, &mut Vectors, &mut [u16]),
) {
    let rises = |partition: &Partition| partition.domain.intersects(domains);
    widely(
        #[inline(always)]
        || {
            for Partition { vectors, shadows, .. } in partitions.iter_mut().filter(|it| rises(it)) {
                for &(from, to) in &*shadows {
                    vectors[to as usize] = vectors[from as usize];
                }
            }
            for index in 0..partitions.len() {
                if rises(&partitions[index]) {
                    import(partitions, index);
                }
            }
            for Partition { vectors, parts, version, .. } in
                partitions.iter_mut().filter(|it| rises(it))
            {
                *version += 1;
                let here = parts.iter_mut().filter(|part| part.is_here);
                here.for_each(|part| run(part, vectors, crossing_cells));
            }
            for Partition { vectors, parts, .. } in partitions.iter_mut().filter(|it| rises(it)) {
                for part in parts.iter().filter(|part| part.is_here) {
                    part.duties.crossing_writes.serve(vectors, crossing_cells);
                }
            }
        },
    );
}

impl Duties {
    /// Gives each slot its new number, and makes the ports ready to serve.
    pub fn finish(&mut self, moved: &[u32], back_end: BackEnd) {
        for ports in [&mut self.ports, &mut self.crossing_reads, &mut self.crossing_writes] {
            ports.finish(moved, back_end);
        }
        self.resets.any = moved[self.resets.any as usize];
        for Reset { mask, registers, .. } in &mut self.resets.all {
            let slots = registers.iter_mut().flat_map(|(q, value)| [q, value]).chain([mask]);
            slots.for_each(|slot| *slot = moved[*slot as usize]);
        }
    }
}

impl Partition {
    /// Moves a part to another thread's copy of the partition.
    pub fn hand_over(&mut self, part: usize, to: &mut Self) {
        let (mine, theirs) = (&mut self.parts[part], &mut to.parts[part]);
        mine.slots.iter().for_each(|&slot| to.vectors[slot as usize] = self.vectors[slot as usize]);
        theirs.cells = std::mem::take(&mut mine.cells);
        theirs.copy = std::mem::take(&mut mine.copy);
        mine.sleepers.wake(&mut self.vectors);
        theirs.sleepers.wake(&mut to.vectors);
        (mine.is_here, theirs.is_here) = (false, true);
    }
}

impl Part {
    /// One that cannot move, and only runs its programs.
    pub fn new(Finished { feed, body, owned, .. }: &Finished) -> Self {
        Self {
            number: 0,
            is_movable: false,
            is_here: true,
            slots: owned.clone(),
            cells: Pages::default(),
            copy: Default::default(),
            imports: vec![],
            feed: feed.clone(),
            body: body.clone(),
            duties: Duties::default(),
            sleepers: Sleepers::default(),
        }
    }

    /// All of an edge but the imports before it, and the writes to crossing cells after it.
    #[inline(never)]
    pub fn run(&mut self, vectors: &mut Vectors, crossing_cells: &mut [u16]) {
        let Duties { ports, crossing_reads, resets, .. } = &self.duties;
        widely(
            #[inline(always)]
            || self.sleepers.decide(vectors),
        );
        self.body.run(vectors);
        ports.serve(vectors, &mut self.cells);
        crossing_reads.serve(vectors, crossing_cells);
        if vectors[resets.any as usize].lanes() == 0 {
            return;
        }
        for reset in &resets.all {
            let mask = vectors[reset.mask as usize];
            if mask.lanes() & reset.lanes != 0 {
                self.sleepers.wake(vectors);
                for (q, value) in reset.registers.iter().map(|it| (it.0 as usize, it.1 as usize)) {
                    vectors[q] = Opcode::Mux.apply(&mask, &vectors[value], &vectors[q]);
                }
            }
        }
    }
}
