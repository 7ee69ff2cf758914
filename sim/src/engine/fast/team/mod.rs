//! Shares the pieces of one domain among threads. The engine's own also runs the other domains and
//! its caller, which come in bursts; the [`worker`]s stay busy through those by running an edge ahead.
//!
//! Which pieces are busy depends on what the design is doing, so they are timed as they run, and
//! divided anew when that pays. If the other threads keep the engine's own waiting for longer than
//! they save it, as they do when cores are not free, it works alone for a while.
//!
//! New pieces take long to compile. The team asks for them only once it has lost more time than that
//! to pieces that no division spreads evenly, and is more patient each time.

mod balance;
mod board;
mod mail;
mod shift;
mod worker;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Options;
use super::merge::mix;
use super::piece::{self, Piece};
use crate::engine::Domains;
use balance::Balance;
use mail::Flag;
pub use mail::Packing;
use shift::Shift;
use worker::Journal;

/// One edge in so many is timed. A prime keeps in step with no pattern of clocks or pipelines.
const TIMED: u64 = 11;
/// The edges from one review of the division to the next.
const ROUND: u32 = 1024;
/// The edges from one copy of a thread's state to the next: the most that it has to do again.
const SPAN: u64 = 2048;
/// The most rounds for which the engine's thread works alone before it tries the others again.
const LONGEST_REST: u32 = 128;
/// New pieces are not made for a lull: a time with less than this part of the peak's work.
const LULL: f64 = 0.6;
/// What is left of that peak after a round.
const PEAK_DECAY: f64 = 0.985;
/// The time to lose before the pieces are divided anew. That sends them to cold caches.
const INERTIA: Duration = Duration::from_millis(1);
/// The time to lose before the first new pieces.
const FIRST_PRICE: Duration = Duration::from_millis(15);

/// For each piece, the nanoseconds that it has lately taken for an edge.
#[derive(Clone)]
struct Meters(Arc<[Flag]>);

impl Meters {
    /// Runs pieces, and times them if it is that edge's turn.
    #[inline]
    fn runner(&self, edge: u64) -> impl FnMut(usize, &mut Piece, &[u16]) {
        move |index, piece, crossing_cells| {
            let began = edge.is_multiple_of(TIMED).then(Instant::now);
            piece.run(crossing_cells);
            began.into_iter().for_each(|began| self.note(index, began.elapsed()));
        }
    }

    /// Keeps a running mean, on which a thread's loss of its core has little effect.
    fn note(&self, index: usize, time: Duration) {
        let sum = self.0[index].0.load(Relaxed);
        let time = (time.as_nanos() as u64).min(4 * sum / Self::MEMORY + 2000);
        self.0[index].0.store(sum - sum / Self::MEMORY + time, Relaxed);
    }

    fn set(&self, index: usize, nanoseconds: f64) {
        self.0[index].0.store(nanoseconds as u64 * Self::MEMORY, Relaxed);
    }

    fn means(&self) -> Vec<f64> {
        self.0.iter().map(|sum| (sum.0.load(Relaxed) / Self::MEMORY) as f64).collect()
    }

    /// About how many times a mean is made of.
    const MEMORY: u64 = 64;
}

pub struct Team {
    pub domain: Domains,
    balance: Balance,
    /// The first is for no piece, but for the time between two of the domain's edges.
    meters: Meters,
    /// The thread of each piece.
    owners: Vec<usize>,
    shift: Option<Shift>,
    journals: Vec<Journal>,
    pub edges: u64,
    left_at: Option<Instant>,
    /// How long this round has waited, and how long it may before it is slower than working alone.
    waited: Duration,
    credit: Duration,
    /// The most nanoseconds that all work on an edge has lately taken, and whether it now takes far less.
    peak: f64,
    is_lull: bool,
    /// The rounds to work alone now, and after the next failure.
    rest: u32,
    next_rest: u32,
    /// The time lost since a better division was first seen.
    regret: Duration,
    /// The time lost to uneven pieces, and how much of that justifies new ones.
    lost: Duration,
    price: Duration,
    is_restless: bool,
}

impl Team {
    /// None if no piece can move.
    pub fn new(pieces: &[Piece], options: Options) -> Option<Self> {
        let span = if options.is_restless { 3 } else { SPAN };
        Some(Self {
            domain: pieces.iter().find(|piece| piece.is_movable)?.domain,
            balance: Balance::new(pieces, options.threads),
            meters: Meters(pieces.iter().map(|_| Flag::default()).collect()),
            owners: vec![0; pieces.len()],
            shift: None,
            journals: (1..options.threads).map(|_| Journal::new(span)).collect(),
            edges: 0,
            left_at: None,
            waited: Duration::ZERO,
            credit: Duration::ZERO,
            peak: 0.0,
            is_lull: false,
            rest: 0,
            next_rest: 1,
            regret: Duration::ZERO,
            lost: Duration::ZERO,
            price: FIRST_PRICE,
            is_restless: options.is_restless,
        })
    }

    /// An edge of the team's domain, and perhaps of others. [`Self::release`] must follow.
    pub fn edge(&mut self, pieces: &mut [Piece], domains: Domains, crossing_cells: &mut [u16]) {
        self.left_at.take().into_iter().for_each(|then| self.meters.note(0, then.elapsed()));
        self.edges += 1;
        self.waited += self.shift.as_mut().map_or(Duration::ZERO, |shift| shift.begin_edge(pieces));
        let timed = if domains == self.domain { self.edges } else { 1 };
        piece::edge(pieces, domains, crossing_cells, self.meters.runner(timed));
        if self.is_restless {
            self.reshuffle(pieces);
        } else if self.waited > self.credit && self.grant_credit() < self.waited {
            self.recall(pieces);
        } else if self.edges.is_multiple_of(ROUND.into()) {
            self.review(pieces);
        }
    }

    /// Sets the other threads off on the next edge. Until then, their pieces can be taken back
    /// without undoing anything.
    pub fn release(&mut self, pieces: &[Piece]) {
        self.shift.iter_mut().for_each(|shift| shift.end_edge(pieces));
        self.left_at = (self.edges % TIMED == 2).then(Instant::now);
    }

    /// Takes all pieces back, for longer each time that this happens soon again.
    #[inline]
    pub fn recall(&mut self, pieces: &mut [Piece]) {
        if self.shift.is_some() {
            self.waited = Duration::ZERO;
            self.divide(pieces, vec![0; self.owners.len()]);
            (self.rest, self.next_rest) =
                (self.next_rest - 1, LONGEST_REST.min(2 * self.next_rest));
        }
    }

    pub fn is_restless(&self) -> bool {
        self.is_restless
    }

    pub fn threads(&self) -> usize {
        self.balance.threads
    }

    pub fn wants_new_pieces(&self) -> bool {
        if self.is_restless {
            [7, 19, 2000].contains(&self.edges)
        } else {
            self.lost > self.price && !self.is_lull
        }
    }

    /// The nanoseconds between two edges, and then those of each other piece.
    pub fn times(&self) -> Vec<f64> {
        self.meters.means()
    }

    /// The nanoseconds that an edge needs with the present pieces, if they take these times.
    pub fn best_time(&self, times: &[f64]) -> f64 {
        let best = self.balance.improve(&self.owners, times);
        self.balance.longest(best.as_ref().unwrap_or(&self.owners), times)
    }

    /// Takes all pieces back for a moment, and gives what [`Self::resume`] needs.
    pub fn pause(&mut self, pieces: &mut [Piece]) -> Vec<usize> {
        let owners = self.owners.clone();
        self.divide(pieces, vec![0; owners.len()]);
        self.left_at = None;
        owners
    }

    pub fn resume(&mut self, pieces: &mut [Piece], owners: Vec<usize>) {
        self.divide(pieces, owners);
    }

    /// Goes on after a pause with new pieces, which `took` so long to make. Each thread gets one, and
    /// any more, until they have been timed, go to the last.
    pub fn take_on(&mut self, pieces: &mut [Piece], took: Duration) {
        self.balance = Balance::new(pieces, self.threads());
        (self.lost, self.price) = (Duration::ZERO, took.max(self.price).saturating_mul(2));
        let mut owners = vec![0; self.owners.len()];
        let share = self.times()[1..].iter().sum::<f64>() / self.threads() as f64;
        (1..owners.len())
            .filter(|&it| pieces[it].domain == Domains::default())
            .for_each(|it| self.meters.set(it, 0.0));
        for (thread, index) in (0..owners.len()).filter(|&it| pieces[it].is_movable).enumerate() {
            owners[index] = thread.min(self.threads() - 1);
            self.meters.set(index, share);
        }
        self.divide(pieces, owners);
        self.grant_credit();
    }

    /// No better pieces were found.
    pub fn be_content(&mut self) {
        (self.lost, self.price) = (Duration::ZERO, self.price.saturating_mul(2));
    }

    fn review(&mut self, pieces: &mut [Piece]) {
        let times = self.times();
        let work: f64 = times.iter().sum();
        self.peak = work.max(self.peak * PEAK_DECAY);
        (self.is_lull, self.waited) = (work < LULL * self.peak, Duration::ZERO);
        if self.rest > 0 {
            self.rest -= 1;
            return;
        }
        if self.shift.is_some() {
            self.next_rest = self.next_rest.div_ceil(2);
        }
        let best = self.balance.improve(&self.owners, &times);
        let excess = self.balance.unevenness(best.as_ref().unwrap_or(&self.owners), &times);
        self.regret = best.as_ref().map_or(Duration::ZERO, |best| {
            let gain =
                self.balance.longest(&self.owners, &times) - self.balance.longest(best, &times);
            self.regret + Duration::from_nanos(gain as u64) * ROUND
        });
        if let Some(owners) = best.filter(|_| self.regret > INERTIA) {
            self.divide(pieces, owners);
            self.regret = Duration::ZERO;
        }
        if !self.is_lull {
            self.lost += Duration::from_nanos(excess as u64) * ROUND;
        }
        self.grant_credit();
    }

    /// Reckons anew, since the other threads may have got more to do.
    fn grant_credit(&mut self) -> Duration {
        let times = self.times();
        let lent = times.iter().zip(&self.owners).filter(|it| *it.1 != 0).map(|it| it.0);
        self.credit = Duration::from_nanos(lent.sum::<f64>() as u64) * ROUND;
        self.credit
    }

    fn reshuffle(&mut self, pieces: &mut [Piece]) {
        let mut seed = self.edges;
        let mut random = || {
            seed = mix(seed, 0);
            seed >> 32
        };
        if self.shift.is_none() || random() % 8 == 0 {
            self.divide(pieces, self.balance.at_random(self.owners.len(), random));
        }
    }

    fn divide(&mut self, pieces: &mut [Piece], owners: Vec<usize>) {
        self.shift.take().into_iter().for_each(|shift| shift.end(pieces, &mut self.journals));
        if owners.iter().any(|&owner| owner != 0) {
            let Self { domain, meters, journals, .. } = self;
            self.shift = Some(Shift::start(pieces, &owners, *domain, meters, journals));
        }
        self.owners = owners;
    }
}
