//! Runs the model beside the hardware, and compares them at every instruction.
//!
//! The hardware chooses which warp goes next. As an instruction issues, the model executes it, and
//! its PC and threads must be the same. Its results are then owed to the register file: each write
//! must be one of them, and all must be there when the instruction retires.
//!
//! An SM performs its accesses in the order of their issue, so the model sees even a race within an
//! SM as the hardware does. It takes from the hardware only what it cannot know: what `clock` reads,
//! the order of different SMs' accesses to one word, and what a kernel reads but never wrote.

mod contention;
mod follower;
mod sharing;

use tesla_isa::host::{Counter, LaunchValues};
use tesla_isa::{Config, WARP_SIZE};

use super::program::Program;
use super::{COUNTED, Counters};
use crate::graphics::{Halt, Renderer};
use crate::memory::Memory;
use crate::record::{Record, Recorder};
use contention::Contention;
use follower::Follower;
use sharing::Sharing;

/// Where the hardware and the model part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// What differs, in words.
    pub what: String,
    /// The instruction at which it does, if there is one.
    pub pc: Option<u32>,
}

impl From<String> for Mismatch {
    fn from(what: String) -> Self {
        Self { what, pc: None }
    }
}

/// What earlier warps have left in a warp's registers and predicates.
#[derive(Default)]
pub struct Leftovers {
    /// From `r0` up.
    pub registers: Vec<[u32; WARP_SIZE]>,
    /// The threads in which each predicate is true.
    pub predicates: Vec<u32>,
}

/// The model's time for a draw is only roughly a lower bound on the hardware's, but is never so many
/// times as long.
const PATIENCE: u64 = 256;

/// Something that an SM does. A `slot` is a warp's, and a `tag` stands for an instruction in flight.
#[allow(missing_docs)]
pub enum Event {
    /// The block with this x, y and z gets the slot of the warp that starts next.
    Block([u32; 3]),
    /// The warp of this `rank` in its block starts, with its `r0` at `registers` in the register file.
    Start { slot: u32, rank: u32, block_slot: u32, registers: u32, leftovers: Leftovers },
    /// An instruction issues for the threads in `mask`.
    Issue { slot: u32, pc: u32, mask: u32, tag: u32 },
    /// A register of the file gets a word in each of some lanes.
    Write { register: u32, words: Vec<(usize, u32)> },
    /// A predicate gets `values` for the threads in `mask`.
    Predicate { slot: u32, predicate: u32, mask: u32, values: u32 },
    /// An instruction retires.
    Retire { tag: u32 },
}

/// The model of one launch, led by the hardware.
pub struct LockStep {
    chip: Chip,
    sms: Vec<Follower>,
}

/// What the model's SMs share in a launch.
struct Chip {
    program: Program,
    memory: Memory,
    counters: Counters,
    contention: Contention,
    sharing: Sharing,
    /// Shader cycles since the launch began.
    cycle: u64,
    /// The blocks in x, y and z,
    grid: [u32; 3],
    /// and those that have started.
    blocks: std::collections::BTreeSet<[u32; 3]>,
    /// The fault that the model has met, after which it compares no more.
    fault: Option<Mismatch>,
    recorder: Option<Recorder>,
}

impl LockStep {
    /// Starts to follow a launch whose code, constants and data are in `memory`.
    pub fn new(config: &Config, launch: LaunchValues, memory: &Memory) -> Self {
        let chip = Chip {
            program: Program::new(config, launch, memory),
            memory: memory.clone_in_launch(),
            counters: Counters([0; _]),
            contention: Contention::default(),
            sharing: Sharing::default(),
            cycle: 0,
            grid: [launch.grid_x, launch.grid_y, launch.grid_z],
            blocks: Default::default(),
            fault: None,
            recorder: None,
        };
        Self { chip, sms: (0..config.sms() as u32).map(Follower::new).collect() }
    }

    /// Makes records of all that follows. Call it before the first cycle.
    pub fn start_recording(&mut self) {
        self.chip.recorder = Some(Recorder::default());
    }

    /// The records since the last call, up to the first instruction whose results the hardware has
    /// yet to write, or else `all` of them. The last cycle that was followed counts as `now`.
    pub fn take_records(&mut self, now: u64, all: bool) -> Vec<Record> {
        let Some(recorder) = &mut self.chip.recorder else { return vec![] };
        let open = self.sms.iter().filter_map(Follower::first_open_record).min().filter(|_| !all);
        let mut records = recorder.take(open.unwrap_or(recorder.count()));
        for record in &mut records {
            if let Record::Step(step) = record {
                step.cycle = step.cycle.map(|cycle| now - (self.chip.cycle - cycle));
            }
        }
        records
    }

    /// Follows one shader cycle. `events` gives what each SM does in it, older instructions first.
    pub fn follow(&mut self, events: impl Iterator<Item = Vec<Event>>) -> Result<(), Mismatch> {
        self.chip.cycle += 1;
        self.sms.iter_mut().zip(events).try_for_each(|(sm, events)| {
            events.into_iter().try_for_each(|event| sm.follow(event, &mut self.chip))?;
            sm.check_retired(&self.chip)
        })
    }

    /// Compares what a launch that the hardware completed has left behind.
    pub fn end(
        self,
        memory: &Memory,
        counted: impl Fn(Counter) -> Option<u64>,
    ) -> Result<(), Mismatch> {
        let Self { mut chip, sms } = self;
        if let Some(fault) = chip.fault {
            return Err(fault);
        }
        sms.iter().try_for_each(Follower::check_finished)?;
        let [x, y, z] = chip.grid;
        if chip.blocks.len() as u64 != u64::from(x) * u64::from(y) * u64::from(z) {
            return Err(format!("{} of {x} x {y} x {z} blocks ran", chip.blocks.len()).into());
        }
        chip.sharing.settle(memory, &mut chip.memory);
        chip.contention.settle(&chip.sharing, memory, &mut chip.memory)?;
        compare(memory, &chip.memory, u32::MAX)?;
        COUNTED.iter().try_for_each(|&counter| {
            let (got, wanted) = (counted(counter).unwrap_or(0), chip.counters.0[counter as usize]);
            (got == wanted)
                .then_some(())
                .ok_or_else(|| format!("`{}` is {got}, not {wanted}", counter.name()).into())
        })
    }

    /// Runs a command buffer on `wanted`, the memory that it began with, and compares every
    /// allocation with what the hardware `got` in so many clock `edges`.
    pub fn compare_drawing(
        config: &Config,
        launch: LaunchValues,
        mut wanted: Memory,
        got: &Memory,
        edges: u64,
    ) -> Result<(), Mismatch> {
        let mut go_on = |clocks: u64| clocks / PATIENCE <= edges;
        let ended = Renderer::new(config, launch, &mut wanted, &mut go_on).run();
        let what = match ended {
            Ok(()) => return compare(got, &wanted, wanted.mapped().end),
            Err(Halt::Stopped) => "never ends",
            Err(_) => "has a fault",
        };
        Err(format!("on the model, the command buffer {what}").into())
    }
}

/// Fails on the first word below `end` that differs.
fn compare(got: &Memory, wanted: &Memory, end: u32) -> Result<(), Mismatch> {
    let Some(address) = got.first_difference(wanted).filter(|&address| address < end) else {
        return Ok(());
    };
    let [got, wanted] = [got, wanted].map(|it| it.load_word(address));
    Err(format!(
        "the word at {address:#x} ends as {got:#010x} on the chip, and {wanted:#010x} on the model"
    )
    .into())
}
