//! The coalescer, shared memory and the SM's memory port, each alone.

use std::collections::VecDeque;

use proptest::prelude::*;
use tesla_hw::memory::batch::Fill;
use tesla_hw::memory::link::{Request, Response};
use tesla_hw::prelude::{Array, Maybe, ToBits};
use tesla_hw::sm::lsu::{Coalescer, Demand, RowAccess, SharedMemory, Transaction, WordAccess};
use tesla_hw::sm::memory_port::MemoryPort;
use tesla_hw::sm::types::Row;
use tesla_isa::Config;

use crate::harness::{Input, Outcome, Output, Runner, Sink, Source, Stalls, cycle};
use crate::oracle::memory::PlainMemory;
use crate::oracle::traffic::{Thread, subwarp_size, transfers};
use crate::random::Random;

/// Addresses that are in order, permuted or clustered, with some of them a bit off.
fn warp(bytes: u32, random: &mut Random) -> [u32; 32] {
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
    runner.configs([Config::mini(), Config::g80(), Config::mini_fermi()]).try_for_each(|config| {
        let cases = (0..5_u32, prop_oneof![Just(u32::MAX), any::<u32>()], any::<u64>().no_shrink());
        runner.check(Coalescer::new(&config), 3000, cases, |bench, (width, mask, seed)| {
            let mask = mask >> (32 - subwarp_size(&config));
            let addresses = warp(1 << width, &mut Random::new(seed));
            let bits =
                |threads: &[Thread]| threads.iter().map(|(thread, _)| 1 << thread).sum::<u32>();
            let mut threads = Vec::from_iter(addresses.into_iter().enumerate());
            threads.retain(|(thread, _)| mask >> thread & 1 == 1);
            let mut pending = mask;
            for expected in transfers(&threads, 1 << width, &config) {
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
                    (leader & !(bytes - 1), bytes, served.to_u32()),
                    (expected.address, expected.bytes, bits(&expected.threads)),
                    "for {:x?}",
                    addresses
                );
                pending &= !served.to_u32();
                bench.step();
            }
            Ok(())
        })
    })
}

/// Any lanes on the words in `pool` that have no bank conflict. They may be on one word if they `share`.
fn lanes_on(pool: &[usize], config: &Config, share: bool, random: &mut Random) -> Vec<RowAccess> {
    let banks = config.shared_banks;
    let mut taken = vec![None; banks];
    // Half the time the lanes are in pairs, whose numbers differ in the same bits.
    let (twist, first) =
        (random.below(config.load_store_lanes.max(16)) * random.below(2), random.below(pool.len()));
    // Some pairs meet in fours, so that a byte has to get past a lane that does not write it.
    let second = random.below(config.load_store_lanes) * random.below(2);
    let mut numbers = 0_usize..;
    let mut lane = |_| {
        let number = numbers.next().unwrap_or_default();
        let lowest =
            [twist, second, twist ^ second].iter().fold(number, |it, by| it.min(number ^ by));
        let paired = pool[(first + lowest) % pool.len()];
        let word = if twist > 0 { paired } else { *random.pick(pool) };
        let fits = taken[word % banks].is_none_or(|other| other == word && share);
        let (active, mut access): (_, WordAccess) = (fits && !random.one_in(8), random.wire());
        if second > 0 && random.one_in(2) {
            access.bytes = (1_usize << random.below(4)).to_bits();
        }
        if active {
            (access.word, taken[word % banks]) = (word.to_bits(), Some(word));
        }
        Maybe::new(active, access)
    };
    (0..config.load_store_lanes / 8).map(|_| RowAccess::from_fn(&mut lane)).collect()
}

fn equals_a_plain_memory(runner: &Runner) -> Outcome {
    let (mut widest, mut narrowest) = (Config::mini(), Config::mini());
    (widest.shared_banks, widest.shared_bytes, narrowest.shared_banks) = (32, 65536, 1);
    widest.l1_bytes = 65536;
    let own = [Config::mini(), widest, narrowest, Config::mini_fermi(), Config::mini_turing()];
    runner.configs(own).try_for_each(|config| {
        let (words, banks) = ((config.shared_bytes + config.l1_bytes) / 4, config.shared_banks);
        let rows = config.load_store_lanes / 8;
        let quick = if rows == 4 { 2 } else { 3 };
        runner.check(SharedMemory::new(&config), quick, any::<u64>().no_shrink(), |bench, seed| {
            let random = &mut Random::new(seed);
            let inputs =
                Vec::from_iter((0..rows).map(|r| Input::new(bench, &format!("rows[{r}]"))));
            let outputs = Vec::from_iter(
                (0..rows).map(|r| Output::<Row>::new(bench, &format!("words[{r}]"))),
            );
            // In each bank, a word and those that are one address bit from it.
            let first = random.below(words) / banks * banks;
            let others = (banks.ilog2()..words.ilog2()).map(|bit| (first ^ 1 << bit) % words);
            let pool = Vec::from_iter(others.chain([first]).flat_map(|row| row..row + banks));
            let mut memory = PlainMemory::default();
            bench.poke("write", true);
            for &word in &pool {
                let data = memory.load(4 * word as u32, 4).into();
                let access = WordAccess { word: word.to_bits(), bytes: 15.into(), data };
                inputs[0].set(bench, RowAccess::from_fn(|lane| Maybe::new(lane == 0, access)));
                bench.step();
            }

            let mut expected = vec![];
            let (mut asked, mut stores) = (vec![], false);
            for _ in 0..if config.warp_coalescing { 1200 } else { 400 } {
                // A store is often read back at once.
                let (valid, again) = (!random.one_in(8), stores && !random.one_in(4));
                stores = !again && random.one_in(2);
                if !again {
                    let share = !stores || config.warp_coalescing;
                    asked = lanes_on(&pool, &config, share, random);
                }
                inputs.iter().zip(&asked).for_each(|(input, &row)| input.set(bench, row));
                bench.poke("read", valid && !stores);
                bench.poke("write", valid && stores);
                let fills = config.has_graphics() && !(valid && stores) && random.one_in(3);
                let first = *random.pick(&pool) % (1 << 14);
                let fill = Fill { first: first.to_bits(), ..random.wire() };
                if config.has_graphics() {
                    bench.poke("fill", Maybe { valid: fills, data: fill });
                }
                bench.step();
                expected.retain(|_| !valid || stores);
                let lanes = asked.iter().copied().flatten().enumerate();
                for (lane, it) in lanes.filter(|(_, it)| valid && it.valid) {
                    let WordAccess { word, bytes, data } = it.data;
                    let address = 4 * word.to_u32();
                    if !stores {
                        expected.push((lane, memory.load(address, 4)));
                    }
                    for byte in (0..4).filter(|&byte| stores && bytes.get_bit(byte)) {
                        memory.store(address + byte as u32, 1, data.to_u64() >> (8 * byte));
                    }
                }
                for word in (0..fill.count.index()).filter(|_| fills) {
                    let address = 4 * ((first + word) % words) as u32;
                    memory.store(address, 4, fill.words[word].to_u64());
                }
                let read = Vec::from_iter(outputs.iter().flat_map(|output| output.get(bench)));
                for &(lane, word) in &expected {
                    prop_assert_eq!(read[lane].to_u64(), word, "lane {}", lane);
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
        // The payload has no reset, so it is unknown until the first response.
        let mut latest = None;
        for _ in 0..Stalls::LONGEST * (CLIENTS * EACH + 2) {
            let (valid, response): (bool, Response) = (!random.one_in(4), random.wire());
            bench.poke("responses.valid", valid);
            bench.poke("responses.data", response);
            prop_assert!(bench.peek::<bool>("responses.ready"));
            let [first, second, third, fourth] = &mut clients;
            cycle(bench, &mut [first, second, third, fourth, &mut sink])?;
            if valid {
                latest = Some(Response { tag: response.tag & 63, ..response });
            }
            for client in 0..CLIENTS {
                let seen: Maybe<Response> = bench.peek(&format!("to_clients[{client}]"));
                let due = valid && response.tag.index() / 64 == client;
                prop_assert_eq!(seen, Maybe { valid: due, data: latest.unwrap_or(seen.data) });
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
            "Transactions have the addresses, sizes and threads of capability 1.0, 1.2 or 2.0.",
    }
    "shared-memory" {
        equals_a_plain_memory: "Any lanes that have no bank conflict see a plain memory, with its fills.",
    }
    "memory-port" {
        serves_its_clients_in_turn: "Requests leave in turn, and responses reach who asked.",
    }
}
