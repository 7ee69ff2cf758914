//! What one warp has in flight, and what that keeps its next instruction from.

use tesla_hw::prelude::*;
use tesla_hw::sm::types::{Decoded, EntryMask, RegisterRange, Unit};
use tesla_hw::vocabulary::Wait;
use tesla_isa::Config;

use super::program::ALWAYS;
use super::units::{LANE_LATENCY, queues};

#[derive(Clone)]
pub struct Scoreboard {
    sub_cores: bool,
    queues: Vec<Unit>,
    /// What holds each entry.
    entries: Vec<Option<Decoded>>,
    /// With `sub_cores`: what the lanes write, with the clock from which it can be used,
    in_lanes: Vec<(RegisterRange, usize)>,
    /// and the predicates that they owe.
    pub unwritten: Vec<usize>,
    /// The instructions that have yet to read their sources,
    pub uncollected: usize,
    /// and all that were queued since there was none.
    readers: Vec<Decoded>,
}

impl Scoreboard {
    pub fn new(config: &Config) -> Self {
        Self {
            sub_cores: config.sub_cores,
            queues: queues(config),
            entries: vec![None; config.scoreboard_entries],
            in_lanes: vec![],
            unwritten: vec![],
            uncollected: 0,
            readers: vec![],
        }
    }

    pub fn is_idle(&self) -> bool {
        self.entries.iter().all(Option::is_none) && self.unwritten.is_empty()
    }

    /// Without `sub_cores`, a warp does nothing while an instruction has yet to read its sources.
    pub fn holds_all_back(&self) -> bool {
        !self.sub_cores && self.uncollected > 0
    }

    fn takes_an_entry(&self, unit: Unit) -> bool {
        if self.sub_cores { self.queues.contains(&unit) } else { unit != Unit::Control }
    }

    /// The entry that an instruction for this unit would get.
    pub fn entry_for(&self, unit: Unit) -> EntryMask {
        let free = self.entries.iter().position(Option::is_none);
        free.filter(|_| self.takes_an_entry(unit)).map_or(0, |entry| 1_usize << entry).to_bits()
    }

    /// What keeps `next` from issuing, if anything does.
    pub fn hazard(&self, next: &Decoded, clock: usize) -> Option<Wait> {
        let mut blocking = Vec::from_iter(self.entries.iter().flatten());
        let is_full = self.takes_an_entry(next.unit) && blocking.len() == self.entries.len();
        if !is_full || blocking.iter().any(|earlier| depends(next, earlier)) {
            blocking.retain(|earlier| depends(next, earlier));
        }
        let on_lanes = self.in_lanes.iter().any(|&(d, from)| clock < from && touches(next, d))
            || self.unwritten.iter().any(|&predicate| uses(next, predicate));
        if blocking.iter().any(|it| [Unit::Lsu, Unit::Ray].contains(&it.unit)) {
            Some(Wait::Memory)
        } else if !blocking.is_empty() || on_lanes {
            Some(Wait::Result)
        } else if self.holds_all_back() || self.readers.iter().any(|it| overwrites(next, it)) {
            Some(Wait::Unit)
        } else {
            None
        }
    }

    /// The instruction goes to this unit. Gives its entry.
    pub fn issue(&mut self, it: Decoded, unit: Unit, clock: usize) -> EntryMask {
        let entry = self.entry_for(unit);
        if entry.any() {
            self.entries[entry.index().ilog2() as usize] = Some(it);
        } else if unit != Unit::Control {
            self.in_lanes.retain(|&(_, from)| clock < from);
            self.in_lanes.push((it.d, clock + LANE_LATENCY));
            self.unwritten.extend(Some(it.pd.index()).filter(|&pd| pd != ALWAYS));
        }
        if self.queues.contains(&unit) {
            self.uncollected += 1;
            self.readers.push(it);
        }
        entry
    }

    pub fn collect(&mut self) {
        self.uncollected -= 1;
        if self.uncollected == 0 {
            self.readers.clear();
        }
    }

    pub fn retire(&mut self, entries: EntryMask) {
        let retiring = self.entries.iter_mut().enumerate().filter(|it| entries.get_bit(it.0));
        retiring.for_each(|(_, entry)| *entry = None);
    }

    pub fn write(&mut self, predicate: usize) {
        self.unwritten.retain(|&other| other != predicate);
    }
}

fn meet(a: RegisterRange, b: RegisterRange) -> bool {
    let last = |range: RegisterRange| range.first.index() + range.extra.index();
    a.used && b.used && a.first.index() <= last(b) && b.first.index() <= last(a)
}

/// The instruction reads or writes one of these registers.
pub fn touches(it: &Decoded, registers: RegisterRange) -> bool {
    [it.d, it.a, it.b, it.c].into_iter().any(|range| meet(range, registers))
}

/// The same for a predicate.
pub fn uses(it: &Decoded, predicate: usize) -> bool {
    predicate != ALWAYS
        && [it.guard.predicate, it.ps.predicate, it.pd].iter().any(|it| it.index() == predicate)
}

/// `later` reads or writes a register or a predicate that `earlier` writes.
pub fn depends(later: &Decoded, earlier: &Decoded) -> bool {
    touches(later, earlier.d) || uses(later, earlier.pd.index())
}

/// `later` writes a register that `earlier` reads.
pub fn overwrites(later: &Decoded, earlier: &Decoded) -> bool {
    [earlier.a, earlier.b, earlier.c].into_iter().any(|source| meet(source, later.d))
}
