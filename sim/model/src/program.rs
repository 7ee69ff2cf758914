//! What stays the same throughout a launch.

use tesla_isa::host::LaunchValues;
use tesla_isa::{Config, Instruction, Operand, WARP_SIZE};

use crate::memory::Memory;
use crate::warp::Place;

pub struct Program {
    pub launch: LaunchValues,
    /// The decoded instructions, with none for an illegal one. No kernel can write to constant
    /// memory, so each constant operand has become an immediate.
    pub code: Vec<Option<Instruction>>,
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
        Self {
            launch,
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

    pub fn threads_per_block(&self) -> u32 {
        self.launch.block_x * self.launch.block_y * self.launch.block_z
    }
}
