//! Chooses a thread for each piece, from the times that the pieces have lately taken.

use super::super::piece::Piece;
use crate::engine::Domains;

/// A new division must promise to take less than this part of the present one's time.
const WORTH_CHANGING: f64 = 0.93;

/// Nanoseconds that a thread spends on each edge just because it has company.
const MEETING: f64 = 200.0;
/// Nanoseconds that its sender and its receiver each spend on a vector that goes by mail, on average.
const POSTAGE: f64 = 1.3;
/// Nanoseconds for a vector that goes to another piece of the same thread.
const COPYING: f64 = 0.5;

pub struct Balance {
    pub threads: usize,
    movable: Vec<usize>,
    /// A piece, one that it reads, and how many vectors.
    links: Vec<(usize, usize, f64)>,
}

impl Balance {
    pub fn new(pieces: &[Piece], threads: usize) -> Self {
        let movable: Vec<usize> = (0..pieces.len()).filter(|&it| pieces[it].is_movable).collect();
        let clocked = pieces.iter().enumerate().filter(|it| it.1.domain != Domains::default());
        let links = clocked.flat_map(|(to, piece)| {
            piece.imports.iter().map(move |import| (to, import.from, import.slots.len() as f64))
        });
        let links = links.filter(|(to, from, _)| movable.contains(to) || movable.contains(from));
        Self { threads, links: links.collect(), movable }
    }

    /// A division that is clearly better than `owners`. Each piece takes its `times`, and the
    /// engine's own thread spends the time of the first on all else that it does.
    pub fn improve(&self, owners: &[usize], times: &[f64]) -> Option<Vec<usize>> {
        let starts = [owners.to_vec(), self.longest_first(times), vec![0; owners.len()]];
        let longest = |owners: &[usize]| self.longest(owners, times);
        let found = starts.map(|start| self.descend(start, times)).into_iter();
        let best = found.min_by(|a, b| longest(a).total_cmp(&longest(b)))?;
        (longest(&best) < WORTH_CHANGING * longest(owners)).then_some(best)
    }

    /// The nanoseconds that an edge is likely to take.
    pub fn longest(&self, owners: &[usize], times: &[f64]) -> f64 {
        self.loads(owners, times).into_iter().fold(0.0, f64::max)
    }

    /// How much longer that is than if all threads had the same to do, give or take a tenth.
    pub fn unevenness(&self, owners: &[usize], times: &[f64]) -> f64 {
        let mean = self.loads(owners, times).iter().sum::<f64>() / self.threads as f64;
        self.longest(owners, times) - 1.1 * mean
    }

    /// Any division, for tests.
    pub fn at_random(&self, pieces: usize, mut random: impl FnMut() -> u64) -> Vec<usize> {
        let mut owners = vec![0; pieces];
        self.movable.iter().for_each(|&piece| owners[piece] = random() as usize % self.threads);
        owners
    }

    fn loads(&self, owners: &[usize], times: &[f64]) -> Vec<f64> {
        let meeting = if owners.iter().any(|&owner| owner != 0) { MEETING } else { 0.0 };
        let mut loads = vec![meeting; self.threads];
        owners.iter().zip(times).for_each(|(&owner, time)| loads[owner] += time);
        for &(to, from, vectors) in &self.links {
            let each = if owners[to] == owners[from] { COPYING / 2.0 } else { POSTAGE };
            loads[owners[to]] += vectors * each;
            loads[owners[from]] += vectors * each;
        }
        loads
    }

    /// Gives each piece, the longest first, to the thread that has least to do.
    fn longest_first(&self, times: &[f64]) -> Vec<usize> {
        let (mut owners, mut loads) = (vec![0; times.len()], vec![0.0; self.threads]);
        let mut pieces = self.movable.clone();
        pieces.sort_by(|&a, &b| times[b].total_cmp(&times[a]));
        loads[0] = times.iter().sum::<f64>() - pieces.iter().map(|&it| times[it]).sum::<f64>();
        for piece in pieces {
            let idlest = (0..self.threads).min_by(|&a, &b| loads[a].total_cmp(&loads[b]));
            owners[piece] = idlest.unwrap_or(0);
            loads[owners[piece]] += times[piece];
        }
        owners
    }

    /// Moves one piece of the busiest thread, or swaps it for another, for as long as that helps.
    fn descend(&self, mut owners: Vec<usize>, times: &[f64]) -> Vec<usize> {
        // Nearly the longest load, but it also falls when the second longest does.
        let cost = |owners: &[usize]| self.loads(owners, times).iter().map(|it| it.powi(16)).sum();
        loop {
            let loads = self.loads(&owners, times);
            let busiest = (0..self.threads).max_by(|&a, &b| loads[a].total_cmp(&loads[b]));
            let mut best: (f64, Option<Vec<usize>>) = (cost(&owners), None);
            for &piece in self.movable.iter().filter(|&&piece| Some(owners[piece]) == busiest) {
                let moves = (0..self.threads).map(|thread| (thread, None));
                let swaps = self.movable.iter().map(|&other| (owners[other], Some(other)));
                for (thread, other) in moves.chain(swaps).filter(|it| it.0 != owners[piece]) {
                    let mut changed = owners.clone();
                    other.into_iter().for_each(|other| changed[other] = owners[piece]);
                    changed[piece] = thread;
                    let cost = cost(&changed);
                    if cost < best.0 {
                        best = (cost, Some(changed));
                    }
                }
            }
            match best.1 {
                Some(better) => owners = better,
                None => return owners,
            }
        }
    }
}
