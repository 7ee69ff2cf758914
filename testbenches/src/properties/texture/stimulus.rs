//! Textures, texels and coordinates that reach the corners.

use std::collections::HashMap;

use tesla_isa::texture::{
    DESCRIPTOR_BYTES, Descriptor, MAX_EXTENT, MAX_TEXELS, PITCH_UNIT, Storage,
};
use tesla_isa::{Config, Geometry};

use super::rig::{Fetch, World};
use crate::random::Random;

/// More than the descriptor cache holds.
const TEXTURES: usize = 7;

/// Words that are special as floats, as half floats or as integers.
const SPECIAL: [u32; 16] = [
    0x0000_0000,
    0x8000_0000,
    0x7f80_0000,
    0xff80_0000,
    0x7f7f_ffff,
    0xff7f_ffff,
    0x0080_0000,
    0x8080_0001,
    0xffff_ffff,
    0x7c00_fc00,
    0x8000_7fff,
    0x0001_8001,
    0x8081_7f01,
    0x03ff_0400,
    0x3f80_0000,
    0x3fff_ffff,
];

pub fn any_texel(bits: u64) -> u32 {
    let (word, choice) = (bits as u32, (bits >> 32) as usize);
    let special = SPECIAL[choice / 16 % SPECIAL.len()];
    match choice % 16 {
        0..3 => special,
        3 => special ^ 1 << (word % 32),
        4..9 => tame_texel(bits),
        9 => word & 0x81ff_ffff,
        10 => word & 0x8003_8103,
        _ => word,
    }
}

/// A float between 1/2 and 2 in size, whose halves are finite half floats.
pub fn tame_texel(bits: u64) -> u32 {
    bits as u32 & 0x80ff_bfff | 0x3f00_0000
}

/// `value` with none, one or two of its low `bits` flipped.
pub fn near(random: &mut Random, value: u32, bits: usize) -> u32 {
    (0..random.below(3)).fold(value, |value, _| value ^ 1 << random.below(bits))
}

/// Up to `bits` random bits, as often few as many.
pub fn any_size(random: &mut Random, bits: usize) -> u32 {
    let ones = if random.one_in(6) { u64::MAX } else { random.bits() };
    (ones % (1 << random.below(bits + 3).min(bits))) as u32
}

fn any_descriptor(random: &mut Random) -> [u32; 8] {
    let words = std::array::from_fn(|_| random.bits() as u32);
    if random.one_in(6) {
        return words;
    }
    let mut texture = Descriptor::from_words(words);
    let width_bits = if random.one_in(4) { 27 } else { 16 };
    texture.last = [width_bits, 16, 16].map(|bits| any_size(random, bits));
    texture.pitch = any_size(random, 15) * PITCH_UNIT;
    texture.border = texture.border.map(|_| any_texel(random.bits()));
    texture.real |= random.one_in(2);
    texture.linear |= random.one_in(2);
    texture.channels = texture.channels.max(1 << random.below(3));
    if random.one_in(5) {
        texture.storage = Storage::Word;
    }
    if !random.one_in(8) {
        texture.base -= texture.base % texture.storage.bytes();
    }
    texture.to_words()
}

fn any_coordinate(random: &mut Random, texture: &Descriptor, axis: usize) -> u32 {
    let size = f64::from(texture.last[axis] % MAX_EXTENT + 1);
    let unit = random.bits() as f64 / u64::MAX as f64;
    let grid = f64::from(*random.pick(&[1, 2, 512]));
    let texels = match random.below(16) {
        0 => return any_texel(random.bits()),
        1 => return random.bits() as u32 & 0x807f_ffff | (95 + random.below(80) as u32) << 23,
        2 | 3 => size * (6.0 * unit - 3.0),
        4 | 5 => size * (random.below(5) as f64 - 2.0) + 3.0 * unit - 1.5,
        6 => size * random.below(2) as f64 + ((3.0 * unit - 1.5) * grid).round() / grid,
        7 => (size * unit * grid).round() / grid,
        _ => size * unit,
    };
    let float = if texture.normalised { texels / size } else { texels } as f32;
    float.to_bits().wrapping_add_signed(*random.pick(&[0, 0, 0, 0, 1, -1]))
}

fn any_point(random: &mut Random, texture: &Descriptor, geometry: Geometry) -> [u32; 3] {
    if geometry != Geometry::Index {
        return [0, 1, 2].map(|axis| any_coordinate(random, texture, axis));
    }
    let (last, inside) = (texture.last[0], random.below(texture.last[0] as usize + 1) as u32);
    [*random.pick(&[inside, inside, inside, last, last + 1]); 3].map(|x| near(random, x, 32))
}

/// Any fetches from any textures. Addresses are often one bit apart, and fetches are often repeated.
pub fn anything(random: &mut Random, config: &Config, count: usize) -> (World, Vec<Fetch>) {
    let home = random.bits() as u32 / DESCRIPTOR_BYTES;
    let places = [(); TEXTURES].map(|()| near(random, home, 27) * DESCRIPTOR_BYTES);
    let descriptors = HashMap::from(places.map(|place| (place, any_descriptor(random))));
    let world = World { descriptors, seed: random.bits(), texel: any_texel };
    let mut fetches: Vec<Fetch> = vec![];
    while fetches.len() < count {
        let mut fetch = Fetch {
            sm: random.below(config.sms_per_tpc),
            tag: random.bits() as u8,
            descriptor: *random.pick(&places),
            geometry: *random.pick(Geometry::ALL),
            channels: *random.pick(&[1, 1, 2, 4]),
            lanes: if random.one_in(3) { random.bits() as u8 } else { 0xff },
            ..Fetch::default()
        };
        let texture = world.texture(&fetch);
        fetch.points = fetch.points.map(|_| any_point(random, &texture, fetch.geometry));
        if !fetches.is_empty() && random.one_in(5) {
            let Fetch { descriptor, geometry, points, .. } =
                *random.pick(&fetches[fetches.len().saturating_sub(8)..]);
            fetch = Fetch { descriptor, geometry, points, ..fetch };
        }
        fetches.push(fetch);
    }
    (world, fetches)
}

/// Indexed fetches from a few more sectors than the cache holds, which lie few bits apart anywhere
/// in memory, so that every way both hits and nearly hits.
pub fn crowd(random: &mut Random, config: &Config, count: usize) -> (World, Vec<Fetch>) {
    let texture = Descriptor {
        last: [MAX_TEXELS - 1, 0, 0],
        storage: Storage::Word,
        channels: 8,
        ..Descriptor::default()
    };
    let (home, lines) = (random.bits() as u32 % MAX_TEXELS, config.texture_cache_ways + 4);
    let sets = config.texture_cache_sets as u32;
    let tags: Vec<u32> =
        (0..2 * lines as u32).map(|i| near(random, home ^ 1 << (i % 27), 27)).collect();
    let descriptor = random.bits() as u32 & !(DESCRIPTOR_BYTES - 1);
    let descriptors = HashMap::from([(descriptor, texture.to_words())]);
    let fetch = |_| Fetch {
        sm: random.below(config.sms_per_tpc),
        tag: random.bits() as u8,
        descriptor,
        geometry: Geometry::Index,
        channels: 1,
        lanes: 0xff,
        points: std::array::from_fn(|_| {
            [random.pick(&tags) & !(sets - 1) | (random.bits() as u32 % sets); 3]
        }),
        ..Fetch::default()
    };
    let fetches = (0..count).map(fetch).collect();
    (World { descriptors, seed: random.bits(), texel: any_texel }, fetches)
}
