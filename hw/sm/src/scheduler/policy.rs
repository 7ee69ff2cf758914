//! Which of the warps that can issue does.

use tesla_hdl::prelude::*;
use tesla_isa::config::Policy as Choice;

use crate::types::{Mask, WarpIndex};

/// Keeps the warps in a queue, and picks the first that is eligible, in the same clock.
///
/// A new warp joins the back. The policies differ in little else:
///
/// - Round-robin sends a warp to the back when it issues, so each other warp passes an eligible one
///   at most once.
/// - Oldest first never does, so only older warps pass an eligible one.
/// - Greedy then oldest lets a favourite jump the queue. When it stalls, the next to issue becomes
///   the favourite.
#[derive(LogicBlock, Part)]
pub struct Policy {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A new warp. Never together with `accept`.
    pub start: Signal<In, Maybe<WarpIndex>>,
    /// The warps that can issue.
    pub eligible: Signal<In, Mask>,
    /// The warps that have not stalled.
    pub not_stalled: Signal<In, Mask>,
    /// The one to issue.
    pub winner: Signal<Out, WarpIndex>,
    /// It does.
    pub accept: Signal<In, bool>,

    queue: Vec<QueuePlace>,
    favourite: Reg<Shader, Mask>,
    encoder: Lowest<32, 5>,
    rotates: Constant<bool>,
    greedy: Constant<bool>,
    chosen: Signal<Local, Mask>,
    to_back: Signal<Local, Mask>,
}

impl Policy {
    /// The policy for this many warps.
    pub fn new(choice: Choice, warps: usize) -> Self {
        Self {
            queue: repeat(warps, QueuePlace::default),
            encoder: Lowest::new(),
            rotates: Constant::new(choice == Choice::RoundRobin),
            greedy: Constant::new(choice == Choice::GreedyThenOldest),
            ..Self::default()
        }
    }
}

impl Logic for Policy {
    #[hdl_gen]
    fn update(&mut self) {
        self.chosen.next = 0.into();
        for i in 0..self.queue.len() {
            self.chosen.next = self.chosen.val().replace_bit(i, self.queue[i].first.val());
        }
        if self.greedy.val() {
            if (self.favourite.q.val() & self.eligible.val()).any() {
                self.chosen.next = self.favourite.q.val();
            }
            if self.accept.val() && !(self.favourite.q.val() & self.not_stalled.val()).any() {
                self.favourite.d.next = self.chosen.val();
            }
        }
        self.encoder.mask.next = self.chosen.val();
        self.winner.next = self.encoder.index.val();

        self.to_back.next = 0.into();
        if self.start.val().valid {
            self.to_back.next = bits::<32>(1) << self.start.val().data;
        } else if self.rotates.val() && self.accept.val() {
            self.to_back.next = self.chosen.val();
        }
        for i in 0..self.queue.len() {
            self.queue[i].own.next = bits::<32>(1) << i.to_bits::<5>();
            self.queue[i].eligible.next = self.eligible.val();
            self.queue[i].to_back.next = self.to_back.val();
        }
    }
}

/// One warp's place in the queue: a row of an age matrix.
#[derive(LogicBlock, Part)]
struct QueuePlace {
    clock: Signal<In, Clk<Shader>>,
    /// This warp's bit.
    own: Signal<In, Mask>,
    eligible: Signal<In, Mask>,
    /// The warp that goes to the back, if any.
    to_back: Signal<In, Mask>,
    /// This warp is eligible, and none ahead of it is.
    first: Signal<Out, bool>,

    ahead: Reg<Shader, Mask>,
}

impl Logic for QueuePlace {
    #[hdl_gen]
    fn update(&mut self) {
        self.first.next =
            (self.eligible.val() & (self.ahead.q.val() | self.own.val())) == self.own.val();
        self.ahead.d.next = self.ahead.q.val() & !self.to_back.val();
        if (self.to_back.val() & self.own.val()).any() {
            self.ahead.d.next = !self.own.val();
        }
    }
}
