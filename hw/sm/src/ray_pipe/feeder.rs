//! From an instruction's registers to its rays.

use tesla_hdl::prelude::*;
use tesla_isa::pipes::MAX_QUEUE;
use tesla_ray::{Query, Ray};

use super::warps::{Owner, Place};
use crate::types::{BEATS, Beat, Dispatch, LaneIndex, Mask, Physical, Row, WarpIndex};

/// The root, and the four registers each of `b` and `c`.
const SOURCES: usize = 9;

/// A thread whose row has been looked up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Looked {
    owner: Owner,
    any_hit: bool,
}

/// Reads the nine registers of one instruction at a time, and then sends its threads' rays.
#[derive(LogicBlock, Part)]
pub struct RayFeeder {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// An instruction.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Reads of the register file.
    pub read: Sender<Maybe<Physical>>,
    /// Their rows.
    pub row: Signal<In, Maybe<Row>>,
    /// The last read of this warp's instruction has been granted.
    pub collected: Signal<Out, Maybe<WarpIndex>>,
    /// The oldest instruction has made room for another.
    pub credit: Signal<Out, bool>,
    /// Each instruction, just before its rays,
    pub instructions: Sender<Dispatch>,
    /// and the place that it gets as it is taken.
    pub place: Signal<In, Place>,
    /// The rays, from the lowest thread up.
    pub rays: Sender<Query>,

    #[part(default = Fifo::new(MAX_QUEUE))]
    waiting: Fifo<Shader, Dispatch>,
    /// The oldest instruction's reads that have been granted,
    granted: Reg<Shader, Bits<4>>,
    /// its rows that have come,
    arrived: Reg<Shader, Bits<6>>,
    /// its place once it has one,
    placed: Reg<Shader, Maybe<Place>>,
    /// and then its threads that are still to go.
    remaining: Reg<Shader, Mask>,
    buffers: [Ram<Shader, Row, { Beat::BITS }>; SOURCES],
    looked: Stage<Shader, Looked>,
}

#[hdl_fn]
impl RayFeeder {
    /// Copies the registers of the oldest instruction into the buffers.
    fn collect(&mut self, oldest: Maybe<Dispatch>) {
        let Dispatch { a, b, c, tag, .. } = oldest.data;
        let (granted, arrived, row) = (self.granted.q(), self.arrived.q(), self.row.val());
        let four = if granted.get_bit(2) { c } else { b };
        let is_last = granted == SOURCES as u64 - 1;
        let source = if is_last { a } else { four.map(|it| it + (granted & 3).resize()) };
        self.read.offer(oldest.valid && granted != SOURCES as u64, source);
        self.collected.next = Maybe::new(self.read.fire() && is_last, tag.warp);
        self.granted.set(granted + self.read.fire());

        self.arrived.set(arrived + row.valid);
        for (i, buffer) in self.buffers.iter_mut().enumerate() {
            let is_own = arrived >> Beat::BITS as u64 == i as u64;
            buffer.write(row.valid && is_own, arrived.resize(), row.data);
        }
    }
}

impl Logic for RayFeeder {
    #[hdl_gen]
    fn update(&mut self) {
        let dispatch = self.dispatch.val();
        self.waiting.push.offer(dispatch.valid, dispatch.data);
        assert!(!dispatch.valid || self.waiting.push.ready.val(), "an instruction has a credit");
        let oldest = self.waiting.pop.offered();
        self.collect(oldest);

        let (placed, remaining) = (self.placed.q(), self.remaining.q());
        let is_whole = self.arrived.q() == (SOURCES * BEATS) as u64;
        self.instructions.offer(is_whole && !placed.valid, oldest.data);
        if self.instructions.fire() {
            self.placed.set(Maybe::new(true, self.place.val()));
            self.remaining.set(oldest.data.mask);
        }

        let owner = Owner { thread: lowest_index(remaining), place: placed.data };
        let any_hit = oldest.data.modifiers.any_hit();
        self.looked.push.offer(remaining.any(), Looked { owner, any_hit });
        let looks = self.looked.push.fire();
        for buffer in &mut self.buffers {
            buffer.read(looks, owner.thread.get_bits(LaneIndex::BITS));
        }
        if looks {
            self.remaining.set(remaining & above_lowest(remaining));
        }
        let done = placed.valid && !remaining.any();
        self.waiting.pop.accept(done);
        self.credit.next = done;
        if done {
            self.granted.set(0.into());
            self.arrived.set(0.into());
            self.placed.d.next.valid = false;
        }

        let Maybe { valid, data: thread } = self.looked.pop.offered();
        let lane: LaneIndex = thread.owner.thread.resize();
        let words: Array<Word, SOURCES> = Array::from_fn(|i| self.buffers[i].data()[lane.index()]);
        let (ray, root) = (words.unpack::<Ray>(), words[SOURCES - 1]);
        let query = Query { ray, root, any_hit: thread.any_hit, tag: thread.owner.cast() };
        self.rays.offer(valid, query);
        self.looked.pop.accept(self.rays.ready.val());
    }
}
