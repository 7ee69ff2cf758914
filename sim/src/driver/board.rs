//! The chip on its board: clocks, reset, DRAM and the host's bus. It touches nothing but pins.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tesla_engine::{
    Clock, Domains, Engine, EngineError, EngineKind, Schedule, Signal, State, Tick,
};
use tesla_isa::host::HostRegister;
use tesla_isa::{Config, Kernel};
use tesla_model::record::Record;

use super::checkpoint::{Journal, Waiting};
use super::chip::{Chip, Job};
use super::{Counts, DeviceError, Memory};
use crate::dram::{Dram, DramState};
use crate::lock_step::LockStep;
use crate::profile::{Profiler, Sources};
use crate::trace::{Plan, Remark, Tracer, Window};

/// Periods of the slowest clock for which the reset is held.
const RESET_PERIODS: u64 = 4;
/// Periods of the slowest clock after which an access that has no answer counts as lost.
const PATIENCE: u64 = 10_000;

/// One direction of the AXI4-Lite port.
#[derive(Clone, Copy)]
struct Lane {
    address: Signal,
    valid: Signal,
    ready: Signal,
    answered: Signal,
    response: Signal,
}

/// A board that is out of reset, between two of the host's accesses.
#[derive(Serialize, Deserialize)]
pub(super) struct BoardState {
    engine: State,
    /// In picoseconds.
    time: u64,
    drams: Vec<DramState>,
}

pub(super) struct Board {
    engine: Engine,
    schedule: Schedule,
    core: Domains,
    mem: Domains,
    shader_period: u64,
    longest_period: u64,
    drams: Vec<Dram>,
    in_reset: bool,
    /// The shader cycle in which the last launch began.
    pub launched_at: u64,
    irq: Signal,
    reading: Lane,
    read_data: Signal,
    writing: Lane,
    write_data: Signal,
    write_valid: Signal,
    tracer: Option<Tracer>,
    /// The run is on its way to a checkpoint, where the trace is to start.
    holds_trace: bool,
    pub profiler: Option<Profiler>,
    lock_step: Option<LockStep>,
    /// A tick is traced only when the next begins: by then the host has answered it.
    untraced: Option<Tick>,
}

impl Board {
    /// A board in reset. It has not been clocked yet, so any engine can still start a trace.
    pub fn new(config: &Config, mut engine: Engine) -> Result<Self, DeviceError> {
        let clocks = clocks(config);
        engine.set_reset(true);
        engine.defer_assertions();
        for (pin, level) in [("wstrb", 0xf), ("bready", 1), ("rready", 1)] {
            engine.set_u64(engine.input(&format!("s_axil.{pin}"))?, level);
        }
        let pin = |name: &str| engine.signal(&format!("s_axil.{name}"));
        let lane = |request: &str, answer: &str| -> Result<Lane, DeviceError> {
            Ok(Lane {
                address: pin(&format!("{request}addr"))?,
                valid: pin(&format!("{request}valid"))?,
                ready: pin(&format!("{request}ready"))?,
                answered: pin(&format!("{answer}valid"))?,
                response: pin(&format!("{answer}resp"))?,
            })
        };
        let dram = |index| Dram::new(&engine, &format!("m[{index}].axi"), config, index);
        Ok(Self {
            schedule: Schedule::new(&engine, &clocks)?,
            core: engine.domain("core")?,
            mem: engine.domain("mem")?,
            shader_period: clocks[1].period,
            longest_period: clocks.iter().map(|clock| clock.period).fold(0, u64::max),
            drams: (0..config.memory_ports()).map(dram).collect::<Result<_, _>>()?,
            in_reset: true,
            launched_at: 0,
            irq: engine.signal("irq")?,
            reading: lane("ar", "r")?,
            read_data: pin("rdata")?,
            writing: lane("aw", "b")?,
            write_data: pin("wdata")?,
            write_valid: pin("wvalid")?,
            tracer: None,
            holds_trace: false,
            profiler: None,
            lock_step: None,
            untraced: None,
            engine,
        })
    }

    /// Ends the engine's set-up. Verilator builds only now, when it knows what is traced.
    pub fn prepare(&mut self) -> Result<(), DeviceError> {
        Ok(self.engine.settle()?)
    }

    pub fn stall_memory(&mut self, seed: u64) {
        self.drams.iter_mut().for_each(|dram| dram.stall(seed));
    }

    pub fn start_trace(&mut self, path: &Path, plan: &Plan) -> Result<(), DeviceError> {
        self.finish_trace()?;
        let create = if self.holds_trace { Tracer::prepare } else { Tracer::create };
        self.tracer = Some(create(path, &self.engine, &self.schedule, plan)?);
        Ok(())
    }

    pub fn finish_trace(&mut self) -> Result<Vec<Remark>, DeviceError> {
        self.trace()?;
        Ok(self.tracer.take().map_or(Ok(vec![]), Tracer::finish)?)
    }

    pub fn start_report(
        &mut self,
        config: &Config,
        window: Window,
        sources: Sources,
    ) -> Result<(), DeviceError> {
        self.profiler = Some(Profiler::new(&self.engine, config, window, sources)?);
        Ok(())
    }

    pub fn start_lock_step(&mut self, config: &Config) -> Result<(), DeviceError> {
        self.lock_step = Some(LockStep::new(&self.engine, config)?);
        Ok(())
    }

    /// Has the model that runs in lock-step make records.
    pub fn start_recording(&mut self) {
        self.lock_step.iter_mut().for_each(|it| it.is_recording = true);
    }

    /// Keeps a trace that is yet to be started from recording anything.
    pub fn hold_trace(&mut self) {
        self.holds_trace = true;
    }

    /// Lets it record from now on.
    pub fn release_trace(&mut self) -> Result<(), DeviceError> {
        (self.holds_trace, self.untraced) = (false, None);
        let Some(tracer) = &mut self.tracer else { return Ok(()) };
        Ok(tracer.start(&self.engine, &self.schedule)?)
    }

    /// The shader cycle at a time in picoseconds.
    pub fn cycle_at(&self, time: u64) -> u64 {
        time / self.shader_period
    }

    pub fn can_save(&self) -> bool {
        self.engine.kind() == EngineKind::Fast
    }

    /// Whether a trace, a report or the model follows the run.
    pub fn is_watched(&self) -> bool {
        self.tracer.is_some() || self.profiler.is_some() || self.lock_step.is_some()
    }

    pub fn is_in_lock_step(&self) -> bool {
        self.lock_step.is_some()
    }

    pub fn save(&self) -> Result<BoardState, EngineError> {
        let drams = self.drams.iter().map(Dram::save).collect();
        Ok(BoardState { engine: self.engine.save()?, time: self.schedule.now(), drams })
    }

    /// Whether a state is of this hardware.
    pub fn fits(&self, state: &BoardState) -> Result<bool, EngineError> {
        Ok(state.drams.len() == self.drams.len() && self.engine.fits(&state.engine)?)
    }

    /// Goes on from a state, and tells the trace of the launches that led there, each with its first
    /// cycle. The board must not have been clocked yet.
    pub fn restore<'a>(
        &mut self,
        state: &BoardState,
        launches: impl Iterator<Item = (u64, Vec<&'a Kernel>)>,
    ) -> Result<(), DeviceError> {
        self.engine.restore(&state.engine)?;
        self.schedule.skip_to(state.time);
        self.drams
            .iter_mut()
            .zip(&state.drams)
            .for_each(|(dram, state)| dram.restore(state.clone()));
        self.in_reset = false;
        if let Some(tracer) = &mut self.tracer {
            for (index, (cycle, kernels)) in launches.enumerate() {
                if index > 0 {
                    tracer.end_launch(false);
                }
                tracer.begin_launch(cycle, &kernels);
            }
        }
        self.release_trace()
    }

    /// Runs all clocks up to and including the core's next edge.
    fn core_clock(&mut self, memory: &mut Memory) -> Result<(), DeviceError> {
        loop {
            self.trace()?;
            let tick = self.schedule.advance();
            if tick.domains.intersects(self.mem) && !self.in_reset {
                for dram in &mut self.drams {
                    let sampled = dram.sample(&self.engine, memory);
                    sampled.map_err(|rule| DeviceError::Protocol(rule.to_string()))?;
                }
                self.engine.edge(tick.domains).map_err(|error| self.dated(error))?;
                self.drams.iter_mut().for_each(|dram| dram.drive(&mut self.engine, memory));
            } else {
                self.engine.edge(tick.domains).map_err(|error| self.dated(error))?;
            }
            self.untraced = Some(tick);
            if tick.domains.intersects(self.core) {
                return Ok(());
            }
        }
    }

    /// Gives a failed assertion its shader cycle.
    fn dated(&self, error: EngineError) -> DeviceError {
        let EngineError::Assertion(violation) = error else { return error.into() };
        let domain =
            self.engine.domain(&violation.domain).expect("the engine named its own domain");
        let period = self.schedule.period(domain).expect("all the chip's clocks run");
        let edges_since = self.engine.cycles(domain) - 1 - violation.cycle;
        let time = (self.schedule.now() / period - edges_since) * period;
        DeviceError::Assertion { violation, shader_cycle: self.cycle_at(time) }
    }

    /// The chip takes a write's address and data at the same edge, so one `ready` stands for both.
    fn access(
        &mut self,
        memory: &mut Memory,
        register: HostRegister,
        lane: Lane,
    ) -> Result<u32, DeviceError> {
        let failure = |what| {
            let address = register.address();
            DeviceError::Protocol(format!("an access to register {address:#x} was {what}"))
        };
        self.engine.set_u64(lane.address, register.address().into());
        self.engine.set_u64(lane.valid, 1);
        let deadline = self.schedule.now() + PATIENCE * self.longest_period;
        while self.schedule.now() < deadline {
            let [taken, answered, response, data] =
                [lane.ready, lane.answered, lane.response, self.read_data]
                    .map(|pin| self.engine.get_u64(pin));
            self.core_clock(memory)?;
            if taken == 1 {
                self.engine.set_u64(lane.valid, 0);
                self.engine.set_u64(self.write_valid, 0);
            } else if answered == 1 {
                return if response == 0 { Ok(data as u32) } else { Err(failure("refused")) };
            }
        }
        Err(failure("never answered"))
    }

    fn trace(&mut self) -> Result<(), DeviceError> {
        let Some(tick) = self.untraced.take() else { return Ok(()) };
        if let Some(profiler) = &mut self.profiler {
            profiler.sample(&self.engine, tick, tick.time / self.shader_period);
        }
        if let Some(lock_step) = &mut self.lock_step {
            let cycle = tick.time / self.shader_period;
            lock_step.sample(&self.engine, tick, cycle).map_err(DeviceError::Mismatch)?;
        }
        if let Some(tracer) = self.tracer.as_mut().filter(|_| !self.holds_trace) {
            tracer.sample(&self.engine, tick)?;
        }
        Ok(())
    }
}

impl Chip for Board {
    /// Gives the reset time to act first.
    fn leave_reset(&mut self, memory: &mut Memory) -> Result<(), DeviceError> {
        if !self.in_reset {
            return Ok(());
        }
        let end = self.schedule.now() + RESET_PERIODS * self.longest_period;
        while self.schedule.now() < end {
            self.core_clock(memory)?;
        }
        self.engine.set_reset(false);
        self.in_reset = false;
        self.core_clock(memory)
    }

    fn read(&mut self, memory: &mut Memory, from: HostRegister) -> Result<u32, DeviceError> {
        self.access(memory, from, self.reading)
    }

    fn write(
        &mut self,
        memory: &mut Memory,
        to: HostRegister,
        value: u32,
    ) -> Result<(), DeviceError> {
        self.engine.set_u64(self.write_data, value.into());
        self.engine.set_u64(self.write_valid, 1);
        self.access(memory, to, self.writing).map(drop)
    }

    /// Tells whoever watches.
    fn begin_launch(&mut self, memory: &mut Memory, job: &Job) -> Result<(), DeviceError> {
        let cycle = self.shader_cycles();
        self.launched_at = cycle;
        self.drams.iter_mut().for_each(Dram::clear_row_counts);
        let kernels = job.kernels();
        self.tracer.iter_mut().for_each(|tracer| tracer.begin_launch(cycle, &kernels));
        self.profiler.iter_mut().for_each(|it| it.begin_launch(cycle, &kernels, job.draws()));
        self.lock_step
            .iter_mut()
            .for_each(|it| it.begin(job.config, kernels[0], job.first().values, memory));
        Ok(())
    }

    /// Counts from when the board was made.
    fn shader_cycles(&self) -> u64 {
        self.cycle_at(self.schedule.now())
    }

    fn has_ended(
        &mut self,
        memory: &mut Memory,
        journal: &mut Journal,
        waiting: Waiting,
    ) -> Result<bool, DeviceError> {
        journal.pass(self, memory, waiting)?;
        Ok(self.engine.get_u64(self.irq) == 1)
    }

    fn pause(&mut self, memory: &mut Memory) -> Result<(), DeviceError> {
        self.core_clock(memory)
    }

    fn take_records(&mut self) -> Vec<Record> {
        self.lock_step.as_mut().map_or(vec![], LockStep::take_records)
    }

    fn end_launch(&mut self, failed: bool) {
        let cycle = self.shader_cycles();
        self.engine.expect_check();
        self.tracer.iter_mut().for_each(|tracer| tracer.end_launch(failed));
        self.profiler.iter_mut().for_each(|profiler| profiler.end_launch(cycle));
    }

    fn check_assertions(&mut self) -> Result<(), DeviceError> {
        self.engine.check_assertions().map_err(|error| self.dated(error))
    }

    /// That breaks the rules of its pins.
    fn silence_memory(&mut self) {
        self.engine.suspend_assertions();
        self.drams.iter_mut().for_each(Dram::fall_silent);
    }

    /// How the launch's accesses found their rows, over all partitions.
    fn count(&mut self, counts: &mut Counts) {
        self.profiler.iter_mut().for_each(Profiler::end_counting);
        let rows = || self.drams.iter().map(Dram::row_counts);
        counts.dram_row_hits = Some(rows().map(|it| it.hits).sum());
        counts.dram_row_misses = Some(rows().map(|it| it.misses).sum());
    }

    fn conclude(
        &mut self,
        memory: &mut Memory,
        counts: &Counts,
        failed: bool,
    ) -> Result<(), DeviceError> {
        let Some(lock_step) = self.lock_step.as_mut().filter(|_| !failed) else { return Ok(()) };
        lock_step.end(memory, |counter| counts.counter(counter)).map_err(DeviceError::Mismatch)
    }

    /// Stops the chip and drops the accesses in flight. Memory keeps its contents.
    fn hold_in_reset(&mut self) {
        self.in_reset = true;
        self.lock_step.iter_mut().for_each(LockStep::abandon);
        self.engine.set_reset(true);
        for valid in [self.reading.valid, self.writing.valid, self.write_valid] {
            self.engine.set_u64(valid, 0);
        }
        self.drams.iter_mut().for_each(|dram| dram.reset(&mut self.engine));
    }
}

/// The core, shader and memory clocks of a GPU.
pub fn clocks(config: &Config) -> [Clock; 3] {
    ["core", "shader", "mem"].map(|domain| Clock::mhz(domain, config.megahertz(domain)))
}
