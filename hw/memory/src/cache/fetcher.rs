//! A cache's own reads.

use tesla_hdl::prelude::*;

use super::{CachePlan, MshrIndex};
use crate::DelayLine;
use crate::link::{Purpose, Request, SectorAddress, SmIndex};
use crate::packet::{Client, Packet};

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
    /// The MSHR that follows it.
    pub mshr: MshrIndex,
}

/// Asks memory for a line, in two halves if it has 256 bytes. A request's tag is twice its MSHR,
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

    /// The name on its reads.
    _client: Client,
    /// The sectors in a line.
    sectors: usize,
    delay: DelayLine<Miss>,
    held: Stage<Core, Miss>,
    second_half: Reg<Core, bool>,
}

impl Fetcher {
    pub fn new(plan: &CachePlan) -> Self {
        Self {
            _client: plan.client,
            sectors: plan.sectors(),
            delay: DelayLine::new(plan.fill_delay),
            ..Self::default()
        }
    }
}

impl Logic for Fetcher {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.misses, &mut self.delay.push);
        connect(&mut self.delay.pop, &mut self.held.push);
        let Miss { sm, purpose, address, mshr } = self.held.pop.data.val();
        let (has_halves, is_second) = (self.sectors > BURST, self.second_half.q());
        let message = Request {
            purpose,
            address: if is_second { address | BURST as u64 } else { address },
            extra_sectors: (self.sectors.min(BURST) - 1).to_bits(),
            tag: (mshr.resize::<8>() << 1).replace_bit(0, is_second),
            ..Request::default()
        };
        self.requests
            .offer(self.held.pop.valid.val(), Packet { sm, client: self._client, message });
        self.held.pop.accept(self.requests.ready.val() && is_second == has_halves);
        if self.requests.fire() {
            self.second_half.set(has_halves && !is_second);
        }
    }
}
