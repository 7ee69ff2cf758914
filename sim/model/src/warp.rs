//! One warp, and what one instruction does to it.

use tesla_isa::host::{Counter, Fault};
use tesla_isa::{Instruction, Op, Special, Unit, WARP_SIZE};

use super::barriers::Visit;
use super::control::{Control, Path};
use super::lanes::{Lanes, each, vectorised};
use super::port::Port;
use super::program::Program;
use super::registers::Registers;
use super::{
    CLOCKS_PER_INSTRUCTION, Counters, access, arithmetic, atomic, double, exchange, ray, sampler,
    tensor, texture,
};
use crate::graphics::batch::{Batch, differentiate};

/// The unit of each operation, by its code.
const UNITS: [Unit; 256] = {
    let (mut units, mut row) = ([Unit::Control; _], 0);
    while row < Op::ALL.len() {
        units[Op::ALL[row] as usize] = Op::ALL[row].row().unit;
        row += 1;
    }
    units
};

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
pub struct Surroundings<'a, 'm> {
    pub program: &'a Program,
    pub memory: Port<'m>,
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

#[derive(Clone)]
pub struct Warp {
    pub place: Place,
    pub control: Control,
    pub registers: Registers,
    /// The barrier that it has reached and not yet left.
    pub visit: Option<Visit>,
    /// The votes at the one that it last left.
    pub barrier_count: u32,
    /// In a draw, its inputs and outputs.
    pub batch: Option<Box<Batch>>,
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
            batch: None,
        }
    }

    pub fn state(&self) -> WarpState {
        let Path { pc, active, .. } = self.control.path;
        WarpState { place: self.place, pc, active, at_barrier: self.visit.is_some() }
    }

    #[inline(always)]
    pub fn is_finished(&self) -> bool {
        self.control.path.active == 0
    }

    #[inline(always)]
    pub fn is_ready(&self) -> bool {
        !self.is_finished() && self.visit.is_none()
    }

    /// Executes the next instruction of a ready warp. After a fault, the pc still points at it.
    pub fn step(&mut self, around: &mut Surroundings) -> Result<(), Stop> {
        self.run(1, 0, around)
    }

    /// The same for up to `count` instructions, while the warp stays ready. The threads of `barred` sit
    /// them out.
    pub fn run(&mut self, count: u32, barred: u32, around: &mut Surroundings) -> Result<(), Stop> {
        vectorised(
            #[inline(always)]
            move || {
                for _ in 0..count {
                    let pc = self.control.path.pc;
                    self.execute(barred, around).inspect_err(|_| self.control.path.pc = pc)?;
                    around.clock += CLOCKS_PER_INSTRUCTION;
                    if !self.is_ready() {
                        break;
                    }
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn execute(&mut self, barred: u32, around: &mut Surroundings) -> Result<(), Stop> {
        let (program, Path { pc, active, .. }) = (around.program, self.control.path);
        let stop = |fault, lanes: u32| Stop { fault, lane: lanes.trailing_zeros(), address: None };
        let it = program.code.get(pc as usize).ok_or(stop(Fault::BadPc, active))?;
        let it = it.as_ref().ok_or(stop(Fault::IllegalInstruction, active))?;
        let mask = active & self.registers.test(it.guard) & !barred;
        around.counters.add(Counter::WarpInstructions, 1);
        around.counters.add(Counter::ThreadInstructions, mask.count_ones());
        let unit = UNITS[it.op as usize];
        match unit {
            Unit::Fp64 => around.counters.add(Counter::Fp64Instructions, 1),
            Unit::Tensor => around.counters.add(Counter::TensorInstructions, 1),
            _ => {}
        }

        self.control.path.pc = pc + 1;
        match it.op {
            _ if mask == 0 => {}
            Op::Nop | Op::Membar => {}
            Op::Bra if mask == active && self.control.elsewhere() == 0 => {
                self.control.path.pc = it.target
            }
            Op::Bra | Op::Call => {
                let diverges = it.op == Op::Bra && mask != active;
                around.counters.add(Counter::DivergentBranches, diverges.into());
                let join = self.control.path.join;
                if self.control.jump(it, mask).is_err() {
                    (self.control.path.active, self.control.path.join) = (active, join);
                    return Err(stop(Fault::StackOverflow, mask));
                }
            }
            Op::Ret => self.control.ret(mask),
            Op::Exit => self.control.exit(mask),
            Op::Bar | Op::BarSync | Op::BarArrive => self.arrive(it, mask),
            Op::WarpSync => _ = self.control.gather(it.op, mask, 0),
            Op::Yield => self.control.end_turn(),
            Op::Trap => return Err(stop(Fault::Trap, mask)),
            Op::S2r => self.registers.write(it.d, &self.special(it.special, around), mask),
            Op::Ld | Op::St => access::execute(it, self, mask, around)?,
            Op::Shfl | Op::Match | Op::Ldm => {
                exchange::execute(it, &mut self.registers, mask, around)?;
            }
            Op::Atom => atomic::execute(it, &mut self.registers, mask, around)?,
            Op::Tex => texture::execute(it, &mut self.registers, mask, around)?,
            Op::Hmma | Op::Fmma | Op::Imma => tensor::execute(it, &mut self.registers, mask),
            Op::Trace => ray::execute(it, &mut self.registers, mask, around)?,
            Op::Lda | Op::Ipa | Op::Out => {
                self.batch.get_or_insert_default().execute(it, &mut self.registers, mask)
            }
            Op::Ddx | Op::Ddy => differentiate(it, &mut self.registers, mask),
            Op::Smp | Op::Smpb | Op::Smpl => {
                sampler::execute(it, &mut self.registers, mask, around)?;
            }
            Op::Vany | Op::Vall | Op::Ballot => self.vote(it, mask),
            _ if unit == Unit::Fp64 => double::execute(it, &mut self.registers, mask),
            _ => arithmetic::execute(it, &mut self.registers, mask, program.ieee_floats),
        }
        self.control.settle();
        Ok(())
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

    #[inline(always)]
    fn special(&self, special: Special, around: &mut Surroundings) -> Lanes {
        if matches!(special, Special::Warp | Special::Sm | Special::Clock) {
            around.memory.ask_schedule();
        }
        let (launch, Place { sm, slot, block, rank }) = (&around.program.launch, self.place);
        let thread = |axis: usize| {
            around.program.thread_indices.get(rank as usize).map_or([0; _], |it| it[axis])
        };
        let uniform = match special {
            Special::ThreadX => return thread(0),
            Special::ThreadY => return thread(1),
            Special::ThreadZ => return thread(2),
            Special::Lane => return each!(|lane| lane as u32),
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
