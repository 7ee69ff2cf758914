//! Cuts a partition into parts for threads, where little is shared.
//!
//! Logic that two parts need is computed by both, and state that one reads of another is copied or
//! mailed. So the cut starts from *clusters*, small branches of the hierarchy, and joins those that
//! are most closely tied for their size.

use rustc_hash::FxHashMap;

use super::circuit::Circuit;
use super::graph::Gate;
use super::merge::mix;
use super::partitioner::Sink;
use super::placement::Placement;

/// A set of clusters, one bit each.
type Set = u128;
const CLUSTERS: usize = Set::BITS as usize;

// Costs in operations: of a part, a memory, each of its columns, and a limb that another part reads.
const PART: f64 = 10.0;
const MEMORY: f64 = 200.0;
const COLUMN: f64 = 12.0;
const CROSSING: f64 = 5.0;

/// The logic of a partition, by the clusters that need it.
#[derive(Default)]
struct Ties {
    /// The operations that just these clusters need.
    work: FxHashMap<Set, f64>,
    /// The limbs of state that the first cluster sets, and just these others read.
    limbs: FxHashMap<(Set, Set), f64>,
}

/// The places in `sinks` of each of at most `count` parts, in the order in which those should run.
pub fn cut(
    circuit: &Circuit,
    placement: &Placement,
    sinks: &[Sink],
    count: usize,
) -> Vec<Vec<usize>> {
    let of_tile = clusters_of_tiles(circuit, placement, sinks);
    let cluster = |sink: &Sink| -> Set { 1 << of_tile[sink.site(circuit).tile] };
    let ties = Ties::new(circuit, sinks.iter().map(|sink| (*sink, cluster(sink))));
    let mut clusters: Vec<Set> = sinks.iter().map(cluster).collect();
    clusters.sort_unstable();
    clusters.dedup();
    let members = |part| (0..sinks.len()).filter(|&it| cluster(&sinks[it]) & part != 0).collect();
    ties.order(ties.join(clusters, count)).into_iter().map(members).collect()
}

/// The operations that a sink itself is worth, without its logic.
fn weight(circuit: &Circuit, sink: Sink) -> f64 {
    match sink.size(circuit).1 {
        0 => 1.0,
        columns => MEMORY + columns as f64 * COLUMN,
    }
}

/// Any cut, for tests. Groups that are alike get the same.
pub fn cut_at_random(sinks: &[Sink]) -> Vec<Vec<Sink>> {
    let mut parts = vec![vec![]; 4];
    for (index, &sink) in sinks.iter().enumerate() {
        parts[(mix(mix(index as u64, 0), 0) >> 62) as usize].push(sink);
    }
    parts.retain(|part| !part.is_empty());
    parts
}

impl Ties {
    fn new(circuit: &Circuit, sinks: impl Iterator<Item = (Sink, Set)> + Clone) -> Self {
        let (graph, mut ties) = (&circuit.graph, Self::default());
        let mut users: Vec<Set> = vec![0; graph.len()];
        for (sink, cluster) in sinks.clone() {
            sink.inputs(circuit).iter().for_each(|id| users[id.index()] |= cluster);
        }
        for id in graph.ids().rev() {
            let set = users[id.index()];
            graph.operands(id).iter().for_each(|operand| users[operand.index()] |= set);
            if set != 0 && matches!(graph.gate(id), Gate::Op(..)) {
                *ties.work.entry(set).or_default() += 1.0;
            }
        }
        for (sink, cluster) in sinks {
            *ties.work.entry(cluster).or_default() += weight(circuit, sink);
            for id in sink.outputs(circuit) {
                *ties.limbs.entry((cluster, users[id.index()] & !cluster)).or_default() += 1.0;
            }
        }
        ties
    }

    /// The operations that both of two parts need; of one and itself, all that it needs.
    fn shared(&self, one: Set, other: Set) -> f64 {
        self.work.iter().filter(|it| it.0 & one != 0 && it.0 & other != 0).map(|it| it.1).sum()
    }

    /// The limbs that some clusters set and others read.
    fn crossing(&self, from: Set, to: Set) -> f64 {
        self.limbs.iter().filter(|(it, _)| it.0 & from != 0 && it.1 & to != 0).map(|it| it.1).sum()
    }

    /// Joins parts until `count` are left.
    fn join(&self, mut parts: Vec<Set>, count: usize) -> Vec<Set> {
        let mut known = FxHashMap::default();
        let mut urge = |one: Set, other: Set| -> f64 {
            *known.entry((one, other)).or_insert_with(|| {
                let limbs = self.crossing(one, other) + self.crossing(other, one);
                let saving = PART + self.shared(one, other) + CROSSING * limbs;
                saving / (self.shared(one, one) * self.shared(other, other))
            })
        };
        while parts.len() > count {
            let pairs = (0..parts.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let urges = pairs.map(|(a, b)| (urge(parts[a], parts[b]), a, b));
            let Some((_, a, b)) = urges.max_by(|x, y| x.0.total_cmp(&y.0)) else { break };
            parts[a] |= parts.remove(b);
        }
        parts
    }

    /// Puts parts before those whose state they read, as far as it can, since that spares shadows.
    fn order(&self, mut parts: Vec<Set>) -> Vec<Set> {
        for first in 0..parts.len() {
            let rest = parts[first..].iter().fold(0, |all, part| all | part);
            let loss =
                |part: Set| self.crossing(part, rest & !part) - self.crossing(rest & !part, part);
            parts[first..].sort_by_cached_key(|&part| loss(part) as i64);
        }
        parts
    }
}

/// The cluster of each tile. One that has too few sinks, with those below it, joins its parent's. Twins
/// stay together, so that they can be paired.
fn clusters_of_tiles(circuit: &Circuit, placement: &Placement, sinks: &[Sink]) -> Vec<usize> {
    let elder = |tile: usize| placement.tiles[tile].elder;
    let parent = |tile: usize| elder(placement.tiles[tile].parents[0].0.tile);
    let mut counts = vec![0; placement.tiles.len()];
    sinks.iter().for_each(|sink| counts[elder(sink.site(circuit).tile)] += 1);
    let fewest = sinks.len().div_ceil(CLUSTERS - 1).max(1);
    for tile in (1..counts.len()).rev() {
        if counts[tile] < fewest {
            counts[parent(tile)] += counts[tile];
        }
    }
    let (mut clusters, mut last) = (vec![0], 0);
    for (tile, &count) in counts.iter().enumerate().skip(1) {
        last += usize::from(count >= fewest);
        let kin = if elder(tile) == tile { parent(tile) } else { elder(tile) };
        clusters.push(if count >= fewest { last } else { clusters[kin] });
    }
    clusters
}
