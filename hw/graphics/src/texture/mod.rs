//! The texture unit. [`tesla_isa::texture`] specifies its arithmetic.

mod address_unit;
mod addresser;
mod axis;
mod cache;
mod descriptors;
mod filter;
mod intake;
mod number;
mod outlet;
mod records;
mod set;
mod setup;
mod stepper;
mod taps;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Purpose, Request, Response, Tag};

pub use records::TextureEvents;

use addresser::Addresser;
use cache::TextureCache;
use descriptors::DescriptorCache;
use filter::FilterUnit;
use intake::Intake;
use outlet::Outlet;
use records::{Fetch, Fill, Filtering, Miss, Route, Ticket};
use stepper::Stepper;

/// A TPC's texture unit: address units, an L1 cache and filter units.
///
/// Core domain. It addresses `texture_address_units` samples a clock, and filters one channel of
/// `texture_filter_units`. Fetches are answered in the order in which it takes them. With eight of
/// each unit, a hit takes 13 clocks from its last request, and then `texture_delay`.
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

    intakes: Vec<Intake>,
    fetches: Box<Merge<Core, Fetch>>,
    descriptors: Box<DescriptorCache>,
    addresser: Box<Addresser>,
    stepper: Box<Stepper>,
    cache: Box<TextureCache>,
    filtering: Signal<Local, Maybe<Filtering>>,
    filters: Vec<FilterUnit>,
    routes: Delay<Core, Route>,
    outlet: Box<Outlet>,

    /// The descriptor cache's, then each set's.
    misses: Merge<Core, Miss>,
    texel_read: Constant<Request>,
    tag_of_read: Cast<Ticket, Tag>,
    ticket_of_fill: Cast<Tag, Ticket>,
    fill: Signal<Local, Maybe<Fill>>,
}

impl TextureUnit {
    /// The unit for `sms_per_tpc` SMs.
    pub fn new(config: &Config) -> Self {
        let (sms, lanes) = (config.sms_per_tpc, config.texture_filter_units);
        let (sets, ways) = (config.texture_cache_sets, config.texture_cache_ways);
        let latency = cache::READ_LATENCY + filter::LATENCY;
        Self {
            samples: repeat(sms, Receiver::default),
            results: repeat(sms, Sender::default),
            intakes: repeat(sms, Intake::default),
            fetches: Box::new(Merge::new(sms)),
            descriptors: Box::new(DescriptorCache::new()),
            addresser: Box::new(Addresser::new(config.texture_address_units, lanes)),
            stepper: Box::new(Stepper::new(lanes)),
            cache: Box::new(TextureCache::new(sets, ways, lanes)),
            filters: repeat(lanes, FilterUnit::new),
            routes: Delay::new(filter::LATENCY),
            outlet: Box::new(Outlet::new(sms, lanes, config.texture_delay, latency)),
            misses: Merge::new(1 + sets),
            texel_read: Constant::new(Request { purpose: Purpose::Texel, ..Request::default() }),
            ..Self::default()
        }
    }
}

impl Logic for TextureUnit {
    #[hdl_gen]
    fn update(&mut self) {
        for sm in 0..self.intakes.len() {
            self.intakes[sm].sm.next = sm.to_bits::<2>();
            connect(&mut self.samples[sm], &mut self.intakes[sm].samples);
            connect(&mut self.intakes[sm].fetches, &mut self.fetches.push[sm]);
            connect(&mut self.outlet.results[sm], &mut self.results[sm]);
        }

        self.descriptors.invalidate.next = self.invalidate.val();
        self.descriptors.wanted.next.valid = self.fetches.pop.valid.val();
        self.descriptors.wanted.next.data = self.fetches.pop.data.val().descriptor;
        self.addresser.fetches.valid.next = self.descriptors.found.val().valid;
        self.addresser.fetches.data.next = self.fetches.pop.data.val();
        self.addresser.descriptor.next = self.descriptors.found.val().data;
        self.fetches.pop.ready.next =
            self.descriptors.found.val().valid && self.addresser.fetches.ready.val();
        connect(&mut self.addresser.batches, &mut self.stepper.batches);
        connect(&mut self.stepper.steps, &mut self.cache.steps);

        self.cache.invalidate.next = self.invalidate.val();
        self.cache.room.next = self.outlet.room.val();
        self.events.next = self.cache.events.val();
        self.filtering.next.valid = self.cache.step.val().valid;
        self.filtering.next.data = self.cache.step.val().data.filtering;
        for lane in 0..self.filters.len() {
            self.stepper.footprints[lane].next = self.addresser.footprints[lane].val();
            self.cache.addresses[lane].next = self.stepper.quads[lane].val();
            self.filters[lane].filtering.next = self.filtering.val();
            self.filters[lane].texels.next = self.cache.texels[lane].val();
            self.outlet.words[lane].next = self.filters[lane].result.val();
        }
        self.routes.d.next.valid = self.filtering.val().valid && !self.filtering.val().data.front;
        self.routes.d.next.data = self.cache.step.val().data.route;
        self.outlet.route.next = self.routes.q.val();

        connect(&mut self.descriptors.misses, &mut self.misses.push[0]);
        for set in 0..self.cache.misses.len() {
            connect(&mut self.cache.misses[set], &mut self.misses.push[set + 1]);
        }
        self.tag_of_read.from.next = self.misses.pop.data.val().ticket;
        self.reads.valid.next = self.misses.pop.valid.val();
        self.reads.data.next = self.texel_read.val();
        self.reads.data.next.address = self.misses.pop.data.val().address;
        self.reads.data.next.tag = self.tag_of_read.to.val();
        self.misses.pop.ready.next = self.reads.ready.val();

        self.fills.ready.next = true;
        self.ticket_of_fill.from.next = self.fills.data.val().tag;
        self.fill.next.valid = self.fills.valid.val();
        self.fill.next.data.ticket = self.ticket_of_fill.to.val();
        self.fill.next.data.data = self.fills.data.val().data;
        self.descriptors.fill.next = self.fill.val();
        self.cache.fill.next = self.fill.val();
    }
}
