//! The way from shaded vertices to pixels.

mod arithmetic;
mod exact;
mod rasteriser;
mod rates;
mod rig;
mod stimulus;

use proptest::prelude::*;
use tesla_hw::graphics::PrimitivePipeline;
use tesla_isa::Config;
use tesla_model::graphics::geometry::Geometry;

use super::drawing::waking;
use crate::harness::{Outcome, Runner, Stalls};
use crate::random::Random;
use arithmetic::{
    adds_and_multiplies_as_ieee, classifies_a_vertex_exactly, maps_any_vertex_to_the_window,
    weighs_any_values_exactly,
};
use exact::{
    covers_a_closed_mesh_once_a_side, covers_triangles_exactly,
    draws_lines_and_points_by_the_rules, makes_planes_within_their_bounds,
};
use rasteriser::{covers_exactly, skips_what_an_edge_rules_out};
use rates::{rasterises_in_all_gpcs_at_once, reaches_its_rates};
use rig::Weather;

/// `mini-fermi` with so many GPCs, and TPCs in all.
pub(super) fn with_gpcs(gpcs: usize, tpcs: usize) -> Config {
    let mut config = Config::mini_fermi();
    (config.gpcs, config.tpcs) = (gpcs, tpcs);
    config
}

fn equals_the_model(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::gt200(), Config::gf100()]).try_for_each(|config| {
        let quick = if config.tpcs <= 2 { 40 } else { 3 };
        let cases = (any::<u64>().no_shrink(), [Stalls::any(), Stalls::any(), Stalls::any()]);
        runner.check(PrimitivePipeline::new(&config), quick, cases, |bench, (seed, stalls)| {
            let (random, geometry) = (&mut Random::new(seed), &mut Geometry::default());
            for _ in 0..3 {
                let make =
                    if random.one_in(30) { stimulus::many_sided } else { stimulus::anything };
                let scene = make(random);
                let weather =
                    Weather { stalls: stalls.clone(), deaf_for: *random.pick(&[0, 0, 1500]) };
                let record = rig::run(bench, config.tpcs, &scene, &weather)?;
                for (found, due) in
                    record.tpcs.iter().zip(rig::modelled(geometry, config.tpcs, &scene))
                {
                    for (found, due) in found.iter().zip(&due) {
                        prop_assert_eq!(found, due);
                    }
                    prop_assert_eq!(found.len(), due.len());
                    runner.count("vectors", due.len());
                }
                let primitives: usize = scene.batches.iter().map(|it| it.primitives.len()).sum();
                prop_assert_eq!(record.count(|it| it.primitive), primitives);
                prop_assert_eq!(record.sum(|it| it.stamps), record.stamps);
            }
            Ok(())
        })
    })
}

fn wakes_in_any_state(runner: &Runner) -> Outcome {
    equals_the_model(&waking(runner))
}

crate::properties! {
    "primitive-pipeline" {
        equals_the_model:
            "For any state, any bits in the vertices and any stalls, each TPC gets the model's planes and pixels, in order, and `idle` tells the truth.",
        wakes_in_any_state: "The same from any power-up contents.",
        covers_triangles_exactly:
            "A triangle covers the centres that exact arithmetic finds inside it, with ties as the state says.",
        draws_lines_and_points_by_the_rules:
            "A point is OpenGL's square, and a line has a column of its width at each centre that it passes and the stipple allows.",
        covers_a_closed_mesh_once_a_side: "A closed mesh, clipped or not, covers each pixel once a side.",
        makes_planes_within_their_bounds:
            "Planes and depths are within their stated bounds of exact arithmetic, and a level plane is exact.",
        adds_and_multiplies_as_ieee: "Its adder and its multiplier equal rustc_apfloat's, with denormals as zero.",
        classifies_a_vertex_exactly: "A vertex is outside just the planes that exact arithmetic says.",
        maps_any_vertex_to_the_window: "For any floats, the viewport gives the specification's bits, on time.",
        weighs_any_values_exactly: "A plane's number has the specification's bits, over the whole range of both its forms.",
        #[ours] reaches_its_rates: "Culled triangles, small ones and large ones pass at the stated rates.",
        rasterises_in_all_gpcs_at_once: "A window fills in the time that the largest GPC takes for its own tiles.",
    }
    "rasteriser" {
        covers_exactly: "Under any stalls, an outline gives each pixel of its box that is inside its edges, once.",
        #[ours] skips_what_an_edge_rules_out:
            "A tile takes one clock, and beside that a stamp takes one unless the box or an edge rules it out.",
    }
}
