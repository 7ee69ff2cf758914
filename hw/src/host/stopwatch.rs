//! The count of a launch's shader cycles.

use tesla_hdl::prelude::*;

/// What the core side asks of the counter. One queue carries them all, so they stay in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Cue {
    #[default]
    Stop,
    Start,
    Read,
}

/// Counts shader clocks while a launch runs, for the core domain to read.
///
/// Starting and stopping cross the same queue, so its delay cancels. A read takes 3 clocks of each
/// domain, and one more of the shader's.
#[derive(LogicBlock, Part)]
pub(super) struct Stopwatch {
    /// The core clock.
    pub core_clock: Signal<In, Clk<Core>>,
    /// The shader clock.
    pub shader_clock: Signal<In, Clk<Shader>>,
    /// A launch runs. Rising clears the count.
    pub running: Signal<In, bool>,
    /// Asks for the count, until `asked`. One read at a time.
    pub ask: Signal<In, bool>,
    /// The question is on its way.
    pub asked: Signal<Out, bool>,
    /// The answer.
    pub count: Signal<Out, Maybe<Bits<64>>>,

    /// The last value of `running` that went into the queue.
    told: Reg<Core, bool>,
    cues: CrossingFifo<Core, Shader, Cue>,
    counter: CycleCounter,
    counts: CrossingFifo<Shader, Core, Bits<64>>,
}

impl Stopwatch {
    pub fn new() -> Self {
        Self { cues: CrossingFifo::new(4), counts: CrossingFifo::new(2), ..Self::default() }
    }
}

impl Logic for Stopwatch {
    #[hdl_gen]
    fn update(&mut self) {
        self.cues.push_clock.next = self.core_clock.val();
        self.cues.push.valid.next = self.ask.val();
        self.cues.push.data.next = Cue::Read;
        self.asked.next = self.ask.val() && self.cues.push.ready.val();
        if self.running.val() != self.told.q.val() {
            self.asked.next = false;
            self.cues.push.valid.next = true;
            self.cues.push.data.next = Cue::Stop;
            if self.running.val() {
                self.cues.push.data.next = Cue::Start;
            }
            if self.cues.push.ready.val() {
                self.told.d.next = self.running.val();
            }
        }

        self.cues.pop_clock.next = self.shader_clock.val();
        self.cues.pop.ready.next = true;
        self.counter.start.next =
            self.cues.pop.valid.val() && self.cues.pop.data.val() == Cue::Start;
        self.counter.stop.next = self.cues.pop.valid.val() && self.cues.pop.data.val() == Cue::Stop;
        self.counts.push_clock.next = self.shader_clock.val();
        self.counts.push.valid.next =
            self.cues.pop.valid.val() && self.cues.pop.data.val() == Cue::Read;
        self.counts.push.data.next = self.counter.count.val();

        self.counts.pop_clock.next = self.core_clock.val();
        self.counts.pop.ready.next = true;
        self.count.next.valid = self.counts.pop.valid.val();
        self.count.next.data = self.counts.pop.data.val();
    }
}

/// Counts the shader clocks from `start` to `stop`.
#[derive(LogicBlock, Part)]
struct CycleCounter {
    /// The shader clock.
    clock: Signal<In, Clk<Shader>>,
    /// Count from zero.
    start: Signal<In, bool>,
    /// Hold the count.
    stop: Signal<In, bool>,
    /// The count.
    count: Signal<Out, Bits<64>>,

    running: Reg<Shader, bool>,
    cycles: Reg<Shader, Bits<64>>,
}

impl Logic for CycleCounter {
    #[hdl_gen]
    fn update(&mut self) {
        self.running.d.next = self.start.val() || (self.running.q.val() && !self.stop.val());
        if self.start.val() {
            self.cycles.d.next = 0.into();
        } else if self.running.q.val() {
            self.cycles.d.next = self.cycles.q.val() + 1;
        }
        self.count.next = self.cycles.q.val();
    }
}
