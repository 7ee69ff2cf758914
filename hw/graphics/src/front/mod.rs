//! The front of the graphics pipeline: all that lies outside the TPCs and the partitions.

pub mod assembler;
mod clear;
mod commands;
mod counters;
mod distributor;
mod fetcher;
mod launcher;
mod memory_port;
mod reader;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::RopPortMate;
use tesla_memory::batch::SlotCount;
use tesla_memory::link::{Command, CommandKind, Request, Response, SectorAddress};
use tesla_memory::packet::{Dispatch, Packet, ReportPacket};

use crate::PrimitivePipeline;
use crate::link::TpcPort;
use assembler::InputAssembler;
pub use clear::{Clear, ClearUnit, Corner};
pub use commands::{CommandProcessor, CommandWord, Ending};
pub use counters::{FrontActivity, GraphicsCounters};
pub use distributor::VertexDistributor;
pub use fetcher::CommandFetcher;
pub use launcher::DrawLauncher;
use memory_port::FrontPort;

/// The readers of commands, indices and attributes, and the clear unit.
const MEMORY_CLIENTS: usize = 4;

/// What the host interface can see of the front.
#[bundle(FrontStatusMate)]
pub struct FrontStatus {
    /// The end of the command buffer.
    pub ending: Signal<Out, Ending>,
    /// A counter, by its code.
    pub counter: Signal<In, Bits<8>>,
    /// Its value.
    pub count: Signal<Out, Word>,
}

/// Runs command buffers. It sends vertices to the TPCs, makes pixels of what comes back, and sends
/// those to the TPCs again. They go on from there to the ROPs.
///
/// Core domain.
#[derive(LogicBlock, Part)]
pub struct GraphicsFront {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A launch or a command buffer starts.
    pub start: Signal<In, bool>,
    /// Where its page directory is, or 0.
    pub page_directory: Signal<In, SectorAddress>,
    /// The command on the bus.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Commands for the bus.
    pub commands: Sender<Dispatch>,
    /// The batches that fit an SM: valid as the work distributor finds it, and then held.
    pub slots: Signal<In, Maybe<SlotCount>>,
    /// The fault of its TLB.
    pub faults: Sender<ReportPacket>,
    /// The host interface.
    pub status: FrontStatus,
    /// Requests to the crossbar.
    pub requests: Sender<Packet<Request>>,
    /// Responses from it.
    pub responses: Receiver<Packet<Response>>,
    /// The TPCs.
    pub tpcs: Vec<TpcPort>,
    /// The partitions' ROPs.
    pub rops: Vec<RopPortMate>,

    fetcher: CommandFetcher,
    processor: CommandProcessor,
    clear_unit: ClearUnit,
    launcher: DrawLauncher,
    assembler: Box<InputAssembler>,
    distributor: VertexDistributor,
    primitive_pipeline: Box<PrimitivePipeline>,
    port: FrontPort,
    counters: GraphicsCounters,
}

impl GraphicsFront {
    /// The front of a chip that has graphics.
    pub fn new(config: &Config) -> Self {
        Self {
            tpcs: repeat(config.tpcs, TpcPort::default),
            rops: repeat(config.partitions, RopPortMate::default),
            distributor: VertexDistributor::new(config.tpcs),
            primitive_pipeline: Box::new(PrimitivePipeline::new(config)),
            counters: GraphicsCounters::new(config),
            port: FrontPort::new(config, MEMORY_CLIENTS),
            ..Self::default()
        }
    }
}

impl Logic for GraphicsFront {
    #[hdl_gen]
    fn update(&mut self) {
        let (fetcher, processor, clear_unit) =
            (&mut self.fetcher, &mut self.processor, &mut self.clear_unit);
        let (launcher, assembler) = (&mut self.launcher, &mut self.assembler);
        let (distributor, primitives) = (&mut self.distributor, &mut self.primitive_pipeline);

        // Commands.
        let command: Maybe<Command> = self.dispatch.val().map(|it| it.command);
        fetcher.command.next = command;
        processor.start.next = command.valid && command.data.kind == CommandKind::Run;
        connect(&mut fetcher.words, &mut processor.words);
        processor.exhausted.next = fetcher.exhausted.val();
        connect(&mut processor.clears, &mut clear_unit.clears);
        connect(&mut processor.reports, &mut clear_unit.reports);
        connect(&mut processor.draws, &mut launcher.push);
        self.status.ending.next = processor.ending.val();
        let state = processor.state.val();

        // A draw.
        launcher.start.next = self.start.val();
        launcher.state.next = state;
        let broadcast =
            Dispatch { broadcast: true, sm: 0.into(), command: launcher.commands.data.val() };
        self.commands.offer(launcher.commands.valid.val(), broadcast);
        launcher.commands.accept(self.commands.ready.val());
        launcher.fits.next = self.slots.val().valid && self.slots.val().data.any();
        assembler.forget.next = self.start.val() || processor.sync.val();
        assembler.state.next = state;
        connect(&mut launcher.pop, &mut assembler.draws);
        connect(&mut assembler.vertices, &mut distributor.vertices);
        primitives.state.next = state;
        connect(&mut assembler.primitives, &mut primitives.primitives);
        // Vertices are shaded while a clear ends, but pixels must not pass it.
        let cleared = clear_unit.idle.val();
        primitives
            .outputs
            .offer(distributor.outputs.valid.val() && cleared, distributor.outputs.data.val());
        distributor.outputs.accept(primitives.outputs.ready.val() && cleared);

        // The TPCs and the ROPs.
        let counters = &mut self.counters;
        for (t, tpc) in self.tpcs.iter_mut().enumerate() {
            tpc.state.next = state;
            tpc.slots.next = self.slots.val().data;
            tpc.sync.next = processor.sync.val();
            connect(&mut distributor.to_tpcs[t], &mut tpc.vertices);
            connect(&mut tpc.outputs, &mut distributor.from_tpcs[t]);
            connect(&mut primitives.pixels[t], &mut tpc.pixels);
            counters.tpcs[t].next = tpc.activity.val();
            counters.passes[t].next = tpc.passed.val();
        }
        for (p, rop) in self.rops.iter_mut().enumerate() {
            counters.rops[p].next = rop.activity.val();
            rop.state.next = state;
            rop.flush.next = processor.flush.val();
            rop.sync.next = processor.sync.val();
        }
        processor.clean.next = self.rops.iter().all(|rop| rop.clean.val());
        processor.cleared.next = cleared;
        processor.drained.next = assembler.idle.val()
            && distributor.idle.val()
            && primitives.idle.val()
            && self.tpcs.iter().all(|tpc| tpc.idle.val());

        /// What the front's own units do, for the counters and for traces.
        let activity = FrontActivity {
            running: processor.running.val(),
            command_word: fetcher.words.fire(),
            draw: launcher.pop.fire(),
            attribute: assembler.vertices.fire(),
            output_row: distributor.outputs.fire(),
            primitives: primitives.activity.val(),
        };
        counters.clear.next = self.start.val();
        counters.front.next = activity;
        counters.counter.next = self.status.counter.val();
        self.status.count.next = counters.count.val();
        clear_unit.passed.next = counters.passed.val();

        // Memory.
        let port = &mut self.port;
        port.start.next = self.start.val();
        port.page_directory.next = self.page_directory.val();
        connect(&mut fetcher.requests, &mut port.units[0]);
        connect(&mut assembler.index_reads, &mut port.units[1]);
        connect(&mut assembler.attribute_reads, &mut port.units[2]);
        connect(&mut clear_unit.requests, &mut port.units[3]);
        fetcher.response.next = port.response.val();
        assembler.response.next = port.response.val();
        clear_unit.response.next = port.response.val();
        connect(&mut port.requests, &mut self.requests);
        connect(&mut self.responses, &mut port.responses);
        connect(&mut port.faults, &mut self.faults);
    }
}
