//! The texture unit.

mod rates;
mod rig;
mod sampling;
mod stimulus;
mod textbook;

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::graphics::TextureUnit;
use tesla_hw::memory::link::{Purpose, Request, SECTOR_BYTES};
use tesla_isa::Config;
use tesla_model::Sample as TextureSample;

use super::drawing::waking;
use crate::harness::{Outcome, Runner, Stalls};
use crate::random::Random;
use rates::{overlaps_misses, reaches_its_rates};
use rig::{Fetch, Record, Weather, World};
use sampling::{
    finds_the_level_of_detail, samples_as_the_model, samples_as_the_textbook, samples_at_its_rates,
};
use textbook::filters_as_the_textbook;

/// The entries of a descriptor cache.
const DESCRIPTORS: usize = 4;

/// `mini`'s, the real chips', the least of everything, and one without graphics.
fn configs() -> [Config; 6] {
    let mut least = Config::mini();
    (least.sms_per_tpc, least.texture_delay) = (4, 0);
    (least.texture_address_units, least.texture_filter_units) = (2, 1);
    (least.texture_cache_sets, least.texture_cache_ways) = (1, 1);
    let mut plain = Config::mini();
    plain.graphics = false;
    [Config::mini(), Config::g80(), Config::gt200(), Config::gf100(), least, plain]
}

/// A set of lines, of which a miss replaces the oldest.
#[derive(Clone, Default)]
struct Lines {
    held: VecDeque<u32>,
    read: Vec<u32>,
    hits: usize,
}

impl Lines {
    fn look_up(&mut self, sector: u32, ways: usize) {
        if self.held.contains(&sector) {
            self.hits += 1;
        } else {
            self.read.push(sector);
            self.held.push_front(sector);
            self.held.truncate(ways);
        }
    }
}

fn sample(world: &World, fetch: &Fetch, lane: usize) -> TextureSample {
    TextureSample::new(world.texture(fetch), fetch.geometry, fetch.points[lane])
}

fn check_results(world: &World, record: &Record) -> TestCaseResult {
    let channels = record.taken.iter().flat_map(|(_, it)| (0..it.channels).map(move |c| (it, c)));
    for ((fetch, channel), (_, sm, response)) in channels.zip(&record.results) {
        let head = (*sm, response.tag.index(), response.sector.index());
        prop_assert_eq!(head, (fetch.sm, fetch.tag.into(), channel));
        prop_assert_eq!((response.write, response.last), (false, channel + 1 == fetch.channels));
        for lane in fetch.active() {
            let sample = sample(world, fetch, lane);
            let expected = sample.channel(channel as u32, |address| world.word(address));
            let (found, point) = (response.data[lane].to_u32(), fetch.points[lane]);
            prop_assert_eq!(
                found,
                expected,
                "channel {} at {:x?} of {:x?}",
                channel,
                point,
                sample
            );
        }
    }
    Ok(())
}

fn check_reads(config: &Config, world: &World, record: &Record) -> TestCaseResult {
    let sector = |address: u32| address / SECTOR_BYTES as u32;
    let (units, ways) = (config.texture_filter_units, config.texture_cache_ways);
    let mut descriptors = Lines::default();
    let mut sets = vec![Lines::default(); config.texture_cache_sets];
    for (_, fetch) in &record.taken {
        descriptors.look_up(sector(fetch.descriptor), DESCRIPTORS);
        for batch in 0..8 / units {
            let lanes = fetch.active().filter(|lane| lane / units == batch);
            let samples: Vec<_> = lanes.map(|lane| sample(world, fetch, lane)).collect();
            for (channel, plane) in (0..fetch.channels as u32).flat_map(|c| [(c, 0), (c, 4)]) {
                let corners = |it| (plane..plane + 4).map(move |corner| (it, corner));
                let addresses = samples.iter().flat_map(corners).rev();
                let mut seen = vec![];
                for wanted in addresses.filter_map(|(it, at)| it.address(channel, at)).map(sector) {
                    if !seen.contains(&wanted) {
                        seen.push(wanted);
                        sets[wanted as usize % config.texture_cache_sets].look_up(wanted, ways);
                    }
                }
            }
        }
    }
    prop_assert_eq!(record.hits, sets.iter().map(|set| set.hits).sum::<usize>());
    prop_assert_eq!(record.misses, sets.iter().map(|set| set.read.len()).sum::<usize>());

    // A tag's upper bits say who reads.
    let mut found = vec![vec![]; 32];
    for &read @ Request { address, tag, .. } in &record.reads {
        prop_assert_eq!(
            read,
            Request { purpose: Purpose::Texel, address, tag, ..Request::default() }
        );
        found[tag.index() / 8].push(address.to_u32());
    }
    sets.resize(16, Lines::default());
    sets.push(descriptors);
    sets.resize(32, Lines::default());
    prop_assert_eq!(found, sets.into_iter().map(|set| set.read).collect::<Vec<_>>());
    Ok(())
}

fn equals_the_model(runner: &Runner) -> Outcome {
    runner.configs(configs()).try_for_each(|config| {
        let quick = if config.texture_filter_units == 2 && config.graphics { 24 } else { 4 };
        let cases = (any::<u64>().no_shrink(), [Stalls::any(), Stalls::any(), Stalls::any()]);
        runner.check(TextureUnit::new(&config), quick, cases, |bench, (seed, stalls)| {
            let random = &mut Random::new(seed);
            let launches =
                [stimulus::anything(random, &config, 60), stimulus::crowd(random, &config, 80)];
            for (mut world, mut fetches) in launches {
                // The last fetches come again in a new launch, to find other texels.
                for _ in 0..2 {
                    let latency = (random.below(20), *random.pick(&[0, 10, 10, 150]));
                    let deaf_for = *random.pick(&[0, 0, 0, 5 * fetches.len()]);
                    let weather = Weather { stalls: stalls.clone(), latency, deaf_for };
                    rig::invalidate(bench);
                    let record = rig::run(bench, &config, &world, &fetches, &weather)?;
                    check_results(&world, &record)?;
                    check_reads(&config, &world, &record)?;
                    runner.count("vectors", 8 * record.results.len());
                    world.seed += 1;
                    fetches = fetches.into_iter().rev().take(12).collect();
                }
            }
            Ok(())
        })
    })
}

fn wakes_in_any_state(runner: &Runner) -> Outcome {
    samples_as_the_model(&waking(runner))
}

crate::properties! {
    "texture-unit" {
        equals_the_model:
            "For any descriptor, coordinates, stalls and order of fills, each result is the model's, and the reads are those of a plain first-in, first-out cache.",
        filters_as_the_textbook:
            "A filtered sample is that of a filter in double precision, to within the weights' rounding.",
        #[ours] reaches_its_rates: "Hits take the stated latency, and come at the units' full rates.",
        #[ours] overlaps_misses: "Each set has eight misses in flight at once.",
        samples_as_the_model:
            "For any sampler, quads, stalls and order of fills, each result is the model's, and the unit reads only the texels that count.",
        wakes_in_any_state: "The same from any power-up contents.",
        finds_the_level_of_detail: "A quad's level of detail is within 1.5/256 of the exact one.",
        samples_as_the_textbook:
            "A sample with levels is that of OpenGL's formulas in double precision, to within the weights' rounding.",
        #[ours] samples_at_its_rates: "Samples that hit come at the stated rates.",
    }
}
