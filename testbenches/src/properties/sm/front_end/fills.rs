//! The switch between several front ends and the memory port.

use proptest::prelude::*;
use tesla_hw::memory::link::{Request, Response};
use tesla_hw::prelude::*;
use tesla_hw::sm::front::FillSwitch;

use crate::harness::{Outcome, Runner, Sink, Source, Stalls, cycle};
use crate::properties::sm::maybe::expect_maybe;
use crate::random::Random;

const CACHES: usize = 4;
/// The tags of one cache, and the requests that each makes.
const TAGS: usize = 16;

fn routes_each_fill_to_its_cache(runner: &Runner) -> Outcome {
    let cases = ([(); CACHES].map(|()| Stalls::any()), Stalls::any(), any::<u64>().no_shrink());
    runner.check(FillSwitch::new(CACHES), 8, cases, |bench, (early, late, seed)| {
        let (random, mut wanted) = (&mut Random::new(seed), vec![]);
        let mut caches: [_; CACHES] = std::array::from_fn(|cache| {
            let port = format!("from_caches[{cache}]");
            let mut source = Source::new(bench, &port, early[cache].clone());
            for tag in 0..TAGS {
                let request = Request { tag: tag.to_bits(), ..random.wire() };
                source.extend([request]);
                wanted.push(Request { tag: (TAGS * cache + tag).to_bits(), ..request });
            }
            source
        });
        let mut sink = Sink::<Request>::new(bench, "requests", late);
        for _ in 0..Stalls::LONGEST * (CACHES * TAGS + 2) {
            let (valid, tag) = (!random.one_in(4), random.below(CACHES * TAGS));
            let response = Response { tag: tag.to_bits(), ..random.wire() };
            bench.poke("response", Maybe::new(valid, response));
            for cache in 0..CACHES {
                let own = (valid && tag / TAGS == cache).then_some(response);
                expect_maybe(bench, &format!("to_caches[{cache}]"), own)?;
            }
            let [first, second, third, fourth] = &mut caches;
            cycle(bench, &mut [first, second, third, fourth, &mut sink])?;
        }
        sink.received.sort_by_key(|request| request.tag.index() / TAGS);
        prop_assert_eq!(sink.received, wanted);
        Ok(())
    })
}

crate::properties! {
    "front-end" {
        routes_each_fill_to_its_cache: "Each cache's requests leave in order, and only that cache sees their data.",
    }
}
