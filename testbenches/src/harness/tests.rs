//! The harness must catch what it claims to.

use proptest::prelude::*;
use tesla_hw::prelude::*;

use super::{Runner, Sink, Stalls, cycle};

/// Offers a new payload in every clock, whether or not the last was taken.
#[derive(LogicBlock, Part)]
struct Restless {
    pub clock: Signal<In, Clk<Core>>,
    pub pop: Sender<Word>,
    count: Reg<Core, Word>,
}

impl Logic for Restless {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, count);
        self.count.d.next = self.count.q.val() + 1;
        self.pop.valid.next = true;
        self.pop.data.next = self.count.q.val();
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

#[test]
fn the_seed_alone_decides_the_cases() {
    let cases = |seed| {
        let seen = std::cell::RefCell::new(vec![]);
        let note = |case| {
            seen.borrow_mut().push(case);
            Ok(())
        };
        Runner { seed, ..Runner::default() }.for_all(4, any::<u64>(), note).unwrap();
        seen.into_inner()
    };
    assert_eq!(cases(1), cases(1));
    assert_ne!(cases(1), cases(2));
}
