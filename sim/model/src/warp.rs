//! One warp, and what one instruction does to it.

use tesla_isa::host::{Counter, Fault};
use tesla_isa::{Instruction, Op, Special, Unit, WARP_SIZE};

use super::barriers::Visit;
use super::control::{Control, Path};
use super::lanes::{Lanes, each};
use super::program::Program;
use super::registers::Registers;
use super::{
    Counters, access, arithmetic, atomic, double, exchange, ray, sampler, tensor, texture,
};
use crate::graphics::batch::{Batch, differentiate};
use crate::memory::Memory;

/// Where a warp is, in the chip and in the grid.
#[derive(Clone, Copy)]
pub struct Place {
    /// Its SM.
    pub sm: u32,
    /// Its warp slot in the SM.
    pub slot: u32,
    /// Its block's x, y and z.
    pub block: [u32; 3],
    /// Which warp of its block it is.
    pub rank: u32,
}

/// All outside a warp that an instruction can see or change.
pub struct Surroundings<'a> {
    pub program: &'a Program,
    pub memory: &'a mut Memory,
    /// The block's shared memory.
    pub shared: &'a mut [u32],
    pub(crate) counters: &'a mut Counters,
    /// What the special register `clock` reads.
    pub clock: u64,
}

/// A fault, with the lowest lane that caused it.
#[derive(Clone, Copy)]
pub struct Stop {
    /// Its kind.
    pub fault: Fault,
    /// That lane.
    pub lane: u32,
    /// Its address, for an access.
    pub address: Option<u32>,
}

/// What a warp is doing.
pub struct WarpState {
    /// Which warp it is.
    pub place: Place,
    /// Its next instruction, or the one that faulted.
    pub pc: u32,
    /// The threads that run it.
    pub active: u32,
    /// It waits for the other warps of its block.
    pub at_barrier: bool,
}

pub struct Warp {
    pub place: Place,
    pub control: Control,
    pub registers: Registers,
    /// The barrier that it has reached and not yet left.
    pub visit: Option<Visit>,
    /// The votes at the one that it last left.
    pub barrier_count: u32,
    /// In a draw, its inputs and outputs.
    pub batch: Batch,
}

impl Warp {
    pub fn new(program: &Program, place: Place) -> Self {
        let threads = program.threads_per_block() - place.rank * WARP_SIZE as u32;
        Self {
            place,
            control: Control::new(program, !u32::MAX.unbounded_shl(threads), 0),
            registers: Registers::new(program.launch.registers),
            visit: None,
            barrier_count: 0,
            batch: Batch::default(),
        }
    }

    pub fn state(&self) -> WarpState {
        let Path { pc, active, .. } = self.control.path;
        WarpState { place: self.place, pc, active, at_barrier: self.visit.is_some() }
    }

    pub fn is_finished(&self) -> bool {
        self.control.path.active == 0
    }

    pub fn is_ready(&self) -> bool {
        !self.is_finished() && self.visit.is_none()
    }

    /// Executes the next instruction of a ready warp. After a fault, the pc still points at it.
    #[inline]
    pub fn step(&mut self, around: &mut Surroundings) -> Result<(), Stop> {
        self.step_without(0, around)
    }

    /// The same, while the threads of `barred` sit the instruction out.
    #[inline]
    pub fn step_without(&mut self, barred: u32, around: &mut Surroundings) -> Result<(), Stop> {
        let (program, path @ Path { pc, active, .. }) = (around.program, self.control.path);
        let stop = |fault, lanes: u32| Stop { fault, lane: lanes.trailing_zeros(), address: None };
        let it = program.code.get(pc as usize).ok_or(stop(Fault::BadPc, active))?;
        let it = it.as_ref().ok_or(stop(Fault::IllegalInstruction, active))?;
        let mask = active & self.registers.test(it.guard) & !barred;
        around.counters.add(Counter::WarpInstructions, 1);
        around.counters.add(Counter::ThreadInstructions, mask.count_ones());
        let is_double = it.op.row().unit == Unit::Fp64;
        around.counters.add(Counter::Fp64Instructions, is_double.into());
        around.counters.add(Counter::TensorInstructions, (it.op.row().unit == Unit::Tensor).into());

        self.control.path.pc += 1;
        let mut outcome = Ok(());
        match it.op {
            _ if mask == 0 => {}
            Op::Nop | Op::Membar => {}
            Op::Bra | Op::Call => {
                let diverges = it.op == Op::Bra && mask != active;
                around.counters.add(Counter::DivergentBranches, diverges.into());
                outcome = self.control.jump(it, mask).map_err(|_| stop(Fault::StackOverflow, mask));
            }
            Op::Ret => self.control.ret(mask),
            Op::Exit => self.control.exit(mask),
            Op::Bar | Op::BarSync | Op::BarArrive => self.arrive(it, mask),
            Op::WarpSync => _ = self.control.gather(it.op, mask, 0),
            Op::Yield => self.control.end_turn(),
            Op::Trap => outcome = Err(stop(Fault::Trap, mask)),
            Op::S2r => self.registers.write(it.d, &self.special(it.special, around), mask),
            Op::Ld | Op::St => outcome = access::execute(it, self, mask, around),
            Op::Shfl | Op::Match | Op::Ldm => {
                outcome = exchange::execute(it, &mut self.registers, mask, around);
            }
            Op::Atom => outcome = atomic::execute(it, &mut self.registers, mask, around),
            Op::Tex => outcome = texture::execute(it, &mut self.registers, mask, around),
            Op::Hmma | Op::Fmma | Op::Imma => tensor::execute(it, &mut self.registers, mask),
            Op::Trace => outcome = ray::execute(it, &mut self.registers, mask, around),
            Op::Lda | Op::Ipa | Op::Out => self.batch.execute(it, &mut self.registers, mask),
            Op::Ddx | Op::Ddy => differentiate(it, &mut self.registers, mask),
            Op::Smp | Op::Smpb | Op::Smpl => {
                outcome = sampler::execute(it, &mut self.registers, mask, around);
            }
            Op::Vany | Op::Vall | Op::Ballot => self.vote(it, mask),
            _ if is_double => double::execute(it, &mut self.registers, mask),
            _ => arithmetic::execute(it, &mut self.registers, mask, program.ieee_floats),
        }
        match outcome {
            Ok(()) => self.control.settle(),
            Err(_) => self.control.path = path,
        }
        outcome
    }

    fn arrive(&mut self, it: &Instruction, threads: u32) {
        let ayes = if it.op == Op::BarSync { self.registers.test(it.ps) & threads } else { 0 };
        self.visit = self.control.gather(it.op, threads, ayes).map(|ayes| {
            Visit::Arrives(it.barrier(), (it.op != Op::BarArrive).then_some(ayes.count_ones()))
        });
    }

    fn vote(&mut self, it: &Instruction, voters: u32) {
        let ayes = self.registers.test(it.ps) & voters;
        let carried = if it.op == Op::Vall { ayes == voters } else { ayes != 0 };
        // The operation leaves one of the two destinations as `pt` or `rz`.
        self.registers.set(it.pd, if carried { voters } else { 0 }, voters);
        self.registers.write(it.d, &[ayes; WARP_SIZE], voters);
    }

    fn special(&self, special: Special, around: &Surroundings) -> Lanes {
        let (launch, Place { sm, slot, block, rank }) = (&around.program.launch, self.place);
        let thread = |lane: usize| rank * WARP_SIZE as u32 + lane as u32;
        let uniform = match special {
            Special::ThreadX => return each(|lane| thread(lane) % launch.block_x),
            Special::ThreadY => return each(|lane| thread(lane) / launch.block_x % launch.block_y),
            Special::ThreadZ => return each(|l| thread(l) / (launch.block_x * launch.block_y)),
            Special::Lane => return each(|lane| lane as u32),
            Special::BlockSizeX => launch.block_x,
            Special::BlockSizeY => launch.block_y,
            Special::BlockSizeZ => launch.block_z,
            Special::BlockX => block[0],
            Special::BlockY => block[1],
            Special::BlockZ => block[2],
            Special::GridX => launch.grid_x,
            Special::GridY => launch.grid_y,
            Special::GridZ => launch.grid_z,
            Special::BarrierCount => self.barrier_count,
            Special::Elsewhere => self.control.elsewhere(),
            Special::Warp => slot,
            Special::Sm => sm,
            Special::Clock => around.clock as u32,
        };
        [uniform; WARP_SIZE]
    }
}
