//! Linear filtering in double precision, which knows nothing of the unit's fixed point.

use std::collections::HashMap;

use proptest::prelude::*;
use tesla_hw::graphics::TextureUnit;
use tesla_isa::texture::{Addressing, Descriptor, Storage};
use tesla_isa::{Config, Geometry};

use super::rig::{self, Fetch, Weather, World};
use super::stimulus::tame_texel;
use crate::harness::{Outcome, Runner};
use crate::random::Random;

const DESCRIPTOR: u32 = 0x8000_0000;

/// The texel at any index, inside the texture or not.
fn texel(world: &World, texture: &Descriptor, index: [i64; 3], channel: u32) -> f64 {
    let [x, y, z] = [0, 1, 2].map(|axis| {
        let (i, size) = (index[axis], i64::from(texture.last[axis]) + 1);
        match texture.addressing[axis] {
            Addressing::Border => (0..size).contains(&i).then_some(i),
            Addressing::Wrap if texture.normalised => Some(i.rem_euclid(size)),
            Addressing::Mirror if texture.normalised => {
                Some(i.rem_euclid(2 * size).min((-1 - i).rem_euclid(2 * size)))
            }
            _ => Some(i.clamp(0, size - 1)),
        }
    });
    let (Some(x), Some(y), Some(z)) = (x, y, z) else { return 0.0 };
    let row = z as u32 * (texture.last[1] + 1) + y as u32;
    let at =
        row * texture.pitch + (x as u32 * texture.channels + channel) * texture.storage.bytes();
    let bits = world.word(at & !3) >> (at % 4 * 8);
    match (texture.storage, texture.signed) {
        (Storage::Byte, false) => f64::from(bits as u8) / 255.0,
        (Storage::Byte, true) => (f64::from(bits as i8) / 127.0).max(-1.0),
        (Storage::Short, false) => f64::from(bits as u16) / 65535.0,
        (Storage::Short, true) => (f64::from(bits as i16) / 32767.0).max(-1.0),
        _ => f32::from_bits(bits).into(),
    }
}

/// The filtered value, and how far the unit's may be from it.
fn filter(world: &World, fetch: &Fetch, lane: usize, channel: u32) -> (f64, f64) {
    let (texture, axes) = (world.texture(fetch), fetch.geometry as usize);
    let position = [0, 1, 2].map(|axis| {
        let scale = if texture.normalised { texture.last[axis] + 1 } else { 1 };
        let x = f64::from(f32::from_bits(fetch.points[lane][axis])) * f64::from(scale);
        if axis < axes { x - 0.5 } else { 0.0 }
    });
    let (mut sum, mut low, mut high) = (0.0, f64::MAX, f64::MIN);
    for corner in 0..1 << axes {
        let index = [0, 1, 2].map(|axis| position[axis].floor() as i64 + (corner >> axis & 1));
        let share = |axis: usize| 1.0 - (position[axis] - index[axis] as f64).abs();
        let value = texel(world, &texture, index, channel);
        sum += value * share(0) * share(1) * share(2);
        (low, high) = (low.min(value), high.max(value));
    }
    // Each weight is off by at most half a 256th, and the float by its rounding.
    (sum, (high - low) * axes as f64 * 1.001 / 512.0 + 2e-7)
}

pub fn filters_as_the_textbook(runner: &Runner) -> Outcome {
    runner.configs([Config::mini()]).try_for_each(|config| {
        runner.check(TextureUnit::new(&config), 64, any::<u64>().no_shrink(), |bench, seed| {
            let random = &mut Random::new(seed);
            let texture = Descriptor {
                last: [(); 3].map(|()| random.below(9) as u32),
                pitch: 160,
                storage: *random.pick(&[Storage::Byte, Storage::Short, Storage::Word]),
                signed: random.one_in(2),
                real: true,
                channels: 1 << random.below(3),
                linear: true,
                normalised: random.one_in(2),
                addressing: [(); 3].map(|()| *random.pick(&Addressing::ALL)),
                ..Descriptor::default()
            };
            let descriptors = HashMap::from([(DESCRIPTOR, texture.to_words())]);
            let world = World { descriptors, seed, texel: tame_texel };
            let mut coordinate = |last: u32| {
                let size = if texture.normalised { 1.0 } else { last as f32 + 1.0 };
                (size * (random.below(1 << 20) as f32 / 3e5 - 1.25)).to_bits()
            };
            let fetches = [Geometry::One, Geometry::Two, Geometry::Three].map(|geometry| Fetch {
                sm: 0,
                tag: 0,
                descriptor: DESCRIPTOR,
                geometry,
                channels: texture.channels as usize,
                lanes: 0xff,
                points: std::array::from_fn(|_| texture.last.map(&mut coordinate)),
                ..Fetch::default()
            });
            let record = rig::run(bench, &config, &world, &fetches, &Weather::default())?;
            for (i, (_, _, response)) in (0..).zip(&record.results) {
                let fetch = &fetches[(i / texture.channels) as usize];
                for lane in fetch.active() {
                    let found = f64::from(f32::from_bits(response.data[lane].to_u32()));
                    let (exact, error) = filter(&world, fetch, lane, i % texture.channels);
                    prop_assert!(
                        (found - exact).abs() <= error,
                        "{found} for {exact}: {texture:?}"
                    );
                }
            }
            Ok(())
        })
    })
}
