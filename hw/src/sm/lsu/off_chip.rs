//! The steps that go to memory: global and local ones.

use super::load_queue::LoadQueue;
use super::records::{Loaded, Step};
use super::route::Route;
use crate::link::{Request, Response, SECTOR_BYTES, SECTOR_WORDS, Sector};
use crate::prelude::*;

/// Turns steps into requests, one a clock.
///
/// A load's transaction is one read, sent with its first step. A store's steps are gathered into
/// sectors, each of which is a write. A fence waits here until every write has been answered.
#[derive(LogicBlock, Part)]
pub struct OffChip {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The steps.
    pub steps: Receiver<Step>,
    /// The reads and writes.
    pub requests: Sender<Request>,
    /// Their answers.
    pub response: Signal<In, Maybe<Response>>,
    /// The loads' steps, in order, with their words.
    pub results: Sender<Loaded>,
    /// Every write has been answered.
    pub stores_done: Signal<Out, bool>,

    loads: LoadQueue,
    routes: Vec<Route>,
    /// What the earlier words of a wide store have put into the sector.
    gathered: Reg<Shader, Sector>,
    gathered_bytes: Reg<Shader, Bits<SECTOR_BYTES>>,
    writes_in_flight: Reg<Shader, Bits<16>>,

    blank: Constant<Request>,
    step: Signal<Local, Step>,
    sends: Signal<Local, bool>,
    /// Nothing but the request could hold the step back.
    clear: Signal<Local, bool>,
    sector: Signal<Local, Sector>,
    bytes: Signal<Local, Bits<SECTOR_BYTES>>,
    in_flight: Signal<Local, Bits<16>>,
}

impl OffChip {
    /// The path, with room for this many sectors of loads in flight.
    pub fn new(load_sectors: usize) -> Self {
        Self {
            loads: LoadQueue::new(load_sectors),
            routes: repeat(SECTOR_WORDS, || Route::new(SECTOR_WORDS)),
            ..Self::default()
        }
    }
}

impl Logic for OffChip {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, gathered, gathered_bytes, writes_in_flight);
        clock!(self, clock, loads);
        self.step.next = self.steps.data.val();
        self.stores_done.next = !self.writes_in_flight.q.val().any();

        self.sector.next = self.gathered.q.val();
        self.bytes.next = self.gathered_bytes.q.val();
        for word in 0..SECTOR_WORDS {
            self.routes[word].step.next = self.step.val();
            self.routes[word].column.next = word.to_bits::<5>();
            if (self.routes[word].access.val()).valid {
                self.sector.next[word].item = self.routes[word].access.val().data.data;
                self.bytes.next = self.bytes.val()
                    | (self.routes[word].access.val().data.bytes.get_bits::<32>(0)
                        << (4 * word).to_bits::<5>());
            }
        }

        self.requests.data.next = self.blank.val();
        self.requests.data.next.write = self.step.val().access.store;
        self.requests.data.next.tag = self.loads.tag.val();
        self.requests.data.next.byte_mask = self.bytes.val();
        self.requests.data.next.data = self.sector.val();
        if self.step.val().access.store {
            self.sends.next = self.step.val().lanes.any() && self.step.val().ends_lanes;
            self.clear.next = !self.step.val().access.fence || self.stores_done.val();
            self.requests.data.next.address =
                self.step.val().transaction | bit_cast::<27, 2>(self.step.val().sector);
            self.requests.data.next.extra_sectors = 0.into();
        } else {
            self.sends.next = self.step.val().lanes.any() && self.step.val().begins_pass;
            self.clear.next = self.loads.has_room.val();
            self.requests.data.next.address = self.step.val().transaction;
            self.requests.data.next.extra_sectors = self.step.val().extra_sectors;
        }
        self.requests.valid.next = self.steps.valid.val() && self.sends.val() && self.clear.val();
        self.steps.ready.next =
            self.clear.val() && (!self.sends.val() || self.requests.ready.val());

        self.loads.step.next = self.step.val();
        self.loads.push.next = false;
        self.in_flight.next = self.writes_in_flight.q.val();
        if self.steps.valid.val() && self.steps.ready.val() {
            if !self.step.val().access.store {
                self.loads.push.next = true;
            } else if self.sends.val() {
                self.gathered_bytes.d.next = 0.into();
                self.in_flight.next = self.in_flight.val() + 1;
            } else {
                self.gathered.d.next = self.sector.val();
                self.gathered_bytes.d.next = self.bytes.val();
            }
        }
        if self.response.val().valid && self.response.val().data.write {
            self.in_flight.next = self.in_flight.val() - 1;
        }
        self.writes_in_flight.d.next = self.in_flight.val();

        self.loads.response.next = self.response.val();
        self.loads.response.next.valid =
            self.response.val().valid && !self.response.val().data.write;
        Stream::join(&mut self.loads.results, &mut self.results);
    }
}
