//! Samplers and quads that reach the corners.

use std::array::from_fn;

use tesla_hw::memory::link::SampleKind;
use tesla_isa::graphics::sampler::{LevelFilter, SAMPLER_WORDS, Sampler, Swizzle, Texels};
use tesla_isa::graphics::surface::MAX_DEPTH;
use tesla_isa::texture::DESCRIPTOR_BYTES;
use tesla_isa::{Config, Geometry};

use crate::properties::texture::rig::{Fetch, World};
use crate::properties::texture::stimulus::{any_size, any_texel, near};
use crate::random::Random;

/// Depths that both texels and references often have, so that comparisons meet ties.
const DEPTHS: [u32; 8] = [0, 1, 0x5a, 0x1235, 0x2a_aaaa, 0x80_0000, 0xd5_5555, MAX_DEPTH];

fn texel(bits: u64) -> u32 {
    let (word, choice) = (bits as u32, (bits >> 32) as usize);
    let depth = word & !MAX_DEPTH | DEPTHS[choice / 8 % DEPTHS.len()];
    match choice % 8 {
        0 | 1 => depth,
        2 => depth ^ 1 << (word % 24),
        _ => word,
    }
}

/// From 0 to 1.
pub fn unit(random: &mut Random) -> f64 {
    random.bits() as f64 / u64::MAX as f64
}

/// More places than the sampler cache holds. They are few bits apart, and some samplers overlap.
pub fn places(random: &mut Random) -> [u32; 6] {
    let carries =
        if random.one_in(2) { any_size(random, 27) | ((1 << random.below(28)) - 1) } else { 0 };
    let home = (random.bits() as u32 / DESCRIPTOR_BYTES) | carries;
    from_fn(|_| near(random, home, 27) * DESCRIPTOR_BYTES)
}

fn any_sampler(random: &mut Random) -> [u32; SAMPLER_WORDS] {
    let words = from_fn(|_| random.bits() as u32);
    if random.one_in(10) {
        return words;
    }
    let mut sampler = Sampler::from_words(words);
    sampler.last = from_fn(|_| any_size(random, 13));
    sampler.last_level = sampler.last_level.max(random.below(16) as u32);
    sampler.normalised |= random.one_in(2);
    sampler.minify_linear |= random.one_in(3);
    sampler.border = texel(random.bits());
    if random.one_in(2) {
        sampler.level_filter = LevelFilter::Linear;
    }
    if random.one_in(2) {
        sampler.swizzle = from_fn(|_| *random.pick(&Swizzle::ALL[..4]));
    }
    if !random.one_in(4) {
        sampler.bias >>= 4 + random.below(12);
    }
    let mut limit = || random.below(16 * 256) as i16 - 256;
    let (a, b) = (limit(), limit());
    (sampler.least, sampler.greatest) = match random.below(8) {
        0 => (a, b),
        1 | 2 => (a.min(b), a.max(b)),
        _ => (sampler.least | i16::MIN, sampler.greatest & i16::MAX | 0x1000),
    };
    // The spare bits stay random.
    let used = Sampler::from_words([u32::MAX; SAMPLER_WORDS]).to_words();
    let (choices, fields) = ([0, 0, 0xf_ff00, 0x1800], sampler.to_words());
    from_fn(|i| fields[i] | words[i] & !(used[i] | choices.get(i).unwrap_or(&0)))
}

/// A place along an axis of `size` texels, in texels.
fn any_place(random: &mut Random, size: f64) -> f64 {
    match random.below(8) {
        0 => size * (6.0 * unit(random) - 3.0),
        1 => size * (random.below(3) as f64 - 1.0) + 3.0 * unit(random) - 1.5,
        2 => (2.0 * size * unit(random)).round() / 2.0,
        3 => 0.0,
        _ => size * unit(random),
    }
}

fn any_reference(random: &mut Random) -> u32 {
    let steps = f64::from(*random.pick(&DEPTHS)) + *random.pick(&[0.0, 0.0, 0.5, -0.5, 1.0, -1.0]);
    ((steps / f64::from(MAX_DEPTH)) as f32)
        .to_bits()
        .wrapping_add_signed(*random.pick(&[0, 0, 1, -1]))
}

/// A quad's points and extra coordinates, which mostly lead to a level that the texture has.
fn any_quad(random: &mut Random, sampler: &Sampler, kind: SampleKind) -> [([u32; 3], u32); 4] {
    let grid = *random.pick(&[1.0, 2.0, 256.0, 1e6]);
    let aim = ((unit(random) * f64::from(sampler.last_level + 2) - 1.0) * grid).round() / grid;
    let wanted = aim - f64::from(sampler.bias) / 256.0;
    let extra = match kind {
        SampleKind::Explicit => wanted,
        SampleKind::Biased => (2.0 * unit(random) - 1.0) * *random.pick(&[1.0, 4.0, 4.0, 140.0]),
        _ => 0.0,
    };
    let length = (wanted - extra).exp2();
    let mut slope = || {
        length
            * if random.one_in(2) {
                2.0 * unit(random) - 1.0
            } else {
                *random.pick(&[0.0, 0.0, 1.0, -1.0, 0.03])
            }
    };
    let slopes: [[f64; 3]; 2] = from_fn(|_| from_fn(|_| slope()));
    // Tiny gradients are lost anywhere but near 0.
    let corner = sampler
        .last
        .map(|last| any_place(random, f64::from(last + 1)) * (4096.0 * length).min(1.0));
    let (scatters, compares) =
        (random.one_in(3), random.one_in(if sampler.volume { 6 } else { 3 }));
    from_fn(|lane| {
        let mut point: [u32; 3] = from_fn(|axis| {
            let size = f64::from(sampler.last[axis] + 1);
            let along = slopes[0][axis] * (lane % 2) as f64 + slopes[1][axis] * (lane / 2) as f64;
            let is_free = scatters && (lane == 3 || kind == SampleKind::Explicit);
            let texels = if is_free { any_place(random, size) } else { corner[axis] + along };
            let is_scaled = sampler.normalised && (axis < 2 || sampler.volume);
            let float = (if is_scaled { texels / size } else { texels }) as f32;
            if random.one_in(40) { any_texel(random.bits()) } else { float.to_bits() }
        });
        if compares || sampler.texels == Texels::Shadow {
            point[2] = if random.one_in(3) { point[2] } else { any_reference(random) };
        }
        let own = match random.below(12) {
            0 => any_texel(random.bits()),
            1 => random.bits() as u32 & 0x807f_ffff | (115 + random.below(24) as u32) << 23,
            2..6 => ((extra + unit(random) - 0.5) as f32).to_bits(),
            6 => ((extra + *random.pick(&[1.0, -1.0]) / 256.0) as f32).to_bits(),
            _ => (extra as f32).to_bits(),
        };
        (point, own)
    })
}

/// Samples with any samplers at `places`, and a few fetches that take those for descriptors.
pub fn draw(
    random: &mut Random,
    config: &Config,
    places: &[u32],
    count: usize,
) -> (World, Vec<Fetch>) {
    let mut world = World { descriptors: Default::default(), seed: random.bits(), texel };
    places.iter().for_each(|&place| world.plant(place, &any_sampler(random)));
    let kinds = [SampleKind::Derived, SampleKind::Biased, SampleKind::Explicit];
    let fetch = |_| {
        let mut fetch = Fetch {
            sm: random.below(config.sms_per_tpc),
            tag: random.bits() as u8,
            descriptor: *random.pick(places),
            kind: if random.one_in(10) { SampleKind::Fetch } else { *random.pick(&kinds) },
            geometry: *random.pick(&[Geometry::Two, Geometry::Three, Geometry::Three]),
            channels: *random.pick(&[1, 1, 2, 4]),
            lanes: if random.one_in(4) { random.bits() as u8 } else { 0xff },
            ..Fetch::default()
        };
        let quads = [(); 2].map(|()| any_quad(random, &world.sampler(&fetch), fetch.kind));
        fetch.points = from_fn(|lane| quads[lane / 4][lane % 4].0);
        fetch.extras = from_fn(|lane| quads[lane / 4][lane % 4].1);
        fetch
    };
    let fetches = (0..count).map(fetch).collect();
    (world, fetches)
}
