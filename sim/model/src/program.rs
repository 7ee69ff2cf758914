//! What stays the same throughout a launch.

use tesla_isa::host::LaunchValues;
use tesla_isa::{Config, Instruction, Operand, WARP_SIZE};

use crate::lanes::{Lanes, each};
use crate::memory::Memory;
use crate::warp::Place;

pub struct Program {
    pub launch: LaunchValues,
    /// The decoded instructions, with none for an illegal one. No kernel can write to constant
    /// memory, so each constant operand has become an immediate.
    pub code: Vec<Option<Instruction>>,
    /// For each warp of a block, its threads' x, y and z.
    pub thread_indices: Vec<[Lanes; 3]>,
    pub warps_per_sm: u32,
    pub stack_depth: usize,
    /// With independent threads, the backward branches in a path's turn.
    pub path_turn: Option<u32>,
    pub shared_banks: u32,
    pub load_store_lanes: usize,
    pub segment_coalescing: bool,
    pub warp_coalescing: bool,
    pub ieee_floats: bool,
}

impl Program {
    pub fn new(config: &Config, launch: LaunchValues, memory: &Memory) -> Self {
        let decode = |pc: u32| {
            let mut bytes = [0; 8];
            memory.load(launch.code_base.wrapping_add(8 * pc), &mut bytes);
            let mut it = Instruction::decode(u64::from_le_bytes(bytes)).ok()?;
            if let Operand::Constant(address) = it.b {
                it.b = Operand::Immediate(
                    memory.load_word(launch.constant_base.wrapping_add(address)),
                );
            }
            let is_in_place = it.op.is_legal_in(launch.commands.is_some());
            (it.registers() <= launch.registers && config.lacks(&it).is_none() && is_in_place)
                .then_some(it)
        };
        let (width, height) = (launch.block_x.max(1), launch.block_y.max(1));
        let indices = |first: u32| {
            let thread = each!(|lane| first + lane as u32);
            let row = thread.map(|it| it / width);
            [thread.map(|it| it % width), row.map(|it| it % height), row.map(|it| it / height)]
        };
        let threads = 0..launch.block_x * launch.block_y * launch.block_z;
        Self {
            launch,
            thread_indices: threads.step_by(WARP_SIZE).map(indices).collect(),
            code: (0..launch.code_length).map(decode).collect(),
            warps_per_sm: config.warps as u32,
            stack_depth: config.stack_depth,
            path_turn: config.independent_threads.then_some(config.path_turn as u32),
            shared_banks: config.shared_banks as u32,
            load_store_lanes: config.load_store_lanes,
            segment_coalescing: config.segment_coalescing,
            warp_coalescing: config.warp_coalescing,
            ieee_floats: config.ieee_floats,
        }
    }

    /// Where a byte of a thread's local memory is. The same word of a warp's threads lies in a row.
    #[inline(always)]
    pub fn local_address(&self, place: Place, lane: usize, offset: u32) -> u32 {
        let slot = place.sm * self.warps_per_sm + place.slot;
        let base = self.launch.local_base.wrapping_add(slot << self.launch.local_shift);
        let spread = (offset & !3).wrapping_mul(WARP_SIZE as u32) | offset & 3;
        base.wrapping_add(spread).wrapping_add(4 * lane as u32)
    }

    /// Where the local memory of the block in one of an SM's block slots begins.
    pub fn local_base(&self, sm: u32, slot: u32) -> u32 {
        let slot = slot * self.thread_indices.len() as u32;
        self.local_address(Place { sm, slot, block: [0; 3], rank: 0 }, 0, 0)
    }

    /// The x, y and z of the grid's block with this number.
    pub fn coordinates(&self, index: u64) -> [u32; 3] {
        let [width, height] = [self.launch.grid_x, self.launch.grid_y].map(u64::from);
        [index % width, index / width % height, index / width / height].map(|it| it as u32)
    }

    pub fn threads_per_block(&self) -> u32 {
        self.launch.block_x * self.launch.block_y * self.launch.block_z
    }
}
