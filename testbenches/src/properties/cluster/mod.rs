//! A TPC's graphics blocks, between stand-ins for the front, the SMs and the ROPs.

mod front;
mod scene;
mod shader;
mod sms;
mod tpc;

use proptest::prelude::*;
use tesla_hw::graphics::cluster::GraphicsCluster;
use tesla_hw::graphics::link::TpcActivity;
use tesla_hw::memory::link::Request;
use tesla_isa::Config;
use tesla_isa::graphics::{Linkage, Targets};
use tesla_sim::engine::Bench;

use front::{Front, Pace, Rops};
use scene::{Scene, Size};
use sms::{Sm, Temper};

use super::drawing::waking;
use super::sm::maybe::maybe;
use crate::harness::{Agent, Outcome, Runner, Sink, Stalls, cycle};
use crate::random::Random;

/// No draw of these takes as many clocks.
const PATIENCE: usize = 400_000;

/// What a draw has measured.
struct Record {
    clocks: usize,
    /// The quads of each batch of pixels, in no order.
    pixel_batches: Vec<usize>,
    most_owed: [usize; 2],
    /// The most batches of vertices that had started and not returned.
    most_held: usize,
}

/// Runs one draw to its end.
fn draw(
    bench: &mut Bench,
    config: &Config,
    scene: &Scene,
    (slots, pace, temper): (usize, &Pace, &Temper),
    random: &mut Random,
) -> Result<Record, TestCaseError> {
    let mut front = Front::new(bench, "front", scene, pace)?;
    let mut rops = Rops::new(scene, pace.latency, random.bits());
    let mut requests = Sink::<Request>::new(bench, "requests", pace.requests.clone());
    let sm = |number| Sm::new(bench, number, slots, scene, temper, random.bits());
    let mut sms = Vec::from_iter((0..config.sms_per_tpc).map(sm));
    bench.poke_u64("front.slots", slots as u64);
    bench.poke("front.vertices.valid", false);
    bench.poke("front.pixels.valid", false);

    let (mut clocks, mut most_held) = (0, 0);
    while !front.is_over(bench, &rops)? {
        let draws = front.writes.is_empty() && !front.has_begun;
        bench.poke("draws", draws);
        bench.poke("response", maybe(rops.answer(), random));
        let mut agents: Vec<&mut dyn Agent> = vec![&mut front, &mut requests];
        agents.extend(sms.iter_mut().map(|sm| sm as &mut dyn Agent));
        cycle(bench, &mut agents)?;
        requests.received.pop().map_or(Ok(()), |request| rops.take(request))?;
        front.has_begun |= draws;
        sms.iter_mut().filter(|_| draws).for_each(Sm::hear_draw);
        check_activity(bench, &sms, scene)?;
        most_held = most_held.max(front.counts[0].saturating_sub(front.returned));
        clocks += usize::from(front.has_begun);
        prop_assert!(clocks < PATIENCE, "the draw hangs");
    }
    let pixel_batches = Vec::from_iter(sms.into_iter().flat_map(|sm| sm.pixel_batches));
    prop_assert_eq!(front.counts[1], pixel_batches.len(), "the batches of pixels");
    Ok(Record { clocks, pixel_batches, most_owed: rops.most_owed, most_held })
}

/// An SM counts while it runs a batch, and a little before and after.
fn check_activity(bench: &Bench, sms: &[Sm], scene: &Scene) -> Result<(), TestCaseError> {
    let TpcActivity { vertex_sms, pixel_sms, .. } = bench.peek("front.activity");
    let is_idle: bool = bench.peek("front.idle");
    prop_assert!(!is_idle || sms.iter().all(Sm::is_silent), "idle before the SMs");
    let kinds = [(false, vertex_sms, scene.vertices.len()), (true, pixel_sms, scene.pixels.len())];
    for (pixels, count, work) in kinds {
        let least = sms.iter().filter(|sm| sm.runs(pixels)).count();
        let most = if is_idle || work == 0 { 0 } else { sms.len() };
        prop_assert!(
            (least..=most).contains(&count.index()),
            "{} SMs count as busy",
            count.index()
        );
    }
    Ok(())
}

/// Checks draws of up to this size, one after the other.
fn check(runner: &Runner, own: Config, quick: u32, most: Size) -> Outcome {
    runner.configs([own]).try_for_each(|config| {
        let size = (0..=most.batches, 0..=most.primitives, 1..=most.stamps)
            .prop_map(|(batches, primitives, stamps)| Size { batches, primitives, stamps });
        let slowness = prop::sample::select(&[0, 30, 200, 600][..]);
        let temper = ([Stalls::any(), Stalls::any()], slowness, any::<bool>())
            .prop_map(|(stalls, slowness, is_untidy)| Temper { stalls, slowness, is_untidy });
        let slots = prop::sample::select(&[1, 2, 3, 5, 8, 8, 16][..]);
        let draws = (any::<u64>().no_shrink(), size, slots, Pace::any(), temper);
        let draws = prop::collection::vec(draws, 1..3);
        runner.check(GraphicsCluster::new(&config), quick, draws, |bench, draws| {
            for (seed, size, slots, pace, temper) in draws {
                let random = &mut Random::new(seed);
                let mut scene = Scene::new(random, size);
                (scene.linkage.vertex_entry, scene.linkage.pixel_entry) =
                    (random.bits() as u32 >> 12, random.bits() as u32 >> 12);
                draw(bench, &config, &scene, (slots, &pace, &temper), random)?;
            }
            Ok(())
        })
    })
}

fn returns_batches_in_order(runner: &Runner) -> Outcome {
    check(runner, Config::mini(), 5, Size { batches: 14, primitives: 0, stamps: 1 })
}

fn sends_quads_in_order(runner: &Runner) -> Outcome {
    check(runner, Config::mini(), 8, Size { batches: 0, primitives: 40, stamps: 5 })
}

fn shares_the_sms(runner: &Runner) -> Outcome {
    check(runner, Config::mini(), 5, Size { batches: 6, primitives: 20, stamps: 3 })
}

fn shares_four_sms(runner: &Runner) -> Outcome {
    let mut config = Config::mini();
    config.sms_per_tpc = 4;
    check(runner, config, 12, Size { batches: 24, primitives: 60, stamps: 6 })
}

/// A draw with two attributes, eight outputs and four planes.
fn plain(random: &mut Random, size: Size, has_depth: bool) -> Scene {
    let linkage = Linkage { attributes: 2, outputs: 8, planes: 4, ..Linkage::default() };
    Scene::with(
        random,
        size,
        linkage,
        Targets { has_colour: true, has_depth, ..Targets::default() },
    )
}

/// With prompt neighbours, all batches but the last are full, and the SMs' rows of outputs are the limit:
/// 17 clocks for 8 quads. Vertices go in at an attribute a clock.
fn keeps_its_pace(runner: &Runner) -> Outcome {
    // The oldest batch may be the last of all 16 to end.
    const LATENCY: usize = 130 + 16 * 17;
    let (config, pace) = (Config::mini(), Pace { latency: Some(20), ..Pace::default() });
    runner.check(GraphicsCluster::new(&config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let (random, neighbours) = (&mut Random::new(seed), (8, &pace, &Temper::default()));
        let scene = plain(random, Size { batches: 0, primitives: 12, stamps: 40 }, true);
        let Record { clocks, pixel_batches, .. } =
            draw(bench, &config, &scene, neighbours, random)?;
        prop_assert_eq!(pixel_batches.len(), scene.quads.len().div_ceil(8));
        prop_assert!(
            clocks <= 17 * pixel_batches.len() + LATENCY,
            "{} clocks for {} batches",
            clocks,
            pixel_batches.len()
        );

        let scene = plain(random, Size { batches: 24, primitives: 0, stamps: 1 }, true);
        let Record { clocks, .. } = draw(bench, &config, &scene, neighbours, random)?;
        let batch =
            |vertices: &Vec<_>| (2 * vertices.len()).max(8 * vertices.len().div_ceil(8)) + 1;
        let most = scene.outputs.iter().map(batch).sum::<usize>() + LATENCY;
        prop_assert!(clocks <= most, "{} clocks for the vertices, not {}", clocks, most);
        Ok(())
    })
}

/// A gap of 15 clocks between messages leaves the batches full, and one of 16 does not.
fn waits_just_so_long_for_more(runner: &Runner) -> Outcome {
    let config = Config::mini();
    runner.check(GraphicsCluster::new(&config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let random = &mut Random::new(seed);
        let scene = plain(random, Size { batches: 0, primitives: 10, stamps: 2 }, false);
        for gap in [15, 16] {
            let pixels = Stalls { pauses: vec![gap], ..Stalls::default() };
            let pace = Pace { pixels, latency: Some(1), ..Pace::default() };
            let record = draw(bench, &config, &scene, (8, &pace, &Temper::default()), random)?;
            let are_full = record.pixel_batches.len() == scene.quads.len().div_ceil(8);
            prop_assert_eq!(are_full, gap == 15, "with gaps of {}", gap);
        }
        Ok(())
    })
}

/// While the front takes no output, as many batches start as the store has room for.
fn fills_its_store(runner: &Runner) -> Outcome {
    let config = Config::mini();
    runner.check(GraphicsCluster::new(&config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let random = &mut Random::new(seed);
        let mut pace = Pace::default();
        pace.outputs.pauses = (0..2000).map(|row| if row == 0 { 400 } else { 0 }).collect();
        for (outputs, room) in [(16, 8), (17, 4), (32, 4), (33, 2), (64, 2), (65, 1)] {
            let linkage = Linkage { attributes: 1, outputs, ..Linkage::default() };
            let size = Size { batches: room + 1, primitives: 0, stamps: 1 };
            let scene = Scene::with(random, size, linkage, Targets::default());
            let record = draw(bench, &config, &scene, (8, &pace, &Temper::default()), random)?;
            prop_assert_eq!(record.most_held, room, "with {} outputs", outputs);
        }
        Ok(())
    })
}

/// While the ROPs are silent, it sends 64 depth requests, or 255 colours.
fn fills_its_queues(runner: &Runner) -> Outcome {
    let config = Config::mini();
    runner.check(GraphicsCluster::new(&config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let (random, neighbours) =
            (&mut Random::new(seed), (8, &Pace::default(), &Temper::default()));
        for (has_depth, kind, owed) in [(true, 0, 64), (false, 1, 255)] {
            let scene = plain(random, Size { batches: 0, primitives: 60, stamps: 8 }, has_depth);
            prop_assert_eq!(
                draw(bench, &config, &scene, neighbours, random)?.most_owed[kind],
                owed
            );
        }
        Ok(())
    })
}

fn wakes_in_any_state(runner: &Runner) -> Outcome {
    shares_the_sms(&waking(runner))
}

crate::properties! {
    "geometry-controller" {
        returns_batches_in_order: "Warps end in any order, and their vertices' outputs return in order.",
        fills_its_store: "It holds 8 batches of up to 16 outputs, and half as many for each doubling.",
    }
    "pre-rop" {
        sends_quads_in_order:
            "Warps and depth tests end in any order, and quads reach the ROPs in order.",
        waits_just_so_long_for_more: "A part-filled batch starts after 16 clocks without work.",
        #[ours] fills_its_queues: "While the ROPs are silent, as much is sent as there is room for.",
    }
    "graphics-cluster" {
        shares_the_sms: "Vertices and pixels share any number of slots, and every draw ends.",
        wakes_in_any_state: "The same from any power-up contents.",
        #[full] shares_four_sms: "The same for larger draws, on four SMs.",
        #[ours] keeps_its_pace: "Batches are full, and go at the rate of the SMs' ports.",
    }
}
