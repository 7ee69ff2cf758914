//! The pre-ROP.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::shading::BATCH_QUADS;
use tesla_memory::link::{Request, Response};
use tesla_memory::raster::{QuadMask, colour_request};
use tesla_vocabulary::graphics::{Linkage, Targets};

use super::depth_plane::DepthEquation;
use super::depth_queue::{DepthQueue, IN_FLIGHT};
use super::packer::QuadPacker;
use super::pixel_store::{PixelOutput, PixelStore};
use super::records::{BUFFERS, DeepQuad, LANES, Quad, ShaderPort};
use super::reorder::ReorderBuffer;
use crate::link::PixelWork;

/// The messages that can wait to be packed: the stamps of eight tiles, so that the pixel distributor
/// can go on to other TPCs.
const BACKLOG: usize = 64;

/// Packs quads into batches, holds their shaders' outputs, and sends them to the ROPs in the order in
/// which they came: first a quad's depths, and then the colours of the pixels that passed.
///
/// Core domain. Each of its stages takes a quad a clock, and it sends one request a clock.
#[derive(LogicBlock, Part)]
pub struct PreRop {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// What the shaders take and give,
    pub linkage: Signal<In, Linkage>,
    /// and the surfaces. Both change only while it is idle.
    pub targets: Signal<In, Targets>,
    /// Primitives and their stamps.
    pub work: Receiver<PixelWork>,
    /// The SMs.
    pub shader: ShaderPort,
    /// Requests to the ROPs.
    pub requests: Sender<Request>,
    /// Their answers.
    pub response: Signal<In, Maybe<Response>>,
    /// A quad is packed.
    pub packs: Signal<Out, bool>,
    /// Pixels that have passed all tests.
    pub passed: Signal<Out, Bits<3>>,
    /// It holds no work, and the ROPs have answered every request.
    pub idle: Signal<Out, bool>,

    #[part(default = Fifo::new(BACKLOG))]
    backlog: Fifo<Core, PixelWork>,
    packer: QuadPacker,
    depth_equation: DepthEquation,
    /// The quads of all batches that have not been released.
    #[part(default = Fifo::new(BUFFERS * BATCH_QUADS))]
    shading: Fifo<Core, DeepQuad>,
    #[part(default = ReorderBuffer::new(BUFFERS))]
    order: ReorderBuffer,
    stores: [PixelStore; LANES],
    /// The quad whose shader's depths have been read,
    released: Stage<Core, DeepQuad>,
    #[part(default = DepthQueue::new(IN_FLIGHT))]
    tests: DepthQueue,
    /// and the one whose colours have.
    coloured: Stage<Core, Quad>,
    /// Depth requests, and colour requests.
    #[part(default = Merge::new(2))]
    outgoing: Merge<Core, Request>,
    colours_in_flight: Reg<Core, Bits<8>>,
    survivors: Reg<Core, Bits<3>>,
}

#[hdl_fn]
impl PreRop {
    /// Starts batches, and queues their quads.
    fn launch(&mut self) {
        let packer = &mut self.packer;
        connect(&mut self.work, &mut self.backlog.push);
        connect(&mut self.backlog.pop, &mut packer.work);
        packer.linkage.next = self.linkage.val();
        packer.buffer.next = self.order.vacant.val();
        connect(&mut packer.deliveries, &mut self.shader.deliveries);
        self.order.capacity.next = BUFFERS.to_bits();
        self.order.start.next = packer.started.val();
        self.packs.next = packer.packed.val().valid;

        self.depth_equation.placed.next = packer.packed.val();
        let deep = self.depth_equation.deep.val();
        self.shading.push.offer(deep.valid, deep.data);
        assert!(!deep.valid || self.shading.push.ready.val(), "a buffer has room for its quads");
    }

    /// Keeps a row of outputs.
    fn keep(&mut self) {
        let Maybe { valid, data: output } = self.shader.row.val();
        let row = concat(output.buffer, output.beat);
        for (lane, store) in self.stores.iter_mut().enumerate() {
            let own = PixelOutput { row, word: output.word, value: output.row[lane] };
            store.output.next = Maybe::new(valid && output.lanes.get_bit(lane), own);
        }
        self.order.ended.next = self.shader.ended.val();
    }

    /// Hands the oldest batch's quads to the depth test, with what their shader says of them.
    fn release(&mut self) {
        let (batch, oldest) = (self.order.oldest.offered(), self.shading.pop.offered());
        let last = oldest.data.quad.index == batch.data.last_thread.get_bits::<3>(2);
        let quad = Quad { last, ..oldest.data.quad };
        self.released.push.offer(batch.valid && oldest.valid, DeepQuad { quad, ..oldest.data });
        let leaves = self.released.push.fire();
        assert!(!leaves || quad.buffer == batch.data.buffer, "a quad leaves with its own batch");
        self.shading.pop.accept(leaves);
        self.order.oldest.accept(leaves && last);
        for store in &mut self.stores {
            store.depth_row.next = Maybe::new(leaves, quad.row());
        }

        let Maybe { valid, data: mut shaded } = self.released.pop.offered();
        if self.linkage.val().gives_depth {
            shaded.depths = shaded.quad.half_of(Array::from_fn(|i| self.stores[i].depth.val()));
        }
        if self.linkage.val().discards {
            let discarded = shaded.quad.half_of(Array::from_fn(|i| self.stores[i].discarded.val()));
            shaded.quad.coverage = shaded.quad.coverage & !discarded.cast::<QuadMask>();
        }
        self.tests.targets.next = self.targets.val();
        self.tests.push.offer(valid, shaded);
        self.released.pop.accept(self.tests.push.ready.val());
        connect(&mut self.tests.requests, &mut self.outgoing.push[0]);
    }

    /// Counts the pixels that passed, and sends their colours.
    fn draw(&mut self) {
        connect(&mut self.tests.pop, &mut self.coloured.push);
        let tested = self.tests.pop.taken();
        for store in &mut self.stores {
            store.colour_row.next = tested.map(|quad| quad.row());
        }
        self.order.frees.next = tested.valid && tested.data.last;
        let count = (0..4_usize).fold(bits::<3>(0), |sum, i| sum + tested.data.coverage.get_bit(i));
        self.survivors.set(if tested.valid { count } else { 0.into() });
        self.passed.next = self.survivors.q();

        let Targets { has_colour, colour_base, colour_pitch, .. } = self.targets.val();
        let Maybe { valid, data: quad } = self.coloured.pop.offered();
        let colours = quad.half_of(Array::from_fn(|i| self.stores[i].colour.val()));
        let request = colour_request(quad.sector(colour_base, colour_pitch), quad.place(), colours);
        let (draws, in_flight) = (has_colour && quad.coverage.any(), self.colours_in_flight.q());
        let port = &mut self.outgoing.push[1];
        port.offer(valid && draws && !in_flight.all(), request);
        self.coloured.pop.accept(!draws || port.fire());

        let response = self.response.val();
        let is_drawn = response.valid && response.data.write;
        assert!(!is_drawn || in_flight.any(), "only a colour in flight is answered as a write");
        self.colours_in_flight.set(up_down(in_flight, port.fire(), is_drawn));
        self.tests.response.next = response.when(!response.data.write);
    }
}

impl Logic for PreRop {
    #[hdl_gen]
    fn update(&mut self) {
        self.launch();
        self.keep();
        self.release();
        self.draw();
        connect(&mut self.outgoing.pop, &mut self.requests);
        let waits = self.backlog.level.val().any() || self.backlog.pop.valid.val();
        let draws = self.coloured.pop.valid.val() || self.colours_in_flight.q().any();
        self.idle.next = !waits && self.packer.empty.val() && self.order.empty.val() && !draws;
    }
}
