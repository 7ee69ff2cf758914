//! A partition's ROP, between a stream of requests and a plain memory.

mod exact;
mod rig;
pub(super) mod scene;

use proptest::prelude::*;
use proptest::sample::select;
use tesla_hw::memory::Rop;
use tesla_isa::graphics::{Blend, Depth, Stencil, Test};

use crate::harness::{Outcome, Runner, Stalls};
use exact::the_model_is_nearly_exact;
use rig::{Cost, Rig};
use scene::Scene;

/// The clocks from a request to its response on a hit.
const LATENCY: usize = 5;
/// The clocks that DRAM takes.
const DRAM: usize = 50;

/// Long runs of requests in a few states, so that the store overflows and the queues fill.
pub fn equals_a_serial_oracle(runner: &Runner) -> Outcome {
    let latency = [select(&[0, 3, 20, 60, 150][..]), select(&[0, 10, 60, 600][..])];
    let stalls = prop::array::uniform4(prop_oneof![Just(Stalls::default()), Stalls::any()]);
    let rounds = prop::collection::vec((0..300_usize, any::<bool>()), 1..4);
    let cases =
        (select(&[1, 4, 12, 30, 100][..]), latency, stalls, rounds, any::<u64>().no_shrink());
    runner.check(Rop::default(), 32, cases, |bench, (pieces, latency, stalls, rounds, seed)| {
        let mut rig = Rig::new(bench, Scene::new(seed, pieces), latency, stalls);
        for (count, flushes) in rounds {
            let writes = rig.scene.change_state();
            rig.write_state(&writes)?;
            (0..count).for_each(|_| rig.scene.add_any());
            rig.serve()?;
            if flushes {
                rig.flush()?;
            }
        }
        rig.flush().map(drop)
    })
}

/// Short runs in many states, the first of which is that after a reset. Few results are drawn over.
fn computes_as_the_model(runner: &Runner) -> Outcome {
    runner.check(Rop::default(), 24, any::<u64>().no_shrink(), |bench, seed| {
        let mut rig = Rig::new(bench, Scene::new(seed, 200), [2, 2], Default::default());
        for _ in 0..20 {
            (0..40).for_each(|_| rig.scene.add_any());
            rig.serve()?;
            let writes = rig.scene.change_state();
            rig.write_state(&writes)?;
        }
        rig.flush().map(drop)
    })
}

/// Does `each` to every quad of some pieces, and says what that costs.
fn fill(
    rig: &mut Rig,
    pieces: impl Iterator<Item = u32>,
    each: fn(&mut Scene, u32, [u32; 2], usize),
) -> Result<Cost, TestCaseError> {
    for piece in pieces {
        (0..16).for_each(|quad| each(&mut rig.scene, piece, [quad % 8 * 2, quad / 8 * 2], 15));
    }
    rig.serve()
}

fn keeps_its_pace(runner: &Runner) -> Outcome {
    runner.check(Rop::default(), 2, any::<u64>().no_shrink(), |bench, seed| {
        let rig = &mut Rig::new(bench, Scene::new(seed, 1), [DRAM, DRAM], Default::default());
        let base = rig.scene.pieces[0] & !0xffff;
        let pieces = |count: u32| (0..count).map(move |piece| base + 256 * piece);
        let set = |rig: &mut Rig, index: u32, value: u32| {
            let write = rig.scene.set(index, value);
            rig.write_state(&[write])
        };
        let cost = |clocks, misses, reads, writes| Cost { clocks, misses, reads, writes };
        let hits = |clocks| cost(clocks + LATENCY, 0, 0, 0);
        set(rig, Blend::FIRST, 15)?;

        // Eight pieces fit, and a test that fails writes nothing.
        let missing = 128 + LATENCY + DRAM + 1;
        prop_assert_eq!(fill(rig, pieces(8), Scene::test)?, cost(missing, 64, 64, 0), "depths");
        prop_assert_eq!(fill(rig, pieces(8), Scene::test)?, hits(128), "depths that hit");
        prop_assert_eq!(rig.flush()?, cost(64 + 5, 0, 0, 0), "a flush");

        prop_assert_eq!(
            fill(rig, pieces(16), Scene::draw)?,
            cost(256 + LATENCY, 128, 0, 64),
            "colours"
        );
        prop_assert_eq!(rig.flush()?.writes, 64);
        pieces(16).for_each(|piece| rig.scene.clear(piece, 7, 0xff00_ffff, [0xffff, 0xf]));
        prop_assert_eq!(rig.serve()?, cost(128 + LATENCY, 128, 0, 64), "clears");
        rig.flush()?;

        // A stream of misses, each with a read and a write, goes as fast as hits do.
        set(rig, Blend::FIRST + 2, 1)?;
        let Cost { clocks, reads, .. } = fill(rig, pieces(32), Scene::draw)?;
        prop_assert!(reads == 256 && clocks < 512 + 2 * DRAM, "{} clocks of blends", clocks);
        set(rig, Blend::FIRST + 1, 1)?;
        prop_assert_eq!(fill(rig, pieces(32).skip(24), Scene::draw)?, hits(3 * 128), "sRGB");
        rig.flush()?;

        // The same piece of eight surfaces fits too.
        for index in [Depth::FIRST, Stencil::FIRST] {
            set(rig, index, Test::Always as u32)?;
        }
        for stride in [1 << 12, 1 << 16, 1 << 20] {
            let surfaces = || (0..8).map(|surface| base ^ (surface * stride));
            fill(rig, surfaces(), Scene::test)?;
            prop_assert_eq!(fill(rig, surfaces(), Scene::test)?, hits(128), "{} apart", stride);
            rig.flush()?;
        }
        Ok(())
    })
}

crate::properties! {
    "rop" {
        equals_a_serial_oracle: "Requests take effect as they come, however memory stalls.",
        computes_as_the_model: "Tests, blends, logic operations and clears give the model's bytes.",
        #[ours] keeps_its_pace: "It takes a quad a clock, and reads and writes only what it must.",
        the_model_is_nearly_exact: "A blended byte is within 0.51 of exact, or 0.95 in sRGB.",
    }
}
