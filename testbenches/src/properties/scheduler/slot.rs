//! What one warp waits for.

use std::collections::VecDeque;

use tesla_hw::prelude::*;
use tesla_hw::sm::types::{Caches, Condition, Decoded, Mask, Pc, Unit};
use tesla_hw::vocabulary::Wait;
use tesla_isa::Config;

use super::paths::Paths;
use super::program::ALWAYS;
use super::scoreboard::Scoreboard;

/// What a warp does about the instructions behind those in its buffer.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Free,
    Fetching,
    Missed(Caches),
    /// It asks for one at a time.
    Retrying,
    /// The branch unit has to say what follows.
    Stopped,
    Pops,
    Exited,
}

#[derive(Clone, Copy)]
pub struct Buffered {
    pub instruction: Decoded,
    /// It goes through the branch unit.
    pub steps: bool,
    /// The first clock in which it can be picked.
    pub from: usize,
}

#[derive(Clone)]
pub struct Slot {
    pub phase: Phase,
    pub paths: Paths,
    /// Its instructions, from this PC on.
    pub buffer: VecDeque<Buffered>,
    pub pc: Pc,
    pub scoreboard: Scoreboard,
    pub predicates: [Mask; 8],
    pub at_barrier: bool,
    /// The named barriers hold it.
    pub held: bool,
}

impl Slot {
    pub fn new(config: &Config) -> Self {
        Self {
            phase: Phase::Free,
            paths: Paths::default(),
            buffer: VecDeque::new(),
            pc: bits(0),
            scoreboard: Scoreboard::new(config),
            predicates: Default::default(),
            at_barrier: false,
            held: false,
        }
    }

    /// Its block's bit, if it has a warp.
    pub fn block(&self) -> u32 {
        u32::from(self.phase != Phase::Free) << self.paths.context.resources.block.index()
    }

    pub fn holds(&self, Condition { predicate, negated }: Condition) -> Mask {
        let mask =
            if predicate.index() == ALWAYS { !bits(0) } else { self.predicates[predicate.index()] };
        if negated { !mask } else { mask }
    }

    /// The PC that it wants fetched, with room for `depth` instructions and `asked` on their way.
    pub fn wanted(&self, asked: usize, depth: usize) -> Option<Pc> {
        let goes_on = self.phase == Phase::Fetching || (self.phase, asked) == (Phase::Retrying, 0);
        let ahead = self.buffer.len() + asked;
        (goes_on && ahead < depth).then(|| self.pc + ahead as u64)
    }

    /// `can_take` says whether a unit can have an instruction that steps, or one that does not.
    pub fn wait(&self, clock: usize, can_take: impl Fn(Unit, bool) -> bool) -> Wait {
        match (self.buffer.front().filter(|it| it.from <= clock), self.phase) {
            _ if self.at_barrier || self.held => Wait::Barrier,
            (Some(Buffered { instruction, steps, .. }), _) => {
                let idle = if can_take(instruction.unit, *steps) { Wait::Turn } else { Wait::Unit };
                self.scoreboard.hazard(instruction, clock).unwrap_or(idle)
            }
            (_, Phase::Free) => Wait::Free,
            (_, Phase::Missed(_)) => Wait::Miss,
            (_, Phase::Exited) => Wait::Drain,
            (_, Phase::Pops) if self.scoreboard.holds_all_back() => Wait::Unit,
            (_, Phase::Pops) if can_take(Unit::Control, true) => Wait::Turn,
            _ => Wait::Fetch,
        }
    }
}
