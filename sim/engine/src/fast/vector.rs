//! The machine that the netlist is compiled for: sixteen lanes of sixteen bits.

use std::array::from_fn;

use super::host;
use super::pages::Pages;

/// How many instances one operation serves.
pub const LANES: usize = 16;
/// The bits of one lane. A wider value is cut into *limbs* of this size.
pub const LIMB_BITS: usize = 16;

/// A set of lanes, one bit each.
pub type LaneSet = u16;
/// The same for a *wide* vector, which is two of ours side by side. Ours is then called *narrow*.
pub type WideLaneSet = u32;

/// One limb of one signal, in every lane. A one-bit signal is a *mask*: all ones or all zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C, align(32))]
pub struct Vector(pub [u16; LANES]);

impl Vector {
    pub fn splat(value: u16) -> Self {
        Self([value; LANES])
    }

    /// The mask that is set in these lanes.
    #[inline(always)]
    pub fn mask(lanes: LaneSet) -> Self {
        Self(host::mask(lanes))
    }

    /// The lanes in which a mask is set.
    #[inline]
    pub fn lanes(&self) -> LaneSet {
        host::lanes(&self.0)
    }

    fn byte(&self, index: usize) -> u8 {
        self.0[index / 2].to_le_bytes()[index % 2]
    }
}

/// Vectors of which each even one and the next fill a cache line.
pub type Vectors = Pages<Vector>;

/// The lanes of a set, lowest first.
pub fn each_lane(mut set: LaneSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (set != 0).then(|| set.trailing_zeros() as usize % LANES);
        set &= set.wrapping_sub(1);
        lane
    })
}

/// An operation on vectors `a`, `b` and `c`. Each is one instruction, where it is used at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    Copy,
    And,
    /// `!a & b`.
    AndNot,
    Or,
    Xor,
    Add,
    Sub,
    MulLow,
    MulHigh,
    Max,
    /// A mask.
    Equal,
    /// A mask: `a > b` in two's complement.
    Greater,
    Shl(u8),
    Shr(u8),
    /// A right shift that copies the sign.
    Sar(u8),
    /// `b` where the mask `a` is set, else `c`.
    Mux,
    /// The lower (0) or upper (1) eight lanes, twice.
    Half(u8),
    /// Each byte of `b` picks a byte from the same half of `a`, or zero if its top bit is set.
    Lookup,
    /// A `Lookup` whose `b` is constant and moves whole lanes.
    Shuffle,
    /// A mask: `a < b`, unsigned. AVX2 lacks this and the next two.
    Below,
    /// Shifts by `b`, which is below 256. From 16 up, that gives zero.
    ShlBy,
    ShrBy,

    // The rest come from pairing and fusion, for the wide back end.
    /// A half of `a` and a half of `b`: the upper one where this says so.
    Join([bool; 2]),
    /// The upper half of `a`.
    Upper,
    /// Any bitwise function, by its truth table over the [`INPUTS`].
    Logic(u8),
    /// A mask: `a & b` is not zero.
    Overlap,
    /// A mask: it is.
    Disjoint,
    /// An `And` and a `Mux` whose `a` is in bits.
    Keep,
    Blend,
}

/// The truth tables of `a`, `b` and `c` themselves.
pub const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// The truth table of a function of three others.
pub fn by_table(table: u8, inputs: [u8; 3]) -> u8 {
    let row = |bit: u8| inputs.iter().fold(0, |row, input| row << 1 | input >> bit & 1);
    (0..8).fold(0, |result, bit| result | (table >> row(bit) & 1) << bit)
}

/// The truth table that does the same if it gets the operands in this order.
pub fn reorder(table: u8, order: [usize; 3]) -> u8 {
    let mut inputs = [0; 3];
    order.into_iter().zip(INPUTS).for_each(|(operand, input)| inputs[operand] = input);
    by_table(table, inputs)
}

impl Opcode {
    pub fn arity(self) -> usize {
        match self {
            Self::Copy | Self::Shl(_) | Self::Shr(_) | Self::Sar(_) | Self::Half(_) => 1,
            Self::Upper => 1,
            Self::Mux | Self::Logic(_) | Self::Blend => 3,
            _ => 2,
        }
    }

    pub fn commutes(self) -> bool {
        use Opcode::{Add, And, Disjoint, Equal, Max, MulHigh, MulLow, Or, Overlap, Xor};
        matches!(self, And | Or | Xor | Add | MulLow | MulHigh | Max | Equal | Overlap | Disjoint)
    }

    pub fn compares(self) -> bool {
        matches!(self, Self::Equal | Self::Greater | Self::Below | Self::Overlap | Self::Disjoint)
    }

    /// Its truth table, if it is bitwise.
    pub fn table(self) -> Option<u8> {
        let [a, b, c] = INPUTS;
        Some(match self {
            Self::And => a & b,
            Self::AndNot => !a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Mux => a & b | !a & c,
            Self::Logic(table) => table,
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn apply(self, a: &Vector, b: &Vector, c: &Vector) -> Vector {
        macro_rules! lanewise {
            (|$a:ident, $b:pat_param| $value:expr) => {
                Vector(from_fn(|lane| {
                    let ($a, $b) = (a.0[lane], b.0[lane]);
                    $value
                }))
            };
        }
        let mask = |set: bool| u16::from(set).wrapping_neg();
        match self {
            Self::Copy => *a,
            Self::And => lanewise!(|a, b| a & b),
            Self::AndNot => lanewise!(|a, b| !a & b),
            Self::Or => lanewise!(|a, b| a | b),
            Self::Xor => lanewise!(|a, b| a ^ b),
            Self::Add => lanewise!(|a, b| a.wrapping_add(b)),
            Self::Sub => lanewise!(|a, b| a.wrapping_sub(b)),
            Self::MulLow => lanewise!(|a, b| a.wrapping_mul(b)),
            Self::MulHigh => lanewise!(|a, b| ((u32::from(a) * u32::from(b)) >> 16) as u16),
            Self::Max => lanewise!(|a, b| a.max(b)),
            Self::Equal => lanewise!(|a, b| mask(a == b)),
            Self::Greater => lanewise!(|a, b| mask(a as i16 > b as i16)),
            Self::Shl(by) => lanewise!(|a, _| a << by),
            Self::Shr(by) => lanewise!(|a, _| a >> by),
            Self::Sar(by) => lanewise!(|a, _| (a as i16 >> by) as u16),
            Self::Mux => Vector(from_fn(|lane| a.0[lane] & b.0[lane] | !a.0[lane] & c.0[lane])),
            Self::Half(half) => Vector(from_fn(|lane| a.0[usize::from(half & 1) * 8 + lane % 8])),
            Self::Lookup | Self::Shuffle => Vector(from_fn(|lane| {
                let pick = |index: u8| match index {
                    0x80.. => 0,
                    _ => a.byte(lane / 8 * 16 + usize::from(index % 16)),
                };
                u16::from_le_bytes(b.0[lane].to_le_bytes().map(pick))
            })),
            Self::Below => lanewise!(|a, b| mask(a < b)),
            Self::ShlBy => lanewise!(|a, b| a.unbounded_shl(b.into())),
            Self::ShrBy => lanewise!(|a, b| a.unbounded_shr(b.into())),
            _ => unreachable!("only machine code has {self:?}"),
        }
    }
}
