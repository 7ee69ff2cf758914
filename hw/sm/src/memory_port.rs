//! The SM's one way to memory.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Request, Response};

/// The instruction cache, the constant cache, the load/store unit and, with graphics, the batch port.
const CLIENTS: usize = 4;
/// The part of a tag that is the client's own.
const OWN_TAG_BITS: u64 = 6;
const OWN_TAG: u64 = (1 << OWN_TAG_BITS) - 1;

/// Merges the clients' requests in turn, and sorts the responses by the top two bits of their tags.
///
/// Both directions are registered and move one message a clock. A response is never refused.
#[derive(LogicBlock, Part)]
pub struct MemoryPort {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The clients' requests, with tags below 64.
    pub from_clients: Vec<Receiver<Request>>,
    /// Their responses.
    pub to_clients: Vec<Signal<Out, Maybe<Response>>>,
    /// Requests to the TPC.
    pub requests: Sender<Request>,
    /// Responses from it.
    pub responses: Receiver<Response>,

    arbiter: Arbiter<Shader, CLIENTS, 2>,
    #[part(default = Fifo::new(4))]
    outgoing: Fifo<Shader, Request>,
    incoming: Delay<Shader, Response>,
}

impl MemoryPort {
    /// The port of an SM with graphics, or without.
    pub fn new(has_graphics: bool) -> Self {
        let clients = CLIENTS - usize::from(!has_graphics);
        Self {
            from_clients: repeat(clients, Receiver::default),
            to_clients: repeat(clients, Signal::default),
            ..Self::default()
        }
    }
}

impl Logic for MemoryPort {
    #[hdl_gen]
    fn update(&mut self) {
        let asking = self.from_clients.iter().mask(|client| client.valid.val());
        let (winner, room) = (self.arbiter.winner.val(), self.outgoing.push.ready.val());
        self.arbiter.requests.next = asking;
        self.arbiter.accept.next = room;
        let mut request = self.from_clients[0].data.val();
        for (i, client) in self.from_clients.iter_mut().enumerate() {
            client.accept(self.arbiter.grant.val().get_bit(i) && room);
            if winner == i as u64 {
                request = client.data.val();
            }
        }
        assert!(!asking.any() || request.tag <= OWN_TAG, "a client's tag is below 64");
        request.tag = request.tag | winner.resize() << OWN_TAG_BITS;
        self.outgoing.push.offer(asking.any(), request);
        connect(&mut self.outgoing.pop, &mut self.requests);

        self.responses.accept(true);
        let response = self.incoming.delay(self.responses.offered());
        let own = response.map(|it| Response { tag: it.tag & OWN_TAG, ..it });
        for (i, client) in self.to_clients.iter_mut().enumerate() {
            client.next = own.when(response.data.tag >> OWN_TAG_BITS == i as u64);
        }
    }
}
