//! The SM's one way to memory.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Request, Response};

/// The instruction cache, the constant cache and the load/store unit.
const CLIENTS: usize = 3;

/// Merges the clients' requests in turn, and sorts the responses by the top two bits of their tags.
///
/// Both directions are registered and move one message a clock. A response is never refused.
#[derive(LogicBlock, Part)]
pub struct MemoryPort {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The clients' requests, with tags below 64.
    pub from_clients: [Receiver<Request>; CLIENTS],
    /// Their responses.
    pub to_clients: [Signal<Out, Maybe<Response>>; CLIENTS],
    /// Requests to the TPC.
    pub requests: Sender<Request>,
    /// Responses from it.
    pub responses: Receiver<Response>,

    arbiter: Arbiter<Shader, CLIENTS, 2>,
    chosen: Mux<Request, 2>,
    outgoing: Fifo<Shader, Request>,
    incoming: Delay<Shader, Response>,
    asking: Signal<Local, Bits<CLIENTS>>,
    response: Signal<Local, Maybe<Response>>,
}

impl MemoryPort {
    /// An idle port.
    pub fn new() -> Self {
        Self {
            arbiter: Arbiter::default(),
            chosen: Mux::new(CLIENTS),
            outgoing: Fifo::new(4),
            incoming: Delay::new(1),
            ..Self::default()
        }
    }
}

impl Logic for MemoryPort {
    #[hdl_gen]
    fn update(&mut self) {
        self.responses.ready.next = true;
        self.incoming.d.next.valid = self.responses.valid.val();
        self.incoming.d.next.data = self.responses.data.val();
        self.response.next = self.incoming.q.val();
        self.response.next.data.tag = self.incoming.q.val().data.tag & 63;

        self.asking.next = 0.into();
        for i in 0..CLIENTS {
            self.asking.next = self.asking.val().replace_bit(i, self.from_clients[i].valid.val());
            self.chosen.inputs[i].next = self.from_clients[i].data.val();
            self.from_clients[i].ready.next =
                self.arbiter.grant.val().get_bit(i) && self.outgoing.push.ready.val();
            self.response.next.valid = self.incoming.q.val().valid
                && self.incoming.q.val().data.tag.get_bits::<2>(6) == i.to_bits::<2>();
            self.to_clients[i].next = self.response.val();
        }
        self.arbiter.requests.next = self.asking.val();
        self.arbiter.accept.next = self.outgoing.push.ready.val();
        self.chosen.select.next = self.arbiter.winner.val();
        self.outgoing.push.valid.next = self.asking.val().any();
        self.outgoing.push.data.next = self.chosen.chosen.val();
        self.outgoing.push.data.next.tag =
            self.chosen.chosen.val().tag | (bit_cast::<8, 2>(self.arbiter.winner.val()) << 6);
        connect(&mut self.outgoing.pop, &mut self.requests);
    }
}
