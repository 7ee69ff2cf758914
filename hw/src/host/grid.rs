//! One launch, as the work distributor holds it.

use tesla_hdl::prelude::*;
use tesla_isa::{Config, host};
use tesla_memory::link::Command;
use tesla_sm::special::BlockId;
use tesla_vocabulary::LaunchRegister;

use super::occupancy::{BlockCount, LaunchShape, Occupancy};

/// How far a grid has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) enum Phase {
    #[default]
    Idle,
    /// Working out how many blocks fit.
    Sizing,
    /// Handing blocks out.
    Dealing,
    /// Waiting for the last ones to end.
    Draining,
}

/// A launch's shape, how many of its blocks fit an SM, and which block is next: x counts first, z last.
///
/// Core domain. It deals at most `blocks` + 5 clocks after `start`, and then has a block in every clock.
#[derive(LogicBlock, Part)]
pub(super) struct Grid {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A write to one of its launch registers.
    pub configure: Signal<In, Maybe<Command>>,
    /// The launch begins.
    pub start: Signal<In, bool>,
    /// Only work out how many blocks fit.
    pub size: Signal<In, bool>,
    /// The next block goes out.
    pub deal: Signal<In, bool>,
    /// An SM holds one of its blocks.
    pub resident: Signal<In, bool>,
    /// How far it has come.
    pub phase: Signal<Out, Phase>,
    /// The blocks that fit an SM: valid as they are found, and then held.
    pub fit: Signal<Out, Maybe<BlockCount>>,
    /// The next block.
    pub block: Signal<Out, BlockId>,
    /// The clocks that it has run, on a chip that can run others beside it.
    pub clocks: Signal<Out, Word>,

    registers: usize,
    has_depth: bool,
    has_large_l1: bool,
    occupancy: Occupancy,
    age: Option<Counter<Core, 1>>,
    state: Reg<Core, Phase>,
    shape: Reg<Core, LaunchShape>,
    position: Reg<Core, BlockId>,
}

impl Grid {
    pub fn new(config: &Config) -> Self {
        Self {
            registers: host::LaunchRegister::of(config).len(),
            has_depth: config.grid_depth,
            has_large_l1: config.has_large_l1(),
            occupancy: Occupancy::new(config),
            age: (config.kernels > 1).then(Counter::default),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl Grid {
    /// Keeps a copy of the launch registers that say how much work there is.
    fn keep_shape(&mut self) {
        let Maybe { valid, data: Command { index, value, .. } } = self.configure.val();
        if valid && index < self.registers as u64 {
            match index.unpack::<LaunchRegister>() {
                LaunchRegister::GridX => self.shape.d.next.grid_x = value,
                LaunchRegister::GridY => self.shape.d.next.grid_y = value,
                LaunchRegister::GridZ if self.has_depth => self.shape.d.next.grid_z = value,
                LaunchRegister::BlockX => self.shape.d.next.block_x = value,
                LaunchRegister::BlockY => self.shape.d.next.block_y = value,
                LaunchRegister::BlockZ => self.shape.d.next.block_z = value,
                LaunchRegister::Registers => self.shape.d.next.registers = value,
                LaunchRegister::SharedBytes => self.shape.d.next.shared_bytes = value,
                LaunchRegister::LargeL1 if self.has_large_l1 => {
                    self.shape.d.next.large_l1 = value.get_bit(0);
                }
                _ => {}
            }
        }
    }

    /// Steps to the next block.
    fn advance(&mut self) {
        let (shape, BlockId { x, y, z }) = (self.shape.q(), self.position.q());
        self.position.d.next.x = x + 1;
        if x + 1 == shape.grid_x.resize::<16>() {
            self.position.d.next.x = 0.into();
            self.position.d.next.y = y + 1;
            if y + 1 == shape.grid_y.resize::<16>() {
                if self.has_depth && z + 1 != shape.grid_z.resize::<16>() {
                    self.position.d.next.y = 0.into();
                    self.position.d.next.z = z + 1;
                } else {
                    self.state.set(Phase::Draining);
                }
            }
        }
    }
}

impl Logic for Grid {
    #[hdl_gen]
    fn update(&mut self) {
        self.keep_shape();
        self.occupancy.shape.next = self.shape.q();
        if !self.has_depth {
            self.occupancy.shape.next.grid_z = 1.into();
        }
        self.occupancy.start.next = self.start.val() || self.size.val();
        self.fit.next = self.occupancy.blocks.val();
        self.block.next = self.position.q();
        self.phase.next = self.state.q();

        let found = self.occupancy.blocks.val();
        match self.state.q() {
            Phase::Idle if self.start.val() => {
                self.state.set(Phase::Sizing);
                self.position.set(BlockId::default());
            }
            Phase::Sizing if found.valid => {
                self.state.set(if found.data.any() { Phase::Dealing } else { Phase::Idle });
            }
            Phase::Dealing if self.deal.val() => self.advance(),
            Phase::Draining if !self.resident.val() => self.state.set(Phase::Idle),
            _ => {}
        }

        self.clocks.next = 0.into();
        if let Some(age) = &mut self.age {
            age.clear.next = self.start.val();
            age.amount.next = (self.state.q() != Phase::Idle).into();
            self.clocks.next = age.total.val();
        }
    }
}
