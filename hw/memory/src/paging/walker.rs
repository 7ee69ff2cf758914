//! The walk through the page tables.

use tesla_hdl::prelude::*;

use super::{Frames, REGION_BITS, Region};
use crate::link::{SECTOR_WORDS, Sector, SectorAddress};

/// The bits of a table's address that its alignment leaves free.
const TABLE_BITS: usize = 17;
/// The bits that pick a sector of a table.
const SECTOR_BITS: usize = 10;

/// Finds the frames of a region: eight pages, whose entries make one sector of a page table.
///
/// The directory is one sector too. It is read by a launch's first walk, and kept.
///
/// Core domain. One walk at a time, which ends in the clock in which its sector comes.
#[derive(LogicBlock, Part)]
pub(super) struct Walker {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Where the directory is.
    pub root: Signal<In, SectorAddress>,
    /// Forget the directory. Not during a walk.
    pub invalidate: Signal<In, bool>,
    /// The region to find. It must stay until it is found.
    pub wanted: Signal<In, Maybe<Region>>,
    /// Its frames.
    pub found: Signal<Out, Maybe<Frames>>,
    /// Sectors to read.
    pub reads: Sender<SectorAddress>,
    /// Their data.
    pub answer: Signal<In, Maybe<Sector>>,

    table: Mux<Maybe<Bits<TABLE_BITS>>, 3>,
    has_no_table: Signal<Local, bool>,
    directory: Reg<Core, Array<Maybe<Bits<TABLE_BITS>>, SECTOR_WORDS>>,
    has_directory: Reg<Core, bool>,
    reading: Reg<Core, bool>,
}

impl Walker {
    pub fn new() -> Self {
        Self { table: Mux::new(SECTOR_WORDS), ..Self::default() }
    }
}

impl Logic for Walker {
    #[hdl_gen]
    fn update(&mut self) {
        self.table.select.next = self.wanted.val().data.get_bits::<3>(REGION_BITS - 3);
        for i in 0..SECTOR_WORDS {
            self.table.inputs[i].next = self.directory.q.val()[i];
        }
        self.has_no_table.next = self.has_directory.q.val() && !self.table.chosen.val().valid;

        self.reads.valid.next =
            self.wanted.val().valid && !self.reading.q.val() && !self.has_no_table.val();
        self.reads.data.next = self.root.val();
        if self.has_directory.q.val() {
            self.reads.data.next = (self.table.chosen.val().data.get_bits::<27>(0) << 10)
                | self.wanted.val().data.get_bits::<SECTOR_BITS>(0).get_bits::<27>(0);
        }
        if self.reads.valid.val() && self.reads.ready.val() {
            self.reading.d.next = true;
        }

        self.found.next.valid = (self.wanted.val().valid && self.has_no_table.val())
            || (self.answer.val().valid && self.has_directory.q.val());
        for i in 0..SECTOR_WORDS {
            self.found.next.data[i].valid =
                self.answer.val().valid && self.answer.val().data[i].get_bit(0);
            self.found.next.data[i].data = self.answer.val().data[i].get_bits::<16>(16);
            if self.answer.val().valid && !self.has_directory.q.val() {
                self.directory.d.next[i].valid = self.answer.val().data[i].get_bit(0);
                self.directory.d.next[i].data =
                    self.answer.val().data[i].get_bits::<TABLE_BITS>(15);
            }
        }
        if self.answer.val().valid {
            self.reading.d.next = false;
            self.has_directory.d.next = true;
        }
        if self.invalidate.val() {
            self.has_directory.d.next = false;
        }
    }
}
