//! The state of the launch.

use tesla_hdl::prelude::*;
use tesla_isa::host::Fault;
use tesla_memory::link::{ReportKind, SectorAddress};
use tesla_memory::packet::ReportPacket;
use tesla_vocabulary::Status;

use super::Progress;

/// The low bits of a fault's report. A sector's address leaves them free.
const CODE_BITS: usize = 5;

/// Whether a launch runs, and how the last one ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Outcome {
    /// The state.
    pub status: Status,
    /// The code of the first fault.
    pub fault_kind: Bits<CODE_BITS>,
    /// The SM or partition that raised it.
    pub fault_unit: Bits<8>,
    /// The sector that a TLB could not translate.
    pub fault_address: SectorAddress,
}

/// Follows a launch from its start to its end or first fault, and raises the interrupt at either.
///
/// Core domain; latency 1.
#[derive(LogicBlock, Part)]
pub(super) struct Monitor {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A launch starts.
    pub start: Signal<In, bool>,
    /// Lower the interrupt.
    pub acknowledge: Signal<In, bool>,
    /// The work distributor's view.
    pub progress: Signal<In, Progress>,
    /// The report on the bus.
    pub report: Signal<In, Maybe<ReportPacket>>,
    /// Each partition has met an error.
    pub bus_errors: Vec<Signal<In, bool>>,
    /// The state.
    pub outcome: Signal<Out, Outcome>,
    /// The interrupt.
    pub irq: Signal<Out, bool>,

    does_not_fit: Constant<Bits<CODE_BITS>>,
    bus: Constant<Bits<CODE_BITS>>,
    seen: Signal<Local, Outcome>,
    state: Reg<Core, Outcome>,
    raised: Reg<Core, bool>,
}

impl Monitor {
    pub fn new(partitions: usize) -> Self {
        Self {
            bus_errors: repeat(partitions, Signal::default),
            does_not_fit: constant(Fault::DoesNotFit as usize),
            bus: constant(Fault::Bus as usize),
            ..Self::default()
        }
    }
}

impl Logic for Monitor {
    #[hdl_gen]
    fn update(&mut self) {
        self.seen.next = self.state.q.val();
        if self.start.val() {
            self.seen.next.status = Status::Running;
        } else if self.progress.val().finished {
            self.seen.next.status = Status::Done;
        }
        if self.progress.val().does_not_fit {
            self.seen.next.status = Status::Faulted;
            self.seen.next.fault_kind = self.does_not_fit.val();
        }
        if self.report.val().valid && self.report.val().data.message.kind == ReportKind::Fault {
            self.seen.next.status = Status::Faulted;
            self.seen.next.fault_kind =
                self.report.val().data.message.value.get_bits::<CODE_BITS>(0);
            self.seen.next.fault_address =
                self.report.val().data.message.value.get_bits::<27>(CODE_BITS);
            self.seen.next.fault_unit = self.report.val().data.sm;
        }
        for p in 0..self.bus_errors.len() {
            if self.bus_errors[p].val() {
                self.seen.next.status = Status::Faulted;
                self.seen.next.fault_kind = self.bus.val();
                self.seen.next.fault_unit = p.to_bits::<8>();
            }
        }

        if self.acknowledge.val() {
            self.raised.d.next = false;
        }
        if self.state.q.val().status != Status::Faulted
            && self.seen.val().status != self.state.q.val().status
        {
            self.state.d.next = self.seen.val();
            self.raised.d.next = self.seen.val().status != Status::Running;
        }
        self.outcome.next = self.state.q.val();
        self.irq.next = self.raised.q.val();
    }
}
