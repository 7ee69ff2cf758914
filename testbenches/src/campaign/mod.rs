//! Runs properties on several threads.

pub mod junit;
mod shard;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use tesla_support::failure::{Failure, Result};

use crate::harness::{Outcome, Property, Runner};
pub use shard::Shard;

/// Blocks are built on the stack.
const STACK_BYTES: usize = 32 << 20;

/// What came of one property.
pub struct Verdict {
    /// The property.
    pub property: &'static Property,
    /// Whether it held.
    pub outcome: Outcome,
    /// Its [tally](crate::harness::Tally).
    pub counts: BTreeMap<&'static str, u64>,
    /// The time of all its threads together.
    pub seconds: f64,
}

impl Verdict {
    /// Whether the user's Verilog has had a part in it.
    pub fn ran_user_verilog(&self) -> bool {
        self.counts.contains_key(Runner::USER_DESIGNS)
    }

    /// Whether it could not be tested, for want of an outside program.
    pub fn lacks_a_tool(&self) -> bool {
        self.counts.contains_key(Runner::MISSING_TOOLS)
    }

    /// Whether it failed only by asking for our design's timing, which the user's need not have.
    pub fn only_differs(&self) -> bool {
        self.outcome.is_err() && self.property.ours && self.ran_user_verilog()
    }
}

/// Runs each property on each of its runners, which share a tally. Gives `report` the verdicts in
/// the order of the plan, each as soon as it is known.
pub fn run(
    plan: &[(&'static Property, Vec<Runner>)],
    threads: u32,
    mut report: impl FnMut(Verdict) -> Result,
) -> Result {
    let parts =
        plan.iter().flat_map(|(property, runners)| runners.iter().map(move |it| (*property, it)));
    let (jobs, results): (Vec<_>, Vec<_>) = parts
        .map(|part| {
            let (sender, receiver) = mpsc::channel();
            ((part, sender), receiver)
        })
        .unzip();
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(((property, runner), sender)) =
            jobs.get(next.fetch_add(1, Ordering::Relaxed))
        {
            let began = Instant::now();
            let outcome = property.run(runner);
            if sender.send((outcome, began.elapsed().as_secs_f64())).is_err() {
                break;
            }
        }
    };
    thread::scope(|scope| {
        let mut results = results.into_iter();
        for _ in 0..jobs.len().min(threads as usize) {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            worker.map_err(|error| Failure::failed(format!("cannot start a thread: {error}")))?;
        }
        plan.iter().try_for_each(|(property, runners)| {
            let own = results.by_ref().take(runners.len()).flat_map(|result| result.recv());
            let (outcomes, times): (Vec<Outcome>, Vec<f64>) = own.unzip();
            let (outcome, counts) = (outcomes.into_iter().collect(), runners[0].tally.counts());
            report(Verdict { property, outcome, counts, seconds: times.iter().sum() })
        })
    })
}
