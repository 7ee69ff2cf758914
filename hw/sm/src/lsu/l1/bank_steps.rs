//! The steps that the L1 cache makes on the banks.

use tesla_hdl::prelude::*;
use tesla_memory::link::{SECTOR_BYTES, Sector};
use tesla_vocabulary::Space;

use crate::lsu::records::{BankAddress, Destination, MAX_ROWS, Step, StepRow, WarpAccess};
use crate::types::{LANES, LaneMask};

/// A row's read of one line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct LineRead {
    /// The lanes that read, and where their words go.
    pub destination: Destination,
    /// The line's first byte.
    pub line: BankAddress,
    /// Each lane's byte within it.
    pub offsets: Array<Bits<7>, LANES>,
}

/// A write to one sector of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct SectorWrite {
    /// The sector's first byte.
    pub address: BankAddress,
    /// The bytes that change.
    pub bytes: Bits<SECTOR_BYTES>,
    /// Their values.
    pub data: Sector,
}

#[hdl_fn]
impl LineRead {
    /// The step that does it.
    pub fn step(self) -> Step {
        let LineRead { destination, line, offsets } = self;
        let addresses = offsets.map(|offset| line | offset.resize::<17>());
        let row =
            StepRow { destination, lanes: destination.lanes, addresses, ..StepRow::default() };
        step_of(Space::Shared, false, row)
    }
}

#[hdl_fn]
impl SectorWrite {
    /// The step that does it.
    pub fn step(self) -> Step {
        let row = StepRow { data: self.data, bytes: self.bytes.cast(), ..sector_row(self.address) };
        step_of(Space::Shared, true, row)
    }
}

/// A row in which each lane has a word of the sector at this address, and no result.
#[hdl_fn]
pub fn sector_row(address: BankAddress) -> StepRow {
    let addresses: Array<BankAddress, LANES> = Array::from_fn(|lane| address | (4 * lane) as u64);
    StepRow { lanes: LaneMask::mask(), addresses, ..StepRow::default() }
}

/// A load or a store of one row.
#[hdl_fn]
pub fn step_of(space: Space, store: bool, row: StepRow) -> Step {
    let access = WarpAccess { space, store, ..WarpAccess::default() };
    let rows: Array<StepRow, MAX_ROWS> =
        Array::from_fn(|r| if r == 0 { row } else { StepRow::default() });
    Step { access, rows, ..Step::default() }
}
