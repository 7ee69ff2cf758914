//! The outputs of pixel shaders, while they wait for their turn.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::shading::{COLOUR_WORD, DEPTH_WORD, DISCARD_WORD};
use tesla_memory::raster::Colour;

use super::records::{Depth, RowIndex};
use crate::fraction::to_fraction;

/// One word of one pixel's output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct PixelOutput {
    /// The pixel's row.
    pub row: RowIndex,
    /// The word.
    pub word: Bits<9>,
    /// Its value.
    pub value: Word,
}

/// One lane's outputs, as the integers that the ROPs take.
///
/// Core domain. A word can be read 2 clocks after it came, and holds until the next read.
#[derive(LogicBlock, Part)]
pub struct PixelStore {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A word to keep. One that a pixel does not have is lost.
    pub output: Signal<In, Maybe<PixelOutput>>,
    /// The row of which to read the next two.
    pub depth_row: Signal<In, Maybe<RowIndex>>,
    /// The shader's depth.
    pub depth: Signal<Out, Depth>,
    /// It has discarded the pixel.
    pub discarded: Signal<Out, bool>,
    /// The row of which to read the colour.
    pub colour_row: Signal<In, Maybe<RowIndex>>,
    /// That colour.
    pub colour: Signal<Out, Colour>,

    arrived: Delay<Core, PixelOutput>,
    channels: [Ram<Core, Bits<16>, { RowIndex::BITS }>; 4],
    depths: Ram<Core, Depth, { RowIndex::BITS }>,
    discards: Ram<Core, bool, { RowIndex::BITS }>,
}

impl Logic for PixelStore {
    #[hdl_gen]
    fn update(&mut self) {
        let arrived = self.arrived.delay(self.output.val());
        let PixelOutput { row, value, .. } = arrived.data;
        let word = arrived.map(|it| it.word);
        let integer = to_fraction(value.cast(), word.data == DEPTH_WORD as u64);
        self.depths.write(word.is(DEPTH_WORD.to_bits()), row, integer);
        self.discards.write(word.is(DISCARD_WORD.to_bits()), row, value.any());

        let (early, late) = (self.depth_row.val(), self.colour_row.val());
        self.depths.read(early.valid, early.data);
        self.discards.read(early.valid, early.data);
        self.depth.next = self.depths.data();
        self.discarded.next = self.discards.data();
        for (i, channel) in self.channels.iter_mut().enumerate() {
            channel.write(word.is((COLOUR_WORD as usize + i).to_bits()), row, integer.resize());
            channel.read(late.valid, late.data);
            self.colour.next[i] = channel.data();
        }
    }
}
