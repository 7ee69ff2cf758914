//! The texture unit. [`tesla_isa::texture`] specifies its arithmetic, and
//! [`tesla_isa::graphics::sampler`] what graphics adds.

mod address_generator;
mod address_unit;
mod axis;
mod cache;
mod descriptors;
mod fetch_assembler;
mod filter;
mod number;
mod records;
mod response_queue;
mod sampling;
mod sequencer;
mod set;
mod taps;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Purpose, Request, Response, SampleKind};

pub use records::TextureEvents;

use address_generator::AddressGenerator;
use cache::TextureCache;
use descriptors::DescriptorCache;
use fetch_assembler::FetchAssembler;
use filter::FilterUnit;
use records::{Descriptor, Fetch, Fill, Miss, Route};
use response_queue::ResponseQueue;
use sampling::SampleSetup;
use sequencer::ChannelSequencer;

/// A TPC's texture unit: address units, an L1 cache and filter units.
///
/// Core domain. It addresses `texture_address_units` samples a clock, and filters one channel of
/// `texture_filter_units`. Fetches are answered in the order in which it takes them. With eight of
/// each unit, a hit takes 13 clocks from its last request, and then `texture_delay`. A chip with
/// graphics also samples textures with levels, which takes two clocks more if derivatives choose them.
#[derive(LogicBlock, Part)]
pub struct TextureUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Empties the caches. Only while no fetch is under way.
    pub invalidate: Signal<In, bool>,
    /// Each SM's requests, as [`tesla_memory::link::Sampling`] describes them.
    pub samples: Vec<Receiver<Request>>,
    /// The responses to each SM.
    pub results: Vec<Sender<Response>>,
    /// Reads of one sector each, for texels and descriptors.
    pub reads: Sender<Request>,
    /// Their data, in any order. It is always ready.
    pub fills: Receiver<Response>,
    /// The last clock's lookups in the L1.
    pub events: Signal<Out, TextureEvents>,

    assemblers: Vec<FetchAssembler>,
    fetches: Box<Merge<Core, Fetch>>,
    descriptors: Box<DescriptorCache<1>>,
    setup: Option<Box<SampleSetup>>,
    address_generator: Box<AddressGenerator>,
    sequencer: Box<ChannelSequencer>,
    cache: Box<TextureCache>,
    filters: Vec<FilterUnit>,
    routes: Delay<Core, Route>,
    responses: Box<ResponseQueue>,

    /// The descriptor cache's, each set's, and the sampler cache's.
    misses: Merge<Core, Miss>,
}

impl TextureUnit {
    /// The unit for `sms_per_tpc` SMs.
    pub fn new(config: &Config) -> Self {
        let (sms, lanes) = (config.sms_per_tpc, config.texture_filter_units);
        let (sets, ways) = (config.texture_cache_sets, config.texture_cache_ways);
        let latency = cache::READ_LATENCY + filter::LATENCY;
        let graphics = config.has_graphics();
        Self {
            samples: repeat(sms, Receiver::default),
            results: repeat(sms, Sender::default),
            assemblers: repeat(sms, || FetchAssembler::new(graphics)),
            fetches: Box::new(Merge::new(sms)),
            setup: graphics.then(Box::default),
            address_generator: Box::new(AddressGenerator::new(
                config.texture_address_units,
                lanes,
                graphics,
            )),
            sequencer: Box::new(ChannelSequencer::new(lanes, graphics)),
            cache: Box::new(TextureCache::new(sets, ways, lanes, graphics)),
            filters: repeat(lanes, || FilterUnit::new(graphics)),
            routes: Delay::new(filter::LATENCY),
            responses: Box::new(ResponseQueue::new(sms, lanes, config.texture_delay, latency)),
            misses: Merge::new(1 + sets + usize::from(graphics)),
            ..Self::default()
        }
    }
}

impl Logic for TextureUnit {
    #[hdl_gen]
    fn update(&mut self) {
        for (sm, assembler) in self.assemblers.iter_mut().enumerate() {
            assembler.sm.next = sm.to_bits();
            connect(&mut self.samples[sm], &mut assembler.samples);
            connect(&mut assembler.fetches, &mut self.fetches.push[sm]);
            connect(&mut self.responses.results[sm], &mut self.results[sm]);
        }

        self.fills.accept(true);
        let fill = self.fills.offered().map(|it| Fill { tag: it.tag.cast(), data: it.data });

        // A fetch waits for its descriptor, or a sample for its set-up, and then gets its addresses.
        let fetch = self.fetches.pop.offered();
        assert!(
            !(self.invalidate.val() && fetch.valid),
            "no fetch waits while the caches are emptied"
        );
        self.descriptors.invalidate.next = self.invalidate.val();
        self.descriptors.wanted.next = fetch.map(|it| it.descriptor);
        self.descriptors.fill.next = fill.when(fill.data.tag.descriptor);
        let (descriptor, taken) =
            (self.descriptors.found.val(), self.address_generator.fetches.fire());
        let mut prepared = descriptor.valid;
        if let (Some(setup), Some(mipmap)) = (&mut self.setup, &mut self.address_generator.mipmap) {
            let is_sample = fetch.data.kind != SampleKind::Fetch;
            self.descriptors.wanted.next.valid = fetch.valid && !is_sample;
            self.descriptors.fill.next.valid = fill.valid && fill.data.tag.descriptor && !is_sample;
            setup.invalidate.next = self.invalidate.val();
            setup.fetch.next = fetch.when(is_sample);
            setup.fill.next = fill.when(fill.data.tag.descriptor && is_sample);
            setup.taken.next = taken && is_sample;
            connect(&mut setup.misses, &mut self.misses.push[1 + self.cache.misses.len()]);
            mipmap.next = setup.mipmap.val();
            prepared |= setup.mipmap.val().valid;
        }
        self.address_generator.fetches.offer(prepared, fetch.data);
        self.address_generator.descriptor.next = descriptor.data.cast::<Descriptor>();
        self.fetches.pop.accept(taken);
        connect(&mut self.address_generator.batches, &mut self.sequencer.batches);
        connect(&mut self.sequencer.steps, &mut self.cache.steps);

        // Each step's texels come from the cache, and go through the filters.
        self.cache.invalidate.next = self.invalidate.val();
        self.cache.fill.next = fill;
        self.cache.room.next = self.responses.room.val();
        self.events.next = self.cache.events.val();
        let step = self.cache.step.val();
        for (lane, filter) in self.filters.iter_mut().enumerate() {
            self.sequencer.footprints[lane].next = self.address_generator.footprints[lane].val();
            self.cache.addresses[lane].next = self.sequencer.quads[lane].val();
            filter.filtering.next = step.map(|it| it.filtering);
            filter.texels.next = self.cache.texels[lane].val();
            self.responses.words[lane].next = filter.result.val();
        }
        let filtering = step.data.filtering;
        let route = step.map(|it| it.route).when(!filtering.front && !filtering.pass.fine);
        self.responses.route.next = self.routes.delay(route);

        // The caches' misses share the way to memory.
        connect(&mut self.descriptors.misses, &mut self.misses.push[0]);
        for set in 0..self.cache.misses.len() {
            connect(&mut self.cache.misses[set], &mut self.misses.push[set + 1]);
        }
        let Miss { address, tag } = self.misses.pop.data.val();
        let read =
            Request { address, tag: tag.cast(), purpose: Purpose::Texel, ..Request::default() };
        self.reads.offer(self.misses.pop.valid.val(), read);
        self.misses.pop.accept(self.reads.ready.val());
    }
}
