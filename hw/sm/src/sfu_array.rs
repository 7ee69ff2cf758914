//! The SFUs, with the stages that feed them and write their results back.

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit};
use tesla_lanes::sfu::{self, LATENCY, Sfu, SfuOperation};
use tesla_vocabulary::{Modifiers, Op};

use super::attributes::{self, AttributePort, AttributeQuery, AttributeUnit};
use super::collector::{Collector, Job, RowAddress};
use super::pipe::{LaneSequencer, LaneStep, PipePort};
use super::types::{
    BEATS, Beat, Dispatch, LANES, LaneMask, Physical, Row, RowWrite, ScoreboardTag, lanes_of,
};

/// Rows that can wait for the register file. An instruction starts only while half of them are
/// free, which is room for it and for all that are in the pipeline. In a draw it takes three quarters.
const BACKLOG: usize = 32;
/// The dependent latency of a function that retires with its first row, but for that row's steps.
const FIRST_ROW_LATENCY: usize = 16;

/// Runs a warp's function on two SFUs in 16 clocks or on four in 8, or its multiply on their eight
/// multipliers in 4.
///
/// Shader domain. For two SFUs to reach a dependent latency of 28 clocks, an instruction retires with
/// its third row: the fourth is written before any reader's sweep gets to it. Otherwise it retires
/// with the last.
///
/// `lda` and `ipa` take 4 clocks, and `ipa` ends on the multipliers. So that it cannot meet another
/// instruction there, in a draw every step waits 7 clocks, as long as a plane takes.
#[derive(LogicBlock, Part)]
pub struct SfuArray {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The core.
    pub port: PipePort,
    /// With graphics: the batches' records.
    pub draw: Option<AttributePort>,
    /// With `sub_cores` too: it is another core's turn to read them.
    pub yields: Option<Signal<In, bool>>,

    collector: Collector,
    sequencer: LaneSequencer,
    attributes: Option<Box<AttributeUnit>>,
    waiting: Option<Delay<Shader, Step>>,
    entering: Delay<Shader, Entering>,
    sfus: Vec<Sfu>,
    leaving: Delay<Shader, Destination>,
    /// A function's results so far, shifting down by a lane for each SFU.
    partial: Reg<Shader, Row>,
    results: Fifo<Shader, Finished>,
    retiring_beat: usize,
}

/// A step whose operands are yet to be looked up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Step {
    entering: Entering,
    row: RowAddress,
    ends_warp: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Entering {
    op: Op,
    modifiers: Modifiers,
    value: Word,
    /// Which of its lanes of the beat each SFU has come to, in a function.
    turn: Bits<2>,
    destination: Destination,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Destination {
    tag: ScoreboardTag,
    d: Maybe<Physical>,
    beat: Beat,
    lanes: LaneMask,
    multiply: bool,
    /// It is an `lda`, whose row goes past the SFUs.
    loads: bool,
    beat_ends: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Finished {
    tag: ScoreboardTag,
    write: RowWrite,
}

impl SfuArray {
    /// The array, idle.
    pub fn new(config: &Config) -> Self {
        let pipe = Pipe::of(Unit::Sfu);
        let sfus = (pipe.lanes)(config);
        let turns = LANES / sfus;
        let retiring_beat = ((pipe.latency)(config) - FIRST_ROW_LATENCY) / turns - 1;
        assert!(retiring_beat < BEATS, "the table's latency is one that the SFUs can have");
        Self {
            port: PipePort::new(pipe),
            draw: config.has_graphics().then(AttributePort::default),
            yields: (config.has_graphics() && config.sub_cores).then(Signal::default),
            attributes: config.has_graphics().then(Box::default),
            waiting: config.has_graphics().then(|| Delay::new(attributes::LATENCY - 1)),
            sequencer: LaneSequencer::new(sfus),
            retiring_beat,
            collector: Collector::with_registers(1),
            sfus: repeat(sfus, || Sfu::new(turns)),
            leaving: Delay::new(LATENCY),
            results: Fifo::new(BACKLOG),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl SfuArray {
    /// Takes the oldest instruction one step further.
    fn sequence(&mut self, drawing: bool) -> Maybe<Step> {
        let Maybe { valid, data: Job { instruction, slot } } = self.collector.jobs.offered();
        let Dispatch { op, modifiers, value, tag, resources, d, mask, .. } = instruction;
        let LaneStep { beat, lane, ends_row: beat_ends, ends_warp } = self.sequencer.step.val();
        let (loads, interpolates) = (drawing && op == Op::Lda, drawing && op == Op::Ipa);
        let turn = lane.get_bits(self.sfus.len().ilog2() as usize);
        let multiply = op == Op::Fmul || interpolates;
        // An instruction that has begun never waits for room.
        let level = self.results.level.val();
        let has_room =
            if drawing { level < BACKLOG as u64 / 4 } else { level < BACKLOG as u64 / 2 };
        let mut advance = valid && (beat.any() || lane.any() || has_room);
        if let Some(yields) = &self.yields {
            advance &= !(yields.val() && (loads || interpolates));
        }
        self.sequencer.advance.next = advance;
        self.sequencer.whole_rows.next = multiply || loads;
        self.collector.jobs.accept(advance && ends_warp);
        let lanes = lanes_of(mask, beat);
        if let Some(unit) = &mut self.attributes {
            let query =
                AttributeQuery { interpolates, word: value.resize(), resources, beat, lanes };
            unit.query.next = Maybe::new(advance && (loads || interpolates), query);
        }
        let destination = Destination { tag, d, beat, lanes, multiply, loads, beat_ends };
        let entering = Entering { op, modifiers, value, turn, destination };
        let row = RowAddress { beat, slot, word: 0.into() };
        Maybe::new(advance, Step { entering, row, ends_warp })
    }

    /// The lanes are dealt out to the SFUs, which take theirs all at once to multiply, else in turn.
    fn execute(&mut self, entering: Maybe<Entering>) {
        let Entering { mut op, modifiers, value, turn, destination } = entering.data;
        let sfus = self.sfus.len();
        let a = self.collector.operands[0].val();
        let mut b = self.collector.operands[1].val().map(|word| word | value);
        if let Some(unit) = &mut self.attributes {
            // `ipa` has no modifiers, so theirs are the bits of a plain `fmul`.
            let interpolates = op == Op::Ipa;
            b = if interpolates { unit.values.val() } else { b };
            op = if interpolates { Op::Fmul } else { op };
        }
        for (s, unit) in self.sfus.iter_mut().enumerate() {
            let mut a = Array::<Word, { sfu::LANES }>::from_fn(|m| a[(sfus * m + s) % LANES]);
            a[0] = a[turn.index()];
            let b = Array::from_fn(|m| b[(sfus * m + s) % LANES]);
            let operation = SfuOperation { op, modifiers, a, b };
            unit.operation.next = Maybe::new(entering.valid && !destination.loads, operation);
        }
    }

    /// Puts a row of results together, and queues it for the register file.
    fn gather(&mut self, leaving: Maybe<Destination>) {
        let Destination { tag, d, beat, lanes, multiply, loads, beat_ends } = leaving.data;
        let sfus = self.sfus.len();
        let mut row = Row::from_fn(|lane| {
            let results = self.sfus[lane % sfus].result.val().data;
            let shifted =
                if lane + sfus < LANES { self.partial.q()[lane + sfus] } else { results[0] };
            if multiply { results[lane / sfus] } else { shifted }
        });
        if leaving.valid && !beat_ends {
            self.partial.set(row);
        }
        if let Some(unit) = &mut self.attributes {
            unit.loaded.accept(leaving.valid && loads);
            if loads {
                row = unit.loaded.data.val();
            }
        }
        let lanes = if d.valid { lanes } else { 0.into() };
        let write = RowWrite { register: d.data, beat, lanes, row };
        self.results.push.offer(leaving.valid && beat_ends, Finished { tag, write });
        assert!(!leaving.valid || self.results.push.ready.val(), "there is room for every row");
    }
}

impl Logic for SfuArray {
    #[hdl_gen]
    fn update(&mut self) {
        self.collector.serve(&mut self.port);
        let mut drawing = false;
        if let (Some(port), Some(unit)) = (&mut self.draw, &mut self.attributes) {
            connect(&mut unit.port, port);
            drawing = port.drawing.val();
        }
        let mut step = self.sequence(drawing);
        if let Some(waiting) = &mut self.waiting {
            let late = waiting.delay(step.when(drawing));
            step = if drawing { late } else { step };
        }
        for lookup in &mut self.collector.lookups {
            lookup.next = step.map(|it| it.row);
        }
        self.port.credit.next = step.valid && step.data.ends_warp;
        let entering = self.entering.delay(step.map(|it| it.entering));
        self.execute(entering);
        let leaving = self.leaving.delay(entering.map(|it| it.destination));
        self.gather(leaving);

        let Finished { tag, write } = self.results.pop.data.val();
        self.port.write.offer(self.results.pop.valid.val(), write);
        self.results.pop.accept(self.port.write.ready.val());
        self.port.retire.next =
            Maybe::new(self.port.write.fire() && write.beat == self.retiring_beat as u64, tag);
    }
}
