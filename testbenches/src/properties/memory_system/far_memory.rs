//! What lies behind a cache or a TLB, as a test sees it.

use std::collections::VecDeque;

use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Request, Response, Sector};
use tesla_hw::memory::packet::Packet;
use tesla_hw::prelude::*;
use tesla_isa::host::CacheCounter;
use tesla_sim::engine::{Bench, Engine};

use crate::harness::{Agent, Output, Sink, Source, Stalls, cycle};
use crate::random::Random;

/// A memory full of noise, which its seed decides.
#[derive(Clone, Copy, Debug)]
pub struct Contents(pub u64);

impl Contents {
    /// The word at a byte address. Its lowest bit is mostly set, as in a page table's entries.
    pub fn word(self, address: u32) -> u32 {
        let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = mix(mix(mix(self.0) ^ u64::from(address)));
        (bits >> 32) as u32 & !1 | u32::from(bits >> 28 & 7 != 0)
    }

    /// The responses to a request. A write changes nothing.
    pub fn answer(self, Packet { sm, client, message }: Packet<Request>) -> Vec<Packet<Response>> {
        let Request { write, tag, address, extra_sectors, .. } = message;
        let extra = if write { 0 } else { extra_sectors.to_u32() };
        let respond = |sector: u32| {
            let first = (address.to_u32() + sector).wrapping_mul(32);
            let data = Sector::from_fn(|word| self.word(first + 4 * word as u32).to_bits());
            let message =
                Response { write, tag, sector: sector.to_bits(), last: sector == extra, data };
            Packet { sm, client, message }
        };
        (0..=extra).map(respond).collect()
    }
}

/// Fails if a stream's data change between two clocks in neither of which it offers anything.
pub struct Stillness<T> {
    valid: Output<bool>,
    data: Output<T>,
    resting: Option<T>,
}

impl<T: Wire> Stillness<T> {
    pub fn new(engine: &Engine, valid: &str, data: &str) -> Self {
        Self { valid: Output::new(engine, valid), data: Output::new(engine, data), resting: None }
    }
}

impl<T: Wire> Agent for Stillness<T> {
    fn drive(&mut self, _: &mut Engine) {}

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        let resting = (!self.valid.get(engine)).then(|| self.data.get(engine));
        if let (Some(before), Some(now)) = (self.resting, resting) {
            proptest::prop_assert_eq!(now, before, "an idle output did not hold still");
        }
        self.resting = resting;
        Ok(())
    }
}

/// The agents on all four streams of a block that stands on the way to memory. That memory answers
/// requests in any order, and interleaves their sectors.
pub struct Way {
    pub requests: Source<Packet<Request>>,
    pub responses: Sink<Packet<Response>>,
    /// Its `received` are all that memory was asked.
    pub to_memory: Sink<Packet<Request>>,
    pub contents: Contents,
    /// Watches `to_memory`.
    pub stillness: Option<Stillness<Packet<Request>>>,
    /// Memory answers in one clock of this many, on average; with 0, never.
    pub sloth: usize,
    from_memory: Source<Packet<Response>>,
    unanswered: Vec<VecDeque<Packet<Response>>>,
    random: Random,
}

impl Way {
    pub fn new(bench: &Bench, contents: Contents, stalls: &[Stalls; 3]) -> Self {
        let [requests, responses, to_memory] = stalls.clone();
        Self {
            requests: Source::new(bench, "requests", requests),
            responses: Sink::new(bench, "responses", responses),
            to_memory: Sink::new(bench, "to_memory", to_memory),
            contents,
            sloth: 1,
            from_memory: Source::new(bench, "from_memory", Stalls::default()),
            stillness: Some(Stillness::new(bench, "to_memory.valid", "to_memory.data")),
            unanswered: vec![],
            random: Random::new(contents.0),
        }
    }

    pub fn cycle(&mut self, bench: &mut Bench) -> TestCaseResult {
        let Self { requests, responses, to_memory, from_memory, stillness, .. } = self;
        let seen = to_memory.received.len();
        stillness.iter_mut().try_for_each(|it| it.sample(bench))?;
        cycle(bench, &mut [requests, responses, to_memory, from_memory])?;
        let new = to_memory.received[seen..].iter();
        self.unanswered.extend(new.map(|&request| self.contents.answer(request).into()));

        let is_free = from_memory.waiting.is_empty() && !self.unanswered.is_empty();
        if is_free && self.sloth > 0 && self.random.one_in(self.sloth) {
            let chosen = self.random.below(self.unanswered.len());
            from_memory.extend(self.unanswered[chosen].pop_front());
            self.unanswered.retain(|rest| !rest.is_empty());
        }
        Ok(())
    }

    pub fn cycles(&mut self, bench: &mut Bench, clocks: usize) -> TestCaseResult {
        (0..clocks).try_for_each(|_| self.cycle(bench))
    }

    /// Runs until `count` responses have come, and says how many clocks that took.
    pub fn until_answered(
        &mut self,
        bench: &mut Bench,
        count: usize,
    ) -> Result<usize, proptest::test_runner::TestCaseError> {
        /// Longer than any delay and a whole fill from the slowest memory.
        const PATIENCE: usize = 2000;
        let (mut clocks, mut idle) = (0, 0);
        while self.responses.received.len() < count {
            let before = self.responses.received.len();
            self.cycle(bench)?;
            (clocks, idle) =
                (clocks + 1, if self.responses.received.len() > before { 0 } else { idle + 1 });
            proptest::prop_assert!(idle < PATIENCE, "only {before} of {count} responses came");
        }
        Ok(clocks)
    }
}

/// A clock with `invalidate` high.
pub fn invalidate(bench: &mut Bench) {
    bench.poke("invalidate", true);
    bench.step();
    bench.poke("invalidate", false);
}

/// What the block shows for every counter.
pub fn counts(bench: &mut Bench) -> Vec<u64> {
    let count = |index| {
        bench.poke_u64("counter", index as u64);
        bench.peek_u64("count")
    };
    (0..CacheCounter::ALL.len()).map(count).collect()
}

/// Responses grouped by their requests, each group in its own order.
pub fn by_request(mut responses: Vec<Packet<Response>>) -> Vec<Packet<Response>> {
    responses.sort_by_key(|response| response.message.tag.index());
    responses
}

/// A value with every bit at random.
pub fn noise<T: Wire>(random: &mut Random) -> T {
    T::load(&Vec::from_iter((0..T::BITS.div_ceil(64)).map(|_| random.bits())), 0)
}
