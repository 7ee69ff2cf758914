//! OpenGL's formulas in double precision, which know nothing of the unit's fixed point.

use std::array::from_fn;

use proptest::prelude::*;
use tesla_hw::graphics::TextureUnit;
use tesla_hw::memory::link::SampleKind;
use tesla_isa::graphics::Test;
use tesla_isa::graphics::sampler::{LevelFilter, Sampler, Swizzle, Texels, Wrap};
use tesla_isa::graphics::surface::{self, MAX_DEPTH};
use tesla_isa::{Config, Geometry};
use tesla_sim::engine::Bench;

use super::stimulus::unit;
use crate::harness::{Outcome, Runner};
use crate::properties::texture::rig::{self, Fetch, Weather, World};
use crate::properties::texture::stimulus::any_size;
use crate::random::Random;

const SAMPLER: u32 = 0x8000_0000;

/// A world of random texels around `sampler`.
fn world(sampler: &Sampler, seed: u64) -> World {
    let mut world = World { descriptors: Default::default(), seed, texel: |bits| bits as u32 };
    world.plant(SAMPLER, &sampler.to_words());
    world
}

/// Each channel of each fetch in turn.
fn run(
    bench: &mut Bench,
    config: &Config,
    world: &World,
    fetches: &[Fetch],
) -> Result<Vec<[f64; 8]>, TestCaseError> {
    let record = rig::run(bench, config, world, fetches, &Weather::default())?;
    let floats = record.results.iter().map(|(_, _, it)| from_fn(|l| real(it.data[l].to_u32())));
    Ok(floats.collect())
}

fn real(float: u32) -> f64 {
    f32::from_bits(float).into()
}

/// Level `l` holds the depth `l / 15`, so a blend of levels shows the level of detail.
pub fn finds_the_level_of_detail(runner: &Runner) -> Outcome {
    const BOUND: f64 = 1.5 / 256.0;
    runner.configs([Config::g80()]).filter(Config::has_graphics).try_for_each(|config| {
        runner.check(TextureUnit::new(&config), 48, any::<u64>().no_shrink(), |bench, seed| {
            let random = &mut Random::new(seed);
            let sampler = Sampler {
                last: from_fn(|_| any_size(random, 13)),
                last_level: 15,
                texels: Texels::Depth,
                volume: random.one_in(2),
                normalised: !random.one_in(4),
                wrap: [Wrap::Edge; 3],
                level_filter: LevelFilter::Linear,
                bias: random.bits() as i16 >> 2,
                greatest: i16::MAX,
                levels: from_fn(|level| 256 * level as u32),
                ..Sampler::default()
            };
            let mut world = world(&sampler, seed);
            (0..16).for_each(|level| world.plant(256 * level, &[level * (MAX_DEPTH / 15); 8]));
            let (bias, axes) = (f64::from(sampler.bias) / 256.0, 2 + usize::from(sampler.volume));
            let scales =
                sampler.last.map(|last| if sampler.normalised { f64::from(last + 1) } else { 1.0 });

            // Every coordinate is negative, and so reads its level's first texel.
            let mut quad = || -> [[u32; 3]; 4] {
                let length = (1.0 + 12.0 * unit(random) - bias).exp2();
                let corner = [(); 3].map(|()| -2.0 - 100.0 * unit(random));
                let mut step = |lane| if lane == 0 { 0.0 } else { 2.0 * unit(random) - 1.0 };
                from_fn(|l| {
                    from_fn(|i| (((corner[i] + step(l)) * length / scales[i]) as f32).to_bits())
                })
            };
            let fetches = [(); 24].map(|()| {
                let quads = [quad(), quad()];
                Fetch {
                    descriptor: SAMPLER,
                    kind: SampleKind::Derived,
                    geometry: Geometry::Three,
                    channels: 1,
                    lanes: 0xff,
                    points: from_fn(|lane| quads[lane / 4][lane % 4]),
                    ..Fetch::default()
                }
            });
            for (fetch, depths) in fetches.iter().zip(run(bench, &config, &world, &fetches)?) {
                for (lane, depth) in depths.into_iter().enumerate() {
                    let quad = &fetch.points[lane / 4 * 4..];
                    let length = |to: usize| {
                        let texels = |i: usize| (real(quad[to][i]) - real(quad[0][i])) * scales[i];
                        (0..axes).map(texels).fold(0.0, f64::hypot)
                    };
                    let exact = (length(1).max(length(2)).log2() + bias).clamp(0.0, 15.0);
                    let found = 15.0 * depth;
                    prop_assert!(
                        (found - exact).abs() <= BOUND,
                        "{found} for {exact}: {sampler:?}"
                    );
                }
            }
            Ok(())
        })
    })
}

/// A texel's index, unless it is in the border, and its weight.
type Tap = (Option<u32>, f64);

/// The taps at `u` texels along an axis of `size`.
fn taps(u: f64, size: u32, wrap: Wrap, linear: bool) -> [Tap; 2] {
    let size = f64::from(size);
    let u = match wrap {
        Wrap::Clamp => u.clamp(0.0, size),
        Wrap::MirrorClamp => u.abs().min(size),
        Wrap::MirrorEdge | Wrap::MirrorBorder => u.abs(),
        _ => u,
    };
    let index = |i: f64| match wrap {
        Wrap::Repeat => Some(i.rem_euclid(size)),
        Wrap::Mirror => Some(i.rem_euclid(2.0 * size).min((-1.0 - i).rem_euclid(2.0 * size))),
        Wrap::Edge | Wrap::MirrorEdge => Some(i.clamp(0.0, size - 1.0)),
        Wrap::Clamp | Wrap::MirrorClamp if !linear => Some(i.clamp(0.0, size - 1.0)),
        _ => (0.0..size).contains(&i).then_some(i),
    };
    let (near, share) =
        if linear { ((u - 0.5).floor(), (u - 0.5).rem_euclid(1.0)) } else { (u.floor(), 0.0) };
    [(near, 1.0 - share), (near + 1.0, share)]
        .map(|(i, weight)| (index(i).map(|i| i as u32), weight))
}

fn value(sampler: &Sampler, texel: u32, from: Swizzle, reference: f64) -> f64 {
    let depth = f64::from(texel & MAX_DEPTH) / f64::from(MAX_DEPTH);
    let byte = f64::from(texel.to_le_bytes()[from as usize % 4]) / 255.0;
    match (from, sampler.texels) {
        (Swizzle::Zero, _) => 0.0,
        (Swizzle::One, _) => 1.0,
        (_, Texels::Depth) => depth,
        (_, Texels::Shadow) => f64::from(match sampler.test {
            Test::Never => false,
            Test::Less | Test::LessEqual => reference.clamp(0.0, 1.0) < depth,
            Test::Equal => false,
            Test::Greater | Test::GreaterEqual => reference.clamp(0.0, 1.0) > depth,
            Test::NotEqual | Test::Always => true,
        }),
        (Swizzle::Alpha, _) | (_, Texels::Colour) => byte,
        _ if byte <= 0.04045 => byte / 12.92,
        _ => ((byte + 0.055) / 1.055).powf(2.4),
    }
}

/// The filtered value, and how far the unit's may be from it.
fn filter(
    world: &World,
    sampler: &Sampler,
    point: [f64; 3],
    detail: f64,
    from: Swizzle,
) -> (f64, f64) {
    let linear = if detail > 0.0 { sampler.minify_linear } else { sampler.magnify_linear };
    let place = match sampler.level_filter {
        LevelFilter::None => 0.0,
        LevelFilter::Nearest => (detail + 0.5).ceil() - 1.0,
        LevelFilter::Linear => detail,
    };
    let place = place.clamp(0.0, sampler.last_level.into());
    let (mut sum, mut low, mut high) = (0.0, f64::MAX, f64::MIN);
    for (level, share) in [(place.floor(), 1.0 - place.fract()), (place.ceil(), place.fract())] {
        let size = sampler.last.map(|last| ((last + 1) >> level as u32).max(1));
        let [xs, ys, zs] = from_fn(|axis| match sampler.texels {
            Texels::Shadow if axis == 2 => taps(0.0, 1, Wrap::Edge, false),
            _ if axis == 2 && !sampler.volume => {
                taps(point[2], sampler.last[2] + 1, Wrap::Edge, false)
            }
            _ => taps(point[axis] * f64::from(size[axis]), size[axis], sampler.wrap[axis], linear),
        });
        for corner in 0..8 {
            let ((x, a), (y, b), (z, c)) = (xs[corner % 2], ys[corner / 2 % 2], zs[corner / 4]);
            let texel = x.zip(y).zip(z).map_or(sampler.border, |((x, y), z)| {
                let slice = sampler.levels[level as usize] + z * surface::bytes(size[0], size[1]);
                world.word(slice + surface::offset(surface::pitch(size[0]), x, y))
            });
            let (value, weight) = (value(sampler, texel, from, point[2]), share * a * b * c);
            sum += value * weight;
            if weight > 0.0 {
                (low, high) = (low.min(value), high.max(value));
            }
        }
    }
    // Each weight is off by at most half a 256th, and a channel in sRGB by a 65,535th.
    let axes = if !linear {
        0.0
    } else if sampler.volume {
        3.0
    } else {
        2.0
    };
    (
        sum,
        (high - low) * axes * 1.001 / 512.0
            + if sampler.texels == Texels::Srgb { 1.0 / 65535.0 } else { 1e-7 },
    )
}

pub fn samples_as_the_textbook(runner: &Runner) -> Outcome {
    runner.configs([Config::g80()]).filter(Config::has_graphics).try_for_each(|config| {
        runner.check(TextureUnit::new(&config), 128, any::<u64>().no_shrink(), |bench, seed| {
            let random = &mut Random::new(seed);
            let sampler = Sampler {
                last: from_fn(|_| random.below(40) as u32),
                last_level: random.below(6) as u32,
                normalised: true,
                bias: random.below(512) as i16 - 256,
                least: random.below(600) as i16 - 400,
                greatest: random.below(1200) as i16 + 200,
                levels: from_fn(|level| (level as u32) << 20),
                ..Sampler::from_words(from_fn(|_| random.bits() as u32))
            };
            let world = world(&sampler, seed);
            // An odd number of 2^-20ths is never on a texel's edge.
            let points: [[f32; 3]; 8] = from_fn(|_| {
                from_fn(|_| (2 * random.below(3 << 19) + 1) as f32 / 1_048_576.0 - 1.0)
            });
            let details: [f32; 8] = from_fn(|_| random.below(1500) as f32 / 256.0 - 1.5);
            let fetch = Fetch {
                descriptor: SAMPLER,
                kind: SampleKind::Explicit,
                geometry: Geometry::Three,
                channels: 4,
                lanes: 0xff,
                points: points.map(|it| it.map(f32::to_bits)),
                extras: details.map(f32::to_bits),
                ..Fetch::default()
            };
            let [bias, least, greatest] =
                [sampler.bias, sampler.least, sampler.greatest].map(|it| f64::from(it) / 256.0);
            for (from, channel) in
                sampler.swizzle.into_iter().zip(run(bench, &config, &world, &[fetch])?)
            {
                for (lane, found) in channel.into_iter().enumerate() {
                    let detail = (f64::from(details[lane]) + bias).clamp(least, greatest);
                    let (exact, error) =
                        filter(&world, &sampler, points[lane].map(f64::from), detail, from);
                    prop_assert!(
                        (found - exact).abs() <= error,
                        "{found} for {exact}: {sampler:?}"
                    );
                }
            }
            Ok(())
        })
    })
}
