//! Independent thread scheduling: where each thread of a warp is, and what it has pending.

use std::cmp::Reverse;

use tesla_isa::{NO_JOIN, Op, WARP_SIZE};

use super::{Cause, Overflow, Path, Waiting};
use crate::lanes::{self, mask_where};

/// A place at which a thread is to wait for others.
#[derive(Clone, Copy, PartialEq)]
enum Pending {
    Join(u32),
    Return(u32),
}

#[derive(Clone, Default)]
struct Thread {
    /// Its next instruction, while it does not run.
    pc: u32,
    /// Innermost last.
    pending: Vec<Pending>,
    has_returned: bool,
}

impl Thread {
    fn join(&self) -> u32 {
        if let Some(&Pending::Join(pc)) = self.pending.last() { pc } else { NO_JOIN }
    }

    fn has_join(&self) -> bool {
        self.join() != NO_JOIN
    }

    fn waits(&self) -> bool {
        self.has_returned || self.pending.last() == Some(&Pending::Join(self.pc))
    }
}

/// What is forgotten whenever the whole warp meets.
#[derive(Clone, Default)]
struct Round {
    at_barrier: u32,
    votes: u32,
    at_warpsync: u32,
    /// The threads that have not run in this turn,
    starved: u32,
    /// and those that have had a turn since all last woke.
    asleep: u32,
    /// The backward branches of this turn.
    loops: u32,
}

#[derive(Clone)]
pub struct Table {
    threads: [Thread; WARP_SIZE],
    round: Round,
    room: usize,
    /// The backward branches in a turn.
    turn: u32,
}

impl Table {
    pub fn new(room: usize, turn: u32) -> Self {
        Self { threads: Default::default(), round: Round::default(), room, turn }
    }

    pub fn branch(
        &mut self,
        path: &mut Path,
        taken: u32,
        target: u32,
        join: u32,
    ) -> Result<(), Overflow> {
        if taken != path.active && join != NO_JOIN && join != path.join {
            self.push(path.active, Pending::Join(join))?;
            path.join = join;
        }
        self.stop(path, !taken);
        path.pc = target;
        Ok(())
    }

    /// The threads that do not call wait after the call for those that do.
    pub fn call(&mut self, path: &mut Path, callers: u32, target: u32) -> Result<(), Overflow> {
        self.push(callers, Pending::Return(path.pc))?;
        self.push(path.active & !callers, Pending::Join(path.pc))?;
        self.stop(path, !callers);
        (path.pc, path.join) = (target, NO_JOIN);
        Ok(())
    }

    pub fn ret(&mut self, threads: u32) {
        for lane in lanes::of(threads) {
            let thread = &mut self.threads[lane];
            while thread.pending.pop_if(|it| matches!(it, Pending::Join(_))).is_some() {}
            if let Some(&Pending::Return(pc)) = thread.pending.last() {
                thread.pc = pc;
            }
            thread.has_returned = true;
        }
    }

    pub fn count_loop(&mut self, path: &mut Path) {
        self.round.loops += 1;
        if self.round.loops == self.turn {
            self.end_turn(path);
        }
    }

    /// All that have run in this turn go to sleep.
    pub fn end_turn(&mut self, path: &mut Path) {
        let round = &mut self.round;
        round.asleep |= !round.starved;
        (round.starved, round.loops) = (u32::MAX, 0);
        self.stop(path, u32::MAX);
    }

    pub fn gather(
        &mut self,
        path: &mut Path,
        live: u32,
        op: Op,
        threads: u32,
        ayes: u32,
    ) -> Option<u32> {
        let Round { at_barrier, at_warpsync, votes, .. } = &mut self.round;
        let gathered = if op == Op::WarpSync { at_warpsync } else { at_barrier };
        *gathered |= threads;
        *votes |= ayes;
        let is_complete = *gathered == live;
        if threads != live {
            self.stop(path, threads);
        }
        is_complete.then(|| std::mem::take(&mut self.round).votes)
    }

    /// Ends the path, and the threads that have returned from no function, and finds the next path.
    pub fn switch(&mut self, path: &mut Path, live: &mut u32) {
        self.stop(path, u32::MAX);
        *live &= !self.those(|it| it.has_returned && it.pending.is_empty());
        let live = *live;
        let free = live & !(self.round.at_barrier | self.round.at_warpsync);
        // If the rest have exited while these were blocked, some run their instruction again.
        let (peers, steps_back) = if free == 0 { (live, 1) } else { (free, 0) };
        if free & !self.round.asleep == 0 {
            self.round.asleep = 0;
        }
        loop {
            let waiting = free & self.those(Thread::waits);
            let rank = |&lane: &usize| {
                (Reverse(self.threads[lane].pending.len()), lanes::holds(waiting, lane))
            };
            let Some(lane) = lanes::of(peers & !self.round.asleep).min_by_key(rank) else { return };
            let leader = &self.threads[lane];
            let here = peers & self.those(|it| it.pc == leader.pc);
            let level = self.those(|it| it.pending.len() == leader.pending.len());
            let alike = here & !waiting & self.those(|it| it.join() == leader.join());
            let joining = live & self.those(Thread::has_join);
            if lanes::holds(waiting, lane) {
                self.pop(here & level & waiting);
            } else if here == live && alike & level != live && joining != 0 {
                self.pop(joining);
            } else {
                *path = Path { pc: leader.pc - steps_back, active: alike, join: leader.join() };
                let Round { at_barrier, at_warpsync, starved, asleep, .. } = &mut self.round;
                [at_barrier, at_warpsync, starved, asleep].into_iter().for_each(|it| *it &= !alike);
                if alike == live {
                    self.round.loops = 0;
                }
                return;
            }
        }
    }

    /// The paths of the `idle` threads.
    pub fn waiting(&self, idle: u32) -> Vec<Waiting> {
        let mut paths: Vec<Waiting> = vec![];
        for lane in lanes::of(idle) {
            let thread @ &Thread { pc, .. } = &self.threads[lane];
            let cause = match lanes::holds(self.round.at_barrier | self.round.at_warpsync, lane) {
                true => Cause::Barrier,
                false if thread.has_returned => Cause::Return,
                false if thread.waits() => Cause::Join,
                false => Cause::Turn,
            };
            match paths.iter_mut().find(|it| (it.pc, it.cause) == (pc, cause)) {
                Some(path) => path.threads |= 1 << lane,
                None => paths.push(Waiting { threads: 1 << lane, pc, cause }),
            }
        }
        paths
    }

    /// `pc` is the thread's, if it runs.
    pub fn calls(&self, lane: usize, pc: Option<u32>) -> Vec<u32> {
        let thread = &self.threads[lane];
        let returns = thread.pending.iter().rev().filter_map(|&it| match it {
            Pending::Return(pc) => Some(pc),
            Pending::Join(_) => None,
        });
        let pc = pc.or((!thread.has_returned).then_some(thread.pc));
        pc.into_iter().chain(returns).collect()
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.threads.iter().map(|it| size_of_val(&it.pending[..])).sum::<usize>()
    }

    fn those(&self, test: impl Fn(&Thread) -> bool) -> u32 {
        mask_where!(|lane| test(&self.threads[lane]))
    }

    /// Takes these of a path's threads off it, at its pc.
    fn stop(&mut self, path: &mut Path, threads: u32) {
        lanes::of(path.active & threads).for_each(|lane| self.threads[lane].pc = path.pc);
        path.active &= !threads;
    }

    fn push(&mut self, threads: u32, entry: Pending) -> Result<(), Overflow> {
        lanes::of(threads).try_for_each(|lane| {
            let pending = &mut self.threads[lane].pending;
            pending.push(entry);
            if pending.len() > self.room { Err(Overflow) } else { Ok(()) }
        })
    }

    fn pop(&mut self, threads: u32) {
        for lane in lanes::of(threads) {
            let thread = &mut self.threads[lane];
            thread.pending.pop();
            thread.has_returned = false;
        }
    }
}
