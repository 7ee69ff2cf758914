//! All that stands around a texture unit: the SMs, and a memory that answers in any order.

use std::collections::{HashMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::graphics::TextureEvents;
use tesla_hw::memory::link::{Purpose, Request, Response, SampleKind, Sampling, Sector};
use tesla_hw::prelude::{ToBits, Wire};
use tesla_hw::vocabulary;
use tesla_isa::graphics::sampler::Sampler;
use tesla_isa::texture::{DESCRIPTOR_BYTES, Descriptor};
use tesla_isa::{Config, Geometry};
use tesla_sim::engine::Bench;

use crate::harness::{Agent, Input, Output, Sink, Source, Stalls, cycle};
use crate::random::Random;

/// A fetch or a sample by eight lanes.
#[derive(Clone, Debug, Default)]
pub struct Fetch {
    pub sm: usize,
    pub tag: u8,
    /// The address of its descriptor.
    pub descriptor: u32,
    pub kind: SampleKind,
    pub geometry: Geometry,
    pub channels: usize,
    pub lanes: u8,
    pub points: [[u32; 3]; 8],
    /// Each lane's bias or level.
    pub extras: [u32; 8],
}

impl Fetch {
    /// The lanes that take part.
    pub fn active(&self) -> impl Iterator<Item = usize> + use<> {
        let lanes = self.lanes;
        (0..8).filter(move |lane| lanes >> lane & 1 == 1)
    }

    /// What a lane sends: the geometry's coordinates, and then the extra one.
    pub fn registers(&self, lane: usize) -> [u32; 4] {
        let axes = (self.geometry as usize).max(1);
        std::array::from_fn(|i| if i < axes { self.points[lane][i] } else { self.extras[lane] })
    }

    fn requests(&self) -> impl Iterator<Item = Request> {
        let has_extra = matches!(self.kind, SampleKind::Biased | SampleKind::Explicit);
        let axes = (self.geometry as usize).max(1) + usize::from(has_extra);
        let geometry = vocabulary::Geometry::load(&[self.geometry as u64], 0);
        (0..axes).map(move |axis| Request {
            purpose: Purpose::Sample,
            sampling: Sampling { geometry, last: axis + 1 == axes, kind: self.kind },
            address: (self.descriptor / DESCRIPTOR_BYTES).to_bits(),
            extra_sectors: (self.channels - 1).to_bits(),
            tag: self.tag.to_bits(),
            byte_mask: self.active().map(|lane| 0xf_u32 << (4 * lane)).sum::<u32>().to_bits(),
            data: Sector::from_fn(|lane| self.registers(lane)[axis].to_bits()),
            ..Request::default()
        })
    }
}

/// All 4 GiB of memory: descriptors, and around them words made from their addresses.
pub struct World {
    pub descriptors: HashMap<u32, [u32; 8]>,
    pub seed: u64,
    /// Makes a word of 64 random bits.
    pub texel: fn(u64) -> u32,
}

impl World {
    pub fn word(&self, address: u32) -> u32 {
        if let Some(words) = self.descriptors.get(&(address & !(DESCRIPTOR_BYTES - 1))) {
            return words[(address % DESCRIPTOR_BYTES / 4) as usize];
        }
        let stir = |bits: u64, _| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (self.texel)((0..3).fold(self.seed ^ u64::from(address), stir).rotate_left(32))
    }

    /// Puts whole sectors of `words` at `address`.
    pub fn plant(&mut self, address: u32, words: &[u32]) {
        for (i, &sector) in (0..).zip(words.as_chunks().0) {
            self.descriptors.insert(address.wrapping_add(i * DESCRIPTOR_BYTES), sector);
        }
    }

    pub fn sampler(&self, fetch: &Fetch) -> Sampler {
        Sampler::from_words(std::array::from_fn(|i| {
            self.word(fetch.descriptor.wrapping_add(4 * i as u32))
        }))
    }

    pub fn texture(&self, fetch: &Fetch) -> Descriptor {
        Descriptor::from_words(self.descriptors[&fetch.descriptor])
    }
}

/// How the unit's neighbours keep it waiting.
#[derive(Clone, Debug, Default)]
pub struct Weather {
    /// Of the samples, the results and the reads.
    pub stalls: [Stalls; 3],
    /// The least time that memory takes, and how much more it may.
    pub latency: (usize, usize),
    /// No SM takes a result in the first clocks.
    pub deaf_for: usize,
}

/// What a run showed.
#[derive(Default)]
pub struct Record {
    /// The fetches in the order in which the unit took them, each with the clock when it did.
    pub taken: Vec<(usize, Fetch)>,
    /// Each response with its clock and its SM.
    pub results: Vec<(usize, usize, Response)>,
    pub reads: Vec<Request>,
    pub most_in_flight: usize,
    pub hits: usize,
    pub misses: usize,
}

/// Starts a launch.
pub fn invalidate(bench: &mut Bench) {
    bench.poke("invalidate", true);
    bench.step();
    bench.poke("invalidate", false);
}

/// Runs `fetches` to their end, and a little longer.
pub fn run(
    bench: &mut Bench,
    config: &Config,
    world: &World,
    fetches: &[Fetch],
    weather: &Weather,
) -> Result<Record, TestCaseError> {
    /// Clocks without progress, beyond those that the weather and the delay explain.
    const PATIENCE: usize = 400;
    const AFTERMATH: usize = 20;
    let [early, late, slow] = weather.stalls.clone();
    let sms = 0..config.sms_per_tpc;
    let source = |sm| Source::new(bench, &format!("samples[{sm}]"), early.clone());
    let sink = |sm| Sink::new(bench, &format!("results[{sm}]"), late.clone());
    let mut sources: Vec<Source<Request>> = sms.clone().map(source).collect();
    let mut sinks: Vec<Sink<Response>> = sms.clone().map(sink).collect();
    let mut waiting = vec![VecDeque::new(); sms.len()];
    for fetch in fetches {
        let source = &mut sources[fetch.sm];
        source.extend(fetch.requests());
        waiting[fetch.sm].push_back((source.waiting.len(), fetch));
    }
    sms.for_each(|sm| Input::new(bench, &format!("results[{sm}].ready")).set(bench, false));
    let mut reads = Sink::<Request>::new(bench, "reads", slow);
    let mut fills = Source::<Response>::new(bench, "fills", Stalls::default());
    let events = Output::<TextureEvents>::new(bench, "events");

    let (mut record, mut random) = (Record::default(), Random::new(world.seed));
    let (mut in_flight, mut clock, mut progress) = (vec![], 0, weather.deaf_for);
    let expected: usize = fetches.iter().map(|fetch| fetch.channels).sum();
    let patience = PATIENCE + config.texture_delay + weather.latency.0 + weather.latency.1;
    while record.results.len() < expected || clock < progress + AFTERMATH {
        prop_assert!(clock < progress + patience, "the unit hangs");
        let counted = events.get(bench);
        record.hits += counted.hits.index();
        record.misses += counted.misses.index();
        let mut agents: Vec<&mut dyn Agent> = vec![&mut reads, &mut fills];
        agents.extend(sources.iter_mut().map(|it| it as &mut dyn Agent));
        if clock >= weather.deaf_for {
            agents.extend(sinks.iter_mut().map(|it| it as &mut dyn Agent));
        }
        cycle(bench, &mut agents)?;
        prop_assert!(fills.waiting.is_empty(), "a fill was refused");

        for (sm, queue) in waiting.iter_mut().enumerate() {
            if let Some((_, fetch)) = queue.pop_front_if(|(end, _)| *end == sources[sm].sent) {
                record.taken.push((clock, fetch.clone()));
            }
            for response in sinks[sm].received.drain(..) {
                record.results.push((clock, sm, response));
                progress = clock;
            }
        }
        for read in reads.received.drain(..) {
            let (least, spread) = weather.latency;
            in_flight.push((clock + least + random.below(spread + 1), read));
            record.reads.push(read);
            progress = progress.max(clock);
        }
        record.most_in_flight = record.most_in_flight.max(in_flight.len());
        if let Some(first) = in_flight.iter().position(|&(due, _)| due <= clock) {
            fills.extend([answer(world, in_flight.remove(first).1)]);
            progress = progress.max(clock);
        }
        bounded(&record, expected)?;
        clock += 1;
    }
    Ok(record)
}

/// Ends a run in which the unit makes progress for ever.
fn bounded(record: &Record, results: usize) -> TestCaseResult {
    /// Eight corners in two levels for each lane, and the sampler.
    const READS_FOR_A_RESULT: usize = 131;
    prop_assert!(record.results.len() <= results, "there are too many results");
    prop_assert!(record.reads.len() <= results * READS_FOR_A_RESULT, "there are too many reads");
    Ok(())
}

fn answer(world: &World, read: Request) -> Response {
    let word = |i| world.word(read.address.to_u32() * DESCRIPTOR_BYTES + 4 * i as u32).to_bits();
    Response { tag: read.tag, last: true, data: Sector::from_fn(word), ..Response::default() }
}
