//! The two SFUs, with the stages that feed them and write their results back.

use tesla_hdl::prelude::*;
use tesla_lanes::sfu::{LATENCY, Sfu, SfuOperation};
use tesla_vocabulary::{Modifiers, Op};

use super::collector::{Collector, RowAddress};
use super::types::{
    Beat, Dispatch, LANES, LaneMask, Physical, Row, RowWrite, ScoreboardTag, WarpIndex,
};

const SFUS: usize = 2;
const MULTIPLIERS: usize = LANES / SFUS;
/// Rows that can wait for the register file. An instruction starts only while half of them are
/// free, which is room for it and for all that are in the pipeline.
const BACKLOG: usize = 32;

/// Runs a warp's function on two SFUs in 16 clocks, or its multiply on their eight multipliers in 4.
///
/// Shader domain. A function's dependent latency is 28 clocks. To reach that, an instruction
/// retires with its third row: the fourth is written before any reader's sweep gets to it.
#[derive(LogicBlock, Part)]
pub struct SfuArray {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// An instruction.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Reads of the register file.
    pub reads: [Sender<Maybe<Physical>>; 2],
    /// Their rows.
    pub rows: [Signal<In, Maybe<Row>>; 2],
    /// This warp's operands are being read.
    pub collected: Signal<Out, Maybe<WarpIndex>>,
    /// There is room for another instruction.
    pub credit: Signal<Out, bool>,
    /// Results.
    pub write: Sender<RowWrite>,
    /// The instruction whose result may be read.
    pub retire: Signal<Out, Maybe<ScoreboardTag>>,

    collector: Collector,
    beat: Reg<Shader, Beat>,
    /// Which two lanes of the beat a function has come to.
    pair: Reg<Shader, Bits<2>>,
    entering: Delay<Shader, Entering>,
    arguments: Vec<Mux<Word, 2>>,
    sfus: Vec<Sfu>,
    leaving: Delay<Shader, Destination>,
    /// A function's results so far, shifting down by two lanes a clock.
    partial: Reg<Shader, Row>,
    results: Fifo<Shader, Finished>,

    backlog_limit: Constant<Bits<9>>,
    instruction: Signal<Local, Dispatch>,
    advance: Signal<Local, bool>,
    beat_ends: Signal<Local, bool>,
    lookup: Signal<Local, Maybe<RowAddress>>,
    operation: Signal<Local, Maybe<SfuOperation>>,
    row: Signal<Local, Row>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Entering {
    op: Op,
    modifiers: Modifiers,
    value: Word,
    pair: Bits<2>,
    destination: Destination,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Destination {
    tag: ScoreboardTag,
    d: Maybe<Physical>,
    beat: Beat,
    lanes: LaneMask,
    multiply: bool,
    beat_ends: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Finished {
    tag: ScoreboardTag,
    write: RowWrite,
}

impl SfuArray {
    /// The array, idle.
    pub fn new() -> Self {
        Self {
            collector: Collector::with_registers(1),
            entering: Delay::new(1),
            arguments: repeat(SFUS, || Mux::new(LANES / SFUS)),
            sfus: repeat(SFUS, Sfu::new),
            leaving: Delay::new(LATENCY),
            results: Fifo::new(BACKLOG),
            backlog_limit: constant(BACKLOG / 2),
            ..Self::default()
        }
    }
}

impl Logic for SfuArray {
    #[hdl_gen]
    fn update(&mut self) {
        self.collector.dispatch.next = self.dispatch.val();
        self.collected.next = self.collector.collected.val();

        // Once an instruction has begun, it takes a step in every clock.
        self.instruction.next = self.collector.jobs.data.val().instruction;
        self.advance.next = self.collector.jobs.valid.val()
            && (self.beat.q.val().any()
                || self.pair.q.val().any()
                || self.results.level.val() < self.backlog_limit.val());
        self.beat_ends.next = self.instruction.val().op == Op::Fmul || self.pair.q.val() == 3;
        if self.advance.val() {
            self.pair.d.next = self.pair.q.val() + 1;
            if self.beat_ends.val() {
                self.pair.d.next = 0.into();
                self.beat.d.next = self.beat.q.val() + 1;
            }
        }
        self.credit.next = self.advance.val() && self.beat_ends.val() && self.beat.q.val() == 3;
        self.collector.jobs.ready.next = self.credit.val();
        self.lookup.next.valid = self.advance.val();
        self.lookup.next.data.slot = self.collector.jobs.data.val().slot;
        self.lookup.next.data.word = 0.into();
        self.lookup.next.data.beat = self.beat.q.val();
        for i in 0..2 {
            connect(&mut self.collector.reads[i], &mut self.reads[i]);
            self.collector.rows[i].next = self.rows[i].val();
            self.collector.lookups[i].next = self.lookup.val();
        }
        self.entering.d.next.valid = self.advance.val();
        self.entering.d.next.data.op = self.instruction.val().op;
        self.entering.d.next.data.modifiers = self.instruction.val().modifiers;
        self.entering.d.next.data.value = self.instruction.val().value;
        self.entering.d.next.data.pair = self.pair.q.val();
        self.entering.d.next.data.destination.tag = self.instruction.val().tag;
        self.entering.d.next.data.destination.d = self.instruction.val().d;
        self.entering.d.next.data.destination.beat = self.beat.q.val();
        self.entering.d.next.data.destination.lanes = bit_cast::<8, 32>(
            self.instruction.val().mask >> (bit_cast::<5, 2>(self.beat.q.val()) << 3),
        );
        self.entering.d.next.data.destination.multiply = self.instruction.val().op == Op::Fmul;
        self.entering.d.next.data.destination.beat_ends = self.beat_ends.val();

        // SFU `s` has lanes s, s + 2, s + 4 and s + 6: all at once to multiply, else in turn.
        self.operation.next.valid = self.entering.q.val().valid;
        self.operation.next.data.op = self.entering.q.val().data.op;
        self.operation.next.data.modifiers = self.entering.q.val().data.modifiers;
        for s in 0..SFUS {
            for m in 0..MULTIPLIERS {
                self.arguments[s].inputs[m].next = self.collector.operands[0].val()[2 * m + s];
                self.operation.next.data.a[m] = self.collector.operands[0].val()[2 * m + s];
                self.operation.next.data.b[m] =
                    self.collector.operands[1].val()[2 * m + s] | self.entering.q.val().data.value;
            }
            self.arguments[s].select.next = self.entering.q.val().data.pair;
            self.operation.next.data.a[0] = self.arguments[s].chosen.val();
            self.sfus[s].operation.next = self.operation.val();
        }
        self.leaving.d.next.valid = self.entering.q.val().valid;
        self.leaving.d.next.data = self.entering.q.val().data.destination;

        for s in 0..SFUS {
            for m in 1..MULTIPLIERS {
                self.row.next[2 * m + s - 2] = self.partial.q.val()[2 * m + s];
            }
            self.row.next[6 + s] = (self.sfus[s].result.val()).data[0];
            if self.leaving.q.val().data.multiply {
                for m in 0..MULTIPLIERS {
                    self.row.next[2 * m + s] = (self.sfus[s].result.val()).data[m];
                }
            }
        }
        if self.leaving.q.val().valid && !self.leaving.q.val().data.beat_ends {
            self.partial.d.next = self.row.val();
        }
        self.results.push.valid.next =
            self.leaving.q.val().valid && self.leaving.q.val().data.beat_ends;
        self.results.push.data.next.tag = self.leaving.q.val().data.tag;
        self.results.push.data.next.write.register = self.leaving.q.val().data.d.data;
        self.results.push.data.next.write.beat = self.leaving.q.val().data.beat;
        self.results.push.data.next.write.row = self.row.val();
        self.results.push.data.next.write.lanes = 0.into();
        if self.leaving.q.val().data.d.valid {
            self.results.push.data.next.write.lanes = self.leaving.q.val().data.lanes;
        }

        self.write.valid.next = self.results.pop.valid.val();
        self.write.data.next = self.results.pop.data.val().write;
        self.results.pop.ready.next = self.write.ready.val();
        self.retire.next.valid =
            self.write.valid.val() && self.write.ready.val() && self.write.data.val().beat == 2;
        self.retire.next.data = self.results.pop.data.val().tag;
    }
}
