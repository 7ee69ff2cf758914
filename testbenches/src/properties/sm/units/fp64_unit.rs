//! The double-precision lanes with their operand buffers.

use std::collections::{BTreeMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::lanes::fp64::Fp64Operation;
use tesla_hw::prelude::*;
use tesla_hw::sm::collector::QUEUE;
use tesla_hw::sm::fp64_unit::{Fp64Unit, SharedFp64};
use tesla_hw::sm::types::{Dispatch, LANES, RowWrite};
use tesla_isa::{Config, Instruction, Slot, WARP_SIZE};
use tesla_sim::engine::Bench;

use super::{BEATS, Banks, ReadPort, Work, contents, expect_maybe, expect_write, maybe, write};
use crate::harness::{Outcome, Runner, expect};
use crate::oracle;
use crate::properties::fp64;
use crate::random::Random;

/// Clocks from an instruction's dispatch until its first thread's result has left the lane.
const FIRST_RESULT: usize = 16;
/// A shared unit starts a lone instruction this many clocks after its dispatch.
const COLLECTING: usize = 8;
/// The stalls of this test make no row later than this.
const PATIENCE: usize = 2000;

/// Every instruction reads its pairs of registers, and writes what the oracle makes of them for the
/// threads that take part, each in its own clock unless the register file holds it up.
pub fn runs_a_warp_on_time(runner: &Runner) -> Outcome {
    let mut wide = Config::mini();
    wide.lanes = 16;
    let configs =
        runner.configs([Config::mini(), wide, Config::mini_fermi(), Config::mini_turing()]);
    configs.filter(|config| config.fp64).try_for_each(|config| {
        let retires = match (config.fp64_lanes, config.lanes) {
            (lanes, _) if config.sub_cores => FIRST_RESULT + WARP_SIZE / lanes - 1,
            (1, 8) => 44,
            (1, _) => 46,
            _ => 30,
        };
        let (row_clocks, work) = (LANES / config.fp64_lanes, Work::any(fp64::ops().collect(), 10));
        runner.check(Fp64Unit::new(&config), 40, work, |bench, work| {
            let (mut plan, mut clock) = (Plan { row_clocks, retires, ..Plan::default() }, 0);
            for work in &work {
                plan.add(clock + work.pause, work);
                clock += work.pause + BEATS * row_clocks;
            }
            plan.follow(bench, clock + FIRST_RESULT + 2 * LANES, Random::new(work[0].seed))
        })
    })
}

/// The same for the unit that cores share, whenever the register files grant its reads and take its
/// writes. An instruction retires once all its rows are written. With nothing held up, the lanes never rest.
pub fn shared_runs_warps_in_order(runner: &Runner) -> Outcome {
    let mut narrow = Config::mini_turing();
    narrow.fp64_lanes = 1;
    let configs = runner.configs([Config::mini_turing(), narrow]);
    configs.filter(|config| config.fp64 && config.sub_cores).try_for_each(|config| {
        let cases = (Work::any(fp64::ops().collect(), 16), any::<bool>());
        runner.check(SharedFp64::new(&config), 24, cases, |bench, (work, calm)| {
            run_shared(bench, &work, Banks::new(calm), WARP_SIZE / config.fp64_lanes)
        })
    })
}

fn run_shared(
    bench: &mut Bench,
    work: &[Work],
    mut banks: Banks<3>,
    interval: usize,
) -> TestCaseResult {
    let (mut random, mut waiting) = (Random::new(work[0].seed), VecDeque::from_iter(work));
    // For each instruction: its tag, its rows, and when it retires if nothing is held up.
    let mut owed = VecDeque::new();
    let (mut clock, mut issued, mut reads_from, mut starts_from) = (0, 0, 0, 0);
    while !(waiting.is_empty() && owed.is_empty()) {
        let next = waiting.pop_front_if(|it| banks.queued < QUEUE && clock >= issued + it.pause);
        let dispatch = next.map(|work| {
            let (it, rows) = prepare(work, &mut banks.ports);
            banks.issue(it.tag.warp);
            let start = starts_from.max(clock.max(reads_from) + COLLECTING);
            (issued, reads_from, starts_from) =
                (clock, clock.max(reads_from) + 2 * BEATS, start + interval);
            owed.push_back((it.tag, VecDeque::from(rows), start + FIRST_RESULT + interval + 3));
            it
        });
        bench.poke("port.dispatch", maybe(dispatch, &mut random));
        let ready = banks.serve(bench, clock, &mut random)?;
        if bench.peek("port.write.valid") {
            let rows = owed.front_mut().map(|it| &mut it.1).filter(|rows| !rows.is_empty());
            let rows = rows.ok_or(TestCaseError::fail("a stray write"))?;
            expect_write(bench, rows[0])?;
            rows.pop_front_if(|_| ready);
        }
        let retires = |due| if banks.calm { clock >= due } else { bench.peek("port.retire.valid") };
        let retired = owed.pop_front_if(|it| it.1.is_empty() && retires(it.2));
        expect_maybe(bench, "port.retire", retired.map(|it| it.0))?;
        prop_assert!(clock < issued + PATIENCE, "the unit is stuck");
        bench.step();
        clock += 1;
    }
    prop_assert_eq!(banks.queued, 0, "a credit is missing");
    Ok(())
}

/// An instruction and the rows that it writes. Its reads become due on the ports.
fn prepare(work: &Work, ports: &mut [ReadPort; 3]) -> (Dispatch, Vec<RowWrite>) {
    let random = &mut Random::new(work.seed);
    let it = work.dispatch(true, random);
    let mut sources = [[0; WARP_SIZE]; 3];
    for (port, low) in [it.a, it.b, it.c].into_iter().enumerate() {
        for (word, register) in [low, Maybe { data: low.data + 1, ..low }].into_iter().enumerate() {
            // Exponents that are close leave every source its mark on a sum. Some are NaN.
            let words = contents(register, random).map(|bits| match word {
                1 if register.valid && bits >> 28 == 0 => 0x7ff8_0000,
                1 if register.valid => bits & 0x80ff_ffff | 0x4000_0000,
                _ => bits,
            });
            ports[port].due.push_back((register, words));
            for (source, bits) in sources[port].iter_mut().zip(words) {
                *source |= u64::from(bits) << (32 * word);
            }
        }
    }
    let results: [u64; WARP_SIZE] = std::array::from_fn(|thread| {
        let [a, b, c] = sources.map(|source| bits(source[thread]));
        let b = b | it.value.to_u64() << 32;
        oracle::fp64::value(&Fp64Operation { op: it.op, modifiers: it.modifiers, a, b, c })
            .unwrap_or(0)
    });
    let mut rows = vec![];
    for beat in 0..BEATS {
        for word in 0..Instruction::new(work.op).words(Slot::D).into() {
            rows.push(write(
                &it,
                word,
                &results.map(|result| (result >> (32 * word)) as u32),
                beat,
            ));
        }
    }
    (it, rows)
}

#[derive(Default)]
struct Plan {
    /// The clocks that the lanes take for a row,
    row_clocks: usize,
    /// and those from an instruction's dispatch to its retirement.
    retires: usize,
    dispatches: BTreeMap<usize, Dispatch>,
    ports: [ReadPort; 3],
    /// Each row, with the clock from which it is on offer.
    writes: VecDeque<(usize, RowWrite)>,
}

impl Plan {
    fn add(&mut self, start: usize, work: &Work) {
        let (it, rows) = prepare(work, &mut self.ports);
        self.dispatches.insert(start, it);
        let from = |row: &RowWrite| start + FIRST_RESULT + self.row_clocks * (row.beat.index() + 1);
        self.writes.extend(rows.iter().map(|row| (from(row), *row)));
    }

    fn follow(mut self, bench: &mut Bench, clocks: usize, mut random: Random) -> TestCaseResult {
        for clock in 0..clocks {
            let dispatch = |ago| self.dispatches.get(&clock.checked_sub(ago)?).copied();
            bench.poke("port.dispatch", maybe(dispatch(0), &mut random));
            for (index, port) in self.ports.iter_mut().enumerate() {
                // The SPs' rows come by in between.
                let row = Some(port.row()).filter(|row| row.valid).map(|row| row.data);
                bench.poke(&format!("port.rows[{index}].data"), maybe(row, &mut random).data);
                let reads = dispatch(index).or(dispatch(index + BEATS)).is_some();
                expect(bench, &format!("port.reads[{index}].valid"), reads)?;
                if reads {
                    port.grant(bench, &format!("port.reads[{index}].data"))?;
                }
            }
            let offer = self.writes.front().copied().filter(|&(from, _)| from <= clock);
            let is_late = offer.is_some_and(|(from, _)| clock + 2 >= from + self.row_clocks);
            let ready = random.one_in(2) || is_late;
            bench.poke("port.write.ready", ready);
            expect(bench, "port.write.valid", offer.is_some())?;
            if let Some((_, write)) = offer {
                expect_write(bench, write)?;
                self.writes.pop_front_if(|_| ready);
            }
            expect_maybe(bench, "port.retire", dispatch(self.retires).map(|it| it.tag))?;
            bench.step();
        }
        Ok(())
    }
}

crate::properties! {
    "fp64-unit" {
        runs_a_warp_on_time: "Each thread gets the result of its own registers, exactly on time.",
        shared_runs_warps_in_order: "The same under any stalls, when the cores share the unit.",
    }
}
