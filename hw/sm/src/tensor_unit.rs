//! A core's two tensor cores, with the stages that feed them and write their results back.

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Unit, WARP_SIZE};
use tesla_lanes::tensor::{
    COLUMNS, Format, LATENCY, Mode, Sums, TensorCore, TensorOperation, Vector,
};
use tesla_vocabulary::Op;

use super::collector::{Collector, Job, RowAddress};
use super::pipe::{LaneSequencer, PipePort};
use super::types::{
    BEATS, Beat, Dispatch, LANES, Mask, Physical, Row, RowWrite, ScoreboardTag, lanes_of,
};

/// The threads that hold a row of A, C or D, or a column of B.
const QUAD: usize = WARP_SIZE / COLUMNS;
/// A row of the register file has a quad for each tensor core.
const CORES: usize = LANES / QUAD;
/// The results that can queue behind the one on offer: enough for a step in every clock.
const RESULTS: usize = LATENCY + 3;
/// The collector's lookups: a row of `a`, all rows of `b`, and a row of `c`.
const A: usize = 0;
const B: [usize; BEATS] = [1, 3, 4, 5];
const C: usize = 2;

type Quad = Array<Word, QUAD>;

/// Runs `hmma`, `fmma` and `imma`, at one row of `d` in a clock.
///
/// Shader domain. A row of the register file holds two rows of a matrix, one for each tensor core, and
/// both cores have all of B. A row of `d` has room for all their 16 sums if those are halves. If not,
/// it takes the even columns, and the next register the odd ones. So `hmma` and `imma` take 8 clocks,
/// and `fmma` 16. A step starts only if its result will find room, since the cores never stall.
#[derive(LogicBlock, Part)]
pub struct TensorUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The core.
    pub port: PipePort,
    /// The tensor cores take a step in this clock.
    pub busy: Signal<Out, bool>,

    collector: Collector,
    sequencer: LaneSequencer,
    /// The register of `d` that the next step is of.
    word: Reg<Shader, Bits<2>>,
    /// The step whose operands have been looked up.
    entering: Delay<Shader, Step>,
    cores: [Box<TensorCore>; CORES],
    /// The one whose sums leave the cores.
    leaving: Delay<Shader, Step>,
    results: Fifo<Shader, Finished>,
    /// The steps that have started, and are not yet written.
    unwritten: Reg<Shader, Bits<4>>,
}

/// The making of one row of `d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Step {
    mode: Mode,
    /// The threads that take part.
    mask: Mask,
    register: Maybe<Physical>,
    beat: Beat,
    /// The register is for the odd columns, unless it holds halves.
    odd: bool,
    /// The instruction, if this is its last step.
    retires: Maybe<ScoreboardTag>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Finished {
    write: RowWrite,
    retires: Maybe<ScoreboardTag>,
}

impl TensorUnit {
    /// The unit, idle.
    pub fn new() -> Self {
        Self {
            port: PipePort::new(Pipe::of(Unit::Tensor)),
            collector: Collector::with_rows(&[2, 1, 4], &[1, BEATS, 1]),
            sequencer: LaneSequencer::new(LANES),
            leaving: Delay::new(LATENCY),
            results: Fifo::new(RESULTS),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl TensorUnit {
    /// Goes through the oldest instruction's rows, and looks their operands up.
    fn sequence(&mut self) -> Maybe<Step> {
        let Job { instruction, slot } = self.collector.jobs.data.val();
        let Dispatch { tag, mask, d, c_extra, .. } = instruction;
        let mode = mode_of(instruction);
        let advance = self.collector.jobs.valid.val() && self.unwritten.q() <= RESULTS as u64;
        let (row, word) = (self.sequencer.step(advance), self.word.q());
        let last = row.ends_warp && word == c_extra;
        if advance && row.ends_warp {
            self.word.set(if last { 0.into() } else { word + 1 });
        }
        self.collector.jobs.accept(advance && last);
        self.port.credit.next = advance && last;

        let of_c = RowAddress { beat: row.beat, slot, word };
        let of_a = if mode.format == Format::Halves { word } else { word >> 1 };
        self.collector.lookups[A].next = Maybe::new(advance, RowAddress { word: of_a, ..of_c });
        for (beat, lookup) in B.into_iter().enumerate() {
            let of_b = RowAddress { beat: beat.to_bits(), slot, word: 0.into() };
            self.collector.lookups[lookup].next = Maybe::new(advance, of_b);
        }
        self.collector.lookups[C].next = Maybe::new(advance, of_c);

        let (register, retires) = (d.map(|first| first + word.resize()), Maybe::new(last, tag));
        Maybe::new(
            advance,
            Step { mode, mask, register, beat: row.beat, odd: word.get_bit(0), retires },
        )
    }

    /// Gives each tensor core its quad of `a` and `c`, and all of `b`.
    fn feed(&mut self, step: Maybe<Step>) {
        let Step { mode, mask, beat, .. } = step.data;
        let a = quads(self.collector.operands[A].val(), mask, beat);
        let b = Array::<_, BEATS>::from_fn(|i| {
            quads(self.collector.operands[B[i]].val(), mask, i.to_bits())
        });
        let c = quads(self.collector.operands[C].val(), mask, beat);
        for (i, core) in self.cores.iter_mut().enumerate() {
            let (a, c) = (a[i].cast::<Vector>(), spread(c[i], mode.format));
            core.operation.next =
                Maybe::new(step.valid, TensorOperation { mode, a, b: b.cast(), c });
        }
    }

    /// Queues the row that leaves the cores, and writes the oldest.
    fn write_back(&mut self, step: Maybe<Step>) {
        let Step { mode, mask, register, beat, odd, retires } = step.data;
        let row = Array::<_, CORES>::from_fn(|i| {
            gather(self.cores[i].result.val().data, mode.format, odd)
        });
        let lanes = if register.valid { lanes_of(mask, beat) } else { 0.into() };
        let write = RowWrite { register: register.data, beat, lanes, row: row.cast() };
        self.results.push.offer(step.valid, Finished { write, retires });
        assert!(!step.valid || self.results.push.ready.val(), "a result has room");

        let oldest = self.results.pop.offered();
        self.port.write.offer(oldest.valid, oldest.data.write);
        self.results.pop.accept(self.port.write.ready.val());
        self.port.retire.next = oldest.data.retires.when(self.port.write.fire());
    }
}

impl Logic for TensorUnit {
    #[hdl_gen]
    fn update(&mut self) {
        self.collector.serve(&mut self.port);
        let starting = self.sequence();
        let entering = self.entering.delay(starting);
        self.feed(entering);
        let leaving = self.leaving.delay(entering);
        self.write_back(leaving);
        self.unwritten.set(up_down(self.unwritten.q(), starting.valid, self.port.write.fire()));
        self.busy.next = entering.valid;
    }
}

#[hdl_fn]
fn mode_of(instruction: Dispatch) -> Mode {
    let Dispatch { op, modifiers, .. } = instruction;
    let format = match op {
        Op::Hmma => Format::Halves,
        Op::Fmma => Format::Floats,
        _ => Format::Integers,
    };
    let (signed_a, signed_b) = (modifiers.signed_a(), modifiers.signed_b());
    Mode { format, signed_a, signed_b, saturate: modifiers.saturate }
}

/// A row's quads, with zeros for the threads that take no part.
#[hdl_fn]
fn quads(row: Row, mask: Mask, beat: Beat) -> Array<Quad, CORES> {
    let lanes = lanes_of(mask, beat);
    Row::from_fn(|lane| if lanes.get_bit(lane) { row[lane] } else { 0.into() }).cast()
}

/// A row of C. A word is the addend of both its thread's columns, of which only one is kept.
#[hdl_fn]
fn spread(quad: Quad, format: Format) -> Sums {
    let halves = format == Format::Halves;
    Sums::from_fn(|i| if i % 2 == 1 && halves { quad[i / 2] >> 16 } else { quad[i / 2] })
}

/// Each thread's word of a row of D.
#[hdl_fn]
fn gather(sums: Sums, format: Format, odd: bool) -> Quad {
    Quad::from_fn(|thread| {
        let (even_sum, odd_sum) = (sums[2 * thread], sums[2 * thread + 1]);
        if format == Format::Halves {
            concat(odd_sum.resize::<16>(), even_sum.resize::<16>())
        } else if odd {
            odd_sum
        } else {
            even_sum
        }
    })
}
