//! Which of the warps that can issue does.

mod greedy;
mod history;
mod lowest_pc;

use tesla_hdl::prelude::*;
use tesla_isa::config::Policy as Choice;

use greedy::Greedy;
use history::WarpHistory;
pub use history::{HistoryEvents, WarpFacts};
use lowest_pc::LowestPc;

use crate::types::{SlotIndex, SlotMask};

/// What a policy's block sees, and what it answers in the same clock.
#[derive(Part)]
#[part(interface)]
pub struct PolicyPort {
    /// The warps that can issue.
    pub eligible: Signal<In, SlotMask>,
    /// The warps that have not stalled.
    pub not_stalled: Signal<In, SlotMask>,
    /// Each warp's block, PC and misses. They are kept only for a policy that asks for them.
    pub warps: Vec<Signal<In, WarpFacts>>,
    /// Those of the eligible warps that it prefers: at least one, if there is any.
    pub preferred: Signal<Out, SlotMask>,
    /// The one of those that issues, if one does.
    pub issued: Signal<In, SlotMask>,
}

impl PolicyPort {
    /// The port of a policy that asks for the facts of this many warps.
    fn watching(warps: usize) -> Self {
        Self { warps: repeat(warps, Signal::default), ..Self::default() }
    }
}

/// Keeps the warps in a queue, and picks the first that the policy prefers, in the same clock.
///
/// A new warp joins the back. Two policies prefer all eligible warps, and need no block:
///
/// - Round-robin sends a warp to the back when it issues, so each other warp passes an eligible one
///   at most once.
/// - Oldest first never does, so only older warps pass an eligible one.
#[derive(LogicBlock, Part)]
pub struct Policy {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// What happens to warps in this clock. None starts together with `accept`.
    pub events: Signal<In, HistoryEvents>,
    /// The warps that can issue.
    pub eligible: Signal<In, SlotMask>,
    /// The warps that have not stalled.
    pub not_stalled: Signal<In, SlotMask>,
    /// The one to issue.
    pub winner: Signal<Out, SlotIndex>,
    /// It does.
    pub accept: Signal<In, bool>,

    queue: Vec<AgeRow>,
    rotates: bool,
    history: Vec<WarpHistory>,
    greedy: Option<Greedy>,
    lowest_pc: Option<LowestPc>,
}

impl Policy {
    /// The policy for this many warps.
    pub fn new(choice: Choice, warps: usize) -> Self {
        let mut policy = Self { queue: repeat(warps, AgeRow::default), ..Self::default() };
        let port = match choice {
            Choice::RoundRobin | Choice::OldestFirst => None,
            Choice::GreedyThenOldest => Some(&policy.greedy.insert(Greedy::default()).port),
            Choice::LowestPc => Some(&policy.lowest_pc.insert(LowestPc::new(warps)).port),
        };
        let history = repeat(port.map_or(0, |port| port.warps.len()), WarpHistory::default);
        Self { history, rotates: choice == Choice::RoundRobin, ..policy }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Round {
    eligible: SlotMask,
    not_stalled: SlotMask,
    issued: SlotMask,
}

/// Shows a policy's block the warps, and gives those that it prefers.
#[hdl_fn]
fn consult(port: &mut PolicyPort, history: &[WarpHistory], round: Round) -> SlotMask {
    let Round { eligible, not_stalled, issued } = round;
    port.eligible.next = eligible;
    port.not_stalled.next = not_stalled;
    port.issued.next = issued;
    for (facts, warp) in port.warps.iter_mut().zip(history) {
        facts.next = warp.facts.val();
    }
    port.preferred.val()
}

impl Logic for Policy {
    #[hdl_gen]
    fn update(&mut self) {
        let (events, eligible) = (self.events.val(), self.eligible.val());
        for (i, warp) in self.history.iter_mut().enumerate() {
            warp.index.next = i.to_bits();
            warp.events.next = events;
        }

        let chosen: SlotMask = self.queue.iter().mask(|row| row.first.val());
        let issued = if self.accept.val() { chosen } else { 0.into() };
        let round = Round { eligible, not_stalled: self.not_stalled.val(), issued };
        let mut preferred = eligible;
        if let Some(block) = &mut self.greedy {
            preferred = consult(&mut block.port, &self.history, round);
        }
        if let Some(block) = &mut self.lowest_pc {
            preferred = consult(&mut block.port, &self.history, round);
        }
        self.winner.next = lowest_index(chosen);

        assert!(!(events.start.valid && self.accept.val()), "no warp starts in an issue slot");
        let rotated = if self.rotates { issued } else { 0.into() };
        let to_back = if events.start.valid { one_hot(events.start.data) } else { rotated };
        for (i, row) in self.queue.iter_mut().enumerate() {
            row.own.next = (1usize << i).to_bits();
            row.eligible.next = preferred;
            row.to_back.next = to_back;
        }
    }
}

/// One warp's place in the queue: a row of an age matrix.
#[derive(LogicBlock, Part)]
struct AgeRow {
    clock: Signal<In, Clk<Shader>>,
    /// This warp's bit.
    own: Signal<In, SlotMask>,
    eligible: Signal<In, SlotMask>,
    /// The warp that goes to the back, if any.
    to_back: Signal<In, SlotMask>,
    /// This warp is eligible, and none ahead of it is.
    first: Signal<Out, bool>,

    ahead: Reg<Shader, SlotMask>,
}

impl Logic for AgeRow {
    #[hdl_gen]
    fn update(&mut self) {
        let (own, to_back, ahead) = (self.own.val(), self.to_back.val(), self.ahead.q());
        self.first.next = self.eligible.val() & (ahead | own) == own;
        self.ahead.set(if (to_back & own).any() { !own } else { ahead & !to_back });
    }
}
