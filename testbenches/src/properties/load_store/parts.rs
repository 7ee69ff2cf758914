//! The coalescer, shared memory and the SM's memory port, each alone.

use std::collections::VecDeque;

use proptest::prelude::*;
use tesla_hw::memory::batch::Fill;
use tesla_hw::memory::link::{Request, Response};
use tesla_hw::prelude::{Array, Maybe, ToBits};
use tesla_hw::sm::lsu::{Coalescer, Demand, SharedAccess, SharedMemory, Transaction};
use tesla_hw::sm::memory_port::MemoryPort;
use tesla_hw::sm::types::Row;
use tesla_isa::Config;

use crate::harness::{Input, Outcome, Output, Runner, Sink, Source, Stalls, cycle};
use crate::oracle::memory::PlainMemory;
use crate::oracle::traffic::{Thread, transfers};
use crate::random::Random;

/// Sixteen addresses that are in order, permuted or clustered, with some of them a bit off.
fn half_warp(bytes: u32, random: &mut Random) -> [u32; 16] {
    let (base, skew) = (random.bits() as u32 & !255, random.below(256) as u32);
    let (twist, spread) = (random.below(16) as u32, 1 << random.below(9));
    let (style, strays) = (random.below(5), *random.pick(&[1000, 16, 2]));
    std::array::from_fn(|thread| {
        let offset = match style {
            0 | 1 => (thread as u32 + (skew & !15)) * bytes,
            2 => (thread as u32 ^ twist) * bytes,
            3 => thread as u32 * bytes + skew,
            _ => skew + random.below(spread) as u32,
        };
        (base.wrapping_add(offset) ^ u32::from(random.one_in(strays)) << random.below(32))
            & !(bytes - 1)
    })
}

fn follows_the_published_rules(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::g80()]).try_for_each(|config| {
        let by_segment = config.segment_coalescing;
        let cases = (0..5_u32, prop_oneof![Just(u16::MAX), any::<u16>()], any::<u64>().no_shrink());
        runner.check(Coalescer::new(by_segment), 1000, cases, |bench, (width, mask, seed)| {
            let addresses = half_warp(1 << width, &mut Random::new(seed));
            let bits =
                |threads: &[Thread]| threads.iter().map(|(thread, _)| 1 << thread).sum::<u16>();
            let mut threads = Vec::from_iter(addresses.into_iter().enumerate());
            threads.retain(|(thread, _)| mask >> thread & 1 == 1);
            let mut pending = mask;
            for expected in transfers(&threads, 1 << width, by_segment) {
                let leader = addresses[pending.trailing_zeros() as usize];
                let demand = Demand {
                    addresses: Array::from_fn(|thread| addresses[thread].to_bits()),
                    width: width.to_bits(),
                    threads: mask.to_bits(),
                    pending: pending.to_bits(),
                    leader: leader.to_bits(),
                };
                bench.poke("demand", demand);
                let Transaction { served, extra_sectors } = bench.peek("transaction");
                let bytes = 32 * (extra_sectors.to_u32() + 1);
                prop_assert_eq!(
                    (leader & !(bytes - 1), bytes, served.to_u16()),
                    (expected.address, expected.bytes, bits(&expected.threads)),
                    "for {:x?}",
                    addresses
                );
                pending &= !served.to_u16();
                bench.step();
            }
            Ok(())
        })
    })
}

/// Any access to the words in `pool` that has no bank conflict.
fn shared_access(pool: &[usize], banks: usize, random: &mut Random) -> SharedAccess {
    let mut access: SharedAccess = random.wire();
    let mut taken = vec![None; banks];
    for lane in 0..8 {
        let word = *random.pick(pool);
        let fits = taken[word % banks].is_none_or(|other| other == word && !access.store);
        let active = fits && !random.one_in(8);
        access.lanes = access.lanes.replace_bit(lane, active);
        if active {
            (access.words[lane], taken[word % banks]) = (word.to_bits(), Some(word));
        }
    }
    access
}

fn equals_a_plain_memory(runner: &Runner) -> Outcome {
    let (mut widest, mut narrowest) = (Config::mini(), Config::mini());
    (widest.shared_banks, widest.shared_bytes, narrowest.shared_banks) = (32, 65536, 1);
    runner.configs([Config::mini(), widest, narrowest]).try_for_each(|config| {
        let (words, banks) = (config.shared_bytes / 4, config.shared_banks);
        let block = SharedMemory::new(config.shared_bytes, banks, config.has_graphics());
        runner.check(block, 3, any::<u64>().no_shrink(), |bench, seed| {
            let random = &mut Random::new(seed);
            let (input, output) = (Input::new(bench, "access"), Output::<Row>::new(bench, "words"));
            // In each bank, a word and those that are one address bit from it.
            let first = random.below(words) / banks * banks;
            let rows = (banks.ilog2()..words.ilog2()).map(|bit| (first ^ 1 << bit) % words);
            let pool = Vec::from_iter(rows.chain([first]).flat_map(|row| row..row + banks));
            let mut memory = PlainMemory::default();
            for &word in &pool {
                let mut data = SharedAccess { store: true, lanes: 1.into(), ..Default::default() };
                (data.words[0], data.bytes[0]) = (word.to_bits(), 15.into());
                data.data[0] = memory.load(4 * word as u32, 4).into();
                input.set(bench, Maybe { valid: true, data });
                bench.step();
            }

            let mut expected = vec![];
            for _ in 0..400 {
                let (valid, data) = (!random.one_in(5), shared_access(&pool, banks, random));
                input.set(bench, Maybe { valid, data });
                let fills = config.has_graphics() && !(valid && data.store) && random.one_in(3);
                let fill = Fill { first: random.pick(&pool).to_bits(), ..random.wire() };
                if config.has_graphics() {
                    bench.poke("fill", Maybe { valid: fills, data: fill });
                }
                bench.step();
                expected.retain(|_| !valid);
                for lane in (0..8).filter(|&lane| valid && data.lanes.get_bit(lane)) {
                    let (address, value) = (4 * data.words[lane].to_u32(), data.data[lane]);
                    if !data.store {
                        expected.push((lane, memory.load(address, 4)));
                    }
                    for byte in (0..4).filter(|&byte| data.store && data.bytes[lane].get_bit(byte))
                    {
                        memory.store(address + byte as u32, 1, value.to_u64() >> (8 * byte));
                    }
                }
                for word in (0..fill.count.index()).filter(|_| fills) {
                    let address = 4 * ((fill.first.index() + word) % words) as u32;
                    memory.store(address, 4, fill.words[word].to_u64());
                }
                let row = output.get(bench);
                for &(lane, word) in &expected {
                    prop_assert_eq!(row[lane].to_u64(), word, "lane {}", lane);
                }
            }
            Ok(())
        })
    })
}

fn serves_its_clients_in_turn(runner: &Runner) -> Outcome {
    const CLIENTS: usize = 4;
    const EACH: usize = 12;
    let eager = prop_oneof![Just(Default::default()), [(); CLIENTS].map(|()| Stalls::any())];
    let cases = (eager, Stalls::any(), any::<u64>().no_shrink());
    runner.check(MemoryPort::new(true), 12, cases, |bench, (early, late, seed)| {
        let random = &mut Random::new(seed);
        let always_asking = early == <[Stalls; CLIENTS]>::default();
        let mut expected: [VecDeque<Request>; CLIENTS] = Default::default();
        let mut clients: [_; CLIENTS] = std::array::from_fn(|client| {
            let mut source =
                Source::new(bench, &format!("from_clients[{client}]"), early[client].clone());
            for _ in 0..EACH {
                let request = Request { tag: random.below(64).to_bits(), ..random.wire() };
                source.extend([request]);
                expected[client]
                    .push_back(Request { tag: request.tag + 64 * client as u64, ..request });
            }
            source
        });
        let mut sink = Sink::<Request>::new(bench, "requests", late);
        let mut latest = Response::default();
        for _ in 0..Stalls::LONGEST * (CLIENTS * EACH + 2) {
            let (valid, response): (bool, Response) = (!random.one_in(4), random.wire());
            bench.poke("responses.valid", valid);
            bench.poke("responses.data", response);
            prop_assert!(bench.peek::<bool>("responses.ready"));
            let [first, second, third, fourth] = &mut clients;
            cycle(bench, &mut [first, second, third, fourth, &mut sink])?;
            if valid {
                latest = Response { tag: response.tag & 63, ..response };
            }
            for client in 0..CLIENTS {
                let seen: Maybe<Response> = bench.peek(&format!("to_clients[{client}]"));
                let due = valid && response.tag.index() / 64 == client;
                prop_assert_eq!(seen, Maybe { valid: due, data: latest });
            }
        }
        prop_assert_eq!(sink.received.len(), CLIENTS * EACH);
        for (turn, request) in sink.received.into_iter().enumerate() {
            let client = if always_asking { turn } else { request.tag.index() / 64 } % CLIENTS;
            prop_assert_eq!(Some(request), expected[client].pop_front());
        }
        Ok(())
    })
}

crate::properties! {
    "coalescer" {
        follows_the_published_rules:
            "Transactions have the addresses, sizes and threads of capability 1.0, or of 1.2.",
    }
    "shared-memory" {
        equals_a_plain_memory: "Any lanes that have no bank conflict see a plain memory, with its fills.",
    }
    "memory-port" {
        serves_its_clients_in_turn: "Requests leave in turn, and responses reach who asked.",
    }
}
