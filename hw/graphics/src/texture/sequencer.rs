//! Cuts a batch into channels and planes.

use tesla_hdl::prelude::*;
use tesla_memory::link::SectorAddress;

use super::records::{Batch, Filtering, Footprint, Quad, Route, Step, Weights};
use super::sampling::swizzle;

/// Makes one step a clock: each channel of a batch in turn, and of a filtered volume both planes.
/// Latency 0.
#[derive(LogicBlock, Part)]
pub struct ChannelSequencer {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Batches. One is taken with its last step.
    pub batches: Receiver<Batch>,
    /// The lanes of the batch on offer.
    pub footprints: Vec<Signal<In, Footprint>>,
    /// Steps.
    pub steps: Sender<Step>,
    /// The addresses that each lane reads in the step on offer.
    pub quads: Vec<Signal<Out, Quad<Maybe<Word>>>>,

    graphics: bool,
    channel: Reg<Core, Bits<2>>,
    back: Reg<Core, bool>,
}

impl ChannelSequencer {
    /// A sequencer for batches of `lanes`, which with `graphics` may be samples.
    pub fn new(lanes: usize, graphics: bool) -> Self {
        Self {
            graphics,
            footprints: repeat(lanes, Signal::default),
            quads: repeat(lanes, Signal::default),
            ..Self::default()
        }
    }
}

impl Logic for ChannelSequencer {
    #[hdl_gen]
    fn update(&mut self) {
        let (batch, channel, back) = (self.batches.data.val(), self.channel.q(), self.back.q());
        let front = batch.volume && !back;
        let last_channel = channel == batch.last_channel;
        let Batch { requester, last: last_batch, format, border, .. } = batch;
        let route = Route { requester, channel, last_channel, last_batch };
        let filtering = Filtering { format, front, back, ..Filtering::default() };
        let mut step =
            Step { route, filtering, border: border[channel.index()], ..Step::default() };
        let address = batch.base + (channel.resize::<32>() << batch.size_shift);
        /// The channel in the first texel, if the texture has it.
        let mut origin = Maybe::new(!(channel >> batch.channel_shift).any(), address);
        if self.graphics && batch.sample.valid {
            let sample = batch.sample.data;
            let source = swizzle(sample.swizzle[channel.index()], sample.decoding, border[0]);
            let filtering = Filtering { sampled: true, pass: sample.pass, channel, ..filtering };
            step = Step { route, filtering, border: source.border, decoding: source.decoding };
            origin = source.byte;
        }
        self.steps.offer(self.batches.valid.val(), step);
        self.batches.accept(self.steps.fire() && !front && last_channel);
        if self.steps.fire() {
            self.back.set(front);
            if !front {
                self.channel.set(if last_channel { 0.into() } else { channel + 1 });
            }
        }

        for (quad, footprint) in self.quads.iter_mut().zip(&self.footprints) {
            quad.next = corners_of(footprint.val(), origin, back);
        }
    }
}

/// Adds up the addresses of one lane's texels in one plane.
#[hdl_fn]
fn corners_of(footprint: Footprint, origin: Maybe<Word>, back: bool) -> Quad<Maybe<Word>> {
    let Footprint { x, y, z, sample } = footprint;
    // The first texel of the plane, and of each row.
    let plane = add_sectors(origin, if back { z.far } else { z.near });
    let (near, far) = (add(plane, y.near), add(plane, y.far));
    let corners = Array([add(near, x.near), add(near, x.far), add(far, x.near), add(far, x.far)]);
    Quad { corners, weights: Weights { x: x.weight, y: y.weight, z: z.weight }, sample }
}

#[hdl_fn]
fn add(start: Maybe<Word>, bytes: Maybe<Word>) -> Maybe<Word> {
    Maybe::new(start.valid && bytes.valid, start.data + bytes.data)
}

#[hdl_fn]
fn add_sectors(start: Maybe<Word>, sectors: Maybe<SectorAddress>) -> Maybe<Word> {
    add(start, sectors.map(|it| it.resize::<32>() << 5))
}
