//! The RT core, which finds the triangle that a ray hits in a tree of boxes.
//!
//! ```text
//! rays ─ Setup ─ Walker ─ hits
//!                 │  └──────────────┬─────────────┐
//!                 │              NodeUnit    TriangleUnit
//!                 └─ fetches ─ L1 ──┴─────────────┘
//! ```
//!
//! [`tesla_isa::ray`] gives the tree's format.

mod box_lane;
mod edge;
mod node;
mod order;
mod records;
mod setup;
mod triangle;
mod walker;

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::ray::RECORD_BYTES;
use tesla_memory::fetch::{Fetch, FetchSocket, Fetched};

pub use edge::{EDGE_LATENCY, EdgeFunction};
pub use node::{NODE_LATENCY, NodeTest, NodeUnit};
pub use records::{Answer, Bounds, Hit, Query, Ray, RayEvents, RayTag, Vector};
pub use records::{Child, Children, Course, Reached, Resident};
use records::{SLOT_BITS, Slot, SlotMask};
use setup::Setup;
pub use triangle::{TRIANGLE_LATENCY, TriangleTest, TriangleUnit};
use walker::Walker;

/// Follows many rays at once through their trees, and gives each one's nearest hit, or its first.
///
/// Shader domain. It takes a ray in three clocks, and tests a node or a triangle in every clock. A
/// ray has a slot from its entry until its answer leaves, and is in one place of the loop at a time.
/// So no queue that has room for every slot can fill, and nothing in the loop stalls.
#[derive(LogicBlock, Part)]
pub struct RtCore {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// What no ray may go beyond. Must hold still while any is inside.
    pub bounds: Signal<In, Bounds>,
    /// The rays.
    pub rays: Receiver<Query>,
    /// Their answers, in any order.
    pub hits: Sender<Answer>,
    /// Reads of records, which may be answered in any order.
    pub fetches: FetchSocket,
    /// What to count.
    pub events: Signal<Out, RayEvents>,

    /// The slots that hold a ray.
    occupied: Reg<Shader, SlotMask>,
    setup: Box<Setup>,
    walker: Box<Walker>,
    /// What the tests need of each ray,
    courses: Ram<Shader, Course, SLOT_BITS>,
    /// and the record that it has asked for.
    wanted: Ram<Shader, Child, SLOT_BITS>,
    /// The record for which those two are being read.
    arrived: Delay<Shader, Fetched>,
    nodes: Box<NodeUnit>,
    triangles: Box<TriangleUnit>,
    slots: usize,
}

impl RtCore {
    /// An empty core with the configuration's `ray_slots`.
    pub fn new(config: &Config) -> Self {
        let slots = config.ray_slots;
        Self {
            walker: Box::new(Walker::new(slots)),
            courses: Ram::new(slots),
            wanted: Ram::new(slots),
            slots,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl RtCore {
    /// Gives each ray a slot, and takes it back with the answer.
    fn admit_and_release(&mut self) {
        let free = !self.occupied.q() & first_slots(self.slots);
        let slot: Slot = lowest_index(free);
        self.setup.free_slot.next = Maybe::new(free.any(), slot);
        connect(&mut self.rays, &mut self.setup.rays);
        let ready = self.setup.ready.val();
        self.courses.write(ready.valid, ready.data.slot, ready.data.item.course);
        self.walker.starts.next = ready.map(|it| Resident { slot: it.slot, item: it.item.start });

        let ended = self.walker.answers.offered();
        self.hits.offer(ended.valid, ended.data.item);
        self.walker.answers.accept(self.hits.ready.val());
        let mut occupied = self.occupied.q();
        if self.rays.fire() {
            occupied.set_bit(slot.index(), true);
        }
        if self.hits.fire() {
            occupied.set_bit(ended.data.slot.index(), false);
        }
        self.occupied.set(occupied);
    }

    /// Asks for the records that the rays visit. A ray's slot is its tag.
    fn fetch(&mut self) {
        let Maybe { valid, data: Resident { slot, item: child } } = self.walker.visits.offered();
        let address = child.record.resize::<32>() << RECORD_BYTES.ilog2() as u64;
        self.fetches.request.offer(valid, Fetch { address, tag: slot.resize() });
        self.walker.visits.accept(self.fetches.request.ready.val());
        self.wanted.write(self.fetches.request.fire(), slot, child);

        let answer = self.fetches.answer.val();
        let owner: Slot = answer.data.tag.resize();
        assert!(!answer.valid || self.occupied.q().get_bit(owner.index()), "a record has a ray");
        self.courses.read(answer.valid, owner);
        self.wanted.read(answer.valid, owner);
        self.arrived.set(answer);
    }
}

impl Logic for RtCore {
    #[hdl_gen]
    fn update(&mut self) {
        self.admit_and_release();
        self.fetch();

        let Maybe { valid, data: Fetched { tag, words } } = self.arrived.q();
        let (course, child) = (self.courses.data(), self.wanted.data());
        let slot: Slot = tag.resize();
        let (node, triangle) = (valid && !child.is_triangle, valid && child.is_triangle);
        let of_node = NodeTest { slot, course, record: child.record, node: words.unpack() };
        self.nodes.test.next = Maybe::new(node, of_node);
        let of_triangle = TriangleTest { slot, course, triangle: words.unpack() };
        self.triangles.test.next = Maybe::new(triangle, of_triangle);
        self.events.next = RayEvents { ray: self.rays.fire(), node, triangle };

        self.walker.bounds.next = self.bounds.val();
        self.walker.children.next = self.nodes.children.val();
        self.walker.candidates.next = self.triangles.candidate.val();
    }
}

fn first_slots(count: usize) -> SlotMask {
    (0..count).mask(|_| true)
}
