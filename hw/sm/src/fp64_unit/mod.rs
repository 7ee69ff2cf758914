//! The double-precision lane, with the stages that feed it and write its results back.

mod results;
mod source;

use tesla_hdl::prelude::*;
use tesla_lanes::fp64::{Fp64, LATENCY};
use tesla_vocabulary::{Modifiers, Op};

use results::{Destination, Results};
use source::Source;

use super::register_file::RESERVED_PORTS;
use super::types::{Dispatch, Mask, Physical, Row, RowWrite, ScoreboardTag};

/// Clocks from an instruction's issue to that of one that needs its result.
const DEPENDENT_LATENCY: usize = 48;
/// Clocks from its issue until its first thread enters the lane: two to issue, seven until the
/// first row of the last source's high word has come, and two to buffer it.
const LEAD: usize = 11;
/// The thread with whose result the instruction retires, two clocks before the dependent issue.
const RETIRING: u64 = (DEPENDENT_LATENCY - 2 - LEAD - LATENCY) as u64;

/// Runs a warp's double-precision instruction on one lane, a thread in each of 32 clocks.
///
/// Shader domain; an instruction at most every 32 clocks, and it never stalls. It has no read ports
/// of its own, but borrows the SPs' for eight clocks: low words first, then high words.
///
/// The dependent latency is 48 clocks. To reach that, an instruction retires up to six clocks
/// before its last row is written, which is still before any reader's sweep gets there. It retires
/// an even number of clocks after its issue, and so never together with one of the SPs'.
#[derive(LogicBlock, Part)]
pub struct Fp64Unit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// An instruction.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Reads of `a`, `b` and `c`, on the register file's reserved ports, which never refuse.
    pub reads: [Signal<Out, Maybe<Maybe<Physical>>>; RESERVED_PORTS],
    /// Their rows.
    pub rows: [Signal<In, Row>; RESERVED_PORTS],
    /// Results, on a write port that yields only to the SPs.
    pub write: Sender<RowWrite>,
    /// The instruction whose result may be read.
    pub retire: Signal<Out, Maybe<ScoreboardTag>>,

    /// The reads of `a`, `b` and `c` start a clock apart, as the SPs' do.
    stagger: [Delay<Shader, Maybe<Physical>>; RESERVED_PORTS],
    sources: [Source; RESERVED_PORTS],
    /// The instruction whose operands were last read.
    reading: Reg<Shader, Job>,
    /// The one whose threads are being looked up. Its mask shifts down.
    running: Reg<Shader, Maybe<Job>>,
    thread: Reg<Shader, Bits<5>>,
    /// The thread that enters the lane.
    entering: Delay<Shader, Entering>,
    lane: Box<Fp64>,
    /// The thread that leaves it.
    leaving: Delay<Shader, Destination>,
    results: Results,

    start: Signal<Local, Maybe<Maybe<Physical>>>,
    job: Signal<Local, Job>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Job {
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
    pub fn new() -> Self {
        Self {
            stagger: std::array::from_fn(Delay::new),
            sources: std::array::from_fn(|_| Source::new()),
            entering: Delay::new(1),
            lane: Box::new(Fp64::new()),
            leaving: Delay::new(LATENCY),
            ..Self::default()
        }
    }
}

impl Logic for Fp64Unit {
    #[hdl_gen]
    fn update(&mut self) {
        if self.dispatch.val().valid {
            self.reading.d.next.op = self.dispatch.val().data.op;
            self.reading.d.next.modifiers = self.dispatch.val().data.modifiers;
            self.reading.d.next.value = self.dispatch.val().data.value;
            self.reading.d.next.tag = self.dispatch.val().data.tag;
            self.reading.d.next.d = self.dispatch.val().data.d.data;
            self.reading.d.next.mask = 0.into();
            if self.dispatch.val().data.d.valid {
                self.reading.d.next.mask = self.dispatch.val().data.mask;
            }
        }
        self.start.next.valid = self.dispatch.val().valid;
        self.start.next.data = self.dispatch.val().data.a;
        self.stagger[0].d.next = self.start.val();
        self.start.next.data = self.dispatch.val().data.b;
        self.stagger[1].d.next = self.start.val();
        self.start.next.data = self.dispatch.val().data.c;
        self.stagger[2].d.next = self.start.val();
        for i in 0..RESERVED_PORTS {
            self.sources[i].start.next = self.stagger[i].q.val();
            self.reads[i].next = self.sources[i].read.val();
            self.sources[i].row.next = self.rows[i].val();
            self.sources[i].running.next = self.running.q.val().valid;
            self.sources[i].thread.next = self.thread.q.val();
        }

        self.job.next = self.running.q.val().data;
        if self.running.q.val().valid {
            self.thread.d.next = self.thread.q.val() + 1;
            self.running.d.next.valid = !self.thread.q.val().all();
            self.running.d.next.data.mask = self.job.val().mask >> 1;
        }
        if self.sources[2].arrives.val() {
            self.running.d.next.valid = true;
            self.running.d.next.data = self.reading.q.val();
        }
        self.entering.d.next.valid = self.running.q.val().valid;
        self.entering.d.next.data.op = self.job.val().op;
        self.entering.d.next.data.modifiers = self.job.val().modifiers;
        self.entering.d.next.data.value = self.job.val().value;
        self.entering.d.next.data.destination.tag = self.job.val().tag;
        self.entering.d.next.data.destination.d = self.job.val().d;
        self.entering.d.next.data.destination.pair = self.job.val().op != Op::Dset
            && self.job.val().op != Op::D2f
            && self.job.val().op != Op::D2i;
        self.entering.d.next.data.destination.thread = self.thread.q.val();
        self.entering.d.next.data.destination.active = self.job.val().mask.get_bit(0);

        // An absent register reads as zero, and so does an absent value: one of them is `b`.
        self.lane.operation.next.valid =
            self.entering.q.val().valid && self.entering.q.val().data.destination.active;
        self.lane.operation.next.data.op = self.entering.q.val().data.op;
        self.lane.operation.next.data.modifiers = self.entering.q.val().data.modifiers;
        self.lane.operation.next.data.a = self.sources[0].operand.val();
        self.lane.operation.next.data.b = self.sources[1].operand.val()
            | (bit_cast::<64, 32>(self.entering.q.val().data.value) << 32);
        self.lane.operation.next.data.c = self.sources[2].operand.val();
        self.leaving.d.next.valid = self.entering.q.val().valid;
        self.leaving.d.next.data = self.entering.q.val().data.destination;

        self.results.destination.next = self.leaving.q.val();
        self.results.result.next = self.lane.result.val().data;
        connect(&mut self.results.write, &mut self.write);
        self.retire.next.valid =
            self.leaving.q.val().valid && self.leaving.q.val().data.thread == RETIRING;
        self.retire.next.data = self.leaving.q.val().data.tag;
    }
}
