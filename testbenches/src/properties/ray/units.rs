//! The arithmetic of the RT core, a unit at a time.

use std::array::from_fn;

use proptest::prelude::*;
use tesla_hw::prelude::*;
use tesla_hw::ray::{Child, Children, Course, Hit, Reached, Resident};
use tesla_hw::ray::{EDGE_LATENCY, EdgeFunction, NODE_LATENCY, NodeTest, NodeUnit};
use tesla_hw::ray::{TRIANGLE_LATENCY, TriangleTest, TriangleUnit};
use tesla_isa::ray::{CHILDREN, TRIANGLE_LINK};
use tesla_model::ray::{self as model, Record, rank};

use super::scene::Scene;
use super::world::{leaf, node};
use crate::harness::{Outcome, Pipeline, Runner};
use crate::operands::{seeded, single};
use crate::oracle::ray::{Ray, edge_function};
use crate::random::Random;

/// Most clocks have one of these.
fn clocks<T: std::fmt::Debug>(
    draw: impl Fn(&mut Random) -> T + Clone,
) -> impl Strategy<Value = Vec<(bool, T)>> {
    prop::collection::vec(seeded(move |random| (!random.one_in(8), draw(random))), 1..200)
}

/// The ends of an edge, whose two products often all but cancel.
fn ends(random: &mut Random) -> [[u32; 2]; 2] {
    let [px, qy, product] = single::terms(random);
    let py = if random.one_in(3) { 1f32.to_bits() } else { single::float(random) };
    let qx = (f32::from_bits(product) / f32::from_bits(py)).to_bits();
    match random.below(10) {
        // `a * b - (a + k) * (b - k)` is `k * (k + a - b)`, in which any number of bits may cancel.
        8 | 9 => {
            let [k, gap] = [(); 2].map(|()| random.bits() as u32 >> (10 + random.below(22)));
            let qy = px.wrapping_add(gap);
            [[px, px.wrapping_add(k)], [qy.wrapping_sub(k), qy]]
        }
        0 => [[px, px], [qy ^ random.below(4) as u32, qy]],
        1 => [[py, px], [qy, qx]],
        _ => [[px, py], [qx, qy]],
    }
}

fn edge_functions_are_exact(runner: &Runner) -> Outcome {
    runner.check(EdgeFunction::default(), 100, clocks(ends), |bench, clocks| {
        let words = |ends: [[u32; 2]; 2]| Array(ends.map(|end| Array(end.map(u32::to_bits))));
        let items: Vec<Maybe<Array<Array<Word, 2>, 2>>> =
            clocks.iter().map(|&(valid, ends)| Maybe::new(valid, words(ends))).collect();
        runner.count("vectors", items.len());
        let pipeline = Pipeline::<_, Word>::new(bench, "ends", "result", EDGE_LATENCY);
        pipeline
            .check(bench, &items, |i, _| edge_function(clocks[i].1[0], clocks[i].1[1]).to_bits())?;
        Ok(())
    })
}

/// The model's course, as the hardware has it.
pub fn course(model::Course { origin, inverse, t_min, axes, slopes }: model::Course) -> Course {
    Course {
        origin: Array(origin.map(u32::to_bits)),
        inverse: Array(inverse.map(u32::to_bits)),
        t_min: rank(t_min).to_bits(),
        major: axes[2].to_bits(),
        slopes: Array(slopes.map(u32::to_bits)),
    }
}

/// A ray that enters the tree, and a record that it may meet.
#[derive(Clone, Copy, Debug)]
struct Visit {
    course: model::Course,
    record: Record,
    /// The record's address over its size, and the ray's slot.
    place: u32,
    slot: usize,
}

impl Visit {
    /// `floats` are the record's words that hold floats.
    fn new(scene: &Scene, mut record: Record, floats: usize, random: &mut Random) -> Self {
        let mut rays = std::iter::repeat_with(|| scene.wild_ray(random));
        let course = rays.find_map(model::Course::new).expect("there is no end of rays");
        match random.below(12) {
            0 => record[random.below(floats)] = single::float(random),
            1 => record[random.below(14)] = random.bits() as u32,
            2 => record[..floats].fill_with(|| single::float(random)),
            _ => {}
        }
        Self { course, record, place: random.bits() as u32 >> 6, slot: random.below(128) }
    }

    /// A triangle of small whole numbers and a ray along an axis. The other two axes are stretched by
    /// powers of two, so that the weights are exact, and often at the ends of the range.
    fn of_a_stretched_triangle(random: &mut Random) -> Self {
        let area = *random.pick(&[-126, 0, 124, 124]) + random.below(7) as i32 - 3;
        let width = area / 2 + random.below(61) as i32 - 30;
        let mut scales = [width, area - width, -(random.below(4) as i32)].map(|it| 2f32.powi(it));
        let mut direction = [0.0, 0.0, *random.pick(&[1.0, -1.0])];
        let turns = random.below(3);
        scales.rotate_left(turns);
        direction.rotate_left(turns);
        let triangle = from_fn(|_| scales.map(|it| it * (random.below(5) as f32 - 2.0)));
        let ray = Ray { origin: [0.0; 3], direction, range: [0.0, f32::INFINITY] };
        let course = model::Course::new(ray.words()).expect("the ray is proper");
        Self { course, record: leaf(&triangle, 0), place: 0, slot: 0 }
    }

    fn of_a_triangle(random: &mut Random) -> Self {
        if random.one_in(4) {
            return Self::of_a_stretched_triangle(random);
        }
        let scene = Scene::soup(1, 1.0, random);
        Self::new(&scene, leaf(&scene.triangles[0], random.bits() as u32), 9, random)
    }

    fn of_a_node(random: &mut Random) -> Self {
        let scene = Scene::soup(CHILDREN, *random.pick(&[0.3, 1.0, 1.0]), random);
        let mut record = node(from_fn(|child| Some(&scene.triangles[child..=child])));
        record[4..8].fill_with(|| {
            let distance = single::integer(random) >> random.below(12);
            distance & !TRIANGLE_LINK | random.bits() as u32 & TRIANGLE_LINK
        });
        if random.one_in(6) {
            record[3] =
                u32::from_le_bytes(from_fn(|_| *random.pick(&[0, 1, 120, 127, 248, 250, 255])));
        }
        let mut visit = Self::new(&scene, record, 3, random);
        // The ray starts in a plane of a box, or runs beside it. Either gives zeros and infinities.
        let (axis, child) = (random.below(3), random.below(CHILDREN));
        if random.one_in(4) {
            let steps = record[random.pick(&[8, 11]) + axis].to_le_bytes()[child];
            let step = 2f32.powi(i32::from(record[3].to_le_bytes()[axis]) - 127);
            (visit.course.origin[axis], visit.record[axis]) =
                ((f32::from(steps) * step).to_bits(), 0);
            visit.course.t_min = random.pick(&[0.0, -0.0, -1.0, f32::NEG_INFINITY]).to_bits();
        }
        if random.one_in(8) {
            visit.course.inverse[axis] = random.pick(&[f32::INFINITY, f32::NEG_INFINITY]).to_bits();
        }
        visit
    }

    fn words(&self) -> Array<Word, 16> {
        Array(self.record.map(u32::to_bits))
    }

    /// The children that the ray reaches, nearest first.
    fn reached(&self) -> Vec<Reached> {
        let reach = |i: usize| {
            let (link, entry) = (self.record[4 + i], self.course.enter(&self.record, i)?);
            let record = (self.place + (link & !TRIANGLE_LINK)).min(u32::MAX >> 6).to_bits();
            let child = Child { record, is_triangle: link & TRIANGLE_LINK != 0 };
            (link & !TRIANGLE_LINK != 0).then_some(Reached { child, entry: entry.to_bits() })
        };
        let mut reached = Vec::from_iter((0..CHILDREN).filter_map(reach));
        reached.sort_by_key(|it| it.entry.to_u32());
        reached
    }
}

/// `wanted` as a signal, whose data may be anything when it is not valid.
fn maybe<T: Wire>(wanted: Option<T>, found: Maybe<T>) -> Maybe<T> {
    Maybe::new(wanted.is_some(), wanted.unwrap_or(found.data))
}

fn tests_boxes_as_the_model(runner: &Runner) -> Outcome {
    runner.check(NodeUnit::default(), 100, clocks(Visit::of_a_node), |bench, clocks| {
        let items = Vec::from_iter(clocks.iter().map(|(valid, it)| {
            let (slot, record) = (it.slot.to_bits(), it.place.to_bits());
            Maybe::new(
                *valid,
                NodeTest { slot, course: course(it.course), record, node: it.words().unpack() },
            )
        }));
        runner.count("vectors", items.len());
        let pipeline = Pipeline::new(bench, "test", "children", NODE_LATENCY);
        pipeline.check(bench, &items, |i, found: Resident<Children>| {
            let reached = clocks[i].1.reached();
            let item =
                Array::from_fn(|place| maybe(reached.get(place).copied(), found.item[place]));
            Resident { slot: items[i].data.slot, item }
        })?;
        Ok(())
    })
}

fn tests_triangles_as_the_model(runner: &Runner) -> Outcome {
    runner.check(TriangleUnit::default(), 100, clocks(Visit::of_a_triangle), |bench, clocks| {
        let items = Vec::from_iter(clocks.iter().map(|(valid, it)| {
            let (slot, triangle) = (it.slot.to_bits(), it.words().unpack());
            Maybe::new(*valid, TriangleTest { slot, course: course(it.course), triangle })
        }));
        runner.count("vectors", items.len());
        let pipeline = Pipeline::new(bench, "test", "candidate", TRIANGLE_LATENCY);
        pipeline.check(bench, &items, |i, found: Resident<Maybe<Hit>>| {
            let Visit { course, record, .. } = clocks[i].1;
            let hit = course.meet(&record).map(|hit| hit.map(u32::to_bits));
            let hit = hit.map(|[t, u, v, triangle]| Hit { t, u, v, triangle });
            Resident { slot: items[i].data.slot, item: maybe(hit, found.item) }
        })?;
        Ok(())
    })
}

crate::properties! {
    "rt-core" {
        edge_functions_are_exact: "Each equals rustc_apfloat's, rounded once.",
        tests_boxes_as_the_model: "A node gives the model's children, nearest first, on time.",
        tests_triangles_as_the_model: "A triangle gives the model's hit, bit for bit and on time.",
    }
}
