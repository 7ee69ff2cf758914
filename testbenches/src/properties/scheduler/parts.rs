//! Parts of the scheduler alone. They repeat their logic for each entry and each warp, and
//! whole programs seldom single one out.

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_hw::sm::scheduler::SlotTag;
use tesla_hw::sm::types::{
    Decoded, EntryMask, Mask, PredicateIndex, RegisterRange, SlotIndex, Unit,
};
use tesla_hw::vocabulary::Wait;
use tesla_isa::Config;

use super::monitor::CAUSES;
use super::program::ALWAYS;
use super::scoreboard::{Scoreboard, depends};
use super::units::{classes, queues, ways};
use crate::harness::{Input, Outcome, Output, Runner, expect};
use crate::properties::cells::{Pins, instances, instances_in};
use crate::properties::sm::maybe::maybe;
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

/// The scoreboard of a warp with an instruction buffer, on any registers, while other warps' reports go by.
fn a_buffered_warp_waits_for_just_its_hazards(runner: &Runner) -> Outcome {
    let config = Config::mini_turing();
    let (ways, queues) = (ways(&config), queues(&config));
    let units = [classes(&config), vec![Unit::Control]].concat();
    instances_in(config.clone(), "Hazards").try_for_each(|(hazards, _)| {
        runner.check(hazards, 12, any::<u64>(), |bench, seed| {
            let random = &mut Random::new(seed);
            let (own, slowness) = (random.below(32), *random.pick(&[12, 60, 200]));
            // Mostly no report, or one about another warp.
            let about = |is_own: bool, random: &mut Random| {
                let warp = if is_own { own } else { own ^ 1 << random.below(5) };
                (is_own || random.one_in(2)).then(|| warp.to_bits::<{ SlotIndex::BITS }>())
            };
            bench.poke_u64("index", own as u64);
            let (mut scoreboard, mut near) = (Scoreboard::new(&config), 0);
            for clock in 0..1_000 {
                near = if random.one_in(8) { random.below(128) } else { near };
                let mut next = Decoded { unit: *random.pick(&units), ..instruction(near, random) };
                if next.unit != Unit::Int && !random.one_in(8) {
                    next.pd = ALWAYS.to_bits();
                }
                let wait = scoreboard.hazard(&next, clock);
                let issues =
                    wait.is_none() && (next.unit == Unit::Int || next.pd.index() == ALWAYS);
                let sources = [next.a, next.b, next.c].into_iter().filter(|it| it.used);
                let sources =
                    sources.flat_map(|it| it.first.index()..=it.first.index() + it.extra.index());
                let sources =
                    sources.fold(Bits::<128>::default(), |set, it| set.replace_bit(it, true));
                bench.poke("candidate", next);
                bench.poke("issue", maybe(issues.then_some(sources), random));
                expect(bench, "wait", wait.unwrap_or(Wait::Turn))?;
                expect(bench, "entry", scoreboard.entry_for(next.unit))?;
                expect(bench, "idle", scoreboard.is_idle())?;

                for queue in 0..queues.len() {
                    let must = scoreboard.uncollected >= config.scoreboard_entries;
                    let collects = must || (scoreboard.uncollected > 0 && random.one_in(12));
                    let report = maybe(about(collects, random), random);
                    bench.poke(&format!("reports.collected[{queue}]"), report);
                    if collects {
                        scoreboard.collect();
                    }
                }
                let written = scoreboard.unwritten.first().copied().filter(|_| random.one_in(4));
                bench.poke::<Maybe<PredicateIndex>>(
                    "written",
                    maybe(written.map(|it| it.to_bits()), random),
                );
                written.into_iter().for_each(|predicate| scoreboard.write(predicate));
                let taken = if issues { scoreboard.issue(next, next.unit, clock) } else { bits(0) };
                for way in 0..ways.len() {
                    let entry: EntryMask = (1_usize << random.below(8)).to_bits();
                    let retires = entry != taken && random.one_in(slowness);
                    let tag = about(retires, random).map(|warp| SlotTag { warp, entry });
                    bench.poke(&format!("reports.retire[{way}]"), maybe(tag, random));
                    scoreboard.retire(if retires { entry } else { bits(0) });
                }
                bench.step();
            }
            Ok(())
        })
    })
}

/// One warp alone hears random events, and so goes through every state.
fn the_summary_shows_each_warp(runner: &Runner) -> Outcome {
    let warps = Config::mini().warps;
    let watched = (0..warps).map(|warp| format!("slots[{warp}].state")).collect();
    let runner = &Runner { watched, ..runner.clone() };
    instances("Warps").try_for_each(|(slots, _)| {
        runner.check(slots, 2, any::<u64>(), |bench, seed| {
            let random = &mut Random::new(seed);
            let noisy = ["events", "free", "reports.collected[0]", "reports.retire[0]"];
            let noise: Result<Vec<_>, _> = noisy.iter().map(|it| Pins::new(bench, it)).collect();
            let noise = noise?;
            let events =
                ["start", "fetch", "arrival", "issue"].map(|event| format!("events.{event}.data"));
            let others = [
                "events.resolved.data.warp",
                "reports.collected[0].data",
                "reports.retire[0].data.warp",
            ];
            let named = events.iter().map(String::as_str).chain(others);
            let named: Vec<_> = named.map(|it| Input::new(bench, it)).collect();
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
        a_buffered_warp_waits_for_just_its_hazards: "A warp that issues in every clock waits for just what it must.",
        the_summary_shows_each_warp: "Each slot's state shows in the masks and in the cause of a stall.",
    }
}
