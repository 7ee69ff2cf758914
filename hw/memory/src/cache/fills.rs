//! The lines on their way into a cache.

use tesla_hdl::prelude::*;

use super::{CachePlan, FILL_BITS, Fill, Line};

/// A line that reads wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Record {
    /// The line.
    line: Line,
    /// Its sectors that have not come.
    missing: Bits<4>,
    /// The reads; none in a free record.
    waiters: Bits<7>,
}

/// A cache's miss status registers: each follows one line, from its miss until the last read that
/// waited for it has been answered. Until then the line must not be replaced.
///
/// Core domain. Its outputs are combinational.
#[derive(LogicBlock, Part)]
pub(super) struct Fills {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The line of the read that is being looked up.
    pub line: Signal<In, Line>,
    /// A record follows that line.
    pub followed: Signal<Out, bool>,
    /// That record, or else a free one, if there is one.
    pub fill: Signal<Out, Maybe<Fill>>,
    /// The read waits on that record.
    pub wait: Signal<In, bool>,

    /// A sector comes for this record.
    pub arrival: Signal<In, Maybe<Fill>>,
    /// Its line.
    pub arrival_line: Signal<Out, Line>,

    /// The record of the read that has waited longest.
    pub oldest: Signal<In, Fill>,
    /// Its line has come whole.
    pub complete: Signal<Out, bool>,
    /// That read has been answered.
    pub answered: Signal<In, bool>,

    sectors: Constant<Bits<4>>,
    record: Signal<Local, Record>,
    records: Vec<Reg<Core, Record>>,
}

impl Fills {
    pub fn new(plan: &CachePlan, fills: usize) -> Self {
        let records = repeat(fills, Reg::default);
        Self { sectors: constant(plan.sectors()), records, ..Self::default() }
    }
}

impl Logic for Fills {
    #[hdl_gen]
    fn update(&mut self) {
        self.followed.next = false;
        self.fill.next.valid = false;
        self.fill.next.data = 0.into();
        self.arrival_line.next = 0.into();
        self.complete.next = false;
        for i in 0..self.records.len() {
            self.record.next = self.records[i].q.val();
            if self.record.val().waiters.any() && self.record.val().line == self.line.val() {
                self.followed.next = true;
                self.fill.next.valid = true;
                self.fill.next.data = i.to_bits::<FILL_BITS>();
            } else if !self.record.val().waiters.any() && !self.fill.val().valid {
                self.fill.next.valid = true;
                self.fill.next.data = i.to_bits::<FILL_BITS>();
            }
            if self.arrival.val().data == i.to_bits::<FILL_BITS>() {
                self.arrival_line.next = self.record.val().line;
            }
            if self.oldest.val() == i.to_bits::<FILL_BITS>() {
                self.complete.next = !self.record.val().missing.any();
            }
        }

        for i in 0..self.records.len() {
            self.record.next = self.records[i].q.val();
            if self.wait.val() && self.fill.val().data == i.to_bits::<FILL_BITS>() {
                self.record.next.waiters = self.record.val().waiters + 1;
                if !self.followed.val() {
                    self.record.next.line = self.line.val();
                    self.record.next.missing = self.sectors.val();
                }
            }
            if self.arrival.val().valid && self.arrival.val().data == i.to_bits::<FILL_BITS>() {
                self.record.next.missing = self.record.val().missing - 1;
            }
            if self.answered.val() && self.oldest.val() == i.to_bits::<FILL_BITS>() {
                self.record.next.waiters = self.record.val().waiters - 1;
            }
            self.records[i].d.next = self.record.val();
        }
    }
}
