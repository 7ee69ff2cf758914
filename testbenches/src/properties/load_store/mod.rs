//! The load/store unit alone, and its parts.

mod cache;
mod core_port;
mod exchange;
mod neighbours;
mod oracle;
mod pace;
mod parts;
mod ray_port;
mod rig;
mod script;
mod turing_parts;

use pace::{
    broadcasts_to_any_thread, fills_its_queues, keeps_its_pace, keeps_its_pace_with_32_lanes,
    keeps_its_pace_with_whole_warps, lets_hits_pass_misses, takes_turns_with_the_rt_core,
    uses_every_mshr,
};
use proptest::prelude::*;
use rig::{Pace, run};
use script::{Plan, World};
use tesla_hw::sm::lsu::LoadStoreUnit;
use tesla_isa::Config;
use tesla_isa::config::{Replacement, WritePolicy};

use crate::harness::{Outcome, Runner};

/// Compute capability 1.0, with no textures and the least of everything.
fn small() -> Config {
    let mut config = Config::mini().with_capability(10);
    (config.textures, config.shared_delay, config.load_sectors) = (false, 0, 4);
    (config.shared_bytes, config.shared_banks, config.warps) = (1024, 4, 5);
    config
}

/// Chips between Tesla and Fermi, with small caches of each policy.
fn hybrids() -> [Config; 3] {
    let (mut first, mut second, mut third) = (small(), Config::mini_fermi(), Config::mini());
    (first.generic_addresses, first.load_store_lanes, first.shared_banks) = (true, 16, 8);
    (first.l1_bytes, first.l1_ways, first.l1_line, first.l1_delay) = (512, 2, 32, 3);
    first.l1_write_policy = WritePolicy::Through;

    (second.load_store_lanes, second.load_sectors, second.shared_banks) = (8, 128, 16);
    (second.l1_bytes, second.l1_line, second.l1_shared_bytes) = (2048, 64, 1536);
    (second.l1_write_policy, second.l1_delay) = (WritePolicy::Through, second.shared_delay);

    (third.l1_bytes, third.l1_replacement, third.load_sectors) = (1024, Replacement::Random, 4);
    (third.cores_per_sm, third.load_store_lanes, third.wide_shared_atomics) = (2, 16, true);
    [first, second, third]
}

/// Units of 8 and 16 lanes with shuffles, and one of 32 with a short load queue and no cache.
fn later_hybrids() -> [Config; 3] {
    let (mut first, mut second, mut third) = (small(), Config::mini_fermi(), Config::mini_fermi());
    (first.shuffles, second.shuffles, second.warp_match) = (true, true, true);
    (third.load_store_lanes, third.load_sectors, third.l1_bytes) = (32, 8, 0);
    [first, second, third]
}

/// Checks the unit of each chip on lists of instructions, at any pace.
fn check<S: Strategy<Value = Plan>>(
    runner: &Runner,
    configs: impl IntoIterator<Item = Config>,
    quick: u32,
    plan: impl Fn(&Config) -> S,
) -> Outcome {
    configs.into_iter().try_for_each(|config| {
        let plans = prop::collection::vec(plan(&config), 0..60);
        // One at a time, it is known which loads of a cache that is written through will miss.
        let is_through = config.l1_write_policy == WritePolicy::Through;
        let fetches = prop::sample::select(if config.rt_core { &[0, 0, 100][..] } else { &[0] });
        let pace =
            (Pace::any(), any::<bool>(), fetches).prop_map(move |(pace, serial, fetches)| Pace {
                serial: serial && is_through,
                fetches,
                ..pace
            });
        let cases = (any::<u64>().no_shrink(), plans, pace);
        runner.check(LoadStoreUnit::new(&config), quick, cases, |bench, (seed, plans, pace)| {
            let world = World::new(&config, seed);
            let instructions = plans.iter().map(|&plan| world.instruction(plan)).collect();
            run(bench, &world, instructions, pace).map(drop)
        })
    })
}

fn equals_plain_memories(runner: &Runner) -> Outcome {
    check(runner, runner.configs([Config::mini()]), 72, Plan::any)
}

fn equals_plain_memories_on_fermi(runner: &Runner) -> Outcome {
    check(runner, runner.configs([Config::mini_fermi()]), 36, Plan::any)
}

fn equals_plain_memories_on_turing(runner: &Runner) -> Outcome {
    let plan = |config: &Config| prop_oneof![3 => Plan::any(config), 2 => Plan::on_the_banks(config), 1 => Plan::on_the_cache(config)];
    check(runner, runner.configs([Config::mini_turing()]), 12, plan)
}

fn equals_plain_memories_with_later_features(runner: &Runner) -> Outcome {
    let plan = |config: &Config| prop_oneof![Plan::any(config), Plan::on_the_banks(config)];
    check(runner, later_hybrids(), 12, plan)
}

fn equals_plain_memories_without_features(runner: &Runner) -> Outcome {
    check(runner, runner.configs([small()]), 16, Plan::any)
}

fn equals_plain_memories_with_some_features(runner: &Runner) -> Outcome {
    let plan = |config: &Config| prop_oneof![Plan::any(config), Plan::on_the_cache(config)];
    check(runner, hybrids(), 5, plan)
}

fn lets_the_highest_thread_win_a_byte(runner: &Runner) -> Outcome {
    let configs = runner.configs([Config::mini(), Config::mini_fermi()]);
    check(runner, configs, 24, |_| Plan::narrow_store())
}

fn misses_as_a_textbook_cache(runner: &Runner) -> Outcome {
    let configs = runner.configs([Config::mini_fermi()]);
    check(runner, configs.filter(|config| config.l1_bytes > 0), 10, Plan::on_the_cache)
}

crate::properties! {
    "load-store-unit" {
        equals_plain_memories:
            "Under any conflicts, faults and stalls, results and requests are a plain memory's.",
        equals_plain_memories_on_fermi: "The same with whole warps, generic addresses and an L1 cache.",
        equals_plain_memories_on_turing:
            "The same with 32 lanes, shuffles, `match` and `ldmatrix`, while the RT core reads.",
        #[full] equals_plain_memories_with_later_features: "The same for chips between Fermi and Turing, and for Tesla with shuffles.",
        equals_plain_memories_without_features: "The same for a small chip of capability 1.0.",
        equals_plain_memories_with_some_features: "The same for chips between Tesla and Fermi.",
        lets_the_highest_thread_win_a_byte: "Stores of bytes and halves merge within a word.",
        misses_as_a_textbook_cache:
            "The L1 cache fills the lines that a textbook's would, and never hides a store.",
        #[ours] keeps_its_pace: "Each kind of access has its latency and its rate.",
        #[ours] keeps_its_pace_with_whole_warps: "The same with 16 lanes, which take a warp in two clocks.",
        #[ours] keeps_its_pace_with_32_lanes: "The same on Turing, where shared memory gives a word for each bank and clock.",
        #[ours] takes_turns_with_the_rt_core: "The RT core's hits take 3 clocks at one a clock, or in turn with the threads' passes.",
        #[ours] lets_hits_pass_misses: "Hits and misses have their latencies and rates, and hits wait for no miss.",
        broadcasts_to_any_thread: "Any two threads of a warp read one shared word with no replay.",
        #[ours] uses_every_mshr: "As many lines are on their way as there are MSHRs, and later loads join each.",
        #[ours] fills_its_queues: "While memory is silent, as much is sent as there is room for.",
    }
}
