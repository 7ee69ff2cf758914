//! What a launch needs of a chip, whether that is simulated or at the end of a serial line.

use tesla_isa::host::{HostRegister, LaunchRegister, LaunchValues};
use tesla_isa::{Config, Kernel};
use tesla_model::record::Record;

use super::checkpoint::{Journal, Waiting};
use super::{Counts, DeviceError, LaunchError, Memory};

/// A launch that is loaded in memory.
#[derive(Clone)]
pub(super) struct Loaded {
    pub kernel: Kernel,
    pub values: LaunchValues,
    pub blocks_per_sm: u32,
}

/// The launches that start together: mostly one, and never none.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub config: &'a Config,
    pub launches: &'a [Loaded],
}

/// What was counted in each launch of a job, and how the job ended.
pub(super) type Ran = (Vec<Counts>, Result<(), LaunchError>);

impl<'a> Job<'a> {
    pub fn first(&self) -> &'a Loaded {
        &self.launches[0]
    }

    pub fn kernels(&self) -> Vec<&'a Kernel> {
        self.launches.iter().map(|it| &it.kernel).collect()
    }

    /// Whether it is a command buffer.
    pub fn draws(&self) -> bool {
        self.first().values.commands.is_some()
    }

    pub fn blocks(&self) -> u64 {
        self.launches.iter().map(|it| it.values.blocks()).sum()
    }

    /// The launch registers that the host has to write.
    pub fn registers(&self) -> impl Iterator<Item = LaunchRegister> + use<> {
        let (all, draws) = (LaunchRegister::of(self.config), self.draws());
        all.iter().copied().filter(move |it| draws || !it.is_for_commands())
    }

    /// Nothing counted, for each launch.
    pub fn no_counts(&self) -> Vec<Counts> {
        vec![Counts::default(); self.launches.len()]
    }
}

/// The methods stand in the order in which a launch calls them.
pub(super) trait Chip {
    /// If the chip is in reset, ends that.
    fn leave_reset(&mut self, memory: &mut Memory) -> Result<(), DeviceError>;

    fn read(&mut self, memory: &mut Memory, from: HostRegister) -> Result<u32, DeviceError>;

    fn write(
        &mut self,
        memory: &mut Memory,
        to: HostRegister,
        value: u32,
    ) -> Result<(), DeviceError>;

    /// The host is about to start the launch.
    fn begin_launch(&mut self, memory: &mut Memory, job: &Job) -> Result<(), DeviceError>;

    /// The time at the last look, from any start before the launch's.
    fn shader_cycles(&self) -> u64;

    /// Whether the launch has ended or faulted.
    fn has_ended(
        &mut self,
        memory: &mut Memory,
        journal: &mut Journal,
        waiting: Waiting,
    ) -> Result<bool, DeviceError>;

    /// Lets time pass, if it does not do so by itself.
    fn pause(&mut self, _memory: &mut Memory) -> Result<(), DeviceError> {
        Ok(())
    }

    /// What its instructions have done since the last call, if that is recorded.
    fn take_records(&mut self) -> Vec<Record> {
        vec![]
    }

    /// The launch has ended, or is being given up.
    fn end_launch(&mut self, _failed: bool) {}

    /// Fails if an assertion of the hardware has, as far as that can be seen.
    fn check_assertions(&mut self) -> Result<(), DeviceError> {
        Ok(())
    }

    /// Makes the memory answer no more, if that can be done.
    fn silence_memory(&mut self) {}

    /// Adds what is counted outside the chip.
    fn count(&mut self, _counts: &mut Counts) {}

    /// The host has read all that it wants of the registers. After this, `memory` is as the launch
    /// left it.
    fn conclude(
        &mut self,
        memory: &mut Memory,
        counts: &Counts,
        failed: bool,
    ) -> Result<(), DeviceError>;

    /// Gives up on the chip's state, after any failure.
    fn hold_in_reset(&mut self);
}
