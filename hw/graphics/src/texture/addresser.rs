//! The address units, and the pipeline around them.

use tesla_hdl::prelude::*;
use tesla_memory::link::SECTOR_WORDS;

use super::address_unit::{AddressUnit, Point, Strides};
use super::records::{Batch, Descriptor, Fetch, Footprint};
use super::setup::Setup;

/// As many lanes as there are address units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Beat {
    /// The first of them.
    lane: Bits<3>,
    strides: Strides,
    batch: Batch,
}

/// Passes a fetch's lanes through the address units, and groups their footprints into batches of
/// one for each filter unit. Latency 3.
#[derive(LogicBlock, Part)]
pub struct Addresser {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Fetches. One is taken with its last lanes.
    pub fetches: Receiver<Fetch>,
    /// The texture of the fetch on offer.
    pub descriptor: Signal<In, Descriptor>,
    /// Batches.
    pub batches: Sender<Batch>,
    /// The lanes of the batch on offer.
    pub footprints: Vec<Signal<Out, Footprint>>,

    /// The bits of a lane's number that pick its address unit, and its filter unit.
    unit_mask: Constant<Bits<3>>,
    batch_mask: Constant<Bits<3>>,
    lane: Reg<Core, Bits<3>>,
    setup: Setup,
    point: Signal<Local, Point>,
    units: Vec<AddressUnit>,
    first: Stage<Core, Beat>,
    second: Stage<Core, Beat>,

    completes_batch: Signal<Local, bool>,
    footprint: Signal<Local, Footprint>,
    /// With fewer address than filter units, the lanes that wait for the rest of their batch.
    early: Vec<Reg<Core, Footprint>>,
    ready: Vec<Reg<Core, Footprint>>,
    third: Stage<Core, Batch>,
}

impl Addresser {
    /// Address units beyond the number of filter units could never work, and are left out.
    pub fn new(address_units: usize, filter_units: usize) -> Self {
        let units = address_units.min(filter_units);
        Self {
            footprints: repeat(filter_units, Signal::default),
            unit_mask: constant(units - 1),
            batch_mask: constant(filter_units - 1),
            units: repeat(units, AddressUnit::default),
            early: repeat(filter_units - units, Reg::default),
            ready: repeat(filter_units, Reg::default),
            ..Self::default()
        }
    }
}

impl Logic for Addresser {
    #[hdl_gen]
    fn update(&mut self) {
        self.setup.fetch.next = self.fetches.data.val();
        self.setup.descriptor.next = self.descriptor.val();
        self.setup.last.next = (self.lane.q.val() | self.unit_mask.val()).all();
        self.first.push.valid.next = self.fetches.valid.val();
        self.first.push.data.next.lane = self.lane.q.val();
        self.first.push.data.next.strides = self.setup.strides.val();
        self.first.push.data.next.batch = self.setup.batch.val();
        self.fetches.ready.next = self.first.push.ready.val() && self.setup.batch.val().last;
        if self.fetches.valid.val() && self.first.push.ready.val() {
            self.lane.d.next = (self.lane.q.val() | self.unit_mask.val()) + 1;
        }
        connect(&mut self.first.pop, &mut self.second.push);

        for unit in 0..self.units.len() {
            self.point.next.active = self.fetches.data.val().lanes.get_bit(unit);
            self.point.next.coordinates[0] = self.fetches.data.val().x[unit];
            self.point.next.coordinates[1] = self.fetches.data.val().y[unit];
            self.point.next.coordinates[2] = self.fetches.data.val().z[unit];
            for lane in 0..SECTOR_WORDS {
                if (lane.to_bits::<3>() & self.unit_mask.val()) == unit.to_bits::<3>()
                    && (lane.to_bits::<3>() & !self.unit_mask.val()) == self.lane.q.val()
                {
                    self.point.next.active = self.fetches.data.val().lanes.get_bit(lane);
                    self.point.next.coordinates[0] = self.fetches.data.val().x[lane];
                    self.point.next.coordinates[1] = self.fetches.data.val().y[lane];
                    self.point.next.coordinates[2] = self.fetches.data.val().z[lane];
                }
            }
            self.units[unit].point.next = self.point.val();
            self.units[unit].frame.next = self.setup.frame.val();
            self.units[unit].enter.next = self.fetches.valid.val() && self.first.push.ready.val();
            self.units[unit].advance.next =
                self.first.pop.valid.val() && self.second.push.ready.val();
            self.units[unit].strides.next = self.second.pop.data.val().strides;
        }

        self.completes_batch.next =
            (self.second.pop.data.val().lane | self.unit_mask.val() | !self.batch_mask.val()).all();
        self.third.push.valid.next = self.second.pop.valid.val() && self.completes_batch.val();
        self.third.push.data.next = self.second.pop.data.val().batch;
        self.second.pop.ready.next = self.third.push.ready.val() || !self.completes_batch.val();
        connect(&mut self.third.pop, &mut self.batches);
        for place in 0..self.ready.len() {
            self.footprint.next = self.units[0].footprint.val();
            for unit in 1..self.units.len() {
                if (place.to_bits::<3>() & self.unit_mask.val()) == unit.to_bits::<3>() {
                    self.footprint.next = self.units[unit].footprint.val();
                }
            }
            for i in 0..self.early.len() {
                if i.to_bits::<3>() == place.to_bits::<3>() {
                    self.early[i].d.next = self.early[i].q.val();
                    if self.second.pop.valid.val()
                        && (self.second.pop.data.val().lane & self.batch_mask.val())
                            == (i.to_bits::<3>() & !self.unit_mask.val())
                    {
                        self.early[i].d.next = self.footprint.val();
                    }
                    self.footprint.next = self.early[i].q.val();
                }
            }
            self.ready[place].d.next = self.ready[place].q.val();
            if self.third.push.valid.val() && self.third.push.ready.val() {
                self.ready[place].d.next = self.footprint.val();
            }
            self.footprints[place].next = self.ready[place].q.val();
        }
    }
}
