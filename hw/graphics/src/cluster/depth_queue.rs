//! Quads whose depth tests are in flight.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Request, Response};
use tesla_memory::raster::{QuadMask, depth_request};
use tesla_vocabulary::graphics::Targets;

use super::records::{DeepQuad, Quad};

/// The most quads that wait.
pub const IN_FLIGHT: usize = 64;
/// The tag of a test.
type Test = Bits<{ IN_FLIGHT.ilog2() as usize }>;

/// Sends quads' depths to the ROPs, and gives the quads back in order, with the pixels that passed.
///
/// The partitions answer in any order. A quad needs no test if it has no pixel left, or there is no
/// depth surface.
///
/// Core domain; one quad a clock. Latency 3 for a quad that needs no test.
#[derive(LogicBlock, Part)]
pub struct DepthQueue {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The surfaces.
    pub targets: Signal<In, Targets>,
    /// Quads to test.
    pub push: Receiver<DeepQuad>,
    /// The same, tested.
    pub pop: Sender<Quad>,
    /// Depth requests.
    pub requests: Sender<Request>,
    /// Their answers.
    pub response: Signal<In, Maybe<Response>>,

    quads: usize,
    waiting: Fifo<Core, Quad>,
    /// The next test to send, and the next to leave.
    head: Reg<Core, Test>,
    tail: Reg<Core, Test>,
    answered: Reg<Core, Bits<IN_FLIGHT>>,
    verdicts: Ram<Core, QuadMask, { Test::BITS }>,
    /// The quad whose verdict has been read.
    leaving: Stage<Core, Quad>,
}

impl DepthQueue {
    /// A queue in which this many quads can wait: a power of two from 4 to 64.
    pub fn new(quads: usize) -> Self {
        Self { quads, waiting: Fifo::new(quads - 1), ..Self::default() }
    }

    #[hdl_fn]
    fn needs_test(&self, quad: Quad) -> bool {
        self.targets.val().has_depth && quad.coverage.any()
    }
}

impl Logic for DepthQueue {
    #[hdl_gen]
    fn update(&mut self) {
        let last_test = self.quads as u64 - 1;
        let Targets { depth_base, depth_pitch, .. } = self.targets.val();
        let Maybe { valid, data: DeepQuad { quad, depths } } = self.push.offered();
        let (tests, room) = (self.needs_test(quad), self.waiting.push.ready.val());
        let sector = quad.sector(depth_base, depth_pitch);
        let request = depth_request(sector, quad.place(), depths.map(|depth| depth.resize()));
        self.requests
            .offer(valid && tests && room, Request { tag: self.head.q().resize(), ..request });
        self.push.accept(room && (!tests || self.requests.ready.val()));
        self.waiting.push.offer(self.push.fire(), quad);
        if self.requests.fire() {
            self.head.set((self.head.q() + 1) & last_test);
        }

        let Maybe { valid: arrives, data: response } = self.response.val();
        let test: Test = response.tag.resize();
        self.verdicts.write(arrives, test, response.data[0].resize());
        let mut answered = self.answered.q();
        if arrives {
            assert!(!answered.get_bit(test.index()), "a test is answered once");
            answered = answered | one_hot(test);
        }

        let (oldest, tail) = (self.waiting.pop.offered(), self.tail.q());
        let was_tested = self.needs_test(oldest.data);
        let is_decided = !was_tested || self.answered.q().get_bit(tail.index());
        self.leaving.push.offer(oldest.valid && is_decided, oldest.data);
        self.waiting.pop.accept(self.leaving.push.fire());
        let retires = self.leaving.push.fire() && was_tested;
        self.verdicts.read(retires, tail);
        if retires {
            self.tail.set((tail + 1) & last_test);
            answered = answered & !one_hot(tail);
        }
        self.answered.set(answered & (u64::MAX >> (63 - last_test)));

        let leaving = self.leaving.pop.offered();
        let coverage = if self.needs_test(leaving.data) {
            self.verdicts.data()
        } else {
            leaving.data.coverage
        };
        self.pop.offer(leaving.valid, Quad { coverage, ..leaving.data });
        self.leaving.pop.accept(self.pop.ready.val());
    }
}
