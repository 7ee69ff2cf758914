//! Divides clusters of state among threads, so that the slowest thread is as quick as can be.
//!
//! Logic that two threads need is computed by both, and state that another thread reads goes there
//! by mail. Simulated annealing weighs those costs against an even load.

use super::merge::mix;

/// A set of clusters, one bit each.
pub type Set = u128;
pub const CLUSTERS: usize = Set::BITS as usize;

/// Nanoseconds that a sender spends on a limb of state at every edge.
const CHECKING: f64 = 1.5;
/// Nanoseconds that a cache line of mail costs its sender, and as much its receiver.
const POSTAGE: f64 = 20.0;

const ATTEMPTS: u64 = 3;
const MOVES: u64 = 10_000;
/// The loss that a move may bring at first and at last, as a part of a thread's load. Blocks that
/// belong together pay only once all of them have moved, so the start is hot.
const HOTTEST: f64 = 0.08;
const COLDEST: f64 = 0.001;

/// Logic, or state, that the same clusters need.
#[derive(Clone, Copy, Default)]
pub struct Item {
    pub users: Set,
    /// For state, the cluster that sets it.
    pub owner: Option<usize>,
    pub work: f64,
    pub limbs: f64,
    /// The cache lines that those would fill in the mail of an edge, on average.
    pub lines: f64,
}

/// What thread 0 may have to do besides, at least and at most, as parts of what it was seen to do.
const BURDENS: [f64; 2] = [0.3, 1.3];

/// A piece for each cluster: one for each thread, and a last one that can go to whichever has time.
pub struct Plan {
    pub pieces: [usize; CLUSTERS],
    /// The nanoseconds that it promises for an edge.
    pub time: f64,
}

/// A thread for each cluster. Cluster 0 stays on thread 0.
#[derive(Clone)]
struct Cut {
    threads: [usize; CLUSTERS],
    /// For each thread, its clusters and the nanoseconds that it needs for an edge.
    loads: Vec<(Set, f64)>,
}

pub fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        member
    })
}

impl Plan {
    /// The work of `items` is in nanoseconds, as is what thread 0 has to do `besides`. That varies,
    /// so the last piece is what thread 0 has to give up when it is much.
    pub fn search(items: &[Item], blocks: &[Set], threads: usize, besides: f64) -> Self {
        let mut alone = Cut { threads: [0; CLUSTERS], loads: vec![(0, 0.0); threads] };
        alone.loads[0] = (Set::MAX, besides);
        alone.count(items, 1.0);
        let [least, most] = BURDENS.map(|part| (part - 1.0) * besides);
        let idle = alone.improve(items, blocks, !1, least);
        let busy = idle.improve(items, blocks, idle.loads[0].0 & !1, most);
        let piece = |cluster: usize| match idle.threads[cluster] {
            0 if busy.threads[cluster] != 0 => threads,
            thread => thread,
        };
        Self { pieces: std::array::from_fn(piece), time: busy.longest().min(idle.longest()) }
    }
}

impl Cut {
    /// The best cut if thread 0 had `more` to do. It moves only `free` clusters: each by itself,
    /// and those of a block as one.
    fn improve(&self, items: &[Item], blocks: &[Set], free: Set, more: f64) -> Self {
        let touched = |set: Set| {
            let clusters = |item: &Item| item.users | item.owner.map_or(0, |owner| 1 << owner);
            (set, items.iter().filter(|item| clusters(item) & set != 0).copied().collect())
        };
        let sets = members(free).map(|it| 1 << it).chain(blocks.iter().map(|it| it & free));
        let mut moves: Vec<(Set, Vec<Item>)> = sets.map(touched).collect();
        moves.retain(|(_, items)| !items.is_empty());
        let mut start = self.clone();
        start.loads[0].1 += more;
        let attempts = (0..ATTEMPTS).map(|seed| start.clone().anneal(&moves, seed));
        let mut best = attempts.min_by(|a, b| a.longest().total_cmp(&b.longest())).unwrap_or(start);
        best.loads[0].1 -= more;
        best
    }

    fn longest(&self) -> f64 {
        self.loads.iter().map(|load| load.1).fold(0.0, f64::max)
    }

    fn mean(&self) -> f64 {
        self.loads.iter().map(|load| load.1).sum::<f64>() / self.loads.len() as f64
    }

    /// Each of `moves` is some clusters, and the items whose cost depends on where those are.
    fn anneal(mut self, moves: &[(Set, Vec<Item>)], seed: u64) -> Self {
        let (mut best, mut tried, scale) = (self.clone(), self.clone(), self.mean());
        for step in (0..MOVES).take_while(|_| !moves.is_empty()) {
            let random = |salt| (mix(mix(seed, step), salt) >> 32) as usize;
            let (set, items) = &moves[random(0) % moves.len()];
            let (from, count) = (self.threads[set.trailing_zeros() as usize], self.loads.len());
            let to = (from + 1 + random(1) % (count - 1)) % count;
            tried.threads = self.threads;
            tried.loads.clone_from(&self.loads);
            tried.count(items, -1.0);
            members(*set).for_each(|cluster| tried.threads[cluster] = to);
            tried.loads.iter_mut().for_each(|load| load.0 &= !set);
            tried.loads[to].0 |= set;
            tried.count(items, 1.0);
            // The mean lets a thread that is not the slowest shed needless work.
            let cost = |cut: &Self| cut.longest() + 0.1 * cut.mean();
            let heat = HOTTEST * (COLDEST / HOTTEST).powf(step as f64 / MOVES as f64);
            let allowed = -heat * scale * (random(2) as f64 / 2f64.powi(32)).ln();
            if cost(&tried) <= cost(&self) + allowed {
                std::mem::swap(&mut self, &mut tried);
                if self.longest() < best.longest() {
                    best = self.clone();
                }
            }
        }
        best
    }

    /// Adds what some items cost to the loads, or with a `sign` of -1 takes it off.
    fn count(&mut self, items: &[Item], sign: f64) {
        for item in items {
            let sender = item.owner.map(|owner| self.threads[owner]);
            for thread in 0..self.loads.len() {
                if item.users & self.loads[thread].0 != 0 && sender != Some(thread) {
                    let postage = item.lines * POSTAGE;
                    self.loads[thread].1 += sign * (item.work + postage);
                    if let Some(sender) = sender {
                        self.loads[sender].1 += sign * (item.limbs * CHECKING + postage);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clusters_that_share_logic_stay_together() {
        let work = |users: Set, work| Item { users, work, ..Item::default() };
        let mut items: Vec<Item> = (1..=8).map(|cluster| work(1 << cluster, 100.0)).collect();
        items.extend([work(0b0_0101_0100, 300.0), work(0b1_1010_1010, 300.0)]);
        let plan = Plan::search(&items, &[], 2, 100.0);
        assert_eq!(plan.pieces[..9], [0, 1, 0, 1, 0, 1, 0, 1, 1]);
        assert_eq!(plan.time.round(), 800.0);
    }

    #[test]
    fn the_last_piece_is_what_the_first_thread_gives_up_when_it_is_busy() {
        let work =
            |(cluster, work): (u32, f64)| Item { users: 1 << cluster, work, ..Item::default() };
        let items = [(1, 700.0), (2, 450.0), (3, 1550.0)].map(work);
        assert_eq!(Plan::search(&items, &[], 2, 1000.0).pieces[..4], [0, 0, 2, 1]);
    }
}
