//! Caches as a filter on the way to memory.

use tesla_hdl::prelude::*;

use super::{CachePlan, Read, ReadCache};
use crate::link::{Purpose, Request, Response};
use crate::packet::{Client, Packet};
use crate::{CounterIndex, Lag};

const PURPOSE_BITS: usize = Purpose::BITS;

/// A level of read-only caches. Each takes the requests of its purposes off the way to memory, and
/// answers them; all others pass, in order, and so do their responses.
///
/// Core domain; one flit a clock each way. A hit takes 5 clocks plus its cache's delay. What passes
/// takes a clock each way, and `delay` more on its way out. Without caches, only that delay is left.
#[derive(LogicBlock, Part)]
pub struct CacheLevel {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Empties the caches and clears their counters. Only while none has a read.
    pub invalidate: Signal<In, bool>,
    /// Requests from the SMs' side.
    pub requests: Receiver<Packet<Request>>,
    /// Their responses.
    pub responses: Sender<Packet<Response>>,
    /// The requests that pass, and the caches' own.
    pub to_memory: Sender<Packet<Request>>,
    /// Their responses.
    pub from_memory: Receiver<Packet<Response>>,
    /// A counter.
    pub counter: Signal<In, CounterIndex>,
    /// Its value if it is one of these caches', or else 0.
    pub count: Signal<Out, Word>,

    /// For each cache, a bit for each purpose that it serves.
    purposes: Vec<Constant<Bits<8>>>,
    clients: Vec<Constant<Client>>,
    purpose: Cast<Purpose, Bits<PURPOSE_BITS>>,
    read: Signal<Local, Read>,
    served: Signal<Local, bool>,
    passes: Signal<Local, bool>,
    is_fill: Signal<Local, bool>,
    fetched: Signal<Local, Maybe<Response>>,
    returns: Signal<Local, bool>,
    caches: Vec<ReadCache>,
    lag: Lag<Packet<Request>>,
    /// If there are caches, one each: its first input is what passes.
    outward: Vec<Merge<Core, Packet<Request>>>,
    inward: Vec<Merge<Core, Packet<Response>>>,
}

impl CacheLevel {
    /// These caches, beside a way past them that takes `delay` clocks more.
    pub fn new(plans: &[CachePlan], delay: usize) -> Self {
        let purposes =
            |plan: &CachePlan| constant(plan.serves.iter().map(|&it| 1 << it as usize).sum());
        let merges = usize::from(!plans.is_empty());
        Self {
            purposes: plans.iter().map(purposes).collect(),
            clients: plans.iter().map(|plan| Constant::new(plan.client)).collect(),
            caches: plans.iter().map(ReadCache::new).collect(),
            lag: Lag::new(delay),
            outward: repeat(merges, || Merge::new(1 + plans.len())),
            inward: repeat(merges, || Merge::new(1 + plans.len())),
            ..Self::default()
        }
    }
}

impl Logic for CacheLevel {
    #[hdl_gen]
    fn update(&mut self) {
        self.purpose.from.next = self.requests.data.val().message.purpose;
        self.read.next.reader.sm = self.requests.data.val().sm;
        self.read.next.reader.client = self.requests.data.val().client;
        self.read.next.reader.message = self.requests.data.val().message.tag;
        self.read.next.purpose = self.requests.data.val().message.purpose;
        self.read.next.address = self.requests.data.val().message.address;
        self.read.next.extra_sectors = self.requests.data.val().message.extra_sectors;

        self.passes.next = true;
        self.returns.next = true;
        self.served.next = false;
        self.is_fill.next = false;
        self.fetched.next.valid = false;
        self.fetched.next.data = self.from_memory.data.val().message;
        self.requests.ready.next = self.lag.push.ready.val();
        self.count.next = 0.into();
        for c in 0..self.caches.len() {
            self.caches[c].invalidate.next = self.invalidate.val();
            self.served.next = ((self.purposes[c].val() >> self.purpose.to.val()) & 1).any();
            self.caches[c].reads.valid.next = self.requests.valid.val() && self.served.val();
            self.caches[c].reads.data.next = self.read.val();
            if self.served.val() {
                self.passes.next = false;
                self.requests.ready.next = self.caches[c].reads.ready.val();
            }
            connect(&mut self.caches[c].fetches, &mut self.outward[0].push[c + 1]);

            self.is_fill.next = self.from_memory.data.val().client == self.clients[c].val();
            self.fetched.next.valid = self.from_memory.valid.val() && self.is_fill.val();
            self.caches[c].fetched.next = self.fetched.val();
            self.returns.next = self.returns.val() && !self.is_fill.val();
            connect(&mut self.caches[c].responses, &mut self.inward[0].push[c + 1]);

            self.caches[c].counter.next = self.counter.val();
            self.count.next = self.count.val() | self.caches[c].count.val();
        }
        self.lag.push.valid.next = self.requests.valid.val() && self.passes.val();
        self.lag.push.data.next = self.requests.data.val();

        for m in 0..self.outward.len() {
            connect(&mut self.lag.pop, &mut self.outward[m].push[0]);
            connect(&mut self.outward[m].pop, &mut self.to_memory);
            self.inward[m].push[0].valid.next = self.from_memory.valid.val() && self.returns.val();
            self.inward[m].push[0].data.next = self.from_memory.data.val();
            self.from_memory.ready.next = !self.returns.val() || self.inward[m].push[0].ready.val();
            connect(&mut self.inward[m].pop, &mut self.responses);
        }
        for _none in self.outward.len()..1 {
            connect(&mut self.lag.pop, &mut self.to_memory);
            connect(&mut self.from_memory, &mut self.responses);
        }
    }
}
