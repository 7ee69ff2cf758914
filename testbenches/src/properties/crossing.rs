//! The cells between clock domains.

use proptest::prelude::*;
use tesla_hw::prelude::*;

use crate::harness::{Clocks, Outcome, Output, Runner, Sink, Source, Stalls};

const DOMAINS: [&str; 2] = ["core", "shader"];

fn fifo(depth: usize) -> CrossingFifo<Core, Shader, Word> {
    CrossingFifo::new(depth)
}

/// At any ratio, phase and stalls, every payload arrives once and in order, the queue never holds
/// more than it has room for, and what each synchroniser samples changes by one bit at a time.
pub fn delivers_in_order(runner: &Runner) -> Outcome {
    // Enough payloads for the pointers to wrap.
    let words = prop::collection::vec(any::<u32>(), 0..300);
    [2, 3, 8, 64].into_iter().try_for_each(|depth| {
        let cases = (words.clone(), Clocks::any(&DOMAINS), Stalls::any(), Stalls::any());
        runner.check(fifo(depth), 16, cases, |bench, (words, clocks, upstream, downstream)| {
            let words: Vec<Word> = words.into_iter().map(u32::to_bits).collect();
            let mut source = Source::new(bench, "push", upstream).in_domain(bench.domain("core")?);
            let mut sink =
                Sink::<Word>::new(bench, "pop", downstream).in_domain(bench.domain("shader")?);
            source.extend(words.clone());
            // Another design may have other pointers, and more room.
            let is_ours = !bench.runs_user_verilog();
            let names = ["written_seen.d", "fetched_seen.d"].into_iter().filter(|_| is_ours);
            let sampled: Vec<_> = names.map(|name| Output::<Bits<7>>::new(bench, name)).collect();
            let mut time = clocks.start(bench, 2 * Stalls::LONGEST * (words.len() + 2));
            while !time.is_over() {
                let before: Vec<_> = sampled.iter().map(|pointer| pointer.get(bench)).collect();
                time.step(bench, &mut [&mut source, &mut sink])?;
                for (pointer, before) in sampled.iter().zip(before) {
                    prop_assert!((pointer.get(bench) ^ before).to_u8().count_ones() <= 1);
                }
                prop_assert!(!is_ours || source.sent <= sink.received.len() + depth + 1);
            }
            prop_assert_eq!(sink.received, words);
            Ok(())
        })
    })
}

/// From a depth of 8, a payload moves in every clock of the slower side.
pub fn keeps_up_with_the_slower_side(runner: &Runner) -> Outcome {
    const PAYLOADS: usize = 100;
    const LATENCY: usize = 4;
    runner.check(fifo(8), 64, Clocks::any(&DOMAINS), |bench, mut clocks| {
        clocks.0.iter_mut().for_each(|clock| clock.phase %= clock.period);
        let steady = Stalls::default;
        let mut source = Source::new(bench, "push", steady()).in_domain(bench.domain("core")?);
        let mut sink = Sink::<Word>::new(bench, "pop", steady()).in_domain(bench.domain("shader")?);
        source.extend((0..PAYLOADS).map(usize::to_bits::<32>));
        let mut time = clocks.start(bench, PAYLOADS + LATENCY + 2);
        while sink.received.len() < PAYLOADS {
            time.step(bench, &mut [&mut source, &mut sink])?;
        }
        Ok(())
    })
}

/// A domain's reset follows the pin by two clocks, both ways, although it resets that very domain.
pub fn reset_follows_the_pin(runner: &Runner) -> Outcome {
    let levels = prop::collection::vec(any::<bool>(), 2..40);
    runner.check(ResetSynchronizer::<Core>::default(), 16, levels, |bench, levels| {
        for (clock, &level) in levels.iter().enumerate() {
            let reset: bool = bench.peek("reset");
            if clock >= 2 {
                prop_assert_eq!(reset, !levels[clock - 2]);
            }
            bench.poke("clock.reset", reset);
            bench.poke("rst_n", level);
            bench.step();
        }
        Ok(())
    })
}

crate::properties! {
    "crossing-fifo" {
        delivers_in_order: "At any clocks and stalls, each payload arrives once, in order.",
        #[ours] keeps_up_with_the_slower_side: "A payload moves in every clock of the slower side.",
    }
    "reset-synchronizer" {
        reset_follows_the_pin: "A domain's reset follows the pin by two clocks.",
    }
}
