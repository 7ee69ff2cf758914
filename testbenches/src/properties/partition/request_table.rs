//! The table of the requests that memory has not answered yet, alone.

use std::collections::VecDeque;
use std::ops::Range;

use proptest::prelude::*;
use tesla_hw::memory::link::Request;
use tesla_hw::memory::packet::Packet;
use tesla_hw::prelude::*;
use tesla_isa::Config;

use crate::harness::{Outcome, Runner, expect};
use crate::properties::cells::instances_in;
use crate::properties::sm::maybe::expect_maybe;
use crate::random::Random;

/// The clocks after which an entry can leave.
const LATENCY: usize = 2;
const ADDRESS_BITS: usize = 27;

fn sectors(packet: &Packet<Request>) -> Range<usize> {
    let first = packet.message.address.index();
    first..first + packet.message.extra_sectors.index() + 1
}

/// A request anywhere, or at one of the `recent` ones, or one bit of the address from it.
fn any_request(recent: &[Packet<Request>], random: &mut Random) -> Packet<Request> {
    let mut packet: Packet<Request> = random.wire();
    let mut address = packet.message.address.index();
    if !recent.is_empty() && !random.one_in(4) {
        let flip = usize::from(random.one_in(3)) << random.below(ADDRESS_BITS);
        address = sectors(random.pick(recent)).start ^ flip;
    }
    let count = *random.pick(&[1, 2, 4]);
    packet.message.address = (address / count * count).to_bits();
    packet.message.extra_sectors = (count - 1).to_bits();
    packet
}

fn knows_what_is_in_flight(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::mini_turing()]).try_for_each(|config| {
        let slots = config.partition_reads;
        instances_in(config, "RequestTable").try_for_each(|(table, _)| {
            runner.check(table, 4, any::<u64>().no_shrink(), |bench, seed| {
                let (random, mut all) = (&mut Random::new(seed), vec![]);
                let mut inside = VecDeque::<(usize, Packet<Request>)>::new();
                for clock in 0..40 * slots {
                    // It fills and drains in turn.
                    let [entries, exits] =
                        if clock / (5 * slots) % 2 == 0 { [2, 5] } else { [5, 2] };
                    let enters = inside.len() < slots && random.one_in(entries);
                    let leaves = random.one_in(exits);
                    // Most entries are far from all others, which could hide their loss.
                    let recent = if enters && !random.one_in(8) { 0 } else { slots.min(all.len()) };
                    let packet = any_request(&all[all.len() - recent..], random);
                    bench.poke("request", packet);
                    bench.poke("enter", enters);
                    bench.poke("oldest.ready", leaves);

                    let overlaps =
                        |it: &(usize, _)| sectors(&it.1).any(|it| sectors(&packet).contains(&it));
                    expect(bench, "overlaps", inside.iter().any(overlaps))?;
                    expect(bench, "room", inside.len() < slots)?;
                    let oldest = inside.front().filter(|it| it.0 <= clock).map(|it| it.1);
                    expect_maybe(bench, "oldest", oldest.map(|it| it.carrying(it.message.tag)))?;
                    inside.pop_front_if(|_| leaves && oldest.is_some());
                    if enters {
                        inside.push_back((clock + LATENCY, packet));
                        all.push(packet);
                    }
                    bench.step();
                }
                Ok(())
            })
        })
    })
}

crate::properties! {
    "request-table" {
        #[ours] knows_what_is_in_flight: "A request overlaps just the entries that have not left, and those leave in order.",
    }
}
