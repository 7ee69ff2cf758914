//! Cuts a half-warp into passes.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::{Atomic, Space};

use super::coalescer::Coalescer;
use super::records::{Access, HALF_WARP, HalfMask, HalfWarp, Pass};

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
    leader: Lowest<HALF_WARP, 4>,
    /// Valid in a group's second clock, and until its passes have gone.
    found: Reg<Shader, Maybe<Found>>,
    coalescer: Coalescer,

    bank_mask: Constant<Bits<5>>,
    has_global_atomics: Constant<bool>,
    has_textures: Constant<bool>,
    half: Signal<Local, HalfWarp>,
    access: Signal<Local, Access>,
    global_atomic: Signal<Local, bool>,
    sample: Signal<Local, bool>,
    pending: Signal<Local, HalfMask>,
    /// The address bits that make a thread the leader's neighbour if they agree.
    telling: Signal<Local, Word>,
    /// The low byte of the leader's address, and of another's below a bit that says it is not near.
    leader_byte: Signal<Local, Word>,
    short: Signal<Local, Word>,
    /// A thread's address if it leads, else zero; and all of those together.
    offered: Signal<Local, Word>,
    leader_address: Signal<Local, Word>,
    difference: Signal<Local, Word>,
    apart: Signal<Local, bool>,
    near: Signal<Local, HalfMask>,
    neighbours: Signal<Local, HalfMask>,
    /// The threads that want a bank, or a word of an atomic's sector; and the bits that say which.
    rivals: Signal<Local, HalfMask>,
    column_mask: Signal<Local, Bits<5>>,
    column: Signal<Local, Bits<32>>,
    columns_taken: Signal<Local, Bits<32>>,
    first_in_column: Signal<Local, HalfMask>,
    group: Signal<Local, HalfMask>,
    last_word: Signal<Local, bool>,
    last_pass: Signal<Local, bool>,
    skip: Signal<Local, bool>,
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
            leader: Lowest::new(),
            coalescer: Coalescer::new(config.segment_coalescing),
            bank_mask: constant(config.shared_banks - 1),
            has_global_atomics: Constant::new(config.global_atomics),
            has_textures: Constant::new(config.textures),
            ..Self::default()
        }
    }
}

impl Logic for Splitter {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.half_warps, &mut self.stage.push);
        self.half.next = self.stage.pop.data.val();
        self.access.next = self.half.val().access;
        self.global_atomic.next = self.has_global_atomics.val()
            && self.access.val().atomic
            && self.access.val().space == Space::Global;
        self.sample.next = self.has_textures.val() && self.access.val().sample;
        self.pending.next = self.half.val().threads & !self.served.q.val();
        self.skip.next = !self.half.val().upper && !self.pending.val().any();

        // The first clock: the leader, who is near it, and who is first for each bank.
        self.leader.mask.next = self.pending.val();
        self.leader_address.next = 0.into();
        for k in 0..HALF_WARP {
            self.offered.next = 0.into();
            if self.leader.one_hot.val().get_bit(k) {
                self.offered.next = self.half.val().addresses[k];
            }
            self.leader_address.next = self.leader_address.val() | self.offered.val();
        }
        self.near.next = 0.into();
        self.rivals.next = 0.into();
        for k in 0..HALF_WARP {
            self.difference.next = self.half.val().addresses[k] ^ self.leader_address.val();
            self.near.next =
                self.near.val().replace_bit(k, !self.difference.val().get_bits::<24>(8).any());
            // An atomic stays within a sector, or within half of one.
            self.apart.next = self.difference.val().get_bits::<27>(5).any()
                || (self.access.val().operation == Atomic::CompareAndSwap
                    && self.difference.val().get_bit(4));
            self.rivals.next =
                self.rivals.val().replace_bit(k, !(self.global_atomic.val() && self.apart.val()));
        }
        self.rivals.next = self.rivals.val() & self.pending.val();
        self.column_mask.next = self.bank_mask.val();
        if self.global_atomic.val() {
            self.column_mask.next = 7.into();
        }
        self.first_in_column.next = 0.into();
        self.columns_taken.next = 0.into();
        for k in 0..HALF_WARP {
            self.column.next = self.rivals.val().get_bits::<1>(k).get_bits::<32>(0)
                << (self.half.val().addresses[k].get_bits::<5>(2) & self.column_mask.val());
            self.first_in_column.next = self
                .first_in_column
                .val()
                .replace_bit(k, (self.column.val() & !self.columns_taken.val()).any());
            self.columns_taken.next = self.columns_taken.val() | self.column.val();
        }
        if self.stage.pop.valid.val() && !self.found.q.val().valid {
            self.found.d.next.valid = !self.skip.val();
            self.found.d.next.data.leader = self.leader_address.val();
            self.found.d.next.data.near = self.near.val();
            self.found.d.next.data.first_in_column = self.first_in_column.val();
        }

        // The second: who has the leader's word or descriptor, and whom the coalescer picks.
        self.telling.next = 0x1fc.into();
        if self.sample.val() {
            self.telling.next = 0x1e0.into();
        }
        self.leader_byte.next = self.found.q.val().data.leader & 0xff;
        self.neighbours.next = 0.into();
        for k in 0..HALF_WARP {
            self.passes.data.next.addresses[k] = self.half.val().addresses[k].get_bits::<16>(0);
            self.short.next = self.half.val().addresses[k] & 0xff;
            self.short.next =
                self.short.val().replace_bit(8, !self.found.q.val().data.near.get_bit(k));
            self.coalescer.demand.next.addresses[k] = self.short.val();
            self.neighbours.next = self.neighbours.val().replace_bit(
                k,
                !((self.short.val() ^ self.leader_byte.val()) & self.telling.val()).any(),
            );
        }
        self.neighbours.next = self.neighbours.val() & self.pending.val();
        self.coalescer.demand.next.width = self.access.val().width;
        if self.access.val().space == Space::Local && self.access.val().width > 2 {
            self.coalescer.demand.next.width = 2.into();
        }
        self.coalescer.demand.next.threads = self.half.val().threads;
        self.coalescer.demand.next.pending = self.pending.val();
        self.coalescer.demand.next.leader = self.leader_byte.val();

        self.group.next = self.coalescer.transaction.val().served;
        self.passes.data.next.extra_sectors = self.coalescer.transaction.val().extra_sectors;
        if self.global_atomic.val() {
            self.group.next = self.found.q.val().data.first_in_column;
            self.passes.data.next.extra_sectors = 0.into();
        } else if self.sample.val() {
            self.group.next = self.neighbours.val();
            if (self.pending.val() & 0x00ff).any() {
                self.group.next = self.neighbours.val() & 0x00ff;
            }
            self.passes.data.next.extra_sectors = self.access.val().last_word;
        } else if self.access.val().space == Space::Constant {
            self.group.next = self.neighbours.val();
        } else if self.access.val().space == Space::Shared {
            self.group.next = self.found.q.val().data.first_in_column;
            if !self.access.val().store && !self.access.val().atomic {
                self.group.next = self.group.val() | self.neighbours.val();
            }
        }

        self.last_word.next = self.access.val().space == Space::Global
            || self.word.q.val() == self.access.val().last_word
            || !self.pending.val().any();
        self.last_pass.next = self.last_word.val() && self.group.val() == self.pending.val();
        self.passes.valid.next = self.found.q.val().valid;
        self.passes.data.next.access = self.access.val();
        self.passes.data.next.upper = self.half.val().upper;
        self.passes.data.next.threads = self.group.val();
        self.passes.data.next.leader = self.found.q.val().data.leader;
        self.passes.data.next.word = self.word.q.val();
        self.passes.data.next.replay = self.served.q.val().any();
        self.passes.data.next.last = self.half.val().upper && self.last_pass.val();
        self.stage.pop.ready.next = self.skip.val()
            || (self.passes.valid.val() && self.passes.ready.val() && self.last_pass.val());
        if self.passes.valid.val() && self.passes.ready.val() {
            self.word.d.next = self.word.q.val() + 1;
            if self.last_word.val() {
                self.word.d.next = 0.into();
                self.found.d.next.valid = false;
                self.served.d.next = self.served.q.val() | self.group.val();
            }
            if self.last_pass.val() {
                self.served.d.next = 0.into();
            }
        }
    }
}
