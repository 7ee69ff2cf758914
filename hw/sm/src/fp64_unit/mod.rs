//! The double-precision lane, with the stages that feed it and write its results back.

mod results;
mod source;

use tesla_hdl::prelude::*;
use tesla_lanes::fp64::{Fp64, Fp64Operation, LATENCY};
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
    reading: Reg<Shader, Instruction>,
    /// The one whose threads are being looked up. Its mask shifts down.
    running: Reg<Shader, Maybe<Instruction>>,
    thread: Reg<Shader, Bits<5>>,
    /// The thread that enters the lane.
    entering: Delay<Shader, Entering>,
    lane: Box<Fp64>,
    /// The thread that leaves it.
    leaving: Delay<Shader, Destination>,
    results: Results,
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
    pub fn new() -> Self {
        Self {
            stagger: std::array::from_fn(Delay::new),
            entering: Delay::new(1),
            lane: Box::new(Fp64::new()),
            leaving: Delay::new(LATENCY),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl Fp64Unit {
    /// Starts the reads of a new instruction, and holds it until its operands come.
    fn read_operands(&mut self) {
        let dispatch = self.dispatch.val();
        let Dispatch { op, modifiers, value, tag, d, a, b, c, mask, .. } = dispatch.data;
        if dispatch.valid {
            let mask = if d.valid { mask } else { 0.into() };
            self.reading.set(Instruction { op, modifiers, value, tag, d: d.data, mask });
        }
        for (i, register) in [a, b, c].into_iter().enumerate() {
            let source = &mut self.sources[i];
            source.start.next = self.stagger[i].delay(Maybe::new(dispatch.valid, register));
            self.reads[i].next = source.read.val();
            source.row.next = self.rows[i].val();
        }
    }

    /// Looks the next thread's operands up.
    fn sequence(&mut self) -> Maybe<Entering> {
        let (running, thread) = (self.running.q(), self.thread.q());
        let Instruction { op, modifiers, value, tag, d, mask } = running.data;
        for source in &mut self.sources {
            source.thread.next = Maybe::new(running.valid, thread);
        }
        if running.valid {
            self.thread.set(thread + 1);
            self.running
                .set(Maybe::new(!thread.all(), Instruction { mask: mask >> 1, ..running.data }));
        }
        if self.sources[2].arrives.val() {
            self.running.set(Maybe::new(true, self.reading.q()));
        }
        let pair = !matches!(op, Op::Dset | Op::D2f | Op::D2i);
        let destination = Destination { tag, d, pair, thread, active: mask.get_bit(0) };
        Maybe::new(running.valid, Entering { op, modifiers, value, destination })
    }
}

impl Logic for Fp64Unit {
    #[hdl_gen]
    fn update(&mut self) {
        self.read_operands();
        let step = self.sequence();

        let entering = self.entering.delay(step);
        let Entering { op, modifiers, value, destination } = entering.data;
        let operands = Array::<_, RESERVED_PORTS>::from_fn(|i| self.sources[i].operand.val());
        // An absent register reads as zero, and so does an absent value: one of them is `b`.
        let b = operands[1] | value.resize::<64>() << 32;
        let operation = Fp64Operation { op, modifiers, a: operands[0], b, c: operands[2] };
        self.lane.operation.next = Maybe::new(entering.valid && destination.active, operation);

        let leaving = self.leaving.delay(Maybe::new(entering.valid, destination));
        self.results.destination.next = leaving;
        self.results.result.next = self.lane.result.val().data;
        connect(&mut self.results.write, &mut self.write);
        self.retire.next = leaving.when(leaving.data.thread == RETIRING).map(|it| it.tag);
    }
}
