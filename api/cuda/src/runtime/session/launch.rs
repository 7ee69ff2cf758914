//! How a session runs kernels, and what it makes of their failures.

use std::rc::Rc;

use tesla_compiler::HOST_POINTER_FAULT;
use tesla_isa::host::{Counter, Fault};
use tesla_isa::{Kernel, WARP_SIZE};
use tesla_sim::driver::sanitizer::Shadow;
use tesla_sim::driver::{Concurrent, DeviceKind, Launch, LaunchError, LaunchStats};

use super::streams::Queued;
use super::{Session, Stop};
use crate::runtime::image::threads;
use crate::runtime::log::Log;
use crate::runtime::protocol::{Reply, Status};
use crate::runtime::{Ending, Error, KernelId, Notice, Printed};

/// Shader clocks for which a warp's instruction holds the SPs.
const CLOCKS_PER_INSTRUCTION: u64 = 4;
/// Follows the watchdog's list of warps, if one of them may have locked itself up.
const STARVATION: &str = "\n  Threads of one warp that wait for each other need `--gpu tu102` or \
                          `--set independent_threads=true`";

/// A launch that is ready for the device.
struct Prepared {
    kernel: Rc<Kernel>,
    constants: Vec<u8>,
}

impl Session<'_> {
    /// Queues a launch if others may yet join it, and else runs it.
    pub(super) fn submit(&mut self, id: KernelId, launch: Launch) -> Result<Reply, Stop> {
        let room = self.device.most_together();
        self.expect_pointers(id, &launch)?;
        let may_join = room > 1
            && !self.program.must_run_alone(id)
            && !self.streams.is_in_default_stream()
            && self.is_sound(id, &launch)?;
        let host = std::mem::take(&mut self.program.options.host);
        // The program fetches its mirrors as soon as it has our reply.
        let may_wait = host.mirrors.is_empty();
        let launch = self.streams.launch(id, launch, host);
        if !may_join || self.streams.queued() == room {
            self.run_queued()?;
        }
        match self.sticky {
            Status::Success if may_join => self.streams.push(launch),
            Status::Success => self.run(&[launch])?,
            _ => {}
        }
        if !may_wait {
            self.run_queued()?;
        }
        Ok(Reply::of(&[(self.sticky == Status::Success).into(), self.sticky as u64]))
    }

    /// Whether the launch will be accepted. One that is not must be refused in its own call.
    fn is_sound(&mut self, id: KernelId, launch: &Launch) -> Result<bool, Error> {
        let (kernel, bound) =
            (self.program.compile(id, launch)?, self.program.entry(id).max_threads);
        let is_in_bounds = bound.is_none_or(|most| threads(launch) <= most as usize);
        Ok(is_in_bounds && launch.blocks_per_sm(&kernel, self.device.config()).is_ok())
    }

    /// Runs the launches that wait. Their calls have returned, so even a refusal spoils the device.
    pub(super) fn run_queued(&mut self) -> Result<(), Stop> {
        let group = self.streams.take();
        let outcome = if group.is_empty() { Ok(()) } else { self.run(&group) };
        let Err(Stop::Refused(status)) = outcome else { return outcome };
        (self.sticky, self.ending) = (status, Ending::Faulted);
        Ok(())
    }

    /// Tells the compiler where a launch may come upon the host's addresses. Those in memory can only
    /// be guessed at, and checks take time, so only the model looks for them.
    fn expect_pointers(&mut self, id: KernelId, launch: &Launch) -> Result<(), Error> {
        let mut host = std::mem::take(&mut self.pointers);
        self.was_sent_pointers |= !host.arguments.is_empty();
        host.in_memory = self.device.kind() == DeviceKind::Model
            && (self.was_sent_pointers || self.allocations.file().is_some());
        host.exposed |= self.has_exposed_mirrors;
        let may_expose = !host.mirrors.is_empty() && !host.exposed;
        let plain = may_expose.then(|| self.program.compile(id, launch)).transpose()?;
        self.program.options.host = host;
        if let Some(plain) = plain {
            self.has_exposed_mirrors = !Rc::ptr_eq(&plain, &self.program.compile(id, launch)?);
        }
        Ok(())
    }

    /// Runs launches together, or one by one if memory has no room for all at once.
    fn run(&mut self, group: &[Queued]) -> Result<(), Stop> {
        let (mut logs, mut printed) = (vec![], Printed::default());
        let result = self.attempt(group, &mut logs, &mut printed);
        logs.into_iter().flatten().for_each(|log| log.free(self.device.memory_mut()));
        let result = match result {
            Err(Error::Memory(_) | Error::Launch(LaunchError::Memory { .. }))
                if group.len() > 1 =>
            {
                let text = "memory has no room for launches to run together, so they run in turn";
                self.say(Notice::Warning(text.into()));
                return group.chunks(1).try_for_each(|launch| match self.sticky {
                    Status::Success => self.run(launch),
                    _ => Ok(()),
                });
            }
            Err(Error::Launch(error)) => Err(error),
            other => Ok(other?),
        };
        (self.notify)(Notice::LaunchEnded);
        self.output.extend(printed.output);
        printed.warnings.into_iter().for_each(|text| self.say(Notice::Warning(text)));
        match result {
            Ok(figures) => self.pass_time(group, &figures),
            Err(error) => {
                self.sticky = self.judge(error, &printed.assertions, &group[0])?;
                self.ending = Ending::Faulted;
                self.tell_sanitizer(Shadow::waive_leaks);
                group.iter().for_each(|launch| self.streams.end(launch, self.picoseconds));
            }
        }
        Ok(())
    }

    /// Prepares the launches, runs them, and collects what they have printed, however they end. The
    /// first has the program's log, and the others get theirs in `logs`.
    fn attempt(
        &mut self,
        group: &[Queued],
        logs: &mut Vec<Option<Log>>,
        printed: &mut Printed,
    ) -> Result<Vec<LaunchStats>, Error> {
        let mut prepared = vec![];
        for (index, it) in group.iter().enumerate() {
            let needs_log = index > 0 && self.program.log.is_some();
            logs.push(
                needs_log.then(|| self.program.new_log(self.device.memory_mut())).transpose()?,
            );
            let kernel = self.on_behalf_of(it, &mut logs[index], |session| {
                session.program.prepare(it.id, &it.launch, session.device.memory_mut())
            })?;
            let mut constants = vec![0; self.program.constant_bytes(it.id) as usize];
            self.device.memory().read_constants(0, &mut constants)?;
            prepared.push(Prepared { kernel, constants });
        }
        let launches = group.iter().zip(&prepared).map(|(it, Prepared { kernel, constants })| {
            Concurrent { kernel, launch: &it.launch, constants }
        });
        let result = self.device.launch_together(&Vec::from_iter(launches));
        for ((it, Prepared { kernel, .. }), log) in group.iter().zip(&prepared).zip(logs) {
            let own = self.on_behalf_of(it, log, |session| {
                session.program.collect(it.id, kernel, &it.launch, session.device.memory_mut())
            });
            printed.output.extend(own.output);
            printed.assertions.extend(own.assertions);
            printed.warnings.extend(own.warnings);
        }
        Ok(result?)
    }

    /// Does something to the program with a launch's pointers, and with its log if it has its own.
    fn on_behalf_of<T>(
        &mut self,
        launch: &Queued,
        log: &mut Option<Log>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut swap_logs = |session: &mut Self| {
            if log.is_some() {
                std::mem::swap(log, &mut session.program.log);
            }
        };
        swap_logs(self);
        self.program.options.host = launch.host.clone();
        let outcome = work(self);
        self.program.options.host = Default::default();
        swap_logs(self);
        outcome
    }

    /// Says what has gone wrong. A kernel that ran reports its failure in later calls, as one that
    /// runs on its own does: that status is the result. Any other is a refusal.
    fn judge(
        &mut self,
        error: LaunchError,
        assertions: &[String],
        first: &Queued,
    ) -> Result<Status, Stop> {
        if matches!(error, LaunchError::Device(_)) {
            return Err(Error::from(error).into());
        }
        let asserted = !assertions.is_empty();
        let hint = if self.may_starve(&error, &first.launch) { STARVATION } else { "" };
        let text = if asserted { assertions.join("\n") } else { explain(&error) + hint };
        self.say(Notice::Error(text));
        match &error {
            LaunchError::Interrupted(_) => Err(Stop::Interrupted),
            LaunchError::Fault(_) if asserted => Ok(Status::Assert),
            LaunchError::Fault(report) => Ok(status_of(report.kind)),
            LaunchError::Watchdog(_) => Ok(Status::LaunchTimeout),
            LaunchError::Memory { .. } => Err(Status::MemoryAllocation.into()),
            LaunchError::DoesNotFit { .. } if self.shared_fits(first.id, &first.launch)? => {
                Err(Status::LaunchOutOfResources.into())
            }
            _ => Err(Status::InvalidConfiguration.into()),
        }
    }

    /// Whether the watchdog found a warp of which only some threads run, on a chip that would never
    /// give the others a turn.
    fn may_starve(&self, error: &LaunchError, launch: &Launch) -> bool {
        let LaunchError::Watchdog(hang) = error else { return false };
        let size =
            |warp: u32| threads(launch).saturating_sub(warp as usize * WARP_SIZE).min(WARP_SIZE);
        !self.device.config().independent_threads
            && hang
                .warps
                .iter()
                .any(|it| (1..size(it.warp)).contains(&(it.mask.count_ones() as usize)))
    }

    fn shared_fits(&mut self, id: KernelId, launch: &Launch) -> Result<bool, Error> {
        let config = self.device.config();
        let own = self.program.compile(id, launch)?.shared_bytes;
        Ok(own as usize + launch.dynamic_shared_bytes as usize <= config.shared_bytes)
    }

    /// Moves the time on to the end of launches that began together.
    fn pass_time(&mut self, group: &[Queued], figures: &[LaunchStats]) {
        let (began, mut latest) = (self.picoseconds, self.picoseconds);
        let config = self.device.config();
        let (megahertz, sms) = (config.shader_mhz as u64, config.sms() as u64);
        for (launch, stats) in group.iter().zip(figures) {
            self.picoseconds = began;
            self.spend(cycles(stats, figures, sms), megahertz);
            self.streams.end(launch, self.picoseconds);
            latest = latest.max(self.picoseconds);
        }
        self.picoseconds = latest;
    }
}

/// How long a launch of a group took. The model knows no time, and gets that of SPs that never wait,
/// on SMs that the launches share evenly for as long as each has work.
fn cycles(stats: &LaunchStats, group: &[LaunchStats], sms: u64) -> u64 {
    let work = |it: &LaunchStats| {
        it.counts.counter(Counter::WarpInstructions).unwrap_or(0) * CLOCKS_PER_INSTRUCTION
    };
    stats.counts.shader_cycles.unwrap_or_else(|| {
        let blocks: u64 = stats.grid.map(u64::from).iter().product();
        let meanwhile: u64 = group.iter().map(|other| work(other).min(work(stats))).sum();
        (work(stats) / blocks).max(meanwhile / sms)
    })
}

/// The error's text. The fault of an access that a check has turned aside gets its true cause.
fn explain(error: &LaunchError) -> String {
    error.to_string().replacen(
        &format!("{}: {HOST_POINTER_FAULT:#010x}", Fault::GlobalAddress.meaning()),
        "a pointer to the host's memory, which a kernel cannot reach",
        1,
    )
}

fn status_of(fault: Fault) -> Status {
    match fault {
        Fault::IllegalInstruction => Status::IllegalInstruction,
        Fault::BadPc => Status::InvalidPc,
        Fault::StackOverflow => Status::HardwareStackError,
        Fault::Misaligned => Status::MisalignedAddress,
        Fault::GlobalAddress
        | Fault::Unmapped
        | Fault::SharedAddress
        | Fault::LocalAddress
        | Fault::ConstantAddress => Status::IllegalAddress,
        _ => Status::LaunchFailure,
    }
}
