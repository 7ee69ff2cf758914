//! The ROPs: what a pixel does to the word that is stored for it. [`tesla_isa::graphics::rop`] says how.

use std::array::from_fn;

use tesla_isa::graphics::rop::{FROM_SRGB, ONE, SRGB_DROPPED_BITS, TO_SRGB};
use tesla_isa::graphics::surface::MAX_DEPTH;
use tesla_isa::graphics::{Blend, BlendFactor, BlendOp, State, StencilOp, Test};

const ALPHA: usize = 3;

/// The stencil test and the depth test: the word to store, and whether the pixel passes.
pub fn test(state: &State, back: bool, depth: u32, stored: u32) -> (u32, bool) {
    let stencil = &state.stencils[usize::from(back)];
    let (depth, old_depth, old) = (depth & MAX_DEPTH, stored & MAX_DEPTH, stored >> 24);
    let mask = stencil.test_mask;
    let (operation, passes) = if !holds(stencil.test, stencil.reference & mask, old & mask) {
        (stencil.on_fail, false)
    } else if holds(state.depth.test, depth, old_depth) {
        (stencil.on_pass, true)
    } else {
        (stencil.on_depth_fail, false)
    };
    let new = match operation {
        StencilOp::Keep => old,
        StencilOp::Zero => 0,
        StencilOp::Replace => stencil.reference,
        StencilOp::Increment => (old + 1).min(255),
        StencilOp::Decrement => old.saturating_sub(1),
        StencilOp::IncrementWrap => old + 1,
        StencilOp::DecrementWrap => old + 255,
        StencilOp::Invert => !old,
    };
    let depth = if passes && state.depth.write { depth } else { old_depth };
    (select(stencil.write_mask, new, old) << 24 | depth, passes)
}

/// The word to store for a colour.
pub fn blend(blend: &Blend, colour: [u16; 4], stored: u32) -> u32 {
    let is_srgb = |channel| blend.srgb && channel != ALPHA;
    let mut colour = colour.map(u32::from);
    if blend.blends {
        let bytes = stored.to_le_bytes();
        let destination = from_fn(|c| widen(bytes[c], is_srgb(c)));
        colour = from_fn(|c| mix(blend, c, colour, destination));
    }
    let mut new = u32::from_le_bytes(from_fn(|c| narrow(colour[c], is_srgb(c))));
    if blend.logic {
        let rows = [!new & !stored, !new & stored, new & !stored, new & stored];
        new = (0..4).filter(|row| blend.logic_op >> row & 1 == 1).fold(0, |all, i| all | rows[i]);
    }
    select(u32::from_le_bytes(from_fn(|c| (blend.channels >> c & 1) as u8 * 255)), new, stored)
}

fn holds(test: Test, new: u32, stored: u32) -> bool {
    match test {
        Test::Never => false,
        Test::Less => new < stored,
        Test::Equal => new == stored,
        Test::LessEqual => new <= stored,
        Test::Greater => new > stored,
        Test::NotEqual => new != stored,
        Test::GreaterEqual => new >= stored,
        Test::Always => true,
    }
}

fn select(mask: u32, new: u32, old: u32) -> u32 {
    new & mask | old & !mask
}

fn widen(byte: u8, is_srgb: bool) -> u32 {
    if is_srgb { FROM_SRGB[usize::from(byte)].into() } else { u32::from(byte) * 257 }
}

fn narrow(value: u32, is_srgb: bool) -> u8 {
    if is_srgb { TO_SRGB[value as usize >> SRGB_DROPPED_BITS] } else { ((value + 128) / 257) as u8 }
}

/// Channel `c` of a blend.
fn mix(blend: &Blend, c: usize, source: [u32; 4], destination: [u32; 4]) -> u32 {
    let constant = [blend.red, blend.green, blend.blue, blend.alpha];
    let weight = |factor| match factor {
        BlendFactor::Zero => 0,
        BlendFactor::One => ONE,
        BlendFactor::Source => source[c],
        BlendFactor::InverseSource => ONE - source[c],
        BlendFactor::SourceAlpha => source[ALPHA],
        BlendFactor::InverseSourceAlpha => ONE - source[ALPHA],
        BlendFactor::Destination => destination[c],
        BlendFactor::InverseDestination => ONE - destination[c],
        BlendFactor::DestinationAlpha => destination[ALPHA],
        BlendFactor::InverseDestinationAlpha => ONE - destination[ALPHA],
        BlendFactor::Constant => constant[c],
        BlendFactor::InverseConstant => ONE - constant[c],
        BlendFactor::ConstantAlpha => constant[ALPHA],
        BlendFactor::InverseConstantAlpha => ONE - constant[ALPHA],
        BlendFactor::SaturatedAlpha if c == ALPHA => ONE,
        BlendFactor::SaturatedAlpha => source[ALPHA].min(ONE - destination[ALPHA]),
    };
    let (operation, of_source, of_destination) = if c == ALPHA {
        (blend.alpha_op, blend.alpha_source, blend.alpha_destination)
    } else {
        (blend.colour_op, blend.colour_source, blend.colour_destination)
    };
    let new = u64::from(source[c]) * u64::from(weight(of_source));
    let old = u64::from(destination[c]) * u64::from(weight(of_destination));
    let sum = match operation {
        BlendOp::Add => new + old,
        BlendOp::Subtract => new.saturating_sub(old),
        BlendOp::ReverseSubtract => old.saturating_sub(new),
        BlendOp::Min => return source[c].min(destination[c]),
        BlendOp::Max => return source[c].max(destination[c]),
    };
    let one = u64::from(ONE);
    ((sum + one / 2) / one).min(one) as u32
}
