//! Moves values between lanes, at the ports of packed tiles.

use rustc_hash::FxHashMap;

use super::graph::{Graph, Id};
use super::vector::{LANES, LaneSet, Opcode, Vector, WideLaneSet, each_lane};

const HALF: usize = LANES / 2;
/// The entry of a shuffle's pattern that gives zero.
const NO_LANE: u16 = 0x8080;

/// Remembers where gathered lanes came from, so that a wire through several ports moves once.
#[derive(Default)]
pub struct Gathers(FxHashMap<Id, Vec<(Id, usize)>>);

impl Gathers {
    /// The gate and lane in which this lane's value is first found.
    pub fn origin(&self, limb: Id, lane: usize) -> (Id, usize) {
        self.0.get(&limb).and_then(|lanes| lanes.get(lane).copied()).unwrap_or((limb, lane))
    }

    /// Notes that `copy` is `limb`, in every lane.
    pub fn alias(&mut self, copy: Id, limb: Id) {
        self.0.insert(copy, (0..LANES).map(|lane| self.origin(limb, lane)).collect());
    }

    /// The vector whose first lanes come from `sources`. The others do not matter.
    pub fn gather(&mut self, graph: &mut Graph, sources: &[(Id, usize)]) -> Id {
        let sources: Vec<_> = sources.iter().map(|&(limb, lane)| self.origin(limb, lane)).collect();
        if sources.iter().enumerate().all(|(lane, &source)| source == (sources[0].0, lane)) {
            return sources[0].0;
        }
        let mut fixed = Vector::default();
        let mut shuffles: Vec<((Id, usize), Vector)> = vec![];
        for (to, &(limb, from)) in sources.iter().enumerate() {
            if let Some(value) = graph.value(limb) {
                fixed.0[to] = value.0[from];
                continue;
            }
            let key = (limb, from / HALF);
            let index = shuffles.iter().position(|shuffle| shuffle.0 == key).unwrap_or_else(|| {
                shuffles.push((key, Vector::splat(NO_LANE)));
                shuffles.len() - 1
            });
            shuffles[index].1.0[to] = 0x0100 + 0x0202 * (from % HALF) as u16;
        }
        if shuffles.is_empty() {
            // A constant folds best if it is the same in the unused lanes too.
            let first = fixed.0[0];
            fixed.0[sources.len()..].fill(first);
            return graph.constant(fixed);
        }
        let mut gathered = graph.constant(fixed);
        for ((limb, half), pattern) in shuffles {
            let crosses = (0..LANES).any(|to| pattern.0[to] != NO_LANE && to / HALF != half);
            let limb = if crosses { graph.unary(Opcode::Half(half as u8), limb) } else { limb };
            let pattern = graph.constant(pattern);
            let moved = graph.binary(Opcode::Shuffle, limb, pattern);
            gathered = graph.or(gathered, moved);
        }
        self.0.entry(gathered).or_insert(sources);
        gathered
    }
}

/// The lanes of each operand from which an operation computes the lanes `wanted`. `pattern` is its
/// second operand.
pub fn source_lanes(
    graph: &Graph,
    opcode: Opcode,
    pattern: Id,
    wanted: WideLaneSet,
) -> [WideLaneSet; 3] {
    let (lower, upper) = (wanted as LaneSet, (wanted >> LANES) as LaneSet);
    let in_half = |lanes: LaneSet, is_upper: bool| {
        WideLaneSet::from(lanes) << (LANES * usize::from(is_upper))
    };
    let source = |lane: usize| match (opcode, graph.value(pattern)) {
        (Opcode::Half(half), _) => 1 << (usize::from(half) * HALF + lane % HALF),
        (_, Some(pattern)) if pattern.0[lane] == NO_LANE => 0,
        (_, Some(pattern)) => 1 << (lane / HALF * HALF + usize::from(pattern.0[lane] % 16 / 2)),
        (_, None) => LaneSet::MAX,
    };
    let first = match opcode {
        Opcode::Half(_) | Opcode::Shuffle => {
            each_lane(lower).fold(0, |set, lane| set | source(lane)).into()
        }
        Opcode::Lookup => in_half(LaneSet::MAX, false) | in_half(LaneSet::MAX, upper != 0),
        Opcode::Upper => in_half(lower, true),
        Opcode::Join([a, b]) => return [in_half(lower, a), in_half(upper, b), 0],
        _ => wanted,
    };
    [first, wanted, wanted]
}
