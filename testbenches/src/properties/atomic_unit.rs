//! A partition's atomic unit, between a stream of requests and a plain memory.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::sample::select;
use tesla_hw::memory::link::{Change, Purpose, Request, Response, Sector};
use tesla_hw::memory::packet::{Client, Packet};
use tesla_hw::memory::{AtomicAlu, AtomicUnit, SectorAlu};
use tesla_hw::prelude::{Array, Bits, Reinterpret, ToBits};
use tesla_hw::vocabulary::Atomic;
use tesla_isa::Config;
use tesla_sim::engine::Bench;

use crate::harness::{Outcome, Runner, Sink, Source, Stalls, cycle};
use crate::operands::double::doubles;
use crate::operands::single::addends;
use crate::oracle::float::atomic_add;
use crate::oracle::memory::{PlainMemory, Update, double_sum, enclose};
use crate::random::Random;

/// Requests, with what a plain memory that takes them one by one makes of them.
#[derive(Default)]
struct Traffic {
    requests: Vec<Packet<Request>>,
    /// For each request, whose tag is its index.
    responses: Vec<VecDeque<Packet<Response>>>,
    memory: PlainMemory,
}

impl Traffic {
    fn push(&mut self, mut packet: Packet<Request>) {
        packet.message.tag = self.requests.len().to_bits();
        self.requests.push(packet);
        self.responses.push(serve(&mut self.memory, packet));
    }

    /// A read or a write, from anyone but the unit itself.
    fn plain(&mut self, sector: u32, random: &mut Random) {
        let mut packet: Packet<Request> = random.wire();
        let request = &mut packet.message;
        let extra = if request.write { 0 } else { *random.pick(&[0, 1, 3_u32]) };
        (request.address, request.extra_sectors) = ((sector & !extra).to_bits(), extra.to_bits());
        if request.purpose == Purpose::Atomic {
            request.purpose = Purpose::Data;
        }
        if packet.client == Client::Atomics {
            packet.client = Client::Sm;
        }
        self.push(packet);
    }

    fn atomic(&mut self, config: &Config, sector: u32, random: &mut Random) {
        let message = any_atomic(config, &self.memory, sector, random);
        self.push(Packet { sm: random.wire(), client: Client::Sm, message });
    }
}

/// An atomic that the chip has, on some words of a sector, aimed at what `memory` holds there.
pub(super) fn any_atomic(
    config: &Config,
    memory: &PlainMemory,
    sector: u32,
    random: &mut Random,
) -> Request {
    let wide = config.wide_atomics && random.one_in(4);
    let operations =
        if wide { Update::wide_operations(config) } else { Update::operations(config) };
    let (operation, bytes) = (*random.pick(&operations), if wide { 8 } else { 4 });
    let half = 16 * random.below(2) as u32;
    let reach = if operation == Atomic::CompareAndSwap { half..half + 16 } else { 0..32 };
    let mut message = Request { data: random.wire(), ..Request::default() };
    let first = reach.start + random.below(16) as u32 / bytes * bytes;
    for offset in reach.step_by(bytes as usize) {
        let address = 32 * sector + offset;
        if offset == first || !random.one_in(4) {
            let old = memory.load(address, bytes);
            enclose(&mut message, address, Update::near(old, operation, bytes, random));
        }
    }
    message
}

fn serve(memory: &mut PlainMemory, packet: Packet<Request>) -> VecDeque<Packet<Response>> {
    let Packet { sm, client, message } = packet;
    memory.serve(&message).into_iter().map(|message| Packet { sm, client, message }).collect()
}

/// A write's response has no data.
fn significant(mut packet: Packet<Response>) -> Packet<Response> {
    if packet.message.write {
        packet.message.data = Sector::default();
    }
    packet
}

/// The clocks that memory takes over a read and over a write; at most, if reads may overtake.
#[derive(Clone, Copy, Debug)]
struct Latency {
    clocks: [usize; 2],
    shuffle: Option<u64>,
}

/// Checks the unit on some traffic, and gives the clocks until the last response.
fn run(
    bench: &mut Bench,
    mut traffic: Traffic,
    latency: Latency,
    stalls: [Stalls; 4],
) -> Result<usize, TestCaseError> {
    let [first, second, third, fourth] = stalls;
    let mut requests = Source::new(bench, "requests", first);
    let mut to_memory = Sink::<Packet<Request>>::new(bench, "to_memory", second);
    let mut from_memory = Source::new(bench, "from_memory", third);
    let mut responses = Sink::<Packet<Response>>::new(bench, "responses", fourth);
    requests.extend(traffic.requests.iter().copied());
    let is_atomic = |packet: &&Packet<Request>| packet.message.purpose == Purpose::Atomic;
    let mut passing = traffic.requests.iter().filter(|packet| !is_atomic(packet));
    let mut atomics = traffic.requests.iter().filter(is_atomic);

    let (mut memory, mut random) = (PlainMemory::default(), latency.shuffle.map(Random::new));
    let (mut owed, mut last_write, mut now) = (vec![], 0, 0);
    while traffic.responses.iter().any(|responses| !responses.is_empty()) {
        prop_assert!(now < 400 * traffic.requests.len(), "the unit hangs");
        let (offered, before) = (from_memory.waiting.front().copied(), from_memory.sent);
        cycle(bench, &mut [&mut requests, &mut to_memory, &mut from_memory, &mut responses])?;
        now += 1;

        if let Some(packet) = to_memory.received.pop() {
            let Packet { client, mut message, .. } = packet;
            if client != Client::Atomics {
                prop_assert_eq!(Some(&packet), passing.next(), "what passes");
            }
            message.purpose = Purpose::Data;
            let most = latency.clocks[usize::from(message.write)];
            let mut due = now + random.as_mut().map_or(most, |random| random.below(most));
            if message.write {
                last_write = due.max(last_write);
                due = last_write;
            }
            owed.push((due, serve(&mut memory, Packet { message, ..packet })));
        }
        from_memory.extend(owed.extract_if(.., |(due, _)| *due <= now).flat_map(|(_, all)| all));

        if let Some(packet) = responses.received.pop() {
            let index = packet.message.tag.index();
            let expected = traffic.responses.get_mut(index).and_then(VecDeque::pop_front);
            prop_assert_eq!(Some(significant(packet)), expected.map(significant));
            if is_atomic(&&traffic.requests[index]) {
                prop_assert_eq!(Some(&traffic.requests[index]), atomics.next(), "the order");
                let confirms =
                    |it: Packet<Response>| it.message.write && it.message.tag == index as u64;
                let confirmed = from_memory.sent > before && offered.is_some_and(confirms);
                prop_assert!(confirmed, "atomic {} is answered before memory has it", index);
            }
        }
    }
    prop_assert!(owed.is_empty() && from_memory.waiting.is_empty(), "a request of no use");
    prop_assert_eq!(memory.difference(&traffic.memory), None, "memory differs");
    Ok(now)
}

/// The order in which requests reach the unit is a linearisation.
fn equals_a_plain_memory(runner: &Runner) -> Outcome {
    let mut narrow = Config::mini().with_capability(11);
    (narrow.atomic_sectors, narrow.float_atomics) = (32, true);
    runner.configs([Config::mini(), narrow]).try_for_each(|config| {
        let latency = ([1..150_usize, 1..100], any::<u64>().no_shrink())
            .prop_map(|(clocks, seed)| Latency { clocks, shuffle: Some(seed) });
        let mix = (select(&[1, 3, 8, 40][..]), select(&[2, 6, 100][..]), 0..=256_usize);
        let stalls = prop::array::uniform4(prop_oneof![Just(Stalls::default()), Stalls::any()]);
        let cases = (mix, latency, stalls, any::<u64>().no_shrink());
        let quick = if config.wide_atomics { 32 } else { 8 };
        runner.check(
            AtomicUnit::new(&config),
            quick,
            cases,
            |bench, (mix, latency, stalls, seed)| {
                let ((sectors, plain_once_in, count), random) = (mix, &mut Random::new(seed));
                // Sectors that differ in one bit, often a low one.
                let first = random.below(1 << 27) as u32;
                let mut pool = vec![first];
                pool.extend(
                    (1..sectors).map(|index| first ^ 1 << random.below([27, 3][index % 2])),
                );
                let mut traffic = Traffic::default();
                for _ in 0..count {
                    let sector = *random.pick(&pool);
                    if random.one_in(plain_once_in) {
                        traffic.plain(sector, random);
                    } else {
                        traffic.atomic(&config, sector, random);
                    }
                }
                run(bench, traffic, latency, stalls).map(drop)
            },
        )
    })
}

fn keeps_its_pace(runner: &Runner) -> Outcome {
    const COUNT: usize = 120;
    const READ: usize = 100;
    const WRITE: usize = 40;
    let config = Config::mini();
    runner.check(AtomicUnit::new(&config), 1, any::<u64>().no_shrink(), |bench, seed| {
        let random = &mut Random::new(seed);
        let mut clocks = |count: usize, sectors: usize, atomic: bool| {
            let mut traffic = Traffic::default();
            for sector in (0..sectors as u32).cycle().take(count) {
                let message = Request { address: sector.to_bits(), ..Request::default() };
                match atomic {
                    true => traffic.atomic(&config, sector, random),
                    false => traffic.push(Packet { message, ..Packet::default() }),
                }
            }
            run(
                bench,
                traffic,
                Latency { clocks: [READ, WRITE], shuffle: None },
                Default::default(),
            )
        };
        let (locks, one) = (config.atomic_sectors, READ + WRITE + 7);
        prop_assert_eq!(clocks(COUNT, COUNT, false)?, READ + 2 + COUNT, "reads");
        prop_assert_eq!(clocks(1, 1, true)?, one, "one atomic");
        prop_assert_eq!(clocks(COUNT, 1, true)?, one + 2 * (COUNT - 1), "one sector");
        prop_assert!(clocks(COUNT, locks, true)? < one + 2 * COUNT + locks, "as many as locks");
        prop_assert_eq!(clocks(locks + 1, locks + 1, true)? / one, 2, "one more");
        Ok(())
    })
}

/// On operands that stress a float adder, each kind of ALU gives the sum that its memory should have.
fn adds_floats(runner: &Runner) -> Outcome {
    let config = Config::mini_fermi();
    let alus = [(AtomicAlu::global(&config), true), (AtomicAlu::shared(&config), false)];
    alus.into_iter().try_for_each(|(alu, flushes)| {
        runner.check(alu, 8, any::<u64>().no_shrink(), |bench, seed| {
            let random = &mut Random::new(seed);
            bench.poke("operation", Atomic::FloatAdd);
            for [old, operand] in (0..2000).map(|_| addends(random)) {
                bench.poke_u64("old", old.into());
                bench.poke_u64("operand", operand.into());
                let (found, sum) = (bench.peek_u64("new"), atomic_add(old, operand, flushes));
                prop_assert_eq!(found, u64::from(sum), "{:#x} + {:#x}", old, operand);
            }
            Ok(())
        })
    })
}

/// Each pair of a sector's words gets the sum that `dadd` would give.
fn adds_doubles(runner: &Runner) -> Outcome {
    type Doubles = Array<Bits<64>, 4>;
    runner.check(
        SectorAlu::new(&Config::mini_turing()),
        8,
        any::<u64>().no_shrink(),
        |bench, seed| {
            let random = &mut Random::new(seed);
            bench.poke("change", Change { operation: Atomic::FloatAdd, wide: true });
            for _ in 0..1000 {
                let pairs = [(); 4].map(|()| {
                    let [a, b, _] = doubles(random);
                    [a, b ^ random.bits() << 63]
                });
                for (port, side) in [("old", 0), ("operands", 1)] {
                    bench.poke(port, Doubles::from_fn(|i| pairs[i][side].into()).cast::<Sector>());
                }
                let sums: Doubles = bench.peek::<Sector>("new").cast();
                for (sum, [a, b]) in sums.into_iter().zip(pairs) {
                    prop_assert_eq!(sum.to_u64(), double_sum(a, b), "{:#x} + {:#x}", a, b);
                }
            }
            Ok(())
        },
    )
}

crate::properties! {
    "atomic-unit" {
        equals_a_plain_memory:
            "Atomics, reads and writes take effect as they come, and memory has what is answered.",
        #[ours] keeps_its_pace: "Reads pass at one a clock, and contended atomics at one in two.",
        adds_floats: "The ALU of global memory flushes denormals, and that of shared memory does not.",
        adds_doubles: "Doubles add as in `dadd`, with denormals and NaNs.",
    }
}
