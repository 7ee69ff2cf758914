//! The crossbar.

use tesla_hdl::prelude::*;
use tesla_isa::Config;

use super::router::{RequestRouter, ResponseRouter};
use super::switch::Switch;
use crate::link::{Request, Response};
use crate::packet::Packet;

/// The crossbar: carries requests from the TPCs to the memory partitions, and responses back.
///
/// A request for byte address `a` goes to partition `a / 256 % partitions`, and leaves with the
/// address `a / 256 / partitions * 256 + a % 256`. A response goes to TPC `sm / sms_per_tpc`, which
/// must exist. Flits from one input to one output stay in order, and none is dropped: a stalled
/// output holds up the inputs that want it. Each output takes from those inputs in turn.
///
/// A TPC's reads come back from all partitions at once, faster than its port can take them. So each
/// partition has a queue of `crossbar_queue` responses for each TPC, and can go on to serve others.
///
/// Core domain. Latency 2 for a request and 4 for a response; one flit of 32 bytes a clock on every
/// port. `valid` and `data` come from registers, and `ready` passes through combinationally.
#[derive(LogicBlock, Part)]
pub struct Crossbar {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Requests from each TPC.
    pub from_tpcs: Vec<Receiver<Packet<Request>>>,
    /// Requests to each partition.
    pub to_partitions: Vec<Sender<Packet<Request>>>,
    /// Responses from each partition.
    pub from_partitions: Vec<Receiver<Packet<Response>>>,
    /// Responses to each TPC.
    pub to_tpcs: Vec<Sender<Packet<Response>>>,

    request_routers: Vec<RequestRouter>,
    requests: Switch<Packet<Request>>,
    response_routers: Vec<ResponseRouter>,
    responses: Switch<Packet<Response>>,
}

impl Crossbar {
    /// A crossbar between `tpcs` TPCs and `partitions` partitions.
    pub fn new(config: &Config) -> Self {
        let Config { tpcs, partitions, sms_per_tpc, crossbar_queue, .. } = *config;
        Self {
            from_tpcs: repeat(tpcs, Receiver::default),
            to_partitions: repeat(partitions, Sender::default),
            from_partitions: repeat(partitions, Receiver::default),
            to_tpcs: repeat(tpcs, Sender::default),
            request_routers: repeat(tpcs, || RequestRouter::new(partitions)),
            requests: Switch::new(tpcs, partitions, None),
            response_routers: repeat(partitions, || ResponseRouter::new(sms_per_tpc)),
            responses: Switch::new(partitions, tpcs, Some(crossbar_queue)),
            ..Self::default()
        }
    }
}

impl Logic for Crossbar {
    #[hdl_gen]
    fn update(&mut self) {
        for (t, router) in self.request_routers.iter_mut().enumerate() {
            connect(&mut self.from_tpcs[t], &mut router.push);
            connect(&mut router.pop, &mut self.requests.inputs[t]);
            connect(&mut self.responses.outputs[t], &mut self.to_tpcs[t]);
        }
        for (p, router) in self.response_routers.iter_mut().enumerate() {
            connect(&mut self.requests.outputs[p], &mut self.to_partitions[p]);
            connect(&mut self.from_partitions[p], &mut router.push);
            connect(&mut router.pop, &mut self.responses.inputs[p]);
        }
    }
}
