//! Buffers and textures, as Mesa lays them out.

use tesla_isa::graphics::MAX_SIDE;

use crate::{Result, damaged};

/// The most texels along a side of a 3D texture.
pub const MAX_VOLUME_SIDE: u32 = 512;
/// The most bytes of a resource.
pub const MAX_RESOURCE_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Buffer,
    /// 1D or 2D.
    Flat,
    /// 2D, with coordinates that count texels.
    Rectangle,
    Volume,
    Cube,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A buffer's byte, or a texel that has only red.
    Byte,
    /// A byte for each channel. If it is opaque, the fourth means nothing.
    Colour { blue_first: bool, opaque: bool, srgb: bool },
    /// 24 bits of depth, and above them any stencil.
    Depth,
}

impl Format {
    pub fn bytes(self) -> usize {
        if self == Self::Byte { 1 } else { 4 }
    }

    pub fn is_colour(self) -> bool {
        matches!(self, Self::Colour { .. })
    }

    pub fn is_depth(self) -> bool {
        self == Self::Depth
    }

    pub fn is_opaque(self) -> bool {
        matches!(self, Self::Colour { opaque: true, .. })
    }

    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Colour { srgb: true, .. })
    }
}

/// A resource's shape.
#[derive(Clone, Copy, Debug)]
pub struct Template {
    pub target: Target,
    pub format: Format,
    /// Of level 0. A cube has six layers.
    pub size: [u32; 3],
    pub levels: u32,
    /// A window's first row is its top. Any other picture's is its bottom.
    pub is_window: bool,
}

impl Template {
    /// Refuses a shape that the caps do not allow.
    pub fn checked(self) -> Result<Self> {
        let Self { target, size: [width, height, depth], levels, .. } = self;
        let longest = self.size.into_iter().max().unwrap_or(0);
        let (side, most_levels) = match target {
            Target::Buffer => (u32::MAX, 1),
            Target::Volume => (MAX_VOLUME_SIDE, MAX_VOLUME_SIDE.ilog2() + 1),
            _ => (MAX_SIDE, MAX_SIDE.ilog2() + 1),
        };
        let bytes = |level| self.texels(level) * self.format.bytes() as u64;
        if (target != Target::Buffer && self.size.contains(&0))
            || longest > side
            || levels > most_levels
            || (0..levels).map(bytes).sum::<u64>() > MAX_RESOURCE_BYTES
        {
            return Err(damaged(format!(
                "a resource of {width}×{height}×{depth} with {levels} levels is empty or past the \
                 limits of {side} a side, {most_levels} levels and {MAX_RESOURCE_BYTES} bytes"
            )));
        }
        Ok(self)
    }

    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.size.map(|side| (side >> level).max(1));
        match self.target {
            Target::Buffer => self.size,
            Target::Volume => [width, height, depth],
            _ => [width, height, self.size[2]],
        }
    }

    /// The texels of a level, in all its layers.
    pub fn texels(&self, level: u32) -> u64 {
        self.level_size(level).map(u64::from).iter().product()
    }

    /// Refuses a region that the resource does not hold.
    pub fn check(&self, Region { resource, level, origin, size }: &Region) -> Result {
        let fits = |axis: usize| {
            origin[axis]
                .checked_add(size[axis])
                .is_some_and(|end| end <= self.level_size(*level)[axis])
        };
        match *level < self.levels && (0..3).all(fits) {
            true => Ok(()),
            false => Err(damaged(format!(
                "level {level} of resource {resource} has no box of {size:?} at {origin:?}"
            ))),
        }
    }
}

/// A box within a level of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub resource: u32,
    pub level: u32,
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

impl Region {
    /// Bytes of a buffer.
    pub fn of_buffer(resource: u32, offset: u32, bytes: u32) -> Self {
        Self { resource, level: 0, origin: [offset, 0, 0], size: [bytes, 1, 1] }
    }

    /// The first texel of each row, for a region that has been checked.
    pub fn rows(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        let ([x, y, z], [_, height, depth]) = (self.origin, self.size);
        (z..z + depth).flat_map(move |z| (y..y + height).map(move |y| [x, y, z]))
    }
}
