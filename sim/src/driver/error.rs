//! Why a device cannot be built, or a launch fails.

use std::fmt;

use tesla_engine::{EngineError, Violation};
use tesla_isa::host::{Fault, Wait};
use tesla_isa::{Instruction, Kernel};
use tesla_link::SerialError;
use tesla_support::failure::Failure;

use super::chip::{Job, Loaded};
use super::{CheckpointError, MemoryError};
use crate::trace::TraceError;

/// A failure of the device itself, whatever the kernel.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// A configuration that describes no GPU.
    #[error("{0}")]
    Config(String),
    /// The engine cannot be set up or go on.
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// A trace cannot be made.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// A checkpoint cannot be taken or used.
    #[error(transparent)]
    Checkpoint(#[from] super::CheckpointError),
    /// A board cannot be used, or its link failed.
    #[error(transparent)]
    Serial(#[from] SerialError),
    /// A trace was asked of the model.
    #[error("the model has no signals to trace: choose an RTL engine")]
    NoSignals,
    /// The chip broke the rules of its pins: a bug in the hardware.
    #[error("the chip broke the rules of its pins: {0}")]
    Protocol(String),
    /// An assertion of the hardware does not hold.
    #[error("{violation}, which is cycle {shader_cycle} of traces and checkpoints")]
    Assertion {
        /// Which, and where.
        violation: Box<Violation>,
        /// The shader cycles since the device was made.
        shader_cycle: u64,
    },
    /// In lock-step, the chip did what the model does not.
    #[error("the chip and the model differ: {0}")]
    Mismatch(String),
}

/// Why a launch did not run to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LaunchError {
    /// The grid, the block or the parameters are wrong. Nothing ran.
    #[error("cannot launch `{kernel}`: {cause}")]
    Shape {
        /// The kernel's name.
        kernel: String,
        /// What is wrong, with the limit.
        cause: String,
    },
    /// The kernel needs more than this GPU has. Nothing ran.
    #[error("cannot launch `{kernel}`: {cause}")]
    DoesNotFit {
        /// The kernel's name.
        kernel: String,
        /// What is lacking, with the limit.
        cause: String,
    },
    /// Device memory has no room for the code, the threads' local memory and the page tables.
    /// Nothing ran.
    #[error(
        "cannot launch `{kernel}`: no room for its code, local memory and page tables: {cause}"
    )]
    Memory {
        /// The kernel's name.
        kernel: String,
        /// How much is lacking.
        cause: MemoryError,
    },
    /// The chip stopped the kernel.
    #[error("{0}")]
    Fault(Box<FaultReport>),
    /// The kernel ran for longer than the watchdog allows.
    #[error("the watchdog stopped {0}")]
    Watchdog(Box<Hang>),
    /// The interrupt flag was set.
    #[error("interrupted {0}")]
    Interrupted(Box<Hang>),
    /// The device failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// An instruction of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// Its index in the code.
    pub pc: u32,
    /// Its disassembly; none past the end of the code.
    pub instruction: Option<String>,
    /// The file and line that it came from, if they are known.
    pub source: Option<(String, u32)>,
}

impl Location {
    /// The instruction at `pc`.
    pub fn of(kernel: &Kernel, pc: u32) -> Self {
        let text = |&word| {
            Instruction::decode(word).map_or(format!(".word {word:#018x}"), |it| it.to_string())
        };
        let source = kernel.source(pc).map(|(file, line)| (file.into(), line));
        Self { pc, instruction: kernel.code.get(pc as usize).map(text), source }
    }
}

/// A fault, as the chip recorded it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultReport {
    /// The kernel's name.
    pub kernel: String,
    /// The kernels that ran beside it, if the fault may as well be theirs.
    pub suspects: Vec<String>,
    /// It was a command buffer.
    pub draws: bool,
    /// What went wrong.
    pub kind: Fault,
    /// The thread that caused it. The faults of the bus, the work distributor and the TLBs have none.
    pub thread: Option<ThreadFault>,
    /// What a TLB could not translate.
    pub transaction: Option<Transaction>,
    /// The address of a store that the chip let through and the memory refused.
    pub stray_store: Option<u32>,
    /// The address of a bad command.
    pub command: Option<u32>,
}

impl FaultReport {
    /// A report that says no more than the kind.
    pub(super) fn new(launch: &Loaded, kind: Fault) -> Self {
        let (kernel, draws) = (launch.kernel.name.clone(), launch.values.commands.is_some());
        let (suspects, thread, transaction, stray_store, command) = Default::default();
        Self { kernel, suspects, draws, kind, thread, transaction, stray_store, command }
    }
}

/// A request that has left its SM, and so belongs to no thread any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transaction {
    /// The SM that sent it; for a texture unit's, the first of that TPC.
    pub sm: usize,
    /// Its first address: a multiple of 32.
    pub address: u32,
}

/// The thread that caused a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThreadFault {
    /// The SM that ran it.
    pub sm: usize,
    /// Its block's x, y and z.
    pub block: [u32; 3],
    /// Its x, y and z.
    pub thread: [u32; 3],
    /// Its instruction.
    pub location: Location,
    /// The address, in its own space, if the fault is about one.
    pub address: Option<u32>,
}

/// A launch that was stopped from outside.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hang {
    /// The kernel's name: of several, that of the first live warp.
    pub kernel: String,
    /// It was a command buffer.
    pub draws: bool,
    /// How long it had run.
    pub shader_cycles: u64,
    /// The warps that had not ended, by SM and slot.
    pub warps: Vec<LiveWarp>,
}

impl Hang {
    pub(super) fn new(job: &Job, shader_cycles: u64, warps: Vec<LiveWarp>) -> Box<Self> {
        let kernel = warps.first().map_or(&job.first().kernel.name, |warp| &warp.kernel).clone();
        Box::new(Self { kernel, draws: job.draws(), shader_cycles, warps })
    }
}

/// A warp that has not ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LiveWarp {
    /// Its kernel's name.
    pub kernel: String,
    /// The SM that holds it.
    pub sm: usize,
    /// Its block's x, y and z.
    pub block: [u32; 3],
    /// Which warp of that block it is.
    pub warp: u32,
    /// Its next instruction.
    pub location: Location,
    /// Its active threads.
    pub mask: u32,
    /// What it waits for.
    pub wait: Wait,
}

fn subject(kernel: &str, draws: bool) -> String {
    if draws { format!("a {kernel}") } else { format!("kernel `{kernel}`") }
}

/// A block's place. The z of the first layer, which is most grids' only one, goes without saying.
fn coordinates([x, y, z]: [u32; 3]) -> String {
    if z == 0 { format!("({x},{y})") } else { format!("({x},{y},{z})") }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "pc {}", self.pc)?;
        if let Some(instruction) = &self.instruction {
            write!(formatter, " `{instruction}`")?;
        }
        self.source.as_ref().map_or(Ok(()), |(file, line)| write!(formatter, " ({file}:{line})"))
    }
}

impl fmt::Display for FaultReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "fault in {}", subject(&self.kernel, self.draws))?;
        self.suspects.iter().try_for_each(|name| write!(formatter, " or `{name}`"))?;
        write!(formatter, ": {}", self.kind.meaning())?;
        if let Some(address) =
            self.command.or(self.transaction.filter(|_| self.draws).map(|it| it.address))
        {
            return write!(formatter, ": {address:#010x}");
        }
        if let Some(Transaction { sm, address }) = self.transaction {
            write!(formatter, ": {address:#010x}\n  in a request of SM {sm} or its texture unit")?;
        }
        if let Some(address) = self.stray_store {
            write!(formatter, ": {address:#010x}\n  in a store")?;
        }
        if self.transaction.is_some() || self.stray_store.is_some() {
            write!(formatter, "; the engine `model` can name the thread")?;
        }
        let Some(ThreadFault { sm, block, thread: [x, y, z], location, address }) = &self.thread
        else {
            return Ok(());
        };
        if let Some(address) = address {
            write!(formatter, ": {address:#010x}")?;
        }
        let block = coordinates(*block);
        write!(formatter, "\n  block {block}, thread ({x},{y},{z}), on SM {sm}")?;
        write!(formatter, "\n  at {location}")
    }
}

impl fmt::Display for Hang {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, draws, shader_cycles, warps } = self;
        let (count, plural) = (warps.len(), if warps.len() == 1 { "" } else { "s" });
        write!(formatter, "{} after {shader_cycles} shader cycles", subject(kernel, *draws))?;
        write!(formatter, ", with {count} live warp{plural}")?;
        let is_mixed = warps.iter().any(|warp| warp.kernel != *kernel);
        warps.iter().try_for_each(|warp| match is_mixed {
            true => write!(formatter, "\n  `{}`, {warp}", warp.kernel),
            false => write!(formatter, "\n  {warp}"),
        })
    }
}

impl fmt::Display for LiveWarp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sm, block, warp, location, mask, wait, .. } = self;
        let block = coordinates(*block);
        write!(formatter, "SM {sm}, block {block}, warp {warp}: mask {mask:#010x}")?;
        write!(formatter, ", waits for {}, at {location}", wait.meaning())
    }
}

impl From<DeviceError> for Failure {
    fn from(error: DeviceError) -> Self {
        match error {
            DeviceError::Config(_)
            | DeviceError::NoSignals
            | DeviceError::Engine(EngineError::UserVerilog(_))
            | DeviceError::Serial(SerialError::Unsuitable { .. })
            | DeviceError::Checkpoint(
                CheckpointError::Refused { .. } | CheckpointError::Needs(_),
            )
            | DeviceError::Trace(
                TraceError::NoMatch { .. }
                | TraceError::NoSuchSm { .. }
                | TraceError::EmptyView(_)
                | TraceError::Trigger(_)
                | TraceError::Output(_),
            ) => Self::usage(error),
            _ => Self::failed(error),
        }
    }
}

impl From<LaunchError> for Failure {
    fn from(error: LaunchError) -> Self {
        use LaunchError::{DoesNotFit, Memory, Shape};
        match error {
            LaunchError::Device(error) => error.into(),
            Shape { .. } | DoesNotFit { .. } | Memory { .. } => Self::usage(error),
            _ => Self::failed(error),
        }
    }
}
