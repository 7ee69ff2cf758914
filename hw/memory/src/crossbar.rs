//! The crossbar.

use tesla_hdl::prelude::*;
use tesla_isa::Config;

use super::switch::{Routed, Switch};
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

    sms_per_tpc: usize,
    /// Each input takes a clock to work out where its flit goes.
    routed_requests: Vec<Stage<Core, Routed<Packet<Request>>>>,
    requests: Switch<Packet<Request>>,
    routed_responses: Vec<Stage<Core, Routed<Packet<Response>>>>,
    responses: Switch<Packet<Response>>,
}

impl Crossbar {
    /// A crossbar between `tpcs` TPCs and `partitions` partitions. The graphics front counts as one more TPC.
    pub fn new(config: &Config) -> Self {
        let (tpcs, Config { partitions, sms_per_tpc, crossbar_queue, .. }) =
            (config.nodes(), config.clone());
        Self {
            from_tpcs: repeat(tpcs, Receiver::default),
            to_partitions: repeat(partitions, Sender::default),
            from_partitions: repeat(partitions, Receiver::default),
            to_tpcs: repeat(tpcs, Sender::default),
            sms_per_tpc,
            routed_requests: repeat(tpcs, Stage::default),
            requests: Switch::new(tpcs, partitions, None),
            routed_responses: repeat(partitions, Stage::default),
            responses: Switch::new(partitions, tpcs, Some(crossbar_queue)),
            ..Self::default()
        }
    }
}

impl Logic for Crossbar {
    #[hdl_gen]
    fn update(&mut self) {
        for (t, stage) in self.routed_requests.iter_mut().enumerate() {
            let request = route(self.from_tpcs[t].data.val(), self.to_partitions.len());
            stage.push.offer(self.from_tpcs[t].valid.val(), request);
            self.from_tpcs[t].accept(stage.push.ready.val());
            connect(&mut stage.pop, &mut self.requests.inputs[t]);
            connect(&mut self.responses.outputs[t], &mut self.to_tpcs[t]);
        }
        for (p, stage) in self.routed_responses.iter_mut().enumerate() {
            connect(&mut self.requests.outputs[p], &mut self.to_partitions[p]);
            let Maybe { valid, data: payload } = self.from_partitions[p].offered();
            let (tpc, _) = divide(payload.sm.resize(), self.sms_per_tpc);
            stage.push.offer(valid, Routed { port: tpc.resize(), payload });
            self.from_partitions[p].accept(stage.push.ready.val());
            connect(&mut stage.pop, &mut self.responses.inputs[p]);
        }
    }
}

/// Finds a request's partition, and its address there.
///
/// Memory is dealt out to the partitions in stripes of 256 bytes, or 8 sectors: stripe `s` is stripe
/// `s / partitions` of partition `s % partitions`. No request spans two stripes.
#[hdl_fn]
fn route(packet: Packet<Request>, partitions: usize) -> Routed<Packet<Request>> {
    let (stripe, partition) = divide(packet.message.address.get_bits(3), partitions);
    let address = concat(stripe, packet.message.address.resize::<3>());
    let payload = packet.carrying(Request { address, ..packet.message });
    Routed { port: partition.resize(), payload }
}
