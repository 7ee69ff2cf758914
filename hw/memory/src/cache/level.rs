//! Caches as a filter on the way to memory.

use tesla_hdl::prelude::*;

use super::{CachePlan, Read, ReadCache};
use crate::link::{Request, Response};
use crate::packet::Packet;
use crate::{CounterIndex, DelayLine};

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
    /// Empties the caches whose plans say so, if there are any, and keeps their counters. Only while
    /// those have no read.
    pub sync: Option<Signal<In, bool>>,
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

    _plans: Vec<CachePlan>,
    caches: Vec<ReadCache>,
    delay: DelayLine<Packet<Request>>,
    /// Both are there if there are caches. The first input of each is what passes.
    outward: Option<Merge<Core, Packet<Request>>>,
    inward: Option<Merge<Core, Packet<Response>>>,
}

impl CacheLevel {
    /// These caches, beside a way past them that takes `delay` clocks more.
    pub fn new(plans: &[CachePlan], delay: usize) -> Self {
        let has_caches = !plans.is_empty();
        Self {
            sync: plans.iter().any(|plan| plan.syncs).then(Signal::default),
            _plans: plans.to_vec(),
            caches: plans.iter().map(ReadCache::new).collect(),
            delay: DelayLine::new(delay),
            outward: has_caches.then(|| Merge::new(1 + plans.len())),
            inward: has_caches.then(|| Merge::new(1 + plans.len())),
            ..Self::default()
        }
    }
}

impl Logic for CacheLevel {
    #[hdl_gen]
    fn update(&mut self) {
        let (request, response) = (self.requests.offered(), self.from_memory.offered());
        let Request { tag, purpose, address, extra_sectors, .. } = request.data.message;
        let read = Read { reader: request.data.carrying(tag), purpose, address, extra_sectors };

        /// The request is for no cache, and the response is for none.
        let (mut passes, mut returns) = (true, true);
        self.requests.accept(self.delay.push.ready.val());
        for (cache, plan) in self.caches.iter_mut().zip(&self._plans) {
            let is_served = plan.serves.iter().copied().any(|served| purpose == served);
            cache.reads.offer(request.valid && is_served, read);
            if is_served {
                passes = false;
                self.requests.accept(cache.reads.ready.val());
            }
            let is_fill = response.data.client == plan.client;
            cache.fetched.next = Maybe::new(response.valid && is_fill, response.data.message);
            returns &= !is_fill;
            cache.invalidate.next = self.invalidate.val();
            if let (Some(sync), Some(own)) = (&self.sync, &mut cache.sync) {
                own.next = sync.val();
            }
            cache.counter.next = self.counter.val();
        }
        self.count.next =
            self.caches.iter().fold(bits(0), |count, cache| count | cache.count.val());
        self.delay.push.offer(request.valid && passes, request.data);

        if let (Some(outward), Some(inward)) = (&mut self.outward, &mut self.inward) {
            connect(&mut self.delay.pop, &mut outward.push[0]);
            inward.push[0].offer(response.valid && returns, response.data);
            self.from_memory.accept(!returns || inward.push[0].ready.val());
            for (c, cache) in self.caches.iter_mut().enumerate() {
                connect(&mut cache.fetches, &mut outward.push[c + 1]);
                connect(&mut cache.responses, &mut inward.push[c + 1]);
            }
            connect(&mut outward.pop, &mut self.to_memory);
            connect(&mut inward.pop, &mut self.responses);
        } else {
            connect(&mut self.delay.pop, &mut self.to_memory);
            connect(&mut self.from_memory, &mut self.responses);
        }
    }
}
