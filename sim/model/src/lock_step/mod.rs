//! Runs the model beside the hardware, and compares them at every instruction.
//!
//! The hardware chooses which warp goes next. As an instruction issues, the model executes it, and
//! its PC and threads must be the same. Its results are then owed to the register file: each write
//! must be one of them, and all must be there when the instruction retires.
//!
//! An SM performs its accesses in the order of their issue, so the model sees even a race within an
//! SM as the hardware does. It takes only two things from the hardware: what `clock` reads, and the
//! order of atomics from different SMs.

mod contention;
mod follower;

use tesla_isa::Config;
use tesla_isa::host::{Counter, LaunchValues};

use super::program::Program;
use super::{COUNTED, Counters};
use crate::memory::Memory;
use contention::Contention;
use follower::Follower;

/// What differs, in words.
type Mismatch = String;

/// Something that an SM does. A `slot` is a warp's, and a `tag` stands for an instruction in flight.
#[allow(missing_docs)]
pub enum Event {
    /// The block with this x and y gets the slot of the warp that starts next.
    Block([u32; 2]),
    /// The warp of this `rank` in its block starts, with its `r0` at `registers` in the register file.
    Start { slot: u32, rank: u32, block_slot: u32, registers: u32 },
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
    /// Shader cycles since the launch began.
    cycle: u64,
    /// The blocks that have started.
    blocks: std::collections::BTreeSet<[u32; 2]>,
    /// The fault that the model has met, after which it compares no more.
    fault: Option<Mismatch>,
}

impl LockStep {
    /// Starts to follow a launch whose code, constants and data are in `memory`.
    pub fn new(config: &Config, launch: LaunchValues, memory: &Memory) -> Self {
        let chip = Chip {
            program: Program::new(config, launch, memory),
            memory: memory.clone(),
            counters: Counters([0; _]),
            contention: Contention::default(),
            cycle: 0,
            blocks: Default::default(),
            fault: None,
        };
        Self { chip, sms: (0..config.sms() as u32).map(Follower::new).collect() }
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
        let LaunchValues { grid_x, grid_y, .. } = chip.program.launch;
        if chip.blocks.len() as u64 != u64::from(grid_x) * u64::from(grid_y) {
            return Err(format!("{} of {grid_x} x {grid_y} blocks ran", chip.blocks.len()));
        }
        chip.contention.settle(memory, &mut chip.memory)?;
        if let Some(address) = memory.first_difference(&chip.memory) {
            let [got, wanted] = [memory, &chip.memory].map(|it| it.load_word(address));
            return Err(format!(
                "the word at {address:#x} ends as {got:#010x}, not {wanted:#010x}"
            ));
        }
        COUNTED.iter().try_for_each(|&counter| {
            let (got, wanted) = (counted(counter).unwrap_or(0), chip.counters.0[counter as usize]);
            (got == wanted)
                .then_some(())
                .ok_or(format!("`{}` is {got}, not {wanted}", counter.name()))
        })
    }
}
