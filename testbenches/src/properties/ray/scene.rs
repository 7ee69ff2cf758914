//! Random triangles, and rays among them. The host's arithmetic only aims them.

use std::array::from_fn;
use std::collections::BTreeMap;

use crate::operands::single;
use crate::oracle::ray::{Point, Ray, Triangle};
use crate::random::Random;

/// Triangles within `size` of a `centre`.
pub struct Scene {
    pub triangles: Vec<Triangle>,
    /// Gives a triangle's number: its place in that list is masked by the first, and then the bits of
    /// the second are inverted.
    pub numbering: [u32; 2],
    centre: Point,
    size: f32,
    /// Points lie on a coarse grid, so that rays run in planes and hits are equally far.
    is_gridded: bool,
}

/// A number from -1 to 1.
fn unit(random: &mut Random) -> f32 {
    random.bits() as i32 as f32 / -(i32::MIN as f32)
}

fn vector(random: &mut Random, reach: f32) -> Point {
    from_fn(|_| reach * unit(random))
}

impl Scene {
    fn empty(is_gridded: bool, random: &mut Random) -> Self {
        let size = 2f32.powi(random.below(41) as i32 - 20);
        let offset = if is_gridded { 0.0 } else { *random.pick(&[0.0, 1.0, 30.0]) };
        Self {
            triangles: vec![],
            numbering: [u32::MAX, 0],
            centre: vector(random, offset * size),
            size,
            is_gridded,
        }
    }

    /// Triangles that cross one another, with sides of about `reach` times the scene's size. Some are
    /// there twice, with their vertices in any order.
    pub fn soup(count: usize, reach: f32, random: &mut Random) -> Self {
        let mut scene = Self::empty(random.one_in(3), random);
        for number in 0..count {
            let middle = vector(random, 1.0 - reach);
            let triangle = if number > 0 && random.one_in(10) {
                let mut twin = *random.pick(&scene.triangles);
                twin.rotate_left(random.below(3));
                twin
            } else {
                from_fn(|_| scene.snap(middle.map(|it| it + reach * unit(random))))
            };
            scene.triangles.push(triangle);
        }
        scene
    }

    /// A closed surface of `12 * cells * cells` triangles: a cube, or a ball with bumps.
    pub fn closed(cells: usize, is_cube: bool, random: &mut Random) -> Self {
        let mut scene = Self::empty(is_cube, random);
        let (mut vertices, mut triangles) = (BTreeMap::new(), vec![]);
        let mut vertex = |face: usize, i: usize, j: usize| {
            let mut at = [face % 2 * cells, i, j];
            at.rotate_right(face / 2);
            *vertices.entry(at).or_insert_with(|| {
                let point = at.map(|it| (2 * it) as f32 / cells as f32 - 1.0);
                let distance = point.iter().map(|it| it * it).sum::<f32>().sqrt();
                let scale = if is_cube { 1.0 } else { (0.9 + 0.1 * unit(random)) / distance };
                scene.place(point.map(|it| it * scale))
            })
        };
        for cell in 0..6 * cells * cells {
            let (face, i, j) = (cell % 6, cell / 6 % cells, cell / 6 / cells);
            let [a, b, c, d] =
                [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(x, y)| vertex(face, i + x, j + y));
            triangles.extend([[a, b, c], [c, d, a]]);
        }
        scene.triangles = triangles;
        scene
    }

    fn place(&self, point: Point) -> Point {
        from_fn(|axis| self.centre[axis] + self.size * point[axis])
    }

    fn snap(&self, point: Point) -> Point {
        self.place(point.map(|it| if self.is_gridded { (4.0 * it).round() / 4.0 } else { it }))
    }

    /// An endless ray toward a vertex, or a point of an edge. With a `reach` of up to 0.35, it starts
    /// inside a closed surface.
    pub fn ray_at_an_edge(&self, reach: f32, random: &mut Random) -> Ray {
        let near = vector(random, reach);
        let origin = if random.one_in(2) { self.snap(near) } else { self.place(near) };
        let (triangle, corner) = (random.pick(&self.triangles), random.below(3));
        let (from, to) = (triangle[corner], triangle[(corner + 1) % 3]);
        let along = if random.one_in(2) { 0.0 } else { unit(random).abs() };
        let direction = from_fn(|axis| from[axis] + along * (to[axis] - from[axis]) - origin[axis]);
        Ray { origin, direction, range: [0.0, f32::INFINITY] }
    }

    /// A ray from inside the scene or outside, through it. Some start late, early, or end soon.
    pub fn random_ray(&self, random: &mut Random) -> Ray {
        let reach = *random.pick(&[0.5, 1.0, 3.0]);
        let (origin, target) = (self.place(vector(random, reach)), self.place(vector(random, 1.0)));
        let pace = 2f32.powf(8.0 * unit(random));
        let t_min = if random.one_in(4) { unit(random) / pace } else { 0.0 };
        let t_max = if random.one_in(4) { (1.0 + unit(random)) / pace } else { f32::INFINITY };
        let direction = from_fn(|axis| (target[axis] - origin[axis]) * pace);
        Ray { origin, direction, range: [t_min, t_max] }
    }

    /// Either kind, or one that starts or ends on a triangle, or runs along an axis.
    pub fn hard_ray(&self, random: &mut Random) -> Ray {
        let mut ray = if random.one_in(2) {
            self.random_ray(random)
        } else {
            self.ray_at_an_edge(1.5, random)
        };
        match random.below(10) {
            0 => ray.origin = random.pick(&self.triangles)[0],
            1 => ray.range[random.below(2)] = 1.0,
            2 => ray.direction[random.below(3)] = *random.pick(&[0.0, -0.0]),
            3 => ray.range[0] = f32::NEG_INFINITY,
            _ => {}
        }
        ray
    }

    /// The words of such a ray, of which some may be any float at all.
    pub fn wild_ray(&self, random: &mut Random) -> [u32; 8] {
        let mut words = self.hard_ray(random).words();
        match random.below(24) {
            0 => words[4..7].fill_with(|| random.bits() as u32 & 0x8000_00ff),
            1..3 => words[random.below(8)] = random.pick(&[f32::NAN, f32::INFINITY]).to_bits(),
            3..6 => words[random.below(8)] = single::float(random),
            _ => {}
        }
        words
    }
}
