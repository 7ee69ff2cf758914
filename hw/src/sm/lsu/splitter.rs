//! Cuts a half-warp into passes.

use super::coalescer::Coalescer;
use super::records::{HALF_WARP, HalfMask, HalfWarp, Pass};
use crate::prelude::*;
use crate::vocabulary::Space;

/// Gives one pass a clock, each for the first thread not yet served and all that can go with it.
///
/// In memory the coalescer decides. A constant pass takes the threads that read the same word. A
/// shared pass takes one thread for each bank, and for a load also all that read the first one's
/// word. Outside global memory, each word of a wide access is a pass of its own.
#[derive(LogicBlock, Part)]
pub struct Splitter {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The half-warps.
    pub half_warps: Receiver<HalfWarp>,
    /// Their passes.
    pub passes: Sender<Pass>,

    stage: Stage<Shader, HalfWarp>,
    served: Reg<Shader, HalfMask>,
    word: Reg<Shader, Bits<2>>,
    leader: Lowest<HALF_WARP, 4>,
    leader_address: Mux<Word, 4>,
    coalescer: Coalescer,

    bank_mask: Constant<Bits<5>>,
    half: Signal<Local, HalfWarp>,
    pending: Signal<Local, HalfMask>,
    same_word: Signal<Local, HalfMask>,
    first_in_bank: Signal<Local, HalfMask>,
    bank: Signal<Local, Bits<32>>,
    banks_taken: Signal<Local, Bits<32>>,
    group: Signal<Local, HalfMask>,
    last_word: Signal<Local, bool>,
    last_pass: Signal<Local, bool>,
    skip: Signal<Local, bool>,
}

impl Splitter {
    /// The splitter for a shared memory of this many banks.
    pub fn new(banks: usize) -> Self {
        Self {
            leader: Lowest::new(),
            leader_address: Mux::new(HALF_WARP),
            bank_mask: constant(banks - 1),
            ..Self::default()
        }
    }
}

impl Logic for Splitter {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, served, word);
        clock!(self, clock, stage);
        Stream::join(&mut self.half_warps, &mut self.stage.push);
        self.half.next = self.stage.pop.data.val();
        self.pending.next = self.half.val().threads & !self.served.q.val();
        self.leader.mask.next = self.pending.val();
        self.leader_address.select.next = self.leader.index.val();

        self.same_word.next = 0.into();
        self.first_in_bank.next = 0.into();
        self.banks_taken.next = 0.into();
        for k in 0..HALF_WARP {
            self.leader_address.inputs[k].next = self.half.val().addresses[k].item;
            self.passes.data.next.addresses[k].item =
                self.half.val().addresses[k].item.get_bits::<16>(0);
            self.same_word.next = self.same_word.val().replace_bit(
                k,
                self.half.val().addresses[k].item.get_bits::<15>(2)
                    == self.leader_address.chosen.val().get_bits::<15>(2),
            );
            self.bank.next = self.pending.val().get_bits::<1>(k).get_bits::<32>(0)
                << (self.half.val().addresses[k].item.get_bits::<5>(2) & self.bank_mask.val());
            self.first_in_bank.next = self
                .first_in_bank
                .val()
                .replace_bit(k, (self.bank.val() & !self.banks_taken.val()).any());
            self.banks_taken.next = self.banks_taken.val() | self.bank.val();
        }

        self.coalescer.addresses.next = self.half.val().addresses;
        self.coalescer.width.next = self.half.val().access.width;
        if self.half.val().access.space == Space::Local && self.half.val().access.width > 2 {
            self.coalescer.width.next = 2.into();
        }
        self.coalescer.threads.next = self.half.val().threads;
        self.coalescer.leader.next = self.leader.one_hot.val();
        self.coalescer.leader_address.next = self.leader_address.chosen.val();
        match self.half.val().access.space {
            Space::Constant => self.group.next = self.pending.val() & self.same_word.val(),
            Space::Shared => {
                self.group.next = self.first_in_bank.val();
                if !self.half.val().access.store {
                    self.group.next =
                        self.group.val() | (self.pending.val() & self.same_word.val());
                }
            }
            _ => self.group.next = self.coalescer.served.val(),
        }

        self.last_word.next = self.half.val().access.space == Space::Global
            || self.word.q.val() == self.half.val().access.last_word
            || !self.pending.val().any();
        self.last_pass.next = self.last_word.val() && self.group.val() == self.pending.val();
        self.skip.next = !self.half.val().upper && !self.pending.val().any();
        self.passes.valid.next = self.stage.pop.valid.val() && !self.skip.val();
        self.passes.data.next.access = self.half.val().access;
        self.passes.data.next.upper = self.half.val().upper;
        self.passes.data.next.threads = self.group.val();
        self.passes.data.next.leader = self.leader_address.chosen.val();
        self.passes.data.next.word = self.word.q.val();
        self.passes.data.next.extra_sectors = self.coalescer.extra_sectors.val();
        self.passes.data.next.replay = self.served.q.val().any();
        self.passes.data.next.last = self.half.val().upper && self.last_pass.val();
        self.stage.pop.ready.next =
            self.skip.val() || (self.passes.ready.val() && self.last_pass.val());
        if self.passes.valid.val() && self.passes.ready.val() {
            self.word.d.next = self.word.q.val() + 1;
            if self.last_word.val() {
                self.word.d.next = 0.into();
                self.served.d.next = self.served.q.val() | self.group.val();
            }
            if self.last_pass.val() {
                self.served.d.next = 0.into();
            }
        }
    }
}
