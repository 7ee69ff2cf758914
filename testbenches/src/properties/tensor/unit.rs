//! The tensor pipe, with the test as its scheduler and its register file.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use tesla_hw::lanes::tensor::Format;
use tesla_hw::prelude::*;
use tesla_hw::sm::collector::QUEUE;
use tesla_hw::sm::tensor_unit::TensorUnit;
use tesla_hw::sm::types::{
    BEATS, Dispatch, LANES, Physical, Row, RowWrite, ScoreboardTag, WarpIndex,
};
use tesla_hw::vocabulary::{Modifiers, Op};
use tesla_sim::engine::Bench;

use super::FORMATS;
use super::warp::threads;
use crate::harness::{Outcome, Runner, expect};
use crate::operands::tensor::{matrices, mode};
use crate::oracle::tensor::{Matrices, Register};
use crate::random::Random;

/// Clocks from an instruction's dispatch to its first step, beyond those of reading `c`.
const LEAD: usize = 1;
/// Clocks from a step until its row is on offer.
const TO_WRITE: usize = 7;

/// An instruction, and all that must come of it.
struct Work {
    dispatch: Dispatch,
    /// Each port's reads, with what they get.
    reads: [Vec<(Maybe<Physical>, Register)>; 3],
    writes: Vec<RowWrite>,
}

impl Work {
    fn new(format: Format, seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let mut operands = matrices(mode(format, random), Matrices::rows(format), random);
        let mut it: Dispatch = random.wire();
        let mask = threads(random);
        let (negate_a, negate_b) = (operands.mode.signed_a, operands.mode.signed_b);
        it.modifiers =
            Modifiers { negate_a, negate_b, saturate: operands.mode.saturate, ..it.modifiers };
        it.op = match format {
            Format::Halves => Op::Hmma,
            Format::Floats => Op::Fmma,
            Format::Integers => Op::Imma,
        };
        it.mask = mask.to_bits();
        for operand in [&mut it.d, &mut it.a, &mut it.b, &mut it.c] {
            operand.valid = !random.one_in(10);
        }
        operands.a.iter_mut().filter(|_| !it.a.valid).for_each(|row| *row = Array::default());
        operands
            .b
            .0
            .iter_mut()
            .filter(|_| !it.b.valid)
            .for_each(|column| *column = Array::default());
        operands.c.iter_mut().filter(|_| !it.c.valid).for_each(|row| *row = Array::default());

        let sources = operands.sources();
        [it.a_extra, it.b_extra, it.c_extra] =
            sources.each_ref().map(|it| (it.len() - 1).to_bits());
        let reads = std::array::from_fn(|port| {
            let first = [it.a, it.b, it.c][port];
            (0..).zip(&sources[port]).map(|(i, words)| (first.map(|it| it + i), *words)).collect()
        });
        let mut writes = vec![];
        for (i, words) in (0..).zip(operands.of_threads(mask).product()) {
            writes.extend((0..BEATS).map(|beat| RowWrite {
                register: it.d.data + i,
                beat: beat.to_bits(),
                lanes: if it.d.valid { it.mask.get_bits(LANES * beat) } else { bits(0) },
                row: row(&words, beat),
            }));
        }
        Self { dispatch: it, reads, writes }
    }
}

fn row(words: &Register, beat: usize) -> Row {
    Row::from_fn(|lane| words[LANES * beat + lane].to_bits())
}

/// How often, in 16 clocks, the core does what it may.
#[derive(Clone, Copy, Debug)]
struct Pace {
    dispatches: usize,
    reads: [usize; 3],
    writes: usize,
}

const FULL: Pace = Pace { dispatches: 16, reads: [16; 3], writes: 16 };

/// The registers that a port has yet to read, with what they hold.
type Reads = VecDeque<(Maybe<Physical>, Register)>;

/// The core, as the pipe sees it.
#[derive(Default)]
struct Core {
    /// The instructions that have no credit back yet.
    queued: usize,
    /// Those that are not collected, each with the reads that it still needs.
    collecting: VecDeque<(WarpIndex, [Reads; 3])>,
    rows: [VecDeque<Row>; 3],
    /// The rows to come, and the instruction that each ends.
    writes: VecDeque<(RowWrite, Option<ScoreboardTag>)>,
    /// The clocks in which the pipe was busy, of the steps that are not written.
    steps: VecDeque<usize>,
}

impl Core {
    fn dispatch(&mut self, bench: &mut Bench, work: Option<&Work>, random: &mut Random) {
        let data = work.map_or_else(|| random.wire(), |work| work.dispatch);
        bench.poke("port.dispatch", Maybe::new(work.is_some(), data));
        let Some(Work { reads, writes, .. }) = work else { return };
        self.queued += 1;
        self.collecting.push_back((data.tag.warp, reads.clone().map(VecDeque::from)));
        let ends = |i| (i + 1 == writes.len()).then_some(data.tag);
        self.writes.extend(writes.iter().enumerate().map(|(i, &write)| (write, ends(i))));
    }

    fn read(&mut self, bench: &mut Bench, pace: Pace, random: &mut Random) -> TestCaseResult {
        for (port, rows) in self.rows.iter_mut().enumerate() {
            let arriving = rows.pop_front();
            let data = arriving.unwrap_or_else(|| random.wire());
            bench.poke(&format!("port.rows[{port}]"), Maybe::new(arriving.is_some(), data));
            let ready = rows.is_empty() && random.below(16) < pace.reads[port];
            bench.poke(&format!("port.reads[{port}].ready"), ready);
            if ready && bench.peek(&format!("port.reads[{port}].valid")) {
                let due = self.collecting.front_mut().and_then(|it| it.1[port].pop_front());
                let (register, words) = due.ok_or(TestCaseError::fail("a stray read"))?;
                expect(bench, &format!("port.reads[{port}].data"), register)?;
                rows.extend((0..BEATS).map(|beat| row(&words, beat)));
            }
        }
        let done = self.collecting.pop_front_if(|it| it.1.iter().all(VecDeque::is_empty));
        expect_maybe(bench, "port.collected", done.map(|it| it.0))
    }

    fn write(&mut self, bench: &mut Bench, clock: usize, ready: bool) -> TestCaseResult {
        self.steps.extend(bench.peek::<bool>("busy").then_some(clock));
        bench.poke("port.write.ready", ready);
        let is_due = self.steps.front().is_some_and(|step| clock >= step + TO_WRITE);
        expect(bench, "port.write.valid", is_due)?;
        let mut retires = None;
        if is_due {
            let (write, ends) = *self.writes.front().ok_or(TestCaseError::fail("a stray step"))?;
            expect(bench, "port.write.data", write)?;
            if ready {
                retires = ends;
                self.writes.pop_front();
                self.steps.pop_front();
            }
        }
        expect(bench, "port.predicate_write.valid", false)?;
        expect_maybe(bench, "port.retire", retires)
    }
}

fn expect_maybe<T: Wire>(bench: &Bench, name: &str, wanted: Option<T>) -> TestCaseResult {
    expect(bench, &format!("{name}.valid"), wanted.is_some())?;
    wanted.map_or(Ok(()), |wanted| expect(bench, &format!("{name}.data"), wanted))
}

/// Runs the instructions, checks every output in every clock, and gives the clocks that they took.
fn run(bench: &mut Bench, all: &[Work], pace: Pace, seed: u64) -> Result<usize, TestCaseError> {
    let (random, mut core, mut rest) = (&mut Random::new(seed), Core::default(), all.iter());
    for clock in 0..1000 * all.len() {
        if rest.len() == 0 && core.writes.is_empty() {
            prop_assert_eq!(core.queued, 0, "every instruction gives its credit back");
            return Ok(clock);
        }
        let goes = core.queued < QUEUE && random.below(16) < pace.dispatches;
        core.dispatch(bench, if goes { rest.next() } else { None }, random);
        core.read(bench, pace, random)?;
        core.write(bench, clock, random.below(16) < pace.writes)?;
        if bench.peek("port.credit") {
            core.queued =
                core.queued.checked_sub(1).ok_or(TestCaseError::fail("a stray credit"))?;
        }
        bench.step();
    }
    Err(TestCaseError::fail("the pipe hangs"))
}

/// Each instruction reads its registers and writes the oracle's, however the register file stalls.
pub fn runs_a_warp(runner: &Runner) -> Outcome {
    let rate = || select(&[1, 4, 12, 16, 16][..]);
    let pace = (rate(), [rate(), rate(), rate()], rate());
    let pace = pace.prop_map(|(dispatches, reads, writes)| Pace { dispatches, reads, writes });
    let seed = || any::<u64>().no_shrink();
    let cases = (prop::collection::vec((select(FORMATS), seed()), 1..12), pace, seed());
    runner.check(TensorUnit::new(), 40, cases, |bench, (work, pace, seed)| {
        let all = Vec::from_iter(work.into_iter().map(|(format, seed)| Work::new(format, seed)));
        run(bench, &all, pace, seed).map(drop)
    })
}

/// With no stalls, a row is written in every clock: 8 for `hmma` and `imma`, and 16 for `fmma`.
pub fn takes_a_step_a_clock(runner: &Runner) -> Outcome {
    let cases = (1..12u64, any::<u64>().no_shrink());
    runner.check(TensorUnit::new(), 3, cases, |bench, (count, seed)| {
        for (format, clocks) in [(Format::Halves, 8), (Format::Floats, 16), (Format::Integers, 8)] {
            let all = Vec::from_iter((0..count).map(|i| Work::new(format, seed ^ i)));
            let wanted = clocks + LEAD + TO_WRITE + all.len() * clocks;
            prop_assert_eq!(run(bench, &all, FULL, seed)?, wanted, "{:?}", format);
        }
        Ok(())
    })
}

crate::properties! {
    "tensor-unit" {
        runs_a_warp: "Each thread gets its part of the product, however the register file stalls.",
        takes_a_step_a_clock: "With no stalls, `hmma` and `imma` take 8 clocks, and `fmma` 16.",
    }
}
