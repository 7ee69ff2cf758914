//! What must hold of the hits, whatever the tree.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::vocabulary::Fault;
use tesla_isa::ray::NO_TRIANGLE;
use tesla_model::ray::{Course, Hit, Query};
use tesla_sim::engine::Bench;

use super::host::Host;
use super::rig::{Pace, trace};
use super::scene::Scene;
use super::world::{Shape, World, leaf};
use super::{own_core, seed, words};
use crate::harness::{Outcome, Runner};
use crate::oracle::ray::Ray;
use crate::random::Random;

/// The cells along a side of a large closed mesh, which has 8,112 triangles.
const CELLS: usize = 26;

/// Every fourth ray takes any hit.
fn takes_any_hit(number: usize) -> bool {
    number % 4 == 3
}

fn hits(
    runner: &Runner,
    bench: &mut Bench,
    world: &World,
    rays: &[Ray],
) -> Result<Vec<Hit>, TestCaseError> {
    let query = |(i, ray): (usize, &Ray)| Query {
        ray: ray.words(),
        root: world.root,
        any_hit: takes_any_hit(i),
    };
    let queries = Vec::from_iter(rays.iter().enumerate().map(query));
    let (answers, _) = trace(bench, world, &queries, &Pace::default())?;
    runner.count("rays", rays.len());
    prop_assert!(answers.iter().all(|it| it.fault == Fault::None), "a sound tree gives a fault");
    Ok(answers.iter().map(|it| words(it.hit)).collect())
}

/// The closest hit is the best of all triangles', and any hit is one of theirs, bit for bit.
fn equal_brute_force(scene: &Scene, rays: &[Ray], hits: &[Hit]) -> TestCaseResult {
    let leaves =
        Vec::from_iter(scene.triangles.iter().zip(0..).map(|(it, number)| leaf(it, number)));
    for (i, (ray, &hit)) in rays.iter().zip(hits).enumerate() {
        let is_any = takes_any_hit(i) && hit[3] != NO_TRIANGLE;
        let candidates = if is_any { &leaves[hit[3] as usize..][..1] } else { &leaves };
        let mut best = [ray.range[1].to_bits(), 0, 0, NO_TRIANGLE];
        if let Some(course) = Course::new(ray.words()) {
            for leaf in candidates {
                course.improve(&mut best, leaf);
            }
        }
        prop_assert_eq!(hit, best, "{:?}", ray);
    }
    Ok(())
}

/// Each hit lies on its ray and its triangle, which is the one that a judge has `named`. They may
/// differ only about a triangle that the ray grazes, and those rays are counted.
fn agree(
    runner: &Runner,
    scene: &Scene,
    rays: &[Ray],
    hits: &[Hit],
    named: &[Option<usize>],
) -> TestCaseResult {
    prop_assert_eq!(named.len(), rays.len());
    for (i, (ray, &[t, u, v, triangle])) in rays.iter().zip(hits).enumerate() {
        let found = (triangle != NO_TRIANGLE).then_some(triangle as usize);
        let point = [t, u, v].map(f32::from_bits);
        let is_true = found.is_none_or(|it| ray.meets(&scene.triangles[it], point));
        prop_assert!(is_true, "{:?} does not meet {} at {:?}", ray, triangle, point);
        if found != named[i] && !(takes_any_hit(i) && found.is_some() && named[i].is_some()) {
            let grazes =
                [found, named[i]].into_iter().flatten().any(|it| ray.grazes(&scene.triangles[it]));
            prop_assert!(grazes, "{:?} hits {:?}, not {:?}", ray, found, named[i]);
            runner.count("grazing rays that differ", 1);
        }
    }
    Ok(())
}

fn stay_inside(rays: &[Ray], hits: &[Hit]) -> TestCaseResult {
    let escaped = Vec::from_iter(rays.iter().zip(hits).filter(|it| it.1[3] == NO_TRIANGLE));
    prop_assert!(escaped.is_empty(), "{} rays escape, first {:?}", escaped.len(), escaped[0].0);
    Ok(())
}

fn is_watertight(runner: &Runner) -> Outcome {
    runner.check(own_core(runner), 4, seed(), |bench, seed| {
        let random = &mut Random::new(seed);
        let scene = Scene::closed(4, random.one_in(2), random);
        let world = World::grown(&scene, Shape::Bush, 0, 0, random);
        let rays = Vec::from_iter((0..150).map(|_| scene.ray_at_an_edge(0.35, random)));
        let hits = hits(runner, bench, &world, &rays)?;
        stay_inside(&rays, &hits)?;
        equal_brute_force(&scene, &rays, &hits)
    })
}

fn hits_as_the_textbook(runner: &Runner) -> Outcome {
    runner.check(own_core(runner), 3, seed(), |bench, seed| {
        let random = &mut Random::new(seed);
        let scene = Scene::closed(3, false, random);
        let world = World::grown(&scene, Shape::Bush, 0, 0, random);
        let rays = Vec::from_iter((0..150).map(|_| scene.random_ray(random)));
        let named = Vec::from_iter(rays.iter().map(|ray| ray.nearest(&scene.triangles)));
        agree(runner, &scene, &rays, &hits(runner, bench, &world, &rays)?, &named)
    })
}

fn no_ray_leaves_a_closed_mesh(runner: &Runner) -> Outcome {
    let host = Host::new()?;
    runner.check(own_core(runner), 20, seed(), |bench, seed| {
        let random = &mut Random::new(seed);
        let scene = Scene::closed(CELLS, random.one_in(4), random);
        let rays = Vec::from_iter((0..10_000).map(|_| scene.ray_at_an_edge(0.35, random)));
        stay_inside(&rays, &hits(runner, bench, &host.build(&scene)?, &rays)?)
    })
}

fn hits_equal_brute_force(runner: &Runner) -> Outcome {
    let host = Host::new()?;
    runner.check(own_core(runner), 16, seed(), |bench, seed| {
        let random = &mut Random::new(seed);
        let scene = match random.below(4) {
            0 | 1 => Scene::closed(1 + random.below(CELLS), random.one_in(2), random),
            _ => Scene::soup(1 << random.below(13), *random.pick(&[0.01, 0.1, 0.3]), random),
        };
        let rays = Vec::from_iter((0..1000).map(|_| scene.hard_ray(random)));
        equal_brute_force(&scene, &rays, &hits(runner, bench, &host.build(&scene)?, &rays)?)
    })
}

fn names_the_triangles_that_embree_does(runner: &Runner) -> Outcome {
    let host = Host::new()?.with_embree()?;
    runner.check(own_core(runner), 4, seed(), |bench, seed| {
        let random = &mut Random::new(seed);
        let scene = Scene::closed(CELLS, false, random);
        let mut rays = Vec::from_iter((0..5000).map(|_| scene.random_ray(random)));
        // Embree looks only forward.
        rays.iter_mut().for_each(|ray| ray.range[0] = ray.range[0].abs());
        let hits = hits(runner, bench, &host.build(&scene)?, &rays)?;
        runner.count("hits", hits.iter().filter(|hit| hit[3] != NO_TRIANGLE).count());
        agree(runner, &scene, &rays, &hits, &host.ask_embree(&scene, &rays)?)
    })
}

crate::properties! {
    "rt-core" {
        is_watertight: "Rays at the edges and vertices of a small closed mesh hit it, where brute force does.",
        hits_as_the_textbook: "Random rays hit the triangle and the point that double precision finds.",
        #[full] no_ray_leaves_a_closed_mesh: "None of 200,000 rays at edges and vertices escapes, in the trees of `build_tree`.",
        #[full] hits_equal_brute_force: "In those trees, each hit is that of testing every triangle, bit for bit.",
        #[full] names_the_triangles_that_embree_does: "Random rays hit the triangle that Embree names.",
    }
}
