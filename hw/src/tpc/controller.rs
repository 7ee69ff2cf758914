//! What the SMs of a TPC share.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_memory::link::{Command, Report, Request, Response, SmIndex};
use tesla_memory::packet::{Client, Dispatch, Packet, ReportPacket};

use super::SmBridge;

/// The SM controller: gives a TPC's SMs and its texture unit one path to memory, and the SMs one to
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
    pub faults: Vec<Receiver<ReportPacket>>,
    /// Requests to memory.
    pub requests: Sender<Packet<Request>>,
    /// Responses from memory.
    pub responses: Receiver<Packet<Response>>,
    /// Each SM's samples, if there is a texture unit.
    pub samples: Vec<Sender<Request>>,
    /// Their results.
    pub results: Vec<Receiver<Response>>,
    /// That unit's reads, which go out under the first SM's index.
    pub texel_reads: Vec<Receiver<Request>>,
    /// Their data.
    pub texels: Vec<Sender<Response>>,

    /// The shader clock.
    pub shader_clock: Signal<In, Clk<Shader>>,
    /// Each SM's index.
    pub sm_indices: Vec<Signal<Out, SmIndex>>,
    /// Commands to each SM.
    pub sm_commands: Vec<Sender<Command>>,
    /// Reports from each SM.
    pub sm_reports: Vec<Receiver<Report>>,
    /// Requests from each SM.
    pub sm_requests: Vec<Receiver<Request>>,
    /// Responses to each SM.
    pub sm_responses: Vec<Sender<Response>>,

    no_request: Constant<Request>,
    texel_read: Signal<Local, Packet<Request>>,
    is_texel: Signal<Local, bool>,
    bridges: Vec<SmBridge>,
    report_merge: Merge<Core, ReportPacket>,
    request_merge: Merge<Core, Packet<Request>>,
}

impl SmController {
    /// A controller for `sms_per_tpc` SMs.
    pub fn new(config: &Config) -> Self {
        let sms = config.sms_per_tpc;
        let (tlbs, texture_units) = (usize::from(config.paging), usize::from(config.textures));
        Self {
            faults: repeat(tlbs, Receiver::default),
            samples: repeat(texture_units * sms, Sender::default),
            results: repeat(texture_units * sms, Receiver::default),
            texel_reads: repeat(texture_units, Receiver::default),
            texels: repeat(texture_units, Sender::default),
            sm_indices: repeat(sms, Signal::default),
            sm_commands: repeat(sms, Sender::default),
            sm_reports: repeat(sms, Receiver::default),
            sm_requests: repeat(sms, Receiver::default),
            sm_responses: repeat(sms, Sender::default),
            bridges: repeat(sms, || SmBridge::new(config.textures)),
            report_merge: Merge::new(sms + tlbs),
            request_merge: Merge::new(sms + texture_units),
            ..Self::default()
        }
    }
}

impl Logic for SmController {
    #[hdl_gen]
    fn update(&mut self) {
        self.is_texel.next = false;
        for t in 0..self.texels.len() {
            self.is_texel.next = self.responses.data.val().client == Client::Texture;
            self.texels[t].valid.next = self.responses.valid.val() && self.is_texel.val();
            self.texels[t].data.next = self.responses.data.val().message;
        }

        self.room.next = true;
        self.responses.ready.next = false;
        for i in 0..self.bridges.len() {
            self.sm_indices[i].next = self.first_sm.val() + i.to_bits::<8>();
            self.bridges[i].index.next = self.sm_indices[i].val();
            connect(&mut self.bridges[i].sm_commands, &mut self.sm_commands[i]);
            connect(&mut self.sm_reports[i], &mut self.bridges[i].sm_reports);
            connect(&mut self.sm_requests[i], &mut self.bridges[i].sm_requests);
            connect(&mut self.bridges[i].sm_responses, &mut self.sm_responses[i]);

            self.bridges[i].dispatch.next = self.dispatch.val();
            self.room.next = self.room.val() && self.bridges[i].room.val();
            connect(&mut self.bridges[i].reports, &mut self.report_merge.push[i]);
            connect(&mut self.bridges[i].requests, &mut self.request_merge.push[i]);
            self.bridges[i].responses.valid.next =
                self.responses.valid.val() && !self.is_texel.val();
            self.bridges[i].responses.data.next = self.responses.data.val();
            self.responses.ready.next =
                self.responses.ready.val() || self.bridges[i].responses.ready.val();
        }

        for i in 0..self.samples.len() {
            connect(&mut self.bridges[i].samples[0], &mut self.samples[i]);
            connect(&mut self.results[i], &mut self.bridges[i].results[0]);
        }
        self.texel_read.next.sm = self.first_sm.val();
        self.texel_read.next.client = Client::Texture;
        self.texel_read.next.message = self.no_request.val();
        for i in self.bridges.len()..self.request_merge.push.len() {
            self.request_merge.push[i].valid.next = self.texel_reads[0].valid.val();
            self.texel_read.next.message = self.texel_reads[0].data.val();
            self.request_merge.push[i].data.next = self.texel_read.val();
            self.texel_reads[0].ready.next = self.request_merge.push[i].ready.val();
            if self.is_texel.val() {
                self.responses.ready.next = self.texels[0].ready.val();
            }
        }
        for i in self.bridges.len()..self.report_merge.push.len() {
            connect(&mut self.faults[0], &mut self.report_merge.push[i]);
        }
        connect(&mut self.report_merge.pop, &mut self.reports);
        connect(&mut self.request_merge.pop, &mut self.requests);
    }
}
