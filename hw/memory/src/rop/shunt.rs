//! The ROP's way around the rest of its partition.

use tesla_hdl::prelude::*;

use super::{Rop, RopPort};
use crate::link::{Purpose, Request, Response};
use crate::packet::{Client, Packet};

/// A ROP beside the caches and the atomic unit. It takes its requests off the way from the crossbar,
/// and its responses off the way from memory.
///
/// Core domain. All other traffic passes with no latency, and takes turns with the ROP's.
#[derive(LogicBlock, Part)]
pub(crate) struct Shunt {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The front of the pipeline. Its `sync` is not for the ROP.
    pub graphics: RopPort,
    /// All requests from the crossbar.
    pub requests: Receiver<Packet<Request>>,
    /// Their responses.
    pub responses: Sender<Packet<Response>>,
    /// Those that are not for the ROP.
    pub other_requests: Sender<Packet<Request>>,
    /// Their responses.
    pub other_responses: Receiver<Packet<Response>>,
    /// The reads and writes of memory that are not the ROP's.
    pub other_to_memory: Receiver<Packet<Request>>,
    /// Their responses.
    pub other_from_memory: Sender<Packet<Response>>,
    /// All reads and writes of memory.
    pub to_memory: Sender<Packet<Request>>,
    /// Their responses.
    pub from_memory: Receiver<Packet<Response>>,

    rop: Box<Rop>,
    inward: Junction<Packet<Response>>,
    outward: Junction<Packet<Request>>,
}

impl Logic for Shunt {
    #[hdl_gen]
    fn update(&mut self) {
        self.rop.state.next = self.graphics.state.val();
        self.rop.flush.next = self.graphics.flush.val();
        self.graphics.clean.next = self.rop.clean.val();
        self.graphics.activity.next = self.rop.activity.val();

        let request = self.requests.offered();
        let purpose = request.data.message.purpose;
        let is_raster = matches!(purpose, Purpose::Depth | Purpose::Colour | Purpose::Clear);
        self.rop.requests.offer(request.valid && is_raster, request.data);
        self.other_requests.offer(request.valid && !is_raster, request.data);
        self.requests.accept(if is_raster {
            self.rop.requests.ready.val()
        } else {
            self.other_requests.ready.val()
        });
        connect(&mut self.other_responses, &mut self.inward.first);
        connect(&mut self.rop.responses, &mut self.inward.second);
        connect(&mut self.inward.pop, &mut self.responses);

        connect(&mut self.other_to_memory, &mut self.outward.first);
        connect(&mut self.rop.to_memory, &mut self.outward.second);
        connect(&mut self.outward.pop, &mut self.to_memory);
        let response = self.from_memory.offered();
        let is_ours = response.data.client == Client::Rop;
        self.rop.from_memory.offer(response.valid && is_ours, response.data);
        self.other_from_memory.offer(response.valid && !is_ours, response.data);
        self.from_memory.accept(is_ours || self.other_from_memory.ready.val());
    }
}

/// Joins two streams, which take turns. Unlike a [`Merge`] it has no latency. Core domain.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct Junction<T: Wire> {
    /// The core clock.
    clock: Signal<In, Clk<Core>>,
    /// Payloads in.
    first: Receiver<T>,
    /// More payloads in.
    second: Receiver<T>,
    /// Payloads out.
    pop: Sender<T>,

    prefers_second: Reg<Core, bool>,
}

impl<T: Wire> Logic for Junction<T> {
    #[hdl_gen]
    fn update(&mut self) {
        let (first, second) = (self.first.offered(), self.second.offered());
        let takes_second = second.valid && (!first.valid || self.prefers_second.q());
        let (chosen, ready) = (if takes_second { second } else { first }, self.pop.ready.val());
        self.pop.offer(chosen.valid, chosen.data);
        self.first.accept(ready && !takes_second);
        self.second.accept(ready && takes_second);
        // An offer that is stalled keeps its turn.
        if chosen.valid {
            self.prefers_second.set(takes_second != ready);
        }
    }
}
