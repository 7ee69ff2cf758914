//! The L1 data cache.

mod bank_steps;
mod misses;
mod mshr;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::WritePolicy;
use tesla_memory::link::{Request, SECTOR_BYTES, Sector};
use tesla_memory::{CacheAccess, Directory, DirectoryPlan};
use tesla_vocabulary::{Caching, Space};

use bank_steps::{LineRead, SectorWrite};
pub(super) use bank_steps::{sector_row, step_of};
use misses::{MissQueue, Parked, Reason};

use super::records::{BankAddress, Destination, Route, Step, StepRow};
use crate::types::Launch;

/// Turns the steps of cached loads into steps on the banks, where the lines lie.
///
/// Shader domain; one step a clock, with latency 1. Every step in memory looks its line up.
///
/// | Step | Becomes |
/// |---|---|
/// | cached load, whose line is there | a read of the banks |
/// | cached load, whose line is on its way | a read that waits, while later steps go on |
/// | cached load that misses | a load of each of the line's sectors, and then such a read |
/// | store | itself. Its line leaves, or is written too if the policy says so and no read waits for it |
/// | atomic | itself, and its line leaves |
/// | fence | itself, and all lines leave |
///
/// A line that leaves while it is on its way still serves the reads that wait, which are all older.
#[derive(LogicBlock, Part)]
pub struct L1Cache {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The launch registers. In a draw the records need the banks' ports, so no load is cached.
    pub launch: Signal<In, Launch>,
    /// Empties the cache.
    pub invalidate: Signal<In, bool>,
    /// The steps.
    pub steps: Receiver<Step>,
    /// What they become.
    pub onward: Sender<Step>,
    /// The request that the step on `onward` makes.
    pub request: Signal<In, Request>,
    /// The sectors that it has loaded, in order.
    pub fills: Receiver<Sector>,
    /// Its writes to the banks, and the reads that have waited. They go before `onward`.
    #[part(arbitrated)]
    pub own: Sender<Step>,
    /// It holds no step.
    pub idle: Signal<Out, bool>,
    /// A transaction begins with a hit.
    pub hit: Signal<Out, bool>,
    /// A line has been asked for.
    pub miss: Signal<Out, bool>,

    directory: Directory<Shader>,
    /// The step that has been looked up.
    stage: Stage<Shader, Step>,
    /// The sectors that have been asked for since it missed.
    asked: Reg<Shader, Bits<3>>,
    /// An earlier step of its instruction waits, or has.
    behind: Reg<Shader, bool>,
    misses: MissQueue,
    /// If it is written through: what the last store has for its line.
    written: Option<Reg<Shader, Maybe<SectorWrite>>>,

    line: usize,
    sets: usize,
    /// The bytes in the banks.
    end: usize,
}

impl L1Cache {
    /// The configuration's cache, empty.
    pub fn new(config: &Config) -> Self {
        let plan = DirectoryPlan::of_l1(config);
        Self {
            directory: Directory::new(plan),
            misses: MissQueue::new(config),
            written: (config.l1_write_policy == WritePolicy::Through).then(Reg::default),
            line: plan.line,
            sets: plan.sets,
            end: config.shared_bytes + config.l1_bytes,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl L1Cache {
    /// Where the line that has been looked up lies. The ways go down from the end of the banks, so
    /// that the further ones are the last of shared memory.
    fn place(&self) -> BankAddress {
        let way = self.directory.way.val().resize::<17>() << self.sets.ilog2() as u64;
        let number = way | self.directory.set.val().resize::<17>();
        (self.end - self.line).to_bits::<17>() - (number << self.line.ilog2() as u64)
    }

    /// The load of one sector of a step's line.
    fn fill_step(&self, step: Step, sector: Bits<3>) -> Step {
        let last = (self.line / SECTOR_BYTES - 1) as u64;
        let destination = Destination { route: Route::Fill, ..Destination::default() };
        let row = StepRow { destination, ..sector_row(sector.resize::<17>() << 5) };
        Step {
            leader: step.sector_address().resize::<32>() << 5,
            extra_sectors: last.into(),
            sector: sector.resize(),
            begins_pass: !sector.any(),
            ends_pass: sector == last,
            ..step_of(Space::Global, false, row)
        }
    }

    /// Offers the queue's steps on `own`. A store that `keeps` its line writes to it before them.
    fn use_banks(&mut self, keeps: bool, address: BankAddress) {
        connect(&mut self.misses.steps, &mut self.own);
        if let Some(written) = &mut self.written {
            let (earlier, request) = (written.q(), self.request.val());
            if earlier.valid {
                assert!(!keeps, "a store waits for the last one's write");
                self.own.offer(true, earlier.data.step());
                self.misses.steps.accept(false);
            }
            if keeps {
                let write = SectorWrite { address, bytes: request.byte_mask, data: request.data };
                written.set(Maybe::new(true, write));
            } else if self.own.ready.val() {
                written.d.next.valid = false;
            }
        }
    }
}

impl Logic for L1Cache {
    #[hdl_gen]
    fn update(&mut self) {
        // The first clock: look the line up.
        connect(&mut self.steps, &mut self.stage.push);
        let entering = self.steps.taken();
        self.directory.lookup.next = entering.map(|it| it.sector_address());
        if let Some(enlarged) = &mut self.directory.enlarged {
            enlarged.next = self.launch.val().large_l1;
        }

        // The second: what kind of step it is, and what the cache has for it.
        let Maybe { valid, data: step } = self.stage.pop.offered();
        let (access, row, line) = (step.access, step.rows[0], self.place());
        let (hits, asked) = (self.directory.hit.val(), self.asked.q());
        self.misses.line.next = line;
        let of_data = access.in_memory() && !access.by_rows();
        let wants_cache = access.space == Space::Local || access.caching != Caching::Global;
        let cached = of_data && wants_cache && !access.writes() && !self.launch.val().drawing;
        assert!(!(valid && row.destination.fetch) || cached, "no ray is traced in a draw");
        /// It has threads, and so a line.
        let touches = of_data && row.lanes.any();
        let waits = cached && touches && (!hits || self.misses.filling.val());
        let asks = waits && !hits && asked != (self.line / SECTOR_BYTES) as u64;
        /// It goes on, but must leave the end of its instruction to the queue.
        let overtakes = cached && !waits && step.last && self.behind.q();

        let within_line = self.line as u64 - 1;
        let read = LineRead {
            destination: Destination { route: Route::L1, ..row.destination },
            line,
            offsets: row.addresses.map(|address| address.resize::<7>() & within_line),
        };
        let (mut now, mut later) = (read, read);
        let mut reason = if hits { Reason::Follows } else { Reason::Missed };
        if overtakes {
            now.destination.last = false;
            later.destination.lanes = 0.into();
            reason = Reason::Ends;
        }
        self.misses.reads.data.next = Parked { read: later, reason };
        let has_room = self.misses.reads.ready.val();
        let onward = if asks {
            self.fill_step(step, asked)
        } else if cached {
            now.step()
        } else {
            step
        };
        self.onward.offer(valid && if waits { asks } else { !overtakes || has_room }, onward);
        let sent = self.onward.fire();
        self.misses.reads.valid.next = if waits { valid && !asks } else { overtakes && sent };
        let done = if waits { self.misses.reads.fire() } else { sent };
        self.stage.pop.accept(done);
        if done {
            self.asked.set(0.into());
            let is_behind = (waits && !row.destination.fetch) || self.behind.q();
            self.behind.set(!step.last && is_behind);
        } else if sent {
            self.asked.set(asked + 1);
        }

        // As the step goes, its line is used, taken or dropped.
        let stores = done && touches && access.store && step.ends_group;
        let keeps = self.written.is_some() && stores && !self.misses.in_use.val();
        self.directory.access.next = if keeps {
            CacheAccess::Write
        } else if stores || (done && touches && access.atomic) {
            CacheAccess::Drop
        } else if !(done && touches && cached) {
            CacheAccess::None
        } else if access.caching == Caching::Streaming {
            CacheAccess::Stream
        } else {
            CacheAccess::Read
        };
        self.directory.invalidate.next = self.invalidate.val() || (done && access.fence);
        self.hit.next = done && touches && cached && hits && step.begins_pass;
        self.miss.next = done && waits && !hits;

        connect(&mut self.fills, &mut self.misses.sectors);
        let sector = step.sector_address().resize::<17>() << 5 & within_line;
        self.use_banks(keeps && hits, line | sector);
        self.idle.next = !valid && self.misses.idle.val();
    }
}
