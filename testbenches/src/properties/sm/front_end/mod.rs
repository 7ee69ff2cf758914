//! The front end and its two caches, against a plain memory.

mod cache;
mod fills;

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::Purpose;
use tesla_hw::prelude::*;
use tesla_hw::sm::front::{CacheGeometry, CacheOffset, FETCH_LATENCY, FrontEnd};
use tesla_hw::sm::types::{Caches, Decoded, Launch, Pc};
use tesla_hw::vocabulary::Fault;
use tesla_isa::{Config, Instruction, Op, field};
use tesla_sim::engine::Bench;

use cache::{Cache, Haunts};

use super::decoder::{plausible, with};
use crate::harness::{Outcome, Runner, expect};
use crate::oracle::decoder as oracle;
use crate::random::Random;

/// Whatever is fetched or loaded, and however memory answers: a hit gives what memory holds; a line
/// hits from the end of its fill until its set has taken as many more as it has ways; a miss starts
/// a fill of just its line unless one is under way; and a launch starts with both caches empty.
pub fn caches_equal_a_plain_memory(runner: &Runner) -> Outcome {
    let mut odd = Config::mini();
    (odd.instruction_cache_bytes, odd.instruction_cache_ways, odd.instruction_cache_line) =
        (256, 1, 32);
    (odd.constant_cache_bytes, odd.constant_cache_ways, odd.constant_cache_line) = (1024, 8, 128);
    runner.configs([Config::mini(), odd, Config::mini_turing()]).try_for_each(|config| {
        let launches = prop::collection::vec((any::<u64>().no_shrink(), 1..2000_usize), 1..4);
        runner.check(FrontEnd::new(&config), 6, launches, |bench, launches| {
            launches.into_iter().try_for_each(|(seed, clocks)| {
                let mut run = Run::new(bench, &config, seed);
                (0..clocks).try_for_each(|_| run.clock(bench, true))?;
                run.clock(bench, false)?;
                while run.is_busy() {
                    run.clock(bench, false)?;
                }
                Ok(())
            })
        })
    })
}

/// A fetch on its way through.
#[derive(Clone, Copy)]
enum Fetch {
    PastEnd,
    Missed(Caches),
    /// The word, and its constant's value once that has been looked up.
    Found(u64, Option<Word>),
}

struct Run<'a> {
    config: &'a Config,
    random: Random,
    launch: Launch,
    code: Cache,
    constants: Cache,
    pcs: Haunts,
    offsets: Haunts,
    fetches: VecDeque<Option<Fetch>>,
    loaded: Option<Word>,
}

impl<'a> Run<'a> {
    fn new(bench: &mut Bench, config: &'a Config, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let code =
            Cache::new(0, Purpose::Code, CacheGeometry::of_instructions(config), &mut random);
        let constants =
            Cache::new(1, Purpose::Constant, CacheGeometry::of_constants(config), &mut random);
        let mut pcs = Haunts::new(Pc::BITS, &mut random);
        let length = if random.one_in(3) { pcs.next(&mut random) } else { Pc::mask().index() };
        let launch = Launch {
            code_base: code.base.to_bits(),
            code_length: length.to_bits(),
            constant_base: constants.base.to_bits(),
            registers: (127 - random.below(40)).to_bits(),
            ..random.wire()
        };
        bench.poke("launch", launch);
        bench.poke("invalidate", true);
        bench.step();
        bench.poke("invalidate", false);
        let offsets = Haunts::new(field::CONSTANT.width, &mut random);
        let fetches = VecDeque::from([None; FETCH_LATENCY]);
        Self { config, random, launch, code, constants, pcs, offsets, fetches, loaded: None }
    }

    fn is_busy(&self) -> bool {
        let fetching = self.fetches.iter().any(Option::is_some);
        fetching || self.code.is_filling() || self.constants.is_filling()
    }

    fn clock(&mut self, bench: &mut Bench, asks: bool) -> TestCaseResult {
        let random = &mut self.random;
        let (pc, fetches) = (self.pcs.next(random), asks && !random.one_in(4));
        bench.poke::<Maybe<Pc>>("fetch", Maybe { valid: fetches, data: pc.to_bits() });
        let far = usize::from(random.one_in(20)) << random.below(CacheOffset::BITS);
        let (offset, loads) = (self.offsets.next(random) ^ far, asks && random.one_in(2));
        bench.poke("constant_load.valid", loads);
        bench.poke::<CacheOffset>("constant_load.data", offset.to_bits());
        self.check_answers(bench)?;

        let code = (fetches && pc < self.launch.code_length.index()).then_some(8 * pc);
        self.fetches.push_back(fetches.then(|| match code {
            None => Fetch::PastEnd,
            Some(offset) if self.code.holds(offset) => Fetch::Found(self.code.memory[&pc], None),
            Some(_) => Fetch::Missed(Caches { instruction: true, constant: false }),
        }));
        let operand = self.look_operand_up();
        let constant = operand.or(loads.then_some(offset));
        let hits = Caches {
            instruction: code.is_some_and(|offset| self.code.holds(offset)),
            constant: constant.is_some_and(|offset| self.constants.holds(offset)),
        };
        let taken = operand.is_none() && hits.constant;
        expect(bench, "constant_load.ready", taken)?;
        self.loaded = taken.then(|| self.constants.word(offset));

        let (code, constant) =
            (code.filter(|_| !hits.instruction), constant.filter(|_| !hits.constant));
        let filling =
            Caches { instruction: self.code.is_filling(), constant: self.constants.is_filling() };
        let misses = Caches {
            instruction: code.is_some() && !filling.instruction,
            constant: constant.is_some() && !filling.constant,
        };
        expect(bench, "hits", hits)?;
        expect(bench, "misses", misses)?;
        expect(bench, "filling", filling)?;
        self.code.serve(bench, code, &mut self.random, |random| {
            word(random, &self.offsets, self.config)
        })?;
        self.constants.serve(bench, constant, &mut self.random, Random::bits)?;
        bench.step();
        Ok(())
    }

    /// Gives the constant that the fetch of two clocks ago wants, and notes what it gets.
    fn look_operand_up(&mut self) -> Option<usize> {
        let Some(Fetch::Found(word, _)) = self.fetches[0] else { return None };
        let offset = oracle::constant(&Instruction::decode(word).ok()?)? as usize;
        self.fetches[0] = Some(if self.constants.holds(offset) {
            Fetch::Found(word, Some(self.constants.word(offset)))
        } else {
            Fetch::Missed(Caches { instruction: false, constant: true })
        });
        Some(offset)
    }

    fn check_answers(&mut self, bench: &Bench) -> TestCaseResult {
        self.loaded.map_or(Ok(()), |word| expect(bench, "constant_word", word))?;
        let found: Decoded = bench.peek("fetched.instruction");
        let wanted = match self.fetches.pop_front().flatten() {
            None => return expect(bench, "fetched.missed", Caches::default()),
            Some(Fetch::Missed(caches)) => return expect(bench, "fetched.missed", caches),
            Some(Fetch::PastEnd) => oracle::faulty(Fault::BadPc, found),
            Some(Fetch::Found(word, constant)) => {
                match oracle::instruction(
                    word,
                    self.launch.registers.to_u32(),
                    self.launch.drawing,
                    self.config,
                ) {
                    None => oracle::faulty(Fault::IllegalInstruction, found),
                    Some(instruction) => {
                        let decoded = oracle::decoded(&instruction, word, self.config, found);
                        Decoded { value: constant.unwrap_or(decoded.value), ..decoded }
                    }
                }
            }
        };
        expect(bench, "fetched.missed", Caches::default())?;
        expect(bench, "fetched.instruction", wanted)
    }
}

/// A word that the codec reads, of an operation that the chip has, with any constant operand at a
/// familiar place.
fn word(random: &mut Random, offsets: &Haunts, config: &Config) -> u64 {
    loop {
        let op = *random.pick(Op::ALL);
        let word = plausible(op, random);
        match oracle::instruction(word, 127, true, config).as_ref().map(oracle::constant) {
            Some(Some(_)) => return with(word, field::CONSTANT, offsets.known(random) as u64 & !3),
            Some(None) => return word,
            None => {}
        }
    }
}

crate::properties! {
    "front-end" {
        caches_equal_a_plain_memory: "Both caches give what memory holds, and hit when they should.",
    }
}
