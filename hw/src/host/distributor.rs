//! The work distributor.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host;
use tesla_memory::link::{CommandKind, ReportKind};
use tesla_memory::packet::{Dispatch, ReportPacket};
use tesla_vocabulary::LaunchRegister;

use super::occupancy::{BlockCount, LaunchShape, Occupancy};

const REGISTER_BITS: usize = LaunchRegister::BITS;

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
/// It learns of a launch as the SMs do, from the `Configure` and `Start` commands on the bus.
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

    launch_registers: Constant<Bits<8>>,
    value: Signal<Local, Word>,
    starts: Signal<Local, bool>,
    offers: Signal<Local, bool>,
    deals: Signal<Local, bool>,
    block_ends: Signal<Local, bool>,
    all_idle: Signal<Local, bool>,
    load: Signal<Local, BlockCount>,
    named: Cast<Bits<REGISTER_BITS>, LaunchRegister>,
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
            launch_registers: constant(host::LaunchRegister::ALL.len()),
            occupancy: Occupancy::new(config),
            turn: RoundRobin::new(config.sms()),
            resident: repeat(config.sms(), Reg::default),
            ..Self::default()
        }
    }
}

impl Logic for WorkDistributor {
    #[hdl_gen]
    fn update(&mut self) {
        self.named.from.next = 0.into();
        if self.dispatch.val().valid
            && self.dispatch.val().data.command.kind == CommandKind::Configure
            && self.dispatch.val().data.command.index < self.launch_registers.val()
        {
            self.named.from.next =
                self.dispatch.val().data.command.index.get_bits::<REGISTER_BITS>(0);
        }
        self.value.next = self.dispatch.val().data.command.value;
        match self.named.to.val() {
            LaunchRegister::GridX => self.shape.d.next.grid_x = self.value.val(),
            LaunchRegister::GridY => self.shape.d.next.grid_y = self.value.val(),
            LaunchRegister::BlockX => self.shape.d.next.block_x = self.value.val(),
            LaunchRegister::BlockY => self.shape.d.next.block_y = self.value.val(),
            LaunchRegister::BlockZ => self.shape.d.next.block_z = self.value.val(),
            LaunchRegister::Registers => self.shape.d.next.registers = self.value.val(),
            LaunchRegister::SharedBytes => self.shape.d.next.shared_bytes = self.value.val(),
            _ => {}
        }
        self.starts.next = self.dispatch.val().valid
            && self.dispatch.val().data.command.kind == CommandKind::Start;
        self.occupancy.shape.next = self.shape.q.val();
        self.occupancy.start.next = self.starts.val();

        self.offers.next = self.phase.q.val() == Phase::Dealing
            && !self.halt.val()
            && self.turn.winner.val().valid;
        self.deals.next = self.offers.val() && self.outgoing.push.ready.val();
        self.turn.restart.next = self.starts.val();
        self.turn.accept.next = self.deals.val();
        self.outgoing.push.valid.next = self.offers.val();
        self.outgoing.push.data.next.broadcast = false;
        self.outgoing.push.data.next.sm = self.turn.winner.val().data;
        self.outgoing.push.data.next.command.kind = CommandKind::Block;
        self.outgoing.push.data.next.command.index = 0.into();
        self.outgoing.push.data.next.command.value =
            (self.y.q.val().get_bits::<32>(0) << 16) | self.x.q.val().get_bits::<32>(0);
        connect(&mut self.outgoing.pop, &mut self.blocks);

        self.block_ends.next =
            self.report.val().valid && self.report.val().data.message.kind == ReportKind::BlockDone;
        if self.block_ends.val() {
            self.done.d.next = self.done.q.val() + 1;
        }
        self.all_idle.next = true;
        for sm in 0..self.resident.len() {
            self.load.next = self.resident[sm].q.val();
            self.all_idle.next = self.all_idle.val() && !self.load.val().any();
            self.turn.requests[sm].next = self.load.val() < self.occupancy.blocks.val().data;
            if self.deals.val() && self.turn.winner.val().data == sm.to_bits::<8>() {
                self.load.next = self.load.val() + 1;
            }
            if self.block_ends.val() && self.report.val().data.sm == sm.to_bits::<8>() {
                self.load.next = self.load.val() - 1;
            }
            self.resident[sm].d.next = self.load.val();
        }

        self.progress.next.finished = false;
        self.progress.next.does_not_fit = false;
        self.progress.next.blocks_per_sm = self.occupancy.blocks.val().data;
        self.progress.next.blocks_done = self.done.q.val();
        match self.phase.q.val() {
            Phase::Idle => {
                if self.starts.val() {
                    self.phase.d.next = Phase::Sizing;
                    self.x.d.next = 0.into();
                    self.y.d.next = 0.into();
                    self.done.d.next = 0.into();
                }
            }
            Phase::Sizing => {
                if self.occupancy.blocks.val().valid {
                    self.phase.d.next = Phase::Dealing;
                    if !self.occupancy.blocks.val().data.any() {
                        self.phase.d.next = Phase::Idle;
                        self.progress.next.does_not_fit = true;
                    }
                }
            }
            Phase::Dealing => {
                if self.deals.val() {
                    self.x.d.next = self.x.q.val() + 1;
                    if self.x.q.val() + 1 == self.shape.q.val().grid_x.get_bits::<16>(0) {
                        self.x.d.next = 0.into();
                        self.y.d.next = self.y.q.val() + 1;
                        if self.y.q.val() + 1 == self.shape.q.val().grid_y.get_bits::<16>(0) {
                            self.phase.d.next = Phase::Draining;
                        }
                    }
                }
            }
            Phase::Draining => {
                if self.all_idle.val() {
                    self.phase.d.next = Phase::Idle;
                    self.progress.next.finished = true;
                }
            }
        }
    }
}
