//! The SM's side of the conversation with the work distributor and the host.

mod counters;
mod launch_registers;
mod launcher;
mod status;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Command, CommandKind, Report, ReportKind};
use tesla_vocabulary::{Fault, Wait};

use counters::Counters;
pub use counters::Events;
use launch_registers::LaunchRegisters;
use launcher::Launcher;
use status::Status;

use super::scheduler::Context;
use super::special::NewBlock;
use super::types::{Activity, BlockMask, FaultRecord, Launch, NewWarp, WarpIndex};

/// Room for every report that can be owed at once: eight blocks, a fault and a read.
const REPORTS: usize = 16;

/// Carries out commands in order, and reports blocks that end, the first fault, and what was read.
#[derive(LogicBlock, Part)]
pub struct Controller {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// What the SM is asked.
    pub commands: Receiver<Command>,
    /// What it has to tell.
    pub reports: Sender<Report>,

    /// The launch registers.
    pub launch: Signal<Out, Launch>,
    /// A launch begins.
    pub starts: Signal<Out, bool>,
    /// The threads in a block, once they are counted.
    pub threads: Signal<In, Maybe<Bits<10>>>,
    /// A block begins.
    pub new_block: Signal<Out, Maybe<NewBlock>>,
    /// Its warps.
    pub new_warps: Sender<NewWarp>,
    /// The block that has more warps to come.
    pub launching: Signal<Out, BlockMask>,
    /// The blocks that still have a warp.
    pub occupied: Signal<In, BlockMask>,
    /// Memory owes the SM nothing.
    pub quiet: Signal<In, bool>,

    /// Faults of the scheduler and of the load/store unit.
    pub fault_records: [Signal<In, Maybe<FaultRecord>>; 2],
    /// There has been one.
    pub halt: Signal<Out, bool>,
    /// What the scheduler does, to be counted.
    pub activity: Signal<In, Activity>,
    /// What else there is to count.
    pub events: Signal<In, Events>,
    /// A warp slot to show.
    pub inspect: Sender<WarpIndex>,
    /// What it waits for, one clock later.
    pub inspected_wait: Signal<In, Wait>,
    /// Its context.
    pub inspected_context: Signal<In, Context>,

    inbox: Fifo<Shader, Command>,
    outbox: Fifo<Shader, Report>,
    registers: LaunchRegisters,
    launcher: Launcher,
    counters: Counters,
    status: Status,
    first_fault: Reg<Shader, FaultRecord>,
    fault_reported: Reg<Shader, bool>,
    fault_code: Cast<Fault, Bits<4>>,
    command: Signal<Local, Command>,
}

impl Controller {
    /// The controller of an SM of the configuration.
    pub fn new(config: &Config) -> Self {
        Self {
            inbox: Fifo::new(2),
            outbox: Fifo::new(REPORTS),
            registers: LaunchRegisters::new(),
            launcher: Launcher::new(),
            counters: Counters::new(config),
            status: Status::new(config.warps),
            ..Self::default()
        }
    }
}

impl Logic for Controller {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.commands, &mut self.inbox.push);
        connect(&mut self.outbox.pop, &mut self.reports);

        self.command.next = self.inbox.pop.data.val();
        self.registers.write.next.valid =
            self.inbox.pop.valid.val() && self.command.val().kind == CommandKind::Configure;
        self.registers.write.next.data = self.command.val();
        self.launch.next = self.registers.launch.val();
        self.starts.next =
            self.inbox.pop.valid.val() && self.command.val().kind == CommandKind::Start;
        self.launcher.blocks.valid.next =
            self.inbox.pop.valid.val() && self.command.val().kind == CommandKind::Block;
        self.launcher.blocks.data.next = self.command.val().value;
        self.status.reads.valid.next =
            self.inbox.pop.valid.val() && self.command.val().kind == CommandKind::Read;
        self.status.reads.data.next = self.command.val().index;
        match self.command.val().kind {
            CommandKind::Block => self.inbox.pop.ready.next = self.launcher.blocks.ready.val(),
            CommandKind::Read => self.inbox.pop.ready.next = self.status.reads.ready.val(),
            _ => self.inbox.pop.ready.next = true,
        }

        self.launcher.launch.next = self.launch.val();
        self.launcher.threads.next = self.threads.val();
        self.launcher.occupied.next = self.occupied.val();
        self.launcher.quiet.next = self.quiet.val();
        connect(&mut self.launcher.new_warps, &mut self.new_warps);
        self.new_block.next = self.launcher.new_block.val();
        self.launching.next = self.launcher.launching.val();

        // The load/store unit's instruction is the older, so it is the one kept.
        self.halt.next = self.first_fault.q.val().fault != Fault::None;
        if self.inbox.pop.valid.val()
            && self.command.val().kind == CommandKind::Stop
            && !self.halt.val()
        {
            self.first_fault.d.next.fault = Fault::Stopped;
        }
        for i in 0..2 {
            if (self.fault_records[i].val()).valid && !self.halt.val() {
                self.first_fault.d.next = (self.fault_records[i].val()).data;
            }
        }

        self.counters.clear.next = self.starts.val();
        self.counters.events.next = self.events.val();
        self.counters.activity.next = self.activity.val();
        self.counters.select.next = self.command.val().index.get_bits::<5>(0);
        self.status.counter.next = self.counters.value.val();
        self.status.fault_record.next = self.first_fault.q.val();
        self.status.new_block.next = self.new_block.val();
        connect(&mut self.status.inspect, &mut self.inspect);
        self.status.inspected_wait.next = self.inspected_wait.val();
        self.status.inspected_context.next = self.inspected_context.val();

        self.fault_code.from.next = self.first_fault.q.val().fault;
        self.launcher.end_reported.next = false;
        self.outbox.push.valid.next = true;
        self.outbox.push.data.next.value = 0.into();
        if self.status.answer.val().valid {
            self.outbox.push.data.next.kind = ReportKind::Value;
            self.outbox.push.data.next.value = self.status.answer.val().data;
        } else if self.halt.val() {
            self.outbox.push.valid.next = !self.fault_reported.q.val();
            self.outbox.push.data.next.kind = ReportKind::Fault;
            self.outbox.push.data.next.value = bit_cast::<32, 4>(self.fault_code.to.val());
            self.fault_reported.d.next = true;
        } else {
            self.outbox.push.valid.next = self.launcher.ended.val();
            self.outbox.push.data.next.kind = ReportKind::BlockDone;
            self.launcher.end_reported.next = true;
        }
    }
}
