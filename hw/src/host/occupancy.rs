//! How many blocks fit an SM.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::{MAX_THREADS, SHARED_UNIT};

/// A number of blocks on one SM.
pub(super) type BlockCount = tesla_memory::batch::SlotCount;

/// The launch registers that say how much work there is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct LaunchShape {
    /// Blocks in x.
    pub grid_x: Word,
    /// Blocks in y.
    pub grid_y: Word,
    /// Blocks in z.
    pub grid_z: Word,
    /// Threads in x.
    pub block_x: Word,
    /// Threads in y.
    pub block_y: Word,
    /// Threads in z.
    pub block_z: Word,
    /// Registers for each thread.
    pub registers: Word,
    /// Shared memory for each block.
    pub shared_bytes: Word,
    /// The L1 cache has a part of shared memory.
    pub large_l1: bool,
}

/// The bits of a block's side in x or y.
const SIDE_BITS: usize = MAX_THREADS.ilog2() as usize + 1;
/// The product of those two and the side in z.
type Volume = Bits<{ 2 * SIDE_BITS + 7 }>;

/// Wide enough for what an SM has, and for what any block within the limits needs.
type Amount = Bits<18>;

/// What the blocks on an SM share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Budget {
    /// Warp slots.
    warps: Amount,
    /// Registers.
    registers: Amount,
    /// Shared memory.
    shared_bytes: Amount,
}

/// Works out how many blocks of a launch fit an SM at once, by taking one block's needs from the
/// SM's budget until something runs out. None fits if a launch register is out of its range.
///
/// A block needs a slot for each warp; registers for a number of warps that is even and a multiple of
/// `cores_per_sm`, rounded up to `register_unit`; and its shared memory, rounded up to 512 bytes.
///
/// Core domain. The answer comes 4 clocks after `start`, plus one for each block that fits.
#[derive(LogicBlock, Part)]
pub(super) struct Occupancy {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The launch. It holds still from `start` to the answer.
    pub shape: Signal<In, LaunchShape>,
    /// Begin.
    pub start: Signal<In, bool>,
    /// The answer: valid for one clock, and then held.
    pub blocks: Signal<Out, Maybe<BlockCount>>,

    budget: Constant<Budget>,
    /// The shared memory that a large L1 cache leaves.
    small_shared_bytes: usize,
    block_slots: usize,
    register_unit: usize,
    block_threads: usize,
    /// Warps get registers in groups of this many.
    warp_group: usize,

    /// `start`, on its way beside the three registers that follow.
    starting: Reg<Core, Bits<3>>,
    layer: Reg<Core, Bits<{ 2 * SIDE_BITS }>>,
    threads: Reg<Core, Volume>,
    need: Reg<Core, Budget>,

    counting: Reg<Core, bool>,
    left: Reg<Core, Budget>,
    count: Reg<Core, BlockCount>,
}

impl Occupancy {
    pub fn new(config: &Config) -> Self {
        let budget = Budget {
            warps: config.warps.to_bits(),
            registers: config.registers.to_bits(),
            shared_bytes: config.shared_bytes.to_bits(),
        };
        Self {
            budget: Constant::new(budget),
            small_shared_bytes: config.shared_bytes_with(true),
            block_slots: config.blocks,
            register_unit: config.register_unit,
            block_threads: config.block_threads,
            warp_group: config.cores_per_sm.max(2),
            ..Self::default()
        }
    }
}

/// Rounds up to a multiple of `unit`, a power of two.
#[hdl_fn]
fn round_up(amount: Amount, unit: usize) -> Amount {
    let slack: Amount = (unit - 1).to_bits();
    (amount + slack) & !slack
}

/// Whether a grid can have so many blocks along an axis.
#[hdl_fn]
fn is_side(blocks: Word) -> bool {
    blocks.any() && blocks <= 65535
}

/// Beyond these bounds the products and sums of a block's needs would lose their high bits.
#[hdl_fn]
fn in_range(shape: LaunchShape, threads: Volume, most: u64) -> bool {
    let LaunchShape { block_x, block_y, block_z, registers, shared_bytes, .. } = shape;
    let grid = is_side(shape.grid_x) && is_side(shape.grid_y) && is_side(shape.grid_z);
    let block = block_x <= most && block_y <= most && block_z <= 64;
    let size = threads.any() && threads <= most;
    grid && block && size && registers <= 127 && shared_bytes <= 65536
}

impl Logic for Occupancy {
    #[hdl_gen]
    fn update(&mut self) {
        // One block's needs, in three stages.
        let (shape, threads) = (self.shape.val(), self.threads.q());
        self.starting.set((self.starting.q() << 1).replace_bit(0, self.start.val()));
        // Only the bits that the chip's largest block needs are kept.
        let most = self.block_threads as u64;
        let (x, y) = (shape.block_x & (2 * most - 1), shape.block_y & (2 * most - 1));
        self.layer.set(x.resize::<SIDE_BITS>().times(y.resize::<SIDE_BITS>()));
        self.threads.set(self.layer.q().times(shape.block_z.resize::<7>()));
        let warps = ((threads + 31) & (2 * most - 1)).get_bits::<{ SIDE_BITS - 5 }>(5);
        let slack = self.warp_group as u64 - 1;
        let grouped = (warps + slack) & !bits::<{ SIDE_BITS - 5 }>(slack);
        let lane_registers = grouped.times::<12>(shape.registers.resize::<7>());
        self.need.set(Budget {
            warps: warps.resize(),
            registers: round_up(lane_registers.resize::<18>() << 5, self.register_unit),
            shared_bytes: round_up(shape.shared_bytes.resize(), SHARED_UNIT),
        });

        // Take them from the budget, a block in each clock.
        let (need, left, count) = (self.need.q(), self.left.q(), self.count.q());
        let another_fits = in_range(shape, threads, most)
            && count != self.block_slots as u64
            && need.warps <= left.warps
            && need.registers <= left.registers
            && need.shared_bytes <= left.shared_bytes;
        let (begins, counting) = (self.starting.q().get_bit(2), self.counting.q());
        self.counting.set(begins || (counting && another_fits));
        self.blocks.next = Maybe::new(counting && !begins && !another_fits, count);
        if begins {
            self.left.set(self.budget.val());
            if shape.large_l1 {
                self.left.d.next.shared_bytes = self.small_shared_bytes.to_bits();
            }
            self.count.set(0.into());
        } else if counting && another_fits {
            self.count.set(count + 1);
            self.left.set(Budget {
                warps: left.warps - need.warps,
                registers: left.registers - need.registers,
                shared_bytes: left.shared_bytes - need.shared_bytes,
            });
        }
    }
}
