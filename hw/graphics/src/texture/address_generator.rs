//! The address units, and the pipeline around them.

use tesla_hdl::prelude::*;
use tesla_memory::link::SECTOR_WORDS;
use tesla_vocabulary::Geometry;

use super::address_unit::{AddressUnit, Point, SamplerState, Strides};
use super::axis::AxisMode;
use super::records::{Batch, Descriptor, Fetch, Footprint, Format, Storage};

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
pub struct AddressGenerator {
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

    lane: Reg<Core, Bits<3>>,
    units: Vec<AddressUnit>,
    first: Stage<Core, Beat>,
    second: Stage<Core, Beat>,
    /// With fewer address than filter units, the lanes that wait for the rest of their batch.
    early: Vec<Reg<Core, Footprint>>,
    ready: Vec<Reg<Core, Footprint>>,
    third: Stage<Core, Batch>,
}

impl AddressGenerator {
    /// Address units beyond the number of filter units could never work, and are left out.
    pub fn new(address_units: usize, filter_units: usize) -> Self {
        let units = address_units.min(filter_units);
        Self {
            footprints: repeat(filter_units, Signal::default),
            units: repeat(units, AddressUnit::default),
            early: repeat(filter_units - units, Reg::default),
            ready: repeat(filter_units, Reg::default),
            ..Self::default()
        }
    }
}

impl Logic for AddressGenerator {
    #[hdl_gen]
    fn update(&mut self) {
        let units = self.units.len();
        // The bits of a lane's number that pick its address unit, and its filter unit.
        let unit_mask = units as u64 - 1;
        let batch_mask = self.ready.len() as u64 - 1;

        let (fetch, lane) = (self.fetches.data.val(), self.lane.q());
        let last = (lane | unit_mask).all();
        let (sampler, strides, batch) = set_up(fetch, self.descriptor.val(), last);
        self.first.push.offer(self.fetches.valid.val(), Beat { lane, strides, batch });
        self.fetches.accept(self.first.push.ready.val() && last);
        if self.first.push.fire() {
            self.lane.set((lane | unit_mask) + 1);
        }
        connect(&mut self.first.pop, &mut self.second.push);

        let beat = self.second.pop.offered();
        for (i, unit) in self.units.iter_mut().enumerate() {
            unit.point.next = point_of(fetch, i);
            for group in 1..SECTOR_WORDS / units {
                if lane == (group * units) as u64 {
                    unit.point.next = point_of(fetch, group * units + i);
                }
            }
            unit.sampler.next = sampler;
            unit.enter.next = self.first.push.fire();
            unit.advance.next = self.second.push.fire();
            unit.strides.next = beat.data.strides;
        }

        let place = beat.data.lane & batch_mask;
        let completes_batch = (place | unit_mask) == batch_mask;
        self.third.push.offer(beat.valid && completes_batch, beat.data.batch);
        self.second.pop.accept(self.third.push.ready.val() || !completes_batch);
        connect(&mut self.third.pop, &mut self.batches);
        for (i, early) in self.early.iter_mut().enumerate() {
            if beat.valid && place == (i - i % units) as u64 {
                early.set(self.units[i % units].footprint.val());
            }
        }
        for (i, ready) in self.ready.iter_mut().enumerate() {
            if self.third.push.fire() {
                let newest = self.units[i % units].footprint.val();
                ready.set(if i < self.early.len() { self.early[i].q() } else { newest });
            }
            self.footprints[i].next = ready.q();
        }
    }
}

#[hdl_fn]
fn point_of(fetch: Fetch, lane: usize) -> Point {
    let coordinates = Array([fetch.x[lane], fetch.y[lane], fetch.z[lane]]);
    Point { active: fetch.lanes.get_bit(lane), coordinates }
}

/// What a descriptor means for all lanes of a fetch: for the address units' first stage, for their
/// last, and for the stages after them. With `last`, the fetch's last lanes are on their way in.
#[hdl_fn]
fn set_up(fetch: Fetch, texture: Descriptor, last: bool) -> (SamplerState, Strides, Batch) {
    let Fetch { requester, last_channel, geometry, .. } = fetch;
    let Descriptor { base, format, channel_shift, normalised, addressing, border, .. } = texture;
    /// Integers and indexed fetches are never filtered.
    let linear = texture.linear && format.real && geometry != Geometry::Index;
    let volume = linear && geometry == Geometry::Three;
    let (size_shift, format): (Bits<2>, Format) = match format.storage {
        Storage::Byte => (0.into(), format),
        Storage::Word => (2.into(), Format { real: linear, ..format }),
        _ => (1.into(), format),
    };

    // An axis that the geometry lacks has coordinate 0, which unfiltered is always texel 0.
    let x =
        AxisMode { last: texture.last_x.resize(), addressing: addressing[0], normalised, linear };
    let blends_rows = linear && geometry != Geometry::One;
    let y = AxisMode { last: texture.last_y, addressing: addressing[1], linear: blends_rows, ..x };
    let z = AxisMode { last: texture.last_z, addressing: addressing[2], linear: volume, ..x };
    let last_index = Maybe::new(geometry == Geometry::Index, texture.last_x);
    let strides = Strides {
        texel_shift: size_shift.resize::<3>() + channel_shift.resize::<3>(),
        row: texture.pitch,
        plane: (texture.last_y.resize::<17>() + 1).times(texture.pitch),
    };
    let batch = Batch {
        requester,
        last_channel,
        last,
        volume,
        base,
        format,
        size_shift,
        channel_shift,
        border,
    };
    (SamplerState { modes: Array([x, y, z]), last_index }, strides, batch)
}
