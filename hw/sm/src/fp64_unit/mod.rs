//! The double-precision lanes, with the stages that feed them and write their results back.

mod results;
mod shared;
mod source;

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit, WARP_SIZE};
use tesla_lanes::fp64::{Fp64, Fp64Operation, LATENCY};
use tesla_vocabulary::{Modifiers, Op};

use results::{Destination, Results};
pub use shared::SharedFp64;
use source::Source;

use super::pipe::{LaneSequencer, PipePort, SOURCES};
use super::types::{Dispatch, Mask, Physical, ScoreboardTag};

/// Clocks from an instruction's issue until its first thread enters the lane: two to issue, seven until the
/// first row of the last source's high word has come, and two to buffer it.
const LEAD: usize = 11;

/// Runs a warp's double-precision instruction on one lane in 32 clocks, or on two in 16.
///
/// Shader domain; an instruction at most that often, and it never stalls. It has no read ports
/// of its own, but borrows the SPs' for eight clocks: low words first, then high words.
///
/// To reach the dependent latency of the table, an instruction retires up to six clocks
/// before its last row is written, which is still before any reader's sweep gets there. It retires
/// an even number of clocks after its issue, and so never together with one of the SPs'. Inside a
/// [`SharedFp64`] it retires as its last threads leave the lanes.
#[derive(LogicBlock, Part)]
pub struct Fp64Unit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The core. Its writes yield only to the SPs'.
    pub port: PipePort,

    /// The reads of `a`, `b` and `c` start a clock apart, as the SPs' do.
    stagger: [Delay<Shader, Maybe<Physical>>; SOURCES],
    sources: [Source; SOURCES],
    /// The instruction whose operands were last read.
    #[part(default = Reg::without_reset())]
    reading: Reg<Shader, Instruction>,
    /// The one whose threads are being looked up. Its mask shifts down.
    running: Reg<Shader, Maybe<Instruction>>,
    sequencer: LaneSequencer,
    /// The threads that enter the lanes.
    entering: Delay<Shader, Entering>,
    lanes: Vec<Fp64>,
    /// Those that leave them.
    leaving: Delay<Shader, Destination>,
    results: Results,
    /// The thread with whose result the instruction retires, two clocks before the dependent issue.
    retiring: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Instruction {
    op: Op,
    modifiers: Modifiers,
    value: Word,
    tag: ScoreboardTag,
    d: Physical,
    /// The threads that have a result to write.
    mask: Mask,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Entering {
    op: Op,
    modifiers: Modifiers,
    value: Word,
    destination: Destination,
}

impl Fp64Unit {
    /// The unit, idle.
    pub fn new(config: &Config) -> Self {
        let pipe = Pipe::of(Unit::Fp64);
        let lanes = config.fp64_lanes;
        let early = || ((pipe.latency)(config) - 2 - LEAD - LATENCY) * lanes;
        let retiring = if (pipe.shared)(config) { WARP_SIZE - lanes } else { early() };
        assert!(retiring < WARP_SIZE, "the table's latency is one that the lanes can have");
        Self {
            port: PipePort::new(pipe),
            sequencer: LaneSequencer::new(lanes),
            retiring,
            stagger: std::array::from_fn(Delay::new),
            sources: std::array::from_fn(|_| Source::new(lanes)),
            lanes: repeat(lanes, Fp64::default),
            results: Results::new(lanes),
            leaving: Delay::new(LATENCY),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl Fp64Unit {
    /// Starts the reads of a new instruction, and holds it until its operands come.
    fn read_operands(&mut self) {
        let dispatch = self.port.dispatch.val();
        let Dispatch { op, modifiers, value, tag, d, a, b, c, mask, .. } = dispatch.data;
        if dispatch.valid {
            let mask = if d.valid { mask } else { 0.into() };
            self.reading.set(Instruction { op, modifiers, value, tag, d: d.data, mask });
        }
        for (i, register) in [a, b, c].into_iter().enumerate() {
            let source = &mut self.sources[i];
            source.start.next = self.stagger[i].delay(Maybe::new(dispatch.valid, register));
            self.port.reads[i].offer(source.read.val().valid, source.read.val().data);
            source.row.next = self.port.rows[i].val().data;
        }
    }

    /// Looks the next threads' operands up.
    fn sequence(&mut self) -> Maybe<Entering> {
        let running = self.running.q();
        let step = self.sequencer.step(running.valid);
        let thread = concat(step.beat, step.lane);
        let Instruction { op, modifiers, value, tag, d, mask } = running.data;
        for source in &mut self.sources {
            source.thread.next = Maybe::new(running.valid, thread);
        }
        if self.sources[2].arrives.val() {
            self.running.set(Maybe::new(true, self.reading.q()));
        } else if running.valid {
            let rest = Instruction { mask: mask >> self.lanes.len() as u64, ..running.data };
            self.running.set(Maybe::new(!step.ends_warp, rest));
        }
        let pair = !matches!(op, Op::Dset | Op::D2f | Op::D2i);
        let destination = Destination { tag, d, pair, thread, active: mask.resize() };
        Maybe::new(running.valid, Entering { op, modifiers, value, destination })
    }
}

impl Logic for Fp64Unit {
    #[hdl_gen]
    fn update(&mut self) {
        self.port.report_nothing();
        self.read_operands();
        let step = self.sequence();

        let entering = self.entering.delay(step);
        let Entering { op, modifiers, value, destination } = entering.data;
        for (i, lane) in self.lanes.iter_mut().enumerate() {
            let operands = Array::<_, SOURCES>::from_fn(|s| self.sources[s].operands[i].val());
            // An absent register reads as zero, and so does an absent value: one of them is `b`.
            let b = operands[1] | value.resize::<64>() << 32;
            let operation = Fp64Operation { op, modifiers, a: operands[0], b, c: operands[2] };
            let works = entering.valid && destination.active.get_bit(i);
            lane.operation.next = Maybe::new(works, operation);
            self.results.results[i].next = lane.result.val().data;
        }

        let leaving = self.leaving.delay(Maybe::new(entering.valid, destination));
        self.results.destination.next = leaving;
        connect(&mut self.results.write, &mut self.port.write);
        self.port.retire.next =
            leaving.when(leaving.data.thread == self.retiring as u64).map(|it| it.tag);
    }
}
