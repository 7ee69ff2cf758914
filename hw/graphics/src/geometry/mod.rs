//! From shaded vertices to pixels. [`tesla_isa::graphics::raster`] specifies the arithmetic.

mod clipper;
mod cutter;
mod fetcher;
mod float;
pub(crate) mod integer;
mod outcode;
mod records;
mod setup;
mod vertex_buffer;
mod viewport;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::graphics::{self as state, Linkage, Raster, Scissor, StateWrite};

use crate::link::{PixelWork, Primitive, VertexOutput};
use crate::raster::{Fork, Outline, RasterEngine, Sector, Territory};
use clipper::Clipper;
use fetcher::Fetcher;
use setup::Setup;
use vertex_buffer::VertexBuffer;
use viewport::Viewport;

/// What the [`PrimitivePipeline`] does in a clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct PrimitiveActivity {
    /// It takes a primitive.
    pub primitive: bool,
    /// It drops one that is wholly out of sight.
    pub rejected: bool,
    /// It starts to clip one.
    pub clipped: bool,
    /// It culls a triangle, for its facing or for having no area.
    pub culled: bool,
    /// The stamps that TPCs take.
    pub stamps: Bits<4>,
    /// The clipper is cutting.
    pub clipper_busy: bool,
    /// The viewport starts a vertex.
    pub viewport_busy: bool,
    /// Set-up starts a plane.
    pub setup_busy: bool,
    /// The rasterisers that test a tile or a stamp.
    pub busy_rasterisers: Bits<4>,
}

/// Clips, maps, sets up and rasterises primitives, and deals their pixels to the TPCs.
///
/// Core domain. A primitive takes 4 clocks, and one that is drawn another for each plane that holds an
/// output. Each GPC's rasteriser tests 8×4 pixels a clock. Each TPC gets its pixels in the primitives' order.
#[derive(LogicBlock, Part)]
pub struct PrimitivePipeline {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The bus of state registers. Only while it is idle.
    pub state: Signal<In, Maybe<StateWrite>>,
    /// The outputs of the vertex shader, batch after batch.
    pub outputs: Receiver<VertexOutput>,
    /// The primitives of the same batches. They wait for their outputs.
    pub primitives: Receiver<Primitive>,
    /// The pixels of each TPC.
    pub pixels: Vec<Sender<PixelWork>>,
    /// It holds no work. It is low from the clock after one in which it takes anything.
    pub idle: Signal<Out, bool>,
    /// What happened in the last clock.
    pub activity: Signal<Out, PrimitiveActivity>,

    vertex_buffer: Box<VertexBuffer>,
    fetcher: Box<Fetcher>,
    clipper: Box<Clipper>,
    viewport: Box<Viewport>,
    setup: Box<Setup>,
    outlines: Fork<Outline>,
    sectors: Fork<Sector>,
    engines: Vec<RasterEngine>,

    // A draw writes the state first, so that needs no reset.
    #[part(default = Reg::without_reset())]
    linkage: Reg<Core, Linkage>,
    #[part(default = Reg::without_reset())]
    mapping: Reg<Core, state::Viewport>,
    #[part(default = Reg::without_reset())]
    scissor: Reg<Core, Scissor>,
    #[part(default = Reg::without_reset())]
    raster: Reg<Core, Raster>,
    happened: Reg<Core, PrimitiveActivity>,
}

impl PrimitivePipeline {
    /// The pipeline for a chip of `tpcs` TPCs in `gpcs` GPCs.
    pub fn new(config: &Config) -> Self {
        let Config { gpcs, tpcs, .. } = *config;
        Self {
            pixels: repeat(tpcs, Sender::default),
            outlines: Fork::new(gpcs),
            sectors: Fork::new(gpcs),
            engines: (0..gpcs)
                .map(|gpc| RasterEngine::new(Territory { gpc, gpcs, tpcs }))
                .collect(),
            ..Self::default()
        }
    }
}

impl Logic for PrimitivePipeline {
    #[hdl_gen]
    fn update(&mut self) {
        let (bus, linkage, raster) = (self.state.val(), self.linkage.q(), self.raster.q());
        if bus.valid {
            assert!(self.idle.val(), "the state changes only while it is idle");
            self.linkage.set(linkage.written(bus));
            self.mapping.set(self.mapping.q().written(bus));
            self.scissor.set(self.scissor.q().written(bus));
            self.raster.set(raster.written(bus));
        }

        let buffer = &mut self.vertex_buffer;
        connect(&mut self.outputs, &mut buffer.outputs);
        buffer.output_words.next = linkage.outputs;
        buffer.fetch.next = self.fetcher.fetch.val();
        buffer.fetched.next = self.fetcher.fetched.val();
        buffer.lookup.next = self.setup.lookup.val();
        buffer.release.next = self.setup.release.val();

        connect(&mut self.primitives, &mut self.fetcher.primitives);
        self.fetcher.raster.next = raster;
        self.fetcher.can_fetch.next = buffer.can_fetch.val();
        self.fetcher.words.next = buffer.words.val();
        connect(&mut self.fetcher.pieces, &mut self.clipper.primitives);
        connect(&mut self.clipper.pieces, &mut self.viewport.pieces);
        self.viewport.state.next = self.mapping.q();

        connect(&mut self.viewport.mapped, &mut self.setup.pieces);
        self.setup.state.next = bus;
        self.setup.raster.next = raster;
        self.setup.scissor.next = self.scissor.q();
        self.setup.planes.next = linkage.planes;
        self.setup.words.next = buffer.words.val();

        connect(&mut self.setup.outlines, &mut self.outlines.push);
        connect(&mut self.setup.sectors, &mut self.sectors.push);
        for (gpc, engine) in self.engines.iter_mut().enumerate() {
            connect(&mut self.outlines.pop[gpc], &mut engine.outlines);
            connect(&mut self.sectors.pop[gpc], &mut engine.sectors);
            engine.planes.next = linkage.planes;
        }
        let gpcs = self.engines.len();
        for (tpc, pixels) in self.pixels.iter_mut().enumerate() {
            connect(&mut self.engines[tpc % gpcs].pixels[tpc / gpcs], pixels);
        }

        // A batch stays in the buffer until set-up has started on all of it.
        self.idle.next = buffer.idle.val()
            && self.setup.idle.val()
            && self.engines.iter().all(|engine| engine.idle.val());
        let clipping = self.clipper.events.val();
        self.happened.set(PrimitiveActivity {
            primitive: self.primitives.fire(),
            rejected: clipping.rejected,
            clipped: clipping.clipped,
            culled: self.setup.culled.val(),
            stamps: self.engines.iter().fold(bits::<4>(0), |sum, it| sum + it.dealt.val()),
            clipper_busy: clipping.busy,
            viewport_busy: self.viewport.busy.val(),
            setup_busy: self.setup.busy.val(),
            busy_rasterisers: self.engines.iter().fold(bits::<4>(0), |sum, it| sum + it.busy.val()),
        });
        self.activity.next = self.happened.q();
    }
}
