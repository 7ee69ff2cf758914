//! The crossbar from lanes to the words of a sector.

use tesla_hdl::prelude::*;
use tesla_memory::link::{SECTOR_BYTES, SECTOR_WORDS, Sector};

use super::records::Step;
use crate::types::LANES;

/// A sector of which some bytes count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct MaskedSector {
    /// The data.
    pub data: Sector,
    /// The bytes that count.
    pub bytes: Bits<SECTOR_BYTES>,
}

/// Adds a step's data to what earlier steps have put in. Where lanes meet in a byte, the highest
/// wins. Unless the coalescing rule `shares_words` among threads, a lane replaces a whole word.
///
/// The second operands of a compare-and-swap go to the sector's other half, where they do not count.
#[hdl_fn]
pub fn pack(step: Step, earlier: MaskedSector, shares_words: bool) -> MaskedSector {
    let mut sector = earlier;
    for lane in 0..LANES {
        let word: Bits<3> = step.addresses[lane].get_bits(2);
        let target = if step.access.atomic && step.surplus { word ^ 4 } else { word };
        let replaced: Word = Array::<Bits<8>, 4>::from_fn(|byte| {
            if step.bytes[lane].get_bit(byte) || !shares_words { 0xff.into() } else { 0.into() }
        })
        .cast();
        let takes_part = step.lanes.get_bit(lane);
        if takes_part {
            sector.bytes = sector.bytes | step.bytes[lane].resize() << (word.resize::<5>() << 2);
        }
        for i in 0..SECTOR_WORDS {
            if takes_part && target == i as u64 {
                sector.data[i] = sector.data[i] & !replaced | step.data[lane] & replaced;
            }
        }
    }
    sector
}
