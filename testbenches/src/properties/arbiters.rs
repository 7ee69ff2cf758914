//! The cells that choose among requests.

use proptest::prelude::*;
use tesla_hw::prelude::*;

use crate::harness::{Outcome, Runner};

const REQUESTERS: usize = 5;

/// For each clock, who asks and whether the winner takes its turn.
fn clocks() -> impl Strategy<Value = Vec<([bool; REQUESTERS], bool)>> {
    prop::collection::vec(any::<([bool; REQUESTERS], bool)>(), 0..60)
}

/// The oracle: a queue of everyone, which turns until the winner is at its back.
struct Queue([usize; REQUESTERS]);

impl Queue {
    fn new() -> Self {
        Self(std::array::from_fn(|requester| requester))
    }

    fn choose(&mut self, requests: [bool; REQUESTERS], accept: bool) -> Option<u64> {
        let place = self.0.iter().position(|&requester| requests[requester])?;
        let winner = self.0[place];
        if accept {
            self.0.rotate_left(place + 1);
        }
        Some(winner as u64)
    }
}

/// The arbiter grants the first request after the last winner's.
pub fn takes_turns(runner: &Runner) -> Outcome {
    runner.check(Arbiter::<Core, REQUESTERS, 3>::default(), 32, clocks(), |bench, clocks| {
        let mut queue = Queue::new();
        for (requests, accept) in clocks {
            let mask = requests.iter().rev().fold(0, |mask, &asks| 2 * mask + u64::from(asks));
            bench.poke_u64("requests", mask);
            bench.poke("accept", accept);
            let winner = queue.choose(requests, accept);
            prop_assert_eq!(bench.peek_u64("grant"), winner.map_or(0, |winner| 1 << winner));
            prop_assert_eq!(bench.peek_u64("winner"), winner.unwrap_or(0));
            bench.step();
        }
        Ok(())
    })
}

/// So does the round robin, which can also be told to begin again.
pub fn the_round_robin_takes_turns(runner: &Runner) -> Outcome {
    let cases = (clocks(), 0..60usize);
    runner.check(RoundRobin::<Core>::new(REQUESTERS), 32, cases, |bench, (clocks, restart)| {
        let mut queue = Queue::new();
        for (clock, (requests, accept)) in clocks.into_iter().enumerate() {
            for (requester, asks) in requests.into_iter().enumerate() {
                bench.poke(&format!("requests[{requester}]"), asks);
            }
            bench.poke("accept", accept);
            bench.poke("restart", clock == restart);
            let winner = bench.peek::<bool>("winner.valid").then(|| bench.peek_u64("winner.data"));
            prop_assert_eq!(winner, queue.choose(requests, accept));
            if clock == restart {
                queue = Queue::new();
            }
            bench.step();
        }
        Ok(())
    })
}

crate::properties! {
    "arbiter" {
        takes_turns: "The grant goes to the first request after the last winner's.",
        the_round_robin_takes_turns: "So does the round robin's, which can begin again.",
    }
}
