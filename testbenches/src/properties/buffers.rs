//! The buffers of a stream within one domain.

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_sim::engine::Bench;

use crate::harness::{Agent, Outcome, Runner, Sink, Source, Stalls, cycle, expect};

/// The depth of the catalog's FIFO, and the most clocks that any design of it may take over a payload.
const DEPTH: usize = 4;
const MOST_LATENCY: usize = 8;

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

/// All that a FIFO promises at its ports, whatever its latency.
pub fn keeps_its_contract(runner: &Runner) -> Outcome {
    let words = prop::collection::vec(any::<u32>(), 0..40);
    let cases = (words, Stalls::any(), Stalls::any(), 0..3 * DEPTH);
    runner.check(
        Fifo::<Core, Word>::new(DEPTH),
        64,
        cases,
        |bench, (words, upstream, downstream, delay)| {
            let words: Vec<Word> = words.into_iter().map(u32::to_bits).collect();
            let mut source = Source::new(bench, "push", upstream);
            let mut sink = Sink::<Word>::new(bench, "pop", downstream).expecting(words.clone());
            source.extend(words.clone());
            let mut waited = 0;
            for clock in 0..delay + 2 * (Stalls::LONGEST + MOST_LATENCY) * (words.len() + 1) {
                let outputs = |bench: &Bench| {
                    ["push.ready", "pop.valid", "level"].map(|it| bench.peek_u64(it))
                };
                let before @ [_, offered, _] = outputs(bench);
                let mut agents: Vec<&mut dyn Agent> = vec![&mut source];
                agents.extend((clock >= delay).then_some(&mut sink as &mut dyn Agent));
                agents.iter_mut().for_each(|agent| agent.drive(bench));
                prop_assert_eq!(
                    outputs(bench),
                    before,
                    "an output depends on an input of the same clock"
                );
                let behind = (source.sent - sink.received.len()).saturating_sub(offered as usize);
                expect::<Bits<9>>(bench, "level", behind.to_bits())?;
                if behind < DEPTH {
                    expect(bench, "push.ready", true)?;
                }
                waited = if behind > 0 && offered == 0 { waited + 1 } else { 0 };
                prop_assert!(waited < MOST_LATENCY, "a payload is held back");
                source.sample(bench)?;
                if clock >= delay {
                    sink.sample(bench)?;
                }
                bench.step();
            }
            sink.finish()
        },
    )
}

/// Once it has started, it moves a payload in every clock.
fn keeps_up(runner: &Runner) -> Outcome {
    runner.check(Fifo::<Core, Word>::new(DEPTH), 4, 0..100_usize, |bench, count| {
        let words = || (0..count).map(usize::to_bits::<32>);
        let mut source = Source::new(bench, "push", Stalls::default());
        let mut sink = Sink::<Word>::new(bench, "pop", Stalls::default()).expecting(words());
        source.extend(words());
        (0..count + MOST_LATENCY).try_for_each(|_| cycle(bench, &mut [&mut source, &mut sink]))?;
        sink.finish()
    })
}

fn has_a_latency_of_2(runner: &Runner) -> Outcome {
    performs(runner, Fifo::<Core, Word>::new(DEPTH), DEPTH + 1, 2)
}

crate::properties! {
    "fifo" {
        keeps_its_contract: "It keeps order, has its room, and knows its level. No output waits for an input.",
        keeps_up: "It moves a payload in every clock.",
        #[ours] has_a_latency_of_2: "A payload takes two clocks, and there is no more room than it says.",
    }
    "buffers" {
        deliver_in_order: "A stage, a slice and a FIFO deliver each payload once, in order.",
        #[ours] keep_to_their_data_sheets: "Each has the room, latency and rate that it says.",
    }
}
