//! The harness must catch what it claims to.

use std::cell::RefCell;
use std::sync::Arc;

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_isa::config::Policy;
use tesla_isa::{Config, assemble};
use tesla_sim::driver::Launch;
use tesla_sim::engine::{Engine, EngineError, EngineKind};

use super::{Instrument, Outcome, Prelude, Resets, Runner, Share, Sink, Source, Stalls};
use super::{cycle, expect, transactions};
use crate::stimulus::Stimulus;

/// Offers a new payload in every clock, whether or not the last was taken.
#[derive(LogicBlock, Part)]
struct Restless {
    pub clock: Signal<In, Clk<Core>>,
    /// Its own assertion would catch it before a `Sink` could.
    #[part(arbitrated)]
    pub pop: Sender<Word>,
    count: Reg<Core, Word>,
}

impl Logic for Restless {
    #[hdl_gen]
    fn update(&mut self) {
        self.count.set(self.count.q() + 1);
        self.pop.offer(true, self.count.q());
    }
}

#[test]
fn a_sink_catches_an_offer_that_changes() {
    let outcome =
        Runner::default().check(Restless::default(), 16, Stalls::any(), |bench, stalls| {
            let mut sink = Sink::<Word>::new(bench, "pop", stalls);
            (0..Stalls::LONGEST).try_for_each(|_| cycle(bench, &mut [&mut sink]))
        });
    assert!(outcome.unwrap_err().0.contains("`pop` did not hold a stalled offer"));
}

fn cases(runner: Runner) -> Vec<u64> {
    let seen = RefCell::new(vec![]);
    let note = |case| {
        seen.borrow_mut().push(case);
        Ok(())
    };
    runner.for_all(4, any::<u64>(), note).unwrap();
    seen.into_inner()
}

#[test]
fn the_seed_alone_decides_the_cases() {
    let cases = |seed| cases(Runner { seed, ..Runner::default() });
    assert_eq!(cases(1), cases(1));
    assert_ne!(cases(1), cases(2));
}

#[test]
fn shares_together_are_the_whole() {
    let all = cases(Runner::default());
    let part =
        |index| cases(Runner { share: Share::default().split(index, 2), ..Runner::default() });
    assert_eq!([part(0), part(1)], [[all[0], all[2]], [all[1], all[3]]]);
}

#[test]
fn a_panic_is_a_failure_that_shrinks() {
    let outcome = Runner::default().for_all(50, 0..1000, |number| {
        assert!(number < 37, "too large");
        Ok(())
    });
    let message = outcome.unwrap_err().0;
    assert!(message.starts_with("too large at ") && message.ends_with("case: 37"), "{message}");
}

#[test]
fn under_an_instrument_a_hang_is_a_failure() {
    struct Impatient;
    impl Instrument for Impatient {
        fn engine(&self, kind: EngineKind, block: Box<dyn Part>) -> Result<Engine, EngineError> {
            Engine::new(kind, block)
        }
        fn patience(&self) -> u64 {
            100
        }
    }
    let runner = Runner { instrument: Some(Arc::new(Impatient)), ..Runner::default() };
    let steps = |count| {
        runner.check(Restless::default(), 3, Just(count), |bench, count| {
            bench.steps(count);
            Ok(())
        })
    };
    assert_eq!(steps(90), Ok(()));
    assert!(steps(usize::MAX).unwrap_err().0.contains("has not ended after 100 clock edges"));
}

#[test]
fn a_queue_forgets_the_traffic_that_a_reset_cuts_short() {
    let cases = (transactions::<Word>(12), Stalls::any(), Resets::any(12));
    Runner::test(|runner| {
        runner.check(Fifo::<Core, Word>::new(4), 40, cases, |bench, (words, stalls, resets)| {
            resets.interrupt(bench, |bench, limit| {
                let mut source = Source::new(bench, "push", Stalls::default());
                let mut sink = Sink::new(bench, "pop", stalls.clone()).expecting(words.clone());
                source.extend(words.clone());
                for _ in 0..limit.unwrap_or(Stalls::LONGEST * (words.len() + 2)) {
                    cycle(bench, &mut [&mut source, &mut sink])?;
                }
                limit.map_or_else(|| sink.finish(), |_| Ok(()))
            })
        })
    });
}

/// Fails if the FIFO's read register, which has no reset, holds anything.
fn finds_the_head_empty(runner: &Runner) -> Outcome {
    runner.check(Fifo::<Core, Word>::new(4), 1, Just(()), |bench, ()| {
        expect(bench, "pop.data", Word::default())
    })
}

#[test]
fn a_table_starts_as_its_case_did() {
    let withdraws_an_offer = Prelude::Traffic(|bench, _| {
        bench.poke("push.valid", true);
        bench.poke_u64("push.data", 7);
        bench.steps(8);
        bench.poke("push.valid", false);
        bench.steps(2);
        Ok(())
    });
    for prelude in [withdraws_an_offer, Prelude::Scramble] {
        let folder = tempfile::tempdir().unwrap();
        let failures = Some(folder.path().into());
        finds_the_head_empty(&Runner { prelude: Some(prelude), failures, ..Runner::default() })
            .unwrap_err();
        let text = std::fs::read_to_string(folder.path().join("property-0-0.txt")).unwrap();
        let table = Stimulus::parse("table", &text).unwrap();
        let mut engine = Runner::default().engine(Fifo::<Core, Word>::new(4)).unwrap();
        let played = table.bind(&engine).unwrap().play(&mut engine, None).unwrap();
        assert_eq!(played.wrong, 1, "{text}");
    }
}

#[test]
fn a_failure_on_a_whole_chip_leaves_a_table_that_runs() {
    let folder = tempfile::tempdir().unwrap();
    let runner = Runner { failures: Some(folder.path().into()), ..Runner::default() };
    let mut config = Config::mini();
    (config.sms_per_tpc, config.scheduler) = (1, Policy::OldestFirst);
    let outcome = runner.for_all(1, Just(()), |()| {
        runner.device(&config)?.launch(&assemble("k", "trap")?, &Launch::linear(1, 1, &[]))?;
        Ok(())
    });
    assert!(outcome.unwrap_err().0.contains("Table:  tesla sim gpu --stimulus"));
    let text = std::fs::read_to_string(folder.path().join("property-0-0.txt")).unwrap();
    let table = Stimulus::parse("table", &text).unwrap();
    let mut engine = Engine::new(EngineKind::Fast, table.build("gpu", None, &[]).unwrap()).unwrap();
    let played = table.bind(&engine).unwrap().play(&mut engine, None).unwrap();
    // The second run sees just the outputs that the first saw.
    let rows = |text: &str| {
        text.lines().filter(|it| it.contains('(')).map(|it| it.replace(' ', "")).collect::<Vec<_>>()
    };
    assert_eq!(rows(&played.table), rows(&text));
}
