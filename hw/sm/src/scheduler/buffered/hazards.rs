//! The scoreboard of a warp that can issue in every clock.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::MAX_SCOREBOARD_ENTRIES;
use tesla_isa::pipes::PIPES;
use tesla_vocabulary::Wait;

use crate::scheduler::scoreboard::touches;
use crate::scheduler::slot::{Reports, is_among, memory_units, queued_units};
use crate::types::{
    Decoded, EntryMask, PredicateIndex, RegisterRange, SlotIndex, TRUE, Unit, bits_for,
};

/// One bit for each of a thread's registers.
pub type RegisterSet = Bits<128>;
/// One bit for each of its predicates.
type PredicateSet = Bits<{ 1 << PredicateIndex::BITS }>;

/// Says in every clock whether a warp's next instruction has to wait for an earlier one.
///
/// The FP32 and INT32 lanes have a fixed latency, so their results need no entry: they are known for
/// just that long. An instruction for a pipe with a queue keeps an entry until it retires. Its sources
/// must not be overwritten either, until the pipe has read them.
#[derive(LogicBlock, Part)]
pub struct Hazards {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The warp's slot.
    pub index: Signal<In, SlotIndex>,
    /// Its next instruction.
    pub candidate: Signal<In, Decoded>,
    /// That issues, and has these sources.
    pub issue: Signal<In, Maybe<RegisterSet>>,
    /// What the pipes report.
    pub reports: Reports,
    /// The warp's predicate that is written.
    pub written: Signal<In, Maybe<PredicateIndex>>,

    /// What the instruction waits for, or `Turn`.
    pub wait: Signal<Out, Wait>,
    /// The entry that it will take, if it needs one.
    pub entry: Signal<Out, EntryMask>,
    /// No entry is taken, and no predicate is to come.
    pub idle: Signal<Out, bool>,

    _queued: Vec<Unit>,
    _in_memory: Vec<Unit>,
    /// What the instructions of the last clocks write, the latest first, if they went to the lanes.
    recent: Vec<Reg<Shader, RegisterRange>>,
    /// What each entry's instruction writes.
    claims: Vec<Reg<Shader, RegisterRange>>,
    /// The entries in use,
    busy: Reg<Shader, EntryMask>,
    /// and those of them that belong to memory accesses.
    accesses: Reg<Shader, EntryMask>,
    /// The predicates yet to be written.
    predicates: Reg<Shader, PredicateSet>,
    /// The instructions that have yet to read their sources,
    uncollected: Reg<Shader, Bits<{ bits_for(MAX_SCOREBOARD_ENTRIES + 1) }>>,
    /// and the sources of all since there was none.
    sources: Reg<Shader, RegisterSet>,
}

impl Hazards {
    /// The scoreboard of a warp with nothing in flight.
    pub fn new(config: &Config) -> Self {
        Self {
            reports: Reports::new(config),
            _queued: queued_units(config),
            _in_memory: memory_units(config),
            recent: repeat((PIPES[0].latency)(config) - 1, Reg::default),
            claims: repeat(config.scoreboard_entries, Reg::default),
            ..Self::default()
        }
    }
}

/// A bit for each register of a range, from its first on.
#[hdl_fn]
fn span(range: RegisterRange) -> Bits<4> {
    (0..4_usize).mask(|i| range.used && range.extra >= i as u64)
}

/// The registers that an instruction reads.
#[hdl_fn]
pub fn sources_of(it: Decoded) -> RegisterSet {
    [it.a, it.b, it.c].into_iter().fold(RegisterSet::default(), |set, range| {
        set | span(range).resize::<{ RegisterSet::BITS }>() << range.first
    })
}

#[hdl_fn]
impl Hazards {
    /// What the instruction waits for, if these entries block it.
    fn wait_for(&self, blocking: EntryMask) -> Wait {
        let next = self.candidate.val();
        let predicates = [next.guard.predicate, next.ps.predicate, next.pd];
        let on_lanes = self.recent.iter().any(|range| touches(next, range.q()))
            || predicates.into_iter().any(|p| self.predicates.q().get_bit(p.index()));
        let overwrites = ((self.sources.q() >> next.d.first).resize::<4>() & span(next.d)).any();
        if (blocking & self.accesses.q()).any() {
            Wait::Memory
        } else if blocking.any() || on_lanes {
            Wait::Result
        } else if overwrites {
            Wait::Unit
        } else {
            Wait::Turn
        }
    }

    /// Follows the results of the lanes, to which the instruction goes if `issues`.
    fn follow_lanes(&mut self, issues: bool) {
        let Decoded { d, pd, .. } = self.candidate.val();
        let mut older = if issues { d } else { RegisterRange::default() };
        for range in &mut self.recent {
            range.set(older);
            older = range.q();
        }
        let (written, none) = (self.written.val(), PredicateSet::default());
        let done: PredicateSet = if written.valid { one_hot(written.data) } else { none };
        let new: PredicateSet = if issues && pd != TRUE { one_hot(pd) } else { none };
        self.predicates.set(self.predicates.q() & !done | new);
    }

    /// Follows the pipes with a queue, to one of which the instruction goes if it takes an `entry`.
    fn follow_queues(&mut self, entry: EntryMask) {
        let (index, next, accesses) = (self.index.val(), self.candidate.val(), self.accesses.q());
        self.busy.set(self.reports.still_busy(index, self.busy.q()) | entry);
        let in_memory = is_among(next.unit, &self._in_memory);
        self.accesses.set(if in_memory { accesses | entry } else { accesses & !entry });
        for (e, claim) in self.claims.iter_mut().enumerate() {
            if entry.get_bit(e) {
                claim.set(next.d);
            }
        }

        let left = self.reports.collected.iter().fold(self.uncollected.q(), |left, warp| {
            if warp.val().is(index) { left - 1 } else { left }
        });
        let kept = if left.any() { self.sources.q() } else { RegisterSet::default() };
        self.uncollected.set(left + entry.any());
        self.sources.set(if entry.any() { kept | self.issue.val().data } else { kept });
    }
}

impl Logic for Hazards {
    #[hdl_gen]
    fn update(&mut self) {
        let (next, busy, issues) = (self.candidate.val(), self.busy.q(), self.issue.val().valid);
        let all_entries = (1u64 << self.claims.len()) - 1;
        let queues = is_among(next.unit, &self._queued);
        let touched: EntryMask = self.claims.iter().mask(|claim| touches(next, claim.q()));
        let hazards = touched & busy;
        /// The entries that the instruction waits for: its hazards, or any one if all are taken.
        let blocking = if queues && busy == all_entries && !hazards.any() { busy } else { hazards };
        self.wait.next = self.wait_for(blocking);
        self.entry.next = if queues { lowest_one(!busy & all_entries) } else { 0.into() };
        self.idle.next = !busy.any() && !self.predicates.q().any();

        self.follow_lanes(issues && !queues && next.unit != Unit::Control);
        self.follow_queues(if issues { self.entry.val() } else { 0.into() });
    }
}
