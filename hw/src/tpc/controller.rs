//! What the SMs of a TPC share.

use super::SmBridge;
use crate::link::{Command, Report, Request, Response, SmIndex};
use crate::packet::{Bulletin, Dispatch, Packet};
use crate::prelude::*;

/// The SM controller: gives a TPC's SMs one path to memory and one to the host interface.
///
/// It works in the core domain, behind a bridge for each SM. The SMs take turns, and each path moves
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
    pub reports: Sender<Bulletin>,
    /// Requests to the crossbar.
    pub requests: Sender<Packet<Request>>,
    /// Responses from the crossbar.
    pub responses: Receiver<Packet<Response>>,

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

    bridges: Vec<SmBridge>,
    report_merge: Merge<Core, Bulletin>,
    request_merge: Merge<Core, Packet<Request>>,
}

impl SmController {
    /// A controller for `sms` SMs.
    pub fn new(sms: usize) -> Self {
        Self {
            sm_indices: repeat(sms, Signal::default),
            sm_commands: repeat(sms, Sender::default),
            sm_reports: repeat(sms, Receiver::default),
            sm_requests: repeat(sms, Receiver::default),
            sm_responses: repeat(sms, Sender::default),
            bridges: repeat(sms, SmBridge::new),
            report_merge: Merge::new(sms),
            request_merge: Merge::new(sms),
            ..Self::default()
        }
    }
}

impl Logic for SmController {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, core_clock, report_merge, request_merge);
        self.room.next = true;
        self.responses.ready.next = false;
        for i in 0..self.bridges.len() {
            self.bridges[i].core_clock.next = self.core_clock.val();
            self.bridges[i].shader_clock.next = self.shader_clock.val();
            self.sm_indices[i].next = self.first_sm.val() + i.to_bits::<8>();
            self.bridges[i].index.next = self.sm_indices[i].val();
            Stream::join(&mut self.bridges[i].sm_commands, &mut self.sm_commands[i]);
            Stream::join(&mut self.sm_reports[i], &mut self.bridges[i].sm_reports);
            Stream::join(&mut self.sm_requests[i], &mut self.bridges[i].sm_requests);
            Stream::join(&mut self.bridges[i].sm_responses, &mut self.sm_responses[i]);

            self.bridges[i].dispatch.next = self.dispatch.val();
            self.room.next = self.room.val() && self.bridges[i].room.val();
            Stream::join(&mut self.bridges[i].reports, &mut self.report_merge.push[i]);
            Stream::join(&mut self.bridges[i].requests, &mut self.request_merge.push[i]);
            self.bridges[i].responses.valid.next = self.responses.valid.val();
            self.bridges[i].responses.data.next = self.responses.data.val();
            self.responses.ready.next =
                self.responses.ready.val() || self.bridges[i].responses.ready.val();
        }
        Stream::join(&mut self.report_merge.pop, &mut self.reports);
        Stream::join(&mut self.request_merge.pop, &mut self.requests);
    }
}
