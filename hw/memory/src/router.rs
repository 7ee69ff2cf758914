//! The crossbar's inputs, which work out where each flit goes.

use tesla_hdl::prelude::*;

use super::switch::Routed;
use crate::link::{Request, Response};
use crate::packet::Packet;

/// Finds a request's partition, and its address there. Core domain; latency 1.
///
/// Memory is dealt out to the partitions in stripes of 256 bytes, or 8 sectors: stripe `s` is stripe
/// `s / partitions` of partition `s % partitions`. No request spans two stripes.
#[derive(LogicBlock, Part)]
pub(super) struct RequestRouter {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Requests with the addresses that kernels use.
    pub push: Receiver<Packet<Request>>,
    /// The same with their partitions' addresses.
    pub pop: Sender<Routed<Packet<Request>>>,

    partitions: usize,
    stage: Stage<Core, Routed<Packet<Request>>>,
}

impl RequestRouter {
    pub fn new(partitions: usize) -> Self {
        Self { partitions, ..Self::default() }
    }
}

impl Logic for RequestRouter {
    #[hdl_gen]
    fn update(&mut self) {
        let mut payload = self.push.data.val();
        let address = payload.message.address;
        let (stripe, partition) = divide(address.get_bits(3), self.partitions);
        payload.message.address = concat(stripe, address.resize::<3>());
        self.stage.push.offer(self.push.valid.val(), Routed { port: partition.resize(), payload });
        self.push.accept(self.stage.push.ready.val());
        connect(&mut self.stage.pop, &mut self.pop);
    }
}

/// Finds the TPC that holds a response's SM. Core domain; latency 1.
#[derive(LogicBlock, Part)]
pub(super) struct ResponseRouter {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Responses.
    pub push: Receiver<Packet<Response>>,
    /// The same with their TPCs.
    pub pop: Sender<Routed<Packet<Response>>>,

    sms_per_tpc: usize,
    stage: Stage<Core, Routed<Packet<Response>>>,
}

impl ResponseRouter {
    pub fn new(sms_per_tpc: usize) -> Self {
        Self { sms_per_tpc, ..Self::default() }
    }
}

impl Logic for ResponseRouter {
    #[hdl_gen]
    fn update(&mut self) {
        let payload = self.push.data.val();
        let (tpc, _) = divide(payload.sm.resize(), self.sms_per_tpc);
        self.stage.push.offer(self.push.valid.val(), Routed { port: tpc.resize(), payload });
        self.push.accept(self.stage.push.ready.val());
        connect(&mut self.stage.pop, &mut self.pop);
    }
}
