//! The answers to a read of the SMs' registers.

use tesla_hdl::prelude::*;
use tesla_memory::link::{CommandKind, ReportKind};
use tesla_memory::packet::{Dispatch, ReportPacket};

/// The sum of 256 words fits.
const SUM_BITS: usize = 40;

/// Adds up the values that a `Read` on the bus brings back: one SM's, or for a broadcast all.
///
/// Core domain. The sum follows the last value by a clock.
#[derive(LogicBlock, Part)]
pub(super) struct Tally {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The command on the bus.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// The report on the bus.
    pub report: Signal<In, Maybe<ReportPacket>>,
    /// The sum.
    pub sum: Signal<Out, Maybe<Bits<64>>>,

    sms: usize,
    missing: Reg<Core, Bits<9>>,
    total: Reg<Core, Bits<SUM_BITS>>,
    complete: Reg<Core, bool>,
}

impl Tally {
    pub fn new(sms: usize) -> Self {
        Self { sms, ..Self::default() }
    }
}

impl Logic for Tally {
    #[hdl_gen]
    fn update(&mut self) {
        let (dispatch, report) = (self.dispatch.val(), self.report.val());
        self.complete.set(false);
        if dispatch.valid && dispatch.data.command.kind == CommandKind::Read {
            self.total.set(0.into());
            self.missing.set(if dispatch.data.broadcast { self.sms.to_bits() } else { 1.into() });
        } else if report.valid && report.data.message.kind == ReportKind::Value {
            self.total.set(self.total.q() + report.data.message.value.resize::<SUM_BITS>());
            self.missing.set(self.missing.q() - 1);
            self.complete.set(self.missing.q() == 1);
        }
        self.sum.next = Maybe::new(self.complete.q(), self.total.q().resize());
    }
}
