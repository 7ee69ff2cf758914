//! The RT core's reads, on their way to the L1 cache.

use tesla_hdl::prelude::*;
use tesla_memory::fetch::Fetch;
use tesla_vocabulary::{Caching, Space};

use super::l1::{sector_row, step_of};
use super::records::{Destination, Step, StepRow};
use crate::types::LaneMask;

/// Puts the RT core's reads among the threads' steps, each as a cached load of its first sector.
///
/// A read and a whole pass take turns. A read has latency 1 here, and a step none.
#[derive(LogicBlock, Part)]
pub struct FetchArbiter {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The threads' steps.
    pub steps: Receiver<Step>,
    /// The reads.
    pub fetches: Receiver<Fetch>,
    /// A step waits for the later stages to drain, so no read may go.
    pub draining: Signal<In, bool>,
    /// Both.
    #[part(arbitrated)]
    pub merged: Sender<Step>,

    waiting: Slice<Shader, Fetch>,
    /// A pass has begun, and not ended.
    in_pass: Reg<Shader, bool>,
    /// The last to go was a read.
    has_fetched: Reg<Shader, bool>,
}

impl Logic for FetchArbiter {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.fetches, &mut self.waiting.push);
        let (step, fetch) = (self.steps.offered(), self.waiting.pop.offered());
        let yields =
            self.in_pass.q() || self.draining.val() || (self.has_fetched.q() && step.valid);
        let reads = fetch.valid && !yields;
        self.merged.offer(reads || step.valid, if reads { load(fetch.data) } else { step.data });
        self.waiting.pop.accept(reads && self.merged.ready.val());
        self.steps.accept(!reads && self.merged.ready.val());
        if self.merged.fire() {
            self.has_fetched.set(reads);
            self.in_pass.set(!reads && !step.data.ends_pass);
        }
    }
}

/// The step of a read. It ends no instruction.
#[hdl_fn]
fn load(fetch: Fetch) -> Step {
    let leader = fetch.address & !bits::<32>(63);
    let destination = Destination {
        fetch: true,
        register: fetch.tag.resize(),
        lanes: LaneMask::mask(),
        ..Destination::default()
    };
    let row = StepRow { destination, ..sector_row(leader.resize()) };
    let mut step = Step { leader, begins_pass: true, ..step_of(Space::Global, false, row) };
    step.access.caching = Caching::All;
    step
}
