//! From a sampler's texels to channels of 24 bits.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::rop::FROM_SRGB;
use tesla_vocabulary::graphics::{Swizzle, Texels};

use super::records::Decoding;
use crate::texture::records::{CORNERS, Quad};

/// How one channel of a sample is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct ChannelSource {
    /// The byte of a texel at which it starts, if it reads texels.
    pub byte: Maybe<Word>,
    /// What stands in for a texel that is not read.
    pub border: Word,
    /// How either becomes the channel.
    pub decoding: Decoding,
}

/// Where a channel comes from. A constant is a colour that has nothing but border.
#[hdl_fn]
pub fn swizzle(from: Swizzle, decoding: Decoding, border: Word) -> ChannelSource {
    let constant = matches!(from, Swizzle::Zero | Swizzle::One);
    let is_colour = matches!(decoding.texels, Texels::Colour | Texels::Srgb);
    let byte: Bits<5> = if is_colour { from.cast::<Bits<3>>().resize() } else { 0.into() };
    let is_linear = constant || (is_colour && from == Swizzle::Alpha);
    ChannelSource {
        byte: Maybe::new(!constant, byte.resize()),
        border: match from {
            Swizzle::Zero => 0.into(),
            Swizzle::One => 0xff.into(),
            _ => border >> (byte << 3),
        },
        decoding: Decoding {
            texels: if is_linear { Texels::Colour } else { decoding.texels },
            ..decoding
        },
    }
}

/// Decodes one lane's four texels. It adds no clock, since it looks sRGB up while they are gathered.
#[derive(LogicBlock, Part)]
pub struct TexelDecoder {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The texels that are gathered in this clock.
    pub arriving: Signal<In, Array<Maybe<Word>, CORNERS>>,
    /// With them: how to decode them, unless they are a fetch's.
    pub decoding: Signal<In, Maybe<Decoding>>,
    /// All that have been gathered before.
    pub gathered: Signal<In, Quad<Word>>,
    /// Those, decoded.
    pub channels: Signal<Out, Array<Word, CORNERS>>,

    held: Reg<Core, Maybe<Decoding>>,
    #[part(default = repeat(CORNERS, || Rom::new(|byte| FROM_SRGB[byte].to_bits())))]
    from_srgb: Vec<Rom<Core, Bits<16>, 8>>,
}

impl Logic for TexelDecoder {
    #[hdl_gen]
    fn update(&mut self) {
        let (arriving, decoding) = (self.arriving.val(), self.decoding.val());
        if arriving.into_iter().any(|texel| texel.valid) {
            self.held.set(decoding);
        }
        let srgb = decoding.valid && decoding.data.texels == Texels::Srgb;
        for (i, table) in self.from_srgb.iter_mut().enumerate() {
            table.read(srgb && arriving[i].valid, arriving[i].data.resize());
        }

        let (held, Quad { corners, sample, .. }) = (self.held.q(), self.gathered.val());
        let decoded: Array<Word, CORNERS> = Array::from_fn(|i| {
            channel(corners[i], held.data, self.from_srgb[i].data(), sample.reference).resize()
        });
        self.channels.next = if held.valid { decoded } else { corners };
    }
}

/// The channel in the low bits of `texel`, which as sRGB would be `linear`.
#[hdl_fn]
fn channel(texel: Word, decoding: Decoding, linear: Bits<16>, reference: Bits<24>) -> Bits<24> {
    let (byte, depth) = (texel.resize::<8>(), texel.resize::<24>());
    // A test's code has a bit for each of these.
    let outcome: Bits<3> = Array([reference < depth, reference == depth, reference > depth]).cast();
    match decoding.texels {
        Texels::Colour => Array([byte, byte, byte]).cast(),
        Texels::Srgb => concat(linear, linear.get_bits::<8>(8)),
        Texels::Depth => depth,
        Texels::Shadow if (decoding.test.cast::<Bits<3>>() & outcome).any() => 0xff_ffff.into(),
        Texels::Shadow => 0.into(),
    }
}
