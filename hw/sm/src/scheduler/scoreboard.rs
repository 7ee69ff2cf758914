//! The scoreboard: what each warp's instructions in flight will write.

use tesla_hdl::prelude::*;

use crate::types::{Decoded, EntryMask, PredicateIndex, RegisterRange, SLOT_BITS, SlotIndex, TRUE};

/// A scoreboard entry of one of the core's warps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct SlotTag {
    /// The warp.
    pub warp: SlotIndex,
    /// The entry, as one bit.
    pub entry: EntryMask,
}

/// Finds the entries that an instruction has to wait for.
///
/// An instruction is compared with its warp's entries only once, as it is fetched. From then on the
/// warp's slot just watches those entries fall free, so one set of comparators serves all warps.
#[derive(LogicBlock, Part)]
pub struct Scoreboard {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// This entry is taken,
    pub claim: Signal<In, Maybe<SlotTag>>,
    /// by this instruction.
    pub claimant: Signal<In, Decoded>,
    /// The warp to compare with in the next clock.
    pub read: Signal<In, Maybe<SlotIndex>>,
    /// Its next instruction.
    pub candidate: Signal<In, Decoded>,
    /// The entries whose last claimant writes what the candidate reads or writes.
    pub hazards: Signal<Out, EntryMask>,

    /// One RAM for each entry, by warp.
    entries: Vec<Ram<Shader, Claim, SLOT_BITS>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Claim {
    registers: RegisterRange,
    predicate: PredicateIndex,
}

impl Scoreboard {
    /// A scoreboard with this many entries for each warp.
    pub fn new(warps: usize, entries: usize) -> Self {
        Self { entries: repeat(entries, || Ram::new(warps)), ..Self::default() }
    }
}

/// Ranges are aligned, so two overlap if they differ only within the longer one.
#[hdl_fn]
fn overlap(a: RegisterRange, b: RegisterRange) -> bool {
    a.used && b.used && (a.first ^ b.first) & !(a.extra | b.extra).resize() == 0
}

/// An instruction reads or writes one of these registers.
#[hdl_fn]
pub fn touches(it: Decoded, registers: RegisterRange) -> bool {
    [it.d, it.a, it.b, it.c].into_iter().any(|range| overlap(registers, range))
}

/// `next` reads or writes what `held` has yet to write.
#[hdl_fn]
fn depends(next: Decoded, held: Claim) -> bool {
    let Claim { registers, predicate: p } = held;
    let on_predicate = p == next.guard.predicate || p == next.ps.predicate || p == next.pd;
    (p != TRUE && on_predicate) || touches(next, registers)
}

impl Logic for Scoreboard {
    #[hdl_gen]
    fn update(&mut self) {
        let (claim, by, read) = (self.claim.val(), self.claimant.val(), self.read.val());
        for (e, entry) in self.entries.iter_mut().enumerate() {
            let taken = claim.valid && claim.data.entry.get_bit(e);
            entry.write(taken, claim.data.warp, Claim { registers: by.d, predicate: by.pd });
            entry.read(read.valid, read.data);
        }
        self.hazards.next = self.entries.iter().mask(|it| depends(self.candidate.val(), it.data()));
    }
}
