//! The instruction-level model: what a launch computes, with no pipelines and no caches.
//!
//! It is the oracle for the hardware, and shares only the specification with it. It holds as many
//! blocks at once as the chip does, and their warps take short turns, so one can spin on another.
//! Its time is a rough lower bound: each instruction takes an SM the four clocks of the SPs.

mod access;
mod arithmetic;
mod atomic;
mod barriers;
mod block;
pub mod control;
mod double;
mod exchange;
mod float;
mod forecast;
pub mod graphics;
mod half;
mod lanes;
mod lock_step;
pub mod memory;
pub mod paging;
mod port;
mod program;
pub mod ray;
pub mod record;
mod registers;
pub mod sampler;
pub mod sanitizer;
mod seat;
mod sfu;
mod tensor;
mod texture;
mod traffic;
mod transfer;
mod warp;

use std::collections::VecDeque;

use tesla_isa::host::{Counter, LaunchValues};
use tesla_isa::{Config, Kernel};

use crate::memory::Memory;
use block::{After, Watcher};
use forecast::{Outlook, Planner};
use port::Port;
use program::Program;
use record::{Record, Recorder};
use sanitizer::Sanitizer;
use seat::Seat;
use warp::Warp;

pub use forecast::Threads;
pub use lock_step::{Event, Leftovers, LockStep, Mismatch};
pub use texture::Sample;
pub use warp::{Place, Stop, WarpState};

const CLOCKS_PER_INSTRUCTION: u64 = 4;
/// The clocks by which [`Model::advance`] moves each SM on.
const SLICE: u64 = 2048;

/// The counters that do not depend on time.
const COUNTED: &[Counter] = &[
    Counter::WarpInstructions,
    Counter::ThreadInstructions,
    Counter::DivergentBranches,
    Counter::GlobalLoadTransactions,
    Counter::GlobalStoreTransactions,
    Counter::LocalLoadTransactions,
    Counter::LocalStoreTransactions,
    Counter::SharedConflictReplays,
    Counter::GlobalAtomicTransactions,
    Counter::Fp64Instructions,
    Counter::TextureRequests,
    Counter::TensorInstructions,
    Counter::Rays,
    Counter::RayNodes,
    Counter::RayTriangles,
];

struct Counters([u64; Counter::ALL.len()]);

impl Default for Counters {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Counters {
    #[inline(always)]
    fn add(&mut self, counter: Counter, events: u32) {
        self.0[counter as usize] += u64::from(events);
    }
}

#[derive(Default)]
struct Sm {
    /// The launch whose blocks it runs.
    kernel: usize,
    seats: Vec<Seat>,
    /// The seat whose turn is next. Past the last, it is the first.
    turn: usize,
    clock: u64,
}

/// One launch.
struct Grid {
    program: Program,
    blocks_per_sm: u32,
    counters: Counters,
    blocks_started: u64,
    /// Those of the next blocks to start.
    outlooks: VecDeque<Outlook>,
}

impl Grid {
    fn is_pending(&self) -> bool {
        self.blocks_started < self.program.launch.blocks()
    }
}

/// Launches in progress. As on the chip, an SM runs the blocks of one at a time.
pub struct Model {
    grids: Vec<Grid>,
    sms: Vec<Sm>,
    /// The launch whose turn it is to get an SM.
    next_kernel: usize,
    blocks_done: u64,
    is_stuck: bool,
    /// The time that every busy SM has reached.
    horizon: u64,
    planner: Planner,
    recorder: Option<Recorder>,
    sanitizer: Option<Sanitizer>,
}

impl Model {
    /// Starts launches whose code and constants are in `memory`. Each comes with the number of its
    /// blocks that fit an SM.
    pub fn new(
        config: &Config,
        launches: impl IntoIterator<Item = (LaunchValues, u32)>,
        memory: &Memory,
    ) -> Self {
        let grid = |(launch, blocks_per_sm)| Grid {
            program: Program::new(config, launch, memory),
            blocks_per_sm,
            counters: Counters::default(),
            blocks_started: 0,
            outlooks: VecDeque::new(),
        };
        let mut model = Self {
            grids: launches.into_iter().map(grid).collect(),
            sms: (0..config.sms()).map(|_| Sm::default()).collect(),
            next_kernel: 0,
            blocks_done: 0,
            is_stuck: false,
            horizon: 0,
            planner: Planner::default(),
            recorder: None,
            sanitizer: None,
        };
        for slot in 0..config.blocks as u32 {
            for sm in 0..config.sms() {
                if slot == 0 {
                    model.allocate(sm);
                }
                model.start_block(sm, slot);
            }
        }
        model
    }

    /// Starts one launch of `kernel` under the sanitizer, which must be [on](Memory::sanitize).
    pub fn sanitized(
        config: &Config,
        kernel: &Kernel,
        (launch, blocks_per_sm): (LaunchValues, u32),
        memory: &Memory,
    ) -> Self {
        let sanitizer = Sanitizer::new(config, kernel, launch);
        let launch = LaunchValues { shared_bytes: sanitizer.shared_bytes(), ..launch };
        Self { sanitizer: Some(sanitizer), ..Self::new(config, [(launch, blocks_per_sm)], memory) }
    }

    /// Gives what the sanitizer has found to the memory's shadow, however the launch has ended.
    pub fn finish(self, memory: &mut Memory) {
        self.sanitizer.into_iter().for_each(|it| it.finish(memory));
    }

    /// Runs every SM a little further, or to the first fault and the warp that caused it.
    pub fn advance(
        &mut self,
        memory: &mut Memory,
        threads: &Threads,
    ) -> Result<(), (Stop, WarpState)> {
        self.look_ahead(memory, threads);
        self.horizon += SLICE;
        for sm in 0..self.sms.len() {
            while !self.is_stuck
                && !self.sms[sm].seats.is_empty()
                && self.sms[sm].clock < self.horizon
            {
                self.take_turn(sm, memory).inspect_err(|_| self.catch_up(memory))?;
            }
        }
        Ok(())
    }

    /// Makes records of all that follows. Call it before the first [`Self::advance`].
    pub fn start_recording(&mut self) {
        let recorder = self.recorder.insert(Recorder::default());
        for Sm { kernel, seats, .. } in &mut self.sms {
            seats.iter_mut().for_each(|it| it.record_start(&self.grids[*kernel].program, recorder));
        }
    }

    /// The records since the last call.
    pub fn take_records(&mut self) -> Vec<Record> {
        self.recorder.as_mut().map_or(vec![], |it| it.take(it.count()))
    }

    /// The blocks that have finished.
    pub fn blocks_done(&self) -> u64 {
        self.blocks_done
    }

    /// Whether all warps of some block wait at barriers that can never open.
    pub fn is_stuck(&self) -> bool {
        self.is_stuck
    }

    /// The time of the SM that has run longest.
    pub fn shader_cycles(&self) -> u64 {
        self.sms.iter().map(|sm| sm.clock).max().unwrap_or(0)
    }

    /// Which of the launches an SM runs.
    pub fn kernel_of(&self, sm: usize) -> usize {
        self.sms[sm].kernel
    }

    /// A count of one launch, unless it depends on time. It is complete after the launch's end, a
    /// fault or [`Self::live_warps`].
    pub fn counter(&self, kernel: usize, counter: Counter) -> Option<u64> {
        COUNTED.contains(&counter).then_some(self.grids[kernel].counters.0[counter as usize])
    }

    /// The warps that have not finished, by SM and slot.
    pub fn live_warps(&mut self, memory: &mut Memory) -> Vec<WarpState> {
        self.catch_up(memory);
        let blocks = self.sms.iter().flat_map(|sm| &sm.seats).flat_map(|seat| &seat.block);
        let warps = blocks.flat_map(|block| &block.warps);
        let mut live: Vec<_> = warps.filter(|warp| !warp.is_finished()).map(Warp::state).collect();
        live.sort_by_key(|warp| (warp.place.sm, warp.place.slot));
        live
    }

    /// Gives an empty SM to the next launch that still has blocks, if any has.
    fn allocate(&mut self, sm: usize) {
        let count = self.grids.len();
        let mut in_turn = (self.next_kernel..self.next_kernel + count).map(|it| it % count);
        if let Some(kernel) = in_turn.find(|&it| self.grids[it].is_pending()) {
            (self.sms[sm].kernel, self.next_kernel) = (kernel, kernel + 1);
        }
    }

    /// Puts the next block of the SM's launch, if there is one, in a free slot, if that fits.
    fn start_block(&mut self, sm: usize, slot: u32) {
        let grid = &mut self.grids[self.sms[sm].kernel];
        if !grid.is_pending() || slot >= grid.blocks_per_sm {
            return;
        }
        let (index, outlook) = (grid.blocks_started, grid.outlooks.pop_front().unwrap_or_default());
        let mut seat = Seat { sm: sm as u32, slot, index, block: None, outlook, sanitized: None };
        self.recorder.iter_mut().for_each(|recorder| seat.record_start(&grid.program, recorder));
        self.sms[sm].seats.push(seat);
        grid.blocks_started += 1;
    }

    /// Gives the SM's next warp its turn.
    fn take_turn(&mut self, index: usize, memory: &mut Memory) -> Result<(), (Stop, WarpState)> {
        let Sm { kernel, seats, turn, clock } = &mut self.sms[index];
        *turn = if *turn < seats.len() { *turn } else { 0 };
        let (grid, seat) = (&mut self.grids[*kernel], &mut seats[*turn]);
        let after = if let Some(after) = seat.play(grid, memory, clock) {
            self.planner.hits += u64::from(matches!(seat.outlook, Outlook::Unknown));
            after
        } else {
            let mut log = seat.catch_up(grid, memory);
            self.planner.misses += u64::from(log.is_some());
            let port = match &mut log {
                Some(log) => Port::Again(memory, log),
                None => Port::Direct(memory),
            };
            let coordinates = seat.block(&grid.program).warps[0].place.block;
            let watcher = match (&mut self.sanitizer, &mut self.recorder) {
                (Some(it), _) => {
                    let state = seat.sanitized.get_or_insert_with(|| it.start_block(coordinates));
                    Watcher::Sanitizer(it, state)
                }
                (_, Some(it)) => Watcher::Recorder(it),
                _ => Watcher::Nobody,
            };
            let block = seat.block.as_mut().expect("it has just been made");
            block.take_turn((&grid.program, port, &mut grid.counters), clock, watcher)?
        };
        match after {
            After::NextWarp => {}
            After::NextBlock => *turn += 1,
            After::Stuck => self.is_stuck = true,
            After::End => {
                let slot = seats.remove(*turn).slot;
                self.replace_block(index, slot);
            }
        }
        Ok(())
    }

    /// Fills the slot of a block that has finished, or gives its SM to the next launch.
    fn replace_block(&mut self, sm: usize, slot: u32) {
        self.blocks_done += 1;
        self.start_block(sm, slot);
        if self.sms[sm].seats.is_empty() {
            self.allocate(sm);
            let slots = self.grids[self.sms[sm].kernel].blocks_per_sm;
            (0..slots).for_each(|slot| self.start_block(sm, slot));
        }
    }

    /// Brings every block, and so the counters, up to the present.
    fn catch_up(&mut self, memory: &mut Memory) {
        for Sm { kernel, seats, .. } in &mut self.sms {
            for seat in seats {
                seat.catch_up(&mut self.grids[*kernel], memory);
                seat.block(&self.grids[*kernel].program);
            }
        }
    }
}
