//! Two parts of the scheduler alone. They repeat their logic for each entry and each warp, and
//! whole programs seldom single one out.

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_hw::sm::scheduler::SlotTag;
use tesla_hw::sm::types::{Decoded, EntryMask, Mask, RegisterRange, SlotIndex};
use tesla_hw::vocabulary::Wait;
use tesla_isa::Config;

use super::monitor::CAUSES;
use super::slot::depends;
use crate::harness::{Input, Outcome, Output, Runner};
use crate::properties::cells::{Pins, instances};
use crate::random::Random;

/// Any instruction, with registers at `near` or a bit or two from it.
fn instruction(near: usize, random: &mut Random) -> Decoded {
    let mut decoded: Decoded = random.wire();
    for span in [&mut decoded.d, &mut decoded.a, &mut decoded.b, &mut decoded.c] {
        let first = (0..random.below(3)).fold(near, |first, _| first ^ 1 << random.below(7));
        let extra = *random.pick(&[0usize, 0, 1, 3]);
        let (first, used) = ((first & !extra).to_bits(), !random.one_in(3));
        *span = RegisterRange { used, first, extra: extra.to_bits() };
    }
    decoded
}

fn the_scoreboard_flags_just_the_hazards(runner: &Runner) -> Outcome {
    let Config { warps, scoreboard_entries: entries, .. } = Config::mini();
    instances("Scoreboard").try_for_each(|(scoreboard, _)| {
        runner.check(scoreboard, 8, any::<u64>(), |bench, seed| {
            let random = &mut Random::new(seed);
            let near = random.below(128);
            let (mut claims, mut compared) = (vec![vec![None; entries]; warps], vec![]);
            for _ in 0..1_500 {
                let (claimant, candidate) = (instruction(near, random), instruction(near, random));
                let (owner, entry, reader) =
                    (random.below(warps), random.below(entries), random.below(warps));
                let (is_claimed, is_read) = (random.one_in(2), random.one_in(2));
                let tag = SlotTag { warp: owner.to_bits(), entry: (1usize << entry).to_bits() };
                bench.poke("claim", Maybe { valid: is_claimed, data: tag });
                bench.poke("claimant", claimant);
                bench.poke("read", Maybe::<SlotIndex> { valid: is_read, data: reader.to_bits() });
                bench.poke("candidate", candidate);
                let hazards: EntryMask = bench.peek("hazards");
                for (entry, claim) in compared.iter().enumerate() {
                    if let Some(claim) = claim {
                        let wanted = depends(&candidate, claim);
                        prop_assert_eq!(hazards.get_bit(entry), wanted, "entry {}", entry);
                    }
                }
                bench.step();
                if is_read {
                    compared = claims[reader].clone();
                }
                if is_claimed {
                    claims[owner][entry] = Some(claimant);
                }
            }
            Ok(())
        })
    })
}

/// One warp alone hears random events, and so goes through every state.
fn the_summary_shows_each_warp(runner: &Runner) -> Outcome {
    let warps = Config::mini().warps;
    instances("Warps").try_for_each(|(slots, _)| {
        runner.check(slots, 2, any::<u64>(), |bench, seed| {
            let random = &mut Random::new(seed);
            let noise = [Pins::new(bench, "events")?, Pins::new(bench, "free")?];
            let events =
                ["start", "fetch", "arrival", "issue"].map(|event| format!("{event}.data"));
            let others = ["resolved.data.warp", "collected[0].data", "retire[0].data.warp"];
            let named = events.iter().map(String::as_str).chain(others);
            let named: Vec<_> =
                named.map(|it| Input::new(bench, &format!("events.{it}"))).collect();
            let waits = ["cause", "current_state.wait"].map(|it| Output::<Wait>::new(bench, it));
            let masks =
                ["resident", "eligible", "not_stalled"].map(|it| Output::<Mask>::new(bench, it));
            for warp in 0..warps {
                bench.reset();
                let wait = Output::<Wait>::new(bench, &format!("slots[{warp}].state.wait"));
                let own = |is_so: bool| -> Mask { (u32::from(is_so) << warp).to_bits() };
                bench.poke_u64("current", warp as u64);
                for _ in 0..400 {
                    noise.iter().for_each(|pins| _ = pins.shake(bench, random));
                    named.iter().for_each(|input| input.set(bench, warp.to_bits::<5>()));
                    let wait = wait.get(bench);
                    let cause = CAUSES.iter().find(|cause| cause.0 == wait);
                    let cause = cause.map_or(Wait::Barrier, |cause| cause.1);
                    prop_assert_eq!(waits.map(|it| it.get(bench)), [cause, wait]);
                    let flows = matches!(wait, Wait::Turn | Wait::Unit | Wait::Fetch);
                    let wanted = [wait != Wait::Free, wait == Wait::Turn, flows].map(own);
                    prop_assert_eq!(masks.map(|it| it.get(bench)), wanted);
                    bench.step();
                }
            }
            Ok(())
        })
    })
}

crate::properties! {
    "warp-scheduler" {
        the_scoreboard_flags_just_the_hazards: "Each entry flags just the instructions that depend on it.",
        the_summary_shows_each_warp: "Each slot's state shows in the masks and in the cause of a stall.",
    }
}
