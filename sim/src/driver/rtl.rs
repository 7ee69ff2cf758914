//! Runs a launch on the hardware, as a driver would: through its registers.

use std::time::Instant;

use tesla_isa::host::{
    CONTROL_ACKNOWLEDGE, CONTROL_RUN, CONTROL_START, CONTROL_STOP, CacheCounter, ChipRegister,
    CommandRegister, Counter, Fault, GraphicsCounter, HostRegister, LaunchRegister, SmRegister,
    Status, Wait, WarpStatus,
};

use super::checkpoint::Waiting;
use super::chip::{Chip, Job};
use super::launch::thread_coordinates;
use super::{
    Counts, DeviceError, FaultReport, Hang, LaunchError, LiveWarp, Location, Memory, Progress,
    ThreadFault, Transaction, Watch,
};

/// Shader cycles between two reads of the progress. The reads are made whether or not anyone
/// listens, since they can delay the moment at which the host sees the interrupt.
const POLL_CYCLES: u64 = 1024;

/// One launch on a chip.
pub(super) struct Run<'a, C> {
    pub chip: &'a mut C,
    pub memory: &'a mut Memory,
    pub job: Job<'a>,
}

enum Ending {
    Irq,
    Watchdog,
    Flag,
}

impl<C: Chip> Run<'_, C> {
    /// Runs the launch, which is loaded in memory, and gives what was counted however it ends.
    pub fn complete(mut self, watch: &mut Watch) -> (Counts, Result<(), LaunchError>) {
        let (began, mut counts) = (Instant::now(), Counts::default());
        let outcome = self.attempt(watch, &mut counts);
        // A failed assertion is the likely cause of whatever else went wrong.
        let outcome = match outcome {
            Err(LaunchError::Device(DeviceError::Assertion { .. })) => outcome,
            _ => self.chip.check_assertions().map_err(LaunchError::from).and(outcome),
        };
        if outcome.is_err() {
            self.chip.hold_in_reset();
        }
        counts.sim_seconds = began.elapsed().as_secs_f64();
        (counts, outcome)
    }

    fn start(&mut self) -> Result<Waiting, DeviceError> {
        self.chip.leave_reset(self.memory)?;
        for &register in LaunchRegister::ALL {
            let value = self.job.values.get(register);
            self.chip.write(self.memory, HostRegister::Launch(register), value)?;
        }
        let commands = self.job.values.commands;
        for (&register, value) in CommandRegister::ALL.iter().zip(commands.into_iter().flatten()) {
            self.chip.write(self.memory, HostRegister::Command(register), value)?;
        }
        self.chip.begin_launch(self.memory, &self.job)?;
        self.control(if commands.is_some() { CONTROL_RUN } else { CONTROL_START })?;
        Ok(Waiting { began: self.chip.shader_cycles(), next_poll: POLL_CYCLES })
    }

    fn attempt(&mut self, watch: &mut Watch, counts: &mut Counts) -> Result<(), LaunchError> {
        let waiting = watch.journal.take_resumed().map_or_else(|| self.start(), Ok)?;
        let ending = self.wait(watch, waiting)?;
        let done =
            matches!(ending, Ending::Irq) && self.own(ChipRegister::Status)? == Status::Done as u32;
        self.chip.end_launch(!done);
        let outcome = match ending {
            Ending::Watchdog => Err(LaunchError::Watchdog(self.hang()?)),
            Ending::Flag => Err(LaunchError::Interrupted(self.hang()?)),
            Ending::Irq if done => Ok(()),
            Ending::Irq => Err(LaunchError::Fault(self.fault()?)),
        };
        counts.shader_cycles = Some(self.shader_cycles()?);
        for &counter in Counter::ALL {
            let total = self.read_long(HostRegister::Total(SmRegister::Counter(counter)))?;
            counts.counters[counter as usize] = Some(total);
        }
        for &counter in CacheCounter::ALL {
            counts.caches[counter as usize] = Some(self.read_long(HostRegister::Cache(counter))?);
        }
        for &counter in GraphicsCounter::ALL.iter().filter(|_| self.job.values.commands.is_some()) {
            counts
                .graphics
                .push(self.chip.read(self.memory, HostRegister::Graphics(counter))?.into());
        }
        self.chip.count(counts);
        self.control(CONTROL_ACKNOWLEDGE)?;
        self.chip.conclude(self.memory, counts, outcome.is_err())?;
        outcome
    }

    fn wait(&mut self, watch: &mut Watch, waiting: Waiting) -> Result<Ending, DeviceError> {
        let Waiting { began, mut next_poll } = waiting;
        let blocks = u64::from(self.job.values.grid_x) * u64::from(self.job.values.grid_y);
        loop {
            let waiting = Waiting { began, next_poll };
            let irq = self.chip.has_ended(self.memory, &mut watch.journal, waiting)?;
            let shader_cycles = self.chip.shader_cycles() - began;
            if irq || shader_cycles >= next_poll {
                next_poll = shader_cycles + POLL_CYCLES;
                let blocks_done = self.own(ChipRegister::BlocksDone)?.into();
                if let Some(report) = &mut watch.progress {
                    let kernel = &self.job.kernel.name;
                    report(Progress { kernel, blocks_done, blocks, shader_cycles });
                }
            }
            if irq {
                return Ok(Ending::Irq);
            } else if watch.is_interrupted() {
                return Ok(Ending::Flag);
            } else if watch.has_expired(shader_cycles) {
                return Ok(Ending::Watchdog);
            }
            self.chip.pause(self.memory)?;
        }
    }

    fn fault(&mut self) -> Result<Box<FaultReport>, DeviceError> {
        self.control(CONTROL_STOP)?;
        let code = self.own(ChipRegister::FaultKind)?;
        let kind = *Fault::ALL.get(code as usize).ok_or_else(|| unknown("fault", code))?;
        let mut report = FaultReport::new(self.job.kernel, kind);
        if let (Fault::Bus, address @ Some(_)) = (kind, self.memory.stray_store()) {
            (report.kind, report.stray_store) = (Fault::GlobalAddress, address);
        } else if kind == Fault::BadCommand {
            report.command = Some(self.own(ChipRegister::FaultAddress)?);
        } else if kind == Fault::Unmapped {
            let sm = self.own(ChipRegister::FaultUnit)? as usize;
            let address = self.own(ChipRegister::FaultAddress)?;
            report.transaction = Some(Transaction { sm, address });
        } else if !matches!(kind, Fault::DoesNotFit | Fault::Bus) {
            let sm = self.own(ChipRegister::FaultUnit)? as usize;
            let address = self.sm(sm, SmRegister::FaultAddress)?;
            let thread = self.sm(sm, SmRegister::FaultThread)?;
            let about_code = matches!(
                kind,
                Fault::IllegalInstruction | Fault::BadPc | Fault::StackOverflow | Fault::Trap
            );
            report.thread = Some(ThreadFault {
                sm,
                block: halves(self.sm(sm, SmRegister::FaultBlock)?),
                thread: thread_coordinates(&self.job.values, thread),
                location: Location::of(self.job.kernel, self.sm(sm, SmRegister::FaultPc)?),
                address: (!about_code).then_some(address),
            });
        }
        Ok(report.into())
    }

    fn hang(&mut self) -> Result<Box<Hang>, DeviceError> {
        self.chip.check_assertions()?;
        // Reading all warps takes long. With memory silent, those that wait for it still say so.
        self.control(CONTROL_STOP)?;
        self.chip.silence_memory();
        let mut warps = vec![];
        for sm in 0..self.job.config.sms() {
            for slot in 0..self.job.config.warps as u8 {
                let word = self.sm(sm, SmRegister::WarpStatus(slot))?;
                let status = WarpStatus::from_word(word).ok_or_else(|| unknown("status", word))?;
                if status.wait != Wait::Free {
                    warps.push(LiveWarp {
                        sm,
                        warp: status.rank.into(),
                        wait: status.wait,
                        location: Location::of(
                            self.job.kernel,
                            self.sm(sm, SmRegister::WarpPc(slot))?,
                        ),
                        mask: self.sm(sm, SmRegister::WarpMask(slot))?,
                        block: halves(self.sm(sm, SmRegister::WarpBlock(slot))?),
                    });
                }
            }
        }
        let shader_cycles = self.shader_cycles()?;
        Ok(Hang { kernel: self.job.kernel.name.clone(), shader_cycles, warps }.into())
    }

    fn shader_cycles(&mut self) -> Result<u64, DeviceError> {
        self.read_long(HostRegister::Chip(ChipRegister::Cycles))
    }

    fn control(&mut self, bits: u32) -> Result<(), DeviceError> {
        self.chip.write(self.memory, HostRegister::Chip(ChipRegister::Control), bits)
    }

    fn own(&mut self, register: ChipRegister) -> Result<u32, DeviceError> {
        self.chip.read(self.memory, HostRegister::Chip(register))
    }

    fn sm(&mut self, sm: usize, register: SmRegister) -> Result<u32, DeviceError> {
        self.chip.read(self.memory, HostRegister::Sm(sm as u8, register))
    }

    fn read_long(&mut self, register: HostRegister) -> Result<u64, DeviceError> {
        let low = self.chip.read(self.memory, register)?;
        Ok(u64::from(self.own(ChipRegister::Upper)?) << 32 | u64::from(low))
    }
}

fn halves(word: u32) -> [u32; 2] {
    [word & 0xffff, word >> 16]
}

fn unknown(what: &str, code: u32) -> DeviceError {
    DeviceError::Protocol(format!("{code:#x} is no known {what}"))
}
