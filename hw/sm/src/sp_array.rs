//! Eight SPs, with the stages that feed them and write their results back.

use tesla_hdl::prelude::*;
use tesla_isa::pipes::Pipe;
use tesla_isa::{Config, Unit};
use tesla_lanes::imad::{Multiplier, MultiplyAdd, SHARERS};
use tesla_lanes::sp::{Fp32Lane, Int32Lane, Sp, SpOperation, SpResult};
use tesla_vocabulary::{Combine, Modifiers, Op};

use super::pipe::{LaneSequencer, LaneStep, PipePort};
use super::special::SpecialQuery;
use super::types::{
    BEATS, Beat, Dispatch, LANES, LaneMask, Mask, Physical, PredicateIndex, PredicateWrite, Row,
    RowWrite, ScoreboardTag, TRUE, lanes_of,
};

/// Of the pipe's latency, the clocks outside the SP: two to issue, three to read operands, three for
/// the later beats, and two to tell the scoreboard.
const OVERHEAD: usize = 10;

/// Runs a warp's instruction on eight SPs, a quarter of the warp in each of four clocks.
///
/// Shader domain; an instruction at most every four clocks, and it never stalls. The reads of `a`,
/// `b` and `c` start one clock apart, so that they cannot meet in a bank, and two short delays line
/// their rows up again.
///
/// Two SPs share a 32-bit multiplier, so an `imad` has those for eight clocks. Its latency is the SPs'.
///
/// With `sub_cores` its lanes are FP32 or INT32 lanes, and all three reads start at once. The register
/// file's bypass leads from the lanes' results to their operands, so their latency is the pipe's.
#[derive(LogicBlock, Part)]
pub struct SpArray {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The core.
    pub port: PipePort,
    /// A special register to read.
    pub special: Signal<Out, Maybe<SpecialQuery>>,
    /// Its row, one clock later.
    pub special_row: Signal<In, Row>,

    staggers: bool,
    has_integers: bool,
    has_votes: bool,
    has_ballot: bool,
    has_derivatives: bool,
    reading_b: Delay<Shader, Dispatch>,
    /// The instruction whose `c` is being read, for four clocks.
    reading_c: Reg<Shader, Maybe<Dispatch>>,
    sequencer: LaneSequencer,
    a: Delay<Shader, Row>,
    b: Delay<Shader, Row>,
    /// The beat that enters the SPs.
    entering: Delay<Shader, Entering>,
    /// It has lanes of one of these kinds.
    sps: Vec<Sp>,
    fp32_lanes: Vec<Fp32Lane>,
    int32_lanes: Vec<Int32Lane>,
    /// Beside SPs, with `full_multiplier`.
    multipliers: Vec<Multiplier>,
    /// The beat that leaves them.
    leaving: Delay<Shader, Destination>,
    predicate: Reg<Shader, PredicateWrite>,
    finished: Delay<Shader, ScoreboardTag>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Entering {
    op: Op,
    modifiers: Modifiers,
    value: Word,
    ps: LaneMask,
    destination: Destination,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Destination {
    tag: ScoreboardTag,
    d: Maybe<Physical>,
    pd: PredicateIndex,
    beat: Beat,
    lanes: LaneMask,
}

impl SpArray {
    /// An array of the multiply-add pipe or the integer pipe, with its lanes padded to the latency.
    pub fn new(config: &Config, unit: Unit) -> Self {
        let (pipe, staggers) = (Pipe::of(unit), !config.sub_cores);
        let latency = (pipe.latency)(config) - if staggers { OVERHEAD } else { 0 };
        let (floats, integers) = (unit == Unit::Sp, unit == Unit::Int || staggers);
        let lanes_if = |present: bool| if present { LANES } else { 0 };
        let multipliers = lanes_if(staggers && config.full_multiplier) / SHARERS;
        let stagger = usize::from(staggers);
        Self {
            port: PipePort::new(pipe),
            sequencer: LaneSequencer::new(LANES),
            staggers,
            has_integers: integers,
            has_votes: integers && config.votes,
            has_ballot: integers && config.ballot,
            has_derivatives: floats && config.has_graphics(),
            reading_b: Delay::new(stagger),
            a: Delay::new(2 * stagger),
            b: Delay::new(stagger),
            sps: repeat(lanes_if(floats && integers), || Sp::new(config, latency)),
            fp32_lanes: repeat(lanes_if(!integers), || Fp32Lane::new(config, latency)),
            int32_lanes: repeat(lanes_if(!floats), || Int32Lane::new(config, latency)),
            multipliers: repeat(multipliers, || Multiplier::new(BEATS, latency)),
            leaving: Delay::new(latency),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl SpArray {
    /// Starts the three reads, and gives the instruction whose rows arrive in the next clock.
    fn read_operands(&mut self, step: LaneStep) -> Maybe<Dispatch> {
        let first = self.port.dispatch.val();
        let (second, held) = (self.reading_b.delay(first), self.reading_c.q());
        let voted = if self.has_votes { second.map(count_vote) } else { second };
        let counted = if self.has_ballot { voted.map(count_ballot) } else { voted };
        let third = if !self.staggers && counted.valid { counted } else { held };
        self.port.reads[0].offer(first.valid, first.data.a);
        self.port.reads[1].offer(second.valid, second.data.b);
        self.port.reads[2].offer(third.valid && step.beat == 0, third.data.c);

        if second.valid {
            self.reading_c.set(counted);
        } else if step.ends_warp {
            self.reading_c.d.next.valid = false;
        }
        let overlaps = second.valid && held.valid;
        assert!(
            !overlaps || (self.staggers && step.ends_warp),
            "a warp has the SPs for four clocks"
        );
        third
    }

    /// Gives each SP its thread's operands, or each multiplier those of its two.
    fn execute(&mut self, entering: Maybe<Entering>) {
        let Entering { op, modifiers, value, ps, destination } = entering.data;
        let a = self.a.delay(self.port.rows[0].val()).data;
        // An absent register reads as zero, and so does an absent value: one of them is `b`.
        let b = self.b.delay(self.port.rows[1].val()).data.map(|word| word | value);
        let c = self.port.rows[2].val().data;
        let multiplies = !self.multipliers.is_empty() && op == Op::Imad;
        let Modifiers { signed, high, .. } = modifiers;
        for (m, multiplier) in self.multipliers.iter_mut().enumerate() {
            let pair = Array::<MultiplyAdd, SHARERS>::from_fn(|i| {
                let lane = SHARERS * m + i;
                MultiplyAdd { signed, high, a: a[lane], b: b[lane], c: c[lane] }
            });
            multiplier.operation.next = Maybe::new(entering.valid && multiplies, pair);
        }
        for lane in 0..LANES {
            let b = if self.has_integers && op == Op::S2r {
                self.special_row.val()[lane]
            } else {
                b[lane]
            };
            let ps = ps.get_bit(lane);
            let mut operation = SpOperation { op, modifiers, a: a[lane], b, c: c[lane], ps };
            if self.has_derivatives && matches!(op, Op::Ddx | Op::Ddy) {
                operation = difference(operation, a, destination.lanes, lane);
            }
            let works = entering.valid && !multiplies && destination.lanes.get_bit(lane);
            self.start(lane, Maybe::new(works, operation));
        }
    }

    fn start(&mut self, lane: usize, operation: Maybe<SpOperation>) {
        if !self.sps.is_empty() {
            self.sps[lane].operation.next = operation;
        } else if self.has_integers {
            self.int32_lanes[lane].operation.next = operation;
        } else {
            self.fp32_lanes[lane].operation.next = operation;
        }
    }

    fn outcome(&self, lane: usize) -> Maybe<SpResult> {
        if !self.sps.is_empty() {
            self.sps[lane].result.val()
        } else if self.has_integers {
            self.int32_lanes[lane].result.val()
        } else {
            self.fp32_lanes[lane].result.val()
        }
    }

    /// What leaves a lane: from its SP, or else from its multiplier.
    fn result(&self, lane: usize) -> Word {
        let own = self.outcome(lane);
        if self.multipliers.is_empty() {
            own.data.value
        } else {
            let products = self.multipliers[lane / SHARERS].result.val();
            if own.valid { own.data.value } else { products[lane % SHARERS] }
        }
    }

    /// Writes a row of results. After the last, writes the predicate and retires the instruction.
    fn write_back(&mut self, leaving: Maybe<Destination>) {
        let Destination { tag, d, pd, beat, lanes } = leaving.data;
        let row = Row::from_fn(|lane| self.result(lane));
        let write = RowWrite { register: d.data, beat, lanes, row };
        self.port.write.offer(leaving.valid && d.valid, write);

        let gathered = self.predicate.q();
        if leaving.valid {
            let mask = shift_in(gathered.mask, lanes);
            let values =
                shift_in(gathered.values, (0..LANES).mask(|lane| self.outcome(lane).data.pd));
            self.predicate.set(PredicateWrite { warp: tag.warp, predicate: pd, mask, values });
        }
        let finished = self.finished.delay(Maybe::new(leaving.valid && beat == 3, tag));
        self.port.retire.next = finished;
        self.port.predicate_write.next =
            Maybe::new(finished.valid && gathered.predicate != TRUE, gathered);
    }
}

/// Makes a subtraction of one lane's `ddx` or `ddy`. A row of `a` holds two whole quads.
#[hdl_fn]
fn difference(derivative: SpOperation, a: Row, lanes: LaneMask, lane: usize) -> SpOperation {
    let (left, right, upper, lower) = (lane & !1, lane | 1, lane & !2, lane | 2);
    let (a, b, both): (Word, Word, bool) = if derivative.op == Op::Ddx {
        (a[right], a[left], lanes.get_bit(right) && lanes.get_bit(left))
    } else {
        (a[lower], a[upper], lanes.get_bit(lower) && lanes.get_bit(upper))
    };
    let (a, b): (Word, Word) = if both { (a, b) } else { (0.into(), 0.into()) };
    let modifiers = Modifiers { negate_b: true, ..Modifiers::default() };
    SpOperation { op: Op::Fadd, modifiers, a, b, ..derivative }
}

/// A beat's bits shift in from the top, so that the fourth completes the mask.
#[hdl_fn]
fn shift_in(mask: Mask, beat: LaneMask) -> Mask {
    concat(beat, mask.get_bits::<{ Mask::BITS - LANES }>(LANES))
}

impl Logic for SpArray {
    #[hdl_gen]
    fn update(&mut self) {
        self.port.report_nothing();
        let begins = !self.staggers && self.port.dispatch.val().valid;
        let step = self.sequencer.step(begins || self.reading_c.q().valid);
        let Maybe { valid: busy, data: current } = self.read_operands(step);
        let Dispatch { op, modifiers, value, tag, resources, d, pd, .. } = current;
        let beat = step.beat;
        let query = SpecialQuery { register: value.unpack(), warp: tag.warp, resources, beat };
        self.special.next = Maybe::new(busy && op == Op::S2r, query);

        let destination = Destination { tag, d, pd, beat, lanes: lanes_of(current.mask, beat) };
        let row = Entering { op, modifiers, value, ps: lanes_of(current.ps, beat), destination };
        let entering = self.entering.delay(Maybe::new(busy, row));
        self.execute(entering);
        let leaving = self.leaving.delay(entering.map(|it| it.destination));
        self.write_back(leaving);
    }
}

/// Counts a vote, and leaves the SPs an ordinary instruction that writes the outcome: `isetp.eq.and`
/// for `vany` and `vall`. Any other instruction stays as it is.
///
/// A warp's source predicate is read as one mask, so all 32 votes are at hand before the first beat.
#[hdl_fn]
fn count_vote(instruction: Dispatch) -> Dispatch {
    let Dispatch { op, ps, mask, .. } = instruction;
    let mut counted = instruction;
    if matches!(op, Op::Vany | Op::Vall) {
        let carried = ps & mask == mask || (op == Op::Vany && (ps & mask).any());
        // Both sources are absent, and so equal.
        counted.op = Op::Isetp;
        counted.modifiers.compare.equal = true;
        counted.modifiers.combine = Combine::And;
        counted.ps = if carried { mask } else { 0.into() };
    }
    counted
}

/// The same for `ballot`, which becomes a `mov`.
#[hdl_fn]
fn count_ballot(it: Dispatch) -> Dispatch {
    if it.op == Op::Ballot { Dispatch { op: Op::Mov, value: it.ps & it.mask, ..it } } else { it }
}
