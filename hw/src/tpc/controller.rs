//! What the SMs of a TPC share.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Request, Response, SmIndex};
use tesla_memory::packet::{Client, Dispatch, Packet, ReportPacket};

use super::{SmBridge, SmPort};

/// The SM controller: gives a TPC's SMs, its texture unit and its pre-ROP one path to memory, and the SMs one to
/// the host interface.
///
/// It works in the core domain, behind a bridge for each SM. All take turns, and each path moves
/// one flit a core clock each way. A flit from an SM takes 4 core clocks, one to it 3 shader clocks.
#[derive(LogicBlock, Part)]
pub struct SmController {
    /// The core clock.
    pub core_clock: Signal<In, Clk<Core>>,
    /// The index of the first SM.
    pub first_sm: Signal<In, SmIndex>,
    /// The command bus. It must be idle unless there is `room`.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Every SM can take a command.
    pub room: Signal<Out, bool>,
    /// Reports to the host interface.
    pub reports: Sender<ReportPacket>,
    /// The TLB's fault, if there is a TLB.
    pub faults: Option<Receiver<ReportPacket>>,
    /// Requests to memory.
    pub requests: Sender<Packet<Request>>,
    /// Responses from memory.
    pub responses: Receiver<Packet<Response>>,
    /// Each SM's samples, if there is a texture unit.
    pub samples: Vec<Sender<Request>>,
    /// Their results.
    pub results: Vec<Receiver<Response>>,
    /// That unit's reads, which go out under the first SM's index.
    pub texel_reads: Option<Receiver<Request>>,
    /// Their data.
    pub texels: Option<Sender<Response>>,
    /// With graphics: each SM's outputs and notices,
    pub outputs: Vec<Sender<Request>>,
    /// and its batches.
    pub batches: Vec<Receiver<Response>>,
    /// The pre-ROP's requests, which go out under the first SM's index too.
    pub rop_requests: Option<Receiver<Request>>,
    /// Their answers.
    pub rop_response: Option<Signal<Out, Maybe<Response>>>,

    /// The shader clock.
    pub shader_clock: Signal<In, Clk<Shader>>,
    /// Each SM's index.
    pub sm_indices: Vec<Signal<Out, SmIndex>>,
    /// Each SM's streams.
    pub sm_ports: Vec<SmPort>,

    bridges: Vec<SmBridge>,
    report_merge: Merge<Core, ReportPacket>,
    request_merge: Merge<Core, Packet<Request>>,
}

impl SmController {
    /// A controller for `sms_per_tpc` SMs.
    pub fn new(config: &Config) -> Self {
        let sms = config.sms_per_tpc;
        let (tlbs, texture_units) = (usize::from(config.paging), usize::from(config.textures));
        let (graphics, pre_rops) = (config.has_graphics(), usize::from(config.has_graphics()));
        Self {
            faults: config.paging.then(Receiver::default),
            samples: repeat(texture_units * sms, Sender::default),
            results: repeat(texture_units * sms, Receiver::default),
            texel_reads: config.textures.then(Receiver::default),
            texels: config.textures.then(Sender::default),
            outputs: repeat(pre_rops * sms, Sender::default),
            batches: repeat(pre_rops * sms, Receiver::default),
            rop_requests: graphics.then(Receiver::default),
            rop_response: graphics.then(Signal::default),
            sm_indices: repeat(sms, Signal::default),
            sm_ports: repeat(sms, SmPort::default),
            bridges: repeat(sms, || SmBridge::new(config.textures, graphics)),
            report_merge: Merge::new(sms + tlbs),
            request_merge: Merge::new(sms + texture_units + pre_rops),
            ..Self::default()
        }
    }
}

impl Logic for SmController {
    #[hdl_gen]
    fn update(&mut self) {
        let after_sms = self.sm_ports.len();
        let first_sm = self.first_sm.val();
        let response = self.responses.offered();
        let is_texel = self.texels.is_some() && response.data.client == Client::Texture;
        let is_rops = self.rop_response.is_some() && response.data.client == Client::PreRop;
        self.room.next = self.bridges.iter().all(|bridge| bridge.room.val());
        self.responses.accept(self.bridges.iter().any(|bridge| bridge.responses.ready.val()));

        for (i, bridge) in self.bridges.iter_mut().enumerate() {
            self.sm_indices[i].next = first_sm + i as u64;
            bridge.index.next = self.sm_indices[i].val();
            connect(&mut bridge.sm, &mut self.sm_ports[i]);
            bridge.dispatch.next = self.dispatch.val();
            connect(&mut bridge.reports, &mut self.report_merge.push[i]);
            connect(&mut bridge.requests, &mut self.request_merge.push[i]);
            bridge.responses.offer(response.valid && !is_texel && !is_rops, response.data);
            if let (Some(samples), Some(results)) = (&mut bridge.samples, &mut bridge.results) {
                connect(samples, &mut self.samples[i]);
                connect(&mut self.results[i], results);
            }
            if let (Some(outputs), Some(batches)) = (&mut bridge.outputs, &mut bridge.batches) {
                connect(outputs, &mut self.outputs[i]);
                connect(&mut self.batches[i], batches);
            }
        }

        // The texture unit, the pre-ROP and the TLB take their turns after the SMs.
        if let (Some(reads), Some(texels)) = (&mut self.texel_reads, &mut self.texels) {
            let read = Packet { sm: first_sm, client: Client::Texture, message: reads.data.val() };
            self.request_merge.push[after_sms].offer(reads.valid.val(), read);
            reads.accept(self.request_merge.push[after_sms].ready.val());
            texels.offer(response.valid && is_texel, response.data.message);
            if is_texel {
                self.responses.accept(texels.ready.val());
            }
        }
        if let (Some(requests), Some(answer)) = (&mut self.rop_requests, &mut self.rop_response) {
            let port = &mut self.request_merge.push[after_sms + 1];
            let message = requests.data.val();
            port.offer(
                requests.valid.val(),
                Packet { sm: first_sm, client: Client::PreRop, message },
            );
            requests.accept(port.ready.val());
            answer.next = Maybe::new(response.valid && is_rops, response.data.message);
            if is_rops {
                self.responses.accept(true);
            }
        }
        if let Some(faults) = &mut self.faults {
            connect(faults, &mut self.report_merge.push[after_sms]);
        }
        connect(&mut self.report_merge.pop, &mut self.reports);
        connect(&mut self.request_merge.pop, &mut self.requests);
    }
}
