//! The crossbar from lanes to the words of a sector.

use tesla_hdl::prelude::*;
use tesla_memory::link::{SECTOR_BYTES, SECTOR_WORDS, Sector};

use super::records::Step;
use crate::types::LANES;

/// A sector of which some bytes count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Parcel {
    /// The data.
    pub data: Sector,
    /// The bytes that count.
    pub bytes: Bits<SECTOR_BYTES>,
}

/// Adds a step's data to a parcel. Where lanes meet in a byte, the highest wins. Combinational.
///
/// The second operands of a compare-and-swap go to the sector's other half, where they do not count.
#[derive(LogicBlock, Part)]
pub struct Packer {
    /// The step.
    pub step: Signal<In, Step>,
    /// What earlier steps have put in.
    pub earlier: Signal<In, Parcel>,
    /// That, with this step's data.
    pub parcel: Signal<Out, Parcel>,

    shares_words: Constant<bool>,
    second_operand: Signal<Local, bool>,
    place: Signal<Local, Bits<3>>,
    replaced: Signal<Local, Word>,
    data: Signal<Local, Sector>,
    bytes: Signal<Local, Bits<SECTOR_BYTES>>,
}

impl Packer {
    /// A packer for a coalescing rule by which threads can store to parts of one word, or cannot.
    pub fn new(shares_words: bool) -> Self {
        Self { shares_words: Constant::new(shares_words), ..Self::default() }
    }
}

impl Logic for Packer {
    #[hdl_gen]
    fn update(&mut self) {
        self.second_operand.next = self.step.val().access.atomic && self.step.val().surplus;
        self.data.next = self.earlier.val().data;
        self.bytes.next = self.earlier.val().bytes;
        for lane in 0..LANES {
            self.place.next = self.step.val().addresses[lane].get_bits::<3>(2);
            if self.step.val().lanes.get_bit(lane) {
                self.bytes.next = self.bytes.val()
                    | (self.step.val().bytes[lane].get_bits::<32>(0)
                        << (bit_cast::<5, 3>(self.place.val()) << 2));
            }
            if self.second_operand.val() {
                self.place.next = self.place.val() ^ 4;
            }

            self.replaced.next = 0.into();
            for byte in 0..4_usize {
                if self.step.val().bytes[lane].get_bit(byte) || !self.shares_words.val() {
                    self.replaced.next =
                        self.replaced.val() | (bits::<32>(0xff) << (8 * byte).to_bits::<5>());
                }
            }
            for word in 0..SECTOR_WORDS {
                if self.step.val().lanes.get_bit(lane) && self.place.val() == word.to_bits::<3>() {
                    self.data.next[word] = (self.data.val()[word] & !self.replaced.val())
                        | (self.step.val().data[lane] & self.replaced.val());
                }
            }
        }
        self.parcel.next.data = self.data.val();
        self.parcel.next.bytes = self.bytes.val();
    }
}
