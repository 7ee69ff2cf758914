//! Where an SM's requests become fetches.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Request, SECTOR_WORDS, Sector};
use tesla_vocabulary::Geometry;

use super::records::{Fetch, Requester};

/// Keeps a fetch's first coordinates until its last one comes. One request a clock; latency 0.
#[derive(LogicBlock, Part)]
pub struct FetchAssembler {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The SM's place in the TPC.
    pub sm: Signal<In, Bits<2>>,
    /// Its requests.
    pub samples: Receiver<Request>,
    /// Its fetches.
    pub fetches: Sender<Fetch>,

    previous: Reg<Core, Sector>,
    before_previous: Reg<Core, Sector>,
}

impl Logic for FetchAssembler {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: request } = self.samples.offered();
        let keeps = valid && !request.sampling.last;
        self.samples.accept(keeps || self.fetches.ready.val());
        if keeps {
            self.previous.set(request.data);
            self.before_previous.set(self.previous.q());
        }

        let geometry = request.sampling.geometry;
        let (x, y, z) = match geometry {
            Geometry::Three => (self.before_previous.q(), self.previous.q(), request.data),
            Geometry::Two => (self.previous.q(), request.data, Sector::default()),
            _ => (request.data, Sector::default(), Sector::default()),
        };
        let fetch = Fetch {
            requester: Requester { sm: self.sm.val(), tag: request.tag },
            last_channel: request.extra_sectors,
            geometry,
            descriptor: request.address,
            lanes: (0..SECTOR_WORDS).mask(|lane| request.byte_mask.get_bit(4 * lane)),
            x,
            y,
            z,
        };
        self.fetches.offer(valid && request.sampling.last, fetch);
    }
}
