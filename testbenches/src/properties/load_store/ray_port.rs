//! Plays the RT core to the load/store unit.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::fetch::{Fetch, Fetched};
use tesla_hw::prelude::{Maybe, ToBits};
use tesla_sim::engine::Engine;

use crate::harness::{Agent, Output, Source, Stalls};
use crate::oracle::memory::PlainMemory;

/// Reads memory that nothing changes, and checks that each read is answered once, with its words.
pub struct RayPort {
    /// When each read was taken, and when it was answered.
    pub spans: Vec<(usize, usize)>,
    requests: Source<Fetch>,
    answer: Output<Maybe<Fetched>>,
    /// By tag: each read's address, and its place in `spans`.
    unanswered: BTreeMap<usize, (u32, usize)>,
    now: usize,
}

impl RayPort {
    /// A port that is to read at up to 256 `addresses`.
    pub fn new(engine: &Engine, addresses: &[u32], stalls: Stalls) -> Self {
        let mut requests = Source::new(engine, "fetches.request", stalls);
        let fetch = |(number, address): (usize, &u32)| Fetch {
            address: address.to_bits(),
            tag: (number * 77 % 256).to_bits(),
        };
        requests.extend(addresses.iter().enumerate().map(fetch));
        let answer = Output::new(engine, "fetches.answer");
        Self { spans: vec![], requests, answer, unanswered: BTreeMap::new(), now: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.requests.waiting.is_empty() && self.unanswered.is_empty()
    }
}

impl Agent for RayPort {
    fn drive(&mut self, engine: &mut Engine) {
        self.requests.drive(engine);
    }

    fn sample(&mut self, engine: &Engine) -> TestCaseResult {
        let (next, sent) = (self.requests.waiting.front().copied(), self.requests.sent);
        self.requests.sample(engine)?;
        if let Some(Fetch { address, tag }) = next.filter(|_| self.requests.sent > sent) {
            self.unanswered.insert(tag.index(), (address.to_u32() / 64 * 64, self.spans.len()));
            self.spans.push((self.now, self.now));
        }
        let Maybe { valid, data: Fetched { tag, words } } = self.answer.get(engine);
        if valid {
            let Some((address, place)) = self.unanswered.remove(&tag.index()) else {
                return Err(TestCaseError::fail(format!("no read has the tag {}", tag.index())));
            };
            for (number, word) in (0..).zip(words) {
                let expected = PlainMemory::default().load(address + 4 * number, 4);
                prop_assert_eq!(word.to_u64(), expected, "word {} at {:#x}", number, address);
            }
            self.spans[place].1 = self.now;
        }
        self.now += 1;
        Ok(())
    }
}
