//! How many blocks fit an SM.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::{MAX_THREADS, SHARED_UNIT};

/// A number of blocks on one SM.
pub(super) type BlockCount = Bits<4>;

/// The launch registers that say how much work there is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct LaunchShape {
    /// Blocks in x.
    pub grid_x: Word,
    /// Blocks in y.
    pub grid_y: Word,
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
}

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
/// A block needs a slot for each warp; registers for an even number of warps, rounded up to
/// `register_unit`; and its shared memory, rounded up to 512 bytes.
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
    block_slots: Constant<BlockCount>,
    most_threads: Constant<Bits<27>>,
    /// Each unit less one.
    register_slack: Constant<Amount>,
    shared_slack: Constant<Amount>,

    area: Multiplier<10, 10, 20>,
    volume: Multiplier<20, 7, 27>,
    warp_registers: Multiplier<5, 7, 12>,
    warps: Signal<Local, Bits<5>>,
    in_range: Signal<Local, bool>,
    /// `start`, on its way beside the three registers that follow.
    starting: Reg<Core, Bits<3>>,
    layer: Reg<Core, Bits<20>>,
    threads: Reg<Core, Bits<27>>,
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
            block_slots: constant(config.blocks),
            most_threads: constant(MAX_THREADS),
            register_slack: constant(config.register_unit - 1),
            shared_slack: constant(SHARED_UNIT - 1),
            ..Self::default()
        }
    }
}

impl Logic for Occupancy {
    #[hdl_gen]
    fn update(&mut self) {
        self.starting.d.next = (self.starting.q.val() << 1).replace_bit(0, self.start.val());

        self.area.a.next = self.shape.val().block_x.get_bits::<10>(0);
        self.area.b.next = self.shape.val().block_y.get_bits::<10>(0);
        self.layer.d.next = self.area.product.val();
        self.volume.a.next = self.layer.q.val();
        self.volume.b.next = self.shape.val().block_z.get_bits::<7>(0);
        self.threads.d.next = self.volume.product.val();

        self.warps.next = (self.threads.q.val() + 31).get_bits::<5>(5);
        self.warp_registers.a.next = self.warps.val() + (self.warps.val() & 1);
        self.warp_registers.b.next = self.shape.val().registers.get_bits::<7>(0);
        self.need.d.next.warps = self.warps.val().get_bits::<18>(0);
        self.need.d.next.registers = ((self.warp_registers.product.val().get_bits::<18>(0) << 5)
            + self.register_slack.val())
            & !self.register_slack.val();
        self.need.d.next.shared_bytes = (self.shape.val().shared_bytes.get_bits::<18>(0)
            + self.shared_slack.val())
            & !self.shared_slack.val();

        // Beyond these bounds the products and sums above would lose their high bits.
        self.in_range.next = self.shape.val().grid_x.any()
            && self.shape.val().grid_x <= 65535
            && self.shape.val().grid_y.any()
            && self.shape.val().grid_y <= 65535
            && self.shape.val().block_x <= 512
            && self.shape.val().block_y <= 512
            && self.shape.val().block_z <= 64
            && self.threads.q.val().any()
            && self.threads.q.val() <= self.most_threads.val()
            && self.shape.val().registers <= 127
            && self.shape.val().shared_bytes <= 65536;

        self.blocks.next.valid = false;
        self.blocks.next.data = self.count.q.val();
        if self.starting.q.val().get_bit(2) {
            self.counting.d.next = true;
            self.left.d.next = self.budget.val();
            self.count.d.next = 0.into();
        } else if self.counting.q.val() {
            if self.in_range.val()
                && self.count.q.val() != self.block_slots.val()
                && self.need.q.val().warps <= self.left.q.val().warps
                && self.need.q.val().registers <= self.left.q.val().registers
                && self.need.q.val().shared_bytes <= self.left.q.val().shared_bytes
            {
                self.count.d.next = self.count.q.val() + 1;
                self.left.d.next.warps = self.left.q.val().warps - self.need.q.val().warps;
                self.left.d.next.registers =
                    self.left.q.val().registers - self.need.q.val().registers;
                self.left.d.next.shared_bytes =
                    self.left.q.val().shared_bytes - self.need.q.val().shared_bytes;
            } else {
                self.counting.d.next = false;
                self.blocks.next.valid = true;
            }
        }
    }
}
