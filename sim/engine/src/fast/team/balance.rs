//! Chooses a thread for each part, from the times that the parts have lately taken.

use super::super::partition::{self, Partition};
use super::message::crowd;
use super::traffic::{Net, Traffic};
use crate::Engine;

/// A new division must promise to take less than this part of the present one's time.
const WORTH_CHANGING: f64 = 0.95;

/// Nanoseconds that a thread spends on each edge just because it has company.
const MEETING: f64 = 150.0;
/// Nanoseconds that sender and receiver each spend on a limb, and on a vector of a message.
const PACKING: f64 = 0.6;
const POSTAGE: f64 = 1.5;
/// The part of its time that is held against moving a part, whose new core has none of it in cache.
const HOMESICKNESS: f64 = 0.03;

/// The nanoseconds that each thread needs for an edge.
type Loads = [f64; Engine::MOST_THREADS];

pub struct Balance {
    threads: usize,
    movable: Vec<usize>,
    /// A part, its readers, and the nanoseconds that mailing to them would take.
    nets: Vec<(usize, Vec<usize>, f64)>,
    /// The nanoseconds that each part takes.
    pub times: Vec<f64>,
    /// What each thread spends on all else. The first runs the other domains and the engine's caller.
    besides: Loads,
}

impl Balance {
    pub fn new(partitions: &[Partition], traffic: &Traffic, threads: usize) -> Self {
        let parts = || partition::parts(partitions);
        let movable = parts().filter(|part| part.is_movable).map(|part| part.number).collect();
        let net = |Net { part, readers, limbs }: &Net| {
            (
                *part,
                readers.clone(),
                limbs.iter().map(|it| PACKING + POSTAGE / crowd(it.facts) as f64).sum(),
            )
        };
        let (nets, times) = (traffic.nets.iter().map(net).collect(), vec![0.0; parts().count()]);
        Self { threads, movable, nets, times, besides: Loads::default() }
    }

    /// Learns from the nanoseconds for which each thread was `busy` at an edge.
    pub fn observe(&mut self, owners: &[usize], busy: &[f64]) {
        let expected = self.loads(owners);
        for thread in (0..self.threads).filter(|thread| *thread == 0 || owners.contains(thread)) {
            // A thread that has lost its core seems busy too.
            let surprise = (busy[thread] - expected[thread]).min(expected[thread] / 2.0);
            self.besides[thread] += surprise / 2.0;
        }
    }

    /// How many nanoseconds longer an edge takes than if all threads had the same to do.
    pub fn unevenness(&self, owners: &[usize]) -> f64 {
        self.longest(owners) - self.loads(owners).iter().sum::<f64>() / self.threads as f64
    }

    /// A division that is clearly better than `owners`.
    pub fn improve(&self, owners: &[usize]) -> Option<Vec<usize>> {
        let found = [self.descend(owners), vec![0; owners.len()]];
        let best = found.into_iter().min_by(|a, b| self.longest(a).total_cmp(&self.longest(b)))?;
        (self.longest(&best) < WORTH_CHANGING * self.longest(owners)).then_some(best)
    }

    /// Any division, for tests.
    pub fn at_random(&self, mut random: impl FnMut() -> u64) -> Vec<usize> {
        let mut owners = vec![0; self.times.len()];
        self.movable.iter().for_each(|&part| owners[part] = random() as usize % self.threads);
        owners
    }

    fn longest(&self, owners: &[usize]) -> f64 {
        self.loads(owners).into_iter().fold(0.0, f64::max)
    }

    fn loads(&self, owners: &[usize]) -> Loads {
        let mut loads = self.besides;
        if owners.iter().any(|&owner| owner != 0) {
            loads[..self.threads].iter_mut().for_each(|load| *load += MEETING);
        }
        owners.iter().zip(&self.times).for_each(|(&owner, time)| loads[owner] += time);
        for (part, readers, time) in &self.nets {
            let sender = owners[*part];
            let mut others =
                readers.iter().fold(0u32, |set, &it| set | 1 << owners[it]) & !(1 << sender);
            while others != 0 {
                loads[others.trailing_zeros() as usize] += time;
                loads[sender] += time;
                others &= others - 1;
            }
        }
        loads
    }

    /// Moves a part of the busiest thread to the idlest, or swaps two, for as long as that helps.
    fn descend(&self, start: &[usize]) -> Vec<usize> {
        // Nearly the longest load, but it also falls when the second longest does.
        let cost = |owners: &[usize]| {
            let loads = self.loads(owners).into_iter().take(self.threads);
            let moved = self.movable.iter().filter(|&&part| owners[part] != start[part]);
            loads.map(|load| load.powi(16)).sum::<f64>().powf(1.0 / 16.0)
                + HOMESICKNESS * moved.map(|&part| self.times[part]).sum::<f64>()
        };
        let mut owners = start.to_vec();
        loop {
            let (loads, mut threads) = (self.loads(&owners), Vec::from_iter(0..self.threads));
            threads.sort_by(|&a, &b| loads[a].total_cmp(&loads[b]));
            let (idlest, busiest) = (threads[0], threads[self.threads - 1]);
            let on = |thread| {
                self.movable.iter().copied().filter(|&part| owners[part] == thread).collect()
            };
            let (givers, takers): (Vec<usize>, Vec<usize>) = (on(busiest), on(idlest));
            let (mut best, mut tried) = ((cost(&owners), None), owners.clone());
            for &part in &givers {
                let smaller = takers.iter().filter(|&&other| self.times[other] < self.times[part]);
                for other in smaller.copied().map(Some).chain([None]) {
                    tried.copy_from_slice(&owners);
                    tried[part] = idlest;
                    other.into_iter().for_each(|other| tried[other] = busiest);
                    let cost = cost(&tried);
                    if cost < best.0 {
                        best = (cost, Some(tried.clone()));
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Two threads, and parts that can all move.
    fn balance(times: &[f64], besides: f64) -> Balance {
        let (movable, times) = ((0..times.len()).collect(), times.to_vec());
        let besides = std::array::from_fn(|thread| if thread == 0 { besides } else { 0.0 });
        Balance { threads: 2, movable, nets: vec![], times, besides }
    }

    #[test]
    fn the_first_thread_gives_up_parts_as_it_is_found_to_be_busy() {
        let mut balance = balance(&[4000.0, 3000.0, 1000.0], 0.0);
        assert_eq!(balance.improve(&[0, 0, 0]), Some(vec![1, 0, 0]));
        assert_eq!(balance.improve(&[1, 0, 0]), None);
        (0..10).for_each(|_| balance.observe(&[1, 0, 0], &[6150.0, 4150.0]));
        assert_eq!(balance.improve(&[1, 0, 0]), Some(vec![1, 0, 1]));
    }

    #[test]
    fn parts_with_much_channel_stay_together() {
        let mut balance = balance(&[2000.0, 1000.0, 900.0], 1900.0);
        assert_eq!(balance.improve(&[1, 0, 0]), Some(vec![1, 0, 1]));
        balance.nets.push((0, vec![1], 500.0));
        assert_eq!(balance.improve(&[1, 0, 0]), Some(vec![1, 1, 0]));
    }

    #[test]
    fn a_small_design_is_not_shared() {
        let balance = balance(&[100.0, 100.0], 0.0);
        assert_eq!([[0, 0], [0, 1]].map(|it| balance.improve(&it)), [None, Some(vec![0, 0])]);
    }
}
