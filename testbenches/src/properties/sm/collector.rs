//! Each of a chip's operand collectors alone, with the test as its pipe and its register file.

use std::collections::{BTreeMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_export::netlist::Netlist;
use tesla_hw::prelude::*;
use tesla_hw::sm::collector::{Job, QUEUE, RowAddress};
use tesla_hw::sm::types::{BEATS, Dispatch, Physical, Row};
use tesla_isa::Config;
use tesla_sim::engine::Bench;

use super::maybe::{expect_maybe, maybe};
use crate::harness::{Failure, Outcome, Runner, expect};
use crate::properties::cells::instances_in;
use crate::random::Random;

const CLOCKS: usize = 600;
/// The clocks from an instruction to its first read, and from its last read to its job.
const QUEUING: usize = 2;

/// A row's job, register and beat.
type Place = [usize; 3];

/// One source's read port, and its buffer.
#[derive(Clone, Default)]
struct Source {
    /// The most registers that it has.
    registers: usize,
    /// The registers that the oldest instruction has read.
    granted: usize,
    arriving: VecDeque<Place>,
    rows: BTreeMap<Place, Row>,
    /// What each bank last read, if that is known,
    banks: Vec<Option<Row>>,
    /// and the bank of each lookup.
    looked: Vec<usize>,
}

impl Source {
    /// Those of a collector, by the sizes of its RAMs.
    fn all_of(collector: &dyn Part) -> Result<Vec<Self>, Failure> {
        let netlist = Netlist::lower(collector).map_err(Failure::of)?;
        let rams = &netlist[netlist.top_id()].memories;
        let source = |number| {
            let own = rams.iter().filter(|it| it.name.starts_with(&format!("buffers[{number}]")));
            let rows: usize = own.clone().map(|it| it.depth).sum();
            let (registers, banks) = (rows / QUEUE / BEATS, vec![None; own.count()]);
            (rows > 0).then_some(Self { registers, banks, ..Self::default() })
        };
        Ok((0..).map_while(source).collect())
    }

    fn bank(&self, [_, word, beat]: Place) -> usize {
        (beat ^ [0, 2, 1, 3][word]) % self.banks.len()
    }

    /// A row for each lookup. Those that meet in a bank are the same, and some are still arriving.
    fn any_places(&self, arriving: Option<Place>, random: &mut Random) -> Vec<Place> {
        let mut by_bank = BTreeMap::new();
        let place = |_| {
            let any = [QUEUE, self.registers, BEATS].map(|end| random.below(end));
            let place = arriving.filter(|_| random.one_in(4)).unwrap_or(any);
            *by_bank.entry(self.bank(place)).or_insert(place)
        };
        (0..self.banks.len()).map(place).collect()
    }

    /// A bank does not read the row that is being written, but keeps what it has.
    fn look_up(&mut self, places: &[Place], arriving: Option<Place>) {
        self.looked = places.iter().map(|&place| self.bank(place)).collect();
        for (place, &bank) in places.iter().zip(&self.looked).filter(|it| Some(*it.0) != arriving) {
            self.banks[bank] = self.rows.get(place).copied();
        }
    }
}

struct Pipe {
    sources: Vec<Source>,
    /// The instructions that have reads to make, and then the jobs, each with the clock it is due in.
    waiting: VecDeque<(usize, Dispatch)>,
    jobs: VecDeque<(usize, Job)>,
    slot: usize,
    /// The pipe and the register file hold back in one of so many clocks.
    stalls: usize,
    random: Random,
}

impl Pipe {
    fn dispatch(&mut self, bench: &mut Bench, clock: usize) {
        let mut it: Dispatch = self.random.wire();
        let extras = [&mut it.a_extra, &mut it.b_extra, &mut it.c_extra];
        for (extra, source) in extras.into_iter().zip(&self.sources).filter(|it| it.1.registers > 1)
        {
            *extra = self.random.below(source.registers).to_bits();
        }
        let goes = self.waiting.len() + self.jobs.len() < QUEUE && self.random.one_in(4);
        bench.poke("dispatch", Maybe::new(goes, it));
        self.waiting.extend(goes.then_some((clock + QUEUING, it)));
    }

    /// Sends the rows that are due, and looks at any.
    fn exchange_rows(&mut self, bench: &mut Bench) -> TestCaseResult {
        let Self { sources, random, .. } = self;
        // The lookups are listed by their number first, and then by source.
        let pairs = (0..BEATS).flat_map(|r| (0..sources.len()).map(move |source| (source, r)));
        let ports = Vec::from_iter(pairs.filter(|&(source, r)| r < sources[source].banks.len()));
        for (number, source) in sources.iter_mut().enumerate() {
            let (arriving, row) = (source.arriving.pop_front(), random.wire::<Row>());
            bench.poke(&format!("rows[{number}]"), Maybe::new(arriving.is_some(), row));
            let (looks, places) = (!random.one_in(3), source.any_places(arriving, random));
            for (port, &(_, r)) in ports.iter().enumerate().filter(|it| it.1.0 == number) {
                if let Some(wanted) = source.looked.get(r).and_then(|&bank| source.banks[bank]) {
                    expect(bench, &format!("operands[{port}]"), wanted)?;
                }
                let [slot, word, beat] = places[r].map(usize::to_bits);
                let address = looks.then_some(RowAddress { beat, slot, word });
                bench.poke(&format!("lookups[{port}]"), maybe(address, random));
            }
            if looks {
                source.look_up(&places, arriving);
            }
            source.rows.extend(arriving.map(|place| (place, row)));
        }
        Ok(())
    }

    /// The job that is on offer. One that may be read several rows at a time waits for those.
    fn due_job(&self, clock: usize) -> Option<Job> {
        let &(_, job) = self.jobs.front().filter(|it| it.0 <= clock)?;
        let is_early = |source: &Source| {
            let owed = source.arriving.iter().filter(|it| it[0] == job.slot.index()).count();
            owed > usize::from(source.banks.len() < BEATS)
        };
        let fastest = self.sources.iter().find(|source| source.banks.len() > 1);
        (!fastest.is_some_and(is_early)).then_some(job)
    }

    fn grant_reads(&mut self, bench: &mut Bench, clock: usize) -> TestCaseResult {
        let oldest = self.waiting.front().filter(|it| it.0 <= clock).map(|it| it.1);
        let mut is_whole = true;
        for (number, source) in self.sources.iter_mut().enumerate() {
            let it = oldest.unwrap_or_default();
            let (first, extra) =
                [(it.a, it.a_extra), (it.b, it.b_extra), (it.c, it.c_extra)][number];
            let (word, words) = (source.granted, source.registers.min(extra.index() + 1));
            let register: Maybe<Physical> = first.map(|first| first + word as u64);
            let wanted = (oldest.is_some() && word < words).then_some(register);
            expect_maybe(bench, &format!("reads[{number}]"), wanted)?;
            let ready = source.arriving.is_empty() && !self.random.one_in(self.stalls);
            bench.poke(&format!("reads[{number}].ready"), ready);
            if ready && wanted.is_some() {
                source.arriving.extend((0..BEATS).map(|beat| [self.slot, word, beat]));
                source.granted += 1;
            }
            is_whole &= source.granted == words;
        }
        let collected = self.waiting.pop_front_if(|_| is_whole).map(|it| it.1);
        if let Some(instruction) = collected {
            self.jobs.push_back((clock + QUEUING, Job { instruction, slot: self.slot.to_bits() }));
            self.slot = (self.slot + 1) % QUEUE;
            self.sources.iter_mut().for_each(|source| source.granted = 0);
        }
        expect_maybe(bench, "collected", collected.map(|it| it.tag.warp))
    }

    fn clock(&mut self, bench: &mut Bench, clock: usize) -> TestCaseResult {
        let (job, takes) = (self.due_job(clock), !self.random.one_in(self.stalls));
        self.dispatch(bench, clock);
        self.exchange_rows(bench)?;
        self.grant_reads(bench, clock)?;
        bench.poke("jobs.ready", takes);
        expect_maybe(bench, "jobs", job)?;
        self.jobs.pop_front_if(|_| takes && job.is_some());
        bench.step();
        Ok(())
    }
}

fn gives_any_row_that_it_has_read(runner: &Runner) -> Outcome {
    let chips = runner.configs([Config::mini_turing()]);
    chips.flat_map(|chip| instances_in(chip, "Collector")).try_for_each(|(collector, _)| {
        let sources = Source::all_of(&*collector)?;
        // The memory system has another block of this name.
        if sources.is_empty() {
            return Ok(());
        }
        runner.check(
            collector,
            3,
            (2..8_usize, any::<u64>().no_shrink()),
            |bench, (stalls, seed)| {
                let (sources, random) = (sources.clone(), Random::new(seed));
                let (waiting, jobs) = Default::default();
                let mut pipe = Pipe { sources, waiting, jobs, slot: 0, stalls, random };
                (0..CLOCKS).try_for_each(|clock| pipe.clock(bench, clock))
            },
        )
    })
}

crate::properties! {
    "operand-collector" {
        #[ours] gives_any_row_that_it_has_read: "It reads each instruction's registers in order, and a lookup gives any of their rows.",
    }
}
