//! Random draws as a TPC gets them, and all that must come of them.

use tesla_hw::graphics::link::{DepthPlane, Header, PixelWork, Stamp, VertexInput, WorkKind};
use tesla_hw::memory::link::{Purpose, Request};
use tesla_hw::prelude::*;
use tesla_isa::graphics::shading::{DEPTH_WORD, DISCARD_WORD, PIXEL_OUTPUTS};
use tesla_isa::graphics::{Linkage, MAX_OUTPUTS, MAX_PLANES, MAX_SIDE, Targets, surface};

use super::shader::{Shader, Thread};
use crate::operands::single;
use crate::oracle::memory::noise;
use crate::oracle::shading;
use crate::random::Random;

/// How much a draw has.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub batches: usize,
    pub primitives: usize,
    /// The most stamps of a primitive.
    pub stamps: usize,
}

/// A quad, and what the ROPs must get of it.
pub struct Fate {
    pub depth: Option<Request>,
    pub colour: Option<Request>,
    pub passed: usize,
}

/// A draw.
pub struct Scene {
    pub linkage: Linkage,
    pub targets: Targets,
    pub vertex_shader: Shader,
    pub pixel_shader: Shader,
    pub vertices: Vec<VertexInput>,
    /// Each batch's vertices' outputs.
    pub outputs: Vec<Vec<Vec<u32>>>,
    pub pixels: Vec<PixelWork>,
    pub quads: Vec<Fate>,
}

/// The pixels that a stand-in for the ROPs lets pass.
pub fn verdict(test: &Request) -> u32 {
    let key =
        test.data.0.iter().take(4).fold(test.address.to_u64(), |key, it| key ^ it.to_u64() << 8);
    let luck = noise(key);
    test.byte_mask.to_u32() & 15 & [luck, luck, 15, luck | luck >> 4][luck as usize >> 30]
}

/// Mostly a float from 0 to 1, with any exponent that an integer of 24 bits can tell.
fn value(random: &mut Random) -> u32 {
    let any = single::float(random);
    match random.below(8) {
        0 => any,
        1 => (random.below(1 << 17) as f32 / 131_070.0).to_bits(),
        2 | 3 => any & 0x7f_ffff | (127 - random.below(36) as u32) << 23,
        _ => any & 0xff_ffff | 0x3e00_0000,
    }
}

/// A number up to `most`, which is often small, and often at the edge of a power of two.
fn count(random: &mut Random, most: usize) -> usize {
    let power = 1 << random.below(8);
    let choices = [random.below(most + 1), random.below(9), power, power + 1];
    most.min(*random.pick(&choices))
}

impl Scene {
    /// A draw whose shaders' first instructions are not yet known.
    pub fn new(random: &mut Random, size: Size) -> Self {
        let linkage = Linkage {
            attributes: count(random, 16) as u32,
            outputs: count(random, MAX_OUTPUTS).max(4) as u32,
            planes: count(random, MAX_PLANES) as u32,
            gives_depth: random.one_in(2),
            discards: random.one_in(2),
            ..Linkage::default()
        };
        let targets = Targets {
            has_colour: !random.one_in(6),
            colour_base: random.bits() as u32 & !255,
            colour_pitch: random.below(1024) as u32,
            has_depth: !random.one_in(4),
            depth_base: random.bits() as u32 & !255,
            depth_pitch: random.below(1024) as u32,
        };
        Self::with(random, size, linkage, targets)
    }

    /// The same with given state.
    pub fn with(random: &mut Random, size: Size, linkage: Linkage, targets: Targets) -> Self {
        let mut scene = Self {
            linkage,
            targets,
            vertex_shader: Shader::of_vertices(random, &linkage),
            pixel_shader: Shader::of_pixels(random, &linkage),
            vertices: vec![],
            outputs: vec![],
            pixels: vec![],
            quads: vec![],
        };
        (0..size.batches).for_each(|_| scene.add_batch(random));
        (0..size.primitives).for_each(|_| scene.add_primitive(random, size.stamps));
        scene
    }

    fn add_batch(&mut self, random: &mut Random) {
        let (vertices, attributes) = (count(random, 32).max(1), self.linkage.attributes as usize);
        let mut outputs = vec![];
        for lane in 0..vertices {
            let record = Vec::from_iter((0..4 * attributes).map(|_| random.bits() as u32));
            self.vertices.extend(record.chunks(4).enumerate().map(|(attribute, words)| {
                VertexInput {
                    lane: lane.to_bits(),
                    attribute: attribute.to_bits(),
                    words: Array::from_fn(|i| words[i].to_bits()),
                    last: lane + 1 == vertices && attribute + 1 == attributes,
                }
            }));
            outputs.push(self.vertex_shader.run(&Thread { record: &record, dx: 0, dy: 0 }));
        }
        if attributes == 0 {
            let lane = (vertices - 1).to_bits();
            self.vertices.push(VertexInput { lane, last: true, ..random.wire() });
        }
        self.outputs.push(outputs);
    }

    fn add_primitive(&mut self, random: &mut Random, stamps: usize) {
        let origin = [(); 2].map(|()| random.below(MAX_SIDE as usize - 16) as u32 & !1);
        let reach = MAX_SIDE as usize >> random.below(11);
        let mut signed = |bits: usize| (random.bits() as i64 >> (63 - random.below(bits))) as u64;
        let depths =
            [signed(48).wrapping_add(1 << 39), signed(42), signed(42)].map(|it| it << 16 >> 16);
        let [c, a, b] = depths.map(bits);
        let [x, y] = origin.map(u32::to_bits);
        let header = Header { x, y, back: random.one_in(2), depth: DepthPlane { c, a, b } };
        self.pixels.push(PixelWork { kind: WorkKind::Header, payload: header.unpack() });

        let words = 8 * self.linkage.planes.div_ceil(2) as usize;
        let record = Vec::from_iter((0..words).map(|word| match word % 4 {
            1 | 2 if !random.one_in(4) => slope(random, reach).to_bits(),
            _ => value(random),
        }));
        self.pixels.extend(record.chunks(8).map(|sector| PixelWork {
            kind: WorkKind::Planes,
            payload: Array::from_fn(|i| sector[i].to_bits()),
        }));

        let density = 1 + random.below(4);
        for _ in 0..1 + random.below(stamps) {
            let [x, y] = [(origin[0], 8), (origin[1], 4)].map(|(least, side)| {
                (least + random.below(reach) as u32).min(MAX_SIDE - 1) / side * side
            });
            let mut stamp = Stamp { x: x.to_bits(), y: y.to_bits(), coverage: Array::default() };
            for quad in 0..8 {
                let place = [x + 2 * (quad % 4), y + 2 * (quad / 4)];
                let is_needed = quad == 7 && stamp.coverage == Array::default();
                if place[0] >= origin[0]
                    && place[1] >= origin[1]
                    && (is_needed || random.one_in(density))
                {
                    let coverage = 1 + random.below(15) as u32;
                    stamp.coverage[quad as usize] = coverage.to_bits();
                    self.add_quad(header, &record, place, coverage);
                }
            }
            self.pixels.push(PixelWork { kind: WorkKind::Stamp, payload: stamp.unpack() });
        }
    }

    fn add_quad(&mut self, header: Header, record: &[u32], [x, y]: [u32; 2], mut coverage: u32) {
        let Self { linkage, targets, .. } = *self;
        let plane = [header.depth.c, header.depth.a, header.depth.b].map(|it| it.to_u64());
        let (mut depths, mut colours) = (Array::default(), Array::default());
        for pixel in 0..4 {
            let (dx, dy) = (x + pixel % 2 - header.x.to_u32(), y + pixel / 2 - header.y.to_u32());
            let output: [u32; PIXEL_OUTPUTS] = self
                .pixel_shader
                .run(&Thread { record, dx, dy })
                .try_into()
                .expect("a pixel shader gives every output");
            let pixel = pixel as usize;
            depths[pixel] = match linkage.gives_depth {
                true => shading::fraction(output[DEPTH_WORD as usize], surface::MAX_DEPTH),
                false => shading::depth(plane, dx, dy),
            }
            .to_bits();
            let channel = |channel: usize| shading::fraction(output[channel], 0xffff);
            for pair in 0..2 {
                colours[2 * pixel + pair] =
                    (channel(2 * pair) | channel(2 * pair + 1) << 16).to_bits();
            }
            coverage &=
                !(u32::from(linkage.discards && output[DISCARD_WORD as usize] != 0) << pixel);
        }

        let request = |purpose, base: u32, pitch, coverage: u32, data| Request {
            purpose,
            address: (base.wrapping_add(surface::offset(pitch, x, y)) / 32).to_bits(),
            byte_mask: (coverage | (x / 2 % 2) << 4 | u32::from(header.back) << 5).to_bits(),
            data,
            ..Request::default()
        };
        let depth = (targets.has_depth && coverage != 0).then(|| {
            request(Purpose::Depth, targets.depth_base, targets.depth_pitch, coverage, depths)
        });
        coverage = depth.as_ref().map_or(coverage, verdict);
        let colour = (targets.has_colour && coverage != 0).then(|| {
            request(Purpose::Colour, targets.colour_base, targets.colour_pitch, coverage, colours)
        });
        self.quads.push(Fate { depth, colour, passed: coverage.count_ones() as usize });
    }
}

/// A slope that changes a value by less than 1/2 over this many pixels.
fn slope(random: &mut Random, reach: usize) -> f32 {
    (random.below(1 << 24) as f32 / (1 << 24) as f32 - 0.5) / reach as f32
}

/// The quads that a message brings.
pub fn quads_of(work: &PixelWork) -> usize {
    let covered = work.payload.unpack::<Stamp>().coverage.into_iter().filter(|it| it.any());
    if work.kind == WorkKind::Stamp { covered.count() } else { 0 }
}
