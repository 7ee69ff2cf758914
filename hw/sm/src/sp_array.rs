//! The eight SPs, with the stages that feed them and write their results back.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_lanes::sp::{Sp, SpOperation};
use tesla_vocabulary::{Modifiers, Op, Special};

use super::register_file::RESERVED_PORTS;
use super::special::SpecialQuery;
use super::types::{
    Beat, Dispatch, LANES, LaneMask, Mask, Physical, PredicateIndex, PredicateWrite, Row, RowWrite,
    ScoreboardTag,
};
use super::vote::Vote;

/// Clocks from an instruction's issue to that of one that needs its result.
const DEPENDENT_LATENCY: usize = 24;
/// Of those, the clocks outside the SP: two to issue, three to read operands, three for the later
/// beats, and two to tell the scoreboard.
const OVERHEAD: usize = 10;

/// Runs a warp's instruction on eight SPs, a quarter of the warp in each of four clocks.
///
/// Shader domain; an instruction at most every four clocks, and it never stalls. The reads of `a`,
/// `b` and `c` start one clock apart, so that they cannot meet in a bank, and two short delays line
/// their rows up again.
#[derive(LogicBlock, Part)]
pub struct SpArray {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// An instruction.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Reads of `a`, `b` and `c`, on the register file's reserved ports.
    #[part(arbitrated)]
    pub reads: [Sender<Maybe<Physical>>; RESERVED_PORTS],
    /// Their rows.
    pub rows: [Signal<In, Maybe<Row>>; RESERVED_PORTS],
    /// A special register to read.
    pub special: Signal<Out, Maybe<SpecialQuery>>,
    /// Its row, one clock later.
    pub special_row: Signal<In, Row>,
    /// Results, on the register file's first write port.
    #[part(arbitrated)]
    pub write: Sender<RowWrite>,
    /// Predicate results.
    pub predicate_write: Signal<Out, Maybe<PredicateWrite>>,
    /// The instruction whose results are all written.
    pub retire: Signal<Out, Maybe<ScoreboardTag>>,

    reading_b: Delay<Shader, Dispatch>,
    /// One, if the chip has votes.
    votes: Vec<Vote>,
    /// The instruction whose `c` is being read, for four clocks.
    reading_c: Reg<Shader, Maybe<Dispatch>>,
    beat: Reg<Shader, Beat>,
    special_code: Cast<Bits<4>, Special>,
    a: Delay<Shader, Row>,
    b: Delay<Shader, Row>,
    /// The beat that enters the SPs.
    entering: Delay<Shader, Entering>,
    sps: Vec<Sp>,
    /// The beat that leaves them.
    leaving: Delay<Shader, Destination>,
    predicate: Reg<Shader, PredicateWrite>,
    finished: Delay<Shader, ScoreboardTag>,

    true_predicate: Constant<PredicateIndex>,
    counted: Signal<Local, Maybe<Dispatch>>,
    current: Signal<Local, Dispatch>,
    first_thread: Signal<Local, Bits<5>>,
    operation: Signal<Local, Maybe<SpOperation>>,
    destination: Signal<Local, Destination>,
    predicate_row: Signal<Local, Mask>,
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
    /// The array, with its SPs padded to the dependent latency.
    pub fn new(config: &Config) -> Self {
        let latency = DEPENDENT_LATENCY - OVERHEAD;
        Self {
            reading_b: Delay::new(1),
            votes: repeat((config.votes || config.ballot).into(), || {
                Vote::new(config.votes, config.ballot)
            }),
            a: Delay::new(2),
            b: Delay::new(1),
            entering: Delay::new(1),
            sps: repeat(LANES, || Sp::new(latency)),
            leaving: Delay::new(latency),
            finished: Delay::new(1),
            true_predicate: constant(tesla_isa::Predicate::TRUE.0.into()),
            ..Self::default()
        }
    }
}

impl Logic for SpArray {
    #[hdl_gen]
    fn update(&mut self) {
        self.reads[0].valid.next = self.dispatch.val().valid;
        self.reads[0].data.next = self.dispatch.val().data.a;
        self.a.d.next = self.rows[0].val();
        self.reading_b.d.next = self.dispatch.val();
        self.reads[1].valid.next = self.reading_b.q.val().valid;
        self.reads[1].data.next = self.reading_b.q.val().data.b;
        self.b.d.next = self.rows[1].val();
        self.counted.next = self.reading_b.q.val();
        for i in 0..self.votes.len() {
            self.votes[i].instruction.next = self.reading_b.q.val().data;
            self.counted.next.data = self.votes[i].counted.val();
        }
        if self.counted.val().valid {
            self.reading_c.d.next = self.counted.val();
        } else if self.beat.q.val() == 3 {
            self.reading_c.d.next.valid = false;
        }
        if self.reading_c.q.val().valid {
            self.beat.d.next = self.beat.q.val() + 1;
        }
        self.current.next = self.reading_c.q.val().data;
        self.reads[2].valid.next = self.reading_c.q.val().valid && self.beat.q.val() == 0;
        self.reads[2].data.next = self.current.val().c;

        self.special_code.from.next = bit_cast::<4, 32>(self.current.val().value);
        self.special.next.valid = self.reading_c.q.val().valid && self.current.val().op == Op::S2r;
        self.special.next.data.register = self.special_code.to.val();
        self.special.next.data.warp = self.current.val().tag.warp;
        self.special.next.data.resources = self.current.val().resources;
        self.special.next.data.beat = self.beat.q.val();

        self.first_thread.next = bit_cast::<5, 2>(self.beat.q.val()) << 3;
        self.destination.next.tag = self.current.val().tag;
        self.destination.next.d = self.current.val().d;
        self.destination.next.pd = self.current.val().pd;
        self.destination.next.beat = self.beat.q.val();
        self.destination.next.lanes =
            bit_cast::<8, 32>(self.current.val().mask >> self.first_thread.val());
        self.entering.d.next.valid = self.reading_c.q.val().valid;
        self.entering.d.next.data.op = self.current.val().op;
        self.entering.d.next.data.modifiers = self.current.val().modifiers;
        self.entering.d.next.data.value = self.current.val().value;
        self.entering.d.next.data.ps =
            bit_cast::<8, 32>(self.current.val().ps >> self.first_thread.val());
        self.entering.d.next.data.destination = self.destination.val();

        // An absent register reads as zero, and so does an absent value: one of them is `b`.
        self.operation.next.data.op = self.entering.q.val().data.op;
        self.operation.next.data.modifiers = self.entering.q.val().data.modifiers;
        self.predicate_row.next = 0.into();
        for lane in 0..LANES {
            self.operation.next.valid = self.entering.q.val().valid
                && self.entering.q.val().data.destination.lanes.get_bit(lane);
            self.operation.next.data.a = self.a.q.val().data[lane];
            self.operation.next.data.b =
                self.b.q.val().data[lane] | self.entering.q.val().data.value;
            if self.entering.q.val().data.op == Op::S2r {
                self.operation.next.data.b = self.special_row.val()[lane];
            }
            self.operation.next.data.c = self.rows[2].val().data[lane];
            self.operation.next.data.ps = self.entering.q.val().data.ps.get_bit(lane);
            self.sps[lane].operation.next = self.operation.val();
            self.write.data.next.row[lane] = self.sps[lane].result.val().data.value;
            self.predicate_row.next =
                self.predicate_row.val().replace_bit(lane, self.sps[lane].result.val().data.pd);
        }
        self.leaving.d.next.valid = self.entering.q.val().valid;
        self.leaving.d.next.data = self.entering.q.val().data.destination;

        self.write.valid.next = self.leaving.q.val().valid && self.leaving.q.val().data.d.valid;
        self.write.data.next.register = self.leaving.q.val().data.d.data;
        self.write.data.next.beat = self.leaving.q.val().data.beat;
        self.write.data.next.lanes = self.leaving.q.val().data.lanes;
        // Predicate bits shift in from the top, so that the fourth beat completes the mask.
        if self.leaving.q.val().valid {
            self.predicate.d.next.warp = self.leaving.q.val().data.tag.warp;
            self.predicate.d.next.predicate = self.leaving.q.val().data.pd;
            self.predicate.d.next.values =
                (self.predicate.q.val().values >> 8) | (self.predicate_row.val() << 24);
            self.predicate.d.next.mask = (self.predicate.q.val().mask >> 8)
                | (bit_cast::<32, 8>(self.leaving.q.val().data.lanes) << 24);
        }
        self.finished.d.next.valid =
            self.leaving.q.val().valid && self.leaving.q.val().data.beat == 3;
        self.finished.d.next.data = self.leaving.q.val().data.tag;
        self.retire.next = self.finished.q.val();
        self.predicate_write.next.valid = self.finished.q.val().valid
            && self.predicate.q.val().predicate != self.true_predicate.val();
        self.predicate_write.next.data = self.predicate.q.val();
    }
}
