//! How the model uses many threads, with the results of one.
//!
//! One thread deals out all turns, in the same order however many there are. Now and then all
//! threads run copies of blocks ahead of their time, against memory as it stands, and each copy
//! leaves a *forecast*: the length of each turn, and a log of its accesses. When the real turn comes,
//! it is enough to check that the loads find the same values and to make the stores, since a block
//! that reads the same does the same.
//!
//! If a load finds another value, the block itself catches up. It runs the turns that have been
//! played, takes their loads from the log and skips their stores, and goes on with the real memory
//! from that very load. So nothing is ever undone, and a wrong forecast costs only time.

mod log;
mod plan;
#[cfg(test)]
mod tests;

use crate::block::{After, Block, Watcher};
use crate::memory::Memory;
use crate::port::Port;
use crate::program::Program;
use crate::{CLOCKS_PER_INSTRUCTION, Counters};
pub use log::{Draft, Log};
pub use plan::{Planner, Threads};

/// What is known of a block's next turns.
#[derive(Default)]
pub enum Outlook {
    #[default]
    Unknown,
    Known(Box<Forecast>),
    /// A forecast has failed, so the block gets no other.
    Erratic,
}

#[derive(Clone, Copy)]
pub struct Turn {
    pub clocks: u64,
    pub after: After,
    /// The accesses in the log when it ends.
    accesses: usize,
}

pub struct Forecast {
    turns: Vec<Turn>,
    /// How many of them have taken effect.
    played: usize,
    log: Log,
    /// Where the copy had its local memory.
    local_base: u32,
    /// Its instructions and the size of its log, together.
    cost: usize,
    /// What all the turns count,
    pub counters: Counters,
    /// and the block after them, unless it has finished.
    pub block: Option<Block>,
}

impl Outlook {
    /// Takes its forecast, if it has one.
    pub fn give_up(&mut self) -> Option<Box<Forecast>> {
        match std::mem::replace(self, Self::Erratic) {
            Self::Known(forecast) => Some(forecast),
            other => {
                *self = other;
                None
            }
        }
    }

    /// Runs a copy of a block for about `budget` instructions, or fewer if its log grows fast. A fault
    /// or a hang is left for the block's real turns to find.
    fn of(
        mut block: Block,
        program: &Program,
        memory: &Memory,
        budget: usize,
        draft: &mut Draft,
    ) -> Self {
        let local_base = program.local_address(block.warps[0].place, 0, 0);
        let (mut turns, mut counters, mut clock) = (vec![], Counters::default(), 0);
        let cost =
            |clock, draft: &Draft| (clock / CLOCKS_PER_INSTRUCTION) as usize + draft.log.size();
        let has_finished = loop {
            let (began, port) = (clock, Port::Ahead(memory, draft));
            match block.take_turn((program, port, &mut counters), &mut clock, Watcher::Nobody) {
                Ok(After::Stuck) | Err(_) => draft.is_spoilt = true,
                Ok(after) => {
                    turns.push(Turn {
                        clocks: clock - began,
                        after,
                        accesses: draft.log.accesses(),
                    });
                    if after == After::End {
                        break true;
                    }
                }
            }
            if draft.is_spoilt || cost(clock, draft) >= budget {
                break false;
            }
        };
        let cost = cost(clock, draft);
        let Some(log) = draft.finish() else { return Self::Erratic };
        let block = (!has_finished).then_some(block);
        Self::Known(Box::new(Forecast { turns, played: 0, log, local_base, cost, counters, block }))
    }
}

impl Forecast {
    /// Lets the next turn take effect, for a block whose local memory is at `local_base`. None if
    /// the forecast proves wrong within it.
    pub fn play(&mut self, local_base: u32, memory: &mut Memory) -> Option<Turn> {
        let (turn, moved) = (self.turns[self.played], local_base.wrapping_sub(self.local_base));
        self.log.play(turn.accesses, moved, memory).then(|| {
            self.played += 1;
            turn
        })
    }

    pub fn is_over(&self) -> bool {
        self.played == self.turns.len()
    }

    /// Takes the block that it was made from through the turns that have been played. The log that
    /// is left has those accesses of the next turn that have taken effect.
    pub fn catch_up(
        mut self,
        block: &mut Block,
        (program, memory, counters): (&Program, &mut Memory, &mut Counters),
    ) -> Log {
        for turn in &self.turns[..self.played] {
            let port = Port::Again(memory, &mut self.log);
            let after = block.take_turn((program, port, counters), &mut 0, Watcher::Nobody);
            assert!(after.is_ok_and(|it| it == turn.after), "a block reads the same and differs");
        }
        self.log
    }
}
