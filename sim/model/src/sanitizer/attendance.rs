//! Finds the barriers and `_sync` functions that some threads miss.
//!
//! A thread that is absent from one *owes* it a visit. That is an error if the thread comes to
//! another in its place, or ends after going on to the code that follows it. If the thread simply
//! returns, which every chip allows for, it is a note.

use rustc_hash::FxHashMap;
use tesla_isa::{Instruction, Op, WARP_SIZE};

use super::report::Site;
use super::{BlockState, Problem, Sanitizer};
use crate::lanes::{self, Lanes, each, mask_where};

/// No instruction.
const NOWHERE: u32 = u32::MAX;

/// A meeting from which a thread is absent, with a thread that is there.
#[derive(Clone, Copy, Default)]
struct Debt {
    witness: Site,
    is_barrier: bool,
}

/// Where the threads of a warp have been.
pub struct Attendance {
    /// Those that the launch has, and those of them that have not ended.
    existing: u32,
    pub live: u32,
    /// Those that have ended, and have been reported for missing something.
    excused: u32,
    /// Each one's last access to shared or global memory, and its last barrier or `_sync` function.
    last_access: Lanes,
    last_meeting: Lanes,
    at_barrier: u32,
    /// Those that wait in a `_sync` function, and their masks.
    waiting: u32,
    masks: Lanes,
    owing: u32,
    debts: [Debt; WARP_SIZE],
}

impl Attendance {
    pub fn new(threads: u32) -> Self {
        let (excused, at_barrier, waiting, masks, owing, debts) = Default::default();
        let (last_access, last_meeting) = ([NOWHERE; _], [NOWHERE; _]);
        Self {
            existing: threads,
            live: threads,
            excused,
            last_access,
            last_meeting,
            at_barrier,
            waiting,
            masks,
            owing,
            debts,
        }
    }

    #[inline(always)]
    pub fn saw_access(&mut self, threads: u32, pc: u32) {
        self.last_access = lanes::select(threads, &[pc; _], &self.last_access);
    }

    fn saw_meeting(&mut self, threads: u32, pc: u32) {
        self.last_meeting = lanes::select(threads, &[pc; _], &self.last_meeting);
    }
}

/// Which instructions can follow which.
pub struct Flow {
    successors: Vec<Vec<u32>>,
    /// What has been worked out, by the start and whether loops count.
    reached: FxHashMap<(u32, bool), Vec<bool>>,
}

impl Flow {
    pub fn new(code: &[Option<Instruction>]) -> Self {
        let with_pcs = || (0..).zip(code);
        let returns = with_pcs()
            .filter(|(_, it)| it.is_some_and(|it| it.op == Op::Call))
            .map(|(pc, _)| pc + 1);
        let successors = |(pc, it): (u32, &Option<Instruction>)| {
            let Some(it) = it else { return Vec::new() };
            let ends = matches!(it.op, Op::Bra | Op::Ret | Op::Exit | Op::Trap)
                && it.guard == Instruction::new(it.op).guard;
            let mut next = Vec::from_iter((!ends).then_some(pc + 1));
            match it.op {
                Op::Bra | Op::Call => next.push(it.target),
                Op::Ret => next.extend(returns.clone()),
                _ => {}
            }
            next
        };
        Self { successors: with_pcs().map(successors).collect(), reached: FxHashMap::default() }
    }

    /// For each instruction, whether it can follow `start`. Without `loops`, no branch goes back.
    fn after(&mut self, start: u32, loops: bool, code: &[Option<Instruction>]) -> &[bool] {
        self.reached.entry((start, loops)).or_insert_with(|| {
            let (mut reached, mut pending) = (vec![false; code.len()], vec![start]);
            while let Some(pc) = pending.pop() {
                let may_go_back = loops || code[pc as usize].is_some_and(|it| it.op != Op::Bra);
                for &next in
                    self.successors[pc as usize].iter().filter(|&&it| may_go_back || it > pc)
                {
                    if reached.get_mut(next as usize).is_some_and(|it| !std::mem::replace(it, true))
                    {
                        pending.push(next);
                    }
                }
            }
            reached
        })
    }
}

impl Sanitizer {
    /// Some threads reach a barrier.
    pub(super) fn reach_barrier(
        &mut self,
        block: &mut BlockState,
        rank: usize,
        threads: u32,
        it: &Instruction,
        pc: u32,
    ) {
        self.collect_debts(block, rank, threads, pc, "is at a barrier in its place");
        let warp = &mut block.warps[rank].attendance;
        if it.barrier().warps == 0 {
            warp.at_barrier |= threads;
            warp.saw_meeting(threads, pc);
        } else {
            self.graph.arrive(&mut block.order, rank, it.barrier().number);
        }
    }

    /// The barrier of the whole block opens. All its threads should be at one instruction.
    pub(super) fn take_attendance(&mut self, block: &mut BlockState) {
        let first = |rank: usize| {
            let warp = &block.warps[rank].attendance;
            lanes::of(warp.at_barrier)
                .next()
                .map(|lane| block.site(rank, lane, warp.last_meeting[lane]))
        };
        let Some(witness) = (0..block.warps.len()).find_map(first) else { return };
        let debt = Debt { witness, is_barrier: true };
        for rank in 0..block.warps.len() {
            let present = std::mem::take(&mut block.warps[rank].attendance.at_barrier);
            let places = block.warps[rank].attendance.last_meeting;
            for lane in lanes::of(present & mask_where!(|lane| places[lane] != witness.pc)) {
                self.report_miss(
                    debt,
                    false,
                    block.site(rank, lane, places[lane]),
                    "is at another barrier",
                );
            }
            self.miss(block, rank, !present, debt);
        }
    }

    /// Some threads call a `_sync` function, each with its mask.
    pub(super) fn reach_sync(
        &mut self,
        block: &mut BlockState,
        rank: usize,
        threads: u32,
        masks: &Lanes,
        pc: u32,
    ) {
        for lane in lanes::of(threads & mask_where!(|lane| !lanes::holds(masks[lane], lane))) {
            let title = || "a `_sync` function whose mask leaves out a thread that calls it".into();
            let parties = [(block.site(rank, lane, pc), "calls it")];
            self.report.add(Problem::MissedSync, false, &parties, |_| {
                (title(), vec![format!("Its mask is {:#010x}.", masks[lane])])
            });
        }
        if self.is_in_lock_step {
            self.collect_debts(
                block,
                rank,
                threads,
                pc,
                "comes to a `_sync` function on another path",
            );
        }
        let warp = &mut block.warps[rank].attendance;
        warp.masks = lanes::select(threads, &each!(|lane| masks[lane] | 1 << lane), &warp.masks);
        warp.waiting |= threads;
        warp.saw_meeting(threads, pc);
        self.settle_syncs(block, rank);
    }

    /// Lets the threads go on whose masks are complete. On a chip with lock step, none waits.
    fn settle_syncs(&mut self, block: &mut BlockState, rank: usize) {
        let mut rest = block.warps[rank].attendance.waiting;
        while let Some(lane) = lanes::of(rest).next() {
            let Attendance { live, waiting, masks, last_meeting, .. } =
                block.warps[rank].attendance;
            let (named, debt) = (
                masks[lane],
                Debt { witness: block.site(rank, lane, last_meeting[lane]), is_barrier: false },
            );
            let alike = waiting & mask_where!(|other| (masks[other] ^ named) & live == 0);
            rest &= !alike;
            // These wait for this thread as it waits for them, but in vain.
            let at_odds =
                named & waiting & !alike & mask_where!(|other| lanes::holds(masks[other], lane));
            for other in lanes::of(at_odds) {
                self.report_miss(
                    debt,
                    false,
                    block.site(rank, other, last_meeting[other]),
                    "calls one with another mask",
                );
            }
            self.miss(block, rank, named & !waiting, debt);
            if named & live & !alike == 0 || at_odds != 0 || self.is_in_lock_step {
                let warp = &mut block.warps[rank].attendance;
                warp.waiting &= !alike;
                warp.owing &= !if self.is_in_lock_step { 0 } else { alike };
                self.graph.meet(&mut block.order.warps[rank], alike | named & !live);
            }
        }
    }

    /// Of these threads, those that the launch has are absent from a meeting.
    fn miss(&mut self, block: &mut BlockState, rank: usize, threads: u32, debt: Debt) {
        let warp = &mut block.warps[rank].attendance;
        let absent = threads & warp.existing & !warp.excused & !warp.owing;
        lanes::of(absent).for_each(|lane| warp.debts[lane] = debt);
        warp.owing |= absent;
        if absent & !warp.live != 0 {
            self.judge_ended(block, rank);
        }
    }

    /// Some threads have ended.
    pub(super) fn leave(&mut self, block: &mut BlockState, rank: usize, live: u32) {
        block.warps[rank].attendance.live = live;
        self.judge_ended(block, rank);
        self.settle_syncs(block, rank);
    }

    fn judge_ended(&mut self, block: &mut BlockState, rank: usize) {
        let warp = &mut block.warps[rank].attendance;
        let ended = warp.owing & !warp.live;
        (warp.owing, warp.excused) = (warp.owing & !ended, warp.excused | ended);
        for lane in lanes::of(ended) {
            let warp = &block.warps[rank].attendance;
            let (debt, last) = (warp.debts[lane], warp.last_access[lane]);
            match last != NOWHERE && self.is_past(last, debt.witness.pc, warp.last_meeting[lane]) {
                true => self.report_miss(
                    debt,
                    false,
                    block.site(rank, lane, last),
                    "has gone past it, and is here",
                ),
                false => self.report_miss(
                    debt,
                    true,
                    block.site(rank, lane, debt.witness.pc),
                    "returns without coming here",
                ),
            }
        }
    }

    /// Whether an access is in the code after a meeting. In a loop that has both, a thread that was
    /// at the meeting in its last turn has only left the loop.
    fn is_past(&mut self, access: u32, meeting: u32, last_meeting: u32) -> bool {
        let Self { flow, code, report, past, .. } = self;
        let flow = flow.get_or_insert_with(|| Flow::new(code));
        // The compiler may have given each path its own copy of a line.
        let follows = *past.entry((access, meeting)).or_insert_with(|| {
            let source = |pc| report.kernel.source(pc);
            let is_copy = |pc| {
                pc == access
                    || (source(pc).is_some()
                        && source(pc) == source(access)
                        && code[pc as usize].map(|it| it.op)
                            == code[access as usize].map(|it| it.op))
            };
            (0..)
                .zip(flow.after(meeting, false, code))
                .any(|(pc, &is_after)| is_after && is_copy(pc))
        });
        follows && !(last_meeting == meeting && flow.after(access, true, code)[meeting as usize])
    }

    /// Those of some threads that owe a visit elsewhere have come to `pc`.
    fn collect_debts(
        &mut self,
        block: &mut BlockState,
        rank: usize,
        threads: u32,
        pc: u32,
        verb: &'static str,
    ) {
        let warp = &mut block.warps[rank].attendance;
        let debtors = warp.owing & threads;
        warp.owing &= !debtors;
        for lane in lanes::of(debtors) {
            self.report_miss(
                block.warps[rank].attendance.debts[lane],
                false,
                block.site(rank, lane, pc),
                verb,
            );
        }
    }

    fn report_miss(&mut self, debt: Debt, is_note: bool, absent: Site, verb: &'static str) {
        let (problem, title, rule) = match debt.is_barrier {
            true => (
                Problem::MissedBarrier,
                "a barrier that some threads miss",
                "All threads of a block must reach the same __syncthreads().",
            ),
            false => (
                Problem::MissedSync,
                "a `_sync` function that some threads of its mask miss",
                "All threads of a mask must make the call, with that same mask.",
            ),
        };
        let rule = match debt.is_barrier {
            true if is_note => {
                "The chips do not wait for a thread that has returned, but CUDA does not promise that."
            }
            false if is_note => {
                "It does not wait for a thread that has returned, and a shuffle gets no value from one."
            }
            _ => rule,
        };
        let parties = [(debt.witness, "waits here"), (absent, verb)];
        self.report.add(problem, is_note, &parties, |_| (title.into(), vec![rule.into()]));
    }
}
