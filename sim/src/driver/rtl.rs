//! Runs a launch on the hardware, as a driver would: through its registers.

use std::time::Instant;

use tesla_isa::host::{
    CONTROL_ACKNOWLEDGE, CONTROL_RUN, CONTROL_START, CONTROL_STOP, CacheCounter, ChipRegister,
    Counter, Fault, GraphicsCounter, HostRegister, SmRegister, Status, Wait, WarpStatus,
};

use super::checkpoint::Waiting;
use super::chip::{Chip, Job, Loaded, Ran};
use super::launch::thread_coordinates;
use super::{
    Counts, DeviceError, FaultReport, Hang, LaunchError, LiveWarp, Location, Memory, Progress,
    ThreadFault, Transaction, Watch,
};

/// Shader cycles between two reads of the progress. The reads are made whether or not anyone
/// listens, since they can delay the moment at which the host sees the interrupt.
const POLL_CYCLES: u64 = 1024;

/// Reads of `clean` after which the L2 cache counts as stuck. It needs far fewer to write every line back.
const FLUSH_POLLS: usize = 1 << 20;

/// One job on a chip.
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

impl<'a, C: Chip> Run<'a, C> {
    /// Runs the job, and gives what was counted however it ends.
    pub fn complete(mut self, watch: &mut Watch) -> Ran {
        let (began, mut counts) = (Instant::now(), self.job.no_counts());
        let outcome = self.attempt(watch, &mut counts);
        // A failed assertion is the likely cause of whatever else went wrong.
        let outcome = match outcome {
            Err(LaunchError::Device(DeviceError::Assertion { .. })) => outcome,
            _ => self.chip.check_assertions().map_err(LaunchError::from).and(outcome),
        };
        if outcome.is_err() {
            self.chip.hold_in_reset();
        }
        counts[0].sim_seconds = began.elapsed().as_secs_f64();
        (counts, outcome)
    }

    /// Runs the job until it ends or `watch` ends it, and leaves the chip as it then is.
    pub fn abandon_at_the_end(mut self, watch: &mut Watch) -> Result<(), DeviceError> {
        let waiting = self.start()?;
        self.wait(watch, waiting).map(drop)
    }

    fn start(&mut self) -> Result<Waiting, DeviceError> {
        self.chip.leave_reset(self.memory)?;
        for (index, launch) in self.job.launches.iter().enumerate() {
            self.select(index)?;
            for register in self.job.registers() {
                let value = launch.values.get(register);
                self.chip.write(self.memory, HostRegister::Launch(register), value)?;
            }
        }
        self.chip.begin_launch(self.memory, &self.job)?;
        self.control(if self.job.draws() { CONTROL_RUN } else { CONTROL_START })?;
        Ok(Waiting { began: self.chip.shader_cycles(), next_poll: POLL_CYCLES })
    }

    fn attempt(&mut self, watch: &mut Watch, counts: &mut [Counts]) -> Result<(), LaunchError> {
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
        self.count(counts)?;
        self.control(CONTROL_ACKNOWLEDGE)?;
        self.chip.conclude(self.memory, &counts[0], outcome.is_err())?;
        outcome
    }

    /// Reads each launch's time and counters. What the launches share goes to the first.
    fn count(&mut self, counts: &mut [Counts]) -> Result<(), DeviceError> {
        let (config, cycles) = (self.job.config, self.shader_cycles()?);
        let (is_alone, mut clocks) = (counts.len() == 1, vec![0; counts.len()]);
        // Backwards, to leave `kernel` at 0.
        for (index, counts) in counts.iter_mut().enumerate().rev() {
            self.select(index)?;
            counts.counters.fill(Some(0));
            for &counter in Counter::of(config) {
                let total = self.read_long(HostRegister::Total(SmRegister::Counter(counter)))?;
                counts.counters[counter as usize] = Some(total);
            }
            if !is_alone {
                clocks[index] = self.own(ChipRegister::KernelClocks)?.into();
            }
        }
        let longest = clocks.iter().copied().fold(0, u64::max);
        for (counts, clocks) in counts.iter_mut().zip(clocks) {
            let lead = (longest - clocks) * config.shader_mhz as u64 / config.core_mhz as u64;
            counts.shader_cycles = Some(cycles.saturating_sub(lead));
        }

        let first = &mut counts[0];
        first.caches.fill(Some(0));
        for &counter in CacheCounter::of(config) {
            first.caches[counter as usize] = Some(self.read_long(HostRegister::Cache(counter))?);
        }
        for &counter in GraphicsCounter::ALL.iter().filter(|_| self.job.draws()) {
            let count = self.chip.read(self.memory, HostRegister::Graphics(counter))?;
            first.graphics.push(count.into());
        }
        self.chip.count(first);
        Ok(())
    }

    fn wait(&mut self, watch: &mut Watch, waiting: Waiting) -> Result<Ending, DeviceError> {
        let Waiting { began, mut next_poll } = waiting;
        let blocks = self.job.blocks();
        loop {
            let waiting = Waiting { began, next_poll };
            let irq = self.chip.has_ended(self.memory, &mut watch.journal, waiting)?;
            let shader_cycles = self.chip.shader_cycles() - began;
            if irq || shader_cycles >= next_poll {
                next_poll = shader_cycles + POLL_CYCLES;
                let blocks_done = self.own(ChipRegister::BlocksDone)?.into();
                if let Some(report) = &mut watch.progress {
                    let kernel = &self.job.first().kernel.name;
                    report(Progress { kernel, blocks_done, blocks, shader_cycles });
                }
                watch.tell(self.chip.take_records());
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

    /// Halts every SM, and lets the L2 cache write back: a failed kernel's stores count too.
    fn stop(&mut self) -> Result<(), DeviceError> {
        self.control(CONTROL_STOP)?;
        for _ in 0..FLUSH_POLLS {
            if self.job.config.l2_bytes == 0 || self.own(ChipRegister::Clean)? == 1 {
                return Ok(());
            }
        }
        Err(DeviceError::Protocol("the L2 cache does not write its lines back".into()))
    }

    fn fault(&mut self) -> Result<Box<FaultReport>, DeviceError> {
        self.stop()?;
        let code = self.own(ChipRegister::FaultKind)?;
        let kind = *Fault::ALL.get(code as usize).ok_or_else(|| unknown("fault", code))?;
        if matches!(kind, Fault::DoesNotFit | Fault::Bus | Fault::BadCommand) {
            let mut report = FaultReport::new(self.job.first(), kind);
            report.suspects = self.job.kernels()[1..].iter().map(|it| it.name.clone()).collect();
            if let (Fault::Bus, address @ Some(_)) = (kind, self.memory.stray_store()) {
                (report.kind, report.stray_store) = (Fault::GlobalAddress, address);
            } else if kind == Fault::BadCommand {
                report.command = Some(self.own(ChipRegister::FaultAddress)?);
            }
            return Ok(report.into());
        }

        let sm = self.own(ChipRegister::FaultUnit)? as usize;
        let launch = self.launch_of(sm)?;
        let mut report = FaultReport::new(launch, kind);
        if kind == Fault::Unmapped {
            let address = self.own(ChipRegister::FaultAddress)?;
            report.transaction = Some(Transaction { sm, address });
            // A texture unit's reads go out under the number of its TPC's first SM.
            let sms = self.job.config.sms_per_tpc;
            for neighbour in (sm + 1..sm + sms).filter(|_| sm.is_multiple_of(sms)) {
                let name = &self.launch_of(neighbour)?.kernel.name;
                if *name != report.kernel && !report.suspects.contains(name) {
                    report.suspects.push(name.clone());
                }
            }
        } else {
            let address = self.sm(sm, SmRegister::FaultAddress)?;
            let [thread, z] = halves(self.sm(sm, SmRegister::FaultThread)?);
            let [x, y] = halves(self.sm(sm, SmRegister::FaultBlock)?);
            let about_code = matches!(
                kind,
                Fault::IllegalInstruction | Fault::BadPc | Fault::StackOverflow | Fault::Trap
            );
            report.thread = Some(ThreadFault {
                sm,
                block: [x, y, z],
                thread: thread_coordinates(&launch.values, thread),
                location: Location::of(&launch.kernel, self.sm(sm, SmRegister::FaultPc)?),
                address: (!about_code).then_some(address),
            });
        }
        Ok(report.into())
    }

    fn hang(&mut self) -> Result<Box<Hang>, DeviceError> {
        self.chip.check_assertions()?;
        // Reading all warps takes long. With memory silent, those that wait for it still say so.
        self.stop()?;
        self.chip.silence_memory();
        let mut warps = vec![];
        for sm in 0..self.job.config.sms() {
            let kernel = &self.launch_of(sm)?.kernel;
            for slot in 0..self.job.config.warps as u8 {
                let word = self.sm(sm, SmRegister::WarpStatus(slot))?;
                let status = WarpStatus::from_word(word).ok_or_else(|| unknown("status", word))?;
                if status.wait != Wait::Free {
                    let location = Location::of(kernel, self.sm(sm, SmRegister::WarpPc(slot))?);
                    let mask = self.sm(sm, SmRegister::WarpMask(slot))?;
                    let [x, y] = halves(self.sm(sm, SmRegister::WarpBlock(slot))?);
                    warps.push(LiveWarp {
                        kernel: kernel.name.clone(),
                        sm,
                        block: [x, y, status.z.into()],
                        warp: status.rank.into(),
                        location,
                        mask,
                        wait: status.wait,
                    });
                }
            }
        }
        let shader_cycles = self.shader_cycles()?;
        Ok(Hang::new(&self.job, shader_cycles, warps))
    }

    /// Says which of several launches the next accesses are about.
    fn select(&mut self, index: usize) -> Result<(), DeviceError> {
        if self.job.launches.len() == 1 {
            return Ok(());
        }
        self.chip.write(self.memory, HostRegister::Chip(ChipRegister::Kernel), index as u32)
    }

    /// The launch that an SM runs.
    fn launch_of(&mut self, sm: usize) -> Result<&'a Loaded, DeviceError> {
        let launches = self.job.launches;
        let index = if launches.len() == 1 { 0 } else { self.sm(sm, SmRegister::Kernel)? };
        launches.get(index as usize).ok_or_else(|| unknown("launch", index))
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
