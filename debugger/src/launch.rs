//! The launch that is being debugged.

use std::sync::Arc;

use tesla_compiler::{HOST_POINTER_FAULT, Symbols};
use tesla_isa::host::Fault;
use tesla_isa::{Config, Kernel};
use tesla_model::record::{Replay, Resident};
use tesla_sim::driver::{Beginning, LaunchError, Location, Rerun, ThreadFault};

use crate::lines::Lines;
use crate::thread::{Focus, LANES};

/// What the records of the past may take. Older ones are forgotten.
const HISTORY_BYTES: usize = 256 << 20;

pub struct Launch {
    /// Which of the program's launches it is, from 1.
    pub number: usize,
    pub config: Config,
    pub kernel: Kernel,
    pub symbols: Arc<Symbols>,
    pub lines: Lines,
    pub replay: Replay,
    pub rerun: Option<Rerun>,
    /// How it ends, once the replay has all its records.
    pub ending: Option<Ending>,
}

pub enum Ending {
    Done,
    /// With the thread that the chip blames, if any.
    Failed(String, Option<ThreadFault>),
}

impl Ending {
    pub fn of(error: &LaunchError) -> Self {
        let text = error.to_string();
        match error {
            // The rest lists every warp, which the user can ask for.
            LaunchError::Watchdog(_) => Self::Failed(text.lines().take(1).collect(), None),
            LaunchError::Fault(report) => Self::Failed(text, report.thread.clone()),
            _ => Self::Failed(text, None),
        }
    }
}

impl Launch {
    /// A kernel in assembly has no symbols.
    pub fn new(it: &Beginning, symbols: Option<Arc<Symbols>>) -> Self {
        Self {
            number: it.number,
            config: it.config.clone(),
            kernel: it.kernel.clone(),
            lines: Lines::new(it.kernel, symbols.as_deref()),
            symbols: symbols.unwrap_or_default(),
            replay: Replay::new(it.config, it.values, it.memory, HISTORY_BYTES),
            rerun: it.rerun(),
            ending: None,
        }
    }

    pub fn grid_size(&self) -> [u32; 3] {
        let it = self.replay.launch();
        [it.grid_x, it.grid_y, it.grid_z]
    }

    pub fn block_size(&self) -> [u32; 3] {
        let it = self.replay.launch();
        [it.block_x, it.block_y, it.block_z]
    }

    pub fn thread_at(&self, block: [u32; 3], [x, y, z]: [u32; 3]) -> Focus {
        let [width, height, _] = self.block_size();
        let index = x + width * (y + height * z);
        Focus { block, rank: index / LANES, lane: index % LANES }
    }

    /// The warps that have started and not finished, by SM and slot.
    pub fn live_warps(&self) -> impl Iterator<Item = &Resident> {
        self.replay.warps().filter(|it| it.control.path.active != 0)
    }

    /// The first thread of the next step, or else one that could run, or else one that waits.
    pub fn busy_thread(&self) -> Option<Focus> {
        let next = self.replay.next_step().map(|it| Focus::first(it.place, it.active));
        let warp = || self.live_warps().min_by_key(|it| it.at_barrier);
        next.or_else(|| warp().map(|it| Focus::first(it.place, it.control.path.active)))
    }

    /// If the replay has come to where the launch fails, the cause and the thread to look at.
    pub fn failure(&self) -> Option<(String, Option<Focus>)> {
        if let Some((place, stop)) = self.replay.fault() {
            let cause = match (stop.fault, stop.address) {
                (Fault::GlobalAddress, Some(HOST_POINTER_FAULT)) => {
                    "a pointer to the host's memory, which a kernel cannot reach".into()
                }
                (fault, Some(address)) => format!("{}: {address:#010x}", fault.meaning()),
                (fault, None) => fault.meaning().into(),
            };
            let text = format!("fault in kernel `{}`: {cause}", self.kernel.name);
            return Some((text, Some(Focus::first(place, 1 << stop.lane))));
        }
        match (&self.ending, self.replay.next_step()) {
            (Some(Ending::Failed(text, blamed)), None) => {
                let blamed = blamed.as_ref().map(|it| self.thread_at(it.block, it.thread));
                Some((text.clone(), blamed.or_else(|| self.busy_thread())))
            }
            _ => None,
        }
    }

    pub fn instruction(&self, pc: u32) -> String {
        Location::of(&self.kernel, pc).instruction.unwrap_or("(past the end of the code)".into())
    }
}
