//! The texture/processor cluster.

mod bridge;
mod controller;

use tesla_graphics::TextureUnit;
use tesla_graphics::cluster::GraphicsCluster;
use tesla_graphics::link::TpcPortMate;
use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::CacheCounter;
use tesla_memory::link::{CommandKind, Request, Response, SectorAddress, SmIndex};
use tesla_memory::packet::{Dispatch, Packet, ReportPacket};
use tesla_memory::{CacheLevel, CachePlan, Meter, Reading, Tlb, add_count};
use tesla_sm::Sm;

pub use bridge::{SmPort, SmPortMate};
pub use controller::SmController;

use bridge::SmBridge;

/// A texture/processor cluster: SMs in the shader domain, behind one controller. They share a
/// texture unit, a second-level cache of instructions and constants, and a TLB.
///
/// All its streams are in the core domain, and each moves one flit a clock.
#[derive(LogicBlock, Part)]
pub struct Tpc {
    /// The core clock.
    pub core_clock: Signal<In, Clk<Core>>,
    /// The shader clock.
    pub shader_clock: Signal<In, Clk<Shader>>,
    /// The index of the first SM. It must not change.
    pub first_sm: Signal<In, SmIndex>,
    /// The command bus. It must be idle unless there is `room`.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Every SM can take a command.
    pub room: Signal<Out, bool>,
    /// Reports to the host interface.
    pub reports: Sender<ReportPacket>,
    /// Requests to the crossbar.
    pub requests: Sender<Packet<Request>>,
    /// Responses from the crossbar.
    pub responses: Receiver<Packet<Response>>,
    /// A launch starts: empties the caches and the TLB, and clears their counters.
    pub start: Signal<In, bool>,
    /// Where the launch's page directory is, or 0.
    pub page_directory: Signal<In, SectorAddress>,
    /// A read of a counter.
    pub reading: Signal<In, Maybe<Reading>>,
    /// The same with this TPC's count added.
    pub relayed: Signal<Out, Maybe<Reading>>,
    /// The front of the graphics pipeline, if there is one.
    pub graphics: Option<TpcPortMate>,

    controller: SmController,
    sms: Vec<Sm>,
    texture: Option<Box<TextureUnit>>,
    texture_meter: Option<Meter<5>>,
    cluster: Option<Box<GraphicsCluster>>,
    caches: Box<CacheLevel>,
    tlb: Option<Box<Tlb>>,
    counter_chain: Delay<Core, Reading>,
}

impl Tpc {
    /// A cluster of `sms_per_tpc` SMs.
    pub fn new(config: &Config) -> Self {
        let caches = CachePlan::of_tpc(config);
        let has_meter = config.textures || !caches.is_empty() || config.paging;
        Self {
            graphics: config.has_graphics().then(TpcPortMate::default),
            cluster: config.has_graphics().then(|| Box::new(GraphicsCluster::new(config))),
            controller: SmController::new(config),
            texture: config.textures.then(|| Box::new(TextureUnit::new(config))),
            texture_meter: config.textures.then(|| Meter::new(CacheCounter::TextureL1Hits)),
            caches: Box::new(CacheLevel::new(&caches, 0)),
            tlb: config.paging.then(|| Box::new(Tlb::new(config))),
            counter_chain: Delay::new(has_meter.into()),
            sms: repeat(config.sms_per_tpc, || Sm::new(config)),
            ..Self::default()
        }
    }
}

impl Logic for Tpc {
    #[hdl_gen]
    fn update(&mut self) {
        let controller = &mut self.controller;
        controller.first_sm.next = self.first_sm.val();
        controller.dispatch.next = self.dispatch.val();
        self.room.next = controller.room.val();
        connect(&mut controller.reports, &mut self.reports);
        for (i, sm) in self.sms.iter_mut().enumerate() {
            sm.index.next = controller.sm_indices[i].val();
            connect(&mut controller.sm_ports[i].commands, &mut sm.commands);
            connect(&mut sm.reports, &mut controller.sm_ports[i].reports);
            connect(&mut sm.requests, &mut controller.sm_ports[i].requests);
            connect(&mut controller.sm_ports[i].responses, &mut sm.responses);
        }

        let mut sync = false;
        if let (Some(front), Some(cluster)) = (&mut self.graphics, &mut self.cluster)
            && let (Some(requests), Some(response)) =
                (&mut controller.rop_requests, &mut controller.rop_response)
        {
            connect(front, &mut cluster.front);
            sync = front.sync.val();
            cluster.draws.next =
                self.dispatch.val().map(|it| it.command.kind).is(CommandKind::Draw);
            for (i, outputs) in controller.outputs.iter_mut().enumerate() {
                connect(outputs, &mut cluster.from_sms[i]);
                connect(&mut cluster.to_sms[i], &mut controller.batches[i]);
            }
            connect(&mut cluster.requests, requests);
            cluster.response.next = response.val();
        }

        let counter = self.reading.val().data.counter;
        self.caches.invalidate.next = self.start.val();
        connect(&mut controller.requests, &mut self.caches.requests);
        connect(&mut self.caches.responses, &mut controller.responses);
        self.caches.counter.next = counter;
        /// That counter's value here: the units that do not have it give 0.
        let mut count = self.caches.count.val();

        if let (Some(texture), Some(meter)) = (&mut self.texture, &mut self.texture_meter)
            && let (Some(reads), Some(texels)) =
                (&mut controller.texel_reads, &mut controller.texels)
        {
            texture.invalidate.next = self.start.val() || sync;
            for (i, samples) in controller.samples.iter_mut().enumerate() {
                connect(samples, &mut texture.samples[i]);
                connect(&mut texture.results[i], &mut controller.results[i]);
            }
            connect(&mut texture.reads, reads);
            connect(texels, &mut texture.fills);
            meter.clear.next = self.start.val();
            meter.hits.next = texture.events.val().hits;
            meter.misses.next = texture.events.val().misses;
            if let Some(front) = &mut self.graphics {
                let events = texture.events.val();
                front.activity.next.texture_lookup = events.hits.any() || events.misses.any();
            }
            meter.counter.next = counter;
            count = count | meter.count.val();
        }

        if let (Some(tlb), Some(faults)) = (&mut self.tlb, &mut controller.faults) {
            tlb.root.next = self.page_directory.val();
            tlb.invalidate.next = self.start.val();
            connect(&mut self.caches.to_memory, &mut tlb.requests);
            connect(&mut tlb.responses, &mut self.caches.from_memory);
            connect(&mut tlb.to_memory, &mut self.requests);
            connect(&mut self.responses, &mut tlb.from_memory);
            connect(&mut tlb.faults, faults);
            tlb.counter.next = counter;
            count = count | tlb.count.val();
        } else {
            connect(&mut self.caches.to_memory, &mut self.requests);
            connect(&mut self.responses, &mut self.caches.from_memory);
        }

        self.relayed.next = self.counter_chain.delay(add_count(self.reading.val(), count));
    }
}
