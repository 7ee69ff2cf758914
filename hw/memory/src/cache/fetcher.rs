//! A cache's own reads.

use tesla_hdl::prelude::*;

use super::{CachePlan, Fill};
use crate::Lag;
use crate::link::{Purpose, Request, SectorAddress, SmIndex};
use crate::packet::Packet;

/// The most sectors in one request.
const BURST: usize = 4;

/// A line to fetch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Miss {
    /// The SM whose read missed.
    pub sm: SmIndex,
    /// That read's purpose.
    pub purpose: Purpose,
    /// The line's first sector.
    pub address: SectorAddress,
    /// The record that follows it.
    pub fill: Fill,
}

/// Asks memory for a line, in two halves if it has 256 bytes. A request's tag is twice its record,
/// plus the half.
///
/// Core domain. Latency 1, plus the plan's `fill_delay`; a request in every clock.
#[derive(LogicBlock, Part)]
pub(super) struct Fetcher {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The lines.
    pub misses: Receiver<Miss>,
    /// The reads for them.
    pub requests: Sender<Packet<Request>>,

    /// A read of the right length, from the right client.
    template: Constant<Packet<Request>>,
    has_halves: Constant<bool>,
    miss: Signal<Local, Miss>,
    lag: Lag<Miss>,
    held: Stage<Core, Miss>,
    second_half: Reg<Core, bool>,
}

impl Fetcher {
    pub fn new(plan: &CachePlan) -> Self {
        let extra_sectors = (plan.sectors().min(BURST) - 1).to_bits();
        let message = Request { extra_sectors, ..Request::default() };
        Self {
            template: Constant::new(Packet { client: plan.client, message, ..Packet::default() }),
            has_halves: Constant::new(plan.sectors() > BURST),
            lag: Lag::new(plan.fill_delay),
            ..Self::default()
        }
    }
}

impl Logic for Fetcher {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.misses, &mut self.lag.push);
        connect(&mut self.lag.pop, &mut self.held.push);
        self.miss.next = self.held.pop.data.val();

        self.requests.valid.next = self.held.pop.valid.val();
        self.requests.data.next = self.template.val();
        self.requests.data.next.sm = self.miss.val().sm;
        self.requests.data.next.message.purpose = self.miss.val().purpose;
        self.requests.data.next.message.address = self.miss.val().address;
        self.requests.data.next.message.tag = self.miss.val().fill.get_bits::<8>(0) << 1;
        if self.second_half.q.val() {
            self.requests.data.next.message.address = self.miss.val().address | 4;
            self.requests.data.next.message.tag = (self.miss.val().fill.get_bits::<8>(0) << 1) | 1;
        }
        self.held.pop.ready.next =
            self.requests.ready.val() && self.second_half.q.val() == self.has_halves.val();
        if self.requests.valid.val() && self.requests.ready.val() {
            self.second_half.d.next = self.has_halves.val() && !self.second_half.q.val();
        }
    }
}
