//! The bridge, against the protocol as the manual gives it.

use proptest::prelude::*;
use proptest::test_runner::TestCaseError;
use tesla_board::{Access, Answer, Bridge};
use tesla_hw::prelude::*;
use tesla_sim::engine::Bench;

use crate::harness::{Outcome, Runner, Sink, Stalls, cycle};
use crate::random::Random;

const READ: u32 = 1;
const WRITE: u32 = 2;
const FILL: u32 = 3;

/// An access as its address, and its value if it writes.
type Made = (u32, Option<u32>);

fn frame(words: &[u32]) -> Vec<u8> {
    let body: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let checked = body.iter().copied().chain(crc32fast::hash(&body).to_le_bytes());
    let escaped = checked.flat_map(|byte| match byte {
        0x7d | 0x7e => vec![0x7d, byte ^ 0x20],
        _ => vec![byte],
    });
    [0x7e].into_iter().chain(escaped).chain([0x7e]).collect()
}

/// What stands behind the bridge: each address has a value, and some are refused.
fn target(address: u32) -> (u32, bool) {
    (address.wrapping_mul(0x7e7d_0101), (address / 4).is_multiple_of(29))
}

#[derive(Clone, Debug)]
struct Request {
    sequence: u32,
    operation: u32,
    count: u32,
    address: u32,
    values: Vec<u32>,
}

impl Request {
    fn sound(random: &mut Random, sequence: u32) -> Self {
        let operation = *random.pick(&[READ, WRITE, FILL]);
        let count = if random.one_in(16) { 256 } else { random.below(6) };
        let values = [0, count, 1][operation as usize - 1];
        let mut word = || {
            let any = random.bits() as u32;
            *random.pick(&[any, any, 0x7e7d_5e5d, 0x207e_7e7d])
        };
        let (address, values) = (word() & !3, (0..values).map(|_| word()).collect());
        Self { sequence, operation, count: count as u32, address, values }
    }

    fn malformed(random: &mut Random, sequence: u32) -> Self {
        let mut request = Self::sound(random, sequence);
        match random.below(4) {
            0 => request.operation = *random.pick(&[0, 4, 0x81]),
            1 => request.values.extend(vec![7; *random.pick(&[1, 512])]),
            2 => (request.operation, request.count, request.values) = (READ, 257, vec![]),
            _ => (request.operation, request.count, request.values) = (WRITE, 257, vec![7; 257]),
        }
        request
    }

    fn head(&self) -> [u32; 2] {
        [self.sequence | self.operation << 8 | self.count << 16, self.address]
    }

    fn bytes(&self) -> Vec<u8> {
        frame(&[&self.head()[..], &self.values].concat())
    }

    /// The reply and the accesses of a sound request.
    fn effect(&self) -> (Vec<u8>, Vec<Made>) {
        let addresses = (0..self.count).map(|index| self.address.wrapping_add(4 * index));
        let mut values = self.values.iter().copied().cycle();
        let read = addresses.clone().filter(|_| self.operation == READ).map(|at| target(at).0);
        let outcome = addresses.clone().any(|at| target(at).1).into();
        let reply: Vec<_> = self.head().into_iter().chain(read).chain([outcome]).collect();
        (frame(&reply), addresses.map(|at| (at, values.next())).collect())
    }
}

struct Rig<'a> {
    bench: &'a mut Bench,
    replies: Sink<Bits<8>>,
    random: Random,
}

impl<'a> Rig<'a> {
    fn new(bench: &'a mut Bench, seed: u64, stalls: Stalls) -> Self {
        Self { replies: Sink::new(bench, "replies", stalls), bench, random: Random::new(seed) }
    }

    /// Feeds bytes until all is quiet, and gives the bytes and the accesses that came of them. A
    /// busy bridge gets noise.
    fn play(&mut self, mut bytes: &[u8]) -> Result<(Vec<u8>, Vec<Made>), TestCaseError> {
        let (mut made, mut due, mut quiet) = (vec![], None, 0);
        for _ in 0..50_000 {
            let byte = if self.random.one_in(3) { None } else { bytes.split_off_first() };
            let data = byte.map_or_else(|| self.random.wire(), |byte| byte.to_bits::<8>());
            let is_busy = self.bench.peek("busy");
            self.bench.poke("received", Maybe { valid: byte.is_some() || is_busy, data });

            let answered = due.take_if(|_| self.random.one_in(2)).map(target);
            let answer = |(data, refused): (u32, _)| Answer { refused, data: data.to_bits() };
            let data = answered.map_or_else(|| self.random.wire(), answer);
            self.bench.poke("answer", Maybe { valid: answered.is_some(), data });
            let Maybe { valid, data: Access { write, address, data } } = self.bench.peek("access");
            if valid {
                prop_assert!(due.replace(address.to_u32()).is_none(), "two accesses at once");
                made.push((address.to_u32(), write.then(|| data.to_u32())));
            }

            let is_active = is_busy || self.bench.peek("replies.valid");
            quiet = if is_active || !bytes.is_empty() { 0 } else { quiet + 1 };
            cycle(self.bench, &mut [&mut self.replies])?;
            if quiet == 8 {
                return Ok((self.replies.received.drain(..).map(Bits::to_u8).collect(), made));
            }
        }
        Err(TestCaseError::fail("the bridge never comes to rest"))
    }
}

/// Each request makes its accesses and gets its reply. Sent again, it gets the same reply, but only
/// a read is made again. One that makes no sense is told so, and does nothing.
pub fn does_each_request_once(runner: &Runner) -> Outcome {
    runner.check(Bridge::default(), 16, (any::<u64>(), Stalls::any()), |bench, (seed, stalls)| {
        let mut rig = Rig::new(bench, seed, stalls);
        for sequence in (0..8).map(|index| index * 63 % 256) {
            if rig.random.one_in(4) {
                let request = Request::malformed(&mut rig.random, sequence);
                let reply = frame(&[&request.head()[..], &[2]].concat());
                prop_assert_eq!(rig.play(&request.bytes())?, (reply, vec![]), "{:x?}", request);
                continue;
            }
            let request = Request::sound(&mut rig.random, sequence);
            let (reply, mut made) = request.effect();
            for _ in 0..=rig.random.below(2) {
                let wanted = (reply.clone(), made.clone());
                prop_assert_eq!(rig.play(&request.bytes())?, wanted, "{:x?}", request);
                made.retain(|_| request.operation == READ);
            }
        }
        Ok(())
    })
}

/// A request with a byte lost, changed or added, or cut short, does nothing, and the next one works.
pub fn ignores_damaged_requests(runner: &Runner) -> Outcome {
    runner.check(Bridge::default(), 16, any::<u64>(), |bench, seed| {
        let mut rig = Rig::new(bench, seed, Stalls::default());
        for sequence in 0..8 {
            let request = Request::sound(&mut rig.random, sequence);
            let mut bytes = request.bytes();
            // Between the flags, and not next to one, where another flag would do no harm.
            let at = 2 + rig.random.below(bytes.len() - 3);
            match rig.random.below(4) {
                0 => _ = bytes.remove(at),
                1 => bytes[at] ^= 1 + rig.random.below(255) as u8,
                2 => bytes.insert(at, *rig.random.pick(&[0, 0x7e, 0xff])),
                _ => bytes.truncate(at),
            }
            prop_assert_eq!(rig.play(&bytes)?, (vec![], vec![]), "{:x?}", bytes);
            prop_assert_eq!(rig.play(&request.bytes())?, request.effect(), "{:x?}", request);
        }
        Ok(())
    })
}

crate::properties! {
    "bridge" {
        does_each_request_once: "Each request gets its reply, and a repeated write is not done again.",
        ignores_damaged_requests: "A damaged request does nothing, and the next one works.",
    }
}
