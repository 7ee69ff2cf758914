//! A warp's threads, each running on its own, with no paths and no join points.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_isa::{Op, WARP_SIZE};

use super::code::{ALWAYS, Statement};
use crate::random::Random;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Ready,
    /// It has made its vote at a barrier,
    AtBarrier,
    AtWarpSync,
    /// or returned from the kernel, which the warp notices at its next pop.
    Returned,
    Ended,
}

#[derive(Clone, Default)]
struct Thread {
    pc: u32,
    returns: Vec<u32>,
    state: State,
    /// Threads with the same luck go the same way.
    luck: u64,
    /// The instructions that it has come to.
    age: usize,
    /// The yields and the backward branches that others have made since it last ran.
    yields: usize,
    loops: usize,
}

impl Thread {
    fn is_held(&self) -> bool {
        matches!(self.state, State::AtBarrier | State::AtWarpSync)
    }

    fn dice(&self, throw: usize) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((self.luck, throw)) % ALWAYS
    }

    fn run(&mut self, it: &Statement, pc: u32, takes_part: bool) {
        (self.pc, self.age) = (pc + 1, self.age + 1);
        match it.instruction.op {
            _ if !takes_part => {}
            Op::Bra => self.pc = it.instruction.target,
            Op::Call => self.returns.push(std::mem::replace(&mut self.pc, it.instruction.target)),
            Op::Ret => match self.returns.pop() {
                Some(pc) => self.pc = pc,
                None => self.state = State::Returned,
            },
            Op::Exit => self.state = State::Ended,
            Op::WarpSync => self.state = State::AtWarpSync,
            op if op.is_barrier() => self.state = State::AtBarrier,
            _ => {}
        }
    }
}

#[derive(Clone)]
pub struct Threads {
    threads: [Thread; WARP_SIZE],
    /// No ready thread waits for more turns than this.
    patience: usize,
    /// The backward branches of a turn.
    turn: usize,
}

pub fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    (0..WARP_SIZE).filter(move |lane| mask >> lane & 1 == 1)
}

/// All of a warp's threads, or some, or a few.
pub fn any_threads(random: &mut Random) -> u32 {
    let few = (0..3).fold(0, |mask, _| mask | 1 << random.below(WARP_SIZE));
    let some = few | random.bits() as u32;
    *random.pick(&[u32::MAX, u32::MAX, some, few])
}

impl Threads {
    /// The `live` threads, in a few groups or each with its own way.
    pub fn new(live: u32, entry: u32, turn: usize, random: &mut Random) -> Self {
        let (first, groups) = (random.bits(), *random.pick(&[2, 3, 5, 1 << 20]));
        let threads = std::array::from_fn(|lane| Thread {
            pc: entry,
            state: if live >> lane & 1 == 1 { State::Ready } else { State::Ended },
            luck: first ^ random.below(groups) as u64,
            ..Thread::default()
        });
        Self { threads, patience: 2 * live.count_ones() as usize, turn }
    }

    fn those(&self, test: impl Fn(&Thread) -> bool) -> u32 {
        self.threads.iter().rev().fold(0, |mask, it| mask << 1 | u32::from(test(it)))
    }

    pub fn live(&self) -> u32 {
        self.those(|it| it.state != State::Ended)
    }

    pub fn age(&self, lane: usize) -> usize {
        self.threads[lane].age
    }

    /// The threads whose guard holds. One that is held runs its instruction again, as before.
    pub fn takers(&self, it: &Statement, active: u32) -> u32 {
        active & self.those(|t| it.odds == ALWAYS || t.is_held() || t.dice(t.age) < it.odds)
    }

    /// Those that count at any barrier.
    pub fn ayes(&self) -> u32 {
        self.those(|it| it.dice(usize::MAX) < ALWAYS / 2)
    }

    pub fn end_those_returned(&mut self) {
        let returned = self.threads.iter_mut().filter(|it| it.state == State::Returned);
        returned.for_each(|it| it.state = State::Ended);
    }

    /// Fails unless all these threads may run the instruction at `pc`.
    pub fn check_path(&self, pc: u32, active: u32) -> TestCaseResult {
        let are_all_held = self.those(Thread::is_held) == self.live();
        let able = match are_all_held {
            true => self.those(|it| it.is_held() && it.pc == pc + 1),
            false => self.those(|it| it.state == State::Ready && it.pc == pc),
        };
        prop_assert!(active != 0, "an empty path runs {}", pc);
        prop_assert!(active & !able == 0, "threads {:#x} should not run {}", active & !able, pc);
        Ok(())
    }

    /// A path runs an instruction. Gives the votes, if the warp has then reached a barrier.
    pub fn run(&mut self, it: &Statement, pc: u32, active: u32) -> Option<u32> {
        let (takers, op) = (self.takers(it, active), it.instruction.op);
        for (lane, thread) in self.threads.iter_mut().enumerate() {
            if active >> lane & 1 == 1 {
                thread.run(it, pc, takers >> lane & 1 == 1);
                (thread.yields, thread.loops) = (0, 0);
            } else if thread.state == State::Ready && takers != 0 {
                thread.yields += usize::from(op == Op::Yield);
                thread.loops += usize::from(op == Op::Bra && it.instruction.target <= pc);
            }
        }
        let place = if op == Op::WarpSync { State::AtWarpSync } else { State::AtBarrier };
        let (gathers, live) = (op == Op::WarpSync || op.is_barrier(), self.live());
        if !gathers || takers == 0 || self.those(|it| it.state == place) != live {
            return None;
        }
        lanes(live).for_each(|lane| self.threads[lane].state = State::Ready);
        op.is_barrier().then(|| self.ayes() & live)
    }

    /// Fails if a ready thread has had to wait for too many turns.
    pub fn check_progress(&self) -> TestCaseResult {
        let starved = self.those(|it| it.yields.max(it.loops / self.turn) >= self.patience);
        prop_assert!(starved == 0, "threads {:#x} starve", starved);
        Ok(())
    }
}
