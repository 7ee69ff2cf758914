//! Gives a block its warp slots, registers and shared memory, and notices when it ends.

use tesla_hdl::prelude::*;
use tesla_isa::{Config, WARP_SIZE};

use crate::special::{BlockId, NewBlock};
use crate::types::{
    BlockIndex, BlockMask, Launch, Mask, NewWarp, Pc, ThreadCount, WarpIndex, WarpResources,
    core_of_warp,
};

/// Starts a block's warps in the first free block slot that it may have.
///
/// A launch's blocks are all one size, so block slot `k` owns the `k`th share of everything. The
/// launcher finds that share by walking over the earlier ones, a warp a clock, adding up.
/// Neighbouring warps are in different cores, and so have the same place in different register files.
#[derive(LogicBlock, Part)]
pub struct Launcher {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The launch registers.
    pub launch: Signal<In, Launch>,
    /// The threads in a block, once they are counted.
    pub threads: Signal<In, Maybe<ThreadCount>>,
    /// The blocks to run. Each is taken with its last warp.
    pub blocks: Receiver<BlockId>,
    /// The slots that the block may have.
    pub allowed: Signal<In, BlockMask>,
    /// Its first instruction.
    pub entry: Signal<In, Pc>,
    /// The block has a slot.
    pub new_block: Signal<Out, Maybe<NewBlock>>,
    /// Its warps.
    pub new_warps: Sender<NewWarp>,
    /// Its slot, while more warps are to come.
    pub launching: Signal<Out, BlockMask>,

    /// The blocks that still have a warp.
    pub occupied: Signal<In, BlockMask>,
    /// Memory owes the SM nothing.
    pub quiet: Signal<In, bool>,
    /// The slot of a block that has ended. The SM's last one does not until it is quiet.
    pub ended: Signal<Out, Maybe<BlockIndex>>,
    /// If so, that is reported in this clock, and its slot is free.
    pub end_reported: Signal<In, bool>,

    allocated: Reg<Shader, BlockMask>,
    claimed: Reg<Shader, BlockMask>,
    warp: Reg<Shader, WarpIndex>,
    resources: Reg<Shader, WarpResources>,
    cores: usize,
    block_warps: usize,
    block_slots: usize,
}

impl Launcher {
    /// A launcher with all slots free.
    pub fn new(config: &Config) -> Self {
        let (cores, block_warps) = (config.cores_per_sm, config.block_threads / WARP_SIZE);
        Self { cores, block_warps, block_slots: config.block_slots(), ..Self::default() }
    }
}

impl Logic for Launcher {
    #[hdl_gen]
    fn update(&mut self) {
        // The block that ends.
        let all_slots = (1u64 << self.block_slots) - 1;
        let allocated = self.allocated.q() & all_slots;
        let finished = lowest_one(allocated & !self.occupied.val());
        let ends = finished.any() && (self.quiet.val() || finished != allocated);
        self.ended.next = Maybe::new(ends, encode(finished));
        let is_freed = ends && self.end_reported.val();
        let kept = if is_freed { allocated & !finished } else { allocated };

        // The warp that the walk has reached.
        let (launch, resources) = (self.launch.val(), self.resources.q());
        let WarpResources { block, rank, registers, shared } = resources;
        let slot: BlockMask = one_hot(block) & all_slots;
        let walking = self.blocks.valid.val() && self.threads.val().valid;
        let free =
            self.claimed.q().any() || (rank == 0 && (slot & self.allowed.val() & !allocated).any());
        let threads_left = self.threads.val().data - (rank.resize() << WARP_SIZE.ilog2() as u64);
        let last_warp = threads_left <= WARP_SIZE as u64;
        let threads = !(Mask::mask() << threads_left);
        let new_warp = NewWarp { warp: self.warp.q(), resources, threads, entry: self.entry.val() };
        self.new_warps.offer(walking && free, new_warp);
        let new_block = NewBlock { slot: block, id: self.blocks.data.val() };
        self.new_block.next = Maybe::new(walking && free && rank == 0, new_block);
        self.launching.next = self.claimed.q();

        // The walk goes on to the next warp, or back to the start.
        let launched = self.new_warps.fire() && last_warp;
        self.blocks.accept(launched);
        self.allocated.set(if launched { kept | slot } else { kept });
        if launched {
            self.claimed.set(0.into());
            self.warp.set(0.into());
            self.resources.set(WarpResources::default());
        } else if walking && (!free || self.new_warps.ready.val()) {
            if free {
                self.claimed.set(slot);
            }
            self.warp.set(self.warp.q() + 1);
            let ends_round = core_of_warp(self.warp.q(), self.cores) == self.cores as u64 - 1;
            let registers =
                if ends_round { registers + launch.registers.resize() } else { registers };
            self.resources.set(if last_warp {
                let shared = shared + (launch.shared_bytes + 15).get_bits(4);
                let block = (block + 1) & (self.block_slots as u64 - 1);
                WarpResources { block, rank: 0.into(), registers, shared }
            } else {
                let rank = (rank + 1) & (self.block_warps as u64 - 1);
                WarpResources { block, rank, registers, shared }
            });
        }
    }
}
