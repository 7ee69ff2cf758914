//! From shaded vertices to pixels, as [`tesla_isa::graphics::raster`] specifies.

mod clipper;
mod figure;
mod number;
mod planes;

use tesla_isa::graphics::{PolygonMode, Raster, State};

use clipper::Vertex;
use figure::{Bounds, Corner, Figure, Shape};
use planes::Planes;

/// What is drawn of a point, a line, a dash or a triangle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fragments {
    /// The pixel from which its planes count.
    pub origin: [u32; 2],
    /// It is a back face.
    pub back: bool,
    /// The depth plane's `c`, `a` and `b`: 48 bits with their sign extended.
    pub depth: [i64; 3],
    /// Four words for each plane.
    pub record: Vec<u32>,
    /// At least one, row by row.
    pub quads: Vec<Quad>,
}

/// 2×2 pixels, at least one of them covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quad {
    /// The least x, which is even.
    pub x: u32,
    /// The least y, which is even.
    pub y: u32,
    /// A bit for each covered pixel, x first.
    pub coverage: u8,
}

/// A primitive as the vertex shader left it.
struct Source<'a> {
    vertices: &'a [&'a [u32]],
    outputs: u32,
    provoking: usize,
}

impl Source<'_> {
    /// A word of a vertex. A point or a line repeats its last vertex.
    fn word(&self, vertex: usize, word: u32) -> u32 {
        let words = self.vertices[vertex.min(self.vertices.len() - 1)];
        words.get(word as usize).copied().filter(|_| word < self.outputs).unwrap_or(0)
    }
}

/// What a triangle hands on to whatever is drawn of it.
#[derive(Clone, Copy, Default)]
struct Face {
    back: bool,
    /// The polygon offset, in 256ths of a step.
    offset: i64,
}

/// A place in the stipple pattern.
#[derive(Default)]
struct Stipple {
    bit: u32,
    repeats: u32,
}

impl Stipple {
    /// Whether the next pixel is drawn.
    fn step(&mut self, raster: &Raster) -> bool {
        let drawn = raster.stipple_pattern >> self.bit & 1 == 1;
        self.repeats += 1;
        if self.repeats > raster.stipple_repeat {
            *self = Self { bit: (self.bit + 1) % 16, repeats: 0 };
        }
        drawn
    }
}

/// The clipper, the viewport, set-up and the rasteriser.
#[derive(Default)]
pub struct Geometry {
    stipple: Stipple,
}

impl Geometry {
    /// Adds to `out` what is drawn of the primitive with these 1, 2 or 3 vertices, each given as its
    /// outputs. A line that `restarts` starts the stipple pattern again.
    pub fn draw(
        &mut self,
        state: &State,
        vertices: &[&[u32]],
        provoking: usize,
        restarts: bool,
        out: &mut Vec<Fragments>,
    ) {
        if state.raster.stipple && restarts && vertices.len() == 2 {
            self.stipple = Stipple::default();
        }
        let source = &Source { vertices, outputs: state.linkage.outputs, provoking };
        let mut setup = Setup { state, source, stipple: &mut self.stipple, out };
        clipper::clip(&state.raster, source, |piece| setup.piece(piece));
    }
}

struct Setup<'a> {
    state: &'a State,
    source: &'a Source<'a>,
    stipple: &'a mut Stipple,
    out: &'a mut Vec<Fragments>,
}

impl Setup<'_> {
    fn piece(&mut self, vertices: &[Vertex]) {
        let corner = |i: usize| Corner::new(&self.state.viewport, &vertices[i]);
        match vertices {
            [_] => self.point(corner(0), 0, Face::default()),
            [_, _] => self.line(corner(0), corner(1), Face::default()),
            _ => self.triangle([0, 1, 2].map(corner), [0, 1, 2].map(|i| vertices[i].flagged)),
        }
    }

    fn triangle(&mut self, corners: [Corner; 3], flags: [bool; 3]) {
        let raster = &self.state.raster;
        let area = figure::area(corners.map(|corner| corner.at));
        let back = (area > 0) != raster.front_is_positive;
        if if back { raster.cull_back } else { raster.cull_front } {
            return;
        }
        let mode = if back { raster.back_mode } else { raster.front_mode };
        let is_offset =
            [raster.offset_fill, raster.offset_line, raster.offset_point][mode as usize];
        let whole = Figure::triangle(corners);
        let offset = if is_offset { Planes::new(&whole).offset(raster) } else { 0 };
        let face = Face { back, offset };
        let flagged = (0..3).filter(|&i| flags[i]);
        match mode {
            PolygonMode::Fill if area == 0 => {}
            PolygonMode::Fill => self.fill(&whole, &whole.bounds, face),
            PolygonMode::Point => flagged.for_each(|i| self.point(corners[i], i, face)),
            PolygonMode::Line => {
                if raster.stipple {
                    *self.stipple = Stipple::default();
                }
                flagged.for_each(|i| self.line(corners[i], corners[(i + 1) % 3], face));
            }
        }
    }

    /// The size that an output gives is that of the primitive's `vertex`.
    fn point(&mut self, centre: Corner, vertex: usize, face: Face) {
        let raster = &self.state.raster;
        let size = match raster.size_word {
            0 => raster.point_size,
            word => f32::from_bits(self.source.word(vertex, word)),
        };
        let point = Figure::point(centre, size, raster.bottom_edges);
        self.fill(&point, &point.bounds, face);
    }

    fn line(&mut self, start: Corner, end: Corner, face: Face) {
        let raster = &self.state.raster;
        let line = Figure::line(start, end, raster.line_width);
        let (Shape::Line { major, forwards }, true) = (line.shape, raster.stipple) else {
            return self.fill(&line, &line.bounds, face);
        };
        let whole = line.bounds[major].clone();
        let drawn: Vec<_> = whole.clone().map(|_| self.stipple.step(raster)).collect();
        let (mut dash, mut done) = (line.bounds.clone(), 0);
        for run in drawn.chunk_by(|a, b| a == b) {
            let length = run.len() as i64;
            let first = if forwards { whole.start + done } else { whole.end - done - length };
            dash[major] = first..first + length;
            done += length;
            if run[0] {
                self.fill(&line, &dash, face);
            }
        }
    }

    fn fill(&mut self, figure: &Figure, bounds: &Bounds, face: Face) {
        let State { scissor, raster, routes, linkage, .. } = self.state;
        let quads = figure.quads(bounds, scissor, raster.bottom_edges);
        if quads.is_empty() {
            return;
        }
        let planes = Planes::new(figure);
        let routes = routes.iter().take(linkage.planes as usize);
        self.out.push(Fragments {
            origin: figure.origin().map(|pixel| pixel as u32),
            back: face.back,
            depth: planes.depth(face.offset),
            record: routes.flat_map(|route| planes.words(route, self.source, face)).collect(),
            quads,
        });
    }
}
