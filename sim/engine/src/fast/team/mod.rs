//! Shares the parts of one domain among threads. The engine's own also runs the other domains and
//! its caller, which come in bursts; the [`worker`]s stay busy through those by running an edge ahead.
//!
//! Which parts are busy depends on what the design is doing, so they are timed as they run, and
//! divided anew when that pays. If the other threads keep the engine's own waiting for longer than
//! they save it, as they do when cores are not free, it works alone for a while.

mod balance;
mod channel;
mod journal;
mod link;
mod message;
mod meters;
mod pool;
mod traffic;
mod worker;

use std::time::{Duration, Instant};

use super::Options;
use super::merge::mix;
use super::partition::{self, Part, Partition};
use crate::Domains;
use balance::Balance;
use pool::ThreadPool;
pub use traffic::{Export, Traffic};

/// The edges from one review of the division to the next.
const ROUND: u32 = 128;
/// The edges from one copy of the state to the next: the most that have to be done again.
const SPAN: u64 = 4096;
/// The other threads may fall behind by the work of so many rounds.
const CREDIT: u32 = 8;
/// The most rounds for which the engine's thread works alone before it tries the others again.
const LONGEST_REST: f64 = 1024.0;
/// After going back, it works alone for this many times the edges that it did again.
const WASTE_SHARE: u32 = 8;
/// What is left of the next rest after a round of working together.
const FORGIVENESS: f64 = 0.92;
/// The time to lose to uneven loads before a better division is sought,
const INERTIA: Duration = Duration::from_micros(100);
/// and after a search, as a multiple of what that took.
const SEARCH_SHARE: u32 = 10;

pub struct Team {
    pool: ThreadPool,
    balance: Balance,
    /// When this round began, and all that each thread had waited by then.
    round: (Instant, Vec<u64>),
    /// How much longer the engine's thread has waited than the others have saved it, and how much it may.
    debt: Duration,
    credit: Duration,
    /// The rounds to work alone now, and after the next failure.
    rest: u32,
    next_rest: f64,
    /// The time that may still be lost to uneven loads before the next search.
    patience: Duration,
    /// The parts are to come back at the next edge, for at least so many rounds.
    pause: Option<u32>,
    is_restless: bool,
}

impl Team {
    pub fn new(partitions: &mut [Partition], traffic: Traffic, options: Options) -> Self {
        let Options { threads, is_restless, .. } = options;
        Self {
            balance: Balance::new(partitions, &traffic, threads),
            pool: ThreadPool::new(partitions, traffic, threads, if is_restless { 3 } else { SPAN }),
            round: (Instant::now(), vec![0; threads]),
            debt: Duration::ZERO,
            credit: Duration::ZERO,
            rest: 0,
            next_rest: 1.0,
            patience: INERTIA,
            pause: None,
            is_restless,
        }
    }

    pub fn domain(&self) -> Domains {
        self.pool.traffic.domain
    }

    pub fn is_at_work(&self) -> bool {
        self.pool.is_at_work()
    }

    /// Takes all parts back within the next edge, when nothing has to be done again for that.
    pub fn pause(&mut self, rounds: u32) {
        self.pause = Some(rounds);
    }

    /// An edge of any domains.
    pub fn edge(
        &mut self,
        partitions: &mut [Partition],
        domains: Domains,
        crossing_cells: &mut [u16],
    ) {
        if !domains.intersects(self.domain()) {
            return partition::edge(partitions, domains, crossing_cells, Part::run);
        }
        self.debt += self.pool.begin_edge(partitions);
        partition::edge(
            partitions,
            domains,
            crossing_cells,
            self.pool.meters.runner(self.pool.edges),
        );
        if let Some(rounds) = self.pause.take() {
            self.recall(partitions);
            self.rest = self.rest.max(rounds);
        } else if self.is_restless {
            self.reshuffle(partitions);
        } else if self.debt > self.credit {
            self.recall(partitions);
        } else if self.pool.edges.is_multiple_of(ROUND.into()) {
            self.review(partitions);
        }
        self.pool.end_edge(partitions);
    }

    /// Takes all parts back, for longer each time that this happens soon again.
    #[inline]
    pub fn recall(&mut self, partitions: &mut [Partition]) {
        if self.pool.is_at_work() {
            let wasted = self.pool.recall(partitions) as u32 / ROUND;
            (self.debt, self.rest) =
                (Duration::ZERO, (self.next_rest as u32 - 1).max(WASTE_SHARE * wasted));
            self.next_rest = LONGEST_REST.min(2.0 * self.next_rest);
        }
    }

    fn review(&mut self, partitions: &mut [Partition]) {
        let (began, waits) = self.begin_round();
        let took = (self.round.0 - began).as_nanos() as f64;
        let busy =
            |(now, then): (&u64, u64)| (took - (now - then) as f64).max(0.0) / f64::from(ROUND);
        let busy: Vec<f64> = self.round.1.iter().zip(waits).map(busy).collect();
        self.balance.times = self.pool.meters.times();
        self.balance.observe(&self.pool.owners, &busy);
        if self.rest > 0 {
            self.rest -= 1;
            return;
        }
        if self.pool.is_at_work() {
            self.next_rest = (self.next_rest * FORGIVENESS).max(1.0);
        }
        self.debt = self.debt.saturating_sub(self.lent());
        self.credit = self.lent() * CREDIT;
        let lost = Duration::from_nanos(self.balance.unevenness(&self.pool.owners) as u64) * ROUND;
        self.patience = self.patience.saturating_sub(lost);
        if self.patience.is_zero() {
            let better = self.balance.improve(&self.pool.owners);
            self.patience = INERTIA.max(self.round.0.elapsed() * SEARCH_SHARE);
            better.into_iter().for_each(|owners| self.divide(partitions, owners));
        }
    }

    /// Gives the start of the last.
    fn begin_round(&mut self) -> (Instant, Vec<u64>) {
        std::mem::replace(&mut self.round, (Instant::now(), self.pool.meters.waits()))
    }

    /// The work that other threads do in a round.
    fn lent(&self) -> Duration {
        let parts = self.balance.times.iter().zip(&self.pool.owners).filter(|it| *it.1 != 0);
        Duration::from_nanos(parts.map(|it| it.0).sum::<f64>() as u64) * ROUND
    }

    fn divide(&mut self, partitions: &mut [Partition], owners: Vec<usize>) {
        self.pool.divide(partitions, owners);
        self.credit = self.lent() * CREDIT;
        self.debt = self.debt.min(self.credit);
        self.begin_round();
    }

    fn reshuffle(&mut self, partitions: &mut [Partition]) {
        let mut seed = self.pool.edges;
        let mut random = || {
            seed = mix(seed, 0);
            seed >> 32
        };
        if !self.pool.is_at_work() || random() % 8 == 0 {
            self.divide(partitions, self.balance.at_random(random));
        }
    }
}
