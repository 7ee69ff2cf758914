//! The instruction-level model: what a launch computes, with no pipelines and no caches.
//!
//! It is the oracle for the hardware, and shares only the specification with it. It holds as many
//! blocks at once as the chip does, and their warps take short turns, so one can spin on another.
//! Its time is a rough lower bound: each instruction takes an SM the four clocks of the SPs.

mod access;
mod arithmetic;
mod atomic;
mod barriers;
pub mod control;
mod double;
mod exchange;
mod float;
pub mod graphics;
mod half;
mod lanes;
mod lock_step;
pub mod memory;
pub mod paging;
mod program;
pub mod ray;
pub mod record;
mod registers;
pub mod sampler;
pub mod sanitizer;
mod sfu;
mod tensor;
mod texture;
mod traffic;
mod warp;

use tesla_isa::host::{Counter, LaunchValues};
use tesla_isa::{Config, Kernel, WARP_SIZE};

use crate::memory::Memory;
use barriers::Barriers;
use program::Program;
use record::{Record, Recorder};
use sanitizer::{BlockState, Sanitizer};
use warp::{Surroundings, Warp};

pub use lock_step::{Event, Leftovers, LockStep, Mismatch};
pub use texture::Sample;
pub use warp::{Place, Stop, WarpState};

const CLOCKS_PER_INSTRUCTION: u64 = 4;
/// The instructions in a warp's turn.
const TURN: usize = 32;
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

impl Counters {
    #[inline(always)]
    fn add(&mut self, counter: Counter, events: u32) {
        self.0[counter as usize] += u64::from(events);
    }
}

struct Block {
    /// Which of its SM's block slots it has.
    slot: u32,
    warps: Vec<Warp>,
    shared: Vec<u32>,
    barriers: Barriers,
    /// What the sanitizer knows of it, from its first turn.
    sanitized: Option<BlockState>,
}

#[derive(Default)]
struct Sm {
    /// The launch whose blocks it runs.
    kernel: usize,
    blocks: Vec<Block>,
    /// The block and the warp whose turn is next.
    turn: (usize, usize),
    clock: u64,
}

/// One launch.
struct Grid {
    program: Program,
    blocks_per_sm: u32,
    counters: Counters,
    blocks_started: u64,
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
            counters: Counters([0; _]),
            blocks_started: 0,
        };
        let mut model = Self {
            grids: launches.into_iter().map(grid).collect(),
            sms: (0..config.sms()).map(|_| Sm::default()).collect(),
            next_kernel: 0,
            blocks_done: 0,
            is_stuck: false,
            horizon: 0,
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
    pub fn advance(&mut self, memory: &mut Memory) -> Result<(), (Stop, WarpState)> {
        self.horizon += SLICE;
        for sm in 0..self.sms.len() {
            while !self.is_stuck
                && !self.sms[sm].blocks.is_empty()
                && self.sms[sm].clock < self.horizon
            {
                self.take_turn(sm, memory)?;
            }
        }
        Ok(())
    }

    /// Makes records of all that follows. Call it before the first [`Self::advance`].
    pub fn start_recording(&mut self) {
        let recorder = self.recorder.insert(Recorder::default());
        for Block { slot, warps, shared, .. } in self.sms.iter().flat_map(|sm| &sm.blocks) {
            warps.iter().for_each(|warp| recorder.start(warp, *slot, shared));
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

    /// A count of one launch, unless it depends on time.
    pub fn counter(&self, kernel: usize, counter: Counter) -> Option<u64> {
        COUNTED.contains(&counter).then_some(self.grids[kernel].counters.0[counter as usize])
    }

    /// The warps that have not finished, by SM and slot.
    pub fn live_warps(&self) -> Vec<WarpState> {
        let warps = self.sms.iter().flat_map(|sm| &sm.blocks).flat_map(|block| &block.warps);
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
        let (program, index) = (&grid.program, grid.blocks_started);
        let [width, height] = [program.launch.grid_x, program.launch.grid_y].map(u64::from);
        let block =
            [index % width, index / width % height, index / width / height].map(|it| it as u32);
        let count = program.threads_per_block().div_ceil(WARP_SIZE as u32);
        let place = |rank| Place { sm: sm as u32, slot: slot * count + rank, block, rank };
        let warps: Vec<_> = (0..count).map(|rank| Warp::new(program, place(rank))).collect();
        let shared = vec![0; program.launch.shared_bytes.div_ceil(4) as usize];
        let barriers = Barriers::new(count as usize);
        if let Some(recorder) = &mut self.recorder {
            warps.iter().for_each(|warp| recorder.start(warp, slot, &shared));
        }
        self.sms[sm].blocks.push(Block { slot, warps, shared, barriers, sanitized: None });
        grid.blocks_started += 1;
    }

    fn take_turn(&mut self, index: usize, memory: &mut Memory) -> Result<(), (Stop, WarpState)> {
        let sm = &mut self.sms[index];
        let Grid { program, counters, .. } = &mut self.grids[sm.kernel];
        let (position, rank) = (sm.turn.0 % sm.blocks.len(), sm.turn.1);
        let Block { slot, warps, shared, barriers, sanitized } = &mut sm.blocks[position];
        let mut around = Surroundings { program, memory, shared, counters, clock: sm.clock };
        let warp = &mut warps[rank];
        let mut sanitizer = self.sanitizer.as_mut().map(|it| {
            let block = sanitized.get_or_insert_with(|| it.start_block(warp.place.block));
            (it, block)
        });
        let outcome = match (&mut sanitizer, &mut self.recorder) {
            (Some((it, block)), _) => {
                run_turn(warp, &mut around, |warp, around| it.step(block, warp, around))
            }
            (_, Some(it)) => run_turn(warp, &mut around, |warp, around| it.step(warp, around)),
            _ => run_turn(warp, &mut around, Warp::step),
        };
        outcome.map_err(|stop| (stop, warp.state()))?;
        sm.clock = around.clock;
        sm.turn = if rank + 1 < warps.len() { (position, rank + 1) } else { (position + 1, 0) };

        if warps.iter().all(Warp::is_finished) {
            let slot = *slot;
            sm.blocks.remove(position);
            sm.turn = (position, 0);
            self.blocks_done += 1;
            self.start_block(index, slot);
            if self.sms[index].blocks.is_empty() {
                self.allocate(index);
                let slots = self.grids[self.sms[index].kernel].blocks_per_sm;
                (0..slots).for_each(|slot| self.start_block(index, slot));
            }
        } else {
            if let Some(((barrier, waiters), (sanitizer, block))) =
                barriers.settle(warps).zip(sanitizer)
            {
                sanitizer.open(block, barrier, waiters);
            }
            self.recorder.iter_mut().for_each(|recorder| recorder.release(&*warps));
            self.is_stuck = !warps.iter().any(Warp::is_ready);
        }
        Ok(())
    }
}

/// Runs a warp for one turn. Each kind of `step` gets a loop of its own, so the plain one pays for no other.
#[inline(always)]
fn run_turn(
    warp: &mut Warp,
    around: &mut Surroundings,
    mut step: impl FnMut(&mut Warp, &mut Surroundings) -> Result<(), Stop>,
) -> Result<(), Stop> {
    for _ in 0..TURN {
        if !warp.is_ready() {
            break;
        }
        step(warp, around)?;
        around.clock += CLOCKS_PER_INSTRUCTION;
    }
    Ok(())
}
