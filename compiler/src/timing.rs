//! What the scheduler takes an instruction's time to be.

use tesla_isa::pipes::{Pipe, ROW_WORDS};
use tesla_isa::{Config, Op, Slot, Space, Unit, WARP_SIZE};

use super::ir::{Instruction, Kind};

/// Clocks for which a load from device memory is taken to wait.
const MEMORY_LATENCY: u32 = 450;
/// Clocks in which a queued pipe reads or writes one of a warp's registers.
const REGISTER_CLOCKS: usize = WARP_SIZE / ROW_WORDS;

impl Instruction {
    /// The class in which a chip runs it.
    pub(super) fn unit(&self, config: &Config) -> Unit {
        config.unit_of(match self.kind {
            Kind::Machine(op) => op,
            Kind::Load(_) | Kind::Store(_) | Kind::Atomic(_) | Kind::Texture(_) => Op::Ld,
            Kind::Record(_) | Kind::Plane(_) => Op::Lda,
            Kind::Output(_) => Op::Out,
            Kind::Copy | Kind::Special(_) => Op::Mov,
            _ => Op::Nop,
        })
    }

    /// Clocks from its issue to that of an instruction that needs its result.
    pub(super) fn latency(&self, config: &Config) -> u32 {
        let of = |class| (Pipe::of(class).latency)(config) as u32;
        match (self.kind, self.modifiers.space) {
            (Kind::Load(_) | Kind::Atomic(_) | Kind::Texture(_), Space::Global | Space::Local)
            | (Kind::Machine(Op::Trace), _) => MEMORY_LATENCY,
            (Kind::Store(_) | Kind::Output(_), _) => config.issue_interval() as u32,
            (Kind::Machine(op), _) if op.has(Slot::Pd) => config.predicate_latency() as u32,
            (Kind::Machine(Op::Membar), _) => of(Unit::Sp),
            _ if self.unit(config) == Unit::Control => of(Unit::Sp),
            _ => of(self.unit(config)),
        }
    }

    /// Clocks from its issue to that of another for the same pipe. Only a warp that can issue in
    /// every clock gains by minding that.
    pub(super) fn interval(&self, config: &Config) -> u32 {
        (match self.unit(config) {
            _ if !config.sub_cores => 0,
            unit @ (Unit::Sp | Unit::Int) => Pipe::of(unit).interval(config),
            Unit::Control => 0,
            _ => REGISTER_CLOCKS * self.results.len().max(1),
        }) as u32
    }
}
