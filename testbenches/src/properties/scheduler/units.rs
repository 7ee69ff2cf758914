//! When each execution unit can take an instruction.

use std::collections::VecDeque;

use proptest::prelude::*;
use tesla_hw::sm::collector::QUEUE;
use tesla_hw::sm::scheduler;
use tesla_hw::sm::types::Unit;
use tesla_isa::Config;

use crate::harness::{Outcome, Runner, expect};
use crate::random::Random;

/// With `sub_cores`, the clocks from an issue to the lanes until one that needs the result.
pub const LANE_LATENCY: usize = 4;

/// The units that have a way of their own to the scoreboard, in the order of those ways.
pub fn ways(config: &Config) -> Vec<Unit> {
    let optional = [
        (Unit::Fp64, config.fp64 && config.sub_cores),
        (Unit::Int, config.sub_cores),
        (Unit::Tensor, config.tensor_cores),
        (Unit::Ray, config.rt_core),
    ];
    let optional = optional.into_iter().filter_map(|(unit, is_there)| is_there.then_some(unit));
    [Unit::Sp, Unit::Sfu, Unit::Lsu].into_iter().chain(optional).collect()
}

/// Those that have a queue.
pub fn queues(config: &Config) -> Vec<Unit> {
    ways(config).into_iter().filter(|unit| ![Unit::Sp, Unit::Int].contains(unit)).collect()
}

/// The classes of the chip's operations that need a pipe.
pub fn classes(config: &Config) -> Vec<Unit> {
    let mut classes = ways(config);
    if !config.sub_cores {
        classes.push(Unit::SpOrSfu);
        classes.extend(config.fp64.then_some(Unit::Fp64));
        classes.extend(config.full_multiplier.then_some(Unit::Multiply));
    }
    classes
}

/// A core's share of a unit's queue.
pub struct Queue {
    unit: Unit,
    pub length: usize,
    room: usize,
}

/// The clocks from which the units can take more, and what they have queued.
#[derive(Default)]
pub struct Units {
    /// The clocks from an instruction's pick until it takes its unit.
    lag: usize,
    /// The clocks between two warps on the SPs.
    sp_interval: usize,
    /// And between two doubles.
    fp64_interval: usize,
    has_dual_issue: bool,
    sp: usize,
    int: usize,
    /// When each row of SPs can take an `imad`, if it ever can. The first gets the next warp.
    imads: VecDeque<usize>,
    /// When the SPs' read ports are idle.
    ports: usize,
    multipliers: usize,
    fp64: usize,
    /// The SFUs' is the first.
    pub queues: Vec<Queue>,
    /// The last that went to the SFUs is a function.
    function: bool,
}

impl Units {
    pub fn new(config: &Config) -> Self {
        let first_imad = if config.full_multiplier { 0 } else { usize::MAX };
        let queue = |unit| {
            let is_own = match unit {
                Unit::Sfu => config.sub_cores,
                Unit::Lsu => config.load_store_lanes > 8,
                _ => unit == Unit::Tensor,
            };
            Queue {
                unit,
                length: 0,
                room: if is_own { QUEUE } else { QUEUE / config.cores_per_sm },
            }
        };
        Self {
            lag: usize::from(!config.sub_cores),
            queues: queues(config).into_iter().map(queue).collect(),
            sp_interval: 32 / config.lanes,
            fp64_interval: 32 / config.fp64_lanes,
            has_dual_issue: config.lanes == 8 && !config.ieee_floats,
            imads: vec![first_imad; config.lanes / 8].into(),
            ..Self::default()
        }
    }

    fn can_multiply(&self, clock: usize) -> bool {
        let behind = if self.function { 1 } else { self.queues[0].room };
        self.has_dual_issue && clock >= self.multipliers && self.queues[0].length < behind
    }

    pub fn is_free(&self, unit: Unit, clock: usize) -> bool {
        match (unit, self.queues.iter().find(|queue| queue.unit == unit)) {
            (_, Some(queue)) => queue.length < queue.room,
            (Unit::Sp, _) => clock >= self.sp,
            (Unit::Int, _) => clock >= self.int,
            (Unit::SpOrSfu, _) => clock >= self.sp || self.can_multiply(clock),
            (Unit::Multiply, _) => clock >= self.sp.max(self.imads[0]),
            (Unit::Fp64, _) => clock >= self.ports.max(self.fp64),
            _ => unit == Unit::Control,
        }
    }

    /// Gives a unit to the instruction that was last picked.
    pub fn give(&mut self, wanted: Unit, sp_wanted: bool, clock: usize) -> Unit {
        let picked = clock - self.lag;
        let given = match wanted {
            Unit::SpOrSfu if self.can_multiply(clock) && (sp_wanted || clock < self.sp) => {
                Unit::Sfu
            }
            Unit::SpOrSfu => Unit::Sp,
            Unit::Multiply => {
                self.imads[0] = picked + 8;
                Unit::Sp
            }
            unit => unit,
        };
        let queue = self.queues.iter_mut().find(|queue| queue.unit == given);
        match given {
            Unit::Sp => {
                (self.sp, self.ports) = (picked + self.sp_interval, picked + 4);
                self.imads.rotate_left(1);
            }
            Unit::Int => self.int = picked + self.sp_interval,
            Unit::Sfu => {
                self.multipliers = self.multipliers.max(picked + 4);
                self.function = wanted == Unit::Sfu;
            }
            Unit::Fp64 if queue.is_none() => {
                (self.sp, self.multipliers) = (picked + 8, picked + 8);
                self.fp64 = picked + self.fp64_interval;
            }
            _ => {}
        }
        if let Some(queue) = queue {
            queue.length += 1;
        }
        given
    }
}

/// The count of what is free alone, so that it can be that of one core of several.
fn knows_which_pipes_are_free(runner: &Runner) -> Outcome {
    let mut narrow = Config::mini_fermi();
    (narrow.lanes, narrow.load_store_lanes, narrow.ieee_floats) = (8, 8, false);
    let mut lone = Config::mini_turing();
    (lone.lanes, lone.cores_per_sm, lone.sfus) = (8, 1, 4);
    let chips = [Config::mini(), Config::mini_fermi(), narrow, Config::mini_turing(), lone];
    runner.configs(chips).try_for_each(|config| {
        let classes = [classes(&config), vec![Unit::Control]].concat();
        runner.check(scheduler::Units::new(&config), 20, any::<u64>(), |bench, seed| {
            let (mut units, mut random) = (Units::new(&config), Random::new(seed));
            let mut picked = None;
            for clock in 0..300_usize {
                let mut free = classes.clone();
                free.retain(|&class| units.is_free(class, clock));
                let next = Some(*random.pick(&free));
                let wanted = if config.sub_cores { next } else { picked };
                picked = next.filter(|_| wanted.is_none());
                let sp_wanted = random.one_in(2);
                bench.poke("between_slots", wanted.is_some());
                bench.poke("wanted", wanted.unwrap_or(Unit::Control));
                bench.poke("sp_wanted", sp_wanted);
                let credit = |queue: &Queue| queue.length > 0 && random.one_in(16);
                let credits: Vec<_> = units.queues.iter().map(credit).collect();
                for (queue, &credit) in credits.iter().enumerate() {
                    bench.poke(&format!("credits[{queue}]"), credit);
                }
                for class in &classes {
                    expect(bench, &format!("free[{}]", *class as u8), free.contains(class))?;
                }
                if let Some(wanted) = wanted {
                    let given = units.give(wanted, sp_wanted, clock);
                    expect(bench, "given", given)?;
                }
                for (queue, credit) in units.queues.iter_mut().zip(credits) {
                    queue.length -= usize::from(credit);
                }
                bench.step();
            }
            Ok(())
        })
    })
}

crate::properties! {
    "warp-scheduler" {
        knows_which_pipes_are_free: "A pipe is free from the first slot in which it can take more.",
    }
}
