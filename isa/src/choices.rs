//! The values that an instruction's modifiers and special register can have.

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

impl Space {
    /// The generic address of its first byte. Each space reaches to the next one's.
    pub const fn window(self) -> u32 {
        match self {
            Self::Global => 0,
            Self::Constant => 0xfffa_0000,
            Self::Local => 0xfffc_0000,
            Self::Shared => 0xfffe_0000,
        }
    }
}

/// Calls `$callback!` with the ways in which a global load can be cached, by code.
#[doc(hidden)]
#[macro_export]
macro_rules! cachings {
    ($callback:ident) => {
        $callback! {
            /// How a global load uses the SM's L1 cache, if there is one.
            Caching {
                #[default] Global "cg" "Not at all, so it sees what other SMs have stored.",
                All "ca" "It may hit, and a miss fills a line.",
                Streaming "cs" "It is kept in the L1 cache, but its line is the first to be replaced.",
            }
        }
    };
}
cachings!(named);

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

/// Calls `$callback!` with the atomic operations, by code.
#[doc(hidden)]
#[macro_export]
macro_rules! atomics {
    ($callback:ident) => {
        $callback! {
            /// What an atomic leaves in memory, from the `old` value there and its operand `c`.
            Atomic {
                #[default] Add "add" "old + c",
                Subtract "sub" "old - c",
                Exchange "exch" "c",
                CompareAndSwap "cas" "the operand after c, if old equals c; else old",
                UnsignedMin "umin" "the smaller, unsigned",
                UnsignedMax "umax" "the larger, unsigned",
                SignedMin "smin" "the smaller, signed",
                SignedMax "smax" "the larger, signed",
                Increment "inc" "0 if old >= c, unsigned; else old + 1",
                Decrement "dec" "c if old is 0 or old > c, unsigned; else old - 1",
                And "and" "old and c",
                Or "or" "old or c",
                Xor "xor" "old xor c",
                FloatAdd "fadd" "old + c as floats or doubles, to nearest; global memory flushes denormal floats",
            }
        }
    };
}
atomics!(named);

/// Calls `$callback!` with the geometries of a texture fetch, by code.
#[doc(hidden)]
#[macro_export]
macro_rules! geometries {
    ($callback:ident) => {
        $callback! {
            /// The coordinates of a texture fetch.
            Geometry {
                #[default] Index "index" "An integer, which picks one texel of linear memory.",
                One "1d" "The float x.",
                Two "2d" "The floats x and y, in an aligned pair.",
                Three "3d" "The floats x, y and z, in the first three of an aligned four.",
            }
        }
    };
}
geometries!(named);

/// Calls `$callback!` with the kinds of shuffle, by code.
#[doc(hidden)]
#[macro_export]
macro_rules! shuffles {
    ($callback:ident) => {
        $callback! {
            /// Which thread a shuffle reads, by the number `n` in its address.
            Shuffle {
                #[default] Index "idx" "Thread n of its segment, modulo the segment's size.",
                Up "up" "The one n below, if that is in its segment.",
                Down "down" "The one n above, if that is in its segment.",
                Butterfly "bfly" "The one whose lane differs in the bits of n, unless that is in a later segment.",
            }
        }
    };
}
shuffles!(named);

named! {
    /// The equal parts into which a shuffle cuts a warp.
    Segment {
        #[default] Warp "w32" "The whole warp.",
        Sixteen "w16" "16 threads.",
        Eight "w8" "8 threads.",
        Four "w4" "4 threads.",
        Two "w2" "2 threads.",
        One "w1" "Each thread alone.",
    }
}

impl Segment {
    /// The threads in one.
    pub const fn lanes(self) -> u32 {
        crate::WARP_SIZE as u32 >> self as u32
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
                BlockZ "ctaid.z" "The block's z index.",
                GridZ "nctaid.z" "The grid's size in z.",
                BarrierCount "barcount" "The threads that counted at the barrier that the warp last left.",
                Elsewhere "elsewhere" "A bit for each thread of the warp that has not exited, and is not on this path.",
            }
        }
    };
}
special_registers!(named);
