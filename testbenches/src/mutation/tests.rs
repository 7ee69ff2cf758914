//! The machinery must catch, prove and let survive just what it should.

use proptest::prelude::*;
use tesla_export::netlist::Netlist;
use tesla_hw::prelude::*;

use super::hunt::culprits;
use super::{Effort, Kind, Report, Subject, Verdict};
use crate::harness::{Outcome, Property, Runner};

/// Counts from 0 to 5 and round again. `is_odd` has a term that only a count of 7 would need.
#[derive(LogicBlock, Part)]
pub struct Die {
    pub clock: Signal<In, Clk<Core>>,
    pub roll: Signal<In, bool>,
    pub face: Signal<Out, Bits<3>>,
    pub is_odd: Signal<Out, bool>,
    count: Reg<Core, Bits<3>>,
}

impl Logic for Die {
    #[hdl_gen]
    fn update(&mut self) {
        if self.roll.val() {
            self.count.set(if self.count.q() == 5 { 0.into() } else { self.count.q() + 1 });
        }
        self.face.next = self.count.q();
        let impossible = self.count.q() == 7;
        self.is_odd.next = self.count.q().get_bit(0) ^ impossible;
    }
}

/// Holds a [`Die`] under another name, with other logic around it.
#[derive(LogicBlock, Part)]
struct Cup {
    pub clock: Signal<In, Clk<Core>>,
    pub roll: Signal<In, bool>,
    pub face: Signal<Out, Bits<3>>,
    pub is_even: Signal<Out, bool>,
    die: Die,
}

impl Logic for Cup {
    #[hdl_gen]
    fn update(&mut self) {
        self.die.roll.next = self.roll.val();
        self.face.next = self.die.face.val();
        self.is_even.next = !self.die.is_odd.val();
    }
}

fn rolls(runner: &Runner, sees_parity: bool) -> Outcome {
    runner.check(Die::default(), 4, prop::collection::vec(any::<bool>(), 40), |bench, rolls| {
        let mut face = 0;
        for roll in rolls {
            prop_assert_eq!(bench.peek_u64("face"), face);
            prop_assert!(!sees_parity || bench.peek_u64("is_odd") == face % 2);
            bench.poke("roll", roll);
            bench.step();
            face = (face + u64::from(roll)) % 6;
        }
        Ok(())
    })
}

pub const fn property(test: fn(&Runner) -> Outcome) -> Property {
    Property { block: "die", function: "rolls", doc: "", full: false, ours: false, test }
}

/// Every site of a [`Cup`], with stuck bits as the seed has them. So dense a sample has pairs that
/// undo each other, so each survivor is tried again alone.
fn score(property: Property, seed: u64) -> Result<Report, String> {
    let subject = Subject::new(Netlist::lower(&Cup::default()).unwrap());
    let test = |mutants, proof_seconds| {
        let effort = Effort { rounds: 1, proof_seconds };
        let report =
            subject.test(mutants, &[&property], &Runner::default(), effort, &mut |_, _| ());
        report.map_err(|failure| failure.0)
    };
    let mut report = test(subject.mutants(seed).collect(), 10)?;
    for mutant in report.survivors().cloned().collect::<Vec<_>>() {
        for (mutant, verdict) in test(vec![mutant], 0)?.verdicts() {
            report.settle(mutant.number, verdict.clone());
        }
    }
    Ok(report)
}

#[test]
fn a_thorough_property_leaves_only_what_is_proved_or_lies_outside_its_block() {
    let mut proved = std::collections::BTreeSet::new();
    for seed in 0..4 {
        let report = score(property(|runner| rolls(runner, true)), seed).unwrap();
        for (mutant, verdict) in report.verdicts() {
            assert_eq!(*verdict == Verdict::Survived, mutant.block == "Cup", "{mutant}: {verdict}");
            proved
                .extend(matches!(verdict, Verdict::Equivalent { .. }).then(|| mutant.to_string()));
        }
        let kinds: std::collections::BTreeSet<Kind> =
            report.verdicts().map(|it| it.0.kind).collect();
        assert_eq!(kinds.len(), 6);
    }
    let harmless =
        ["Die `impossible`: bit 0 is stuck at 0", "Die `is_odd`: its `^` is swapped for `|`"];
    assert_eq!(Vec::from_iter(proved), harmless);
}

#[test]
fn a_property_that_ignores_an_output_lets_its_faults_survive() {
    let report = score(property(|runner| rolls(runner, false)), 0).unwrap();
    let survivors: Vec<_> = report.survivors().filter(|it| it.block == "Die").collect();
    assert!(survivors.iter().all(|it| ["is_odd", "impossible"].contains(&&*it.signal)));
    assert!(report.to_string().contains("Die `impossible`: its `==` is swapped for `!=`"));
    assert!(report.score() < 90.0);
}

#[test]
fn a_property_that_fails_anyway_catches_nothing() {
    let broken = property(|runner| {
        runner.check(Die::default(), 1, Just(()), |_, ()| Err(TestCaseError::fail("always")))
    });
    assert!(score(broken, 0).unwrap_err().contains("die/rolls fails with seed 0 and no mutant"));
}

#[test]
fn a_hang_is_caught() {
    let waits_for_five = property(|runner| {
        runner.check(Die::default(), 1, Just(()), |bench, ()| {
            bench.poke("roll", true);
            while bench.peek_u64("face") != 5 {
                bench.step();
            }
            Ok(())
        })
    });
    let report = score(waits_for_five, 0).unwrap();
    assert!(report.verdicts().any(|(_, verdict)| matches!(verdict, Verdict::Caught { .. })));
}

/// Verdicts on every site of `block` by proofs alone.
fn proofs(block: impl Part) -> Report {
    let subject = Subject::new(Netlist::lower(&block).unwrap());
    let (mutants, effort) = (subject.mutants(0).collect(), Effort { rounds: 1, proof_seconds: 10 });
    subject.test(mutants, &[], &Runner::default(), effort, &mut |_, _| ()).unwrap()
}

#[test]
fn a_delay_can_lose_an_enable_before_its_last_register() {
    let report = proofs(Delay::<Core, Word>::new(3));
    let proved = report.verdicts().filter(|(_, verdict)| **verdict != Verdict::Survived);
    let mut proved: Vec<_> = proved.map(|(mutant, _)| (mutant.kind, &mutant.signal[..])).collect();
    proved.sort();
    assert_eq!(proved, ["data[0].q", "data[1].q"].map(|signal| (Kind::DroppedEnable, signal)));
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn nothing_that_a_property_catches_is_proved_harmless() {
    let fifo = || Fifo::<Core, Word>::new(3);
    let subject = Subject::new(Netlist::lower(&fifo()).unwrap());
    let properties: Vec<_> =
        Property::all().into_iter().filter(|it| it.block == "buffers").collect();
    let (mutants, effort) = (subject.mutants(0).collect(), Effort { rounds: 1, proof_seconds: 0 });
    let tested = subject.test(mutants, &properties, &Runner::default(), effort, &mut |_, _| ());
    let (tested, proved) = (tested.unwrap(), proofs(fifo()));
    assert!(tested.score() > 80.0, "{tested}");
    for ((mutant, tested), (_, proved)) in tested.verdicts().zip(proved.verdicts()) {
        assert!(*tested == Verdict::Survived || *proved == Verdict::Survived, "{mutant}");
    }
}

#[test]
fn just_the_culprits_are_found() {
    let cases = prop_oneof![Just(0.02), Just(0.5), Just(0.95)]
        .prop_flat_map(|odds| prop::collection::vec(prop::bool::weighted(odds), 0..100));
    Runner::test(|runner| {
        runner.for_all(200, cases, |items| {
            let expected: Vec<usize> = (0..items.len()).filter(|&index| items[index]).collect();
            prop_assert_eq!(culprits(&items, false, |group| group.contains(&true)), expected);
            // Nor is anything blamed for what only a pair does.
            prop_assert!(culprits(&items, false, |group| group.len() > 1).is_empty());
            Ok(())
        })
    });
}
