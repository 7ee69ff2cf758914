//! The texture unit's timing.

use std::collections::HashMap;

use proptest::prelude::*;
use tesla_hw::graphics::TextureUnit;
use tesla_isa::texture::{Addressing, Descriptor, Storage};
use tesla_isa::{Config, Geometry};

use super::rig::{self, Fetch, Weather, World};
use super::{check_results, configs, stimulus};
use crate::harness::{Outcome, Runner};

const DESCRIPTOR: u32 = 0x8000_0000;

/// A filtered volume of bytes, whose rows are 64 bytes apart.
fn world(channels: u32) -> World {
    let texture = Descriptor {
        last: [0xffff, 3, 3],
        pitch: 64,
        storage: Storage::Byte,
        real: true,
        channels,
        linear: true,
        addressing: [Addressing::Clamp; 3],
        ..Descriptor::default()
    };
    let descriptors = HashMap::from([(DESCRIPTOR, texture.to_words())]);
    World { descriptors, seed: 1, texel: stimulus::tame_texel }
}

/// `count` fetches by the SMs in turn. Lane `l` of fetch `i` samples at `x(i, l)`.
fn fetches(
    config: &Config,
    (geometry, channels): (Geometry, usize),
    count: usize,
    x: impl Fn(usize, usize) -> u32,
) -> Vec<Fetch> {
    let fetch = |i| Fetch {
        sm: i % config.sms_per_tpc,
        tag: i as u8,
        descriptor: DESCRIPTOR,
        geometry,
        channels,
        lanes: 0xff,
        points: std::array::from_fn(|lane| [x(i, lane), 1f32.to_bits(), 1f32.to_bits()]),
        ..Fetch::default()
    };
    (0..count).map(fetch).collect()
}

pub fn reaches_its_rates(runner: &Runner) -> Outcome {
    const COUNT: usize = 300;
    let shapes = [(Geometry::One, 1), (Geometry::Two, 1), (Geometry::Two, 2), (Geometry::Two, 4)];
    runner.configs(configs()).try_for_each(|config| {
        let filters = config.texture_filter_units;
        let addressing = 8 / config.texture_address_units.min(filters);
        runner.check(TextureUnit::new(&config), 1, Just(()), |bench, ()| {
            for shape @ (geometry, channels) in shapes.into_iter().chain([(Geometry::Three, 1)]) {
                // With fewer sets, a quad's rows would meet in one.
                if geometry != Geometry::One && config.texture_cache_sets < 4 {
                    continue;
                }
                let world = world(channels as u32);
                let all = fetches(&config, shape, COUNT, |_, lane| (lane as f32).to_bits());
                rig::invalidate(bench);
                let mut run = |it| rig::run(bench, &config, &world, it, &Weather::default());
                let (warm, lone, stream) = (run(&all[..1])?, run(&all[..1])?, run(&all)?);
                if warm.misses > config.texture_cache_ways {
                    continue;
                }
                check_results(&world, &stream)?;

                let steps = channels * if geometry == Geometry::Three { 2 } else { 1 };
                let period = addressing.max(8 / filters * steps);
                let first_batch = addressing * filters / 8;
                let rest = (8 / filters - 1) * first_batch.max(steps);
                let latency = 12 + first_batch + rest + steps - 1 + config.texture_delay.max(2);
                prop_assert_eq!(lone.results[channels - 1].0 - lone.taken[0].0, latency);
                let ends = |fetch: usize| stream.results[fetch * channels].0;
                if geometry as usize <= period * config.sms_per_tpc && config.texture_delay <= 250 {
                    prop_assert_eq!(ends(COUNT - 1) - ends(0), (COUNT - 1) * period, "{:?}", shape);
                }
            }
            Ok(())
        })
    })
}

pub fn overlaps_misses(runner: &Runner) -> Outcome {
    runner.configs(configs()).try_for_each(|config| {
        runner.check(TextureUnit::new(&config), 1, Just(()), |bench, ()| {
            let world = world(1);
            let sector = |fetch, lane| 32 * (8 * fetch + lane) as u32;
            let all = fetches(&config, (Geometry::Index, 1), 24, sector);
            let weather = Weather { latency: (200, 0), ..Weather::default() };
            let record = rig::run(bench, &config, &world, &all, &weather)?;
            let lookups_hold = 64 * config.texture_filter_units;
            prop_assert_eq!(record.most_in_flight, lookups_hold.min(8 * config.texture_cache_sets));
            check_results(&world, &record)
        })
    })
}
