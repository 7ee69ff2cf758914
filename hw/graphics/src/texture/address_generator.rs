//! The address units, and the pipeline around them.

use tesla_hdl::prelude::*;
use tesla_memory::link::SECTOR_WORDS;
use tesla_vocabulary::Geometry;

use super::address_unit::{AddressUnit, Point, SamplerState, Strides};
use super::axis::AxisMode;
use super::records::{Batch, Descriptor, Fetch, Footprint, Format, Storage};
use super::sampling::{Decoding, LevelPass, LevelSelector, Mipmap, Probe, SampleBatch};

/// As many lanes as there are address units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Beat {
    /// The first of them.
    lane: Bits<3>,
    strides: Strides,
    batch: Batch,
}

/// How far a sample's batch has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Progress {
    /// It is being made again, in the coarser level.
    coarse: bool,
    /// One of its lanes so far has two levels.
    blends: bool,
}

/// Passes a fetch's lanes through the address units, and groups their footprints into batches of
/// one for each filter unit. If a lane of a sample blends two levels, its batch is made twice. Latency 3.
#[derive(LogicBlock, Part)]
pub struct AddressGenerator {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Fetches. One is taken with its last lanes.
    pub fetches: Receiver<Fetch>,
    /// The texture of the fetch on offer.
    pub descriptor: Signal<In, Descriptor>,
    /// With graphics: valid if it is a sample instead.
    pub mipmap: Option<Signal<In, Maybe<Mipmap>>>,
    /// Batches.
    pub batches: Sender<Batch>,
    /// The lanes of the batch on offer.
    pub footprints: Vec<Signal<Out, Footprint>>,

    lane: Reg<Core, Bits<3>>,
    progress: Option<Reg<Core, Progress>>,
    selectors: Vec<LevelSelector>,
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
    pub fn new(address_units: usize, filter_units: usize, graphics: bool) -> Self {
        let units = address_units.min(filter_units);
        Self {
            footprints: repeat(filter_units, Signal::default),
            mipmap: graphics.then(Signal::default),
            progress: graphics.then(Reg::default),
            selectors: repeat(if graphics { units } else { 0 }, LevelSelector::default),
            units: repeat(units, || AddressUnit::new(graphics)),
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
        let (enters, advances) = (self.first.push.fire(), self.second.push.fire());
        let mut mipmap: Maybe<Mipmap> = Maybe::default();
        if let Some(port) = &self.mipmap {
            mipmap = port.val();
        }
        let mut pass = LevelPass::default();
        if let Some(progress) = &mut self.progress {
            let coarse = progress.q().coarse;
            let blends = progress.q().blends || self.selectors.iter().any(|it| it.blends.val());
            let ends_batch = ((lane | unit_mask) & batch_mask) == batch_mask;
            if mipmap.valid {
                pass = LevelPass { fine: ends_batch && blends && !coarse, coarse };
            }
            if mipmap.valid && enters && ends_batch {
                progress.set(Progress { coarse: pass.fine, blends: false });
            } else if mipmap.valid && enters {
                progress.set(Progress { coarse, blends });
            }
        }

        let last = (lane | unit_mask).all() && !pass.fine;
        let (sampler, strides, mut batch) = set_up(fetch, self.descriptor.val(), last);
        if mipmap.valid {
            batch = sample_batch(batch, mipmap.data, pass);
        }
        self.first.push.offer(self.fetches.valid.val(), Beat { lane, strides, batch });
        self.fetches.accept(self.first.push.ready.val() && last);
        if enters {
            self.lane.set(if pass.fine {
                lane ^ (lane & batch_mask)
            } else {
                (lane | unit_mask) + 1
            });
        }
        connect(&mut self.first.pop, &mut self.second.push);

        let beat = self.second.pop.offered();
        let mut footprints: Array<Footprint, SECTOR_WORDS> = Array::default();
        for (i, unit) in self.units.iter_mut().enumerate() {
            let mut probe = probe_of(fetch, mipmap.data, i);
            for group in 1..SECTOR_WORDS / units {
                if lane == (group * units) as u64 {
                    probe = probe_of(fetch, mipmap.data, group * units + i);
                }
            }
            unit.point.next = probe.point;
            unit.sampler.next = sampler;
            unit.enter.next = enters;
            unit.advance.next = advances;
            unit.strides.next = beat.data.strides;
            footprints[i] = unit.footprint.val();

            if i < self.selectors.len() {
                let selector = &mut self.selectors[i];
                selector.mipmap.next = mipmap.data;
                selector.probe.next = probe;
                selector.coarse.next = pass.coarse;
                selector.enter.next = enters && mipmap.valid;
                selector.advance.next = advances && self.first.pop.data.val().batch.sample.valid;
                if mipmap.valid {
                    unit.point.next = selector.point.val();
                    unit.sampler.next =
                        SamplerState { modes: selector.modes.val(), last_index: Maybe::default() };
                }
                if beat.data.batch.sample.valid {
                    unit.strides.next = selector.strides.val();
                    footprints[i].sample = selector.sample.val();
                }
            }
        }

        let place = beat.data.lane & batch_mask;
        let completes_batch = (place | unit_mask) == batch_mask;
        self.third.push.offer(beat.valid && completes_batch, beat.data.batch);
        self.second.pop.accept(self.third.push.ready.val() || !completes_batch);
        connect(&mut self.third.pop, &mut self.batches);
        for (i, early) in self.early.iter_mut().enumerate() {
            if beat.valid && place == (i - i % units) as u64 {
                early.set(footprints[i % units]);
            }
        }
        for (i, ready) in self.ready.iter_mut().enumerate() {
            if self.third.push.fire() {
                let newest = footprints[i % units];
                ready.set(if i < self.early.len() { self.early[i].q() } else { newest });
            }
            self.footprints[i].next = ready.q();
        }
    }
}

#[hdl_fn]
fn probe_of(fetch: Fetch, mipmap: Mipmap, lane: usize) -> Probe {
    let coordinates = Array([fetch.x[lane], fetch.y[lane], fetch.z[lane]]);
    let point = Point { active: fetch.lanes.get_bit(lane), coordinates };
    Probe { point, extra: fetch.extra[lane], detail: mipmap.details[lane / 4] }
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
        tiled: Maybe::default(),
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
        sample: Maybe::default(),
    };
    (SamplerState { modes: Array([x, y, z]), last_index }, strides, batch)
}

/// Makes a sample's batch of one that has only its requester's fields right.
#[hdl_fn]
fn sample_batch(batch: Batch, mipmap: Mipmap, pass: LevelPass) -> Batch {
    let sampler = mipmap.sampler;
    let decoding = Decoding { texels: sampler.texels, test: sampler.test };
    Batch {
        volume: mipmap.volume && (sampler.minify_linear || sampler.magnify_linear),
        format: Format { storage: Storage::Byte, signed: false, real: true },
        border: Array([sampler.border, batch.border[1], batch.border[2], batch.border[3]]),
        sample: Maybe::new(true, SampleBatch { decoding, swizzle: sampler.swizzle, pass }),
        ..batch
    }
}
