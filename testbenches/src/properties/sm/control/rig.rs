//! The rest of the SM and the host, as the SM's controller sees them.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Command, Report};
use tesla_hw::prelude::*;
use tesla_hw::sm::scheduler::Context;
use tesla_hw::sm::special::{BlockId, NewBlock};
use tesla_hw::sm::types::{BlockMask, NewWarp, WarpIndex};
use tesla_hw::vocabulary::Wait;
use tesla_isa::config::MAX_WARPS;
use tesla_sim::engine::Bench;

use crate::harness::{Agent, Sink, Source, Stalls, expect};
use crate::random::Random;

/// Clocks in which anything that was not due would show.
const SETTLING: usize = 8;
const PATIENCE: usize = 600;

/// Drives the controller, and fails at any report, warp or block that is not the next one due.
pub struct Rig<'a> {
    pub bench: &'a mut Bench,
    pub random: Random,
    pub commands: Source<Command>,
    pub reports: VecDeque<Report>,
    /// Each with its block.
    pub new_warps: VecDeque<(NewWarp, BlockId)>,
    /// What the scheduler shows of each slot.
    pub slots: [(Wait, Context); MAX_WARPS],
    pub occupied: BlockMask,
    /// The clocks in which `starts` has been high.
    pub starts: usize,
    sink: Sink<Report>,
    inspected: Option<WarpIndex>,
}

impl<'a> Rig<'a> {
    pub fn new(bench: &'a mut Bench, seed: u64, stalls: Stalls) -> Self {
        let mut random = Random::new(seed);
        Self {
            commands: Source::new(bench, "commands", stalls.clone()),
            sink: Sink::new(bench, "reports", stalls),
            slots: std::array::from_fn(|_| (random.wire(), random.wire())),
            reports: VecDeque::new(),
            new_warps: VecDeque::new(),
            occupied: bits(0),
            starts: 0,
            inspected: None,
            bench,
            random,
        }
    }

    /// Runs until nothing is due, and a little longer.
    pub fn settle(&mut self) -> TestCaseResult {
        for _ in 0..PATIENCE {
            if self.commands.waiting.len() + self.reports.len() + self.new_warps.len() == 0 {
                return (0..SETTLING).try_for_each(|_| self.clock());
            }
            self.clock()?;
        }
        Err(TestCaseError::fail(format!("still due: {:?} {:?}", self.reports, self.new_warps)))
    }

    pub fn clock(&mut self) -> TestCaseResult {
        let Self { bench, random, .. } = self;
        self.commands.drive(bench);
        self.sink.drive(bench);
        let shown = self.inspected.map(|warp| self.slots[warp.index()]);
        let (wait, context) = shown.unwrap_or_else(|| (random.wire(), random.wire()));
        bench.poke("inspected_wait", wait);
        bench.poke("inspected_context", context);
        let (shows, takes) = (random.one_in(2), random.one_in(2));
        bench.poke("inspect.ready", shows);
        bench.poke("new_warps.ready", takes);
        bench.poke("occupied", self.occupied);

        self.inspected = (shows && bench.peek("inspect.valid")).then(|| bench.peek("inspect.data"));
        self.starts += usize::from(bench.peek::<bool>("starts"));
        self.check_launcher(takes)?;
        self.commands.sample(self.bench)?;
        self.sink.sample(self.bench)?;
        for report in self.sink.received.drain(..) {
            prop_assert_eq!(Some(report), self.reports.pop_front());
        }
        self.bench.step();
        Ok(())
    }

    fn check_launcher(&mut self, takes: bool) -> TestCaseResult {
        let next = self.new_warps.front().copied();
        let slot = |warp: &NewWarp| BlockMask::from(1) << warp.resources.block;
        let begun = next.filter(|(warp, _)| warp.resources.rank != 0);
        expect(self.bench, "launching", begun.map_or(bits(0), |(warp, _)| slot(&warp)))?;
        if !self.bench.peek::<bool>("new_warps.valid") {
            prop_assert!(begun.is_none(), "a block's warps come without a gap");
            return expect(self.bench, "new_block.valid", false);
        }
        let (warp, id) = next.ok_or(TestCaseError::fail("a stray warp"))?;
        expect(self.bench, "new_warps.data", warp)?;
        expect(self.bench, "new_block.valid", begun.is_none())?;
        expect(self.bench, "new_block.data", NewBlock { slot: warp.resources.block, id })?;
        if takes {
            self.occupied = self.occupied | slot(&warp);
            self.new_warps.pop_front();
        }
        Ok(())
    }
}
