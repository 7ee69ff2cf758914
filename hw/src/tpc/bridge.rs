//! Where an SM meets the core clock.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Command, Purpose, Report, Request, Response, SmIndex};
use tesla_memory::packet::{Client, Dispatch, Packet, ReportPacket};

/// Enough for a flit in every clock.
const MEMORY_DEPTH: usize = 8;
const CONTROL_DEPTH: usize = 4;

/// The four streams to and from an SM, in the shader domain.
#[bundle(SmPortMate)]
pub struct SmPort {
    /// Commands to the SM.
    pub commands: Sender<Command>,
    /// Reports from the SM.
    pub reports: Receiver<Report>,
    /// Requests from the SM.
    pub requests: Receiver<Request>,
    /// Responses to the SM.
    pub responses: Sender<Response>,
}

/// Carries one SM's four streams between the shader and core domains. On the core side it picks out
/// the packets for this SM, and names the SM on those from it. Samples go to the texture unit
/// instead, whose results take the clocks that memory's responses leave. Outputs go to the TPC's
/// graphics blocks, whose messages take the clocks that are still left.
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
    pub samples: Option<Sender<Request>>,
    /// Their results.
    pub results: Option<Receiver<Response>>,
    /// With graphics: the SM's outputs and notices,
    pub outputs: Option<Sender<Request>>,
    /// and its batches.
    pub batches: Option<Receiver<Response>>,

    /// The shader clock.
    pub shader_clock: Signal<In, Clk<Shader>>,
    /// The SM.
    pub sm: SmPort,

    command_queue: CrossingFifo<Core, Shader, Command>,
    report_queue: CrossingFifo<Shader, Core, Report>,
    request_queue: CrossingFifo<Shader, Core, Request>,
    response_queue: CrossingFifo<Core, Shader, Response>,
}

impl SmBridge {
    /// A bridge with empty queues.
    pub fn new(textures: bool, graphics: bool) -> Self {
        Self {
            samples: textures.then(Sender::default),
            results: textures.then(Receiver::default),
            outputs: graphics.then(Sender::default),
            batches: graphics.then(Receiver::default),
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
        let (index, dispatch) = (self.index.val(), self.dispatch.val());
        let addressed = dispatch.data.broadcast || dispatch.data.sm == index;
        self.command_queue.push.offer(dispatch.valid && addressed, dispatch.data.command);
        self.room.next = self.command_queue.push.ready.val();
        assert!(!dispatch.valid || self.room.val(), "a command comes only if there is room");
        connect(&mut self.command_queue.pop, &mut self.sm.commands);

        connect(&mut self.sm.reports, &mut self.report_queue.push);
        let report = self.report_queue.pop.offered();
        self.reports.offer(report.valid, ReportPacket { sm: index, message: report.data });
        self.report_queue.pop.accept(self.reports.ready.val());

        connect(&mut self.sm.requests, &mut self.request_queue.push);
        let request = self.request_queue.pop.offered();
        self.requests
            .offer(request.valid, Packet { sm: index, client: Client::Sm, message: request.data });
        self.request_queue.pop.accept(self.requests.ready.val());
        if let Some(samples) = &mut self.samples {
            let is_sample = request.data.purpose == Purpose::Sample;
            samples.offer(request.valid && is_sample, request.data);
            if is_sample {
                self.requests.valid.next = false;
                self.request_queue.pop.accept(samples.ready.val());
            }
        }
        if let Some(outputs) = &mut self.outputs {
            let is_output = request.data.purpose == Purpose::Output;
            outputs.offer(request.valid && is_output, request.data);
            if is_output {
                self.requests.valid.next = false;
                self.request_queue.pop.accept(outputs.ready.val());
            }
        }

        let response_is_mine = self.responses.data.val().sm == index;
        let response = self.responses.offered().when(response_is_mine);
        self.response_queue.push.offer(response.valid, response.data.message);
        self.responses.accept(self.response_queue.push.ready.val() && response_is_mine);
        if let Some(results) = &mut self.results {
            results.accept(false);
            if !response.valid {
                connect(results, &mut self.response_queue.push);
            }
        }
        if let (Some(batches), Some(results)) = (&mut self.batches, &mut self.results) {
            batches.accept(false);
            if batches.valid.val() && !response.valid && !results.valid.val() {
                connect(batches, &mut self.response_queue.push);
            }
        }
        connect(&mut self.response_queue.pop, &mut self.sm.responses);
    }
}
