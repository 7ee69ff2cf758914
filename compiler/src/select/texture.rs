//! `tex` and `txq`. A texture's handle is the address of its descriptor.

use tesla_isa::texture::{MAX_EXTENT, MAX_TEXELS};
use tesla_isa::{Geometry, Op, Rounding, Space};

use super::memory::Location;
use super::operand::{F32, U32};
use super::{Selected, Selector, invalid};
use crate::ir::Word;
use crate::ptx::{Instruction, Kind, Operand, Type};

const CHANNELS: usize = 4;

/// What stands between the brackets, or between two commas there.
fn bracketed(operand: &Operand) -> Selected<&Operand> {
    match operand {
        Operand::Address(inner, 0) => Ok(inner),
        _ => invalid("a texture should stand in square brackets, with no offset"),
    }
}

impl<'a> Selector<'a, '_> {
    /// Textures have one level, so a level of detail or a gradient changes nothing.
    pub(super) fn fetch(&mut self, it: &Instruction, _: Type) -> Selected {
        let Operand::Vector(results) = &it.operands[0] else {
            return invalid("the destination should be four registers");
        };
        let (texture, point) = match &it.operands[1] {
            Operand::List(items) if items.len() == 2 && results.len() == CHANNELS => {
                (bracketed(&items[0])?, bracketed(&items[1])?)
            }
            _ => return invalid("it takes four registers, and `[texture, {coordinates}]`"),
        };
        let point = match point {
            Operand::Vector(coordinates) => coordinates,
            _ => std::slice::from_ref(point),
        };
        let integers = it.types().last().is_some_and(|ty| ty.kind != Kind::Float);
        let (geometry, axes) = match ["1d", "2d", "3d"].map(|name| it.has(name)) {
            [true, false, false] if integers => (Geometry::Index, 1),
            [true, false, false] => (Geometry::One, 1),
            [false, true, false] => (Geometry::Two, 2),
            [false, false, true] => (Geometry::Three, 3),
            _ => return invalid("it takes one of `.1d`, `.2d` and `.3d`"),
        };
        let Some(point) = point.get(..axes) else {
            return invalid(format!("it takes {axes} coordinates"));
        };
        let coordinate = |operand| match geometry {
            Geometry::Index => self.word(operand, U32),
            _ if integers => Ok(centre(self.word(operand, U32)?)),
            _ => self.word(operand, F32),
        };
        let point = point.iter().map(coordinate).collect::<Selected<Vec<_>>>()?;
        // The channels that nothing reads are dropped later.
        let channels = self.b.fetch(Op::Tex, self.word(texture, U32)?, geometry, &point, CHANNELS);
        results.iter().zip(channels).try_for_each(|(to, channel)| self.write(to, channel))
    }

    pub(super) fn query_texture(&mut self, it: &Instruction, _: Type) -> Selected {
        let descriptor = self.word(bracketed(&it.operands[1])?, U32)?;
        let word =
            |n: u32| Location::new(Space::Global, descriptor + 4 * n).load(self.b, U32, 1)[0];
        let last = match ["width", "height", "depth"].map(|name| it.has(name)) {
            [true, false, false] => word(1) & (MAX_TEXELS - 1),
            [false, true, false] => word(2) & (MAX_EXTENT - 1),
            [false, false, true] => word(2) >> MAX_EXTENT.ilog2(),
            _ => return invalid("it takes one of `.width`, `.height` and `.depth`"),
        };
        self.write(&it.operands[0], last + 1)
    }
}

/// The float coordinate of the middle of a texel.
fn centre(index: Word) -> Word {
    ((index << 1) | 1).to_float(true, Rounding::Nearest).times(0.5f32.to_bits())
}
