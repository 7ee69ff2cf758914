//! The RT core: its units, the core alone, its pipe, and `trace` in a chip.

mod entry;
mod geometry;
mod host;
mod kernel;
mod pipe;
mod rig;
mod scene;
mod units;
mod world;

use proptest::prelude::*;
use tesla_hw::catalog;
use tesla_hw::prelude::*;
use tesla_hw::ray::{Answer, Hit};
use tesla_hw::vocabulary::Fault;
use tesla_isa::Config;
use tesla_isa::ray::{MAX_VISITS, TRIANGLE_LINK};
use tesla_model::ray::{Query, Record, Walk};

use super::robustness::scrambled;
use crate::harness::{Outcome, Runner};
use crate::oracle::ray::Ray;
use crate::random::Random;
use rig::{Pace, trace};
use world::{World, leaf, node};

fn rt_core(config: &Config) -> Box<dyn Part> {
    catalog::find("rt-core").expect("the catalog has it").build(config)
}

/// The core of the runner's chip, or else Turing's.
fn own_core(runner: &Runner) -> Box<dyn Part> {
    rt_core(&runner.config.clone().unwrap_or_else(Config::mini_turing))
}

fn seed() -> impl Strategy<Value = u64> + Clone {
    any::<u64>().no_shrink()
}

fn words(hit: Hit) -> [u32; 4] {
    [hit.t, hit.u, hit.v, hit.triangle].map(|word| word.to_u32())
}

/// A walk's fault and address, as the hardware gives them.
fn fault(walk: &Walk) -> (Fault, Word) {
    let (code, address) = walk.fault.map_or((0, 0), |(fault, address)| (fault as u64, address));
    (Fault::load(&[code], 0), address.to_bits())
}

fn walks_any_tree_as_the_model(runner: &Runner) -> Outcome {
    let mut few_slots = Config::mini_turing();
    few_slots.ray_slots = 8;
    runner.configs([Config::mini_turing(), few_slots]).try_for_each(|config| {
        let cases = (seed(), 1..2 * config.ray_slots + 20, Pace::any());
        runner.check(rt_core(&config), 16, cases, |bench, (seed, rays, pace)| {
            let random = &mut Random::new(seed);
            let (scene, world) = World::any(random);
            let queries = Vec::from_iter((0..rays).map(|_| world.query(&scene, random)));
            runner.count("rays", rays);
            let (answers, mut cache) = trace(bench, &world, &queries, &pace)?;
            for (&query, Answer { hit, fault: found, address, .. }) in queries.iter().zip(answers) {
                let walk = world.walk(query, &mut vec![]);
                prop_assert_eq!(
                    (words(hit), (found, address)),
                    (walk.hit, fault(&walk)),
                    "{:x?}",
                    query
                );
            }
            cache.finish(&queries)
        })
    })
}

fn wakes_in_any_state(runner: &Runner) -> Outcome {
    walks_any_tree_as_the_model(&Runner { cases: runner.cases.or(Some(2)), ..scrambled(runner) })
}

/// So many `nodes` in a row and then a triangle, and a ray that visits them all. Each node has its one
/// child `copies` times.
fn shaft(nodes: usize, copies: usize, root: u32) -> (World, Query) {
    let triangle = [[0.0, 0.0, 1.0], [4.0, 0.0, 1.0], [0.0, 4.0, 1.0]];
    let step = |link: u32| {
        let mut record: Record = node([Some(&[triangle]); _]);
        record[4..][..copies].fill(link);
        record
    };
    let links = (1..=nodes).map(|count| if count == nodes { 1 | TRIANGLE_LINK } else { 1 });
    let world = World::of(links.map(step).chain([leaf(&triangle, 7)]), root);
    let ray = Ray { origin: [1.0, 1.0, 0.0], direction: [0.0, 0.0, 1.0], range: [0.0, 9.0] };
    (world, Query { ray: ray.words(), root, any_hit: true })
}

/// The manual's latencies, with a cache that answers in the next clock, and its rates.
fn keeps_its_pace(runner: &Runner) -> Outcome {
    runner.check(rt_core(&Config::mini_turing()), 1, Just(()), |bench, ()| {
        let mut clocks = |nodes: usize, rays: usize, visits: u32| {
            let (world, query) = shaft(nodes, 1, 0);
            let world = World { visits, ..world };
            trace(bench, &world, &vec![query; rays], &Pace::default()).map(|it| it.1.clocks)
        };
        let (no_visit, one_node) = (clocks(1, 1, 0)?, clocks(1, 1, 1)?);
        let triangle = clocks(1, 1, MAX_VISITS)? - one_node;
        prop_assert_eq!([no_visit, one_node - no_visit, triangle], [20, 14, 33], "a lone ray");
        prop_assert_eq!(clocks(1, 101, 1)?, one_node + 3 * 100, "a ray enters in three clocks");
        let crowd = clocks(11, 300, MAX_VISITS)?;
        // The last ray may have the core to itself.
        let most = (12 + 1) * 300 + clocks(11, 1, MAX_VISITS)?;
        prop_assert!(crowd <= most, "a clock for each visit and each ray, but {} clocks", crowd);
        Ok(())
    })
}

crate::properties! {
    "rt-core" {
        walks_any_tree_as_the_model: "In sound trees and damaged ones, with any stalls, its hits, faults, reads and counts are the model's.",
        wakes_in_any_state: "The same from any power-up contents.",
        #[ours] keeps_its_pace: "It takes a ray in three clocks, and spends one on it and one on each visit.",
    }
}
