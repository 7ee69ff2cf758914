//! The texture/processor cluster.

mod bridge;
mod controller;
mod texture;

use tesla_isa::Config;

pub use controller::SmController;
pub use texture::{TextureEvents, TextureUnit};

use crate::link::{Request, Response, SmIndex};
use crate::packet::{Bulletin, Dispatch, Packet};
use crate::prelude::*;
use crate::sm::Sm;
use bridge::SmBridge;

/// A texture/processor cluster: SMs in the shader domain, behind one controller.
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
    pub reports: Sender<Bulletin>,
    /// Requests to the crossbar.
    pub requests: Sender<Packet<Request>>,
    /// Responses from the crossbar.
    pub responses: Receiver<Packet<Response>>,

    controller: SmController,
    sms: Vec<Sm>,
}

impl Tpc {
    /// A cluster of `sms_per_tpc` SMs.
    pub fn new(config: &Config) -> Self {
        Self {
            controller: SmController::new(config.sms_per_tpc),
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
        Stream::join(&mut self.controller.reports, &mut self.reports);
        Stream::join(&mut self.controller.requests, &mut self.requests);
        Stream::join(&mut self.responses, &mut self.controller.responses);
        for i in 0..self.sms.len() {
            self.sms[i].clock.next = self.shader_clock.val();
            self.sms[i].index.next = self.controller.sm_indices[i].val();
            Stream::join(&mut self.controller.sm_commands[i], &mut self.sms[i].commands);
            Stream::join(&mut self.sms[i].reports, &mut self.controller.sm_reports[i]);
            Stream::join(&mut self.sms[i].requests, &mut self.controller.sm_requests[i]);
            Stream::join(&mut self.controller.sm_responses[i], &mut self.sms[i].responses);
        }
    }
}
