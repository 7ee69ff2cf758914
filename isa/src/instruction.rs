//! An instruction, decoded.

use crate::{NO_JOIN, Op, Slot};

/// One of a thread's 32-bit registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(pub u8);

impl Register {
    /// `rz`: reads as zero and ignores writes. The registers below it are real.
    pub const ZERO: Self = Self(127);
}

/// One of a thread's one-bit registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Predicate(pub u8);

impl Predicate {
    /// `pt`: reads as true and ignores writes. The predicates below it are real.
    pub const TRUE: Self = Self(7);
}

/// A predicate or its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    /// The predicate.
    pub predicate: Predicate,
    /// The condition holds where the predicate is false.
    pub negated: bool,
}

impl Condition {
    /// `pt`
    pub const ALWAYS: Self = Self { predicate: Predicate::TRUE, negated: false };
    /// `!pt`
    pub const NEVER: Self = Self { predicate: Predicate::TRUE, negated: true };
}

/// The second source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A register.
    Register(Register),
    /// These 32 bits, which the operation's [`crate::Immediate`] must be able to hold.
    Immediate(u32),
    /// The aligned word at this byte address of constant memory.
    Constant(u32),
}

/// Defines an enum whose codes count from 0, with a name in assembly for each.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident {
        $($(#[$default:meta])? $variant:ident $name:literal $meaning:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $type {
            $(#[doc = $meaning] $(#[$default])? $variant,)*
        }

        impl $type {
            /// Every value, by code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What it means.
            pub const fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $meaning,)*
                }
            }
        }
    };
}
pub(crate) use named;

/// Calls `$callback!` with the roundings, by code.
#[doc(hidden)]
#[macro_export]
macro_rules! roundings {
    ($callback:ident) => {
        $callback! {
            /// The direction of rounding.
            Rounding {
                #[default] Nearest "rn" "To nearest, ties to even.",
                Zero "rz" "Toward zero.",
                Down "rm" "Toward minus infinity.",
                Up "rp" "Toward plus infinity.",
            }
        }
    };
}
roundings!(named);

/// Calls `$callback!` with the ways to combine predicates, by code.
#[doc(hidden)]
#[macro_export]
macro_rules! combinations {
    ($callback:ident) => {
        $callback! {
            /// How a comparison's outcome meets the source predicate.
            Combine {
                #[default] Alone "" "The source predicate is ignored.",
                And "and" "Both hold.",
                Or "or" "Either holds.",
                Xor "xor" "Exactly one holds.",
            }
        }
    };
}
combinations!(named);

named! {
    /// A comparison. Its code has a bit for each outcome: less, equal, greater, unordered.
    Compare {
        #[default] False "false" "Never.",
        Less "lt" "Less.",
        Equal "eq" "Equal.",
        LessEqual "le" "Less or equal.",
        Greater "gt" "Greater.",
        NotEqual "ne" "Less or greater.",
        GreaterEqual "ge" "Greater or equal.",
        Ordered "num" "Neither is NaN.",
        Unordered "nan" "Either is NaN.",
        LessUnordered "ltu" "Less or unordered.",
        EqualUnordered "equ" "Equal or unordered.",
        LessEqualUnordered "leu" "Less, equal or unordered.",
        GreaterUnordered "gtu" "Greater or unordered.",
        NotEqualUnordered "neu" "Less, greater or unordered.",
        GreaterEqualUnordered "geu" "Greater, equal or unordered.",
        True "true" "Always.",
    }
}

/// Calls `$callback!` with the address spaces, by code.
#[doc(hidden)]
#[macro_export]
macro_rules! spaces {
    ($callback:ident) => {
        $callback! {
            /// An address space. Each has its own byte addresses.
            Space {
                #[default] Global "global" "Device memory.",
                Shared "shared" "The block's on-chip memory, from address 0.",
                Local "local" "The thread's own part of device memory, from address 0.",
                Constant "const" "Both constant banks, one after the other. Read-only.",
            }
        }
    };
}
spaces!(named);

named! {
    /// The size of an access. Its address must be a multiple of it.
    Width {
        Byte "8" "One byte.",
        Half "16" "Two bytes.",
        #[default] Word "32" "One register.",
        Double "64" "Two registers, from an even one.",
        Quad "128" "Four registers, from a multiple of four.",
    }
}

impl Width {
    /// The size in bytes.
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }

    /// The registers that it fills.
    pub const fn registers(self) -> u32 {
        self.bytes().div_ceil(4)
    }
}

/// Calls `$callback!` with the special registers: `Name "name" "meaning",` by code.
#[doc(hidden)]
#[macro_export]
macro_rules! special_registers {
    ($callback:ident) => {
        $callback! {
            /// A special register, which `s2r` reads.
            Special {
                #[default] ThreadX "tid.x" "The thread's x index in its block.",
                ThreadY "tid.y" "The thread's y index.",
                ThreadZ "tid.z" "The thread's z index.",
                BlockSizeX "ntid.x" "The block's size in x.",
                BlockSizeY "ntid.y" "The block's size in y.",
                BlockSizeZ "ntid.z" "The block's size in z.",
                BlockX "ctaid.x" "The block's x index in the grid.",
                BlockY "ctaid.y" "The block's y index.",
                GridX "nctaid.x" "The grid's size in x.",
                GridY "nctaid.y" "The grid's size in y.",
                Lane "laneid" "The thread's place in its warp.",
                Warp "warpid" "The warp's slot in its SM, which no other live warp there has.",
                Sm "smid" "The SM's index in the chip.",
                Clock "clock" "Shader clocks of this launch in which the SM has held a block, modulo 2^32.",
            }
        }
    };
}
special_registers!(named);

/// The variations of an instruction. Those that its row does not list keep their defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// Negate `a`, invert it, or take its high half, as the row says.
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
    /// Take bits 47 to 16 of the product.
    pub high: bool,
    /// The rounding.
    pub rounding: Rounding,
    /// The comparison.
    pub compare: Compare,
    /// How the comparison meets `ps`.
    pub combine: Combine,
    /// The address space.
    pub space: Space,
    /// The size of the data.
    pub width: Width,
}

/// An instruction. Operands that its row does not list are as [`Instruction::new`] leaves them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// The operation.
    pub op: Op,
    /// Which of the warp's active threads take part.
    pub guard: Condition,
    /// The destination, or the data of a store.
    pub d: Register,
    /// The first source, or an address.
    pub a: Register,
    /// The second source.
    pub b: Operand,
    /// The third source.
    pub c: Register,
    /// The destination predicate.
    pub pd: Predicate,
    /// The source predicate.
    pub ps: Condition,
    /// What is added to the address; 20 bits.
    pub offset: i32,
    /// The special register.
    pub special: Special,
    /// The index of the instruction that a branch or call goes to.
    pub target: u32,
    /// The index of the instruction at which a branch's paths meet, or [`NO_JOIN`].
    pub join: u32,
    /// The variations.
    pub modifiers: Modifiers,
}

impl Instruction {
    /// The operation, unguarded, on `rz` and `pt`.
    pub fn new(op: Op) -> Self {
        Self {
            op,
            guard: Condition::ALWAYS,
            d: Register::ZERO,
            a: Register::ZERO,
            b: Operand::Register(Register::ZERO),
            c: Register::ZERO,
            pd: Predicate::TRUE,
            ps: Condition::ALWAYS,
            offset: 0,
            special: Special::default(),
            target: 0,
            join: NO_JOIN,
            modifiers: Modifiers::default(),
        }
    }

    /// The registers that a kernel must have to run it: one more than the highest that it names.
    pub fn registers(&self) -> u32 {
        let words = if self.op.has(Slot::Address) { self.modifiers.width.registers() } else { 1 };
        let b = if let Operand::Register(b) = self.b { b.0 } else { Register::ZERO.0 };
        let named = (0..words).map(|word| u32::from(self.d.0) + word);
        let named = named.chain([self.a.0, b, self.c.0].map(u32::from));
        named.filter(|&it| it < Register::ZERO.0.into()).max().map_or(0, |highest| highest + 1)
    }
}
