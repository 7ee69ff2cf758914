//! The walk through the page tables.

use tesla_hdl::prelude::*;

use super::{Frames, Region};
use crate::link::{SECTOR_WORDS, Sector, SectorAddress};

/// The bits of a table's address that its alignment leaves free.
const TABLE_BITS: usize = 17;
/// The bits that pick a sector of a table.
const SECTOR_BITS: usize = 10;

/// An entry of the directory or of a table: the top `N` bits of an address, if bit 0 is set.
#[hdl_fn]
fn entry<const N: usize>(word: Word) -> Maybe<Bits<N>> {
    Maybe::new(word.get_bit(0), word.get_bits(32 - N))
}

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

    directory: Reg<Core, Array<Maybe<Bits<TABLE_BITS>>, SECTOR_WORDS>>,
    has_directory: Reg<Core, bool>,
    reading: Reg<Core, bool>,
}

impl Logic for Walker {
    #[hdl_gen]
    fn update(&mut self) {
        let (wanted, answer) = (self.wanted.val(), self.answer.val());
        let knows_tables = self.has_directory.q();
        let table = self.directory.q()[wanted.data.get_bits::<3>(SECTOR_BITS).index()];
        let has_no_table = knows_tables && !table.valid;

        let in_table = concat(table.data, wanted.data.resize::<SECTOR_BITS>());
        let sector = if knows_tables { in_table } else { self.root.val() };
        self.reads.offer(wanted.valid && !self.reading.q() && !has_no_table, sector);
        if self.reads.fire() {
            self.reading.set(true);
        }

        let ends = (wanted.valid && has_no_table) || (answer.valid && knows_tables);
        self.found.next = Maybe::new(ends, answer.data.map(|word| entry(word).when(answer.valid)));
        if answer.valid {
            if !knows_tables {
                self.directory.set(Array::from_fn(|i| entry(answer.data[i])));
            }
            self.reading.set(false);
            self.has_directory.set(true);
        }
        if self.invalidate.val() {
            assert!(!self.reading.q(), "the directory is not forgotten during a walk");
            self.has_directory.set(false);
        }
    }
}
