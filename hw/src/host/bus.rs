//! The bus between the front of the chip and the TPCs.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::packet::{Dispatch, ReportPacket};

/// Shows every TPC the commands of the host interface, the work distributor and the graphics front, and
/// gathers their reports. A command goes out only when all TPCs have room, so all see the same sequence.
///
/// Core domain. Latency 1 each way; one command and one report a clock.
#[derive(LogicBlock, Part)]
pub struct CommandBus {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The host interface's commands.
    pub from_host: Receiver<Dispatch>,
    /// The work distributor's commands.
    pub from_distributor: Receiver<Dispatch>,
    /// The graphics front's commands, if there is one.
    pub from_front: Option<Receiver<Dispatch>>,
    /// Each TPC can take a command.
    pub room: Vec<Signal<In, bool>>,
    /// The command of this clock.
    pub dispatch: Signal<Out, Maybe<Dispatch>>,
    /// Each TPC's reports, and then the front's.
    pub from_tpcs: Vec<Receiver<ReportPacket>>,
    /// The report of this clock.
    pub report: Signal<Out, Maybe<ReportPacket>>,

    commands: Merge<Core, Dispatch>,
    reports: Merge<Core, ReportPacket>,
}

impl CommandBus {
    /// The bus of the chip that `config` describes.
    pub fn new(config: &Config) -> Self {
        Self {
            from_front: config.has_graphics().then(Receiver::default),
            room: repeat(config.tpcs, Signal::default),
            from_tpcs: repeat(config.nodes(), Receiver::default),
            commands: Merge::new(2 + usize::from(config.has_graphics())),
            reports: Merge::new(config.nodes()),
            ..Self::default()
        }
    }
}

impl Logic for CommandBus {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.from_host, &mut self.commands.push[0]);
        connect(&mut self.from_distributor, &mut self.commands.push[1]);
        if let Some(front) = &mut self.from_front {
            connect(front, &mut self.commands.push[2]);
        }
        self.commands.pop.accept(self.room.iter().all(|room| room.val()));
        self.dispatch.next = self.commands.pop.taken();

        for (tpc, push) in self.from_tpcs.iter_mut().zip(&mut self.reports.push) {
            connect(tpc, push);
        }
        self.reports.pop.accept(true);
        self.report.next = self.reports.pop.taken();
    }
}
