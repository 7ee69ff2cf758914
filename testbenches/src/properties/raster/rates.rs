//! The primitive pipeline's timing.

use proptest::prelude::*;
use tesla_hw::graphics::PrimitivePipeline;
use tesla_isa::Config;
use tesla_isa::graphics::PlaneKind::{InverseW, Perspective};

use super::rig::{self, Batch, Scene, Weather};
use super::stimulus::plain;
use crate::harness::{Outcome, Runner};

/// The clocks from a first output to the end of a small triangle, with some to spare.
const LATENCY: usize = 120;

fn scene(side: u32, batches: Vec<Batch>) -> Scene {
    let routes =
        [(InverseW, 0), (Perspective, 4), (Perspective, 5), (Perspective, 6), (Perspective, 7)];
    let mut state = plain(side, 8, &routes);
    state.raster.cull_back = true;
    Scene { state, batches }
}

fn vertex([x, y]: [f32; 2]) -> Vec<u32> {
    [x, y, 0.0, 1.0, x, y, x, y].map(f32::to_bits).into()
}

/// A strip of 30 triangles, whose vertex `i` is at `place(i)`. It is wound the other way if `turned`.
fn strip(turned: bool, place: impl Fn(usize) -> [f32; 2]) -> Batch {
    let lanes =
        |i: usize| if (i % 2 == 1) == turned { [i, i + 1, i + 2] } else { [i + 1, i, i + 2] };
    Batch {
        vertices: (0..32).map(place).map(vertex).collect(),
        primitives: (0..30).map(|i| rig::primitive(&lanes(i))).collect(),
    }
}

pub fn reaches_its_rates(runner: &Runner) -> Outcome {
    const STRIPS: usize = 34;
    let config = Config::g80();
    runner.check(PrimitivePipeline::new(&config), 1, Just(()), |bench, ()| {
        let mut run = |scene: Scene| rig::run(bench, config.tpcs, &scene, &Weather::default());
        let tiny = |turned| {
            let batch = strip(turned, |i| [(i / 2) as f32 / 200.0, (i % 2) as f32 / 64.0]);
            scene(256, vec![batch; STRIPS])
        };
        let culled = run(tiny(true))?;
        prop_assert_eq!(culled.count(|it| it.culled), 30 * STRIPS);
        prop_assert!(
            culled.activity.len() <= (4 * 30 + 2) * STRIPS + LATENCY,
            "{}",
            culled.activity.len()
        );
        let drawn = run(tiny(false))?;
        prop_assert_eq!(drawn.count(|it| it.culled), 0);
        prop_assert!(
            drawn.activity.len() <= (8 * 30 + 2) * STRIPS + LATENCY,
            "{}",
            drawn.activity.len()
        );

        // Each batch's end takes a primitive's turn in the viewport.
        prop_assert_eq!(drawn.count(|it| it.viewport_busy), 3 * 31 * STRIPS);
        prop_assert_eq!(culled.count(|it| it.setup_busy || it.rasteriser_busy), 0);
        let figures = drawn.count(|it| it.setup_busy) / 6;
        prop_assert!((drawn.tpcs.concat().len() / 2..=30 * STRIPS).contains(&figures));

        // One triangle is beside the view, and the far plane cuts the other.
        let beside = Batch::of([[1.5, 0.0], [2.0, 0.0], [2.0, 1.0]].map(vertex).into());
        let mut deep = Batch::of([[0.0, 0.0], [0.0, 0.1], [0.1, 0.0]].map(vertex).into());
        deep.vertices[0][2] = 2f32.to_bits();
        let cut = run(scene(256, vec![beside, deep]))?;
        prop_assert_eq!((cut.count(|it| it.rejected), cut.count(|it| it.clipped)), (1, 1));
        prop_assert_eq!(cut.count(|it| it.setup_busy), 2 * 6);
        let cutting = cut.count(|it| it.clipper_busy);
        prop_assert!((120..=150).contains(&cutting), "{}", cutting);

        // Two triangles fill a window at a stamp a clock. Those on the diagonal come twice.
        let square = strip(false, |i| [(i / 2 % 2 * 2) as f32 - 1.0, (i % 2 * 2) as f32 - 1.0]);
        let filled =
            run(scene(256, vec![Batch { primitives: square.primitives[..2].into(), ..square }]))?;
        prop_assert_eq!(filled.stamps, 256 * 256 / 32 + 256 / 4);
        prop_assert!(
            filled.activity.len() <= filled.stamps + 2 * 4 * config.tpcs + 2 * LATENCY,
            "{}",
            filled.activity.len()
        );

        prop_assert!(filled.count(|it| it.rasteriser_busy) >= filled.stamps);

        // Rings of slivers, 17 pixels by 7, every other one culled: about what a frame of gears has.
        let ring = |ring: usize| {
            strip(ring % 2 == 0, move |i| {
                let (sin, cos) = (ring as f32 + (i / 2) as f32 * 0.078).sin_cos();
                let radius = 0.6 - 0.113 * (i % 2) as f32;
                [radius * cos, radius * sin]
            })
        };
        let gears = run(scene(300, (0..STRIPS).map(ring).collect()))?;
        prop_assert_eq!(gears.count(|it| it.culled), 15 * STRIPS);
        prop_assert!(gears.activity.len() < 9000, "{}", gears.activity.len());
        Ok(())
    })
}
