//! Where an SM's requests become fetches.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Request, SECTOR_WORDS, SampleKind, Sector};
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

    graphics: bool,
    /// The newest first.
    earlier: Vec<Reg<Core, Sector>>,
}

impl FetchAssembler {
    /// With `graphics` it also takes samples, which may have a fourth coordinate.
    pub fn new(graphics: bool) -> Self {
        let earlier = repeat(2 + usize::from(graphics), Reg::default);
        Self { graphics, earlier, ..Self::default() }
    }
}

impl Logic for FetchAssembler {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: request } = self.samples.offered();
        let keeps = valid && !request.sampling.last;
        self.samples.accept(keeps || self.fetches.ready.val());
        /// The coordinates so far, the newest first.
        let mut rows =
            Array([request.data, Sector::default(), Sector::default(), Sector::default()]);
        for (i, earlier) in self.earlier.iter_mut().enumerate() {
            rows[i + 1] = earlier.q();
            if keeps {
                earlier.set(rows[i]);
            }
        }

        let (mut kind, mut extra) = (SampleKind::Fetch, Sector::default());
        if self.graphics {
            kind = request.sampling.kind;
            if matches!(kind, SampleKind::Biased | SampleKind::Explicit) {
                extra = rows[0];
                rows = Array([rows[1], rows[2], rows[3], rows[3]]);
            }
        }
        assert!(!valid || kind == request.sampling.kind, "only a chip with graphics samples");

        let geometry = request.sampling.geometry;
        let (x, y, z) = match geometry {
            Geometry::Three => (rows[2], rows[1], rows[0]),
            Geometry::Two => (rows[1], rows[0], Sector::default()),
            _ => (rows[0], Sector::default(), Sector::default()),
        };
        let fetch = Fetch {
            requester: Requester { sm: self.sm.val(), tag: request.tag },
            last_channel: request.extra_sectors,
            kind,
            geometry,
            descriptor: request.address,
            lanes: (0..SECTOR_WORDS).mask(|lane| request.byte_mask.get_bit(4 * lane)),
            x,
            y,
            z,
            extra,
        };
        self.fetches.offer(valid && request.sampling.last, fetch);
    }
}
