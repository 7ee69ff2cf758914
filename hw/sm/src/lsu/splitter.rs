//! Cuts a half-warp into passes.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::{Atomic, Space};

use super::coalescer::{Coalescer, Demand, Transaction};
use super::records::{FIRST_BEAT, HALF_WARP, HalfMask, HalfWarp, Pass};

/// Gives passes, each for the first thread not yet served and all that can go with it.
///
/// A group of threads takes two clocks. The first finds the leader, and who is within its 256 bytes;
/// the second needs only the low bits.
///
/// | Access | With the first thread go |
/// |---|---|
/// | global or local | those that the coalescer picks |
/// | shared | the first for each other bank, and in a load all that read its word |
/// | constant | all that read its word |
/// | global atomic | the first for each other word of its sector, or half sector if it compares |
/// | texture | all in its quarter of the warp that have its descriptor |
/// | output | all in its quarter of the warp |
///
/// Outside global memory, each word of a wide access is a pass of its own.
#[derive(LogicBlock, Part)]
pub struct Splitter {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The half-warps.
    pub half_warps: Receiver<HalfWarp>,
    /// Their passes.
    pub passes: Sender<Pass>,

    stage: Slice<Shader, HalfWarp>,
    served: Reg<Shader, HalfMask>,
    word: Reg<Shader, Bits<2>>,
    /// Valid in a group's second clock, and until its passes have gone.
    found: Reg<Shader, Maybe<Found>>,
    coalescer: Coalescer,

    banks: usize,
    has_global_atomics: bool,
    has_textures: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Found {
    /// The address of the first thread not yet served.
    leader: Word,
    /// The threads whose addresses differ from it only in the low byte.
    near: HalfMask,
    /// The first thread for each bank, or for each word of an atomic's sector.
    first_in_column: HalfMask,
}

impl Splitter {
    /// The splitter for the configuration's shared banks and features.
    pub fn new(config: &Config) -> Self {
        Self {
            coalescer: Coalescer::new(config.segment_coalescing),
            banks: config.shared_banks,
            has_global_atomics: config.global_atomics,
            has_textures: config.textures,
            ..Self::default()
        }
    }
}

impl Logic for Splitter {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.half_warps, &mut self.stage.push);
        let half = self.stage.pop.data.val();
        let HalfWarp { access, upper, threads, addresses } = half;
        let global_atomic =
            self.has_global_atomics && access.atomic && access.space == Space::Global;
        let by_rows = self.has_textures && access.by_rows();
        let pending = threads & !self.served.q();
        let skip = !upper && !pending.any();

        // The first clock: the leader, who is near it, and who is first for each bank.
        let finding = find(half, pending, global_atomic, self.banks);
        if self.stage.pop.valid.val() && !self.found.q().valid {
            self.found.set(Maybe::new(!skip, finding));
        }

        // The second: who has the leader's word or descriptor, and whom the coalescer picks.
        let Found { leader, near, first_in_column } = self.found.q().data;
        /// The low byte of the leader's address, and of the others' below a bit that says "not near".
        let leader_byte = leader & 0xff;
        let short = Array::from_fn(|k| (addresses[k] & 0xff).replace_bit(8, !near.get_bit(k)));
        let width =
            if access.space == Space::Local && access.width > 2 { 2.into() } else { access.width };
        self.coalescer.demand.next =
            Demand { addresses: short, width, threads, pending, leader: leader_byte };
        /// The address bits that make a thread the leader's neighbour if they agree.
        let telling: Word = if by_rows { 0x1e0.into() } else { 0x1fc.into() };
        let neighbours =
            pending & (0..HALF_WARP).mask(|k| !((short[k] ^ leader_byte) & telling).any());

        let Transaction { served, extra_sectors } = self.coalescer.transaction.val();
        let (group, extra_sectors) = match access.space {
            _ if global_atomic => (first_in_column, 0.into()),
            _ if by_rows && (pending & FIRST_BEAT).any() => {
                (neighbours & FIRST_BEAT, access.last_word)
            }
            _ if by_rows => (neighbours, access.last_word),
            Space::Constant => (neighbours, extra_sectors),
            Space::Shared if access.writes() => (first_in_column, extra_sectors),
            Space::Shared => (first_in_column | neighbours, extra_sectors),
            _ => (served, extra_sectors),
        };

        // The group has a pass for each word.
        let word = self.word.q();
        let last_word = access.space == Space::Global || word == access.last_word || !pending.any();
        let last_pass = last_word && group == pending;
        let pass = Pass {
            access,
            upper,
            threads: group,
            addresses: addresses.map(|address| address.resize()),
            leader,
            word,
            extra_sectors,
            replay: self.served.q().any(),
            last: upper && last_pass,
        };
        self.passes.offer(self.found.q().valid, pass);
        self.stage.pop.accept(skip || (self.passes.fire() && last_pass));
        if self.passes.fire() {
            assert!(group.any() || pass.last, "only a last pass has no threads");
            self.word.set(if last_word { 0.into() } else { word + 1 });
            if last_word {
                self.found.d.next.valid = false;
                self.served.set(if last_pass { 0.into() } else { self.served.q() | group });
            }
        }
    }
}

/// Compares the whole addresses of the `pending` threads with that of the first.
#[hdl_fn]
fn find(half: HalfWarp, pending: HalfMask, global_atomic: bool, banks: usize) -> Found {
    let leads = lowest_one(pending);
    let mut found = Found::default();
    for (k, address) in half.addresses.into_iter().enumerate() {
        found.leader = found.leader | if leads.get_bit(k) { address } else { 0.into() };
    }
    let compares = half.access.operation == Atomic::CompareAndSwap;
    /// The address bits that say which bank, or which word of an atomic's sector, a thread wants.
    let column_mask: Bits<5> = if global_atomic { 7.into() } else { (banks - 1).to_bits() };
    let mut columns_taken = bits::<32>(0);
    for (k, address) in half.addresses.into_iter().enumerate() {
        let difference = address ^ found.leader;
        found.near.set_bit(k, !(difference >> 8).any());
        // An atomic stays within a sector, or within half of one.
        let apart = (difference >> 5).any() || (compares && difference.get_bit(4));
        let competes = pending.get_bit(k) && !(global_atomic && apart);
        let column = competes.unpack::<Bits<32>>() << (address.get_bits(2) & column_mask);
        found.first_in_column.set_bit(k, (column & !columns_taken).any());
        columns_taken = columns_taken | column;
    }
    found
}
