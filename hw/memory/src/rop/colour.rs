//! Blending, sRGB, logic operations and masks.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::rop::{FROM_SRGB, SRGB_DROPPED_BITS, TO_SRGB};
use tesla_vocabulary::graphics::{Blend, BlendFactor, BlendOp, StateWrite};

use super::Patch;
use crate::raster::{Colour, QuadMask};

/// The last channel, and the only one that is never in sRGB.
const ALPHA: usize = 3;

type Channel = Bits<16>;

/// A quad's colours, and the words that the surface has for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct ColourQuad {
    pub coverage: QuadMask,
    pub colours: Array<Colour, 4>,
    pub stored: Array<Word, 4>,
}

/// Works out the words to store for a quad's colours.
///
/// Core domain. It needs no clock edge, or in sRGB one for each of its two tables.
#[derive(LogicBlock, Part)]
pub(super) struct ColourRop {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The bus of state registers.
    pub state: Signal<In, Maybe<StateWrite>>,
    /// In this state a result depends on the stored word.
    pub reads: Signal<Out, bool>,
    /// The quad, which holds still until it is taken.
    pub quad: Signal<In, Maybe<ColourQuad>>,
    /// The changes to its words.
    pub patches: Signal<Out, Array<Patch, 4>>,
    /// They are ready.
    pub done: Signal<Out, bool>,
    /// They are taken.
    pub taken: Signal<In, bool>,

    blend: Reg<Core, Blend>,
    step: Reg<Core, SrgbStep>,
    lanes: [ColourLane; 4],
}

/// Where a quad in sRGB is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum SrgbStep {
    #[default]
    Decode,
    Encode,
    Done,
}

impl Logic for ColourRop {
    #[hdl_gen]
    fn update(&mut self) {
        let (bus, blend) = (self.state.val(), self.blend.q());
        if bus.valid {
            self.blend.set(blend.written(bus));
        }
        self.reads.next = blend.blends || blend.logic;

        let (Maybe { valid, data: quad }, step) = (self.quad.val(), self.step.q());
        let uses_tables = valid && blend.srgb;
        self.done.next = !blend.srgb || step == SrgbStep::Done;
        if self.taken.val() {
            self.step.set(SrgbStep::Decode);
        } else if uses_tables {
            self.step.set(if step == SrgbStep::Decode { SrgbStep::Encode } else { SrgbStep::Done });
        }

        for (pixel, lane) in self.lanes.iter_mut().enumerate() {
            lane.blend.next = blend;
            lane.source.next = quad.colours[pixel];
            lane.stored.next = quad.stored[pixel];
            lane.decode.next = uses_tables && step == SrgbStep::Decode;
            lane.encode.next = uses_tables && step == SrgbStep::Encode;
        }
        self.patches.next = Array::from_fn(|pixel| Patch {
            word: self.lanes[pixel].word.val(),
            bytes: if quad.coverage.get_bit(pixel) { blend.channels } else { 0.into() },
        });
    }
}

/// The arithmetic of one pixel. Core domain.
#[derive(LogicBlock, Part)]
struct ColourLane {
    /// The core clock.
    clock: Signal<In, Clk<Core>>,
    /// The state.
    blend: Signal<In, Blend>,
    /// The new colour.
    source: Signal<In, Colour>,
    /// The stored one.
    stored: Signal<In, Word>,
    /// Look the stored colour up in the table from sRGB.
    decode: Signal<In, bool>,
    /// Look the blend up in the table to sRGB.
    encode: Signal<In, bool>,
    /// The result, before the mask of channels.
    word: Signal<Out, Word>,

    #[part(default = repeat(ALPHA, || Rom::new(|byte| FROM_SRGB[byte].to_bits())))]
    decoders: Vec<Rom<Core, Channel, 8>>,
    #[part(default = repeat(ALPHA, || Rom::new(|run| TO_SRGB[run].to_bits())))]
    encoders: Vec<Rom<Core, Bits<8>, { 16 - SRGB_DROPPED_BITS }>>,
}

impl Logic for ColourLane {
    #[hdl_gen]
    fn update(&mut self) {
        let (blend, source, stored) = (self.blend.val(), self.source.val(), self.stored.val());
        let stored_bytes: Array<Bits<8>, 4> = stored.cast();
        let mut destination: Colour = stored_bytes.map(|byte| concat(byte, byte));
        for (c, decoder) in self.decoders.iter_mut().enumerate() {
            decoder.read(self.decode.val(), stored_bytes[c]);
            if blend.srgb {
                destination[c] = decoder.data();
            }
        }

        let blended: Colour = Array::from_fn(|c| mix(blend, c, source, destination));
        let colour = if blend.blends { blended } else { source };
        let mut bytes = colour.map(narrow);
        for (c, encoder) in self.encoders.iter_mut().enumerate() {
            encoder.read(self.encode.val(), colour[c].get_bits(SRGB_DROPPED_BITS));
            if blend.srgb {
                bytes[c] = encoder.data();
            }
        }

        let new: Word = bytes.cast();
        self.word.next = if blend.logic { join(blend.logic_op, new, stored) } else { new };
    }
}

/// Channel `c` of a blend.
#[hdl_fn]
fn mix(blend: Blend, c: usize, source: Colour, destination: Colour) -> Channel {
    let (operation, of_source, of_destination) = if c == ALPHA {
        (blend.alpha_op, blend.alpha_source, blend.alpha_destination)
    } else {
        (blend.colour_op, blend.colour_source, blend.colour_destination)
    };
    let constant = Array([blend.red, blend.green, blend.blue, blend.alpha]);
    let (new, old) = (source[c], destination[c]);
    let a: Word = new.times(weight(of_source, c, source, destination, constant));
    let b: Word = old.times(weight(of_destination, c, source, destination, constant));
    let sum: Bits<33> = match operation {
        BlendOp::Subtract => excess(a, b).resize(),
        BlendOp::ReverseSubtract => excess(b, a).resize(),
        _ => a.resize::<33>() + b.resize::<33>(),
    };
    match operation {
        BlendOp::Min => least(new, old),
        BlendOp::Max => !least(!new, !old),
        _ => normalise(sum),
    }
}

/// A weight for channel `c`. One less a channel is its bits inverted.
#[hdl_fn]
fn weight(
    factor: BlendFactor,
    c: usize,
    source: Colour,
    destination: Colour,
    constant: Colour,
) -> Channel {
    match factor {
        BlendFactor::Zero => 0.into(),
        BlendFactor::One => Bits::mask(),
        BlendFactor::Source => source[c],
        BlendFactor::InverseSource => !source[c],
        BlendFactor::SourceAlpha => source[ALPHA],
        BlendFactor::InverseSourceAlpha => !source[ALPHA],
        BlendFactor::Destination => destination[c],
        BlendFactor::InverseDestination => !destination[c],
        BlendFactor::DestinationAlpha => destination[ALPHA],
        BlendFactor::InverseDestinationAlpha => !destination[ALPHA],
        BlendFactor::Constant => constant[c],
        BlendFactor::InverseConstant => !constant[c],
        BlendFactor::ConstantAlpha => constant[ALPHA],
        BlendFactor::InverseConstantAlpha => !constant[ALPHA],
        BlendFactor::SaturatedAlpha => {
            if c == ALPHA {
                Bits::mask()
            } else {
                least(source[ALPHA], !destination[ALPHA])
            }
        }
    }
}

#[hdl_fn]
fn least(a: Channel, b: Channel) -> Channel {
    if a < b { a } else { b }
}

/// `a - b`, or 0 if that is negative.
#[hdl_fn]
fn excess(a: Word, b: Word) -> Word {
    let difference = a.resize::<33>() - b.resize::<33>();
    if difference.get_bit(32) { 0.into() } else { difference.resize() }
}

/// The channel nearest to `sum / 65535`. Two terms of the series of that reciprocal are enough.
#[hdl_fn]
fn normalise(sum: Bits<33>) -> Channel {
    let biased = sum + 0x8000;
    let quotient = (biased + (biased >> 16)).get_bits::<17>(16);
    if quotient.get_bit(16) { Bits::mask() } else { quotient.resize() }
}

/// The byte nearest to `channel / 257`, in the same way.
#[hdl_fn]
fn narrow(channel: Channel) -> Bits<8> {
    let biased = channel.resize::<17>() + 0x80;
    (biased - (biased >> 8)).get_bits(8)
}

/// A logic operation: the rows of its truth table that are set.
#[hdl_fn]
fn join(table: Bits<4>, new: Word, stored: Word) -> Word {
    let rows = Array([!new & !stored, !new & stored, new & !stored, new & stored]);
    (0..4).fold(bits(0), |word, row| if table.get_bit(row) { word | rows[row] } else { word })
}
