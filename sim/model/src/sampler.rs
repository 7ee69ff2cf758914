//! `smp`, `smpb` and `smpl`, as [`tesla_isa::graphics::sampler`] specifies them.

use std::array::from_fn;
use std::sync::LazyLock;

use tesla_isa::graphics::rop::FROM_SRGB;
use tesla_isa::graphics::sampler::{
    LevelFilter, Sampler, Swizzle, Texels, USED_WORDS, Wrap, half_logarithm,
};
use tesla_isa::graphics::surface::{self, MAX_DEPTH};
use tesla_isa::host::Fault;
use tesla_isa::texture::Addressing;
use tesla_isa::{Geometry, Instruction, Op, Register, WARP_SIZE};

use super::lanes;
use super::registers::Registers;
use super::texture::Reader;
use super::texture::{Neighbours, neighbours, request};
use super::traffic::alike;
use super::warp::{Stop, Surroundings};

static HALF_LOGARITHMS: LazyLock<[u8; 256]> =
    LazyLock::new(|| from_fn(|i| half_logarithm(i as u8)));

/// Executes a sample in the lanes of `mask`.
pub(crate) fn execute(
    it: &Instruction,
    registers: &mut Registers,
    mask: u32,
    around: &mut Surroundings,
) -> Result<(), Stop> {
    let places = request(it, registers, mask, around)?;
    let (geometry, channels) = (it.modifiers.geometry, it.modifiers.width.registers() as usize);
    let sources = geometry as u8 + u8::from(it.op != Op::Smp);
    let source = |i| if i < sources { Register(it.c.0 + i) } else { Register::ZERO };
    let coordinates = [0, 1, 2, 3].map(|i| registers.read(source(i)));
    let mut reader = Reader::new(around);
    let mut results = [[0; WARP_SIZE]; 4];
    for group in alike(&places, mask) {
        let place = places[group.trailing_zeros() as usize];
        let word =
            |i| if i < USED_WORDS { reader.word(place.wrapping_add(4 * i as u32)) } else { 0 };
        let sampler = Sampler::from_words(from_fn(word));
        let sampling = Sampling::new(&sampler, it.op, geometry, channels);
        for first in (0..WARP_SIZE).step_by(4).filter(|first| group >> first & 15 != 0) {
            let quad = from_fn(|lane| coordinates.map(|it| it[first + lane]));
            let present = group >> first & 15;
            let detail = sampling.quad_detail(&quad, present);
            for lane in lanes::of(present) {
                let sample = sampling.sample(quad[lane], detail, |address| reader.word(address));
                (0..4).for_each(|channel| results[channel][first + lane] = sample[channel]);
                if let address @ Some(_) = reader.stray {
                    return Err(Stop {
                        fault: Fault::Unmapped,
                        lane: (first + lane) as u32,
                        address,
                    });
                }
            }
        }
    }
    for (channel, result) in (0..).zip(&results[..channels]) {
        registers.write(Register(it.d.0 + channel), result, mask);
    }
    Ok(())
}

/// The four channels of a texel or of a blend, with 30 bits after the point.
type Channels = [i64; 4];

/// One instruction's use of one sampler, without caches or pipelines.
///
/// A point is a lane's registers: the geometry's coordinates, and then the bias or the level.
#[derive(Clone, Copy, Debug)]
pub struct Sampling<'a> {
    sampler: &'a Sampler,
    op: Op,
    geometry: Geometry,
    /// Some channel that is wanted is not a constant.
    reads: bool,
    /// z is a coordinate like x and y.
    volume: bool,
}

impl<'a> Sampling<'a> {
    /// The use by `op`, which wants the first `channels`.
    pub fn new(sampler: &'a Sampler, op: Op, geometry: Geometry, channels: usize) -> Self {
        let reads = sampler.swizzle[..channels].iter().any(|&it| it as u8 <= Swizzle::Alpha as u8);
        let volume =
            sampler.volume && geometry == Geometry::Three && sampler.texels != Texels::Shadow;
        Self { sampler, op, geometry, reads, volume }
    }

    /// The level of detail from which the lanes of a quad start, of which those in `present` take part.
    pub fn quad_detail(&self, quad: &[[u32; 4]; 4], present: u32) -> i32 {
        if self.op == Op::Smpl {
            return 0;
        }
        let gradient = |other: usize| {
            let counts = |axis| present & 1 & present >> other == 1 && (axis < 2 || self.volume);
            logarithm(from_fn(|axis| {
                let scale = if self.sampler.normalised { self.sampler.last[axis] + 1 } else { 1 };
                if counts(axis) {
                    distance(quad[0][axis], quad[other][axis]) * f64::from(scale)
                } else {
                    0.0
                }
            }))
        };
        gradient(1).max(gradient(2))
    }

    /// One lane's four channels, where `word_at` gives the word at an aligned address.
    #[inline]
    pub fn sample(
        &self,
        point: [u32; 4],
        quad_detail: i32,
        mut word_at: impl FnMut(u32) -> u32,
    ) -> [u32; 4] {
        let Sampler { bias, least, greatest, last_level, .. } = *self.sampler;
        let [x, y, z, _] = point.map(f32::from_bits);
        let z = if self.geometry == Geometry::Three { z } else { 0.0 };
        let own =
            if self.op == Op::Smp { 0.0 } else { f32::from_bits(point[self.geometry as usize]) };
        let sum = quad_detail + i32::from(bias) + ((own * 256.0) as i32).clamp(-0x7fff, 0x7fff);
        let detail = sum.min(greatest.into()).max(least.into());
        let linear =
            if detail > 0 { self.sampler.minify_linear } else { self.sampler.magnify_linear };
        let place = match self.sampler.level_filter {
            LevelFilter::None => 0,
            LevelFilter::Nearest => (detail + 127) & !255,
            LevelFilter::Linear => detail,
        };
        let place = place.clamp(0, 256 * last_level as i32) as u32;
        let level = |far| self.in_level(place / 256 + far as u32, [x, y, z], linear, &mut word_at);
        let blended = if self.reads { blend((place % 256).into(), level) } else { [0; 4] };
        self.sampler.swizzle.map(|from| match from {
            Swizzle::Zero => 0,
            Swizzle::One => 1f32.to_bits(),
            _ => to_float(blended[from as usize]),
        })
    }

    #[inline]
    fn in_level(
        &self,
        level: u32,
        point: [f32; 3],
        linear: bool,
        word_at: &mut impl FnMut(u32) -> u32,
    ) -> Channels {
        let Sampler { last, texels, border, .. } = *self.sampler;
        let size = last.map(|it| ((it + 1) >> level).max(1));
        let along = |axis: usize| self.along(axis, point[axis], size[axis], linear);
        let (Neighbours(xs, x), Neighbours(ys, y)) = (along(0), along(1));
        let Neighbours(zs, z) = match texels {
            _ if self.volume => along(2),
            _ if texels == Texels::Shadow || last[2] == 0 => Neighbours([Some(0), None], 0),
            _ => neighbours(point[2], last[2] + 1, Addressing::Clamp, false, false),
        };
        let (pitch, slice) = (surface::pitch(size[0]), surface::bytes(size[0], size[1]));
        let base = self.sampler.levels[level as usize];
        let mut texel = |i: usize, j: usize, k: usize| {
            let (Some(x), Some(y), Some(z)) = (xs[i], ys[j], zs[k]) else { return border };
            word_at(
                base.wrapping_add(z.wrapping_mul(slice)).wrapping_add(surface::offset(pitch, x, y)),
            )
        };
        blend(z, |k| blend(y, |j| blend(x, |i| self.decode(texel(i, j, k), point[2]))))
    }

    #[inline]
    fn along(&self, axis: usize, x: f32, size: u32, linear: bool) -> Neighbours {
        let Sampler { wrap, last, normalised, .. } = *self.sampler;
        let x = if wrap[axis] as u8 > Wrap::Mirror as u8 { x.abs() } else { x };
        let (x, mode) = match wrap[axis] {
            Wrap::Repeat => (x, Addressing::Wrap),
            Wrap::Mirror => (x, Addressing::Mirror),
            Wrap::Edge | Wrap::MirrorEdge => (x, Addressing::Clamp),
            Wrap::Border | Wrap::MirrorBorder => (x, Addressing::Border),
            Wrap::Clamp | Wrap::MirrorClamp => (
                x.clamp(0.0, if normalised { 1.0 } else { (last[axis] + 1) as f32 }),
                if linear { Addressing::Border } else { Addressing::Clamp },
            ),
        };
        neighbours(x, size, mode, normalised, linear)
    }

    #[inline(always)]
    fn decode(&self, texel: u32, reference: f32) -> Channels {
        let (bytes, depth) = (texel.to_le_bytes(), texel & MAX_DEPTH);
        let mut channels = bytes.map(|byte| u32::from(byte) * 0x01_0101);
        match self.sampler.texels {
            Texels::Colour => {}
            Texels::Srgb => {
                for (channel, byte) in channels[..3].iter_mut().zip(bytes) {
                    let linear = u32::from(FROM_SRGB[usize::from(byte)]);
                    *channel = linear << 8 | linear >> 8;
                }
            }
            Texels::Depth => channels = [depth; 4],
            Texels::Shadow => {
                let reference =
                    (f64::from(reference.clamp(0.0, 1.0)) * f64::from(MAX_DEPTH) + 0.5) as u32;
                // A test's code has a bit for each outcome: less, equal, greater.
                let passes = self.sampler.test as u32 >> (reference.cmp(&depth) as i32 + 1) & 1;
                channels = [passes * MAX_DEPTH; 4];
            }
        }
        channels.map(|it| i64::from(it) << 6)
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

fn top_bit(positive: f64) -> i32 {
    (positive.to_bits() >> 52) as i32 - 1023
}

/// How far apart two floats are, without the bits that the smaller has below the greater's.
fn distance(a: u32, b: u32) -> f64 {
    let field = |float: u32| float >> 23 & 0xff;
    let greater = field(a).max(field(b));
    let aligned = |float: u32| {
        let significand = if field(float) == 0 { 0 } else { float & 0x7f_ffff | 0x80_0000 };
        let size = significand.unbounded_shr(greater - field(float)) as i32;
        if float >> 31 == 1 { -size } else { size }
    };
    f64::from(aligned(a).abs_diff(aligned(b))) * power_of_two(greater as i32 - 150)
}

/// The logarithm of a gradient's length, in 256ths.
fn logarithm(components: [f64; 3]) -> i32 {
    let greatest = components.into_iter().fold(0.0, f64::max);
    if greatest == 0.0 {
        return i16::MIN.into();
    }
    let unit = top_bit(greatest) - 12;
    let sum: u32 = components.map(|it| ((it * power_of_two(-unit)) as u32).pow(2)).iter().sum();
    let rounded = sum + (1 << (sum.ilog2() - 9));
    let fraction = (rounded >> (rounded.ilog2() - 8)) % 256;
    let whole = 256 * unit + 128 * rounded.ilog2() as i32;
    (whole + i32::from(HALF_LOGARITHMS[fraction as usize])).clamp(i16::MIN.into(), i16::MAX.into())
}

/// Blends `end(0)` and `end(1)`, which has `weight` 256ths.
#[inline(always)]
fn blend(weight: i64, mut end: impl FnMut(usize) -> Channels) -> Channels {
    let near = end(0);
    if weight == 0 {
        return near;
    }
    let far = end(1);
    from_fn(|i| near[i] + (((far[i] - near[i]) * weight) >> 8))
}

#[inline]
fn to_float(channel: i64) -> u32 {
    let Some(highest) = channel.checked_ilog2() else { return 0 };
    let half = channel << (30 - highest);
    let filled = 2 * (half + (half >> 24)) + 1;
    (filled as f32 * power_of_two(highest as i32 - 61) as f32).to_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn red(texels: Texels, stored: u32) -> f32 {
        let sampler = Sampler { texels, ..Sampler::default() };
        f32::from_bits(
            Sampling::new(&sampler, Op::Smpl, Geometry::Two, 1).sample([0; 4], 0, |_| stored)[0],
        )
    }

    #[test]
    fn a_lone_texel_is_the_nearest_float() {
        for byte in 0..=255 {
            assert_eq!(red(Texels::Colour, byte), byte as f32 / 255.0);
        }
        for depth in (0..=MAX_DEPTH).step_by(241).chain(1..300) {
            assert_eq!(red(Texels::Depth, depth), depth as f32 / MAX_DEPTH as f32);
        }
    }

    #[test]
    fn a_texel_for_each_pixel_is_level_0_at_any_size() {
        for size in 1..=1024 {
            let sampler = Sampler { last: [size - 1; 3], normalised: true, ..Sampler::default() };
            let centre = |pixel: u32| (((size / 2 + pixel) as f32 + 0.5) / size as f32).to_bits();
            let quad = [0, 1, 2, 3].map(|lane| [centre(lane % 2), centre(lane / 2), 0, 0]);
            assert_eq!(
                Sampling::new(&sampler, Op::Smp, Geometry::Two, 4).quad_detail(&quad, 15),
                0
            );
        }
    }
}
