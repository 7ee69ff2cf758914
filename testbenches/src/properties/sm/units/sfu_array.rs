//! The SFUs together, with their collector and their backlog.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::lanes::sp::SpOperation;
use tesla_hw::prelude::*;
use tesla_hw::sm::collector::QUEUE;
use tesla_hw::sm::sfu_array::SfuArray;
use tesla_hw::sm::types::{Dispatch, LANES, RowWrite};
use tesla_isa::{Config, Op};
use tesla_sim::engine::Bench;

use super::{BEATS, Banks, Register, Work, contents, expect_maybe, expect_write, maybe, write};
use crate::harness::{Outcome, Runner, expect};
use crate::oracle;
use crate::properties::sfu;
use crate::random::Random;

/// Clocks from the dispatch of a lone instruction to its first step, and from a step to its write.
const COLLECTING: usize = 4;
const PIPELINE: usize = 10;
/// The stalls of this test make no row later than this.
const PATIENCE: usize = 1600;

/// Whenever the register file grants reads and takes writes, every instruction writes the results
/// of its own operands, in order, and retires with its third row, or on any chip but Tesla
/// with its last. With nothing held up, a multiply takes 4 clocks, and each SFU does a function in one.
pub fn runs_warps_in_order(runner: &Runner) -> Outcome {
    let mut wide = Config::mini();
    wide.lanes = 16;
    let configs = [Config::mini(), wide, Config::mini_fermi(), Config::mini_turing()];
    runner.configs(configs).try_for_each(|config| runs_on(runner, &config))
}

fn runs_on(runner: &Runner, config: &Config) -> Outcome {
    let ops = sfu::FUNCTIONS.into_iter().chain([Op::Fmul; 8]).collect();
    runner.check(
        SfuArray::new(config),
        40,
        (Work::any(ops, 24), any::<bool>()),
        |bench, (work, calm)| {
            let mut run = Run::new(Random::new(work[0].seed), calm, config);
            for work in &work {
                (0..work.pause).try_for_each(|_| run.clock(bench, None))?;
                while run.banks.queued == QUEUE {
                    run.clock(bench, None)?;
                }
                run.clock(bench, Some(work))?;
            }
            while !run.rows.is_empty() {
                run.clock(bench, None)?;
            }
            prop_assert_eq!(run.banks.queued, 0, "a credit is missing");
            Ok(())
        },
    )
}

/// A row that is yet to be written.
struct Owed {
    op: Op,
    instruction: Dispatch,
    /// The floats that `a` stands for, and `b`.
    sources: [Register; 2],
    beat: usize,
    /// When it is due if nothing is held up.
    clock: usize,
}

struct Run {
    random: Random,
    sfus: usize,
    retiring_beat: usize,
    clock: usize,
    banks: Banks<2>,
    rows: VecDeque<Owed>,
    /// When the next instruction can have its reads, and when it can take its first step.
    reads_from: usize,
    steps_from: usize,
}

impl Run {
    fn new(random: Random, calm: bool, config: &Config) -> Self {
        let is_teslas = (config.lanes, config.sfus, config.sub_cores) == (8, 2, false);
        Self {
            random,
            sfus: config.sfus / if config.sub_cores { config.cores_per_sm } else { 1 },
            retiring_beat: if is_teslas { 2 } else { 3 },
            clock: 0,
            banks: Banks::new(calm),
            rows: VecDeque::new(),
            reads_from: 0,
            steps_from: 0,
        }
    }

    fn issue(&mut self, work: &Work) -> Dispatch {
        let random = &mut Random::new(work.seed);
        let mut it = work.dispatch(false, random);
        it.a.valid |= work.op != Op::Fmul;
        let moderate = |bits: u32| if bits == 0 { 0 } else { bits & 0x80ff_ffff | 0x3f00_0000 };
        let [a, b] = [it.a, it.b].map(|register| contents(register, random).map(moderate));
        self.banks.ports[0].due.push_back((it.a, a.map(|float| sfu::reduce(work.op, float))));
        self.banks.ports[1].due.push_back((it.b, b));
        self.banks.issue(it.tag.warp);

        let start = self.clock.max(self.reads_from);
        self.reads_from = start + BEATS;
        self.steps_from = self.steps_from.max(start + COLLECTING);
        for beat in 0..BEATS {
            self.steps_from += if work.op == Op::Fmul { 1 } else { LANES / self.sfus };
            let sources = [a, b.map(|word| word | it.value.to_u32())];
            let clock = self.steps_from - 1 + PIPELINE;
            self.rows.push_back(Owed { op: work.op, instruction: it, sources, beat, clock });
        }
        it
    }

    fn clock(&mut self, bench: &mut Bench, work: Option<&Work>) -> TestCaseResult {
        let dispatch = work.map(|work| self.issue(work));
        bench.poke("port.dispatch", maybe(dispatch, &mut self.random));
        let ready = self.banks.serve(bench, self.clock, &mut self.random)?;
        let offered: bool = bench.peek("port.write.valid");
        match self.rows.front() {
            Some(owed) if self.banks.calm => {
                expect(bench, "port.write.valid", owed.clock == self.clock)?
            }
            Some(owed) => prop_assert!(self.clock < owed.clock + PATIENCE, "the array is stuck"),
            None => expect(bench, "port.write.valid", false)?,
        }
        if let Some(owed) = self.rows.front().filter(|_| offered) {
            owed.check(bench)?;
        }
        let written = self.rows.pop_front_if(|_| offered && ready);
        expect_maybe(
            bench,
            "port.retire",
            written.filter(|it| it.beat == self.retiring_beat).map(|it| it.instruction.tag),
        )?;
        bench.step();
        self.clock += 1;
        Ok(())
    }
}

impl Owed {
    /// A product must be the oracle's, and a function within its bound.
    fn check(&self, bench: &Bench) -> TestCaseResult {
        let Dispatch { op, modifiers, .. } = self.instruction;
        let found: RowWrite = bench.peek("port.write.data");
        let words = std::array::from_fn(|thread| {
            let [a, b] = self.sources.map(|source| source[thread]);
            let (result, x) = (found.row[thread % LANES].to_u32(), f32::from_bits(a));
            let (a, b) = (a.to_bits(), b.to_bits());
            match self.op {
                _ if thread / LANES != self.beat => 0,
                Op::Fmul => {
                    oracle::sp::value(&SpOperation { op, modifiers, a, b, ..Default::default() })
                        .unwrap_or(0)
                }
                op => sfu::judged(op, modifiers, x, result),
            }
        });
        expect_write(bench, write(&self.instruction, 0, &words, self.beat))
    }
}

crate::properties! {
    "sfu-array" {
        runs_warps_in_order: "Under any stalls each thread gets its own result; with none, on time.",
    }
}
