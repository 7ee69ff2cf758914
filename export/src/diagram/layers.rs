//! Sorts the parts into layers, and each layer so that few links cross (Sugiyama's method).
//!
//! Parts lie in the even layers. A link has a bend in each layer that it passes.

use super::links::Link;
use super::parts::Part;

/// How many starting orders are tried.
const ATTEMPTS: usize = 48;

/// Vertices are the parts, and then the bends.
pub struct Layers {
    /// The vertices of each layer, from left to right.
    pub rows: Vec<Vec<usize>>,
    /// Each link's vertices, from the top down.
    pub chains: Vec<Vec<usize>>,
    /// Each vertex's neighbours in the layer above, and in the one below.
    pub neighbours: Vec<[Vec<usize>; 2]>,
}

pub fn arrange(parts: &[Part], links: &[Link]) -> Layers {
    let mut layer = ranks(parts, links);
    let mut chains = vec![];
    for link in links {
        let mut ends = link.ends;
        ends.sort_by_key(|&part| layer[part]);
        let first_bend = layer.len();
        layer.extend(layer[ends[0]] + 1..layer[ends[1]]);
        chains.push([vec![ends[0]], (first_bend..layer.len()).collect(), vec![ends[1]]].concat());
    }
    let mut neighbours = vec![[vec![], vec![]]; layer.len()];
    for step in chains.iter().flat_map(|chain: &Vec<usize>| chain.windows(2)) {
        neighbours[step[0]][1].push(step[1]);
        neighbours[step[1]][0].push(step[0]);
    }
    let mut rows = vec![vec![]; layer.iter().max().map_or(0, |last| last + 1)];
    (0..layer.len()).for_each(|vertex| rows[layer[vertex]].push(vertex));
    let mut layers = Layers { rows, chains, neighbours };
    layers.untangle();
    layers
}

/// The layer of each part: wide links are short, and the order is that of the source and of the
/// data. Parts with no link come last.
fn ranks(parts: &[Part], links: &[Link]) -> Vec<usize> {
    let weight = |bits: usize| bits.checked_ilog2().map_or(0, |log| 1 + log.min(6) as usize);
    let cost = |rank: &[usize]| -> usize {
        let of_link = |link: &Link| {
            let [a, b] = link.ends.map(|part| rank[part]);
            let [forth, back] = link.flows.each_ref().map(|flow| weight(flow.bits));
            let upwards =
                if a < b { back.saturating_sub(forth) } else { forth.saturating_sub(back) };
            let [first, second] = link.ends.map(|part| parts[part].declared);
            let reversed =
                first.zip(second).is_some_and(|(first, second)| (first < second) != (a < b));
            let strength = forth.max(back);
            let length = strength * a.abs_diff(b);
            if a == b { 1000 } else { length + 2 * upwards + 2 * strength * usize::from(reversed) }
        };
        // What has the block's inputs goes up, and a wide layer has its price.
        let of_part = |(index, part): (usize, &Part)| {
            let beside = rank.iter().filter(|other| **other == rank[index]).count();
            usize::from(!part.from_outside.is_empty()) * rank[index] + 4 * beside.saturating_sub(3)
        };
        links.iter().map(of_link).chain(parts.iter().enumerate().map(of_part)).sum()
    };
    let mut random = Random(1);
    let attempt = |_| {
        let mut rank: Vec<usize> = parts.iter().map(|_| random.below(parts.len())).collect();
        let mut best = cost(&rank);
        loop {
            let before = best;
            for (part, to) in
                (0..parts.len()).flat_map(|it| (0..=parts.len()).map(move |to| (it, to)))
            {
                // The part joins a layer, or gets a new one above it.
                for opens in [false, true] {
                    let shift = |it: &usize| it + usize::from(opens && *it >= to);
                    let mut moved: Vec<_> = rank.iter().map(shift).collect();
                    moved[part] = to;
                    close_gaps(&mut moved);
                    let moved_cost = cost(&moved);
                    if moved_cost < best {
                        (best, rank) = (moved_cost, moved);
                    }
                }
            }
            if best == before {
                close_gaps(&mut rank);
                return (best, rank);
            }
        }
    };
    let attempts = if parts.len() <= 24 { ATTEMPTS } else { 1 };
    let (_, mut rank) = (0..attempts).map(attempt).min().unwrap_or_default();
    for part in (0..parts.len()).filter(|part| links.iter().all(|link| !link.ends.contains(part))) {
        rank[part] = usize::MAX;
    }
    close_gaps(&mut rank);
    rank.into_iter().map(|rank| 2 * rank).collect()
}

fn close_gaps(rank: &mut [usize]) {
    let mut used = rank.to_vec();
    used.sort_unstable();
    used.dedup();
    rank.iter_mut().for_each(|rank| *rank = used.partition_point(|it| it < rank));
}

/// The same numbers on every machine.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }
}

impl Layers {
    fn places(&self) -> Vec<usize> {
        let mut places = vec![0; self.neighbours.len()];
        self.rows.iter().flat_map(|row| row.iter().zip(0..)).for_each(|(&it, at)| places[it] = at);
        places
    }

    /// How often the links of two vertices cross, with the first on the left.
    fn crossings(&self, left: usize, right: usize, places: &[usize]) -> usize {
        let on_side = |side: usize| {
            let [left, right] = [left, right].map(|vertex| &self.neighbours[vertex][side]);
            let crossed = |a: &usize| right.iter().filter(|&&b| places[b] < places[*a]).count();
            left.iter().map(crossed).sum::<usize>()
        };
        on_side(0) + on_side(1)
    }

    fn all_crossings(&self) -> usize {
        let places = &self.places();
        let in_row = |row: &Vec<usize>| -> usize {
            let pairs = (0..row.len()).flat_map(|right| (0..right).map(move |left| (left, right)));
            pairs.map(|(left, right)| self.crossings(row[left], row[right], places)).sum()
        };
        self.rows.iter().map(in_row).sum()
    }

    fn untangle(&mut self) {
        let (mut random, mut best) = (Random(1), (usize::MAX, vec![]));
        for _ in 0..ATTEMPTS {
            for sweep in 0..8 {
                self.sweep(sweep % 2);
                self.swap_neighbours();
                let crossings = self.all_crossings();
                if crossings < best.0 {
                    best = (crossings, self.rows.clone());
                }
            }
            for row in &mut self.rows {
                (0..row.len()).for_each(|last| row.swap(last, random.below(last + 1)));
            }
        }
        self.rows = best.1;
    }

    /// Sorts each layer by the mean place of the neighbours on one side.
    fn sweep(&mut self, side: usize) {
        for step in 0..self.rows.len() {
            let row = if side == 0 { step } else { self.rows.len() - 1 - step };
            let places = self.places();
            self.rows[row].sort_by_key(|&vertex| {
                let others = &self.neighbours[vertex][side];
                let sum: usize = others.iter().map(|&other| places[other]).sum();
                (1000 * sum).checked_div(others.len()).unwrap_or(1000 * places[vertex])
            });
        }
    }

    fn swap_neighbours(&mut self) {
        let (mut places, mut improved) = (self.places(), true);
        while std::mem::take(&mut improved) {
            for row in 0..self.rows.len() {
                for at in 1..self.rows[row].len() {
                    let (left, right) = (self.rows[row][at - 1], self.rows[row][at]);
                    if self.crossings(right, left, &places) < self.crossings(left, right, &places) {
                        self.rows[row].swap(at - 1, at);
                        places.swap(left, right);
                        improved = true;
                    }
                }
            }
        }
    }
}
