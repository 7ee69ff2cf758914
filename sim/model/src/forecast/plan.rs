//! When forecasts are made, how far they reach, and the threads that make them. None of this changes
//! a result.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::{Draft, Outlook};
use crate::block::Block;
use crate::memory::Memory;
use crate::program::Program;
use crate::{CLOCKS_PER_INSTRUCTION, Grid, Model, SLICE, Sm};

/// The slices of the model's time that the first forecasts reach,
const SHORTEST: usize = 8;
/// and the most that any do. That bounds the memory which they take.
const LONGEST: usize = 64;

/// The most blocks of a launch that have a forecast before they start.
const MOST_WAITING: u64 = 1 << 15;

/// The host's threads that the model may use. They start when a launch first has work for them.
pub struct Threads {
    count: usize,
    /// None if the system refused them.
    pool: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    /// At most so many.
    pub fn new(count: usize) -> Self {
        Self { count, pool: OnceLock::new() }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let start = || ThreadPoolBuilder::new().num_threads(self.count).build().ok();
        self.pool.get_or_init(start).as_ref()
    }
}

/// Reaches further while forecasts come true, and pauses for longer and longer while they do not.
#[derive(Default)]
pub struct Planner {
    /// The forecasts of the launch that have come true, and those that have failed.
    pub hits: u64,
    pub misses: u64,
    /// The same two when it last looked at them.
    seen: [u64; 2],
    reach: usize,
    pause: u64,
    /// The slice with which the pause ends.
    resumes: u64,
}

impl Planner {
    /// How many slices the forecasts that are made in this one should reach, if any should be made.
    fn reach(&mut self, slice: u64) -> Option<usize> {
        if slice < self.resumes {
            return None;
        }
        let [hits, misses] = std::mem::replace(&mut self.seen, [self.hits, self.misses]);
        if 2 * (self.misses - misses) > self.hits - hits {
            self.pause = (2 * self.pause).max(2 * SHORTEST as u64);
            (self.reach, self.resumes) = (0, slice + self.pause);
            return None;
        }
        self.reach = (2 * self.reach).clamp(SHORTEST, LONGEST);
        if self.reach == LONGEST {
            self.pause = 0;
        }
        Some(self.reach)
    }
}

/// A forecast to make.
struct Job<'a> {
    program: &'a Program,
    /// The block's number in its grid, and the block itself if it has run.
    index: u64,
    block: Option<&'a Block>,
    /// The blocks with which it shares its SM's time, itself included.
    neighbours: usize,
    outlook: &'a mut Outlook,
}

impl Model {
    /// Makes forecasts, if several blocks lack one: for those, and for the blocks that will start soon.
    pub(crate) fn look_ahead(&mut self, memory: &Memory, threads: &Threads) {
        let is_unknown = |outlook: &Outlook| matches!(outlook, Outlook::Unknown);
        let (slice, seats) = (self.horizon / SLICE, self.sms.iter().flat_map(|sm| &sm.seats));
        // A launch that ends within its first slice is not worth the threads' start.
        if threads.count < 2
            || slice == 0
            || self.recorder.is_some()
            || self.sanitizer.is_some()
            || seats.filter(|it| is_unknown(&it.outlook)).nth(1).is_none()
        {
            return;
        }
        let Some(reach) = self.planner.reach(slice) else { return };
        let Some(pool) = threads.pool() else { return };

        let pending = self.grids.iter().filter(|it| it.is_pending()).count() as u64;
        let expected = self.blocks_done * reach as u64 / slice / pending.max(1);
        let (mut programs, mut later) = (vec![], vec![]);
        for Grid { program, blocks_per_sm, blocks_started, outlooks, .. } in &mut self.grids {
            let (program, neighbours) = (&*program, *blocks_per_sm as usize);
            let wanted =
                expected.min(MOST_WAITING).min(program.launch.blocks() - *blocks_started) as usize;
            outlooks.resize_with(wanted.max(outlooks.len()), Outlook::default);
            let job = |(index, outlook)| Job { program, index, block: None, neighbours, outlook };
            later.extend((*blocks_started..).zip(outlooks).map(job));
            programs.push(program);
        }
        let (mut jobs, sms) = (vec![], self.sms.len());
        for Sm { kernel, seats, .. } in &mut self.sms {
            let (program, neighbours) = (programs[*kernel], seats.len());
            jobs.extend(seats.iter_mut().map(|seat| {
                let (index, block, outlook) = (seat.index, seat.block.as_ref(), &mut seat.outlook);
                Job { program, index, block, neighbours, outlook }
            }));
        }
        jobs.extend(later);
        jobs.retain(|job| is_unknown(job.outlook));

        let instructions = reach * (SLICE / CLOCKS_PER_INSTRUCTION) as usize;
        // The blocks to come may be far longer than those so far.
        let (spent, most) = (AtomicUsize::new(0), 3 * instructions * sms);
        let share = jobs.len().div_ceil(16 * threads.count);
        let waiting = Mutex::new(jobs.chunks_mut(share));
        let take = || waiting.lock().expect("no thread fails while it takes jobs").next();
        pool.broadcast(|_| {
            let draft = &mut Draft::default();
            for job in std::iter::from_fn(take).flatten() {
                if spent.load(Relaxed) > most {
                    break;
                }
                let fresh = || Block::new(job.program, job.program.coordinates(job.index), 0, 0);
                let (copy, budget) =
                    (job.block.map_or_else(fresh, Block::clone), instructions / job.neighbours);
                *job.outlook = Outlook::of(copy, job.program, memory, budget, draft);
                if let Outlook::Known(forecast) = job.outlook {
                    spent.fetch_add(forecast.cost, Relaxed);
                }
            }
        });
        let spoilt = jobs.iter().filter(|job| matches!(job.outlook, Outlook::Erratic));
        self.planner.misses += spoilt.count() as u64;
    }
}
