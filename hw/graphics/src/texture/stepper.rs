//! Cuts a batch into channels and planes.

use tesla_hdl::prelude::*;
use tesla_memory::link::SectorAddress;

use super::records::{Batch, CHANNELS, Footprint, Quad, Step};

/// Makes one step a clock: each channel of a batch in turn, and of a filtered volume both planes.
/// Latency 0.
#[derive(LogicBlock, Part)]
pub struct Stepper {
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

    channel: Reg<Core, Bits<2>>,
    back: Reg<Core, bool>,
    border: Mux<Word, 2>,
    step: Signal<Local, Step>,
    /// The channel in the first texel, if the texture has it.
    origin: Signal<Local, Maybe<Word>>,
    corners: Vec<Corners>,
}

impl Stepper {
    /// A stepper for batches of `lanes`.
    pub fn new(lanes: usize) -> Self {
        Self {
            footprints: repeat(lanes, Signal::default),
            quads: repeat(lanes, Signal::default),
            border: Mux::new(CHANNELS),
            corners: repeat(lanes, Corners::default),
            ..Self::default()
        }
    }
}

impl Logic for Stepper {
    #[hdl_gen]
    fn update(&mut self) {
        self.border.select.next = self.channel.q.val();
        for channel in 0..CHANNELS {
            self.border.inputs[channel].next = self.batches.data.val().border[channel];
        }
        self.step.next.route.client = self.batches.data.val().client;
        self.step.next.route.channel = self.channel.q.val();
        self.step.next.route.last_channel =
            self.channel.q.val() == self.batches.data.val().last_channel;
        self.step.next.route.last_batch = self.batches.data.val().last;
        self.step.next.filtering.format = self.batches.data.val().format;
        self.step.next.filtering.front = self.batches.data.val().volume && !self.back.q.val();
        self.step.next.filtering.back = self.back.q.val();
        self.step.next.border = self.border.chosen.val();
        self.steps.valid.next = self.batches.valid.val();
        self.steps.data.next = self.step.val();

        self.batches.ready.next = false;
        if self.batches.valid.val() && self.steps.ready.val() {
            self.back.d.next = self.step.val().filtering.front;
            if !self.step.val().filtering.front {
                self.channel.d.next = self.channel.q.val() + 1;
                if self.step.val().route.last_channel {
                    self.channel.d.next = 0.into();
                    self.batches.ready.next = true;
                }
            }
        }

        self.origin.next.valid =
            !(self.channel.q.val() >> self.batches.data.val().channel_shift).any();
        self.origin.next.data = self.batches.data.val().base
            + (bit_cast::<32, 2>(self.channel.q.val()) << self.batches.data.val().size_shift);
        for lane in 0..self.corners.len() {
            self.corners[lane].footprint.next = self.footprints[lane].val();
            self.corners[lane].origin.next = self.origin.val();
            self.corners[lane].back.next = self.back.q.val();
            self.quads[lane].next = self.corners[lane].quad.val();
        }
    }
}

/// Adds up the addresses of one lane's texels in one plane. Combinational.
#[derive(LogicBlock, Part)]
struct Corners {
    footprint: Signal<In, Footprint>,
    origin: Signal<In, Maybe<Word>>,
    back: Signal<In, bool>,
    quad: Signal<Out, Quad<Maybe<Word>>>,

    plane: Signal<Local, Maybe<SectorAddress>>,
    /// The first texel of the plane, and then of a row.
    plane_start: Signal<Local, Word>,
    row_start: Signal<Local, Maybe<Word>>,
    row: Signal<Local, Maybe<SectorAddress>>,
    near: Signal<Local, Maybe<Word>>,
    far: Signal<Local, Maybe<Word>>,
}

impl Logic for Corners {
    #[hdl_gen]
    fn update(&mut self) {
        self.plane.next = self.footprint.val().z.near;
        if self.back.val() {
            self.plane.next = self.footprint.val().z.far;
        }
        self.plane_start.next =
            self.origin.val().data + (bit_cast::<32, 27>(self.plane.val().data) << 5);
        self.row.next = self.footprint.val().y.near;
        for y in 0..2 {
            self.row_start.next.valid =
                self.origin.val().valid && self.plane.val().valid && self.row.val().valid;
            self.row_start.next.data =
                self.plane_start.val() + (bit_cast::<32, 27>(self.row.val().data) << 5);
            self.near.next.valid = self.row_start.val().valid && self.footprint.val().x.near.valid;
            self.near.next.data = self.row_start.val().data + self.footprint.val().x.near.data;
            self.far.next.valid = self.row_start.val().valid && self.footprint.val().x.far.valid;
            self.far.next.data = self.row_start.val().data + self.footprint.val().x.far.data;
            self.quad.next.corners[2 * y] = self.near.val();
            self.quad.next.corners[2 * y + 1] = self.far.val();
            self.row.next = self.footprint.val().y.far;
        }
        self.quad.next.weights.x = self.footprint.val().x.weight;
        self.quad.next.weights.y = self.footprint.val().y.weight;
        self.quad.next.weights.z = self.footprint.val().z.weight;
    }
}
