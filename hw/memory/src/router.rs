//! The crossbar's inputs, which work out where each flit goes.

use tesla_hdl::prelude::*;

use super::switch::{PORT_BITS, Routed};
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

    by_partitions: Divider,
    stage: Stage<Core, Routed<Packet<Request>>>,
}

impl RequestRouter {
    pub fn new(partitions: usize) -> Self {
        Self { by_partitions: Divider::new(partitions), ..Self::default() }
    }
}

impl Logic for RequestRouter {
    #[hdl_gen]
    fn update(&mut self) {
        self.by_partitions.dividend.next = self.push.data.val().message.address.get_bits::<24>(3);
        self.stage.push.valid.next = self.push.valid.val();
        self.stage.push.data.next.port =
            self.by_partitions.remainder.val().get_bits::<PORT_BITS>(0);
        self.stage.push.data.next.payload = self.push.data.val();
        self.stage.push.data.next.payload.message.address =
            (self.by_partitions.quotient.val().get_bits::<27>(0) << 3)
                | (self.push.data.val().message.address & 7);
        self.push.ready.next = self.stage.push.ready.val();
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

    by_sms: Divider,
    stage: Stage<Core, Routed<Packet<Response>>>,
}

impl ResponseRouter {
    pub fn new(sms_per_tpc: usize) -> Self {
        Self { by_sms: Divider::new(sms_per_tpc), ..Self::default() }
    }
}

impl Logic for ResponseRouter {
    #[hdl_gen]
    fn update(&mut self) {
        self.by_sms.dividend.next = self.push.data.val().sm.get_bits::<24>(0);
        self.stage.push.valid.next = self.push.valid.val();
        self.stage.push.data.next.port = self.by_sms.quotient.val().get_bits::<PORT_BITS>(0);
        self.stage.push.data.next.payload = self.push.data.val();
        self.push.ready.next = self.stage.push.ready.val();
        connect(&mut self.stage.pop, &mut self.pop);
    }
}
