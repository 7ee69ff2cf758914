//! Follows the issue slots of one core.

use std::collections::VecDeque;

use tesla_engine::Engine;
use tesla_hw::prelude::Synth;
use tesla_hw::sm::activity::{Issue, PassEvent, ProgramKind};
use tesla_hw::sm::types::ScoreboardTag;
use tesla_isa::Config;
use tesla_isa::config::MAX_CORE_WARPS;
use tesla_isa::host::Wait;
use tesla_waveforms::report::{Costs, Profile, Slot, State};

use super::work;
use crate::activity::{Progress, word};

/// An issue slot's outcome shows this many clocks after it.
const OUTCOME_CLOCKS: u64 = 2;

/// An issue slot's cycle, and what each warp waited for in it.
type OpenSlot = (u64, [State; MAX_CORE_WARPS]);

/// Where the events of the launch that a core runs are counted.
pub struct Tally<'a> {
    pub code: &'a [u64],
    pub costs: &'a mut [Costs],
    pub profile: &'a mut Profile,
}

/// An instruction in flight.
#[derive(Clone, Copy, Default)]
struct Holder {
    pc: u32,
    /// If it loads or stores in global memory, the transactions that it may yet take without excess.
    allowance: Option<u32>,
}

pub struct CoreWatch {
    activity: Progress,
    /// The timeline's row of its SM's first warp slot.
    first_row: usize,
    slot_clocks: u64,
    warp_coalescing: bool,
    /// The issue slots whose outcome is yet to show.
    open_slots: VecDeque<OpenSlot>,
    warps: Vec<WarpWatch>,
    /// For each tag, the instruction that has it.
    holders: Vec<Holder>,
    /// The instructions that it has issued, in all launches.
    pub issues: u64,
}

#[derive(Clone, Copy, Default)]
struct WarpWatch {
    /// Its slot, as the SM counts.
    slot: usize,
    recorded: State,
    /// What it runs, once it has issued.
    program: ProgramKind,
    /// The slots since its last issue, which its next one is charged with.
    stalls: [u64; State::COUNT],
}

impl CoreWatch {
    pub fn new(activity: Progress, config: &Config, sm: usize, core: usize) -> Self {
        let slots = (core..config.warps).step_by(config.cores_per_sm);
        Self {
            activity,
            first_row: sm * config.warps,
            slot_clocks: config.slot_clocks() as u64,
            warp_coalescing: config.warp_coalescing,
            open_slots: VecDeque::new(),
            warps: slots.map(|slot| WarpWatch { slot, ..WarpWatch::default() }).collect(),
            holders: vec![Holder::default(); 1 << ScoreboardTag::BITS],
            issues: 0,
        }
    }

    pub fn clear(&mut self) {
        self.open_slots.clear();
        self.warps
            .iter_mut()
            .for_each(|it| *it = WarpWatch { slot: it.slot, ..WarpWatch::default() });
    }

    pub fn holds(&self, program: ProgramKind) -> bool {
        self.warps.iter().any(|it| it.recorded != State::Empty && it.program == program)
    }

    /// Counts this clock's events.
    pub fn sample(
        &mut self,
        engine: &Engine,
        cycle: u64,
        tally: Tally,
        mut record: impl FnMut(u64, usize, Slot),
    ) {
        if let Some(PassEvent { tag, replay }) = self.activity.pass.get(engine)
            && let holder = &mut self.holders[word(tag) as usize]
            && let Some(cost) = tally.costs.get_mut(holder.pc as usize)
        {
            *if replay { &mut cost.replays } else { &mut cost.transactions } += 1;
            match &mut holder.allowance {
                Some(0) if !replay => {
                    cost.excess += 1;
                    tally.profile.excess_transactions += 1;
                }
                Some(allowance) if !replay => *allowance -= 1,
                _ => {}
            }
        }
        let closing = self.open_slots.pop_front_if(|slot| cycle >= slot.0 + OUTCOME_CLOCKS);
        if let Some(slot) = closing {
            self.close_slot(engine, slot, tally, &mut record);
        }
        // Only the scheduler says which clocks are slots: they start afresh when a core was empty.
        if self.activity.issue_slot.get(engine) {
            let mut states = [State::Empty; MAX_CORE_WARPS];
            let waits = self.activity.waits.each(engine).take(self.warps.len());
            states.iter_mut().zip(waits).for_each(|(it, wait)| *it = state(wait));
            self.open_slots.push_back((cycle, states));
        } else if let Some((last, _)) = closing.filter(|_| self.open_slots.is_empty()) {
            self.vacate(last + self.slot_clocks, record);
        }
    }

    /// Tells the timeline that no warp is left.
    pub fn vacate(&mut self, cycle: u64, mut record: impl FnMut(u64, usize, Slot)) {
        for it in &mut self.warps {
            if std::mem::take(&mut it.recorded) != State::Empty {
                record(cycle, self.first_row + it.slot, Slot { state: State::Empty, issue: None });
            }
        }
    }

    fn close_slot(
        &mut self,
        engine: &Engine,
        (cycle, states): OpenSlot,
        Tally { code, costs, profile }: Tally,
        mut record: impl FnMut(u64, usize, Slot),
    ) {
        let issue = self.activity.issue.get(engine);
        self.issues += u64::from(issue.is_some());
        let threads = issue.map_or(0, |it| word(it.mask).count_ones().into());
        for (it, state) in self.warps.iter_mut().zip(states) {
            let mut slot = Slot { state, issue: None };
            if it.recorded == State::Empty {
                it.program = ProgramKind::default();
            }
            if let Some(Issue { warp, pc, op, mask, .. }) = issue
                && warp.index() == it.slot
            {
                let (pc, entry) = (word(pc), self.activity.entry.get(engine));
                slot = Slot { state: State::Issue, issue: Some((pc, word(mask))) };
                work::count_flops(profile, op, threads);
                let allowance = code.get(pc as usize).and_then(|&instruction| {
                    work::fewest_transactions(op, instruction, word(mask), self.warp_coalescing)
                });
                // The branch unit's instructions take no tag, and show one that is free, or none.
                self.holders[word(ScoreboardTag { warp, entry }) as usize] =
                    Holder { pc, allowance };
                if let Some(cost) = costs.get_mut(pc as usize) {
                    cost.executions += 1;
                    cost.threads += threads;
                    cost.divergent += u64::from(self.activity.diverged.get(engine));
                    cost.stalls.iter_mut().zip(it.stalls).for_each(|(sum, slots)| *sum += slots);
                }
                (it.stalls, it.program) = (Default::default(), self.activity.program.get(engine));
            } else if !matches!(state, State::Empty | State::Drain) {
                it.stalls[state as usize] += 1;
            }
            if slot.state != State::Empty || it.recorded != State::Empty {
                record(cycle, self.first_row + it.slot, slot);
            }
            it.recorded = slot.state;
        }
    }
}

fn state(wait: Wait) -> State {
    match wait {
        Wait::Free => State::Empty,
        Wait::Turn => State::Ready,
        Wait::Unit => State::Unit,
        Wait::Result => State::Result,
        Wait::Memory => State::Memory,
        Wait::Fetch => State::Fetch,
        Wait::Miss => State::Miss,
        Wait::Barrier => State::Barrier,
        Wait::Drain => State::Drain,
    }
}
