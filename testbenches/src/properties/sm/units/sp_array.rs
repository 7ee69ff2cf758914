//! The eight SPs, FP32 lanes or INT32 lanes together, their 32-bit multipliers, votes and derivatives.

use std::collections::BTreeMap;

use proptest::test_runner::TestCaseResult;
use rustc_apfloat::Round;
use tesla_hw::lanes::sp::SpOperation;
use tesla_hw::prelude::*;
use tesla_hw::sm::sp_array::SpArray;
use tesla_hw::sm::special::SpecialQuery;
use tesla_hw::sm::types::{Dispatch, LANES, Mask, PredicateWrite, Row, RowWrite, ScoreboardTag};
use tesla_hw::vocabulary::{Op, Special};
use tesla_isa::{Config, Instruction, Unit, WARP_SIZE};
use tesla_sim::engine::Bench;

use super::{
    BEATS, ReadPort, Register, Work, contents, expect_maybe, expect_write, maybe, row, write,
};
use crate::harness::{Outcome, Runner, expect};
use crate::oracle::{self, float};
use crate::random::Random;

/// Clocks from an instruction's dispatch to its first row's write: on SPs, and on lanes of one kind.
const WRITES: [usize; 2] = [17, 5];

/// Every instruction reads its registers, and writes what the oracle makes of them for the threads
/// that take part, each in its own clock. A vote counts just those threads.
pub fn runs_a_warp_on_time(runner: &Runner) -> Outcome {
    let chips = [Config::mini(), Config::g80(), Config::mini_fermi(), Config::mini_turing()];
    runner.configs(chips).try_for_each(|config| {
        runs_on(runner, &config, Unit::Sp)?;
        if config.sub_cores { runs_on(runner, &config, Unit::Int) } else { Ok(()) }
    })
}

fn runs_on(runner: &Runner, config: &Config, unit: Unit) -> Outcome {
    use tesla_isa::Op;
    let often = [Op::Vany, Op::Vall, Op::Ballot, Op::S2r, Op::Ddx, Op::Ddy].repeat(2);
    let ops = Op::ALL.iter().copied().chain(often).chain([Op::Imad; 12]).filter(|&op| {
        let class = config.unit_of(op);
        (class == unit || matches!(class, Unit::SpOrSfu | Unit::Multiply))
            && config.lacks(&Instruction::new(op)).is_none()
    });
    let (stagger, writes) = (usize::from(!config.sub_cores), WRITES[usize::from(config.sub_cores)]);
    runner.check(SpArray::new(config, unit), 40, Work::any(ops.collect(), 40), |bench, work| {
        let mut plan = Plan { ieee_floats: config.ieee_floats, stagger, writes, ..Plan::default() };
        let (mut clock, mut next_imad) = (0, 0);
        for work in work {
            clock += work.pause;
            if work.op == Op::Imad && !config.sub_cores {
                clock = clock.max(next_imad);
                next_imad = clock + 2 * BEATS;
            }
            plan.add(clock, &work);
            clock += BEATS;
        }
        plan.follow(bench, clock + writes + BEATS)
    })
}

/// What happens in one clock.
#[derive(Default)]
struct Clock {
    dispatch: Option<Dispatch>,
    reads: [bool; 3],
    query: Option<SpecialQuery>,
    answer: Option<Row>,
    write: Option<RowWrite>,
    predicate: Option<PredicateWrite>,
    retire: Option<ScoreboardTag>,
}

#[derive(Default)]
struct Plan {
    ieee_floats: bool,
    /// The clocks between the reads of two sources,
    stagger: usize,
    /// and from a dispatch to the first write.
    writes: usize,
    clocks: BTreeMap<usize, Clock>,
    ports: [ReadPort; 3],
}

impl Plan {
    fn at(&mut self, clock: usize) -> &mut Clock {
        self.clocks.entry(clock).or_default()
    }

    fn add(&mut self, start: usize, work: &Work) {
        let random = &mut Random::new(work.seed);
        let mut it = work.dispatch(self.ieee_floats, random);
        let [a, mut b, c] = [it.a, it.b, it.c].map(|register| contents(register, random));
        for (port, read) in [(it.a, a), (it.b, b), (it.c, c)].into_iter().enumerate() {
            self.ports[port].due.push_back(read);
            self.at(start + port * self.stagger).reads[port] = true;
        }
        b = b.map(|word| word | it.value.to_u32());
        if it.op == Op::S2r {
            it.value = random.below(tesla_isa::Special::ALL.len()).to_bits();
            b = std::array::from_fn(|_| random.bits() as u32);
            for beat in 0..BEATS {
                let (register, warp) = (Special::load(&[it.value.to_u64()], 0), it.tag.warp);
                let query =
                    SpecialQuery { register, warp, resources: it.resources, beat: beat.to_bits() };
                self.at(start + 2 * self.stagger + beat).query = Some(query);
                self.at(start + 2 * self.stagger + beat + 1).answer = Some(row(&b, beat));
            }
        }
        self.at(start).dispatch = Some(it);

        let (words, values) = results(&it, [a, b, c], self.ieee_floats);
        for beat in 0..BEATS {
            self.at(start + self.writes + beat).write =
                it.d.valid.then(|| write(&it, 0, &words, beat));
        }
        let last = self.at(start + self.writes + BEATS);
        last.retire = Some(it.tag);
        let written = PredicateWrite { warp: it.tag.warp, predicate: it.pd, mask: it.mask, values };
        last.predicate = (it.pd != 7).then_some(written);
    }

    fn follow(mut self, bench: &mut Bench, clocks: usize) -> TestCaseResult {
        let junk = &mut Random::new(0);
        for clock in 0..clocks {
            let now = self.clocks.remove(&clock).unwrap_or_default();
            bench.poke("port.dispatch", maybe(now.dispatch, junk));
            bench.poke("special_row", maybe(now.answer, junk).data);
            for (index, port) in self.ports.iter_mut().enumerate() {
                bench.poke(&format!("port.rows[{index}]"), port.row());
                expect(bench, &format!("port.reads[{index}].valid"), now.reads[index])?;
                if now.reads[index] {
                    port.grant(bench, &format!("port.reads[{index}].data"))?;
                }
            }
            expect_maybe(bench, "special", now.query)?;
            expect(bench, "port.write.valid", now.write.is_some())?;
            now.write.map_or(Ok(()), |write| expect_write(bench, write))?;
            let found: Mask = bench.peek("port.predicate_write.data.values");
            let predicate = now
                .predicate
                .map(|it| PredicateWrite { values: it.values & it.mask | found & !it.mask, ..it });
            expect_maybe(bench, "port.predicate_write", predicate)?;
            expect_maybe(bench, "port.retire", now.retire)?;
            bench.step();
        }
        Ok(())
    }
}

/// Each thread's value and predicate.
fn results(it: &Dispatch, sources: [Register; 3], ieee_floats: bool) -> (Register, Mask) {
    let threads = || (0..WARP_SIZE).filter(|&thread| it.mask.get_bit(thread));
    let ayes = || threads().filter(|&thread| it.ps.get_bit(thread));
    let (mut words, mut predicates) = ([0; BEATS * LANES], Mask::default());
    for thread in threads() {
        let [a, b, c] = sources.map(|source| source[thread].to_bits());
        let ps = it.ps.get_bit(thread);
        let operation = SpOperation { op: it.op, modifiers: it.modifiers, a, b, c, ps };
        let operation = oracle::sp::on_chip(operation, ieee_floats);
        words[thread] = match it.op {
            Op::Ballot => ayes().map(|thread| 1 << thread).sum(),
            Op::Ddx => derivative(it.mask, sources[0], thread, 1),
            Op::Ddy => derivative(it.mask, sources[0], thread, 2),
            _ => oracle::sp::value(&operation).unwrap_or(0),
        };
        let predicate = match it.op {
            Op::Vany => ayes().count() > 0,
            Op::Vall => ayes().count() == threads().count(),
            _ => oracle::sp::predicate(&operation).unwrap_or(false),
        };
        predicates = predicates.replace_bit(thread, predicate);
    }
    (words, predicates)
}

/// The difference between a thread's value and its neighbour's, who is `step` lanes away in its quad.
fn derivative(mask: Mask, values: Register, thread: usize, step: usize) -> u32 {
    let first = thread - thread / step % 2 * step;
    if !mask.get_bit(first) || !mask.get_bit(first + step) {
        return 0;
    }
    let [from, to] = [first, first + step].map(|thread| float::read(values[thread]));
    float::write(float::sum(to, -from), Round::NearestTiesToEven)
}

crate::properties! {
    "sp-array" {
        runs_a_warp_on_time: "Each thread gets its result, derivative or vote, exactly on time.",
    }
}
