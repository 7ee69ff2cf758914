//! Gives a block its warp slots, registers and shared memory, and notices when it ends.

use tesla_hdl::prelude::*;

use crate::special::NewBlock;
use crate::types::{BlockMask, Launch, Mask, NewWarp, WarpIndex, WarpResources};

/// Starts a block's warps in the first free block slot.
///
/// A launch's blocks are all one size, so block slot `k` owns the `k`th share of everything. The
/// launcher finds that share by walking over the earlier ones, a warp a clock, adding up.
#[derive(LogicBlock, Part)]
pub struct Launcher {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The launch registers.
    pub launch: Signal<In, Launch>,
    /// The threads in a block, once they are counted.
    pub threads: Signal<In, Maybe<Bits<10>>>,
    /// The blocks to run, by x and y. Each is taken with its last warp.
    pub blocks: Receiver<Word>,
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
    /// A block has ended. The SM's last one does not until it is quiet.
    pub ended: Signal<Out, bool>,
    /// If so, that is reported in this clock, and its slot is free.
    pub end_reported: Signal<In, bool>,

    allocated: Reg<Shader, BlockMask>,
    claimed: Reg<Shader, BlockMask>,
    warp: Reg<Shader, WarpIndex>,
    resources: Reg<Shader, WarpResources>,
    finished: Lowest<8, 3>,

    origin: Constant<WarpResources>,
    slot: Signal<Local, BlockMask>,
    walking: Signal<Local, bool>,
    free: Signal<Local, bool>,
    threads_left: Signal<Local, Bits<10>>,
    last_warp: Signal<Local, bool>,
    kept: Signal<Local, BlockMask>,
    everyone: Constant<Mask>,
}

impl Launcher {
    /// A launcher with all slots free.
    pub fn new() -> Self {
        Self { finished: Lowest::new(), everyone: Constant::new(Mask::mask()), ..Self::default() }
    }
}

impl Logic for Launcher {
    #[hdl_gen]
    fn update(&mut self) {
        self.launching.next = self.claimed.q.val();
        self.finished.mask.next = self.allocated.q.val() & !self.occupied.val();
        self.ended.next = self.finished.one_hot.val().any()
            && (self.quiet.val() || self.finished.one_hot.val() != self.allocated.q.val());
        self.kept.next = self.allocated.q.val();
        if self.ended.val() && self.end_reported.val() {
            self.kept.next = self.kept.val() & !self.finished.one_hot.val();
        }
        self.allocated.d.next = self.kept.val();

        self.slot.next = bits::<8>(1) << self.resources.q.val().block;
        self.walking.next = self.blocks.valid.val() && self.threads.val().valid;
        self.free.next = self.claimed.q.val().any()
            || (self.resources.q.val().rank == 0
                && !(self.allocated.q.val() & self.slot.val()).any());
        self.threads_left.next =
            self.threads.val().data - (bit_cast::<10, 4>(self.resources.q.val().rank) << 5);
        self.last_warp.next = self.threads_left.val() <= 32;

        self.new_warps.valid.next = self.walking.val() && self.free.val();
        self.new_warps.data.next.warp = self.warp.q.val();
        self.new_warps.data.next.resources = self.resources.q.val();
        self.new_warps.data.next.threads = !(self.everyone.val() << self.threads_left.val());
        self.new_block.next.valid = self.new_warps.valid.val() && self.resources.q.val().rank == 0;
        self.new_block.next.data.slot = self.resources.q.val().block;
        self.new_block.next.data.id = self.blocks.data.val();
        self.blocks.ready.next =
            self.new_warps.valid.val() && self.new_warps.ready.val() && self.last_warp.val();

        if self.blocks.ready.val() {
            self.allocated.d.next = self.kept.val() | self.slot.val();
            self.claimed.d.next = 0.into();
            self.warp.d.next = 0.into();
            self.resources.d.next = self.origin.val();
        } else if self.walking.val() && (!self.free.val() || self.new_warps.ready.val()) {
            if self.free.val() {
                self.claimed.d.next = self.slot.val();
            }
            self.warp.d.next = self.warp.q.val() + 1;
            self.resources.d.next.registers =
                self.resources.q.val().registers + bit_cast::<9, 7>(self.launch.val().registers);
            self.resources.d.next.rank = self.resources.q.val().rank + 1;
            if self.last_warp.val() {
                self.resources.d.next.rank = 0.into();
                self.resources.d.next.block = self.resources.q.val().block + 1;
                self.resources.d.next.shared = self.resources.q.val().shared
                    + (self.launch.val().shared_bytes + 15).get_bits::<12>(4);
            }
        }
    }
}
