//! The named barriers alone, with the test as the schedulers and the block table.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::prelude::*;
use tesla_hw::sm::barriers::{Arrival, NamedBarriers};
use tesla_hw::sm::types::{BlockMask, SlotMask, ThreadCount, WarpIndex};
use tesla_isa::Config;
use tesla_isa::config::MAX_BLOCKS;
use tesla_sim::engine::Bench;

use super::maybe::maybe;
use crate::harness::{Outcome, Runner, expect};
use crate::random::Random;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unborn,
    Runs,
    /// It waits for all warps, at the barrier with this number,
    ForAll(usize),
    /// or for a quorum.
    ForQuorum(usize),
    Exited,
}

#[derive(Clone, Copy)]
struct Warp {
    block: usize,
    state: State,
    votes: u32,
    count: u32,
}

/// Warps that start, arrive and exit at random, and what the barriers owe them.
struct Sm {
    cores: usize,
    warps: Vec<Warp>,
    /// By block and number, the quorum of a barrier that has arrivals, and how many.
    pending: BTreeMap<(usize, usize), (usize, usize)>,
    /// The arrival of the last clock.
    arriving: Option<Arrival>,
    is_drill: bool,
    /// The barriers that each block has used in it.
    used: [usize; MAX_BLOCKS],
    random: Random,
}

impl Sm {
    fn new(config: &Config, is_drill: bool, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let slots = config.block_slots();
        let (first, least) = (random.below(slots), config.warps.div_ceil(slots));
        let size = if is_drill { least } else { *random.pick(&[least, least, 11, 32]) };
        let block = |warp: usize| (first + warp / size) % slots;
        let warp = |it| Warp { block: block(it), state: State::Unborn, votes: 0, count: 0 };
        let warps = (0..config.warps).map(warp).collect();
        let (pending, used) = (BTreeMap::new(), [0; MAX_BLOCKS]);
        Self { cores: config.cores_per_sm, warps, pending, arriving: None, is_drill, used, random }
    }

    fn blocks(&self, counts: impl Fn(&Warp) -> bool) -> u32 {
        self.warps.iter().filter(|it| counts(it)).fold(0, |all, it| all | 1 << it.block)
    }

    /// The states of a block's warps.
    fn states(&self, block: usize) -> Vec<State> {
        self.warps.iter().filter(|it| it.block == block).map(|it| it.state).collect()
    }

    fn is_deadlocked(&self, block: usize) -> bool {
        let mut places = self.states(block);
        places.retain(|it| matches!(it, State::ForAll(_)));
        places.iter().any(|&it| it != places[0])
    }

    /// What a running warp does next, if that is not to exit. The last to run mostly frees the others.
    fn next_arrival(&mut self, warp: usize) -> Option<Arrival> {
        let block = self.warps[warp].block;
        let (states, random) = (self.states(block), &mut self.random);
        let is_last = states.iter().filter(|&&it| it == State::Runs).count() == 1;
        let held = |it: &State| if let State::ForQuorum(n) = *it { Some(n) } else { None };
        let agreed = |it: &State| if let State::ForAll(n) = *it { Some(n) } else { None };
        let (held, agreed) = (states.iter().find_map(held), states.iter().find_map(agreed));
        let any = random.below(16);
        let (number, has_quorum, waits) = match (held, random.below(16)) {
            (Some(number), _) if is_last || self.is_drill => (number, true, false),
            _ if self.is_drill => {
                self.used[block] += usize::from(!is_last);
                (self.used[block] % 16, true, !is_last)
            }
            (_, 0) => return None,
            (_, 1..6) => (agreed.filter(|_| !random.one_in(60)).unwrap_or(any), false, true),
            (Some(number), 6..11) => (number, true, !random.one_in(4)),
            _ => (any, true, !is_last && random.one_in(2)),
        };
        let most = *random.pick(&[2, 6, 32]);
        let new = if self.is_drill { 17 + random.below(16) } else { 1 + random.below(most) };
        let quorum = self.pending.get(&(block, number)).map_or(new, |it| it.0);
        let votes = if random.one_in(2) { u32::MAX } else { random.bits() as u32 };
        Some(Arrival {
            warp: warp.to_bits(),
            block: block.to_bits(),
            number: number.to_bits(),
            quorum: (quorum * usize::from(has_quorum)).to_bits(),
            waits,
            votes: (votes * u32::from(waits)).to_bits(),
        })
    }

    /// The warps of a block that are in this state go on, with the sum of their votes.
    fn open(&mut self, block: usize, state: State) {
        let is_there = |it: &Warp| it.block == block && it.state == state;
        let count = self.warps.iter().filter(|it| is_there(it)).map(|it| it.votes).sum();
        for warp in self.warps.iter_mut().filter(|it| is_there(it)) {
            (warp.state, warp.count) = (State::Runs, count);
        }
    }

    fn arrive(&mut self, Arrival { warp, block, number, quorum, waits, votes }: Arrival) {
        let (block, number, quorum) = (block.index(), number.index(), quorum.index());
        let state = if quorum == 0 { State::ForAll(number) } else { State::ForQuorum(number) };
        if waits {
            let warp = &mut self.warps[warp.index()];
            (warp.state, warp.votes) = (state, votes.to_u32().count_ones());
        }
        if quorum > 0 {
            let arrived = self.pending.remove(&(block, number)).map_or(0, |it| it.1) + 1;
            if arrived >= quorum {
                self.open(block, state);
            } else {
                self.pending.insert((block, number), (quorum, arrived));
            }
        }
    }

    fn check_cores(&mut self, bench: &mut Bench) -> TestCaseResult {
        for core in 0..self.cores {
            let own: Vec<_> = self.warps.iter().skip(core).step_by(self.cores).collect();
            let is_held = |&slot: &usize| matches!(own[slot].state, State::ForQuorum(_));
            let held: u32 = (0..own.len()).filter(is_held).map(|slot| 1u32 << slot).sum();
            expect::<SlotMask>(bench, &format!("cores[{core}].held"), held.to_bits())?;
            let slot = self.random.below(own.len());
            bench.poke_u64(&format!("cores[{core}].current"), slot as u64);
            if own[slot].state == State::Runs {
                let count: ThreadCount = own[slot].count.to_bits();
                expect(bench, &format!("cores[{core}].count"), count)?;
            }
        }
        Ok(())
    }

    fn clock(&mut self, bench: &mut Bench) -> TestCaseResult {
        let earlier = self.arriving.take();
        let in_hand = earlier.map_or(0, |it| 1u32 << it.block.index());
        let kept = self.blocks(|it| self.is_deadlocked(it.block)) | in_hand;
        let occupied = self.blocks(|it| it.state != State::Exited);
        let shut = kept | self.blocks(|it| !matches!(it.state, State::ForAll(_) | State::Exited));
        bench.poke_u64("occupied", occupied.into());
        bench.poke_u64("shut", shut.into());
        expect::<BlockMask>(bench, "keeps_shut", kept.to_bits())?;
        self.check_cores(bench)?;

        // A warp acts on what has become of it by the end of this clock.
        earlier.into_iter().for_each(|arrival| self.arrive(arrival));
        for block in 0..MAX_BLOCKS {
            if occupied >> block & 1 == 0 {
                self.pending.retain(|key, _| key.0 != block);
                let warps = self.warps.iter_mut().filter(|it| it.block == block);
                warps.for_each(|it| it.state = State::Unborn);
            } else if shut >> block & 1 == 0 {
                (0..16).for_each(|number| self.open(block, State::ForAll(number)));
            }
        }
        let acts = |&it: &usize| matches!(self.warps[it].state, State::Unborn | State::Runs);
        let able = Vec::from_iter((0..self.warps.len()).filter(acts));
        let mut start: Option<WarpIndex> = None;
        if !able.is_empty() && !self.random.one_in(8) {
            let warp = *self.random.pick(&able);
            if self.warps[warp].state == State::Unborn {
                (self.warps[warp].state, self.warps[warp].count) = (State::Runs, 0);
                start = Some(warp.to_bits());
            } else if let Some(arrival) = self.next_arrival(warp) {
                self.arriving = Some(arrival);
            } else {
                self.warps[warp].state = State::Exited;
            }
        }
        bench.poke("start", maybe(start, &mut self.random));
        for core in 0..self.cores {
            let own = self.arriving.filter(|it| it.warp.index() % self.cores == core);
            bench.poke(&format!("cores[{core}].arrival"), maybe(own, &mut self.random));
        }
        bench.step();
        Ok(())
    }
}

/// In every clock just the right warps are held and blocks kept shut, and a warp that has left a
/// barrier has its count, whatever has become of that barrier since.
fn hold_and_count_each_warp(runner: &Runner) -> Outcome {
    check(runner, false, 12, 1_500)
}

/// In this drill a warp of each block waits at each barrier in turn, until the others have made up a
/// quorum that needs every bit of its counter.
fn count_far_at_every_barrier(runner: &Runner) -> Outcome {
    check(runner, true, 1, 9_000)
}

fn check(runner: &Runner, is_drill: bool, quick: u32, clocks: usize) -> Outcome {
    let mut chips = runner
        .configs([Config::mini_fermi(), Config::mini_turing()])
        .filter(|it| it.named_barriers);
    chips.try_for_each(|config| {
        runner.check(NamedBarriers::new(&config), quick, any::<u64>(), |bench, seed| {
            let mut sm = Sm::new(&config, is_drill, seed);
            (0..clocks).try_for_each(|_| sm.clock(bench))
        })
    })
}

crate::properties! {
    "named-barriers" {
        hold_and_count_each_warp: "Each warp waits just until its barrier opens, and keeps that count.",
        count_far_at_every_barrier: "The same when each barrier of each block has a quorum of over 16 warps.",
    }
}
