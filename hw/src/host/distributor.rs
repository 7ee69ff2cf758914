//! The work distributor.

use tesla_hdl::prelude::*;
use tesla_isa::{Config, host};
use tesla_memory::link::{Command, CommandKind, ReportKind};
use tesla_memory::packet::{Dispatch, ReportPacket};
use tesla_vocabulary::LaunchRegister;

use super::occupancy::{BlockCount, LaunchShape, Occupancy};

const LAUNCH_REGISTERS: u64 = host::LaunchRegister::ALL.len() as u64;

/// How far a launch has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Progress {
    /// Its last block has ended. High for one clock.
    pub finished: bool,
    /// Not even one block fits an SM. High for one clock.
    pub does_not_fit: bool,
    /// The blocks that fit an SM at once.
    pub blocks_per_sm: BlockCount,
    /// The blocks that have ended.
    pub blocks_done: Word,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Phase {
    #[default]
    Idle,
    /// Working out how many blocks fit.
    Sizing,
    /// Handing blocks out.
    Dealing,
    /// Waiting for the last ones to end.
    Draining,
}

/// The work distributor: hands a grid's blocks, x first, to the SMs that have room, in turn.
///
/// It learns of a launch as the SMs do, from the `Configure` and `Start` commands on the bus. Of a
/// `Draw` it only works out how many batches fit an SM.
///
/// Core domain. The first block goes out at most 14 clocks after `Start`, then one in every clock,
/// and the next for a full SM 2 clocks after that SM's report.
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
    /// `Block` commands.
    pub blocks: Sender<Dispatch>,
    /// The state of the launch.
    pub progress: Signal<Out, Progress>,
    /// On a chip with graphics, the blocks that fit an SM: valid as they are found, and then held.
    pub slots: Option<Signal<Out, Maybe<BlockCount>>>,

    occupancy: Occupancy,
    turn: RoundRobin<Core>,
    outgoing: Stage<Core, Dispatch>,

    phase: Reg<Core, Phase>,
    shape: Reg<Core, LaunchShape>,
    /// The next block.
    x: Reg<Core, Bits<16>>,
    y: Reg<Core, Bits<16>>,
    done: Reg<Core, Word>,
    /// The blocks that each SM holds, or that are on their way to it.
    resident: Vec<Reg<Core, BlockCount>>,
}

impl WorkDistributor {
    /// A distributor for the SMs of `config`.
    pub fn new(config: &Config) -> Self {
        Self {
            slots: config.has_graphics().then(Signal::default),
            occupancy: Occupancy::new(config),
            turn: RoundRobin::new(config.sms()),
            resident: repeat(config.sms(), Reg::default),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl WorkDistributor {
    /// Keeps a copy of the launch registers that say how much work there is.
    fn configure(&mut self, valid: bool, command: Command) {
        let Command { kind, index, value } = command;
        if valid && kind == CommandKind::Configure && index < LAUNCH_REGISTERS {
            match index.unpack::<LaunchRegister>() {
                LaunchRegister::GridX => self.shape.d.next.grid_x = value,
                LaunchRegister::GridY => self.shape.d.next.grid_y = value,
                LaunchRegister::BlockX => self.shape.d.next.block_x = value,
                LaunchRegister::BlockY => self.shape.d.next.block_y = value,
                LaunchRegister::BlockZ => self.shape.d.next.block_z = value,
                LaunchRegister::Registers => self.shape.d.next.registers = value,
                LaunchRegister::SharedBytes => self.shape.d.next.shared_bytes = value,
                _ => {}
            }
        }
    }

    /// Steps to the grid's next block.
    fn advance(&mut self) {
        let (x, y) = (self.x.q() + 1, self.y.q() + 1);
        self.x.set(x);
        if x == self.shape.q().grid_x.resize::<16>() {
            self.x.set(0.into());
            self.y.set(y);
            if y == self.shape.q().grid_y.resize::<16>() {
                self.phase.set(Phase::Draining);
            }
        }
    }
}

impl Logic for WorkDistributor {
    #[hdl_gen]
    fn update(&mut self) {
        let (dispatch, report) = (self.dispatch.val(), self.report.val());
        let starts = dispatch.valid && dispatch.data.command.kind == CommandKind::Start;
        self.configure(dispatch.valid, dispatch.data.command);
        self.occupancy.shape.next = self.shape.q();
        self.occupancy.start.next = starts;
        let (phase, fit) = (self.phase.q(), self.occupancy.blocks.val());

        if let Some(slots) = &mut self.slots {
            let draws = dispatch.valid && dispatch.data.command.kind == CommandKind::Draw;
            self.occupancy.start.next = starts || draws;
            slots.next = fit;
        }

        // Offer the next block to the SM whose turn it is.
        let winner = self.turn.winner.val().when(phase == Phase::Dealing && !self.halt.val());
        let value = concat(self.y.q(), self.x.q());
        let command = Command { kind: CommandKind::Block, index: 0.into(), value };
        let block = Dispatch { broadcast: false, sm: winner.data, command };
        self.outgoing.push.offer(winner.valid, block);
        let deals = self.outgoing.push.fire();
        self.turn.restart.next = starts;
        self.turn.accept.next = deals;
        connect(&mut self.outgoing.pop, &mut self.blocks);

        // Count the blocks on each SM.
        let block_ends = report.valid && report.data.message.kind == ReportKind::BlockDone;
        if block_ends {
            self.done.set(self.done.q() + 1);
        }
        for (sm, resident) in self.resident.iter_mut().enumerate() {
            self.turn.requests[sm].next = resident.q() < fit.data;
            let gains = deals && winner.data == sm as u64;
            resident.set(up_down(resident.q(), gains, block_ends && report.data.sm == sm as u64));
        }

        let all_idle = self.resident.iter().all(|resident| resident.q() == 0);
        self.progress.next = Progress {
            finished: phase == Phase::Draining && all_idle,
            does_not_fit: fit.valid && fit.data == 0,
            blocks_per_sm: fit.data,
            blocks_done: self.done.q(),
        };
        match phase {
            Phase::Idle if starts => {
                self.phase.set(Phase::Sizing);
                self.x.set(0.into());
                self.y.set(0.into());
                self.done.set(0.into());
            }
            Phase::Sizing if fit.valid => {
                self.phase.set(if fit.data.any() { Phase::Dealing } else { Phase::Idle });
            }
            Phase::Dealing if deals => self.advance(),
            Phase::Draining if all_idle => self.phase.set(Phase::Idle),
            _ => {}
        }
    }
}
