//! What enters and leaves the core, and what goes round in it.

use tesla_hdl::prelude::*;
use tesla_isa::ray::{CHILDREN, RECORD_BYTES};
use tesla_vocabulary::Fault;

use crate::order::Rank;

/// The bits that name a slot.
pub const SLOT_BITS: usize = 7;
/// The bits of an address within a record.
pub const OFFSET_BITS: usize = RECORD_BYTES.ilog2() as usize;

/// The place of a ray in the core.
pub type Slot = Bits<SLOT_BITS>;
/// One bit for each of those.
pub type SlotMask = Bits<{ 1 << SLOT_BITS }>;
/// A byte address divided by the size of a record.
pub type RecordAddress = Bits<{ 32 - OFFSET_BITS }>;
/// Floats along x, y and z.
pub type Vector = Array<Word, 3>;
/// The sender's own name for a ray.
pub type RayTag = Bits<9>;
/// A number of records that a ray has visited.
pub type Visits = Bits<20>;
/// One of x, y and z.
pub type Axis = Bits<2>;

/// The points `origin + t * direction`, in floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Ray {
    /// Where t is 0.
    pub origin: Vector,
    /// The least t that counts.
    pub t_min: Word,
    /// It may have any length.
    pub direction: Vector,
    /// The greatest t that counts.
    pub t_max: Word,
}

/// A ray to trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Query {
    /// The ray.
    pub ray: Ray,
    /// The address of its tree's first node.
    pub root: Word,
    /// The first hit that is found will do.
    pub any_hit: bool,
    /// Comes back with the answer.
    pub tag: RayTag,
}

/// Where a ray meets a triangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Hit {
    /// How far along the ray; `t_max` if it meets none.
    pub t: Word,
    /// The weight of the second vertex,
    pub u: Word,
    /// and of the third.
    pub v: Word,
    /// The triangle's number, or all ones.
    pub triangle: Word,
}

/// The end of a ray.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Answer {
    /// What it hit; after a fault, the best until then.
    pub hit: Hit,
    /// The query's tag.
    pub tag: RayTag,
    /// What stopped it early,
    pub fault: Fault,
    /// and the record that it was about to visit. Otherwise 0.
    pub address: Word,
}

/// What makes a damaged tree a fault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Bounds {
    /// The lowest address that may be read.
    pub base: Word,
    /// The first address past those.
    pub limit: Word,
    /// The most records that a ray may visit.
    pub visits: Visits,
}

/// What the core does in one clock, for the counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct RayEvents {
    /// A ray enters.
    pub ray: bool,
    /// The test of a node's boxes begins,
    pub node: bool,
    /// or that of a triangle.
    pub triangle: bool,
}

/// Something about the ray in a slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Resident<T: Wire> {
    /// The slot.
    pub slot: Slot,
    /// That thing.
    pub item: T,
}

/// A ray as the tests need it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Course {
    /// Where t is 0.
    pub origin: Vector,
    /// 1 over each part of the direction.
    pub inverse: Vector,
    /// The least t that counts.
    pub t_min: Rank,
    /// The axis along which it runs fastest.
    pub major: Axis,
    /// How far it moves along the next two axes, for a unit along that one.
    pub slopes: Array<Word, 2>,
}

/// A record that a ray is to visit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Child {
    /// Its address.
    pub record: RecordAddress,
    /// It is a triangle, not a node.
    pub is_triangle: bool,
}

/// A child whose box a ray passes through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Reached {
    /// The child.
    pub child: Child,
    /// The t at which the ray enters the box.
    pub entry: Rank,
}

/// Those of one node, the nearest first and the absent ones last.
pub type Children = Array<Maybe<Reached>, CHILDREN>;

/// Turns the axes, so that the `major` one comes last.
#[hdl_fn]
pub fn turn(vector: Vector, major: Axis) -> Vector {
    match major.index() {
        0 => Array([vector[1], vector[2], vector[0]]),
        1 => Array([vector[2], vector[0], vector[1]]),
        _ => vector,
    }
}
