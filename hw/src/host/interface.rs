//! The host interface.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::{CONTROL_ACKNOWLEDGE, CONTROL_START, CONTROL_STOP};
use tesla_memory::Reading;
use tesla_memory::link::{CommandKind, SectorAddress};
use tesla_memory::packet::{Dispatch, ReportPacket};
use tesla_vocabulary::{ChipRegister, Status};

use super::decoder::{AddressDecoder, Region};
use super::monitor::Monitor;
use super::port::LitePort;
use super::registers::HostRegisters;
use super::stopwatch::Stopwatch;
use super::tally::Tally;
use super::{AxiLiteSubordinate, Progress};

/// What an access calls for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Action {
    /// There is no access.
    #[default]
    Rest,
    Refuse,
    /// Answer from the interface's own registers.
    Show,
    Acknowledge,
    Configure,
    Start,
    Stop,
    AskSms,
    AskStopwatch,
    AskCaches,
    /// Wait for the answer to one of those questions.
    Await,
}

/// The host interface: the chip's registers on an AXI4-Lite port, and its interrupt.
///
/// Writes to the launch registers, the start and stop of a launch, and reads of the SMs' registers become
/// commands on the bus. Every access is answered, even while a kernel hangs: an unknown address, or
/// a write that is not allowed, with SLVERR.
///
/// Core domain, but for the count of shader cycles. One access at a time; 3 clocks for the
/// interface's own registers, one more for each TPC and partition for a cache counter, and a round
/// trip to the shader domain for the others.
#[derive(LogicBlock, Part)]
pub struct HostInterface {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The shader clock, to count.
    pub shader_clock: Signal<In, Clk<Shader>>,
    /// The host's port.
    pub axil: AxiLiteSubordinate,
    /// A launch has ended or faulted. High until the host acknowledges it or starts another.
    pub irq: Signal<Out, bool>,

    /// Commands for the bus.
    pub commands: Sender<Dispatch>,
    /// The command on the bus.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// The report on the bus.
    pub report: Signal<In, Maybe<ReportPacket>>,
    /// The work distributor's view of the launch.
    pub progress: Signal<In, Progress>,
    /// Each partition has met an error.
    pub bus_errors: Vec<Signal<In, bool>>,
    /// The launch has faulted.
    pub halt: Signal<Out, bool>,
    /// A launch starts. High for one clock, before any SM hears of it.
    pub start: Signal<Out, bool>,
    /// Where its page directory is, or 0.
    pub page_directory: Signal<Out, SectorAddress>,
    /// A read of a cache counter sets out.
    pub reading: Signal<Out, Maybe<Reading>>,
    /// It comes back, in the same clock at the earliest.
    pub relayed: Signal<In, Maybe<Reading>>,

    start_bit: Constant<Word>,
    acknowledge_bit: Constant<Word>,
    stop_bit: Constant<Word>,
    idle: Signal<Local, bool>,
    written: Signal<Local, Word>,
    action: Signal<Local, Action>,
    sent: Signal<Local, bool>,
    reply: Signal<Local, Maybe<Bits<64>>>,
    port: LitePort,
    decoder: AddressDecoder,
    registers: HostRegisters,
    monitor: Monitor,
    stopwatch: Stopwatch,
    tally: Tally,
    awaiting: Reg<Core, bool>,
    started: Reg<Core, bool>,
    asked_caches: Reg<Core, bool>,
}

impl HostInterface {
    /// The interface of the chip that `config` describes.
    pub fn new(config: &Config) -> Self {
        Self {
            bus_errors: repeat(config.partitions, Signal::default),
            start_bit: constant(CONTROL_START as usize),
            acknowledge_bit: constant(CONTROL_ACKNOWLEDGE as usize),
            stop_bit: constant(CONTROL_STOP as usize),
            decoder: AddressDecoder::new(config.sms()),
            registers: HostRegisters::new(config),
            monitor: Monitor::new(config.partitions),
            stopwatch: Stopwatch::new(),
            tally: Tally::new(config.sms()),
            ..Self::default()
        }
    }
}

impl Logic for HostInterface {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.port.axil, &mut self.axil);
        self.decoder.address.next = self.port.access.val().data.address;
        self.written.next = self.port.access.val().data.data;
        self.idle.next = self.monitor.outcome.val().status == Status::Idle
            || self.monitor.outcome.val().status == Status::Done;

        self.action.next = Action::Refuse;
        if !self.port.access.val().valid {
            self.action.next = Action::Rest;
        } else if self.awaiting.q.val() {
            self.action.next = Action::Await;
        } else if self.port.access.val().data.write {
            if self.decoder.region.val() == Region::Launch && self.idle.val() {
                self.action.next = Action::Configure;
            } else if self.decoder.chip_register.val() == ChipRegister::Control {
                if (self.written.val() & self.start_bit.val()).any() {
                    if self.idle.val() {
                        self.action.next = Action::Start;
                    }
                } else if (self.written.val() & self.acknowledge_bit.val()).any() {
                    self.action.next = Action::Acknowledge;
                } else if (self.written.val() & self.stop_bit.val()).any() {
                    self.action.next = Action::Stop;
                } else {
                    self.action.next = Action::Show;
                }
            }
        } else if self.decoder.region.val() == Region::Total
            || self.decoder.region.val() == Region::Sm
        {
            self.action.next = Action::AskSms;
        } else if self.decoder.region.val() == Region::Cache {
            self.action.next = Action::AskCaches;
        } else if self.decoder.chip_register.val() == ChipRegister::Cycles {
            self.action.next = Action::AskStopwatch;
        } else if self.decoder.region.val() != Region::Unmapped {
            self.action.next = Action::Show;
        }

        self.commands.valid.next = true;
        self.commands.data.next.broadcast = self.decoder.region.val() != Region::Sm;
        self.commands.data.next.sm = self.decoder.sm.val();
        self.commands.data.next.command.index = self.decoder.index.val();
        self.commands.data.next.command.value = self.written.val();
        self.commands.data.next.command.kind = CommandKind::Configure;
        match self.action.val() {
            Action::Configure => {}
            Action::Start => self.commands.data.next.command.kind = CommandKind::Start,
            Action::Stop => self.commands.data.next.command.kind = CommandKind::Stop,
            Action::AskSms => self.commands.data.next.command.kind = CommandKind::Read,
            _ => self.commands.valid.next = false,
        }
        self.sent.next = self.commands.valid.val() && self.commands.ready.val();

        self.tally.dispatch.next = self.dispatch.val();
        self.tally.report.next = self.report.val();
        self.stopwatch.core_clock.next = self.clock.val();
        self.stopwatch.shader_clock.next = self.shader_clock.val();
        self.stopwatch.running.next = self.monitor.outcome.val().status == Status::Running;
        self.stopwatch.ask.next = self.action.val() == Action::AskStopwatch;
        self.reply.next = self.tally.sum.val();
        if self.stopwatch.count.val().valid {
            self.reply.next = self.stopwatch.count.val();
        }
        self.asked_caches.d.next = self.action.val() == Action::AskCaches;
        self.reading.next.valid = self.asked_caches.q.val();
        self.reading.next.data.counter = self.decoder.index.val().get_bits::<4>(0);
        self.reading.next.data.sum = 0.into();
        if self.relayed.val().valid {
            self.reply.next.valid = true;
            self.reply.next.data = self.relayed.val().data.sum.get_bits::<64>(0);
        }

        self.registers.region.next = self.decoder.region.val();
        self.registers.index.next = self.decoder.index.val();
        self.registers.chip_register.next = self.decoder.chip_register.val();
        self.registers.launch_value.next.valid =
            self.action.val() == Action::Configure && self.sent.val();
        self.registers.launch_value.next.data = self.written.val();
        self.registers.upper_value.next.valid = self.reply.val().valid;
        self.registers.upper_value.next.data = self.reply.val().data.get_bits::<32>(32);
        self.registers.outcome.next = self.monitor.outcome.val();
        self.registers.progress.next = self.progress.val();
        self.page_directory.next = self.registers.page_directory.val();

        self.monitor.start.next = self.action.val() == Action::Start && self.sent.val();
        self.started.d.next = self.monitor.start.val();
        self.start.next = self.started.q.val();
        self.monitor.acknowledge.next = self.action.val() == Action::Acknowledge;
        self.monitor.progress.next = self.progress.val();
        self.monitor.report.next = self.report.val();
        for p in 0..self.bus_errors.len() {
            self.monitor.bus_errors[p].next = self.bus_errors[p].val();
        }
        self.irq.next = self.monitor.irq.val();
        self.halt.next = self.monitor.outcome.val().status == Status::Faulted;

        self.port.answer.next.valid = false;
        self.port.answer.next.data.refused = self.action.val() == Action::Refuse;
        self.port.answer.next.data.data = self.registers.value.val();
        match self.action.val() {
            Action::Rest => {}
            Action::Configure => self.port.answer.next.valid = self.sent.val(),
            Action::Start => self.port.answer.next.valid = self.sent.val(),
            Action::Stop => self.port.answer.next.valid = self.sent.val(),
            Action::AskSms => self.awaiting.d.next = self.sent.val(),
            Action::AskStopwatch => self.awaiting.d.next = self.stopwatch.asked.val(),
            Action::AskCaches => self.awaiting.d.next = true,
            Action::Await => {
                self.awaiting.d.next = !self.reply.val().valid;
                self.port.answer.next.valid = self.reply.val().valid;
                self.port.answer.next.data.data = self.reply.val().data.get_bits::<32>(0);
            }
            _ => self.port.answer.next.valid = true,
        }
    }
}
