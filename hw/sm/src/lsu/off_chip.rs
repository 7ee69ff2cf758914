//! The steps that leave the SM: global and local ones, and texture fetches.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Purpose, Request, Response, SectorAddress};
use tesla_vocabulary::Geometry;

use super::load_queue::LoadQueue;
use super::packer::{Packer, Parcel};
use super::records::{Access, Loaded, Step};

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
    packer: Packer,
    /// What earlier steps have put into the next request.
    gathered: Reg<Shader, Parcel>,
    writes_in_flight: Reg<Shader, Bits<8>>,

    step: Signal<Local, Step>,
    access: Signal<Local, Access>,
    leader: Signal<Local, SectorAddress>,
    last_coordinate: Signal<Local, Bits<2>>,
    sends: Signal<Local, bool>,
    /// Nothing but the request could hold the step back.
    clear: Signal<Local, bool>,
    taken: Signal<Local, bool>,
    in_flight: Signal<Local, Bits<8>>,
}

impl OffChip {
    /// The path, with the configuration's room for loads in flight.
    pub fn new(config: &Config) -> Self {
        Self {
            loads: LoadQueue::new(config.load_sectors),
            packer: Packer::new(config.segment_coalescing),
            ..Self::default()
        }
    }
}

impl Logic for OffChip {
    #[hdl_gen]
    fn update(&mut self) {
        self.step.next = self.steps.data.val();
        self.access.next = self.step.val().access;
        self.stores_done.next = !self.writes_in_flight.q.val().any();
        self.packer.step.next = self.step.val();
        self.packer.earlier.next = self.gathered.q.val();
        self.leader.next = self.step.val().leader.get_bits::<27>(5);
        match self.access.val().geometry {
            Geometry::Two => self.last_coordinate.next = 1.into(),
            Geometry::Three => self.last_coordinate.next = 2.into(),
            _ => self.last_coordinate.next = 0.into(),
        }

        self.requests.data.next.write = self.access.val().store;
        self.requests.data.next.purpose = Purpose::Data;
        self.requests.data.next.change.operation = self.access.val().operation;
        self.requests.data.next.change.wide =
            self.access.val().atomic && self.access.val().last_word.get_bit(0);
        self.requests.data.next.sampling.geometry = self.access.val().geometry;
        self.requests.data.next.sampling.last =
            self.access.val().sample && self.step.val().count == self.last_coordinate.val();
        self.requests.data.next.address =
            self.leader.val() & !bit_cast::<27, 2>(self.step.val().extra_sectors);
        self.requests.data.next.extra_sectors = self.step.val().extra_sectors;
        self.requests.data.next.tag = self.loads.tag.val();
        self.requests.data.next.byte_mask = self.packer.parcel.val().bytes;
        self.requests.data.next.data = self.packer.parcel.val().data;
        self.sends.next = self.step.val().begins_pass;
        self.clear.next = self.loads.has_room.val();
        if self.access.val().store {
            self.requests.data.next.address = (self.leader.val()
                & !bit_cast::<27, 2>(self.step.val().extra_sectors))
                | bit_cast::<27, 2>(self.step.val().sector);
            self.requests.data.next.extra_sectors = 0.into();
            self.sends.next = self.step.val().ends_group;
            self.clear.next = !self.writes_in_flight.q.val().all();
            if self.access.val().fence {
                self.clear.next = self.stores_done.val() && self.loads.empty.val();
            }
        } else if self.access.val().atomic {
            self.requests.data.next.purpose = Purpose::Atomic;
            self.sends.next = self.step.val().ends_pass;
        } else if self.access.val().sample {
            self.requests.data.next.purpose = Purpose::Sample;
            self.requests.data.next.address = self.leader.val();
            self.sends.next = self.step.val().count <= self.last_coordinate.val();
        }
        self.sends.next = self.sends.val() && self.step.val().lanes.any();
        self.requests.valid.next = self.steps.valid.val() && self.sends.val() && self.clear.val();
        self.steps.ready.next =
            self.clear.val() && (!self.sends.val() || self.requests.ready.val());

        self.taken.next = self.steps.valid.val() && self.steps.ready.val();
        self.in_flight.next = self.writes_in_flight.q.val();
        if self.taken.val() && (self.access.val().store || self.access.val().atomic) {
            if self.sends.val() {
                self.gathered.d.next.bytes = 0.into();
            } else {
                self.gathered.d.next = self.packer.parcel.val();
            }
        }
        if self.taken.val() && self.access.val().store && self.sends.val() {
            self.in_flight.next = self.in_flight.val() + 1;
        }
        if self.response.val().valid && self.response.val().data.write {
            self.in_flight.next = self.in_flight.val() - 1;
        }
        self.writes_in_flight.d.next = self.in_flight.val();

        self.loads.step.next = self.step.val();
        self.loads.push.next = self.taken.val() && !self.access.val().store;
        self.loads.response.next = self.response.val();
        self.loads.response.next.valid =
            self.response.val().valid && !self.response.val().data.write;
        connect(&mut self.loads.results, &mut self.results);
    }
}
