//! How fast the texture unit samples.

use std::array::from_fn;

use proptest::prelude::*;
use tesla_hw::graphics::TextureUnit;
use tesla_hw::memory::link::SampleKind;
use tesla_isa::graphics::sampler::{LevelFilter, Sampler, Swizzle};
use tesla_isa::{Config, Geometry};

use super::check_results;
use crate::harness::{Outcome, Runner};
use crate::properties::texture::rig::{self, Fetch, Weather, World};

const SAMPLER: u32 = 0x8000_0000;
const COUNT: usize = 60;

/// A sample's kind, channels and levels, and the clocks for eight lanes on `g80` and on `gt200`.
const RATES: [(SampleKind, usize, usize, [usize; 2]); 5] = [
    (SampleKind::Derived, 4, 1, [4, 4]),
    (SampleKind::Derived, 4, 2, [8, 8]),
    (SampleKind::Derived, 1, 1, [4, 3]),
    (SampleKind::Derived, 1, 2, [6, 4]),
    (SampleKind::Explicit, 1, 1, [2, 1]),
];

pub fn samples_at_its_rates(runner: &Runner) -> Outcome {
    let sampler = Sampler {
        last: [63, 63, 0],
        last_level: 1,
        swizzle: from_fn(|channel| Swizzle::ALL[channel]),
        normalised: true,
        magnify_linear: true,
        minify_linear: true,
        level_filter: LevelFilter::Linear,
        greatest: i16::MAX,
        levels: from_fn(|level| (level as u32) << 16),
        ..Sampler::default()
    };
    let mut world = World { descriptors: Default::default(), seed: 1, texel: |bits| bits as u32 };
    world.plant(SAMPLER, &sampler.to_words());
    let chips = [Config::g80(), Config::gt200()];
    runner.configs(chips.clone()).filter(|config| chips.contains(config)).try_for_each(|config| {
        runner.check(TextureUnit::new(&config), 1, Just(()), |bench, ()| {
            for (kind, channels, levels, periods) in RATES {
                let step = if levels == 1 { 1.0 } else { 1.5 };
                let place = |pixel: usize| ((2.0 + step * pixel as f32) / 64.0).to_bits();
                let fetch = |i| Fetch {
                    sm: i % config.sms_per_tpc,
                    descriptor: SAMPLER,
                    kind,
                    geometry: Geometry::Two,
                    channels,
                    lanes: 0xff,
                    points: from_fn(|lane| {
                        [place(lane / 4 * 2 + lane % 2), place(lane / 2 % 2), 0]
                    }),
                    ..Fetch::default()
                };
                let all: Vec<_> = (0..COUNT).map(fetch).collect();
                rig::invalidate(bench);
                let mut run = |it| rig::run(bench, &config, &world, it, &Weather::default());
                check_results(&world, &run(&all[..1])?)?;
                let stream = run(&all)?;
                let ends = |fetch: usize| stream.results[fetch * channels].0;
                let period = periods[usize::from(config == Config::gt200())];
                let found = ends(COUNT - 1) - ends(0);
                prop_assert_eq!(found, (COUNT - 1) * period, "{:?}", (kind, channels, levels));
            }
            Ok(())
        })
    })
}
