//! What stands around an RT core: a sender of rays, a taker of hits, and a cache.

use std::array::from_fn;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::fetch::{Fetch, Fetched};
use tesla_hw::prelude::*;
use tesla_hw::ray::{Answer, Bounds, Query, Ray, RayEvents, RayTag};
use tesla_model::ray as model;
use tesla_sim::engine::{Bench, Engine};

use super::world::World;
use crate::harness::{Agent, Input, Output, Sink, Source, Stalls, cycle};
use crate::random::Random;

/// With no read for this many clocks, the core hangs.
const PATIENCE: usize = 4000;

/// How slow the core's surroundings are. The default never holds it up.
#[derive(Clone, Debug, Default)]
pub struct Pace {
    pub rays: Stalls,
    pub hits: Stalls,
    pub fetches: Stalls,
    /// The most clocks that a read takes, beyond one.
    pub miss: usize,
}

impl Pace {
    pub fn any() -> impl Strategy<Value = Self> + Clone {
        // One long pause fills a queue.
        let jam = (20..200_usize).prop_map(|at| Stalls {
            pauses: Vec::from_iter((0..1000).map(|i| if i == at { 800 } else { 0 })),
            after_valid: false,
        });
        let stalls = prop_oneof![2 => Just(Stalls::default()), 2 => Stalls::any(), 1 => jam];
        let misses = prop::sample::select(&[0, 5, 40, 300][..]);
        (Stalls::any(), stalls.clone(), stalls, misses)
            .prop_map(|(rays, hits, fetches, miss)| Self { rays, hits, fetches, miss })
    }
}

/// Answers reads in any order, and keeps count of what the core does.
pub struct Cache<'a> {
    /// The address of each read.
    pub visited: Vec<u32>,
    /// The rays, nodes and triangles that the core has counted.
    pub counts: [u32; 3],
    pub clocks: usize,
    world: &'a World,
    requests: Sink<Fetch>,
    valid: Input<bool>,
    answer: Input<Fetched>,
    events: Output<RayEvents>,
    /// When each is due, its tag and its address.
    pending: BinaryHeap<Reverse<(usize, u32, u32)>>,
    miss: usize,
    random: Random,
    /// The clock of the last read, or the last ray's entry.
    stirred: usize,
}

impl<'a> Cache<'a> {
    pub fn new(engine: &Engine, world: &'a World, pace: &Pace) -> Self {
        Self {
            visited: vec![],
            counts: [0; 3],
            clocks: 0,
            world,
            requests: Sink::new(engine, "fetches.request", pace.fetches.clone()),
            valid: Input::new(engine, "fetches.answer.valid"),
            answer: Input::new(engine, "fetches.answer.data"),
            events: Output::new(engine, "events"),
            pending: BinaryHeap::new(),
            miss: pace.miss,
            random: Random::new(world.root.into()),
            stirred: 0,
        }
    }

    /// Fails unless the core has read and counted just what the model does for these queries.
    pub fn finish(&mut self, queries: &[model::Query]) -> TestCaseResult {
        let (mut visited, mut counts) = (vec![], [queries.len() as u32, 0, 0]);
        for &query in queries {
            let walk = self.world.walk(query, &mut visited);
            counts = [counts[0], counts[1] + walk.nodes, counts[2] + walk.triangles];
        }
        prop_assert_eq!(self.counts, counts, "rays, nodes and triangles");
        visited.sort_unstable();
        self.visited.sort_unstable();
        prop_assert!(self.visited == visited, "the core reads other records than the model");
        Ok(())
    }
}

impl Agent for Cache<'_> {
    fn drive(&mut self, engine: &mut Engine) {
        self.requests.drive(engine);
        let due = self.pending.peek().map(|it| it.0).filter(|it| it.0 <= self.clocks);
        self.valid.set(engine, due.is_some());
        if let Some((_, tag, address)) = due {
            let words = Array(self.world.read(address).map(u32::to_bits));
            self.answer.set(engine, Fetched { tag: tag.to_bits(), words });
            self.pending.pop();
        }
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        self.requests.sample(engine)?;
        self.clocks += 1;
        if let Some(Fetch { address, tag }) = self.requests.received.pop() {
            let misses = self.miss > 0 && self.random.one_in(2);
            let due = self.clocks + if misses { self.random.below(self.miss + 1) } else { 0 };
            self.pending.push(Reverse((due, tag.to_u32(), address.to_u32())));
            self.visited.push(address.to_u32());
            self.stirred = self.clocks;
        }
        let RayEvents { ray, node, triangle } = self.events.get(engine);
        self.counts[0] += u32::from(ray);
        self.counts[1] += u32::from(node);
        self.counts[2] += u32::from(triangle);
        if ray {
            self.stirred = self.clocks;
        }
        prop_assert!(self.clocks < self.stirred + PATIENCE, "the core hangs");
        Ok(())
    }
}

fn query(query: &model::Query, tag: usize) -> Query {
    let words = query.ray.map(u32::to_bits);
    let (origin, direction) = (Array(from_fn(|i| words[i])), Array(from_fn(|i| words[4 + i])));
    let ray = Ray { origin, t_min: words[3], direction, t_max: words[7] };
    Query { ray, root: query.root.to_bits(), any_hit: query.any_hit, tag: tag.to_bits() }
}

/// The core's answer to each query, and the cache as the last of them leaves it.
pub fn trace<'a>(
    bench: &mut Bench,
    world: &'a World,
    queries: &[model::Query],
    pace: &Pace,
) -> Result<(Vec<Answer>, Cache<'a>), TestCaseError> {
    let (base, limit) = (world.base.to_bits(), world.limit.to_bits());
    bench.poke("bounds", Bounds { base, limit, visits: world.visits.to_bits() });
    let mut rays = Source::new(bench, "rays", pace.rays.clone());
    let mut hits = Sink::<Answer>::new(bench, "hits", pace.hits.clone());
    let mut cache = Cache::new(bench, world, pace);

    let mut owners = vec![None; 1 << RayTag::BITS];
    let mut free_tags = VecDeque::from_iter((0..owners.len()).map(|i| i * 77 % owners.len()));
    let (mut unsent, mut owed) = (queries.iter().enumerate(), queries.len());
    let mut answers = vec![Answer::default(); owed];
    while owed > 0 {
        if rays.waiting.is_empty()
            && let Some((number, next)) = unsent.next()
        {
            let tag = free_tags.pop_front().ok_or(TestCaseError::fail("rays are lost"))?;
            owners[tag] = Some(number);
            rays.waiting.push_back(query(next, tag));
        }
        cycle(bench, &mut [&mut rays, &mut hits, &mut cache])?;
        if let Some(answer) = hits.received.pop() {
            let tag = answer.tag.index();
            answers[owners[tag].take().ok_or(TestCaseError::fail("an answer has no ray"))?] =
                answer;
            free_tags.push_back(tag);
            owed -= 1;
        }
    }
    Ok((answers, cache))
}
