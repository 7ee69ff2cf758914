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
mod probes;

use tesla_isa::Config;
use tesla_isa::host::{Counter, LaunchValues};

use super::program::Program;
use super::{COUNTED, Counters};
use crate::engine::{Domains, Engine, EngineError, Tick};
use crate::memory::Memory;
use contention::Contention;
use follower::Follower;
use probes::Probes;

/// What differs, in words.
type Mismatch = String;

pub(crate) struct LockStep {
    shader: Domains,
    probes: Vec<Probes>,
    launch: Option<(Chip, Vec<Follower>)>,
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
    pub fn new(engine: &Engine, config: &Config) -> Result<Self, EngineError> {
        let probes = (0..config.sms()).map(|sm| Probes::new(engine, config, sm));
        let probes = probes.collect::<Result<_, _>>()?;
        Ok(Self { shader: engine.domain("shader")?, probes, launch: None })
    }

    /// Starts to follow a launch whose code, constants and data are in `memory`.
    pub fn begin(&mut self, config: &Config, launch: LaunchValues, memory: &Memory) {
        let chip = Chip {
            program: Program::new(config, launch, memory),
            memory: memory.clone(),
            counters: Counters([0; _]),
            contention: Contention::default(),
            cycle: 0,
            blocks: Default::default(),
            fault: None,
        };
        self.launch = Some((chip, (0..config.sms() as u32).map(Follower::new).collect()));
    }

    /// Looks at the hardware after a tick.
    pub fn sample(&mut self, engine: &Engine, tick: Tick) -> Result<(), Mismatch> {
        let running = tick.domains.intersects(self.shader);
        let Some((chip, sms)) = self.launch.as_mut().filter(|_| running) else { return Ok(()) };
        chip.cycle += 1;
        let outcome = self.probes.iter().zip(sms).try_for_each(|(probes, sm)| {
            let mut events = probes.events(engine).into_iter();
            events.try_for_each(|event| sm.follow(event, chip))?;
            sm.check_retired(chip)
        });
        outcome.inspect_err(|_| self.launch = None)
    }

    /// Stops following a launch that has failed.
    pub fn abandon(&mut self) {
        self.launch = None;
    }

    /// Compares what a launch that the hardware completed has left behind.
    pub fn end(
        &mut self,
        memory: &Memory,
        counted: impl Fn(Counter) -> Option<u64>,
    ) -> Result<(), Mismatch> {
        let Some((mut chip, sms)) = self.launch.take() else { return Ok(()) };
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
