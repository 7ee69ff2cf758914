//! The instruction set's and the host's names, as values that a signal can carry.

mod fields;
pub mod graphics;

use tesla_hdl::prelude::*;

pub use fields::from_word;

macro_rules! operations {
    ($($name:ident = $code:literal, $mnemonic:literal, $unit:ident, $immediate:ident,
        $slots:tt, $modifiers:tt, $meaning:literal;)*) => {
        /// An operation of the instruction table.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
        pub enum Op {
            /// No operation of the table.
            #[default]
            Illegal = 0,
            $(#[doc = concat!("`", $mnemonic, "`")] $name = $code,)*
        }
    };
}
tesla_isa::instruction_table!(operations);

impl From<tesla_isa::Op> for Op {
    fn from(op: tesla_isa::Op) -> Self {
        Self::load(&[op as u64], 0)
    }
}

macro_rules! named {
    ($(#[$doc:meta])* $type:ident {
        $($(#[$default:meta])? $variant:ident $name:literal $meaning:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
        pub enum $type {
            $(#[doc = $meaning] $(#[$default])? $variant,)*
        }
    };
}
use named;

tesla_isa::special_registers!(named);
tesla_isa::launch_registers!(named);
tesla_isa::chip_registers!(named);
tesla_isa::statuses!(named);
tesla_isa::faults!(named);
tesla_isa::waits!(named);
tesla_isa::roundings!(named);
tesla_isa::combinations!(named);
tesla_isa::spaces!(named);
tesla_isa::cachings!(named);
tesla_isa::atomics!(named);
tesla_isa::geometries!(named);
tesla_isa::shuffles!(named);

/// The outcomes of a comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Outcomes {
    /// The first is less.
    pub less: bool,
    /// They are equal.
    pub equal: bool,
    /// The first is greater.
    pub greater: bool,
    /// Either is NaN.
    pub unordered: bool,
}

/// An instruction's modifier fields, by their names in `tesla_isa::field`.
///
/// Fields overlap in the word, so one that the operation does not have holds another's bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Modifiers {
    /// Negate `a`; invert it for logic and `iaddc`; its high half for `imad16`.
    pub negate_a: bool,
    /// The same for `b`.
    pub negate_b: bool,
    /// Negate `c`.
    pub negate_c: bool,
    /// Clear the sign of `a`, before negating.
    pub absolute_a: bool,
    /// Clear the sign of `b`, before negating.
    pub absolute_b: bool,
    /// Integers are signed.
    pub signed: bool,
    /// Clamp to [0, 1].
    pub saturate: bool,
    /// Take the high part of the product.
    pub high: bool,
    /// The rounding.
    pub rounding: Rounding,
    /// The outcomes that make the comparison true.
    pub compare: Outcomes,
    /// How the comparison meets the source predicate.
    pub combine: Combine,
    /// The address space.
    pub space: Space,
    /// The base-2 logarithm of the size in bytes.
    pub width: Bits<3>,
    /// The change that an atomic makes.
    pub atomic: Atomic,
    /// A texture's coordinates.
    pub geometry: Geometry,
    /// Keep denormal floats.
    pub denormals: bool,
    /// Each thread's address chooses the space.
    pub generic: bool,
    /// Which caches a global load uses.
    pub caching: Caching,
}

impl Modifiers {
    /// The modifiers as the decoder finds them in an instruction word.
    pub fn of(word: u64) -> Self {
        from_word(word.into())
    }
}

/// The fields that lie wholly within others, and so need no wires of their own.
#[hdl_fn]
impl Modifiers {
    /// The bytes or halves of `a` are signed.
    pub fn signed_a(self) -> bool {
        self.negate_a
    }

    /// The bytes of `b` are signed.
    pub fn signed_b(self) -> bool {
        self.negate_b
    }

    /// Transpose the matrices that are loaded.
    pub fn transpose(self) -> bool {
        self.negate_a
    }

    /// A ray stops at the first hit that is found.
    pub fn any_hit(self) -> bool {
        self.negate_a
    }

    /// How a shuffle finds its source.
    pub fn shuffle(self) -> Shuffle {
        self.space.cast::<Shuffle>()
    }

    /// A shuffle's segments have 32 threads, halved this many times.
    pub fn segment(self) -> Bits<3> {
        self.atomic.cast::<Bits<4>>().resize()
    }
}
