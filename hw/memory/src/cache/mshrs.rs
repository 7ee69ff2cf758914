//! The lines on their way into a cache.

use tesla_hdl::prelude::*;

use super::{CachePlan, Line, MshrIndex};

/// A line that reads wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Mshr {
    /// The line.
    line: Line,
    /// Its sectors that have not come.
    missing: Bits<4>,
    /// The reads; none in a free MSHR.
    waiters: Bits<7>,
}

/// A cache's miss status holding registers: each follows one line, from its miss until the last
/// read that waited for it has been answered. Until then the line must not be replaced.
///
/// Core domain. Its outputs are combinational.
#[derive(LogicBlock, Part)]
pub(super) struct Mshrs {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The line of the read that is being looked up.
    pub line: Signal<In, Line>,
    /// An MSHR follows that line.
    pub followed: Signal<Out, bool>,
    /// That MSHR, or else a free one, if there is one.
    pub mshr: Signal<Out, Maybe<MshrIndex>>,
    /// The read waits on that MSHR.
    pub wait: Signal<In, bool>,

    /// A sector comes for this MSHR.
    pub arrival: Signal<In, Maybe<MshrIndex>>,
    /// Its line.
    pub arrival_line: Signal<Out, Line>,

    /// The MSHR of the read that has waited longest.
    pub oldest: Signal<In, MshrIndex>,
    /// Its line has come whole.
    pub complete: Signal<Out, bool>,
    /// That read has been answered.
    pub answered: Signal<In, bool>,

    /// The sectors in a line.
    sectors: usize,
    entries: Vec<Reg<Core, Mshr>>,
}

impl Mshrs {
    pub fn new(plan: &CachePlan, mshrs: usize) -> Self {
        let entries = repeat(mshrs, Reg::default);
        Self { sectors: plan.sectors(), entries, ..Self::default() }
    }
}

impl Logic for Mshrs {
    #[hdl_gen]
    fn update(&mut self) {
        let (line, arrival, oldest) = (self.line.val(), self.arrival.val(), self.oldest.val());
        let mut followed = false;
        let mut mshr: Maybe<MshrIndex> = Maybe::default();
        self.arrival_line.next = 0.into();
        self.complete.next = false;
        for (i, entry) in self.entries.iter().enumerate() {
            let is_free = !entry.q().waiters.any();
            let follows = !is_free && entry.q().line == line;
            followed |= follows;
            if follows || (is_free && !mshr.valid) {
                mshr = Maybe::new(true, i.to_bits());
            }
            if arrival.data == i as u64 {
                self.arrival_line.next = entry.q().line;
            }
            if oldest == i as u64 {
                self.complete.next = !entry.q().missing.any();
            }
        }
        self.followed.next = followed;
        self.mshr.next = mshr;
        assert!(!self.wait.val() || mshr.valid, "a read waits only if it has an MSHR");

        for (i, entry) in self.entries.iter_mut().enumerate() {
            let mut next = entry.q();
            if self.wait.val() && mshr.data == i as u64 {
                next.waiters = next.waiters + 1;
                if !followed {
                    next = Mshr { line, missing: self.sectors.to_bits(), ..next };
                }
            }
            if arrival.is(i.to_bits()) {
                next.missing = next.missing - 1;
            }
            if self.answered.val() && oldest == i as u64 {
                next.waiters = next.waiters - 1;
            }
            entry.set(next);
        }
    }
}
