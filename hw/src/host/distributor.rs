//! The work distributor.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Command, CommandKind, KernelIndex, ReportKind};
use tesla_memory::packet::{Dispatch, ReportPacket};
use tesla_sm::special::BlockId;

use super::allocator::SmAllocator;
use super::grid::{Grid, Phase};
use super::occupancy::BlockCount;

/// How far the launches have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Progress {
    /// Their last block has ended. High for one clock.
    pub finished: bool,
    /// Not even one block fits an SM. High for one clock.
    pub does_not_fit: bool,
    /// The blocks that fit an SM at once, of the launch that the host means.
    pub blocks_per_sm: BlockCount,
    /// The blocks that have ended.
    pub blocks_done: Word,
    /// The clocks that the launch which the host means has run, on a chip that runs several.
    pub kernel_clocks: Word,
}

/// The work distributor: hands each grid's blocks, x first, to its SMs that have room, in turn.
///
/// It learns of a launch as the SMs do, from the `Configure` and `Start` commands on the bus. Of a
/// `Draw` it only works out how many batches fit an SM. It holds up to `kernels` launches, among which
/// an allocator shares the SMs.
///
/// Core domain. The first block goes out at most `blocks` + 6 clocks after `Start`, then one in every clock,
/// and the next for a full SM 2 clocks after that SM's report. None does while an SM changes launches.
#[derive(LogicBlock, Part)]
pub struct WorkDistributor {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The command on the bus.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// The report on the bus.
    pub report: Signal<In, Maybe<ReportPacket>>,
    /// Hand out no more blocks.
    pub halt: Signal<In, bool>,
    /// The launch that the host means.
    pub kernel: Signal<In, KernelIndex>,
    /// `Block` commands, and those that move an SM to another launch.
    pub blocks: Sender<Dispatch>,
    /// The state of the launches.
    pub progress: Signal<Out, Progress>,
    /// On a chip with graphics, the blocks that fit an SM: valid as they are found, and then held.
    pub slots: Option<Signal<Out, Maybe<BlockCount>>>,

    grids: Vec<Grid>,
    allocator: Option<SmAllocator>,
    turn: RoundRobin<Core>,
    outgoing: Stage<Core, Dispatch>,

    done: Reg<Core, Word>,
    /// The blocks that each SM holds, or that are on their way to it.
    resident: Vec<Reg<Core, BlockCount>>,
}

impl WorkDistributor {
    /// A distributor for the SMs of `config`.
    pub fn new(config: &Config) -> Self {
        Self {
            slots: config.has_graphics().then(Signal::default),
            grids: repeat(config.kernels, || Grid::new(config)),
            allocator: (config.kernels > 1).then(|| SmAllocator::new(config)),
            turn: RoundRobin::new(config.sms()),
            resident: repeat(config.sms(), Reg::default),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl WorkDistributor {
    /// The SM belongs to the launch.
    fn owns(&self, kernel: usize, sm: usize) -> bool {
        let mut is_owner = true;
        if let Some(allocator) = &self.allocator {
            is_owner = allocator.launches[sm].val().is(kernel.to_bits());
        }
        is_owner
    }

    /// The SM has room for the next block of its launch.
    fn has_room(&self, sm: usize) -> bool {
        (0..self.grids.len()).any(|k| {
            self.owns(k, sm)
                && self.grids[k].phase.val() == Phase::Dealing
                && self.resident[sm].q() < self.grids[k].fit.val().data
        })
    }

    /// The grid has no block left after this clock.
    fn is_over(&self, kernel: usize) -> bool {
        let phase = self.grids[kernel].phase.val();
        phase == Phase::Idle || (phase == Phase::Draining && !self.is_resident(kernel))
    }

    fn is_resident(&self, kernel: usize) -> bool {
        (0..self.resident.len()).any(|sm| self.owns(kernel, sm) && self.resident[sm].q().any())
    }
}

impl Logic for WorkDistributor {
    #[hdl_gen]
    fn update(&mut self) {
        let (heard, report) = (self.dispatch.val().map(|it| it.command), self.report.val());
        let kind = heard.map(|it| it.kind);
        let starts = kind.is(CommandKind::Start);
        let draws = self.slots.is_some() && kind.is(CommandKind::Draw);
        if let Some(slots) = &mut self.slots {
            slots.next = self.grids[0].fit.val();
        }

        // While an SM waits to be moved, no other gets a second block. So small grids spread out.
        let (mut is_moving, mut is_rationed) = (false, false);
        if let Some(allocator) = &mut self.allocator {
            allocator.command.next = heard;
            allocator.pending.next = (0..self.grids.len())
                .mask(|k| matches!(self.grids[k].phase.val(), Phase::Sizing | Phase::Dealing));
            for (sm, resident) in self.resident.iter().enumerate() {
                allocator.empty[sm].next = resident.q() == 0;
            }
            is_moving = allocator.commands.valid.val();
            is_rationed = allocator.wanted.val();
        }

        // The SM whose turn it is gets its launch's next block.
        for sm in 0..self.resident.len() {
            self.turn.requests[sm].next =
                self.has_room(sm) && !(is_rationed && self.resident[sm].q().any());
        }
        let winner = self.turn.winner.val().when(!is_moving && !self.halt.val());
        let deals = winner.valid && self.outgoing.push.ready.val();
        self.turn.restart.next = starts;
        self.turn.accept.next = deals;

        let mut block: BlockId = self.grids[0].block.val();
        let mut shown = (self.grids[0].fit.val().data, self.grids[0].clocks.val());
        for k in 0..self.grids.len() {
            let is_alone = self.grids.len() == 1;
            let is_picked = is_alone
                || (0..self.resident.len()).any(|sm| winner.data == sm as u64 && self.owns(k, sm));
            let is_named = is_alone || heard.data.kernel == k as u64;
            self.grids[k].configure.next =
                Maybe::new(kind.is(CommandKind::Configure) && is_named, heard.data);
            self.grids[k].start.next = starts && (k == 0 || heard.data.kernel >= k as u64);
            self.grids[k].size.next = k == 0 && draws;
            self.grids[k].deal.next = deals && is_picked;
            self.grids[k].resident.next = self.is_resident(k);
            if k > 0 && is_picked {
                block = self.grids[k].block.val();
            }
            if k > 0 && self.kernel.val() == k as u64 {
                shown = (self.grids[k].fit.val().data, self.grids[k].clocks.val());
            }
        }

        let (value, z) = (concat(block.y, block.x), block.z);
        let command = Command { kind: CommandKind::Block, value, z, ..Command::default() };
        let dealt = Dispatch { broadcast: false, sm: winner.data, command };
        self.outgoing.push.offer(winner.valid, dealt);
        if let Some(allocator) = &mut self.allocator {
            allocator.commands.accept(self.outgoing.push.ready.val());
            if is_moving {
                self.outgoing.push.offer(true, allocator.commands.data.val());
            }
        }
        connect(&mut self.outgoing.pop, &mut self.blocks);

        // Count the blocks on each SM.
        let block_ends = report.valid && report.data.message.kind == ReportKind::BlockDone;
        if starts {
            self.done.set(0.into());
        } else if block_ends {
            self.done.set(self.done.q() + 1);
        }
        for (sm, resident) in self.resident.iter_mut().enumerate() {
            let gains = deals && winner.data == sm as u64;
            resident.set(up_down(resident.q(), gains, block_ends && report.data.sm == sm as u64));
        }

        let (blocks_per_sm, kernel_clocks) = shown;
        let is_draining = self.grids.iter().any(|grid| grid.phase.val() == Phase::Draining);
        self.progress.next = Progress {
            finished: is_draining && (0..self.grids.len()).all(|k| self.is_over(k)),
            does_not_fit: self.grids.iter().any(|grid| grid.fit.val().is(0.into())),
            blocks_per_sm,
            blocks_done: self.done.q(),
            kernel_clocks,
        };
    }
}
