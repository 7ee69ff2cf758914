//! A thread block, whose warps take turns.

use tesla_isa::WARP_SIZE;

use crate::Counters;
use crate::barriers::Barriers;
use crate::port::Port;
use crate::program::Program;
use crate::record::Recorder;
use crate::sanitizer::{BlockState, Sanitizer};
use crate::warp::{Place, Stop, Surroundings, Warp, WarpState};

/// The instructions in a warp's turn.
const TURN: u32 = 32;

/// What it does depends only on what it reads: the order of its own warps is fixed.
#[derive(Clone)]
pub struct Block {
    pub warps: Vec<Warp>,
    pub shared: Vec<u32>,
    barriers: Barriers,
    /// The warp whose turn is next.
    next: usize,
}

/// What follows a warp's turn.
#[derive(Clone, Copy, PartialEq)]
pub enum After {
    NextWarp,
    /// Every warp has had one.
    NextBlock,
    /// The block has finished.
    End,
    /// All its warps wait at barriers that can never open.
    Stuck,
}

/// What looks at each instruction.
pub enum Watcher<'a> {
    Nobody,
    Sanitizer(&'a mut Sanitizer, &'a mut BlockState),
    Recorder(&'a mut Recorder),
}

impl Block {
    /// The block at these coordinates, in one of an SM's block slots.
    pub fn new(program: &Program, block: [u32; 3], sm: u32, slot: u32) -> Self {
        let count = program.threads_per_block().div_ceil(WARP_SIZE as u32);
        let place = |rank| Place { sm, slot: slot * count + rank, block, rank };
        Self {
            warps: (0..count).map(|rank| Warp::new(program, place(rank))).collect(),
            shared: vec![0; program.launch.shared_bytes.div_ceil(4) as usize],
            barriers: Barriers::new(count as usize),
            next: 0,
        }
    }

    /// The same block in another slot.
    pub fn moved(mut self, sm: u32, slot: u32) -> Self {
        let count = self.warps.len() as u32;
        for Warp { place, .. } in &mut self.warps {
            (place.sm, place.slot) = (sm, slot * count + place.rank);
        }
        self
    }

    /// Runs the round's next ready warp for one turn, or to a fault, and moves `clock` on.
    pub fn take_turn(
        &mut self,
        (program, memory, counters): (&Program, Port, &mut Counters),
        clock: &mut u64,
        mut watcher: Watcher,
    ) -> Result<After, (Stop, WarpState)> {
        let Self { warps, shared, barriers, next } = self;
        let Some(rank) = (*next..warps.len()).find(|&rank| warps[rank].is_ready()) else {
            *next = 0;
            return Ok(After::NextBlock);
        };
        *next = if rank + 1 < warps.len() { rank + 1 } else { 0 };
        let after = if *next == 0 { After::NextBlock } else { After::NextWarp };

        let warp = &mut warps[rank];
        warp.registers.prefetch();
        let around = &mut Surroundings { program, memory, shared, counters, clock: *clock };
        let outcome = match &mut watcher {
            Watcher::Nobody => warp.run(TURN, 0, around),
            Watcher::Sanitizer(it, block) => {
                by_steps(warp, |warp, most| it.step(block, warp, most, around))
            }
            Watcher::Recorder(it) => by_steps(warp, |warp, _| it.step(warp, around).map(|()| 1)),
        };
        outcome.map_err(|stop| (stop, warp.state()))?;
        *clock = around.clock;
        if warp.is_ready() {
            return Ok(after);
        } else if warps.iter().all(Warp::is_finished) {
            return Ok(After::End);
        }

        match (barriers.settle(warps), watcher) {
            (Some((barrier, waiters)), Watcher::Sanitizer(it, block)) => {
                it.open(block, barrier, waiters)
            }
            (_, Watcher::Recorder(it)) => it.release(&*warps),
            _ => {}
        }
        Ok(if warps.iter().any(Warp::is_ready) { after } else { After::Stuck })
    }
}

/// Runs a warp's turn in steps. Each is told how many instructions are left, and gives how many it ran.
#[inline(always)]
fn by_steps(
    warp: &mut Warp,
    mut step: impl FnMut(&mut Warp, u32) -> Result<u32, Stop>,
) -> Result<(), Stop> {
    let mut left = TURN;
    while left > 0 && warp.is_ready() {
        left -= step(warp, left)?;
    }
    Ok(())
}
