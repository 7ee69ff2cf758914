//! The formats of texels and of vertex elements.

use tesla_isa::graphics::Component::{Float, S8, S16, S32, U8, U16, U32};

use crate::gallium::Encoding::{Double, Half, Packed, Plain};
use crate::gallium::{ElementFormat, Encoding, Format};
use crate::{Result, unsupported};

const fn colour(blue_first: bool, opaque: bool, srgb: bool) -> Format {
    Format::Colour { blue_first, opaque, srgb }
}

/// Mesa converts every other format of OpenGL to one of these.
pub const TEXELS: [(u32, Format); 9] = [
    (1, colour(true, false, false)),   // B8G8R8A8_UNORM
    (2, colour(true, true, false)),    // B8G8R8X8_UNORM
    (67, colour(false, false, false)), // R8G8B8A8_UNORM
    (134, colour(false, true, false)), // R8G8B8X8_UNORM
    (100, colour(true, false, true)),  // B8G8R8A8_SRGB
    (104, colour(false, false, true)), // R8G8B8A8_SRGB
    (64, Format::Byte),                // R8_UNORM, for glBitmap
    (19, Format::Depth),               // Z24_UNORM_S8_UINT
    (21, Format::Depth),               // Z24X8_UNORM
];

/// The code of a format of one component, and whether it is normalised. Those of two to four follow.
const ELEMENT_FAMILIES: [(u32, Encoding, bool); 15] = [
    (24, Double, false),
    (28, Plain(Float), false),
    (32, Plain(U32), true),
    (36, Plain(U32), false),
    (40, Plain(S32), true),
    (44, Plain(S32), false),
    (48, Plain(U16), true),
    (52, Plain(U16), false),
    (56, Plain(S16), true),
    (60, Plain(S16), false),
    (64, Plain(U8), true),
    (69, Plain(U8), false),
    (74, Plain(S8), true),
    (82, Plain(S8), false),
    (91, Half, false),
];

pub fn texel(code: u32) -> Result<Format> {
    let found = TEXELS.iter().find(|(known, _)| *known == code);
    found.map(|(_, format)| *format).ok_or_else(|| unsupported(format!("texels of format {code}")))
}

pub fn element(code: u32) -> Result<ElementFormat> {
    let four = |encoding, normalised, blue_first| {
        Ok(ElementFormat { encoding, components: 4, normalised, blue_first })
    };
    let family = ELEMENT_FAMILIES.iter().find(|(first, ..)| (*first..first + 4).contains(&code));
    match (family, code) {
        (Some(&(first, encoding, normalised)), _) => Ok(ElementFormat {
            encoding,
            components: code - first + 1,
            normalised,
            blue_first: false,
        }),
        (_, 1) => four(Plain(U8), true, true),
        (_, 8 | 131) => four(Packed { signed: false }, true, code == 131),
        (_, 123 | 174) => four(Packed { signed: false }, false, code == 174),
        (_, 172 | 175) => four(Packed { signed: true }, false, code == 175),
        (_, 173 | 176) => four(Packed { signed: true }, true, code == 176),
        _ => Err(unsupported(format!("vertex attributes of format {code}"))),
    }
}
