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

    sms: Constant<Bits<9>>,
    missing: Reg<Core, Bits<9>>,
    total: Reg<Core, Bits<SUM_BITS>>,
    complete: Reg<Core, bool>,
}

impl Tally {
    pub fn new(sms: usize) -> Self {
        Self { sms: constant(sms), ..Self::default() }
    }
}

impl Logic for Tally {
    #[hdl_gen]
    fn update(&mut self) {
        self.complete.d.next = false;
        if self.dispatch.val().valid && self.dispatch.val().data.command.kind == CommandKind::Read {
            self.total.d.next = 0.into();
            self.missing.d.next = 1.into();
            if self.dispatch.val().data.broadcast {
                self.missing.d.next = self.sms.val();
            }
        } else if self.report.val().valid
            && self.report.val().data.message.kind == ReportKind::Value
        {
            self.total.d.next =
                self.total.q.val() + self.report.val().data.message.value.get_bits::<SUM_BITS>(0);
            self.missing.d.next = self.missing.q.val() - 1;
            self.complete.d.next = self.missing.q.val() == 1;
        }
        self.sum.next.valid = self.complete.q.val();
        self.sum.next.data = self.total.q.val().get_bits::<64>(0);
    }
}
