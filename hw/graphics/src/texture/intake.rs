//! Where an SM's requests become fetches.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Request, SECTOR_WORDS, Sector};
use tesla_vocabulary::Geometry;

use super::records::Fetch;

/// Keeps a fetch's first coordinates until its last one comes. One request a clock; latency 0.
#[derive(LogicBlock, Part)]
pub struct Intake {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The SM's place in the TPC.
    pub sm: Signal<In, Bits<2>>,
    /// Its requests.
    pub samples: Receiver<Request>,
    /// Its fetches.
    pub fetches: Sender<Fetch>,

    zeros: Constant<Sector>,
    fetch: Signal<Local, Fetch>,
    lanes: Signal<Local, Bits<8>>,
    previous: Reg<Core, Sector>,
    before_previous: Reg<Core, Sector>,
}

impl Logic for Intake {
    #[hdl_gen]
    fn update(&mut self) {
        self.fetches.valid.next = self.samples.valid.val() && self.samples.data.val().sampling.last;
        self.samples.ready.next = self.fetches.ready.val();
        if self.samples.valid.val() && !self.samples.data.val().sampling.last {
            self.samples.ready.next = true;
            self.previous.d.next = self.samples.data.val().data;
            self.before_previous.d.next = self.previous.q.val();
        }

        self.lanes.next = 0.into();
        for lane in 0..SECTOR_WORDS {
            self.lanes.next = self
                .lanes
                .val()
                .replace_bit(lane, self.samples.data.val().byte_mask.get_bit(4 * lane));
        }
        self.fetch.next.client.sm = self.sm.val();
        self.fetch.next.client.tag = self.samples.data.val().tag;
        self.fetch.next.last_channel = self.samples.data.val().extra_sectors;
        self.fetch.next.geometry = self.samples.data.val().sampling.geometry;
        self.fetch.next.descriptor = self.samples.data.val().address;
        self.fetch.next.lanes = self.lanes.val();
        self.fetch.next.x = self.samples.data.val().data;
        self.fetch.next.y = self.zeros.val();
        self.fetch.next.z = self.zeros.val();
        if self.fetch.val().geometry == Geometry::Two {
            self.fetch.next.x = self.previous.q.val();
            self.fetch.next.y = self.samples.data.val().data;
        } else if self.fetch.val().geometry == Geometry::Three {
            self.fetch.next.x = self.before_previous.q.val();
            self.fetch.next.y = self.previous.q.val();
            self.fetch.next.z = self.samples.data.val().data;
        }
        self.fetches.data.next = self.fetch.val();
    }
}
