//! From primitives to batches.

use tesla_hdl::prelude::*;
use tesla_isa::WARP_SIZE;

use super::topology::Assembled;
use crate::link::{Lane, Primitive};

/// The most primitives in a batch.
const BATCH_PRIMITIVES: u64 = 64;
/// The primitives that can wait for their vertices to be shaded.
const BACKLOG: usize = 256;

/// A vertex of a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct BatchVertex {
    /// Its number in the buffers.
    pub vertex: Word,
    /// Its lane.
    pub lane: Lane,
    /// It ends the batch.
    pub last: bool,
}

/// Gives each distinct vertex a lane, and ends a batch when another primitive might not fit.
///
/// A corner a clock, and a clock to end a batch. The newest vertex and the newest primitive are held
/// back until it is known whether they are the last.
#[derive(LogicBlock, Part)]
pub struct Batcher {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Primitives in. Each is taken with its last corner.
    pub push: Receiver<Assembled>,
    /// No more will come.
    pub close: Signal<In, bool>,
    /// Each batch's vertices, by lane.
    pub vertices: Sender<BatchVertex>,
    /// Its primitives.
    pub primitives: Sender<Primitive>,
    /// It holds nothing.
    pub idle: Signal<Out, bool>,

    /// The vertex in each lane, and how many lanes are taken.
    lanes: [Reg<Core, Word>; WARP_SIZE],
    taken: Reg<Core, Bits<6>>,
    newest_vertex: Reg<Core, Word>,
    /// The corner that is looked up, and the lanes of those before it.
    corner: Reg<Core, Bits<2>>,
    found: Reg<Core, Array<Lane, 3>>,
    primitive_count: Reg<Core, Bits<7>>,
    newest_primitive: Reg<Core, Primitive>,
    outgoing: Stage<Core, BatchVertex>,
    #[part(default = Fifo::new(BACKLOG))]
    backlog: Fifo<Core, Primitive>,
}

impl Logic for Batcher {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: Assembled { shape, vertices, provoking, restarts } } =
            self.push.offered();
        let (taken, corner, count) = (self.taken.q(), self.corner.q(), self.primitive_count.q());
        let room = self.outgoing.push.ready.val();
        let is_full = taken > WARP_SIZE as u64 - 3 || count == BATCH_PRIMITIVES;
        let closes = room && corner == 0 && count.any() && (is_full || self.close.val());
        /// A batch that has begun holds a slot of an SM, so it must never wait for the backlog.
        let may_begin = self.backlog.level.val() <= BACKLOG as u64 - BATCH_PRIMITIVES;
        let steps = room && valid && !closes && (taken.any() || may_begin);

        // Look the corner up among the batch's vertices.
        let vertex = if corner == 0 {
            vertices[0]
        } else if corner == 1 {
            vertices[1]
        } else {
            vertices[2]
        };
        let equal: Word = self.lanes.iter().mask(|lane| lane.q() == vertex);
        let holders = equal & !(Word::mask() << taken);
        let (is_new, newest_lane): (bool, Lane) = (!holders.any(), (taken - 1).resize());
        let lane: Lane = if is_new { taken.resize() } else { encode(holders) };
        let lanes =
            Array::<Lane, 3>::from_fn(
                |i| if corner <= i as u64 { lane } else { self.found.q()[i] },
            );
        let (adds, completes) = (steps && is_new, steps && corner == shape.cast::<Bits<2>>());
        self.push.accept(completes);

        let held = BatchVertex { vertex: self.newest_vertex.q(), lane: newest_lane, last: closes };
        self.outgoing.push.offer(closes || (adds && taken.any()), held);
        let primitive = Primitive { last: closes, ..self.newest_primitive.q() };
        self.backlog.push.offer(closes || (completes && count.any()), primitive);
        assert!(
            !count.any() || self.backlog.push.ready.val(),
            "the backlog has room for a whole batch"
        );
        connect(&mut self.outgoing.pop, &mut self.vertices);
        connect(&mut self.backlog.pop, &mut self.primitives);

        for (i, place) in self.lanes.iter_mut().enumerate() {
            if adds && taken == i as u64 {
                place.set(vertex);
            }
        }
        if adds {
            assert!(taken < WARP_SIZE as u64, "a batch has a lane for each vertex");
            self.newest_vertex.set(vertex);
        }
        if steps {
            self.found.set(lanes);
            self.corner.set(if completes { 0.into() } else { corner + 1 });
        }
        if completes {
            self.newest_primitive.set(Primitive { shape, lanes, provoking, restarts, last: false });
        }
        self.taken.set(if closes { 0.into() } else { taken + adds });
        self.primitive_count.set(if closes { 0.into() } else { count + completes });
        let has_backlog = self.backlog.level.val().any() || self.primitives.valid.val();
        self.idle.next = !taken.any() && !self.vertices.valid.val() && !has_backlog;
    }
}
