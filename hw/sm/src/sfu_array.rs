//! The two SFUs, with the stages that feed them and write their results back.

use tesla_hdl::prelude::*;
use tesla_lanes::sfu::{LATENCY, Sfu, SfuOperation};
use tesla_vocabulary::{Modifiers, Op};

use super::collector::{Collector, Job, RowAddress};
use super::types::{
    Beat, Dispatch, LANES, LaneMask, Physical, Row, RowWrite, ScoreboardTag, WarpIndex, lanes_of,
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
    sfus: Vec<Sfu>,
    leaving: Delay<Shader, Destination>,
    /// A function's results so far, shifting down by two lanes a clock.
    partial: Reg<Shader, Row>,
    results: Fifo<Shader, Finished>,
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
            sfus: repeat(SFUS, Sfu::new),
            leaving: Delay::new(LATENCY),
            results: Fifo::new(BACKLOG),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl SfuArray {
    /// Takes the oldest instruction one step further, and looks that step's rows up.
    fn sequence(&mut self) -> Maybe<Entering> {
        let Maybe { valid, data: Job { instruction, slot } } = self.collector.jobs.offered();
        let Dispatch { op, modifiers, value, tag, d, mask, .. } = instruction;
        let (beat, pair, multiply) = (self.beat.q(), self.pair.q(), op == Op::Fmul);
        // Once an instruction has begun, it takes a step in every clock.
        let has_room = self.results.level.val() < BACKLOG as u64 / 2;
        let advance = valid && (beat.any() || pair.any() || has_room);
        let beat_ends = multiply || pair == 3;
        if advance {
            self.pair.set(if beat_ends { 0.into() } else { pair + 1 });
            self.beat.set(beat + beat_ends);
        }
        self.collector.jobs.accept(advance && beat_ends && beat == 3);
        for lookup in &mut self.collector.lookups {
            lookup.next = Maybe::new(advance, RowAddress { beat, slot, word: 0.into() });
        }
        let lanes = lanes_of(mask, beat);
        let destination = Destination { tag, d, beat, lanes, multiply, beat_ends };
        Maybe::new(advance, Entering { op, modifiers, value, pair, destination })
    }

    /// SFU `s` has lanes s, s + 2, s + 4 and s + 6: all at once to multiply, else in turn.
    fn execute(&mut self, entering: Maybe<Entering>) {
        let Entering { op, modifiers, value, pair, .. } = entering.data;
        let (a, b) = (self.collector.operands[0].val(), self.collector.operands[1].val());
        for (s, sfu) in self.sfus.iter_mut().enumerate() {
            let mut a = Array::<Word, MULTIPLIERS>::from_fn(|m| a[SFUS * m + s]);
            a[0] = a[pair.index()];
            let b = Array::from_fn(|m| b[SFUS * m + s] | value);
            sfu.operation.next = Maybe::new(entering.valid, SfuOperation { op, modifiers, a, b });
        }
    }

    /// Puts a row of results together, and queues it for the register file.
    fn gather(&mut self, leaving: Maybe<Destination>) {
        let Destination { tag, d, beat, lanes, multiply, beat_ends } = leaving.data;
        let row = Row::from_fn(|lane| {
            let results = self.sfus[lane % SFUS].result.val().data;
            let shifted =
                if lane + SFUS < LANES { self.partial.q()[lane + SFUS] } else { results[0] };
            if multiply { results[lane / SFUS] } else { shifted }
        });
        if leaving.valid && !beat_ends {
            self.partial.set(row);
        }
        let lanes = if d.valid { lanes } else { 0.into() };
        let write = RowWrite { register: d.data, beat, lanes, row };
        self.results.push.offer(leaving.valid && beat_ends, Finished { tag, write });
    }
}

impl Logic for SfuArray {
    #[hdl_gen]
    fn update(&mut self) {
        self.collector.dispatch.next = self.dispatch.val();
        self.collected.next = self.collector.collected.val();
        for i in 0..2 {
            connect(&mut self.collector.reads[i], &mut self.reads[i]);
            self.collector.rows[i].next = self.rows[i].val();
        }

        let step = self.sequence();
        self.credit.next = self.collector.jobs.ready.val();
        let entering = self.entering.delay(step);
        self.execute(entering);
        let leaving = self.leaving.delay(entering.map(|it| it.destination));
        self.gather(leaving);

        let Finished { tag, write } = self.results.pop.data.val();
        self.write.offer(self.results.pop.valid.val(), write);
        self.results.pop.accept(self.write.ready.val());
        self.retire.next = Maybe::new(self.write.fire() && write.beat == 2, tag);
    }
}
