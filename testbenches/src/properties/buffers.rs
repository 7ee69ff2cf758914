//! The buffers of a stream within one domain.

use proptest::prelude::*;
use tesla_hw::prelude::*;

use crate::harness::{Outcome, Runner, Sink, Source, Stalls, cycle};

/// Under any stalls, a stage, a slice and a FIFO each deliver every payload once and in order.
pub fn deliver_in_order(runner: &Runner) -> Outcome {
    delivers(runner, Stage::<Core, Word>::default())?;
    delivers(runner, Slice::<Core, Word>::default())?;
    delivers(runner, Fifo::<Core, Word>::new(3))
}

fn delivers(runner: &Runner, buffer: impl Part + 'static) -> Outcome {
    let cases = (prop::collection::vec(any::<u32>(), 0..24), Stalls::any(), Stalls::any());
    runner.check(buffer, 16, cases, |bench, (words, upstream, downstream)| {
        let words: Vec<Word> = words.into_iter().map(u32::to_bits).collect();
        let mut source = Source::new(bench, "push", upstream);
        let mut sink = Sink::<Word>::new(bench, "pop", downstream);
        source.extend(words.clone());
        for _ in 0..2 * Stalls::LONGEST * (words.len() + 2) {
            cycle(bench, &mut [&mut source, &mut sink])?;
        }
        prop_assert_eq!(sink.received, words);
        Ok(())
    })
}

#[test]
fn buffers_deliver_in_order() {
    Runner::test(deliver_in_order);
}
