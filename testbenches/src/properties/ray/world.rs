//! Trees in memory, of any shape.

use std::array::from_fn;
use std::collections::BTreeMap;

use tesla_isa::host::Fault;
use tesla_isa::ray::{CHILDREN, MAX_VISITS, RECORD_BYTES, TRIANGLE_LINK};
use tesla_model::ray::{Query, Record, Walk};

use super::scene::Scene;
use crate::oracle::ray::Triangle;
use crate::random::Random;

const RECORD: u32 = RECORD_BYTES as u32;

/// The lowest corner, and the highest.
type Extent = [[f64; 3]; 2];

/// How the triangles are shared among a node's children.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Evenly.
    Bush,
    /// All but one child are single triangles, so the tree is deep.
    Comb,
}

/// One tree, and what no ray may go beyond.
pub struct World {
    /// By address. All others are zeros.
    pub records: BTreeMap<u32, Record>,
    pub root: u32,
    /// The lowest address that may be read, and the first past those.
    pub base: u32,
    pub limit: u32,
    pub visits: u32,
}

/// A triangle as a tree has it.
pub fn leaf(triangle: &Triangle, number: u32) -> Record {
    from_fn(|word| if word < 9 { triangle[word / 3][word % 3].to_bits() } else { number })
}

/// The node of some boxes, which round outward. It has no links yet.
pub fn node(children: [Option<&[Triangle]>; CHILDREN]) -> Record {
    let extents = children.map(|it| it.map(extent));
    let mut record = Record::default();
    for axis in 0..3 {
        let planes = || extents.iter().flatten().flat_map(|it| [it[0][axis], it[1][axis]]);
        let corner = (planes().fold(f64::MAX, f64::min) as f32).next_down();
        let size = planes().fold(f64::MIN, f64::max) - f64::from(corner);
        let exponent = ((size / 253.0).log2().ceil() as i32).max(-126);
        let steps = |at: f64| (at - f64::from(corner)) / 2f64.powi(exponent);
        let lows = extents.map(|it| it.map_or(0, |it| (steps(it[0][axis]) - 1e-3).floor() as u8));
        let highs = extents.map(|it| it.map_or(255, |it| (steps(it[1][axis]) + 1e-3).ceil() as u8));
        record[axis] = corner.to_bits();
        record[3] |= ((exponent + 127) as u32) << (8 * axis);
        [record[8 + axis], record[11 + axis]] = [lows, highs].map(u32::from_le_bytes);
    }
    record
}

/// The box of some triangles, with the margin that the triangle test needs.
fn extent(triangles: &[Triangle]) -> Extent {
    let along = |axis: usize| triangles.iter().flatten().map(move |vertex| f64::from(vertex[axis]));
    let low: [f64; 3] = from_fn(|axis| along(axis).fold(f64::MAX, f64::min));
    let high: [f64; 3] = from_fn(|axis| along(axis).fold(f64::MIN, f64::max));
    let margin = (0..3).map(|axis| high[axis] - low[axis]).fold(0.0, f64::max) * 2e-6;
    [low.map(|it| it - margin), high.map(|it| it + margin)]
}

impl World {
    /// Records that lie side by side from `root` on.
    pub fn of(records: impl IntoIterator<Item = Record>, root: u32) -> Self {
        let records = BTreeMap::from_iter((root..).step_by(RECORD_BYTES).zip(records));
        let limit = root + RECORD * records.len() as u32;
        Self { records, root, base: root, limit, visits: MAX_VISITS }
    }

    /// A tree of a scene, whose records may have gaps of up to `2^gap_bits` records between them.
    pub fn grown(
        scene: &Scene,
        shape: Shape,
        root: u32,
        gap_bits: usize,
        random: &mut Random,
    ) -> Self {
        let mut world = Self::of([Record::default()], root);
        let numbers = (0..).map(|place| place & scene.numbering[0] ^ scene.numbering[1]);
        let mut pending =
            vec![(root, Vec::from_iter(numbers.zip(scene.triangles.iter().copied())))];
        while let Some((at, mut items)) = pending.pop() {
            let axis = random.below(3);
            items.sort_by(|a: &(u32, Triangle), b| a.1[0][axis].total_cmp(&b.1[0][axis]));
            let mut parts: [Vec<_>; CHILDREN] = Default::default();
            let (count, first) = (*random.pick(&[2, 3, 4, 4]), random.below(CHILDREN));
            for (i, item) in items.iter().enumerate() {
                let part =
                    if shape == Shape::Comb { i.min(count - 1) } else { i * count / items.len() };
                parts[(first + part) % CHILDREN].push(*item);
            }
            let triangles = parts.each_ref().map(|it| Vec::from_iter(it.iter().map(|it| it.1)));
            let mut record =
                node(triangles.each_ref().map(|it| (!it.is_empty()).then_some(&it[..])));
            for (link, part) in record[4..].iter_mut().zip(parts).filter(|it| !it.1.is_empty()) {
                let address = world.allocate(gap_bits, random);
                *link = (address - at) / RECORD;
                if let [(number, triangle)] = part[..] {
                    *link |= TRIANGLE_LINK;
                    world.records.insert(address, leaf(&triangle, number));
                } else {
                    pending.push((address, part));
                }
            }
            world.records.insert(at, record);
        }
        world
    }

    fn allocate(&mut self, gap_bits: usize, random: &mut Random) -> u32 {
        let room = ((u32::MAX - self.limit) / RECORD / 2).saturating_sub(1 << 12);
        let gap = (random.bits() as u32 & ((1 << random.below(gap_bits + 1)) - 1)).min(room);
        self.limit += RECORD * (gap + 1);
        self.limit - RECORD
    }

    /// A scene, and its tree at any addresses. It may be too deep, damaged, or partly out of bounds.
    pub fn any(random: &mut Random) -> (Scene, Self) {
        let (mut scene, shape) = match random.below(4) {
            0 => (Scene::soup(24 + random.below(30), 1.0, random), Shape::Comb),
            1 => (Scene::closed(1 + random.below(3), random.one_in(2), random), Shape::Bush),
            _ => (Scene::soup(1 + random.below(60), 0.5, random), Shape::Bush),
        };
        // In some trees, many triangles share a number.
        scene.numbering = [*random.pick(&[u32::MAX, u32::MAX, 1]), random.bits() as u32];
        let root = (random.bits() as u32 >> (1 + random.below(8))) & !(RECORD - 1);
        let mut world = Self::grown(&scene, shape, root, *random.pick(&[0, 12, 25]), random);
        let addresses = Vec::from_iter(world.records.keys().copied());
        match random.below(8) {
            0 => world.visits = random.below(12) as u32,
            1 => world.limit = random.pick(&addresses) + RECORD - random.below(2) as u32,
            2 | 3 => {
                for _ in 0..addresses.len() / 3 {
                    let record = world.records.entry(*random.pick(&addresses)).or_default();
                    record[random.below(14)] ^= 1 << random.below(32);
                }
            }
            _ => {}
        }
        (scene, world)
    }

    /// A query of the tree, which now and then has the wrong root.
    pub fn query(&self, scene: &Scene, random: &mut Random) -> Query {
        let root = match random.below(60) {
            0 => self.root ^ 1 << random.below(6),
            1 => self.root.wrapping_sub(RECORD),
            2 => self.root ^ 1 << random.below(32),
            _ => self.root,
        };
        Query { ray: scene.wild_ray(random), root, any_hit: random.one_in(3) }
    }

    pub fn read(&self, address: u32) -> Record {
        self.records.get(&address).copied().unwrap_or_default()
    }

    /// What the model makes of a query. It adds the addresses that it visits to a list.
    pub fn walk(&self, query: Query, visited: &mut Vec<u32>) -> Walk {
        let before = visited.len();
        let walk = query.walk(self.visits, |address| {
            visited.push(address);
            let is_inside = address >= self.base && address + (RECORD - 1) < self.limit;
            is_inside.then(|| self.read(address)).ok_or(Fault::GlobalAddress)
        });
        visited.truncate(before + (walk.nodes + walk.triangles) as usize);
        walk
    }
}
