//! Cuts a subwarp into passes.

use tesla_hdl::prelude::*;
use tesla_isa::{Config, WARP_SIZE};
use tesla_vocabulary::{Atomic, Space};

use super::coalescer::{Coalescer, Demand, Transaction};
use super::records::{
    Pass, ShortAddress, Subwarp, WarpAccess, beats_of, first_beat, rows_of, threads_of,
};
use crate::types::{BEATS, LANES, LaneMask, Mask};

/// Gives passes, each for the first thread not yet served and all that can go with it.
///
/// A group of threads takes two clocks. The first finds the leader, and who is within its 256 bytes;
/// the second needs only the low bits. A unit of 32 lanes does both in one clock.
///
/// | Access | With the first thread go |
/// |---|---|
/// | global or local | those that the coalescer picks |
/// | shared, of half a warp | the first for each other bank, and in a load all that read its word |
/// | shared, of a whole warp | the first for each other bank, and all that use one of those words |
/// | shared atomic | the first for each other bank |
/// | constant | all that read its word |
/// | global atomic | the first for each other word of its sector, or half sector if it compares |
/// | texture | all in its quarter of the warp that have its descriptor |
/// | output | all in its quarter of the warp |
/// | shuffle | all whose sources are in the rows that are looked up with its own |
/// | match | all that have its value |
///
/// Outside global memory, each word of a wide load or store is a pass of its own, unless the access
/// goes in phases. The threads of a generic access are served space by space.
#[derive(LogicBlock, Part)]
pub struct Splitter {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The subwarps.
    pub subwarps: Receiver<Subwarp>,
    /// Their passes.
    pub passes: Sender<Pass>,

    stage: Slice<Shader, Subwarp>,
    served: Reg<Shader, Mask>,
    /// The word of a wide access, or its phase.
    word: Reg<Shader, Bits<2>>,
    /// Valid in a group's second clock, if it has one, and until its passes have gone.
    found: Option<Reg<Shader, Maybe<Found>>>,
    coalescer: Coalescer,

    /// Those of a subwarp.
    threads: usize,
    rows: usize,
    banks: usize,
    has_global_atomics: bool,
    has_textures: bool,
    has_generic_addresses: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Found {
    /// The address of the first thread not yet served.
    leader: Word,
    /// The threads whose addresses differ from it only in the low byte.
    near: Mask,
    /// The first thread for each bank, or for each word of an atomic's sector.
    first_in_column: Mask,
}

impl Splitter {
    /// The splitter for the configuration's shared banks and features.
    pub fn new(config: &Config) -> Self {
        Self {
            found: (rows_of(config) < BEATS).then(Reg::default),
            coalescer: Coalescer::new(config),
            rows: rows_of(config),
            threads: beats_of(config) * LANES,
            banks: config.shared_banks,
            has_global_atomics: config.global_atomics,
            has_textures: config.textures,
            has_generic_addresses: config.generic_addresses,
            ..Self::default()
        }
    }

    /// Compares the whole addresses of the `pending` threads with that of the first.
    #[hdl_fn]
    fn compare(&self, subwarp: Subwarp, pending: Mask, global_atomic: bool) -> Found {
        let (leads, addresses) = (lowest_one(pending), subwarp.addresses);
        let mut found = Found::default();
        for k in 0..self.threads {
            found.leader = found.leader | if leads.get_bit(k) { addresses[k] } else { 0.into() };
        }
        let compares = subwarp.access.operation == Atomic::CompareAndSwap;
        /// The address bits that say which bank, or which word of an atomic's sector, a thread wants.
        let column_mask: Bits<5> =
            if global_atomic { 7.into() } else { (self.banks - 1).to_bits() };
        let mut columns_taken = bits::<32>(0);
        for k in 0..self.threads {
            let difference = addresses[k] ^ found.leader;
            found.near.set_bit(k, !(difference >> 8).any());
            // An atomic stays within a sector, or within half of one.
            let apart = (difference >> 5).any() || (compares && difference.get_bit(4));
            let competes = pending.get_bit(k) && !(global_atomic && apart);
            let column =
                competes.unpack::<Bits<32>>() << (addresses[k].get_bits::<5>(2) & column_mask);
            found.first_in_column.set_bit(k, (column & !columns_taken).any());
            columns_taken = columns_taken | column;
        }
        found
    }
}

impl Logic for Splitter {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.subwarps, &mut self.stage.push);
        let subwarp = self.stage.pop.data.val();
        let Subwarp { beat, ends_warp, addresses, .. } = subwarp;
        let waiting = subwarp.threads & !self.served.q();
        let skip = !ends_warp && !waiting.any();
        /// The space whose turn it is, with all the threads that are in it.
        let (access, threads) = if self.has_generic_addresses {
            next_space(subwarp, waiting)
        } else {
            (subwarp.access, subwarp.threads)
        };
        let (word, unserved) = (self.word.q(), threads & !self.served.q());
        let phased = self.rows == BEATS && access.has_phases();
        /// The threads that may go now.
        let phase = if phased { threads_of_phase(access, word) } else { Mask::mask() };
        let pending = unserved & phase;
        let global_atomic =
            self.has_global_atomics && access.atomic && access.space == Space::Global;
        let by_rows = self.has_textures && access.by_rows();

        // The first clock: the leader, who is near it, and who is first for each bank.
        let finding = self.compare(subwarp, pending, global_atomic);
        let mut found = Maybe::new(self.stage.pop.valid.val() && !skip, finding);
        if let Some(kept) = &mut self.found {
            if self.stage.pop.valid.val() && !kept.q().valid {
                kept.set(Maybe::new(!skip, finding));
            }
            found = kept.q();
        }

        // The second: who has the leader's word or descriptor, and whom the coalescer picks.
        let Found { leader, near, first_in_column } = found.data;
        /// The low byte of the leader's address, and of the others' below a bit that says "not near".
        let leader_byte = leader & 0xff;
        let short: Array<Word, WARP_SIZE> =
            Array::from_fn(|k| (addresses[k] & 0xff).replace_bit(8, !near.get_bit(k)));
        let width =
            if access.space == Space::Local && access.width > 2 { 2.into() } else { access.width };
        self.coalescer.demand.next =
            Demand { addresses: short, width, threads, pending, leader: leader_byte };
        /// The address bits that make a thread the leader's neighbour if they agree.
        let telling: Word = if by_rows {
            0x1e0.into()
        } else if access.shuffle {
            (4 * LANES * (BEATS - self.rows)).to_bits()
        } else if access.compares {
            0x1ff.into()
        } else {
            0x1fc.into()
        };
        let alike: Mask = (0..self.threads).mask(|k| !((short[k] ^ leader_byte) & telling).any());
        let neighbours = pending & alike;
        let first_row = threads_of(LaneMask::mask(), first_beat(pending, self.threads / LANES));
        let low: Array<ShortAddress, WARP_SIZE> = addresses.map(|address| address.resize());
        /// Who shares a round of the banks with a thread that is first for its own.
        let guests = if self.threads == WARP_SIZE {
            if access.atomic { 0.into() } else { pending & same_words(low, first_in_column) }
        } else if access.writes() {
            0.into()
        } else {
            neighbours
        };

        let Transaction { served, extra_sectors } = self.coalescer.transaction.val();
        let (group, extra_sectors) = match access.space {
            _ if global_atomic => (first_in_column, 0.into()),
            _ if by_rows => (neighbours & first_row, access.last_word),
            _ if access.exchanges() => (neighbours, extra_sectors),
            Space::Constant => (neighbours, extra_sectors),
            Space::Shared => (first_in_column | guests, extra_sectors),
            _ => (served, extra_sectors),
        };

        // The group has a pass for each word. Every tile has one, even if no thread gives a row of it.
        let has_all_words = access.space == Space::Global || access.atomic || phased;
        let last_word = has_all_words || word == access.last_word || !pending.any();
        let (ends_phase, has_more_tiles) =
            (group == pending, access.tiles && word != access.last_word);
        let last_pass = last_word && group == waiting && !has_more_tiles;
        let pass = Pass {
            access,
            beat,
            threads: group,
            addresses: low,
            leader,
            word,
            ends_phase: phased && ends_phase,
            extra_sectors,
            replay: (self.served.q() & threads & phase).any() && !access.exchanges(),
            last: ends_warp && last_pass,
        };
        self.passes.offer(found.valid, pass);
        self.stage.pop.accept(skip || (self.passes.fire() && last_pass));
        if self.passes.fire() {
            assert!(
                group.any() || pass.last || phased,
                "only a last pass or a phase has no threads"
            );
            self.word.set(if phased && (group != unserved || has_more_tiles) {
                word + ends_phase
            } else if last_word {
                0.into()
            } else {
                word + 1
            });
            if last_word {
                // Only the bits that a subwarp needs are kept.
                let so_far = (self.served.q() | group) & ((1u64 << self.threads) - 1);
                if let Some(kept) = &mut self.found {
                    kept.d.next.valid = false;
                }
                self.served.set(if last_pass { 0.into() } else { so_far });
            }
        }
    }
}

/// The quarter of the warp that a phase of 16-byte words has, or the half for 8-byte ones.
#[hdl_fn]
fn threads_of_phase(access: WarpAccess, phase: Bits<2>) -> Mask {
    if access.width == 4 {
        threads_of(LaneMask::mask(), phase)
    } else if phase.get_bit(0) {
        0xffff_0000.into()
    } else {
        0xffff.into()
    }
}

/// The access in the first space that has a `waiting` thread, and the subwarp's threads there.
#[hdl_fn]
fn next_space(subwarp: Subwarp, waiting: Mask) -> (WarpAccess, Mask) {
    let (mut chosen, mut threads) = (subwarp.access.space, Mask::default());
    for space in [Space::Constant, Space::Local, Space::Shared, Space::Global] {
        let there: Mask = subwarp.spaces.into_iter().mask(|it| it == space);
        if (there & waiting).any() {
            chosen = space;
            threads = there & subwarp.threads;
        }
    }
    (subwarp.access.within(chosen), threads)
}

/// The threads that use the same word as an earlier one of `firsts`.
#[hdl_fn]
fn same_words(addresses: Array<ShortAddress, WARP_SIZE>, firsts: Mask) -> Mask {
    let words = addresses.map(|address| address.get_bits::<14>(2));
    let leads: Array<bool, WARP_SIZE> = Array::from_fn(|k| firsts.get_bit(k));
    (0..WARP_SIZE).mask(|k| (0..k).any(|j| leads[j] && words[j] == words[k]))
}
