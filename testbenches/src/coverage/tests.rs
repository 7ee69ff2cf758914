//! Coverage must count what moved, and nothing else.

use proptest::prelude::*;
use tesla_export::netlist::Netlist;
use tesla_hw::prelude::*;

use super::measure;
use crate::harness::{Outcome, Runner};
use crate::mutation::tests::{Die, property};

fn report(design: impl Part, test: fn(&Runner) -> Outcome) -> String {
    let design = Netlist::lower(&design).unwrap();
    measure(&design, &[&property(test)], &Runner::default(), &mut |_| ()).unwrap().to_string()
}

fn roll(runner: &Runner, times: usize) -> Outcome {
    runner.check(Die::default(), 2, Just(()), |bench, ()| {
        bench.poke("roll", true);
        bench.steps(times);
        Ok(())
    })
}

#[test]
fn a_bit_must_rise_and_fall_other_than_by_reset() {
    assert!(report(Die::default(), |runner| roll(runner, 1)).contains("not toggled: count[2:0]\n"));
    assert!(report(Die::default(), |runner| roll(runner, 5)).contains("not toggled: count[2]\n"));
    assert!(report(Die::default(), |runner| roll(runner, 6)).contains("3        3   100.0%"));
}

#[test]
fn power_up_contents_cover_nothing() {
    let scrambled = |runner: &Runner| {
        runner.check(Die::default(), 8, any::<u64>(), |bench, seed| Ok(bench.scramble(seed)?))
    };
    assert!(report(Die::default(), scrambled).contains("not toggled: count[2:0]\n"));
}

#[test]
fn bits_that_the_netlist_holds_still_do_not_count() {
    // The turn is 1 or 2, so it needs two of its eight bits.
    let text = report(RoundRobin::<Core>::new(2), |_| Ok(()));
    assert!(text.contains("6        2        0     0.0%"), "{text}");
}
