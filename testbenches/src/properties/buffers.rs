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

/// Each buffer holds just as many payloads as it says, has the latency that it says, and moves a
/// payload in every clock.
pub fn keep_to_their_data_sheets(runner: &Runner) -> Outcome {
    performs(runner, Stage::<Core, Word>::default(), 1, 1)?;
    performs(runner, Slice::<Core, Word>::default(), 2, 1)?;
    let fifo = |depth| performs(runner, Fifo::<Core, Word>::new(depth), depth + 1, 2);
    [2, 3, 256].into_iter().try_for_each(fifo)
}

fn performs(runner: &Runner, buffer: impl Part + 'static, room: usize, latency: usize) -> Outcome {
    runner.check(buffer, 4, latency..600, |bench, clocks| {
        let words: Vec<Word> = (0..clocks + room + 1).map(usize::to_bits).collect();
        let mut source = Source::new(bench, "push", Stalls::default());
        let mut sink = Sink::<Word>::new(bench, "pop", Stalls::default());
        source.extend(words.clone());
        (0..clocks).try_for_each(|_| cycle(bench, &mut [&mut source, &mut sink]))?;
        prop_assert_eq!(sink.received.len(), clocks - latency);
        bench.poke("pop.ready", false);
        (0..=room).try_for_each(|_| cycle(bench, &mut [&mut source]))?;
        prop_assert_eq!(source.sent - sink.received.len(), room);
        (0..2 * room + 8).try_for_each(|_| cycle(bench, &mut [&mut source, &mut sink]))?;
        prop_assert_eq!(sink.received, words);
        Ok(())
    })
}

crate::properties! {
    "buffers" {
        deliver_in_order: "A stage, a slice and a FIFO deliver each payload once, in order.",
        keep_to_their_data_sheets: "Each has the room, latency and rate that it says.",
    }
}
