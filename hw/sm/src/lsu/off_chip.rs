//! The steps that leave the SM: global and local ones, and texture fetches.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Change, Purpose, Request, Response, Sampling, SectorAddress};
use tesla_vocabulary::Geometry;

use super::load_queue::LoadQueue;
use super::packer::{MaskedSector, pack};
use super::records::{Loaded, Step, WarpAccess};

/// Turns steps into requests, one a clock.
///
/// | Access | Requests |
/// |---|---|
/// | load | one for the transaction, with its first step |
/// | store | one for each group of lanes, when their words have been gathered |
/// | atomic | one for the transaction, when its operands have been gathered |
/// | texture | one for each coordinate |
///
/// A fence waits here until every request has been answered.
#[derive(LogicBlock, Part)]
pub struct OffChip {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The steps.
    pub steps: Receiver<Step>,
    /// The requests.
    pub requests: Sender<Request>,
    /// Their answers.
    pub response: Signal<In, Maybe<Response>>,
    /// The steps of all but stores, in order, with their words.
    pub results: Sender<Loaded>,
    /// Every write has been answered.
    pub stores_done: Signal<Out, bool>,

    loads: LoadQueue,
    /// What earlier steps have put into the next request.
    gathered: Reg<Shader, MaskedSector>,
    writes_in_flight: Reg<Shader, Bits<8>>,
    /// By the coalescing rule, threads can store to parts of one word.
    shares_words: bool,
}

impl OffChip {
    /// The path, with the configuration's room for loads in flight.
    pub fn new(config: &Config) -> Self {
        Self {
            loads: LoadQueue::new(config.load_sectors),
            shares_words: config.segment_coalescing,
            ..Self::default()
        }
    }
}

impl Logic for OffChip {
    #[hdl_gen]
    fn update(&mut self) {
        let (step, in_flight) = (self.steps.data.val(), self.writes_in_flight.q());
        let WarpAccess { store, fence, atomic, operation, sample, geometry, last_word, .. } =
            step.access;
        self.stores_done.next = !in_flight.any();

        let packed = pack(step, self.gathered.q(), self.shares_words);
        let leader: SectorAddress = step.leader.get_bits(5);
        let first_sector = leader & !step.extra_sectors.resize();
        let last_coordinate: Bits<2> = match geometry {
            Geometry::Two => 1.into(),
            Geometry::Three => 2.into(),
            _ => 0.into(),
        };
        let (purpose, address, due) = if store {
            (Purpose::Data, first_sector | step.sector.resize(), step.ends_group)
        } else if atomic {
            (Purpose::Atomic, first_sector, step.ends_pass)
        } else if sample {
            (Purpose::Sample, leader, step.count <= last_coordinate)
        } else {
            (Purpose::Data, first_sector, step.begins_pass)
        };
        let request = Request {
            write: store,
            purpose,
            change: Change { operation, wide: atomic && last_word.get_bit(0) },
            sampling: Sampling { geometry, last: sample && step.count == last_coordinate },
            address,
            extra_sectors: if store { 0.into() } else { step.extra_sectors },
            tag: self.loads.tag.val(),
            byte_mask: packed.bytes,
            data: packed.data,
        };

        let sends = due && step.lanes.any();
        /// Nothing but the request could hold the step back.
        let clear = match (store, fence) {
            (true, true) => !in_flight.any() && self.loads.empty.val(),
            (true, false) => !in_flight.all(),
            _ => self.loads.has_room.val(),
        };
        self.requests.offer(self.steps.valid.val() && sends && clear, request);
        self.steps.accept(clear && (!sends || self.requests.ready.val()));
        let taken = self.steps.fire();
        if taken && step.access.writes() {
            self.gathered.set(if sends {
                MaskedSector { bytes: 0.into(), ..self.gathered.q() }
            } else {
                packed
            });
        }

        let response = self.response.val();
        let with_sent = if taken && store && sends { in_flight + 1 } else { in_flight };
        self.writes_in_flight.set(if response.valid && response.data.write {
            with_sent - 1
        } else {
            with_sent
        });
        self.loads.step.next = step;
        self.loads.push.next = taken && !store;
        self.loads.response.next = response.when(!response.data.write);
        connect(&mut self.loads.results, &mut self.results);
    }
}
