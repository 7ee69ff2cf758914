//! The scoreboard: what each warp's instructions in flight will write.

use tesla_hdl::prelude::*;

use crate::types::{Decoded, EntryMask, PredicateIndex, RegisterRange, ScoreboardTag, WarpIndex};

/// Finds the entries that an instruction has to wait for.
///
/// An instruction is compared with its warp's entries only once, as it is fetched. From then on the
/// warp's slot just watches those entries fall free, so one set of comparators serves all warps.
#[derive(LogicBlock, Part)]
pub struct Scoreboard {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// This entry is taken,
    pub claim: Signal<In, Maybe<ScoreboardTag>>,
    /// by this instruction.
    pub claimant: Signal<In, Decoded>,
    /// The warp to compare with in the next clock.
    pub read: Signal<In, Maybe<WarpIndex>>,
    /// Its next instruction.
    pub candidate: Signal<In, Decoded>,
    /// The entries whose last claimant writes what the candidate reads or writes.
    pub hazards: Signal<Out, EntryMask>,

    /// One RAM for each entry, by warp.
    entries: Vec<Ram<Shader, Claim, 5>>,
    true_predicate: Constant<PredicateIndex>,
    written: Signal<Local, Claim>,
    spans: Signal<Local, Array<RegisterRange, 4>>,
    held: Signal<Local, Claim>,
    hazard: Signal<Local, bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Claim {
    registers: RegisterRange,
    predicate: PredicateIndex,
}

impl Scoreboard {
    /// A scoreboard with this many entries for each warp.
    pub fn new(warps: usize, entries: usize) -> Self {
        Self {
            entries: repeat(entries, || Ram::new(warps)),
            true_predicate: constant(tesla_isa::Predicate::TRUE.0.into()),
            ..Self::default()
        }
    }
}

impl Logic for Scoreboard {
    #[hdl_gen]
    fn update(&mut self) {
        self.written.next.registers = self.claimant.val().d;
        self.written.next.predicate = self.claimant.val().pd;
        self.spans.next[0] = self.candidate.val().d;
        self.spans.next[1] = self.candidate.val().a;
        self.spans.next[2] = self.candidate.val().b;
        self.spans.next[3] = self.candidate.val().c;
        self.hazards.next = 0.into();
        for e in 0..self.entries.len() {
            self.entries[e].write.next =
                self.claim.val().valid && self.claim.val().data.entry.get_bit(e);
            self.entries[e].write_address.next = self.claim.val().data.warp;
            self.entries[e].write_data.next = self.written.val();
            self.entries[e].read.next = self.read.val().valid;
            self.entries[e].read_address.next = self.read.val().data;

            self.held.next = self.entries[e].read_data.val();
            self.hazard.next = self.held.val().predicate != self.true_predicate.val()
                && (self.held.val().predicate == self.candidate.val().guard.predicate
                    || self.held.val().predicate == self.candidate.val().ps.predicate
                    || self.held.val().predicate == self.candidate.val().pd);
            // Spans are aligned, so two overlap if they differ only within the longer one.
            for s in 0..4 {
                if self.held.val().registers.used
                    && self.spans.val()[s].used
                    && ((self.held.val().registers.first ^ self.spans.val()[s].first)
                        & !(self.held.val().registers.extra | self.spans.val()[s].extra)
                            .get_bits::<7>(0))
                        == 0
                {
                    self.hazard.next = true;
                }
            }
            self.hazards.next = self.hazards.val().replace_bit(e, self.hazard.val());
        }
    }
}
