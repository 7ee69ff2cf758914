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
    #[part(default = CrossingFifo::new(4))]
    cues: CrossingFifo<Core, Shader, Cue>,
    counting: Reg<Shader, bool>,
    /// The shader clocks from a start to a stop.
    cycles: Reg<Shader, Bits<64>>,
    #[part(default = CrossingFifo::new(2))]
    counts: CrossingFifo<Shader, Core, Bits<64>>,
}

impl Logic for Stopwatch {
    #[hdl_gen]
    fn update(&mut self) {
        // The core side: a start or a stop goes before a read.
        let (running, room) = (self.running.val(), self.cues.push.ready.val());
        let changed = running != self.told.q();
        let change = if running { Cue::Start } else { Cue::Stop };
        self.cues.push.offer(changed || self.ask.val(), if changed { change } else { Cue::Read });
        self.asked.next = self.ask.val() && room && !changed;
        if room {
            self.told.set(running);
        }
        self.counts.pop.accept(true);
        self.count.next = self.counts.pop.taken();

        // The shader side.
        self.cues.pop.accept(true);
        let cue = self.cues.pop.taken();
        self.counting.set(cue.is(Cue::Start) || (self.counting.q() && !cue.is(Cue::Stop)));
        if cue.is(Cue::Start) {
            self.cycles.set(0.into());
        } else if self.counting.q() {
            self.cycles.set(self.cycles.q() + 1);
        }
        self.counts.push.offer(cue.is(Cue::Read), self.cycles.q());
    }
}
