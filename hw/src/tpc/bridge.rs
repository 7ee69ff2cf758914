//! Where an SM meets the core clock.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Command, Purpose, Report, Request, Response, SmIndex};
use tesla_memory::packet::{Client, Dispatch, Packet, ReportPacket};

/// Enough for a flit in every clock.
const MEMORY_DEPTH: usize = 8;
const CONTROL_DEPTH: usize = 4;

/// Carries one SM's four streams between the shader and core domains. On the core side it picks out
/// the packets for this SM, and names the SM on those from it. Samples go to the texture unit
/// instead, whose results take the clocks that memory's responses leave.
///
/// Latency is 3 clocks of the receiving side. The memory streams move a flit in every clock of the
/// slower side.
#[derive(LogicBlock, Part)]
pub struct SmBridge {
    /// The core clock.
    pub core_clock: Signal<In, Clk<Core>>,
    /// The SM's index.
    pub index: Signal<In, SmIndex>,
    /// The command bus. It must be idle unless there is `room`.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// A command can be taken.
    pub room: Signal<Out, bool>,
    /// Reports to the host interface.
    pub reports: Sender<ReportPacket>,
    /// Requests to memory.
    pub requests: Sender<Packet<Request>>,
    /// Responses from memory. It is never ready for another SM's.
    pub responses: Receiver<Packet<Response>>,
    /// Samples to the texture unit, if there is one.
    pub samples: Vec<Sender<Request>>,
    /// Their results.
    pub results: Vec<Receiver<Response>>,

    /// The shader clock.
    pub shader_clock: Signal<In, Clk<Shader>>,
    /// Commands to the SM.
    pub sm_commands: Sender<Command>,
    /// Reports from the SM.
    pub sm_reports: Receiver<Report>,
    /// Requests from the SM.
    pub sm_requests: Receiver<Request>,
    /// Responses to the SM.
    pub sm_responses: Sender<Response>,

    response_is_mine: Signal<Local, bool>,
    command_queue: CrossingFifo<Core, Shader, Command>,
    report_queue: CrossingFifo<Shader, Core, Report>,
    request_queue: CrossingFifo<Shader, Core, Request>,
    response_queue: CrossingFifo<Core, Shader, Response>,
}

impl SmBridge {
    /// A bridge with empty queues.
    pub fn new(textures: bool) -> Self {
        Self {
            samples: repeat(textures.into(), Sender::default),
            results: repeat(textures.into(), Receiver::default),
            command_queue: CrossingFifo::new(CONTROL_DEPTH),
            report_queue: CrossingFifo::new(CONTROL_DEPTH),
            request_queue: CrossingFifo::new(MEMORY_DEPTH),
            response_queue: CrossingFifo::new(MEMORY_DEPTH),
            ..Self::default()
        }
    }
}

impl Logic for SmBridge {
    #[hdl_gen]
    fn update(&mut self) {
        self.command_queue.push_clock.next = self.core_clock.val();
        self.command_queue.pop_clock.next = self.shader_clock.val();
        self.command_queue.push.valid.next = self.dispatch.val().valid
            && (self.dispatch.val().data.broadcast
                || self.dispatch.val().data.sm == self.index.val());
        self.command_queue.push.data.next = self.dispatch.val().data.command;
        self.room.next = self.command_queue.push.ready.val();
        connect(&mut self.command_queue.pop, &mut self.sm_commands);

        self.report_queue.push_clock.next = self.shader_clock.val();
        self.report_queue.pop_clock.next = self.core_clock.val();
        connect(&mut self.sm_reports, &mut self.report_queue.push);
        self.reports.valid.next = self.report_queue.pop.valid.val();
        self.reports.data.next.sm = self.index.val();
        self.reports.data.next.message = self.report_queue.pop.data.val();
        self.report_queue.pop.ready.next = self.reports.ready.val();

        self.request_queue.push_clock.next = self.shader_clock.val();
        self.request_queue.pop_clock.next = self.core_clock.val();
        connect(&mut self.sm_requests, &mut self.request_queue.push);
        self.requests.valid.next = self.request_queue.pop.valid.val();
        self.requests.data.next.sm = self.index.val();
        self.requests.data.next.client = Client::Sm;
        self.requests.data.next.message = self.request_queue.pop.data.val();
        self.request_queue.pop.ready.next = self.requests.ready.val();

        self.response_queue.push_clock.next = self.core_clock.val();
        self.response_queue.pop_clock.next = self.shader_clock.val();
        self.response_is_mine.next = self.responses.data.val().sm == self.index.val();
        self.response_queue.push.valid.next =
            self.responses.valid.val() && self.response_is_mine.val();
        self.response_queue.push.data.next = self.responses.data.val().message;
        self.responses.ready.next =
            self.response_queue.push.ready.val() && self.response_is_mine.val();
        connect(&mut self.response_queue.pop, &mut self.sm_responses);

        for t in 0..self.samples.len() {
            self.samples[t].valid.next = false;
            self.samples[t].data.next = self.request_queue.pop.data.val();
            if self.request_queue.pop.data.val().purpose == Purpose::Sample {
                self.requests.valid.next = false;
                self.samples[t].valid.next = self.request_queue.pop.valid.val();
                self.request_queue.pop.ready.next = self.samples[t].ready.val();
            }
            self.results[t].ready.next = false;
            if !(self.responses.valid.val() && self.response_is_mine.val()) {
                self.response_queue.push.valid.next = self.results[t].valid.val();
                self.response_queue.push.data.next = self.results[t].data.val();
                self.results[t].ready.next = self.response_queue.push.ready.val();
            }
        }
    }
}
