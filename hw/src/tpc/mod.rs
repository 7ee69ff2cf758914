//! The texture/processor cluster.

mod bridge;
mod controller;

use tesla_graphics::TextureUnit;
use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::host::CacheCounter;
use tesla_memory::link::{Request, Response, SectorAddress, SmIndex};
use tesla_memory::packet::{Dispatch, Packet, ReportPacket};
use tesla_memory::{CacheLevel, CachePlan, CounterChainStage, Meter, Reading, Tlb};
use tesla_sm::Sm;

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

    count: Signal<Local, Word>,
    controller: SmController,
    sms: Vec<Sm>,
    texture: Vec<TextureUnit>,
    texture_meter: Vec<Meter<5>>,
    caches: Box<CacheLevel>,
    tlb: Vec<Tlb>,
    relay: CounterChainStage,
}

impl Tpc {
    /// A cluster of `sms_per_tpc` SMs.
    pub fn new(config: &Config) -> Self {
        let caches = CachePlan::of_tpc(config);
        Self {
            controller: SmController::new(config),
            texture: repeat(config.textures.into(), || TextureUnit::new(config)),
            texture_meter: repeat(config.textures.into(), || {
                Meter::new(CacheCounter::TextureL1Hits)
            }),
            caches: Box::new(CacheLevel::new(&caches, 0)),
            tlb: repeat(config.paging.into(), || Tlb::new(config)),
            relay: CounterChainStage::new(config.textures || !caches.is_empty() || config.paging),
            sms: repeat(config.sms_per_tpc, || Sm::new(config)),
            ..Self::default()
        }
    }
}

impl Logic for Tpc {
    #[hdl_gen]
    fn update(&mut self) {
        self.controller.core_clock.next = self.core_clock.val();
        self.controller.shader_clock.next = self.shader_clock.val();
        self.controller.first_sm.next = self.first_sm.val();
        self.controller.dispatch.next = self.dispatch.val();
        self.room.next = self.controller.room.val();
        connect(&mut self.controller.reports, &mut self.reports);
        for i in 0..self.sms.len() {
            self.sms[i].clock.next = self.shader_clock.val();
            self.sms[i].index.next = self.controller.sm_indices[i].val();
            connect(&mut self.controller.sm_commands[i], &mut self.sms[i].commands);
            connect(&mut self.sms[i].reports, &mut self.controller.sm_reports[i]);
            connect(&mut self.sms[i].requests, &mut self.controller.sm_requests[i]);
            connect(&mut self.controller.sm_responses[i], &mut self.sms[i].responses);
        }

        self.caches.invalidate.next = self.start.val();
        connect(&mut self.controller.requests, &mut self.caches.requests);
        connect(&mut self.caches.responses, &mut self.controller.responses);
        self.caches.counter.next = self.reading.val().data.counter;
        self.count.next = self.caches.count.val();

        for t in 0..self.texture.len() {
            self.texture[t].clock.next = self.core_clock.val();
            self.texture[t].invalidate.next = self.start.val();
            for i in 0..self.sms.len() {
                connect(&mut self.controller.samples[i], &mut self.texture[t].samples[i]);
                connect(&mut self.texture[t].results[i], &mut self.controller.results[i]);
            }
            connect(&mut self.texture[t].reads, &mut self.controller.texel_reads[t]);
            connect(&mut self.controller.texels[t], &mut self.texture[t].fills);
            self.texture_meter[t].clock.next = self.core_clock.val();
            self.texture_meter[t].clear.next = self.start.val();
            self.texture_meter[t].hits.next = (self.texture[t].events.val()).hits;
            self.texture_meter[t].misses.next = (self.texture[t].events.val()).misses;
            self.texture_meter[t].counter.next = self.reading.val().data.counter;
            self.count.next = self.count.val() | self.texture_meter[t].count.val();
        }

        for t in 0..self.tlb.len() {
            self.tlb[t].clock.next = self.core_clock.val();
            self.tlb[t].root.next = self.page_directory.val();
            self.tlb[t].invalidate.next = self.start.val();
            connect(&mut self.caches.to_memory, &mut self.tlb[t].requests);
            connect(&mut self.tlb[t].responses, &mut self.caches.from_memory);
            connect(&mut self.tlb[t].to_memory, &mut self.requests);
            connect(&mut self.responses, &mut self.tlb[t].from_memory);
            connect(&mut self.tlb[t].faults, &mut self.controller.faults[t]);
            self.tlb[t].counter.next = self.reading.val().data.counter;
            self.count.next = self.count.val() | self.tlb[t].count.val();
        }
        for _none in self.tlb.len()..1 {
            connect(&mut self.caches.to_memory, &mut self.requests);
            connect(&mut self.responses, &mut self.caches.from_memory);
        }

        self.relay.reading.next = self.reading.val();
        self.relay.count.next = self.count.val();
        self.relayed.next = self.relay.relayed.val();
    }
}
