//! The scene's meshes and textures, and the matrices that it is seen through.

use std::array::from_fn;
use std::f32::consts::TAU;

pub type Vector = [f32; 3];
/// By rows.
pub type Matrix = [[f32; 4]; 4];

/// A position, a normal and a place in the texture.
pub type Vertex = [f32; 8];

/// Triangles, by their vertices' indices.
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

impl Mesh {
    /// A sheet of so many cells, each corner of which `vertex` places from two numbers from 0 to 1.
    fn sheet([columns, rows]: [u32; 2], vertex: impl Fn(f32, f32) -> Vertex) -> Self {
        let corners = (0..=rows).flat_map(|row| (0..=columns).map(move |column| (column, row)));
        let vertices =
            corners.map(|(u, v)| vertex(u as f32 / columns as f32, v as f32 / rows as f32));
        let cells = (0..rows).flat_map(|row| (0..columns).map(move |it| row * (columns + 1) + it));
        let triangles =
            |at: u32| [at, at + 1, at + columns + 2, at, at + columns + 2, at + columns + 1];
        Self { vertices: vertices.collect(), indices: cells.flat_map(triangles).collect() }
    }

    /// The plane y = 0, out to the horizon.
    pub fn floor() -> Self {
        Self::sheet([1, 1], |u, v| {
            let (x, z) = (120.0 * u - 60.0, 8.0 - 88.0 * v);
            [x, 0.0, z, 0.0, 1.0, 0.0, x / 2.0, z / 2.0]
        })
    }

    /// A torus that leans back above the origin, of so many cells around its hole and around its tube.
    pub fn torus(cells: [u32; 2]) -> Self {
        let (lean_sine, lean_cosine) = 0.75_f32.sin_cos();
        let (turn_sine, turn_cosine) = 0.5_f32.sin_cos();
        let pose = move |[x, y, z]: Vector| {
            let (y, z) = (y * lean_cosine + z * lean_sine, z * lean_cosine - y * lean_sine);
            [x * turn_cosine + z * turn_sine, y, z * turn_cosine - x * turn_sine]
        };
        Self::sheet(cells, |u, v| {
            let ((sine, cosine), (height, outward)) = ((TAU * u).sin_cos(), (TAU * v).sin_cos());
            let radius = 1.0 + 0.42 * outward;
            let [x, y, z] = pose([radius * cosine, radius * sine, 0.42 * height]);
            let [nx, ny, nz] = pose([outward * cosine, outward * sine, height]);
            [x, y + 1.3, z, nx, ny, nz, 8.0 * u, 2.0 * v]
        })
    }
}

/// The levels of a square texture of four fields in two colours, each level half the one before.
pub fn chequers(side: usize, colours: [[u8; 4]; 2]) -> Vec<Vec<Vec<[u8; 4]>>> {
    let row = |y: usize| (0..side).map(|x| colours[(2 * x / side + 2 * y / side) % 2]).collect();
    let first: Vec<Vec<[u8; 4]>> = (0..side).map(row).collect();
    let halve = |level: &Vec<Vec<[u8; 4]>>| {
        let mean = |x: usize, y: usize| {
            let texels = [0, 1, 2, 3].map(|corner| level[2 * y + corner / 2][2 * x + corner % 2]);
            from_fn(|channel| {
                (texels.iter().map(|it| u32::from(it[channel])).sum::<u32>() / 4) as u8
            })
        };
        let side = level.len() / 2;
        (side > 0).then(|| (0..side).map(|y| (0..side).map(|x| mean(x, y)).collect()).collect())
    };
    std::iter::successors(Some(first), halve).collect()
}

pub fn unit(vector: Vector) -> Vector {
    let length = vector.iter().map(|it| it * it).sum::<f32>().sqrt();
    vector.map(|it| it / length)
}

pub fn product(a: Matrix, b: Matrix) -> Matrix {
    from_fn(|row| from_fn(|column| (0..4).map(|k| a[row][k] * b[k][column]).sum()))
}

/// From the world to clip space, for an eye at x = 0 that looks along -z and down by `pitch`.
pub fn camera([_, y, z]: Vector, pitch: f32, aspect: f32) -> Matrix {
    const ZOOM: f32 = 2.4;
    const NEAR: f32 = 1.0;
    let (sine, cosine) = pitch.sin_cos();
    let lens = [
        [ZOOM / aspect, 0.0, 0.0, 0.0],
        [0.0, ZOOM, 0.0, 0.0],
        [0.0, 0.0, -1.0, -2.0 * NEAR],
        [0.0, 0.0, -1.0, 0.0],
    ];
    let turn = [
        [1.0, 0.0, 0.0, 0.0],
        [0.0, cosine, -sine, 0.0],
        [0.0, sine, cosine, 0.0],
        [0.0, 0.0, 0.0, 1.0],
    ];
    let shift =
        [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, -y], [0.0, 0.0, 1.0, -z], [0.0, 0.0, 0.0, 1.0]];
    product(lens, product(turn, shift))
}

/// Flattens a point onto the floor, along the way to the light.
pub fn shadow([x, y, z]: Vector) -> Matrix {
    [[1.0, -x / y, 0.0, 0.0], [0.0; 4], [0.0, -z / y, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]]
}
