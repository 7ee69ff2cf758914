//! The parts that Turing adds to the unit, each alone: the buffer of `ldmatrix`, and the arbiter that
//! lets the RT core's reads in.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::fetch::Fetch;
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::{Caching, Space};
use tesla_isa::{Config, WARP_SIZE};
use tesla_sim::engine::Bench;

use crate::harness::{Agent, Outcome, Runner, Source, Stalls, expect};
use crate::properties::cells::{Pins, instances_in};
use crate::properties::sm::maybe::expect_maybe;
use crate::random::Random;
use crate::stimulus::Pin;

const CLOCKS: usize = 200;
/// The halves along a side of a tile.
const SIDE: usize = 8;

fn of_turing(name: &'static str) -> impl Iterator<Item = Box<dyn Part>> {
    instances_in(Config::mini_turing(), name).map(|it| it.0)
}

fn deals_out_a_tile(runner: &Runner) -> Outcome {
    of_turing("TileBuffer").try_for_each(|buffer| {
        runner.check(buffer, 4, any::<u64>().no_shrink(), |bench, seed| {
            let (random, mut tile) = (&mut Random::new(seed), [[0; SIDE]; SIDE]);
            let mut last_pass: Option<(usize, bool, bool)> = None;
            for _ in 0..CLOCKS {
                let words: Array<Array<Word, SIDE>, 4> = random.wire();
                bench.poke("words", words);
                let fragments = last_pass.map(|(rows, is_first, is_transposed)| {
                    for (j, row) in tile.iter_mut().enumerate() {
                        let half = |k: usize| words[k / 2][j].to_u32() >> (k % 2 * 16) & 0xffff;
                        if rows >> j & 1 == 1 {
                            *row = std::array::from_fn(half);
                        } else if is_first {
                            *row = [0; SIDE];
                        }
                    }
                    Array::<Word, WARP_SIZE>::from_fn(|thread| {
                        let (g, t) = (thread / 4, thread % 4);
                        let half = |k: usize| if is_transposed { tile[k][g] } else { tile[g][k] };
                        (half(2 * t) | half(2 * t + 1) << 16).to_bits()
                    })
                });
                expect_maybe(bench, "fragments", fragments)?;

                let pass = (random.below(1 << SIDE), random.one_in(3), random.one_in(2));
                last_pass = Some(pass).filter(|_| !random.one_in(3));
                bench.poke("read.valid", last_pass.is_some());
                bench.poke_u64("read.data.lanes", pass.0 as u64);
                bench.poke("read.data.first", pass.1);
                bench.poke("read.data.transposed", pass.2);
                bench.step();
            }
            Ok(())
        })
    })
}

/// A field of the step of a read: a cached load of one sector, by eight lanes, with nothing else to it.
fn of_a_read(Fetch { address, tag }: Fetch, field: &str) -> u64 {
    let sector = address.to_u64() / 64 * 64;
    let lane = field.strip_prefix("rows[0].addresses[").and_then(|it| it[..1].parse::<u64>().ok());
    match field {
        "leader" => sector,
        "access.space" => Space::Global.to_words()[0],
        "access.caching" => Caching::All.to_words()[0],
        "begins_pass" | "rows[0].destination.fetch" => 1,
        "rows[0].lanes" | "rows[0].destination.lanes" => 0xff,
        "rows[0].destination.register" => tag.to_u64(),
        _ => lane.map_or(0, |lane| (sector + 4 * lane) % (1 << 17)),
    }
}

/// Fails unless the step that is on offer is that of a `read`, or else the threads' own.
fn check_offer(bench: &Bench, fields: &[(Pin, Pin)], read: Option<Fetch>) -> TestCaseResult {
    for (given, offered) in fields {
        let field = offered.name.trim_start_matches("merged.data.");
        let wanted = read.map_or_else(|| given.read(bench)[0], |read| of_a_read(read, field));
        prop_assert_eq!(offered.read(bench)[0], wanted, "`{}`", offered.name);
    }
    Ok(())
}

fn puts_reads_between_passes(runner: &Runner) -> Outcome {
    of_turing("FetchArbiter").try_for_each(|arbiter| {
        runner.check(
            arbiter,
            4,
            (Stalls::any(), any::<u64>().no_shrink()),
            |bench, (stalls, seed)| {
                let (random, step) = (&mut Random::new(seed), Pins::new(bench, "steps.data")?);
                let (given, offered) =
                    (Pin::of(bench, "steps.data")?, Pin::of(bench, "merged.data")?);
                let fields = Vec::from_iter(given.into_iter().zip(offered));
                let mut fetches = Source::<Fetch>::new(bench, "fetches", stalls);
                let mut unread = VecDeque::from_iter((0..CLOCKS).map(|_| random.wire()));
                fetches.extend(unread.clone());
                let (mut has_step, mut in_pass, mut has_read) = (false, false, false);
                for _ in 0..CLOCKS {
                    if !has_step {
                        has_step = random.one_in(2);
                        step.shake(bench, random);
                    }
                    let (draining, ready) = (random.one_in(4), !random.one_in(4));
                    bench.poke("steps.valid", has_step);
                    bench.poke("draining", draining);
                    bench.poke("merged.ready", ready);
                    fetches.drive(bench);

                    let waits = unread.len() > fetches.waiting.len();
                    let reads = waits && !(in_pass || draining || (has_read && has_step));
                    expect(bench, "merged.valid", reads || has_step)?;
                    expect(bench, "steps.ready", ready && !reads)?;
                    if reads || has_step {
                        check_offer(bench, &fields, reads.then_some(unread[0]))?;
                    }
                    if ready && reads {
                        (has_read, in_pass) = (unread.pop_front().is_some(), false);
                    } else if ready && has_step {
                        (has_read, has_step) = (false, false);
                        in_pass = !bench.peek::<bool>("steps.data.ends_pass");
                    }
                    fetches.sample(bench)?;
                    bench.step();
                }
                prop_assert!(fetches.sent > 0, "no read gets in");
                Ok(())
            },
        )
    })
}

crate::properties! {
    "tile-buffer" {
        deals_out_a_tile: "Each thread gets its halves of the rows so far, with any clocks between the passes.",
    }
    "fetch-arbiter" {
        #[ours] puts_reads_between_passes: "The RT core's reads and whole passes take turns, and a step passes unchanged.",
    }
}
